"""Estimating what a batch adds to each feature, from its rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import orth

from siftvote.core.storable import storable
from siftvote.core.text import spelling_key
from siftvote.data.roles import Roles
from siftvote.data.table import Table
from siftvote.design.failures import failed_rows, without_wild_cells
from siftvote.design.levels import moments, rows_by

ADJUSTMENTS = {
    "centre": "each batch was centred",
    "combat": "batches were adjusted by ComBat (parametric)",
    "standardise": "each batch was centred and scaled to the same variance",
}
#: A batch's shift and stretch of each feature, in units of the pooled deviation.
Effect = tuple[np.ndarray, np.ndarray]
#: Fewer rows than this say too little of their batch.
FEWEST_ROWS = 8
_FEWEST_TO_STRETCH = 4
_COMBAT_ROUNDS, _COMBAT_TOLERANCE = 100, 1e-6
# A feature that hardly varies in one batch would have its few other values blown up.
_LEAST_STRETCH = 0.2


@dataclass(eq=False)
class Batch:
    """The rows of one batch that have a say in its effect, by their positions in the table."""

    rows: np.ndarray
    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> "Batch":
        rows = rows[weights[rows] > 0] if weights[rows].any() else rows
        return cls(rows, without_wild_cells(values[rows]), weights[rows] + (not weights[rows].any()))

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        return self.weights @ values / self.weights.sum()

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Like `levels.moments`, with the weights."""
        if not np.ptp(self.weights):
            return moments(self.values)
        is_known = ~np.isnan(self.values)
        counts, total = is_known.sum(axis=0), np.maximum(self.weights @ is_known, 1e-300)
        means = self.weights @ np.nan_to_num(self.values) / total
        return counts, means, self.weights @ np.nan_to_num(self.values - means) ** 2 / total * counts


@storable
@dataclass(eq=False)
class Reference:
    """Where adjusted batches lie: the training rows' mean, and their deviation within batches."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def learn(cls, batches: list[Batch]) -> "Reference":
        counts, means, squares = map(np.array, zip(*(batch.moments for batch in batches), strict=True))
        weights = np.array([batch.weights.mean() for batch in batches])
        total = np.maximum(weights @ counts, 1e-300)
        mean, deviation = weights @ (counts * means) / total, np.sqrt(weights @ squares / total)
        return cls(mean, np.where(deviation > 1e-12 * np.abs(mean), deviation, 1.0))

    def scores(self, levels: np.ndarray) -> np.ndarray:
        return (levels - self.mean) / self.deviation

    def levels(self, scores: np.ndarray) -> np.ndarray:
        return scores * self.deviation + self.mean


def batches_of(roles: Roles, n_rows: int) -> dict[str, np.ndarray]:
    """The rows of each batch, by the first spelling of its name. Rows without batches make one, named ""."""
    if roles.batch is None:
        return {"": np.arange(n_rows)}
    codes, names = pd.factorize(roles.batch, use_na_sentinel=False)
    keys = pd.factorize(np.array([spelling_key(name) for name in names]))[0]
    return {str(names[codes[rows[0]]]): rows for rows in rows_by(keys[codes]).values()}


def scored_batches(
    levels: np.ndarray, table: Table, design: np.ndarray
) -> tuple[Reference, dict[str, Batch]]:
    """The training batches as scores, without the rows that failed."""
    members, is_failed = batches_of(table.roles, len(table)), np.zeros(len(table), dtype=bool)
    for rows in members.values():
        is_failed[rows] = failed_rows(levels[rows])
    # A rare class may well lie far from the rest.
    kind = np.unique(design, axis=0, return_inverse=True)[1]
    is_failed &= (np.bincount(kind, is_failed) <= np.maximum(np.bincount(kind) / 4, 1))[kind]
    batches = {
        name: Batch.of(levels, table.weights, rows[~is_failed[rows]]) for name, rows in members.items()
    }
    reference = Reference.learn(list(batches.values()))
    return reference, {
        name: replace(one, values=reference.scores(one.values)) for name, one in batches.items()
    }


def shift_size(batches: list[Batch], design: np.ndarray) -> float:
    """By how many deviations the batches differ, beyond what chance and their mixes of samples explain."""
    values = np.nan_to_num(np.vstack([one.values for one in batches]))
    terms = design[np.concatenate([one.rows for one in batches])]
    own = np.eye(len(batches)).repeat([len(one.rows) for one in batches], axis=0)
    plain, full = orth(np.column_stack([terms, np.ones(len(own))])), orth(np.hstack([terms, own]))
    total, by_mix, by_both = (np.vdot(one, one) for one in (values, plain.T @ values, full.T @ values))
    n_free, noise = full.shape[1] - plain.shape[1], (total - by_both) / max(len(own) - full.shape[1], 1)
    return float(np.sqrt(max(by_both - by_mix - n_free * noise, 0) / values.size))


def effect_of(batch: Batch, method: str, due: Effect | tuple[float, float] = (0.0, 1.0)) -> Effect:
    """The effect of a batch of `Reference.scores`, beyond the mean and deviation that its mix is `due`."""
    counts, means, squares = batch.moments
    shift, squares, stretch = (means - due[0]) * (counts > 0), squares / due[1] ** 2, np.ones(len(means))
    varies = squares > 1e-12 * counts
    if len(batch.rows) < _FEWEST_TO_STRETCH:  # Much of so few rows' shift is their own, and one row's all.
        shift *= 1 - 1 / len(batch.rows)
    elif method == "standardise":
        stretch[varies] = np.maximum(np.sqrt(squares[varies] / counts[varies]), _LEAST_STRETCH)
    elif method == "combat" and varies.sum() > 1:
        shift[varies], stretch[varies] = _combat(counts[varies], shift[varies], squares[varies])
    return shift + due[0] * (1 - stretch), stretch


def _combat(counts: np.ndarray, means: np.ndarray, squares: np.ndarray) -> Effect:
    """Johnson, Li and Rabinovic (2007): each feature's estimates are drawn towards those of all features.

    The priors are a normal for the shift and an inverse gamma for the variance, matched by their moments.
    """
    variances = squares / (counts - 1)
    usual_shift, shift_spread = means.mean(), means.var(ddof=1)
    usual_variance = variances.mean()
    shape = 2 + usual_variance**2 / max(variances.var(ddof=1), 1e-12)
    scale = usual_variance * (shape - 1)
    for _ in range(_COMBAT_ROUNDS):
        trust = counts * shift_spread / (counts * shift_spread + variances)
        shifts = usual_shift + trust * (means - usual_shift)
        before = variances
        variances = (scale + (squares + counts * (means - shifts) ** 2) / 2) / (counts / 2 + shape - 1)
        if np.abs(variances / before - 1).max() < _COMBAT_TOLERANCE:
            break
    return shifts, np.sqrt(variances)


def without_effect(scores: np.ndarray, effect: Effect) -> np.ndarray:
    return (scores - effect[0]) / effect[1]
