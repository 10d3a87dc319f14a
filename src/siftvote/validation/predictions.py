"""Held-out predictions, and the sums that their measures share."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from siftvote.core.tallies import confusion_counts


@dataclass(eq=False)
class Predictions:
    """Held-out predictions, one entry per row and repeat. Classes are codes.

    `scores` rank rows for ROC curves: probabilities, or decision values where a model has none. For a
    numeric target both have no columns. `priors` are each fold's `Samples.prior`, and `costs` the model's.
    """

    rows: np.ndarray
    repeats: np.ndarray
    folds: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    scores: np.ndarray
    priors: np.ndarray
    weights: np.ndarray
    costs: np.ndarray | None = None

    @classmethod
    def single(
        cls,
        rows: np.ndarray,
        truth: np.ndarray,
        predicted: np.ndarray,
        probabilities: np.ndarray,
        scores: np.ndarray,
        priors: np.ndarray,
        weights: np.ndarray,
    ) -> "Predictions":
        """One pass over the rows, with no folds."""
        zeros = np.zeros(len(rows), dtype=np.intp)
        return cls(rows, zeros, zeros, truth, predicted, probabilities, scores, priors[None], weights)

    @property
    def n_classes(self) -> int:
        return self.probabilities.shape[1]

    @property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.truth, self.weights, self.n_classes)

    def take(self, entries: np.ndarray) -> "Predictions":
        per_entry = vars(self).keys() - {"priors", "costs"}
        return replace(self, **{name: getattr(self, name)[entries] for name in per_entry})

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def confusion(self) -> np.ndarray:
        """Weighted counts per repeat, true classes in rows."""
        pooled = confusion_counts(self.truth, self.predicted, self.n_classes, self.weights)
        return pooled / (self.repeats.max() + 1)

    def errors(self) -> np.ndarray:
        """(entries, classes): each probability less the truth. For a numeric target, the residuals."""
        if not self.n_classes:
            return (self.predicted - self.truth)[:, None]
        return self.probabilities - (self.truth[:, None] == np.arange(self.n_classes))

    def losses(self) -> np.ndarray:
        """Squared errors, summed over classes and halved for two, as in scikit-learn's Brier score."""
        return (self.errors() ** 2).sum(axis=1) / (2 if self.n_classes == 2 else 1)

    def baseline(self) -> "Predictions":
        """The best that one answer for every row can do: the mean, or the largest or least costly class."""
        if not self.n_classes:
            return replace(self, predicted=np.full(len(self.truth), self.mean(self.truth)))
        best = self.class_sizes.argmax() if self.costs is None else (self.class_sizes @ self.costs).argmin()
        priors = self.priors[self.folds]
        return replace(
            self, predicted=np.full_like(self.predicted, best), probabilities=priors, scores=0 * priors
        )


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and 0 where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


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


def class_aucs(held_out: Predictions) -> np.ndarray:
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


def per_class(held_out: Predictions) -> pd.DataFrame:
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
