"""What an evaluation found."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from siftvote.core.errors import check_choice
from siftvote.core.seeds import stream
from siftvote.data.roles import Roles
from siftvote.validation.intervals import CROSS_VALIDATION_VARIANCE, SubjectBootstrap, interval
from siftvote.validation.measures import Measure
from siftvote.validation.paired import Difference, PairedTest
from siftvote.validation.predictions import Predictions

if TYPE_CHECKING:
    from siftvote.validation.outcome import Outcome

# Fewer batches than this say too little of how batches differ.
ENOUGH_BATCHES = 10


@dataclass(eq=False, repr=False)
class Evaluation:
    """Held-out predictions and their measures, pooled over folds and repeats. `evaluate` returns one.

    Each of its `measures` is an attribute too, such as `accuracy`, `auc` or `rmse`. Each outcome has a
    subclass: that of classes has the confusion matrix, the curves and the hardest samples.

    Attributes
    ----------
    outcome : Outcome
        What was predicted.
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
        The samples that an ensemble's members got wrong, which says more than its vote.
    leads_with : str or None
        The name of the `leading_measure`, if the predictions alone do not show which suits the task.
    holds_out_batches : bool
        Whether each row was predicted by a model that had seen no row of its batch.
    stages : dict of Predictions
        For a workflow with after-steps, the answers of its "learner", and its "scores" before any threshold.

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_iris
    >>> found = sv.evaluate(sv.NaiveBayes(), *load_iris(return_X_y=True))
    >>> found.intervals["accuracy"][0] < found.accuracy < found.intervals["accuracy"][1]
    True
    """

    outcome: "Outcome"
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
    stages: dict[str, Predictions] = field(default_factory=dict)

    bootstrap_type: ClassVar[type[SubjectBootstrap]] = SubjectBootstrap
    #: The measures that follow the leading one in the answer, and those that are given for each group.
    also_stated: ClassVar[tuple[str, ...]]
    by_group: ClassVar[tuple[str, ...]]
    #: The key in `figures` of the standard error of the outcome's `comparing_metric`.
    error_name = "standard_error"
    #: How the measures allow for a batch or a stretch of the run, which fills the gap.
    block_words = "Samples were compared only within their {}."

    def __getattr__(self, name: str) -> Any:
        if "outcome" in vars(self) and name in self.applying:
            return self.measures[name]
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")

    def __repr__(self) -> str:
        name = self.by_group[0]
        low, high = self.intervals[name]
        return f"Evaluation({name}={self.measures[name]:.3f}, from {low:.3f} to {high:.3f}, by {self.method})"

    @property
    def classes(self) -> np.ndarray:
        """The classes; empty if the target is none."""
        return self.outcome.classes

    def stage(self, name: str) -> Self:
        """The evaluation of one of the `stages`, which is this one if no after-step follows it."""
        return replace(self, held_out=self.stages[name], leads_with=None) if name in self.stages else self

    @property
    def applying(self) -> dict[str, Measure]:
        """The outcome's measures that these predictions have."""
        return {one.name: one for one in self.outcome.measures if one.applies(self.held_out)}

    def metric(self, name: str) -> Measure:
        """The measure to judge by, if these predictions have it."""
        check_choice("metric", name, [one.name for one in self.applying.values() if one.sign])
        return self.applying[name]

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
        return {name: measure.of(self.held_out) for name, measure in self.applying.items()}

    @property
    def build_seconds(self) -> float:
        """The mean time of one fit."""
        return float(self.fit_seconds.mean())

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
        return self.bootstrap_type(self.held_out.compared(), *self._units, stream(self.seed), are_counts)

    def paired_test(self, measure: Measure) -> PairedTest:
        """For comparing any predictions of these very entries."""
        return PairedTest(measure, *self._units, self.seed)

    @property
    def leading_measure(self) -> Measure:
        """The measure that suits the task, with which the headline opens."""
        return self.metric(self.leads_with or self._suits_the_task())

    def _suits_the_task(self) -> str:
        return self.outcome.ranking_metric

    def baseline_words(self, measure: Measure) -> str:
        """What one answer for every row would score, in words that follow "against"."""
        raise NotImplementedError

    @cached_property
    def against_baseline(self) -> Difference:
        """The leading measure, less that of the best single answer for all rows, paired by subject."""
        return self.paired_test(self.leading_measure).between(self.held_out, self.held_out.baseline())

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% intervals of the main measures."""
        drawn = self.bootstrap
        return {
            name: interval(one.draws(drawn) if one.draws else drawn.of_any(one.of), self.measures[name])
            for name, one in self.applying.items()
            if one.has_interval
        }

    def figures(self) -> dict[str, float]:
        """The few figures by which panels of several sizes are compared."""
        measure = self.metric(self.outcome.comparing_metric)
        draws = measure.draws(self.bootstrap) if measure.draws else self.bootstrap.of_any(measure.of)
        found = {name: self.applying[name].of(self.held_out) for name in (measure.name, *self.by_group)}
        return found | {self.error_name: float(np.nanstd(draws[0]))}

    @property
    def predictions(self) -> pd.DataFrame:
        """Each row's held-out prediction in each repeat."""
        held_out = self.held_out
        columns = {"id": self.ids[held_out.rows], "repeat": held_out.repeats, "fold": held_out.folds}
        y = self.outcome.decode(held_out.truth)
        truth = {name: y[name] for name in y.dtype.names or ()} or {"true": y}
        return pd.DataFrame(columns | truth | self.outcome.columns(held_out.answers))
