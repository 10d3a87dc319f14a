"""Cut-offs that hold on new subjects: quantiles of held-out scores, allowing for how few those are."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from siftvote.core.resampling import mean_and_error
from siftvote.core.storable import storable

_MOST_POINTS = 1000


def _effective_size(scores: np.ndarray, weights: np.ndarray, units: np.ndarray) -> float:
    """How many independent rows would say as much: between the numbers of subjects and of rows."""
    units, ranks = pd.factorize(units)[0], rankdata(scores)
    fewest, most = (sizes.sum() ** 2 / (sizes @ sizes) for sizes in (np.bincount(units, weights), weights))
    mean, error = mean_and_error(ranks, weights, units)
    spread = np.average((ranks - mean) ** 2, weights=weights)
    return float(np.clip((1 - 1 / fewest) * spread / error**2, fewest, most) if error else fewest)


@storable
@dataclass(eq=False)
class Quantiles:
    """Scores at equal steps of weight, and the number `size` of independent cases behind them."""

    scores: np.ndarray
    size: float

    @classmethod
    def of(cls, scores: np.ndarray, weights: np.ndarray, units: np.ndarray) -> "Quantiles":
        """`units` are the rows' subjects. Rows without weight do not count."""
        scores, units, weights = scores[weights > 0], units[weights > 0], weights[weights > 0]
        if not len(scores):
            return cls(np.array([np.inf]), 0.0)
        order, n_points = np.argsort(scores, kind="stable"), min(len(scores), _MOST_POINTS)
        steps = np.arange(1, n_points + 1) / n_points - 1e-9
        places = np.searchsorted(weights[order].cumsum() / weights.sum(), steps)
        return cls(scores[order[places]], _effective_size(scores, weights, units))

    @property
    def highest_share(self) -> float:
        """The share of new scores that even the largest of these can be expected to cover."""
        return self.size / (self.size + 1)

    def bound(self, share: float) -> float:
        """The score that this share of new ones will not exceed, or the largest if none is enough."""
        if share >= self.highest_share:
            return float(self.scores[-1])
        steps = np.arange(1, len(self.scores) + 1) / len(self.scores)
        return float(np.interp(share / self.highest_share, steps, self.scores))
