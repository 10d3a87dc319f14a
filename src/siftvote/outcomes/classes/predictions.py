"""Held-out calls, and the sums that their measures share."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from siftvote.core.tallies import confusion_counts
from siftvote.validation.predictions import Predictions, ratio


class Calls(Predictions):
    """Classes are codes. `scores` are probabilities, or decision values where a model has none."""

    is_ordered: ClassVar[bool] = False

    @property
    def n_classes(self) -> int:
        return self.probabilities.shape[1]

    @property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.truth, self.weights, self.n_classes)

    def confusion(self) -> np.ndarray:
        """Weighted counts per repeat, true classes in rows."""
        pooled = confusion_counts(self.truth, self.predicted, self.n_classes, self.weights)
        return pooled / (self.repeats.max() + 1)

    def errors(self) -> np.ndarray:
        """(entries, classes): each probability less the truth."""
        return self.probabilities - (self.truth[:, None] == np.arange(self.n_classes))

    def losses(self) -> np.ndarray:
        """Squared errors, summed over classes and halved for two, as in scikit-learn's Brier score."""
        return (self.errors() ** 2).sum(axis=1) / (2 if self.n_classes == 2 else 1)

    def compared(self) -> Self:
        """Every block gets the same mix of classes, and scores become ranks within their block."""
        if not self.blocks.any() or not (weights := self._evened()).any():
            return self
        own = self.truth[:, None] == np.arange(self.n_classes)
        places = [_placements(*one, self.blocks) for one in zip(self.scores.T, weights * ~own.T, strict=True)]
        return replace(self.pooled(), weights=weights, scores=np.column_stack(places))

    def by_block(self, weights: np.ndarray) -> np.ndarray:
        """Sums of `weights` as (blocks, classes)."""
        k = self.n_classes
        return np.bincount(self.blocks * k + self.truth, weights, (self.blocks.max() + 1) * k).reshape(-1, k)

    def _evened(self) -> np.ndarray:
        """Weights under which a block says nothing of the class. A block of one class gets none."""
        sizes = self.by_block(self.weights)
        wanted = (sizes > 0) * self.class_sizes
        factors = ratio(ratio(wanted, wanted.sum(axis=1, keepdims=True)), sizes)
        # Each block counts by its precision, as in Mantel and Haenszel's estimate.
        factors *= ratio((sizes > 0).sum(axis=1) > 1, (factors**2 * sizes).sum(axis=1))[:, None]
        factors *= ratio(self.class_sizes, (factors * sizes).sum(axis=0))
        return self.weights * factors[self.blocks, self.truth]

    def baseline(self) -> Self:
        """The largest class that the block has, or the least costly."""
        sizes, priors = self.by_block(self.compared().weights), self.priors[self.folds]
        sizes = (sizes > 0) * sizes.sum(axis=0) + ~sizes.any(axis=1, keepdims=True) * sizes.sum(axis=0)
        best = (-sizes if self.costs is None else sizes @ self.costs).round(9).argmin(axis=1)
        return replace(self, predicted=best[self.blocks], probabilities=priors, scores=0 * priors)


def _placements(scores: np.ndarray, weights: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """The share of its block's weight that each score exceeds, ties counting half (Janes and Pepe 2009)."""
    ranks, totals = np.unique(scores, return_inverse=True)[1], np.bincount(blocks, weights)
    places = np.unique(blocks * len(scores) + ranks, return_inverse=True)[1]
    tied = np.bincount(places, weights)
    below = (tied.cumsum() - tied / 2)[places] - (totals.cumsum() - totals)[blocks]
    return ratio(below, totals[blocks]).round(9)


class OrderedCalls(Calls):
    is_ordered = True


def agreement(hits: np.ndarray, actual: np.ndarray, called: np.ndarray) -> dict[str, np.ndarray]:
    """The measures that follow from a confusion matrix's diagonal, row sums and column sums (last axis)."""
    total = actual.sum(axis=-1, keepdims=True)
    hits, actual, called = hits / total, actual / total, called / total
    accuracy, chance = hits.sum(axis=-1), (actual * called).sum(axis=-1)
    spread = (1 - (actual**2).sum(axis=-1)) * (1 - (called**2).sum(axis=-1))
    return {
        "accuracy": accuracy,
        "balanced_accuracy": ratio(hits, actual).sum(axis=-1) / (actual > 0).sum(axis=-1),
        "kappa": ratio(accuracy - chance, 1 - chance),
        "mcc": ratio(accuracy - chance, np.sqrt(np.where(spread > 1e-15, spread, 0))),
    }


def class_aucs(held_out: Calls) -> np.ndarray:
    """Each class against the rest, ties counting half; NaN where a side is empty.

    Bootstraps call this thousands of times, where scikit-learn's checks would cost more than the sums.
    """
    aucs = np.full(held_out.n_classes, np.nan)
    for code in range(held_out.n_classes):
        own = held_out.weights * (held_out.truth == code)
        places = np.unique(held_out.scores[:, code], return_inverse=True)[1]
        positives, negatives = np.bincount(places, own), np.bincount(places, held_out.weights - own)
        if pairs := positives.sum() * negatives.sum():
            aucs[code] = positives @ (negatives.cumsum() - negatives / 2) / pairs
    return aucs


def per_class(held_out: Calls) -> pd.DataFrame:
    confusion = held_out.confusion()
    hits, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return pd.DataFrame(
        {
            "support": actual,
            "tp_rate": ratio(hits, actual),
            "fp_rate": ratio(called - hits, actual.sum() - actual),
            "precision": ratio(hits, called),
            "f_measure": ratio(2 * hits, actual + called),
            "auc": class_aucs(held_out.compared()),
        }
    )


def class_average(table: pd.DataFrame) -> pd.Series:
    """`per_class` averaged by class size, as Weka does."""
    present = table[table["support"] > 0]
    return (
        present.drop(columns="support").mul(present["support"], axis=0).sum(skipna=False)
        / present["support"].sum()
    )
