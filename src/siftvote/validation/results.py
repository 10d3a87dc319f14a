"""What an evaluation found."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from siftvote.core.labels import class_position
from siftvote.core.seeds import stream
from siftvote.core.tallies import confusion_table, hardest_table
from siftvote.data.roles import Roles
from siftvote.validation.intervals import CROSS_VALIDATION_VARIANCE, SubjectBootstrap, interval
from siftvote.validation.measures import METRICS, Measure, leading_measure, measures_of
from siftvote.validation.paired import Difference, PairedTest
from siftvote.validation.predictions import Predictions, class_average, per_class, ratio

# Fewer batches than this say too little of how batches differ.
ENOUGH_BATCHES = 10


def _measure(name: str, doc: str) -> float:
    return cast(float, property(lambda self: self.measures[name], doc=doc))


@dataclass(eq=False, repr=False)
class Evaluation:
    """Held-out predictions and their measures, pooled over folds and repeats. `evaluate` returns one.

    Attributes
    ----------
    classes : ndarray
        The classes; empty for a numeric target.
    held_out : Predictions
        One entry for each row in each repeat.
    roles : Roles
        The ids, subjects and other roles of the rows that were predicted.
    method : str
        How rows were held out, in words that follow "measured by".
    fit_seconds : ndarray
        The time of each fit.
    seed : int
        The seed of the intervals.
    model_text : str
        What was fitted in a typical fold, as sentences.
    is_test_set, is_corrected : bool
        Whether a separate test set was used, and whether the predictions also chose the model and were
        corrected for that.
    n_features_kept : float or None
        The mean number of columns that the models used.
    importance : DataFrame or None
        Held-out importance of the columns, if it was asked for.
    notes : list of str
        What to know before trusting the figures.
    hardest : DataFrame or None
        `hardest_samples` by the calls of an ensemble's members, which say more than its vote.
    leads_with : str or None
        The name of the `leading_measure`, if the predictions alone do not show which suits the task.
    holds_out_batches : bool
        Whether each row was predicted by a model that had seen no row of its batch.

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_iris
    >>> found = sv.evaluate(sv.NaiveBayes(), *load_iris(return_X_y=True))
    >>> found.intervals["accuracy"][0] < found.accuracy < found.intervals["accuracy"][1]
    True
    """

    classes: np.ndarray
    held_out: Predictions
    roles: Roles
    method: str
    fit_seconds: np.ndarray
    seed: int
    model_text: str = ""
    is_test_set: bool = False
    is_corrected: bool = False
    n_features_kept: float | None = None
    importance: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    hardest: pd.DataFrame | None = None
    leads_with: str | None = None
    holds_out_batches: bool = False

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
        name = "accuracy" if len(self.classes) else "r2"
        low, high = self.intervals[name]
        return f"Evaluation({name}={self.measures[name]:.3f}, from {low:.3f} to {high:.3f}, by {self.method})"

    @property
    def ids(self) -> np.ndarray:
        return np.arange(self.held_out.rows.max() + 1) if self.roles.id is None else self.roles.id

    @property
    def subjects(self) -> np.ndarray | None:
        return self.roles.subject

    @property
    def held_out_by(self) -> str:
        """What was new to the model each time: "rows", "subjects" or "batches"."""
        return "batches" if self.holds_out_batches else "rows" if self.subjects is None else "subjects"

    @cached_property
    def intervals_cover(self) -> str:
        """What the intervals draw anew: "samples", "subjects", or "batches" where there are enough."""
        if self.holds_out_batches and len(pd.unique(self.roles.batch)) >= ENOUGH_BATCHES:
            return "batches"
        return "samples" if self.subjects is None else "subjects"

    @cached_property
    def measures(self) -> dict[str, float]:
        """Every measure that applies, by name."""
        return {name: measure.of(self.held_out) for name, measure in measures_of(self.held_out).items()}

    @property
    def build_seconds(self) -> float:
        """The mean time of one fit."""
        return float(self.fit_seconds.mean())

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """Support, TP rate, FP rate, precision, F and AUC of each class."""
        return per_class(self.held_out).set_axis(pd.Index(self.classes, name="class"))

    @property
    def weighted_average(self) -> pd.Series:
        return class_average(self.per_class)

    @property
    def confusion_matrix(self) -> pd.DataFrame:
        """Counts with the true class in rows, averaged over repeats."""
        return confusion_table(self.held_out.confusion(), self.classes)

    @property
    def fold_accuracy(self) -> np.ndarray:
        held_out = self.held_out
        right = np.bincount(held_out.folds, held_out.weights * (held_out.truth == held_out.predicted))
        return ratio(right, np.bincount(held_out.folds, held_out.weights))

    @property
    def _units(self) -> tuple[np.ndarray, float]:
        """Each entry's independent unit, and how much more a score varies than those alone would make it."""
        rows = self.held_out.rows
        variance = 1.0 if self.is_test_set else CROSS_VALIDATION_VARIANCE
        units = self.roles.batch if self.intervals_cover == "batches" else self.roles.unit
        return rows if units is None else units[rows], variance

    @cached_property
    def bootstrap(self) -> SubjectBootstrap:
        are_counts = self.roles.share is not None and self.subjects is None
        return SubjectBootstrap(self.held_out, *self._units, stream(self.seed), are_counts)

    def paired_test(self, measure: Measure) -> PairedTest:
        """For comparing any predictions of these very entries."""
        return PairedTest(measure, *self._units, self.seed)

    @property
    def leading_measure(self) -> Measure:
        """The measure that suits the task, with which the headline opens."""
        return METRICS[self.leads_with] if self.leads_with else leading_measure(self.held_out)

    @cached_property
    def against_baseline(self) -> Difference:
        """The leading measure, less that of the best single answer for all rows, paired by subject."""
        held_out, test = self.held_out, self.paired_test(self.leading_measure)
        if self.leading_measure.name != "balanced_accuracy":
            return test.between(held_out, held_out.baseline())
        # Any single answer scores the same here. A fair guess does too, and adds the least noise to the test.
        perfect = test.shares(replace(held_out, predicted=held_out.truth))
        return test.difference(test.shares(held_out), perfect / np.count_nonzero(held_out.class_sizes))

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% intervals of the main measures."""
        drawn = self.bootstrap
        return {
            name: interval(one.draws(drawn) if one.draws else drawn.of_any(one.of), self.measures[name])
            for name, one in measures_of(self.held_out).items()
            if one.has_interval
        }

    @property
    def predictions(self) -> pd.DataFrame:
        """Each row's held-out prediction in each repeat, with one probability per class."""
        held_out = self.held_out
        columns = {
            "id": self.ids[held_out.rows],
            "repeat": held_out.repeats,
            "fold": held_out.folds,
            "true": self.classes[held_out.truth] if len(self.classes) else held_out.truth,
            "predicted": self.classes[held_out.predicted] if len(self.classes) else held_out.predicted,
        }
        probabilities = {f"p_{label}": held_out.probabilities[:, k] for k, label in enumerate(self.classes)}
        return pd.DataFrame(columns | probabilities)

    def hardest_samples(self) -> pd.DataFrame:
        """The samples ever got wrong: most often wrong first, then least likely under their own class."""
        if self.hardest is not None:
            return self.hardest
        held_out = self.held_out
        own = held_out.probabilities[np.arange(len(held_out.truth)), held_out.truth]
        return hardest_table(held_out.rows, held_out.truth, held_out.predicted, own, self.ids, self.classes)

    def _one_against_rest(self, label: object) -> tuple[np.ndarray, np.ndarray]:
        code = class_position(self.classes, label)
        return self.held_out.truth == code, self.held_out.scores[:, code]

    def roc_curve(self, label: object = None) -> pd.DataFrame:
        """One class against the rest; by default the last."""
        fpr, tpr, threshold = roc_curve(*self._one_against_rest(label), sample_weight=self.held_out.weights)
        return pd.DataFrame({"fpr": fpr, "tpr": tpr, "threshold": threshold})

    def roc_band(self, label: object = None) -> pd.DataFrame:
        """The pointwise 95% band of `roc_curve`: `fpr`, `low` and `high`."""
        return self.bootstrap.roc_band(class_position(self.classes, label))

    def precision_recall_curve(self, label: object = None) -> pd.DataFrame:
        precision, recall, threshold = precision_recall_curve(
            *self._one_against_rest(label), sample_weight=self.held_out.weights
        )
        return pd.DataFrame(
            {"precision": precision, "recall": recall, "threshold": np.append(threshold, np.inf)}
        )
