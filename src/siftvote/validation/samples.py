"""Rows with their targets, as validation splits them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import kruskal
from sklearn.base import BaseEstimator, clone

from siftvote.core.resampling import Resampler
from siftvote.data.rows import Rows
from siftvote.data.splitting import Splitter
from siftvote.data.stretches import stretches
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
    def of_dataset(cls, data: "Dataset", *, paired: bool = False) -> "Samples":
        outcome, target = outcome_type(data.reading.outcome).parse(data.y, len(data), data.reading)
        rows = data.to_rows()
        stretch = stretches(outcome.strata(target), outcome.design(target), rows.roles, paired=paired)
        return cls(rows.with_roles(stretch=stretch), outcome, target)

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
        block = self.rows.roles.block
        return np.zeros(len(self), np.intp) if block is None else pd.factorize(block)[0]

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
        roles = self.rows.roles
        within = (
            [] if roles.block is None else ["batches" if roles.stretch is None else "stretches of the run"]
        )
        if self.subjects is not None and self._shuffler()[1].exchanges(self.blocks).min() >= 0:
            return f"within {' and '.join(['subjects', *within])}"
        if self.subjects is None:
            return f"within {within[0]}" if within else "rows"
        return " within ".join(["whole subjects", *within])

    @property
    def alike(self) -> np.ndarray:
        """Codes of the rows among which `shuffled` moves targets."""
        shuffler = self._shuffler()[1]
        groups = shuffler.exchanges(self.blocks).clip(-1)[shuffler.specimens]
        return pd.factorize(groups * len(self) + self.blocks)[0]

    def evenly_replicated(self) -> "Samples":
        """With as many rows of every specimen, if their numbers go with the target and could betray it."""
        specimens = self._shuffler()[1].specimens
        sizes, strata = np.bincount(specimens), self.strata[np.unique(specimens, return_index=True)[1]]
        if not np.ptp(sizes) or kruskal(*(sizes[strata == one] for one in np.unique(strata))).pvalue > 0.2:
            return self
        return self.take(np.flatnonzero(pd.Series(specimens).groupby(specimens).cumcount() < sizes.min()))

    def shuffled(self, rng: np.random.Generator) -> "Samples":
        """The same rows, with targets that owe nothing to the features. Each batch and pair keeps its own."""
        distinct, shuffler = self._shuffler()
        return replace(self, target=distinct[shuffler.shuffled_labels(rng, self.blocks)])
