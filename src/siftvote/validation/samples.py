"""Rows with their targets, as validation splits them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from siftvote.core.resampling import Resampler
from siftvote.data.rows import Rows
from siftvote.data.splitting import Splitter
from siftvote.data.table import as_table
from siftvote.estimators.base import TableEstimator
from siftvote.estimators.nesting import fit_nested
from siftvote.validation.outcome import Outcome, outcome_suiting, outcome_type

if TYPE_CHECKING:
    from siftvote.io.dataset import Dataset


@dataclass(eq=False)
class Samples:
    """`target` is in the form that the `outcome` gives it, such as positions among its classes."""

    rows: Rows
    outcome: Outcome
    target: np.ndarray

    @classmethod
    def of(cls, models: list[BaseEstimator], rows: Rows, y: ArrayLike) -> "Samples":
        """Checked, and in the form that these models take soonest."""
        kind, rows = outcome_suiting(models), rows.with_roles(id=rows.ids)
        if isinstance(rows.values, pd.DataFrame) and all(isinstance(one, TableEstimator) for one in models):
            rows = as_table(rows)
        return cls(rows, *kind.parse(y, len(rows)))

    @classmethod
    def of_dataset(cls, data: "Dataset") -> "Samples":
        return cls(data.to_rows(), *outcome_type(data.reading.outcome).parse(data.y, len(data), data.reading))

    def __len__(self) -> int:
        return len(self.target)

    @property
    def classes(self) -> np.ndarray:
        return self.outcome.classes

    @property
    def y(self) -> np.ndarray:
        return self.outcome.decode(self.target)

    @property
    def strata(self) -> np.ndarray:
        return self.outcome.strata(self.target)

    @property
    def subjects(self) -> np.ndarray | None:
        return self.rows.roles.subject

    @property
    def batches(self) -> np.ndarray | None:
        return self.rows.roles.batch

    @property
    def blocks(self) -> np.ndarray:
        """Codes of the rows that were measured alike. What differs between blocks is no evidence."""
        return np.zeros(len(self), np.intp) if self.batches is None else pd.factorize(self.batches)[0]

    def resampler(self) -> Resampler:
        return Resampler(self.strata, self.rows.roles.unit)

    def splitter(self) -> Splitter:
        return Splitter(self.strata, self.rows.roles, are_classes=len(self.classes) > 0)

    def take(self, rows: np.ndarray) -> "Samples":
        return replace(self, rows=self.rows.take(rows), target=self.target[rows])

    def prior(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.outcome.prior(self.target[rows], self.rows.roles.take(rows).weight)

    def fit(self, model: BaseEstimator) -> Any:
        """A clone of `model`, which sees nothing but these rows."""
        return fit_nested(clone(model), self.rows, self.y)

    def _shuffler(self) -> tuple[np.ndarray, Resampler]:
        distinct, keys = np.unique(self.target, return_inverse=True)
        return distinct, Resampler(keys, self.subjects)

    @property
    def shuffling(self) -> str:
        """How `shuffled` moves the targets, in words."""
        if self.subjects is None:
            return "rows" if self.batches is None else "within batches"
        if not self._shuffler()[1].swaps_subjects:
            return "within subjects" if self.batches is None else "within subjects and batches"
        return "whole subjects" if self.batches is None else "whole subjects within batches"

    def shuffled(self, rng: np.random.Generator) -> "Samples":
        """The same rows, with targets that owe nothing to the features. Each batch and pair keeps its own."""
        distinct, shuffler = self._shuffler()
        return replace(self, target=distinct[shuffler.shuffled_labels(rng, self.batches)])
