"""Estimating what a batch adds to each feature, from its rows alone and without labels."""

from dataclasses import dataclass

import numpy as np

from siftvote.core.storable import storable
from siftvote.design.levels import moments

ADJUSTMENTS = {
    "centre": "each batch was centred",
    "combat": "batches were adjusted by ComBat (parametric, without the classes)",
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


@storable
@dataclass(eq=False)
class Reference:
    """Where adjusted batches lie: the training rows' mean, and their deviation within batches."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def learn(cls, batches: list[np.ndarray]) -> "Reference":
        counts, means, squares = map(np.array, zip(*map(moments, batches), strict=True))
        total = np.maximum(counts.sum(axis=0), 1)
        mean, deviation = (counts * means).sum(axis=0) / total, np.sqrt(squares.sum(axis=0) / total)
        return cls(mean, np.where(deviation > 1e-12 * np.abs(mean), deviation, 1.0))

    def scores(self, levels: np.ndarray) -> np.ndarray:
        return (levels - self.mean) / self.deviation

    def levels(self, scores: np.ndarray) -> np.ndarray:
        return scores * self.deviation + self.mean


def effect_of(scores: np.ndarray, method: str) -> Effect:
    """The effect of the one batch whose rows have these `Reference.scores`."""
    counts, shift, squares = moments(scores)
    stretch = np.ones(len(shift))
    varies = squares > 1e-12 * counts
    if len(scores) < _FEWEST_TO_STRETCH:  # Much of so few rows' shift is their own, and one row's all of it.
        shift *= 1 - 1 / len(scores)
    elif method == "standardise":
        stretch[varies] = np.maximum(np.sqrt(squares[varies] / counts[varies]), _LEAST_STRETCH)
    elif method == "combat" and varies.sum() > 1:
        shift[varies], stretch[varies] = _combat(counts[varies], shift[varies], squares[varies])
    return shift, stretch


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
