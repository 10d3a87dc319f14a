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

    def baseline(self) -> Self:
        """The largest class, or the least costly."""
        best = self.class_sizes.argmax() if self.costs is None else (self.class_sizes @ self.costs).argmin()
        priors = self.priors[self.folds]
        return replace(
            self, predicted=np.full_like(self.predicted, best), probabilities=priors, scores=0 * priors
        )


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
            "auc": class_aucs(held_out),
        }
    )


def class_average(table: pd.DataFrame) -> pd.Series:
    """`per_class` averaged by class size, as Weka does."""
    present = table[table["support"] > 0]
    return (
        present.drop(columns="support").mul(present["support"], axis=0).sum(skipna=False)
        / present["support"].sum()
    )
