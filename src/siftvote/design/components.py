"""The samples' first principal components, and the samples that lie far from the rest."""

from dataclasses import dataclass

import numpy as np

from siftvote.core.seeds import stream
from siftvote.data.table import Table
from siftvote.design.failures import FAR, robust_deviations
from siftvote.design.levels import Levels, moments

MOST_ROWS = 2000
_MOST_CELLS, _FEWEST_ROWS = 1_000_000, 5
_N_AXES, _N_ROUNDS = 10, 4


def shown_rows(n_rows: int) -> np.ndarray:
    return np.arange(n_rows) if n_rows <= MOST_ROWS else np.sort(stream(0).choice(n_rows, MOST_ROWS, False))


@dataclass(eq=False)
class PrincipalComponents:
    """Of standardised features, logged where they are skewed amounts.

    Attributes
    ----------
    scores : (rows, 2).
    shares : the share of the variance that each of the two has.
    outliers : the rows that are far from the centre of all, the furthest first.
    n_features : how many were used. A very wide table gives a random sample of them.
    """

    scores: np.ndarray
    shares: np.ndarray
    outliers: np.ndarray
    n_features: int

    @classmethod
    def of(cls, table: Table) -> "PrincipalComponents | None":
        """None if there are too few rows, or too few numeric features that vary."""
        rng, columns = stream(0), np.flatnonzero(table.schema.is_measured)
        if len(table) < _FEWEST_ROWS or len(columns) < 2:
            return None
        table = table.select(np.sort(rng.permutation(columns)[: _MOST_CELLS // len(table)]))
        levels = Levels.learn(table).of(table)
        counts, means, squares = moments(levels)
        if (varies := squares > 1e-20 * counts * means**2).sum() < 2:
            return None
        scaled = np.nan_to_num((levels - means)[:, varies] / np.sqrt(squares[varies] / counts[varies]))
        basis = rng.normal(size=(len(scaled), min(_N_AXES, *scaled.shape)))
        for _ in range(_N_ROUNDS):
            basis = np.linalg.qr(scaled @ (scaled.T @ basis))[0]
        turn, lengths, _ = np.linalg.svd(basis.T @ scaled, full_matrices=False)
        scores = basis @ turn[:, :2] * lengths[:2]
        scores *= np.where(scaled.mean(axis=1) @ scores < 0, -1, 1)
        squared = np.einsum("ij,ij->i", scaled, scaled)
        far = robust_deviations(squared)
        outliers = np.argsort(-far, kind="stable")[: np.count_nonzero(far > FAR)]
        return cls(scores, lengths[:2] ** 2 / squared.sum(), outliers, int(varies.sum()))
