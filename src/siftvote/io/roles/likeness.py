"""What the measurements say of which rows belong together."""

from copy import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd

_MOST_COLUMNS, _FEWEST_COLUMNS, _MANY_COLUMNS, _FEW_CODES = 600, 5, 50, 8
_COMPONENTS = 10
# A tight cluster ends where the next row is this many times as far away.
_GAP = 1.4


@dataclass(frozen=True)
class Evidence:
    """How much more often than by chance a row's nearest neighbour is of its own part, and the p-value."""

    gain: float = 0.0
    p: float = 1.0


def components(size: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A number for each of `size` things, which linked ones share."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(size, size))
    return connected_components(links, directed=False)[1]


def _squared_distances(points: np.ndarray) -> np.ndarray:
    norms = np.einsum("ij,ij->i", points, points)
    squared = np.maximum(norms[:, None] + norms - 2 * points @ points.T, 1e-4 * norms.mean())
    np.fill_diagonal(squared, np.inf)
    return squared


class Likeness:
    """Distances between rows. A row is compared with those of one stratum, such as a class, at a time."""

    def __init__(
        self, numbers: np.ndarray, columns: np.ndarray, rows: np.ndarray, strata: np.ndarray
    ) -> None:
        values = pd.DataFrame(numbers[np.ix_(columns[:: 1 + len(columns) // _MOST_COLUMNS], rows)].T)
        ranks = values.rank(pct=True).astype(np.float32)
        # Among a few codes, rows are alike by nature.
        n_distinct = (np.diff(np.sort(values[:: 1 + len(rows) // 200], axis=0), axis=0) > 0).sum(axis=0) + 1
        ranks = ranks.loc[:, n_distinct >= (2 if len(columns) >= _MANY_COLUMNS else _FEW_CODES)]
        self.strata, self.can_tell = pd.factorize(strata)[0], ranks.shape[1] >= _FEWEST_COLUMNS
        # Codes fall into clusters by nature, and exact copies are judged elsewhere.
        self.is_measured = (
            self.can_tell
            and 2 * (n_distinct >= _FEW_CODES).sum() > ranks.shape[1]
            and ranks.duplicated().mean() < 0.2
        )
        if self.can_tell:
            self.points = (ranks - ranks.mean()).fillna(0).to_numpy()
            within = (ranks - ranks.groupby(self.strata).transform("mean")).fillna(0).to_numpy()
            # Ties are broken at random, since the file's order would favour the row above.
            within = within + np.random.default_rng(0).normal(0, 1e-3, within.shape).astype(np.float32)
            self.distances = _squared_distances(_evened(within))
            self.nearest = self._nearest(self.distances)

    def _nearest(self, distances: np.ndarray) -> np.ndarray:
        members = (np.flatnonzero(self.strata == k) for k in range(self.strata.max() + 1))
        return np.transpose([rows[distances[rows].argmin(axis=0)] for rows in members])

    def within(self, parts: np.ndarray) -> "Likeness":
        """With the strata divided further by these parts."""
        finer = copy(self)
        finer.strata = pd.factorize(self.strata * len(parts) + parts)[0]
        finer.nearest = finer._nearest(self.distances)
        return finer

    def _counts(self, parts: np.ndarray) -> np.ndarray:
        """For each row, how many rows of its part each stratum has."""
        table = np.zeros((parts.max() + 1, self.strata.max() + 1))
        np.add.at(table, (parts, self.strata), 1)
        return table[parts]

    def evidence(self, parts: np.ndarray, beyond: np.ndarray | None = None) -> Evidence:
        """Whether the rows of a part are alike, leaving aside those that finer parts, `beyond`, unite."""
        from scipy.special import betainc

        if not self.can_tell:
            return Evidence()
        nearest = self.nearest
        if beyond is not None:
            nearest = self._nearest(np.where(beyond[:, None] == beyond, np.inf, self.distances))
        finer = np.arange(len(parts)) if beyond is None else beyond
        aside = self._counts(finer)
        mates, others = self._counts(parts) - aside, np.bincount(self.strata) - aside
        is_trial = (mates > 0) & (mates < others)
        if is_trial.any(axis=1).sum() <= 0.3 * mates.any(axis=1).sum():  # The parts are just the strata.
            return Evidence()
        # A finer part counts once. So do two trials, because neighbours often choose each other.
        weight = (is_trial / aside.sum(axis=1, keepdims=True))[is_trial] / 2
        hits = weight @ (parts[nearest] == parts[:, None])[is_trial]
        chance, trials = weight @ (mates[is_trial] / others[is_trial]), weight.sum()

        p = betainc(hits, trials - hits + 1, chance / trials) if hits else 1.0
        return Evidence((hits - chance) / (trials - chance), p)

    def clusters(self, largest: int) -> np.ndarray:
        """Parts of rows that are all far nearer to each other than to any other row."""
        distances, rows = _squared_distances(self.points), np.arange(len(self.points))
        near = np.sort(distances, axis=1)[:, : largest + 1]
        gaps = near[:, 1:] / near[:, :-1]
        last = gaps.argmax(axis=1)
        is_linked = (distances <= near[rows, last, None]) & (gaps[rows, last, None] >= _GAP**2)
        parts = components(len(rows), *np.nonzero(is_linked & is_linked.T))
        is_loose = np.bincount(parts, is_linked.sum(axis=1) != np.bincount(parts)[parts] - 1) > 0
        return pd.factorize(np.where(is_loose[parts], -1 - rows, parts))[0]


def _evened(points: np.ndarray) -> np.ndarray:
    """With the few largest components cut down, since a spectrum's baseline would hide all else."""
    left, sizes, _ = np.linalg.svd(points, full_matrices=False)
    return left * np.minimum(sizes, sizes[min(_COMPONENTS, len(sizes) // 5)])
