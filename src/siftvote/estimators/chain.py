"""A pipeline that passes groups and weights on with no set-up."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from siftvote.core.plain import storable
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import fit_nested, input_for, probabilities_nested, transform_nested


@storable
class Chain(TableClassifier):
    """A transformer (or None), then a classifier. Nest chains for more steps.

    Unlike scikit-learn's `Pipeline`, `fit` takes `groups` and `sample_weight` and hands them to each part.
    The fitted parts are `transformer_` and `estimator_`.
    """

    def __init__(self, transformer: Any, estimator: Any) -> None:
        self.transformer = transformer
        self.estimator = estimator

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        table, codes, weights = self._learn(X, y, sample_weight)
        given = (self.classes_[codes], groups, None if sample_weight is None else weights)
        self.transformer_ = (
            None if self.transformer is None else fit_nested(clone(self.transformer), table, *given)
        )
        self.estimator_ = fit_nested(clone(self.estimator), self._transformed(table), *given)
        return self

    def _transformed(self, X: Any) -> Table:
        table = self._read_table(X)
        return table if self.transformer_ is None else transform_nested(self.transformer_, table)

    def predict(self, X: Any) -> np.ndarray:
        table = self._transformed(X)
        return self.estimator_.predict(input_for(self.estimator_, table))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        table = self._transformed(X)
        return self.estimator_.decision_function(input_for(self.estimator_, table))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        table = self._transformed(X)
        return probabilities_nested(self.estimator_, table, self.classes_)
