"""What an evaluation of classes found."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from siftvote.core.labels import balanced, class_position
from siftvote.core.resampling import mean_and_error
from siftvote.core.tallies import confusion_table, hardest_table
from siftvote.core.text import listing
from siftvote.io.formats.value_labels import non_answers
from siftvote.outcomes.classes.bootstrap import ClassBootstrap
from siftvote.outcomes.classes.predictions import Calls, class_average, per_class
from siftvote.validation.measures import Measure
from siftvote.validation.paired import Difference
from siftvote.validation.predictions import ratio
from siftvote.validation.results import Evaluation

# A class is rare below this part of an equal share.
_RARE = 0.5


def is_answer(classes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """False for a rare class such as a survey's "Don't know", or its code 99, if two others remain."""
    codes = classes.tolist() if classes.dtype.kind in "iuf" else list(range(len(classes)))
    is_aside = np.isin(codes, non_answers(dict(zip(codes, map(str, classes), strict=True)), codes))
    is_kept = ~is_aside | (sizes >= _RARE * sizes.mean())
    return is_kept | (np.count_nonzero(sizes[is_kept]) < 2)


class ClassEvaluation(Evaluation):
    """An `Evaluation` of classes.

    Its measures are `accuracy`, `error_rate`, `balanced_accuracy`, `kappa`, `mcc`, `brier`, the largest
    class's share `baseline`, and `auc`, which averages each class against the rest by class size. Ordered
    classes add `weighted_kappa`. `mae` and `rmse` are of the probabilities, and `rae` and `rrse` are those
    relative to predicting the training priors.
    """

    held_out: Calls
    bootstrap: ClassBootstrap
    bootstrap_type = ClassBootstrap
    also_stated = ("accuracy", "balanced_accuracy", "weighted_kappa")
    error_name = "balanced_standard_error"
    by_group = ("accuracy", "balanced_accuracy", "auc")

    def _suits_the_task(self) -> str:
        if self.held_out.costs is not None:
            return "cost"
        sizes = self.held_out.class_sizes
        counted = sizes[is_answer(self.classes, sizes) & (sizes > 0)]
        if counted.min() >= _RARE * counted.mean():
            return "accuracy"
        # Balanced accuracy would give "Don't know" an equal say, and AUC does not.
        return "balanced_accuracy" if len(counted) == np.count_nonzero(sizes) else "auc"

    def figures(self) -> dict[str, float]:
        held_out, units = self.held_out, self.roles.unit
        subjects = pd.factorize(held_out.rows if units is None else units[held_out.rows])[0]
        is_right, factor = held_out.truth == held_out.predicted, np.sqrt(1 + 1 / max(subjects.max(), 1))
        plain = mean_and_error(is_right, held_out.weights, subjects)
        evened = mean_and_error(is_right, balanced(held_out.weights, held_out.truth), subjects)
        return {
            "accuracy": plain[0],
            "standard_error": factor * plain[1],
            "balanced_accuracy": evened[0],
            "balanced_standard_error": factor * evened[1],
            "auc": self.applying["auc"].of(held_out),
        }

    def baseline_words(self, measure: Measure) -> str:
        # The least costly answer may be a rare class, whose accuracy would be too easy to beat.
        held_out = self.held_out if measure is self.leading_measure else replace(self.held_out, costs=None)
        level = measure.format(measure.of(baseline := held_out.baseline()))
        if measure.name not in {"accuracy", "cost"}:
            return f"{level} by chance"
        return (
            f"a baseline of {level} from always predicting {listing([self.classes[baseline.predicted[0]]])}"
        )

    @cached_property
    def against_baseline(self) -> Difference:
        held_out, test = self.held_out, self.paired_test(self.leading_measure)
        if self.leading_measure.name != "balanced_accuracy":
            # One answer errs by class alone. The test takes that for noise, which is part of the widening.
            test.variance **= 0.5
            return test.between(held_out, held_out.baseline())
        # A fair guess among its block's classes scores as any one answer does, and adds the least noise.
        compared = held_out.compared()
        n_choices = np.count_nonzero(held_out.by_block(compared.weights), axis=1).clip(1)[held_out.blocks]
        perfect = self.leading_measure.terms(replace(compared, predicted=compared.truth))  # type: ignore[misc]
        return test.difference(test.shares(compared), test.summed(perfect / n_choices))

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

    def hardest_samples(self) -> pd.DataFrame:
        """The samples ever got wrong: most often wrong first, then least likely under their own class."""
        if self.hardest is not None:
            return self.hardest
        held_out = self.held_out
        own = held_out.probabilities[np.arange(len(held_out.truth)), held_out.truth]
        return hardest_table(held_out.rows, held_out.truth, held_out.predicted, own, self.ids, self.classes)

    def _one_against_rest(self, label: object) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        code, held_out = class_position(self.classes, label), self.held_out.compared()
        return held_out.truth == code, held_out.scores[:, code], held_out.weights

    def roc_curve(self, label: object = None) -> pd.DataFrame:
        """One class against the rest; by default the last. With blocks, a threshold is a rank in those."""
        is_own, scores, weights = self._one_against_rest(label)
        fpr, tpr, threshold = roc_curve(is_own, scores, sample_weight=weights)
        return pd.DataFrame({"fpr": fpr, "tpr": tpr, "threshold": threshold})

    def roc_band(self, label: object = None) -> pd.DataFrame:
        """The pointwise 95% band of `roc_curve`: `fpr`, `low` and `high`."""
        return self.bootstrap.roc_band(class_position(self.classes, label))

    def precision_recall_curve(self, label: object = None) -> pd.DataFrame:
        is_own, scores, weights = self._one_against_rest(label)
        precision, recall, threshold = precision_recall_curve(is_own, scores, sample_weight=weights)
        return pd.DataFrame(
            {"precision": precision, "recall": recall, "threshold": np.append(threshold, np.inf)}
        )
