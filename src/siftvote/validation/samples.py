"""Rows with their targets, as validation splits them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_regressor

from siftvote.core.errors import SiftvoteError
from siftvote.core.labels import encode_labels, require_two_classes
from siftvote.core.resampling import Resampler
from siftvote.data.rows import Rows
from siftvote.data.table import as_table
from siftvote.estimators.base import TableEstimator
from siftvote.estimators.nesting import fit_nested

# Above this, a float64 copy of the table costs more than converting each fold.
_MAX_ENCODED_CELLS = 50_000_000


@dataclass(eq=False)
class Samples:
    """`target` holds positions among `classes`, or numbers where there are no classes."""

    rows: Rows
    classes: np.ndarray
    target: np.ndarray

    @classmethod
    def of(cls, models: list[BaseEstimator], rows: Rows, y: ArrayLike) -> "Samples":
        """Checked, and in the form that these models take soonest."""
        for name in (model for model in models if isinstance(model, str)):
            raise SiftvoteError(f"This takes an estimator, not a name. Give siftvote.recipe({name!r}).")
        rows = rows.with_roles(id=rows.ids)
        if (
            isinstance(rows.values, pd.DataFrame)
            and all(isinstance(model, TableEstimator) for model in models)
            and rows.values.size <= _MAX_ENCODED_CELLS
        ):
            rows = as_table(rows)
        if all(map(is_regressor, models)):
            return cls(rows, np.empty(0), check_numbers(y, len(rows)))
        classes, codes = encode_labels(y, len(rows))
        require_two_classes(classes)
        return cls(rows, classes, codes)

    def __len__(self) -> int:
        return len(self.target)

    @property
    def has_classes(self) -> bool:
        return len(self.classes) > 0

    @property
    def y(self) -> np.ndarray:
        return self.classes[self.target] if self.has_classes else self.target

    @property
    def subjects(self) -> np.ndarray | None:
        return self.rows.roles.subject

    @property
    def batches(self) -> np.ndarray | None:
        return self.rows.roles.batch

    def resampler(self) -> Resampler:
        return Resampler(
            self.target if self.has_classes else np.zeros(len(self), np.intp), self.rows.roles.unit
        )

    def take(self, rows: np.ndarray) -> "Samples":
        return replace(self, rows=self.rows.take(rows), target=self.target[rows])

    def prior(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """What these rows suggest without any feature: add-one class shares, or the mean."""
        target, weights = self.target[rows], self.rows.roles.weight
        weights = None if weights is None else weights[rows]
        if not self.has_classes:
            return np.array([np.average(target, weights=weights)])
        counts = np.bincount(target, weights, len(self.classes)) + 1
        return counts / counts.sum()

    def fit(self, model: BaseEstimator) -> Any:
        """A clone of `model`, which sees nothing but these rows."""
        return fit_nested(clone(model), self.rows, self.y)

    @property
    def shuffling(self) -> str:
        """How `shuffled` moves the targets, in words."""
        if self.subjects is None:
            return "rows" if self.batches is None else "within batches"
        if not Resampler(self.target, self.subjects).swaps_subjects:
            return "within subjects" if self.batches is None else "within subjects and batches"
        return "whole subjects" if self.batches is None else "whole subjects within batches"

    def shuffled(self, rng: np.random.Generator) -> "Samples":
        """The same rows, with targets that owe nothing to the features. Each batch and pair keeps its own."""
        return replace(self, target=Resampler(self.target, self.subjects).shuffled_labels(rng, self.batches))


def check_numbers(y: ArrayLike, n_rows: int) -> np.ndarray:
    numbers = np.asarray(pd.to_numeric(np.ravel(y), errors="coerce"), dtype=np.float64)
    if len(numbers) != n_rows:
        raise SiftvoteError(f"There are {n_rows} rows but {len(numbers)} target values. Give one per row.")
    if (bad := ~np.isfinite(numbers)).any():
        raise SiftvoteError(f"The target is not a number in row {bad.argmax() + 1}. Leave such rows out.")
    if not np.ptp(numbers):
        raise SiftvoteError(f"The target is {numbers[0]:g} in every row, so there is nothing to predict.")
    return numbers
