"""Measures of held-out predictions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.core.calibration import squared_errors

METRICS = ("accuracy", "balanced_accuracy", "auc", "kappa", "mcc")


@dataclass(eq=False)
class Predictions:
    """Held-out predictions, one entry per row and repeat. Classes are codes.

    `scores` rank rows for ROC curves: probabilities, or decision values where a model has none. `priors`
    are each fold's add-one class shares in training, the baseline of the relative errors.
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

    def take(self, entries: np.ndarray) -> "Predictions":
        return Predictions(
            **{name: part if name == "priors" else part[entries] for name, part in vars(self).items()}
        )

    def confusion(self) -> np.ndarray:
        """Weighted counts per repeat, true classes in rows."""
        k = self.n_classes
        pooled = np.bincount(self.truth * k + self.predicted, self.weights, k * k).reshape(k, k)
        return pooled / (self.repeats.max() + 1)

    def errors(self, probabilities: np.ndarray) -> np.ndarray:
        errors = probabilities.copy()
        errors[np.arange(len(errors)), self.truth] -= 1
        return errors

    def brier_losses(self) -> np.ndarray:
        """Squared errors summed over classes, and halved for two classes, as in scikit-learn."""
        return squared_errors(self.probabilities, self.truth) / (2 if self.n_classes == 2 else 1)


def add_one_priors(codes: np.ndarray, weights: np.ndarray | None, n_classes: int) -> np.ndarray:
    counts = np.bincount(codes, weights, n_classes) + 1
    return counts / counts.sum()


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


def label_measures(confusion: np.ndarray) -> dict[str, float]:
    measures = agreement(confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0))
    return {name: float(value) for name, value in measures.items()}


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


def score(held_out: Predictions, metric: str) -> float:
    """One of METRICS, on which higher is better."""
    if not held_out.weights.any():
        return np.nan
    if metric != "auc":
        return label_measures(held_out.confusion())[metric]
    sizes = np.bincount(held_out.truth, held_out.weights, held_out.n_classes)
    return float(np.average(class_aucs(held_out)[sizes > 0], weights=sizes[sizes > 0]))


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


def probability_measures(held_out: Predictions) -> dict[str, float]:
    def mean(values: np.ndarray) -> float:
        return float(np.average(values.reshape(len(values), -1).mean(axis=1), weights=held_out.weights))

    errors, baseline = (
        held_out.errors(held_out.probabilities),
        held_out.errors(held_out.priors[held_out.folds]),
    )
    mae, rmse = mean(np.abs(errors)), mean(errors**2) ** 0.5
    return {
        "brier": mean(held_out.brier_losses()),
        "mae": mae,
        "rmse": rmse,
        "rae": mae / mean(np.abs(baseline)),
        "rrse": rmse / mean(baseline**2) ** 0.5,
    }
