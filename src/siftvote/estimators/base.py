"""What all of siftvote's estimators on tables have in common."""

from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from siftvote.core.labels import check_weights, encode_labels, require_two_classes
from siftvote.data.schema import Schema
from siftvote.data.table import Table, as_table


class TableEstimator(BaseEstimator):
    """Takes a DataFrame, an array or a Table, with nominal columns and missing values.

    One that transforms also has `transform_table(table) -> Table`, which skips the way back to pandas.
    """

    schema_: Schema

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Every clone reads the signature, and working it out anew costs as much as a small fit.
        if constructor := vars(cls).get("__init__"):
            constructor.__signature__ = signature(constructor)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.schema_.named:
            raise AttributeError("The estimator was fitted on columns without names.")
        return self.schema_.names

    def _learn_table(self, X: Any) -> Table:
        table = as_table(X, owner=type(self).__name__)
        self.schema_ = table.schema
        return table

    def _read_table(self, X: Any) -> Table:
        check_is_fitted(self)
        return as_table(X, self.schema_, type(self).__name__)


class TableClassifier(ClassifierMixin, TableEstimator):
    classes_: np.ndarray

    def _learn(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Table, np.ndarray, np.ndarray]:
        """Check the training data, and return the table, class codes and row weights."""
        table = self._learn_table(X)
        self.classes_, codes = encode_labels(y, len(table))
        require_two_classes(self.classes_)
        return table, codes, check_weights(sample_weight, len(table))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
