"""What all of siftvote's estimators have in common."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import wraps
from inspect import isfunction, signature
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from siftvote.core.labels import encode_labels, encode_numbers, require_two_classes
from siftvote.data.rows import Data, Rows, as_rows, plain_values
from siftvote.data.schema import Schema
from siftvote.data.table import Table, as_table
from siftvote.estimators.parts import Part

if TYPE_CHECKING:
    from siftvote.io.dataset import Reading

_ENOUGH_BLANK_ROWS = 5


class TableEstimator(Part, BaseEstimator):
    """Takes any data frame, an array or a Table, with nominal columns and missing values.

    A subclass annotates each attribute that `fit` sets: those are what a model file keeps.
    """

    schema_: Schema
    #: How to read new files where its columns alone do not say, as for images. Only it sets this.
    reading_: "Reading"
    _sklearn_output_config: dict[str, str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Every clone reads the signature, and working it out anew costs as much as a small fit.
        if constructor := vars(cls).get("__init__"):
            constructor.__signature__ = signature(constructor)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.schema_.named:
            raise AttributeError("The estimator was fitted on columns without names.")
        return self.schema_.names

    @feature_names_in_.setter
    def feature_names_in_(self, names: ArrayLike | None) -> None:
        """SHAP sets this to None on its own copy of a model, before it passes arrays."""
        known = self.schema_.names if names is None else np.asarray(names, dtype=object)
        self.schema_ = replace(self.schema_, names=known, named=names is not None)

    def _learn_table(self, X: Data) -> Table:
        table = as_table(X, owner=type(self).__name__)
        self.schema_ = table.schema
        self.__dict__.pop("reading_", None)
        return table

    def _read_table(self, X: Data) -> Table:
        check_is_fitted(self)
        X, owner = self._conformed(X), type(self).__name__
        if self.needed_columns() is None or not (self.schema_.named and self._has_names(X)):
            return as_table(X, self.schema_, owner)
        needed = as_table(X, self.needed_schema, owner)
        values = np.full((len(needed), self.n_features_in_), np.nan)
        values[:, self._needed_positions()] = needed.values
        return needed.with_values(values, self.schema_)

    def _has_names(self, X: Data) -> bool:
        if isinstance(X, Table):
            return X.shape[1] != self.n_features_in_
        return self.schema_.matches_by_name(as_rows(X).values)

    def _needed_positions(self) -> np.ndarray:
        return np.flatnonzero(pd.Index(self.schema_.names).isin(self.needed_columns()))

    def _are_blank(self, table: Table) -> np.ndarray:
        """True for each row that has no value in the columns that are needed."""
        return (
            table if self.needed_columns() is None else table.select(self._needed_positions())
        ).are_blank()

    def _like_blank_rows(self, table: Table) -> np.ndarray | slice:
        """The training rows that were blank too, as controls may be for a panel, if many were. Else all."""
        is_blank = self._are_blank(table)
        return is_blank if is_blank.sum() >= _ENOUGH_BLANK_ROWS else slice(None)

    @property
    def needed_schema(self) -> Schema:
        """The columns that new samples must have. The model takes the others to be blank."""
        return (
            self.schema_ if self.needed_columns() is None else self.schema_.select(self._needed_positions())
        )

    def own_reading(self) -> "Reading | None":
        return vars(self).get("reading_")

    def reading_as(self, reading: "Reading | None") -> Self:
        """A copy that understands a frame's cells as this reading does."""
        twin = copy(self)
        twin.__dict__.update({} if reading is None else {"reading_": reading})
        return twin

    def _conformed(self, X: Data) -> Data:
        """A caller's frame with codes and cells such as "<LOD" understood as in the training file."""
        reading = self.own_reading()
        if reading is None or isinstance(X, Rows) or not isinstance(X := plain_values(X), pd.DataFrame):
            return X
        return reading.conform(X)


class TableTransformer(TableEstimator):
    """A step. Between siftvote's own estimators it works on Tables, which skips the way back to pandas."""

    def transform_table(self, table: Table) -> Table:
        """The same rows with their roles, in the step's output columns."""
        raise NotImplementedError

    def fit_transform_table(self, table: Table, y: np.ndarray) -> Table:
        return self.fit(table, y).transform_table(table)


class Supervised(TableEstimator):
    """A subclass writes `_fit`, and finds the rows' subjects and weights in `table.roles`."""

    classes_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(
        self, X: Data, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            Words and categoricals are nominal, and values may be missing.
        y : array-like of shape (n_samples,)
            The target.
        groups : array-like of shape (n_samples,), optional
            Each row's subject. No inner split has a subject on both sides.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        self._fit(*(learnt := self._learn(as_rows(X, y, groups, sample_weight), y)))
        self._learn_blanks(*learnt)
        return self

    def _learn_blanks(self, table: Table, target: np.ndarray) -> None:
        """Once fitted, note what to answer for a row that has no value."""

    def _learn(self, rows: Rows, y: ArrayLike) -> tuple[Table, np.ndarray]:
        table = self._learn_table(rows)
        return table, self._learn_classes(y, len(table))

    def _learn_classes(self, y: ArrayLike, n_rows: int) -> np.ndarray:
        self.classes_, codes = encode_labels(y, n_rows)
        require_two_classes(self.classes_)
        return codes

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        """`codes` are the rows' positions among `classes_`."""
        raise NotImplementedError


class WithoutGroups(Supervised):
    """For an estimator that splits nothing. Its weights must be named, so that subjects never become them."""

    def fit(self, X: Data, y: ArrayLike, *, sample_weight: ArrayLike | None = None) -> Self:  # type: ignore[override]
        """Learn from the table `X` and its classes `y`, each row counting as much as its `sample_weight`."""
        return super().fit(X, y, None, sample_weight)


def unsure_of_blank_rows(method: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """For `predict_proba` or `predict`. Filled in, a row with no value could lie deep within one class."""

    @wraps(method)
    def answer(self: "TableClassifier", X: Data) -> np.ndarray:
        if self.blank_shares_ is None:
            return method(self, X)
        found = method(self, table := self._read_table(X))
        shares = self.blank_shares_
        found[self._are_blank(table)] = shares if found.ndim == 2 else self.classes_[shares.argmax()]
        return found

    return answer


class TableClassifier(ClassifierMixin, Supervised):
    #: The probabilities of a wholly blank row; None where the model's own will do.
    blank_shares_: np.ndarray | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if isfunction(own := vars(cls).get("predict_proba")):
            cls.predict_proba = unsure_of_blank_rows(own)

    def _learn_blanks(self, table: Table, target: np.ndarray) -> None:
        if not self.learns_from_blanks:
            rows = self._like_blank_rows(table)
            counts = np.bincount(target[rows], table.weights[rows], len(self.classes_)) + 1e-9
            self.blank_shares_ = counts / counts.sum()

    def predict(self, X: Data) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class LearnsNumbers(Supervised):
    """Its `_fit` gets the target as numbers."""

    def _learn(self, rows: Rows, y: ArrayLike) -> tuple[Table, np.ndarray]:
        table = self._learn_table(rows)
        return table, encode_numbers(y, len(table))


class TableRegressor(RegressorMixin, LearnsNumbers):
    pass
