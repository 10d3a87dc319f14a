"""What an evaluation found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from siftvote.core.labels import class_position
from siftvote.core.seeds import stream
from siftvote.validation import metrics
from siftvote.validation.intervals import CROSS_VALIDATION_VARIANCE, SubjectBootstrap
from siftvote.validation.metrics import Predictions


def _measure(name: str, doc: str) -> Any:
    return property(lambda self: self.measures[name], doc=doc)


@dataclass(eq=False, repr=False)
class Evaluation:
    """Held-out predictions and their measures. All are shares, pooled over folds and repeats."""

    classes: np.ndarray
    held_out: Predictions
    ids: np.ndarray
    subjects: np.ndarray | None
    method: str  # In words, to follow "measured by".
    fit_seconds: np.ndarray
    seed: int
    is_test_set: bool = False
    n_features_kept: float | None = None
    importance: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    is_corrected: bool = False  # Whether the predictions also chose the model, and were corrected for that.

    accuracy = _measure("accuracy", "The share of correct predictions.")
    error_rate = _measure("error_rate", "The share of incorrect predictions.")
    balanced_accuracy = _measure("balanced_accuracy", "The mean of the classes' recalls.")
    baseline = _measure("baseline", "The share of the largest class.")
    kappa = _measure("kappa", "Cohen's kappa.")
    mcc = _measure("mcc", "Matthews' correlation coefficient.")
    auc = _measure("auc", "Each class's area under ROC against the rest, averaged by class size.")
    brier = _measure("brier", "The Brier score.")
    mae = _measure("mae", "The mean absolute error of the probabilities.")
    rmse = _measure("rmse", "The root mean squared error of the probabilities.")
    rae = _measure("rae", "`mae` relative to predicting the training priors.")
    rrse = _measure("rrse", "`rmse` relative to predicting the training priors.")

    def __repr__(self) -> str:
        low, high = self.intervals["accuracy"]
        return f"Evaluation(accuracy={self.accuracy:.3f}, from {low:.3f} to {high:.3f}, by {self.method})"

    @cached_property
    def measures(self) -> dict[str, float]:
        confusion = self.held_out.confusion()
        by_label = metrics.label_measures(confusion)
        return {
            **by_label,
            "error_rate": 1 - by_label["accuracy"],
            "baseline": float(confusion.sum(axis=1).max() / confusion.sum()),
            "auc": float(self.weighted_average["auc"]),
            **metrics.probability_measures(self.held_out),
        }

    @property
    def build_seconds(self) -> float:
        """The mean time of one fit."""
        return float(self.fit_seconds.mean())

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """Support, TP rate, FP rate, precision, F and AUC of each class."""
        return metrics.per_class(self.held_out).set_axis(pd.Index(self.classes, name="class"))

    @property
    def weighted_average(self) -> pd.Series:
        return metrics.class_average(self.per_class)

    @property
    def confusion_matrix(self) -> pd.DataFrame:
        """Counts with the true class in rows, averaged over repeats."""
        counts = self.held_out.confusion()
        counts = counts.astype(int) if (counts == counts.round()).all() else counts
        return pd.DataFrame(
            counts, pd.Index(self.classes, name="true"), pd.Index(self.classes, name="predicted")
        )

    @property
    def fold_accuracy(self) -> np.ndarray:
        held_out = self.held_out
        right = np.bincount(held_out.folds, held_out.weights * (held_out.truth == held_out.predicted))
        return metrics.ratio(right, np.bincount(held_out.folds, held_out.weights))

    @cached_property
    def bootstrap(self) -> SubjectBootstrap:
        rows = self.held_out.rows
        variance = 1.0 if self.is_test_set else CROSS_VALIDATION_VARIANCE
        subjects = rows if self.subjects is None else self.subjects[rows]
        return SubjectBootstrap(self.held_out, subjects, variance, stream(self.seed))

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals of accuracy, balanced accuracy, kappa, MCC, AUC and the Brier score."""
        return {
            name: (float(np.minimum(low, self.measures[name])), float(np.maximum(high, self.measures[name])))
            for name, (low, high) in self.bootstrap.intervals().items()
        }

    @property
    def predictions(self) -> pd.DataFrame:
        """Each row's held-out prediction in each repeat, with one probability per class."""
        held_out = self.held_out
        columns = {
            "id": self.ids[held_out.rows],
            "repeat": held_out.repeats,
            "fold": held_out.folds,
            "true": self.classes[held_out.truth],
            "predicted": self.classes[held_out.predicted],
        }
        probabilities = {f"p_{label}": held_out.probabilities[:, k] for k, label in enumerate(self.classes)}
        return pd.DataFrame(columns | probabilities)

    def hardest_samples(self) -> pd.DataFrame:
        """The samples ever got wrong: most often wrong first, then least likely under their own class."""
        held_out = self.held_out
        table = self.predictions[["id", "true", "predicted"]].assign(
            wrong=held_out.truth != held_out.predicted,
            own=held_out.probabilities[np.arange(len(held_out.truth)), held_out.truth],
        )
        by_row = table.groupby(held_out.rows).agg(
            times_held_out=("wrong", "size"), share_wrong=("wrong", "mean"), own=("own", "mean")
        )
        mistakes = (
            table.set_axis(held_out.rows)[table["wrong"].to_numpy()]
            .groupby(level=0)[["id", "true", "predicted"]]
            .first()
        )
        hardest = mistakes.rename(columns={"predicted": "mistaken_for"}).join(by_row)
        return hardest.sort_values(["share_wrong", "own"], ascending=[False, True]).drop(columns="own")

    def _one_against_rest(self, label: Any) -> tuple[np.ndarray, np.ndarray]:
        code = class_position(self.classes, label)
        return self.held_out.truth == code, self.held_out.scores[:, code]

    def roc_curve(self, label: Any = None) -> pd.DataFrame:
        """One class against the rest; by default the last."""
        fpr, tpr, threshold = roc_curve(*self._one_against_rest(label), sample_weight=self.held_out.weights)
        return pd.DataFrame({"fpr": fpr, "tpr": tpr, "threshold": threshold})

    def roc_band(self, label: Any = None) -> pd.DataFrame:
        """The pointwise 95% band of `roc_curve`: `fpr`, `low` and `high`."""
        return self.bootstrap.roc_band(class_position(self.classes, label))

    def precision_recall_curve(self, label: Any = None) -> pd.DataFrame:
        precision, recall, threshold = precision_recall_curve(
            *self._one_against_rest(label), sample_weight=self.held_out.weights
        )
        return pd.DataFrame(
            {"precision": precision, "recall": recall, "threshold": np.append(threshold, np.inf)}
        )
