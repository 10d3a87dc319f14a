"""Bootstrap draws of the measures of classes, with the imaginary case of `validation/intervals.py`."""

from functools import cached_property

import numpy as np
import pandas as pd

from siftvote.outcomes.classes.predictions import Calls, agreement
from siftvote.validation.intervals import N_DRAWS, TAIL, Draws, SubjectBootstrap, heavy_unit
from siftvote.validation.predictions import ratio

MAX_CUTS = 64
# Until errors show otherwise, a subject's rows are taken to err together. That counts as this many errors.
_PRIOR_ERRORS = 2


class ClassBootstrap(SubjectBootstrap):
    held_out: Calls
    counts_imaginary_case = True

    def _togetherness(self, subjects: np.ndarray) -> float:
        held_out = self.held_out
        wrong = held_out.truth != held_out.predicted
        excess = held_out.weights * (wrong - held_out.mean(wrong))
        by_subject, by_row = (np.sum(np.bincount(units, excess) ** 2) for units in (subjects, held_out.rows))
        size = heavy_unit(subjects, held_out.weights) / heavy_unit(held_out.rows, held_out.weights)
        found = np.clip(ratio(np.array(by_subject - by_row), np.array(by_row * (size - 1))), 0, 1)
        n_erring = len(np.unique(subjects[wrong]))
        return float((n_erring * found + _PRIOR_ERRORS) / (n_erring + _PRIOR_ERRORS))

    @cached_property
    def agreement(self) -> dict[str, Draws]:
        """Draws of the confusion matrix's measures."""
        truth, predicted, k = self.held_out.truth, self.held_out.predicted, self.held_out.n_classes
        hits = self.totals(truth, k, truth == predicted)
        actual = self.totals(truth, k)
        called = self.totals(predicted, k)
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

    def roc_band(self, code: int) -> pd.DataFrame:
        """The pointwise range of one class's true-positive rate."""
        positives, negatives = (
            np.pad(side.cumsum(axis=1), [(0, 0), (1, 0)]) for side in self._rank_histograms(code)
        )
        grid = np.linspace(0, 1, 101)
        false_rates = ratio(negatives, negatives[:, -1:])
        found = np.array([np.interp(grid, *curve) for curve in zip(false_rates, positives, strict=True)])
        total = positives[:, -1:] + self.imaginary
        low = np.quantile(found / total, TAIL, axis=0)
        high = np.quantile((found + self.imaginary) / total, 1 - TAIL, axis=0)
        return pd.DataFrame({"fpr": grid, "low": low, "high": high})
