"""Ranking columns one at a time, by analysis of variance."""

import numpy as np

from siftvote.core.errors import check_count
from siftvote.core.memory import by_columns
from siftvote.core.storable import storable
from siftvote.data.schema import NOMINAL
from siftvote.data.table import Table
from siftvote.data.value_kinds import filled
from siftvote.estimators.base import LearnsNumbers, WithoutGroups
from siftvote.preprocessing.non_detects import non_detect_fills
from siftvote.selection.base import TableSelector


def relevance(table: Table, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of each column's variance that lies between classes; Cramér's V² for a nominal column."""
    membership = (codes == np.unique(codes)[:, None]) * weights
    sizes = (parts := membership / weights.sum()).sum(axis=1, keepdims=True)

    def explained(some: np.ndarray, fills: np.ndarray) -> np.ndarray:
        values = filled(np.where(np.isnan(some), fills, some))
        values -= values[0].copy()
        centre = (sums := parts @ values).sum(axis=0)
        between = ((sums - sizes * centre) ** 2 / np.maximum(sizes, 1e-30)).sum(axis=0)
        total = np.abs(parts.sum(axis=0) @ values**2 - centre**2)
        return between / np.maximum(total, 1e-300) * (np.fmax.reduce(some) > np.fmin.reduce(some))

    shares = by_columns(explained, table.values, non_detect_fills(table))
    for j in np.flatnonzero(table.schema.kinds == NOMINAL):
        levels = np.nan_to_num(table.values[:, j] + 1).astype(np.intp)
        counts = np.array([np.bincount(levels, in_class) for in_class in membership])
        counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
        association = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
        shares[j] = association / max(min(counts.shape) - 1, 1)
    return shares


@storable
class TopColumns(WithoutGroups, TableSelector):
    """The `n_features` columns that, each on its own, differ most between the classes.

    Parameters
    ----------
    n_features : int, default=50
        The number of columns to keep.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> TopColumns(2).fit(*load_iris(return_X_y=True)).chosen_.tolist()
    [2, 3]
    """

    def __init__(self, n_features: int = 50) -> None:
        self.n_features = n_features

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        order = np.argsort(-relevance(table, codes, table.weights), kind="stable")
        self.chosen_ = order[: check_count("n_features", self.n_features)].copy()

    def describe(self) -> str:
        return f"a ranking by analysis of variance that kept the best {len(self.chosen_):,}"


@storable
class TopCorrelated(LearnsNumbers, TopColumns):
    """The same for a numeric target."""

    def _fit(self, table: Table, y: np.ndarray) -> None:
        # As for the forest, each row stands in two classes with shares that follow its number.
        shares, n_rows = (y - y.min()) / (np.ptp(y) or 1), len(y)
        doubled = table.take(np.tile(np.arange(n_rows), 2))
        super()._fit(
            doubled.with_roles(weight=doubled.weights * np.append(1 - shares, shares)),
            np.arange(2).repeat(n_rows),
        )
