"""What the measurements say of which rows belong together."""

from copy import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.io.cells import count_distinct
from siftvote.io.codes import crossed

_MOST_COLUMNS, _FEWEST_COLUMNS, _MANY_COLUMNS, _FEW_CODES = 600, 5, 50, 8
_COMPONENTS = 10
# A tight cluster ends where the next row is this many times as far away: in many dimensions, and in few.
_GAPS, _PAIR_POWER, _CLUSTERED_SHARE = (1.05, 1.4), 1.7, 0.6


@dataclass(frozen=True)
class Nearness:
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
        n_distinct = count_distinct(values.to_numpy()[:: 1 + len(rows) // 200])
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
        finer.strata = crossed(self.strata, parts)
        finer.nearest = finer._nearest(self.distances)
        return finer

    def _counts(self, parts: np.ndarray) -> np.ndarray:
        """For each row, how many rows of its part each stratum has."""
        table = np.zeros((parts.max() + 1, self.strata.max() + 1))
        np.add.at(table, (parts, self.strata), 1)
        return table[parts]

    def evidence(self, parts: np.ndarray, beyond: np.ndarray | None = None) -> Nearness:
        """Whether the rows of a part are alike, leaving aside those that other parts, `beyond`, unite."""
        from scipy.special import betainc

        if not self.can_tell:
            return Nearness()
        nearest = self.nearest
        if beyond is not None:
            nearest = self._nearest(np.where(beyond[:, None] == beyond, np.inf, self.distances))
        united = np.arange(len(parts)) if beyond is None else beyond
        aside = self._counts(crossed(united, parts))
        mates, others = self._counts(parts) - aside, np.bincount(self.strata) - self._counts(united)
        is_trial = (mates > 0) & (mates < others)
        if is_trial.any(axis=1).sum() <= 0.3 * mates.any(axis=1).sum():  # The parts are just the strata.
            return Nearness()
        # A finer part counts once. So do two trials, because neighbours often choose each other.
        weight = (is_trial / aside.sum(axis=1, keepdims=True))[is_trial] / 2
        hits = weight @ (parts[nearest] == parts[:, None])[is_trial]
        chance, trials = weight @ (mates[is_trial] / others[is_trial]), weight.sum()

        p = betainc(hits, trials - hits + 1, chance / trials) if hits else 1.0
        return Nearness((hits - chance) / (trials - chance), p)

    def clusters(self, largest: int) -> np.ndarray | None:
        """Parts whose rows are far nearer to each other than to any other row, if most rows lie in such."""
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        distances, n_rows = np.sqrt(_squared_distances(self.points)), len(self.points)
        near = np.sort(distances, axis=1)
        np.fill_diagonal(distances, 0)
        # The more dimensions, the more slowly distances grow, and the smaller the gaps that chance leaves.
        growth = np.median(near[:, n_rows // 3] / near[:, n_rows // 6])
        wide = np.clip(growth**3, *_GAPS)
        steps = near[:, 1:largest] / near[:, : largest - 1]
        steps[:, 0] **= 1 / _PAIR_POWER
        if (steps.max(axis=1) >= wide).mean() < _CLUSTERED_SHARE / 2:  # Half of a cluster's rows see its gap.
            return None
        members, found = [[row] for row in range(n_rows)], []
        for left, right in linkage(squareform(distances, checks=False), "average")[:, :2].astype(int):
            members.append(rows := members[left] + members[right])
            if len(rows) <= largest:
                gap = np.median(near[rows, len(rows) - 1] / distances[np.ix_(rows, rows)].max(axis=1))
                found.append((rows, gap, gap >= wide ** (_PAIR_POWER if len(rows) == 2 else 1)))
        tight = [rows for rows, _, is_tight in found if is_tight]
        if len(placed := set().union(*tight)) < _CLUSTERED_SHARE * n_rows:
            return None
        # Where most rows are replicates, so are the looser clusters of that size.
        parts, usual = np.arange(n_rows), max(map(len, tight))
        for rows, gap, is_tight in found:
            if is_tight or (gap >= 1 and len(rows) <= usual and not placed.issuperset(rows)):
                parts[rows] = rows[0]
        return pd.factorize(parts)[0]


def _evened(points: np.ndarray) -> np.ndarray:
    """With the few largest components cut down, since a spectrum's baseline would hide all else."""
    left, sizes, _ = np.linalg.svd(points, full_matrices=False)
    return left * np.minimum(sizes, sizes[min(_COMPONENTS, len(sizes) // 5)])
