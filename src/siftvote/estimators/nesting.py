"""Fitting and asking an estimator that sits inside another, whether it is ours or a library's."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.pipeline import Pipeline

from siftvote.core.errors import SiftvoteError
from siftvote.data.table import Table, as_table
from siftvote.estimators.base import TableClassifier, TableEstimator
from siftvote.estimators.routing import fit_takes, fit_with_routing, split_by_subject


def input_for(estimator: Any, X: Any) -> Any:
    """X as the estimator can take it: only ours know a Table."""
    if isinstance(X, Table) and not isinstance(estimator, TableEstimator):
        return X.for_library()
    return X


def takes_weights(estimator: Any) -> bool:
    if hasattr(estimator, "steps"):
        return takes_weights(estimator.steps[-1][1])
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):  # A search passes them on.
        return takes_weights(estimator.estimator)
    return fit_takes(estimator, "sample_weight")


def _fit_arguments(estimator: Any, groups: Any, sample_weight: Any) -> dict[str, Any]:
    if isinstance(estimator, Pipeline):
        return {
            f"{name}__{key}": value
            for name, step in estimator.steps
            if hasattr(step, "fit")
            for key, value in _fit_arguments(step, groups, sample_weight).items()
        }
    arguments = {"groups": groups} if groups is not None and fit_takes(estimator, "groups") else {}
    if sample_weight is not None and takes_weights(estimator):
        arguments["sample_weight"] = sample_weight
    return arguments


def fit_nested(estimator: Any, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Any:
    """Fit a fresh clone in place, passing groups and weights to every part that has a use for them."""
    X = input_for(estimator, X)
    if (
        groups is not None
        and not isinstance(estimator, TableEstimator)
        and split_by_subject(estimator, groups)
    ):
        return fit_with_routing(estimator, X, y, groups, sample_weight)
    if sample_weight is not None and hasattr(estimator, "predict") and not takes_weights(estimator):
        raise SiftvoteError(f"{type(estimator).__name__} takes no row weights. Leave the weights out.")
    with config_context(enable_metadata_routing=False):
        return estimator.fit(X, y, **_fit_arguments(estimator, groups, sample_weight))


def transform_nested(transformer: Any, X: Any) -> Table:
    if hasattr(transformer, "transform_table"):
        return transformer.transform_table(as_table(X, transformer.schema_, type(transformer).__name__))
    return as_table(transformer.transform(input_for(transformer, X)))


def predict_nested(estimator: Any, X: Any) -> np.ndarray:
    return np.asarray(estimator.predict(input_for(estimator, X)))


def probabilities_nested(estimator: Any, X: Any, classes: np.ndarray) -> np.ndarray:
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


def predict_both(estimator: Any, X: Any, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Predictions and probabilities, in one pass where one is known to follow from the other."""
    if not hasattr(estimator, "predict_proba"):
        predicted = predict_nested(estimator, X)
        return predicted, (predicted[:, None] == classes).astype(np.float64)
    probabilities = probabilities_nested(estimator, X, classes)
    if type(estimator).predict is TableClassifier.predict:
        return classes[probabilities.argmax(axis=1)], probabilities
    return predict_nested(estimator, X), probabilities
