"""Confidence intervals from a Bayesian bootstrap of subjects.

Each draw gives every subject a random weight. One more, imaginary, case is wrong about everything for the
lower end and right about everything for the upper end. On independent rows this is Clopper and Pearson's
interval, so a perfect score on 20 subjects does not get an interval of no width. The imaginary case weighs
as much as a subject if a subject's rows err together, and as little as one row if they do not.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from siftvote.validation.predictions import Predictions, agreement, ratio

N_DRAWS = 1000
MAX_BLOCKS = 400
MAX_CUTS = 64
LEVEL = 0.95
# Folds train on one another's test rows, so their errors are correlated: a cross-validated score varies
# more than one from a separate test set of the same size.
CROSS_VALIDATION_VARIANCE = 1.5
_TAIL = (1 - LEVEL) / 2
# Until errors show otherwise, a subject's rows are taken to err together. That counts as this many errors.
_PRIOR_ERRORS = 2
_SLOW_DRAWS, _SLOW_ENTRIES = 200, 50_000_000
#: Draws of a measure for the lower end of its interval, and for the upper.
Draws = tuple[np.ndarray, np.ndarray]


def subject_blocks(subjects: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Each entry's block. Random blocks of subjects are as independent as subjects, and bound the cost."""
    subjects = pd.factorize(subjects)[0]
    return (rng.permutation(subjects.max() + 1) % most)[subjects]


def _heavy_unit(units: np.ndarray, weights: np.ndarray) -> float:
    """The size of the unit behind a random share of the weight, so that a few heavy ones count."""
    sizes = np.bincount(units, weights)
    return float(sizes @ sizes / sizes.sum())


def _togetherness(held_out: Predictions, subjects: np.ndarray) -> float:
    """From 0 to 1: how far the rows of one subject err together."""
    if not held_out.n_classes:
        return 1.0
    wrong = held_out.truth != held_out.predicted
    excess = held_out.weights * (wrong - held_out.mean(wrong))
    by_subject, by_row = (np.sum(np.bincount(units, excess) ** 2) for units in (subjects, held_out.rows))
    size = _heavy_unit(subjects, held_out.weights) / _heavy_unit(held_out.rows, held_out.weights)
    found = np.clip(ratio(np.array(by_subject - by_row), np.array(by_row * (size - 1))), 0, 1)
    n_erring = len(np.unique(subjects[wrong]))
    return float((n_erring * found + _PRIOR_ERRORS) / (n_erring + _PRIOR_ERRORS))


class SubjectBootstrap:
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
        row, subject = (_heavy_unit(units, held_out.weights) for units in (held_out.rows, subjects))
        size = row + (subject - row) * (_togetherness(held_out, subjects) if subject > 1.001 * row else 1)
        size = 1.0 if are_counts else size
        # What the imaginary case no longer covers of few subjects' uncertain spread, Student's t does.
        student = (stdtrit(n - 1, _TAIL) / ndtri(_TAIL)) ** 2 * (n + 1) / (n - 1) if n > 1 else 1
        variance *= student ** (1 - size / subject if held_out.n_classes else 1)
        self.draws = rng.gamma(1 / variance, variance, (N_DRAWS, n))
        self.imaginary = rng.exponential(size, (N_DRAWS, 1))

    def totals(self, cells: np.ndarray, n_cells: int, amounts: np.ndarray | float = 1.0) -> np.ndarray:
        """(draws, cells): the reweighted sum of `amounts` in each cell."""
        by_block = np.bincount(
            self.blocks * n_cells + cells, self.held_out.weights * amounts, self.n_blocks * n_cells
        )
        return self.draws @ by_block.reshape(self.n_blocks, n_cells)

    @cached_property
    def agreement(self) -> dict[str, Draws]:
        """Draws of the confusion matrix's measures."""
        truth, predicted, k = self.held_out.truth, self.held_out.predicted, self.held_out.n_classes
        hits, actual, called = (
            self.totals(truth, k, truth == predicted),
            self.totals(truth, k),
            self.totals(predicted, k),
        )
        sizes = np.bincount(truth, self.held_out.weights, k)
        spread = self.imaginary * (sizes > 0) / np.count_nonzero(sizes)

        def end(is_right: bool) -> dict[str, np.ndarray]:
            # For balanced accuracy the imaginary case is of the rarest class whose rate it can move.
            can_move = np.bincount(truth, self.held_out.weights * ((truth == predicted) != is_right), k) > 0
            rarest = np.where(can_move if can_move.any() else sizes > 0, sizes, np.inf).argmin()
            evenly, in_rarest = (
                agreement(hits + is_right * extra, actual + extra, called + extra)
                for extra in (spread, self.imaginary * (np.arange(k) == rarest))
            )
            return evenly | {"balanced_accuracy": in_rarest["balanced_accuracy"]}

        low, high = end(False), end(True)
        return {name: (low[name], high[name]) for name in low}

    def _rank_histograms(self, code: int) -> tuple[np.ndarray, np.ndarray]:
        """Each side's weight by falling score. Exact for up to 64 distinct scores on the rarer side."""
        scores, positive = -self.held_out.scores[:, code], self.held_out.truth == code
        cuts = np.unique(scores[positive if positive.mean() <= 0.5 else ~positive])
        if len(cuts) > MAX_CUTS:
            cuts = cuts[np.linspace(0, len(cuts) - 1, MAX_CUTS).astype(int)]
        cells = np.searchsorted(cuts, scores, "left") + np.searchsorted(cuts, scores, "right")
        return self.totals(cells, 2 * len(cuts) + 1, positive), self.totals(
            cells, 2 * len(cuts) + 1, ~positive
        )

    def auc(self) -> Draws:
        sizes = np.bincount(self.held_out.truth, self.held_out.weights)
        low, high = np.zeros(N_DRAWS), np.zeros(N_DRAWS)
        extra = self.imaginary[:, 0] / np.count_nonzero(sizes)  # It belongs to every class in equal parts.
        for code in np.flatnonzero(sizes).tolist():
            positives, negatives = self._rank_histograms(code)
            ordered = (negatives * (positives.cumsum(axis=1) - positives / 2)).sum(axis=1)
            n_positive, n_negative = positives.sum(axis=1), negatives.sum(axis=1)
            pairs = (n_positive + extra) * (n_negative + self.imaginary[:, 0] - extra)
            low += sizes[code] / sizes.sum() * ratio(ordered, pairs)
            high += sizes[code] / sizes.sum() * (1 - ratio(n_positive * n_negative - ordered, pairs))
        return low, high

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

    def roc_band(self, code: int) -> pd.DataFrame:
        """The pointwise range of one class's true-positive rate."""
        positives, negatives = (
            np.pad(side.cumsum(axis=1), [(0, 0), (1, 0)]) for side in self._rank_histograms(code)
        )
        grid = np.linspace(0, 1, 101)
        false_rates = ratio(negatives, negatives[:, -1:])
        found = np.array([np.interp(grid, *curve) for curve in zip(false_rates, positives, strict=True)])
        total = positives[:, -1:] + self.imaginary
        low, high = (
            np.quantile(found / total, _TAIL, axis=0),
            np.quantile((found + self.imaginary) / total, 1 - _TAIL, axis=0),
        )
        return pd.DataFrame({"fpr": grid, "low": low, "high": high})


def interval(draws: Draws, estimate: float) -> tuple[float, float]:
    """The 95% interval, which always holds the estimate."""
    low, high = np.quantile(draws[0], _TAIL), np.quantile(draws[1], 1 - _TAIL)
    return float(np.minimum(low, estimate)), float(np.maximum(high, estimate))
