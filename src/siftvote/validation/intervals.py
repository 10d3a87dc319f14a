"""Confidence intervals from a Bayesian bootstrap of subjects.

Each draw gives every subject a random weight. One more, imaginary, case is wrong about everything for the
lower end and right about everything for the upper end. On independent rows this is Clopper and Pearson's
interval, so a perfect score on 20 subjects does not get an interval of no width. The imaginary case weighs
as much as a subject if a subject's rows err together, and as little as one row if they do not.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from siftvote.validation.predictions import Predictions

N_DRAWS = 1000
MAX_BLOCKS = 400
LEVEL = 0.95
# Folds train on one another's test rows, so their errors are correlated: a cross-validated score varies
# more than one from a separate test set of the same size. Where a model is mostly noise it varies twice as
# much, since each pair of rows then counts twice, with either as the one held out.
CROSS_VALIDATION_VARIANCE = 2.0
TAIL = (1 - LEVEL) / 2
_SLOW_DRAWS, _SLOW_ENTRIES = 200, 50_000_000
#: Draws of a measure for the lower end of its interval, and for the upper.
Draws = tuple[np.ndarray, np.ndarray]


def subject_blocks(subjects: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Each entry's block. Random blocks of subjects are as independent as subjects, and bound the cost."""
    subjects = pd.factorize(subjects)[0]
    return (rng.permutation(subjects.max() + 1) % most)[subjects]


def heavy_unit(units: np.ndarray, weights: np.ndarray) -> float:
    """The size of the unit behind a random share of the weight, so that a few heavy ones count."""
    sizes = np.bincount(units, weights)
    return float(sizes @ sizes / sizes.sum())


class SubjectBootstrap:
    #: Whether the measures' draws take in the imaginary case.
    counts_imaginary_case = False

    def __init__(
        self,
        held_out: Predictions,
        subjects: np.ndarray,
        variance: float,
        rng: np.random.Generator,
        are_counts: bool = False,
    ) -> None:
        self.held_out = held_out
        subjects = pd.factorize(subjects)[0]
        self.blocks = subject_blocks(subjects, MAX_BLOCKS, rng)
        self.n_blocks = n = int(self.blocks.max()) + 1
        row, subject = (heavy_unit(units, held_out.weights) for units in (held_out.rows, subjects))
        size = row + (subject - row) * (self._togetherness(subjects) if subject > 1.001 * row else 1)
        size = 1.0 if are_counts else size
        # What the imaginary case no longer covers of few subjects' uncertain spread, Student's t does.
        student = (stdtrit(n - 1, TAIL) / ndtri(TAIL)) ** 2 * (n + 1) / (n - 1) if n > 1 else 1
        variance *= student ** (1 - size / subject * self.counts_imaginary_case)
        self.draws = rng.gamma(1 / variance, variance, (N_DRAWS, n)).clip(min=1e-100)  # Never all 0.
        self.imaginary = rng.exponential(size, (N_DRAWS, 1))

    def _togetherness(self, subjects: np.ndarray) -> float:
        """From 0 to 1: how far the rows of one subject err together."""
        return 1.0

    def totals(self, cells: np.ndarray, n_cells: int, amounts: np.ndarray | float = 1.0) -> np.ndarray:
        """(draws, cells): the reweighted sum of `amounts` in each cell."""
        by_block = np.bincount(
            self.blocks * n_cells + cells, self.held_out.weights * amounts, self.n_blocks * n_cells
        )
        return self.draws @ by_block.reshape(self.n_blocks, n_cells)

    def mean(self, losses: np.ndarray, worst: float) -> Draws:
        """Draws of the mean of losses that lie between 0 and `worst`."""
        one_cell = np.zeros(len(self.blocks), dtype=np.intp)
        loss, total = self.totals(one_cell, 1, losses), self.totals(one_cell, 1) + self.imaginary
        return loss / total, (loss + worst * self.imaginary) / total

    def of_any(self, value: Callable[[Predictions], float]) -> Draws:
        """Draws of any measure, by working it out under each draw's weights."""
        held_out = self.held_out
        draws = self.draws[: int(np.clip(_SLOW_ENTRIES // len(self.blocks), _SLOW_DRAWS, N_DRAWS))]
        found = np.array(
            [value(replace(held_out, weights=held_out.weights * draw[self.blocks])) for draw in draws]
        )
        return found, found


def interval(draws: Draws, estimate: float) -> tuple[float, float]:
    """The 95% interval, which always holds the estimate."""
    low, high = np.quantile(draws[0], TAIL), np.quantile(draws[1], 1 - TAIL)
    return float(np.minimum(low, estimate)), float(np.maximum(high, estimate))
