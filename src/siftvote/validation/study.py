"""Labelled rows with their subjects and weights, as validation splits them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from siftvote.core.labels import as_values, check_weights, encode_labels, require_two_classes
from siftvote.core.resampling import group_codes
from siftvote.data.table import Table, as_table, take_rows
from siftvote.estimators.base import TableEstimator
from siftvote.estimators.nesting import fit_nested
from siftvote.validation.metrics import add_one_priors

# Above this, a float64 copy of the table costs more than converting each fold.
_MAX_ENCODED_CELLS = 50_000_000


@dataclass(eq=False)
class Study:
    X: Any
    classes: np.ndarray
    codes: np.ndarray
    subjects: np.ndarray | None
    weights: np.ndarray | None

    @classmethod
    def of(cls, models: list[Any], X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> "Study":
        if (
            isinstance(X, pd.DataFrame)
            and all(isinstance(model, TableEstimator) for model in models)
            and X.size <= _MAX_ENCODED_CELLS
        ):
            X = as_table(X)
        elif hasattr(X, "tocsr"):
            X = X.tocsr()
        elif not hasattr(X, "shape"):
            X = as_values(X)
        n_rows = X.shape[0]
        classes, codes = encode_labels(y, n_rows)
        require_two_classes(classes)
        weights = None if sample_weight is None else check_weights(sample_weight, n_rows)
        return cls(X, classes, codes, group_codes(groups, n_rows), weights)

    @property
    def row_weights(self) -> np.ndarray:
        return check_weights(self.weights, len(self.codes))

    def priors(self, rows: np.ndarray) -> np.ndarray:
        return add_one_priors(self.codes[rows], take_rows(self.weights, rows), len(self.classes))

    def fit(self, model: Any, rows: np.ndarray) -> Any:
        """A clone of `model`, which sees nothing but `rows`."""
        labels = self.classes[self.codes[rows]]
        return fit_nested(
            clone(model),
            take_rows(self.X, rows),
            labels,
            take_rows(self.subjects, rows),
            take_rows(self.weights, rows),
        )


def is_table(X: Any) -> bool:
    return isinstance(X, Table | pd.DataFrame) or (isinstance(X, np.ndarray | list) and np.ndim(X[0]) == 1)
