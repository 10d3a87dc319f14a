"""Comparing two sets of predictions of the same rows, subject by subject."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from siftvote.core.seeds import stream
from siftvote.validation.intervals import LEVEL, subject_blocks
from siftvote.validation.measures import Measure
from siftvote.validation.predictions import Predictions

N_SWAPS = 9999
_MOST_BLOCKS, _FEWEST_BLOCKS, _MOST_ENTRIES = 200, 40, 2_000_000


@dataclass(frozen=True)
class Difference:
    """The first's score less the second's, with its 95% interval and a two-sided p-value."""

    value: float
    low: float
    high: float
    p_value: float


class PairedTest:
    """Splits a score into one share per subject: by the jackknife where it is not a plain sum, as for AUC.

    If two models are equally good, each subject's difference is as likely to have the other sign. So
    three rows can never give a p-value under 0.25. `variance` widens that null where folds share rows.
    """

    def __init__(self, measure: Measure, subjects: np.ndarray, variance: float, seed: int) -> None:
        self.measure, self.variance, self.seed = measure, variance, seed
        most = int(np.clip(_MOST_ENTRIES // len(subjects), _FEWEST_BLOCKS, _MOST_BLOCKS))
        self.blocks = subject_blocks(subjects, most, stream(seed))
        self.n_blocks = int(self.blocks.max()) + 1

    def summed(self, terms: np.ndarray) -> np.ndarray:
        """The `shares` of a score that is the sum of these terms, one for each entry."""
        return self.n_blocks * np.bincount(self.blocks, terms)

    def shares(self, held_out: Predictions) -> np.ndarray:
        """One value per subject, or block of subjects, whose mean is the score."""
        held_out = held_out.compared()
        if self.measure.terms:
            return self.summed(self.measure.terms(held_out))
        whole, blocks = self.measure.of(held_out), range(self.n_blocks)
        without = np.array(
            [
                self.measure.of(replace(held_out, weights=held_out.weights * (self.blocks != k)))
                for k in blocks
            ]
        )
        influence = (self.n_blocks - 1) * np.nan_to_num(whole - without)
        return whole + influence - influence.mean()

    def difference(self, first: np.ndarray, second: np.ndarray) -> Difference:
        """From the `shares` of each."""
        gaps, n = first - second, self.n_blocks
        if n < 2 or np.isnan(gaps).any():
            return Difference(float(gaps.mean()), -np.inf, np.inf, 1.0)
        swapped = (2.0 * stream(self.seed, 1).integers(2, size=(N_SWAPS, n), dtype=np.int8) - 1) @ gaps
        n_as_large = np.count_nonzero(np.abs(swapped) * self.variance**0.5 >= abs(gaps.sum()) - 1e-9)
        margin = stdtrit(n - 1, (1 + LEVEL) / 2) * np.sqrt(self.variance * gaps.var(ddof=1) / n)
        gap = float(gaps.mean())
        return Difference(
            gap, gap - float(margin), gap + float(margin), (int(n_as_large) + 1) / (N_SWAPS + 1)
        )

    def between(self, first: Predictions, second: Predictions) -> Difference:
        return self.difference(self.shares(first), self.shares(second))
