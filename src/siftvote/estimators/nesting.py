"""Fitting and asking an estimator that sits inside another, whether it is ours or a library's."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline

from siftvote.core.errors import SiftvoteError
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.data.table import Table, as_table
from siftvote.estimators.base import TableClassifier, TableEstimator, TableTransformer
from siftvote.estimators.routing import (
    fit_takes,
    fit_with_routing,
    is_search,
    needs_routing,
    split_by_subject,
)


def input_for(estimator: BaseEstimator, X: Data) -> Any:
    """X as the estimator can take it: only ours know rows with roles."""
    return X.for_library() if isinstance(X, Rows) and not isinstance(estimator, TableEstimator) else X


def takes_weights(estimator: BaseEstimator) -> bool:
    if isinstance(estimator, Pipeline):
        return takes_weights(estimator[-1])
    if is_search(estimator):
        return takes_weights(estimator.estimator)
    return fit_takes(estimator, "sample_weight")


def _fit_arguments(estimator: BaseEstimator, given: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if isinstance(estimator, Pipeline):
        return {
            f"{name}__{key}": value
            for name, step in estimator.steps
            if hasattr(step, "fit")
            for key, value in _fit_arguments(step, given).items()
        }
    wanted = {"groups": fit_takes(estimator, "groups"), "sample_weight": takes_weights(estimator)}
    return {name: values for name, values in given.items() if wanted[name]}


class _TakesGroups(ClassifierMixin, BaseEstimator):
    """The last estimator of a library's stack, which hands it every argument, wanted or not."""

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        self.estimator_ = fit_nested(clone(self.estimator), as_rows(X, y, groups, sample_weight), y)
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.estimator_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        return probabilities_nested(self.estimator_, X, self.classes_)


def fit_nested(estimator: BaseEstimator, rows: Rows, y: np.ndarray) -> Any:
    """Fit a fresh clone in place. Each part gets the roles that it has a use for."""
    subjects, weights = rows.roles.subject, rows.roles.weight
    if weights is not None and hasattr(estimator, "predict") and not takes_weights(estimator):
        raise SiftvoteError(f"{type(estimator).__name__} takes no row weights. Leave the weights out.")
    if isinstance(estimator, TableEstimator):
        return estimator.fit(rows, y)
    given = {} if subjects is None else {"groups": pd.factorize(subjects)[0]}
    given |= {} if weights is None else {"sample_weight": weights}
    if subjects is not None:
        split_by_subject(estimator, given["groups"])
    if needs_routing(estimator, given):
        return fit_with_routing(estimator, rows.for_library(), y, given, _TakesGroups)
    with config_context(enable_metadata_routing=False):
        return estimator.fit(rows.for_library(), y, **_fit_arguments(estimator, given))


def transform_nested(transformer: BaseEstimator, rows: Rows) -> Table:
    if isinstance(transformer, TableTransformer):
        return transformer.transform_table(as_table(rows, transformer.schema_, type(transformer).__name__))
    return as_table(replace(as_rows(transformer.transform(input_for(transformer, rows))), roles=rows.roles))


def predict_nested(estimator: BaseEstimator, X: Data) -> np.ndarray:
    return np.asarray(estimator.predict(input_for(estimator, X)))


def probabilities_nested(estimator: BaseEstimator, X: Data, classes: np.ndarray) -> np.ndarray:
    """One column for each of `classes`, also those that the estimator never met.

    An estimator without probabilities gives 1 to the class that it predicts.
    """
    if not hasattr(estimator, "predict_proba"):
        return predict_both(estimator, X, classes)[1]
    own = np.asarray(estimator.predict_proba(input_for(estimator, X)), dtype=np.float64)
    if np.array_equal(estimator.classes_, classes):
        return own
    probabilities = np.zeros((len(own), len(classes)))
    probabilities[:, pd.Index(classes).get_indexer(estimator.classes_)] = own
    return probabilities


def predict_both(estimator: BaseEstimator, X: Data, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Predictions and probabilities, in one pass where one is known to follow from the other."""
    if not hasattr(estimator, "predict_proba"):
        predicted = predict_nested(estimator, X)
        return predicted, (predicted[:, None] == classes).astype(np.float64)
    probabilities = probabilities_nested(estimator, X, classes)
    if type(estimator).predict is TableClassifier.predict:
        return classes[probabilities.argmax(axis=1)], probabilities
    return predict_nested(estimator, X), probabilities
