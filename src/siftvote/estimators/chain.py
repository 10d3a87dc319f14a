"""A pipeline that passes groups and weights on with no set-up."""

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metaestimators import available_if

from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier, unsure_of_blank_rows
from siftvote.estimators.nesting import (
    fit_nested,
    input_for,
    predict_nested,
    probabilities_nested,
    transform_nested,
)
from siftvote.estimators.parts import Part, describe


@storable
class Chain(TableClassifier):
    """A transformer, then a classifier. Nest chains for more steps.

    Unlike scikit-learn's `Pipeline`, it hands groups and weights to each part, and it can be saved.

    Parameters
    ----------
    transformer : transformer or None
        The first step.
    estimator : classifier
        What learns from the transformed rows.

    Attributes
    ----------
    transformer_, estimator_ : estimator
        The fitted parts.

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> Chain(sv.Preparation(), sv.SVM()).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    transformer_: BaseEstimator | None
    estimator_: BaseEstimator
    step_attributes = ("transformer_", "estimator_")

    def __init__(self, transformer: BaseEstimator | None, estimator: BaseEstimator) -> None:
        self.transformer = transformer
        self.estimator = estimator

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        labels, self.transformer_ = self.classes_[codes], None
        if self.transformer is not None:
            self.transformer_ = fit_nested(clone(self.transformer), table, labels)
        self.estimator_ = fit_nested(clone(self.estimator), self._transformed(table), labels)

    def _transformed(self, X: Data) -> Table:
        table = self._read_table(X)
        return table if self.transformer_ is None else transform_nested(self.transformer_, table)

    @unsure_of_blank_rows
    def predict(self, X: Data) -> np.ndarray:
        table = self._transformed(X)
        return predict_nested(self.estimator_, table)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Data) -> np.ndarray:
        table = self._transformed(X)
        return self.estimator_.decision_function(input_for(self.estimator_, table))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    @unsure_of_blank_rows
    def predict_proba(self, X: Data) -> np.ndarray:
        table = self._transformed(X)
        return probabilities_nested(self.estimator_, table, self.classes_)

    def describe(self) -> str:
        first = self.transformer_
        source = first.describe() if isinstance(first, Part) else first and describe(first)
        return describe(self.estimator_) + (f", on features from {source}" if source else "")

    def extra_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        last = self.estimator_
        return last.extra_columns(self._transformed(rows)) if isinstance(last, Part) else {}


def chained(steps: list[BaseEstimator], last: BaseEstimator) -> BaseEstimator:
    return Chain(steps[0], chained(steps[1:], last)) if steps else last
