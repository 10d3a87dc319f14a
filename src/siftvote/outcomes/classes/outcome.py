"""Classes as an outcome."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError
from siftvote.core.labels import class_positions, encode_labels, require_two_classes
from siftvote.core.resampling import Resampler
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.data.rows import Rows
from siftvote.estimators.answers import Answers
from siftvote.estimators.nesting import input_for, predict_both, probabilities_nested
from siftvote.learners.linear.families import LogisticFamily
from siftvote.outcomes.classes.deciding import OPTIONS, Decision, usefulness
from siftvote.outcomes.classes.evaluation import ClassEvaluation
from siftvote.outcomes.classes.measures import MEASURES
from siftvote.outcomes.classes.predictions import Calls, OrderedCalls
from siftvote.outcomes.classes.recalibration import Population
from siftvote.outcomes.classes.sets import SetCutoffs
from siftvote.outcomes.classes.subjects import BySubject, SubjectDecisions
from siftvote.validation.after import AfterStep, Check, Evidence
from siftvote.validation.outcome import Outcome
from siftvote.validation.samples import Samples

if TYPE_CHECKING:
    from siftvote.io.dataset import Reading

_LEAST_PROBABILITY, _DOUBT = 1e-4, 1e-6


def _decision_values(fitted: BaseEstimator, rows: Rows) -> np.ndarray | None:
    """One for each class, from a library's classifier that has no probabilities."""
    if hasattr(fitted, "predict_proba") or not hasattr(fitted, "decision_function"):
        return None
    if len(fitted.classes_) > 2 and "ovo" in filter(np.isscalar, fitted.get_params().values()):
        return None  # Its values are for pairs of classes.
    values = fitted.decision_function(input_for(fitted, rows))
    return np.column_stack([-values, values]) if values.ndim == 1 else values


@storable
class Classes(Outcome):
    """A target holds positions among `classes`."""

    kind, noun, link_words = "classes", "class", "logistic regression"
    predictions_type, evaluation_type, measures = Calls, ClassEvaluation, MEASURES
    ranking_metric, comparing_metric, options = "auc", "balanced_accuracy", OPTIONS
    merit_words = "the true class's probability"

    def __init__(self, classes: np.ndarray) -> None:
        self.classes = classes

    @classmethod
    def suits(cls, model: BaseEstimator) -> bool:
        return True

    @classmethod
    def of_fitted(cls, model: BaseEstimator) -> Self:
        return cls(model.classes_)

    @classmethod
    def parse(cls, y: ArrayLike, n_rows: int, reading: "Reading | None" = None) -> tuple[Any, np.ndarray]:
        classes, codes = encode_labels(y, n_rows)
        require_two_classes(classes)
        if reading is None or not (given := reading.ordinal_target):
            return cls(classes), codes
        order = np.arange(len(classes)) if given is True else class_positions(classes, given).argsort()
        return OrderedClasses(classes[order]), order.argsort()[codes]

    def encode(self, y: ArrayLike, n_rows: int) -> np.ndarray:
        given, codes = encode_labels(y, n_rows)
        known = pd.Index(self.classes).get_indexer(given)
        known = np.where(known < 0, pd.Index(self.classes.astype(str)).get_indexer(given.astype(str)), known)
        if (known < 0).any():
            raise SiftvoteError(
                f"The test set has classes that training lacks: {listing(given[known < 0])}. Leave them out."
            )
        return known[codes]

    def decode(self, target: np.ndarray) -> np.ndarray:
        return self.classes[target]

    def strata(self, target: np.ndarray) -> np.ndarray:
        return target

    def prior(self, target: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        counts = np.bincount(target, weights, len(self.classes)) + 1
        return counts / counts.sum()

    def uninformed(self, prior: np.ndarray, n_rows: int) -> Answers:
        return Answers.of_probabilities(np.tile(prior, (n_rows, 1)))

    def fair_metric(self, samples: Samples) -> str:
        """Where a shuffle changes the classes' shares, the largest class's share would pass for accuracy."""
        sizes = np.bincount(Resampler(samples.target, samples.subjects).specimens)
        shares_move = np.ptp(samples.rows.weights) > 0 or np.ptp(sizes) > 0
        return "balanced_accuracy" if shares_move else "accuracy"

    def ask_learner(self, fitted: BaseEstimator, rows: Rows, ranks_only: bool) -> Answers:
        if ranks_only:
            return Answers.of_probabilities(probabilities_nested(fitted, rows, self.classes))
        labels, probabilities = predict_both(fitted, rows, self.classes)
        if ((predicted := pd.Index(self.classes).get_indexer(labels)) < 0).any():
            name = type(fitted).__name__
            raise SiftvoteError(f"{name} predicts values that are not classes. Give a classifier.")
        values = _decision_values(fitted, rows)
        scores = probabilities if values is None else self._spread(fitted, values, values.min())
        return Answers(predicted, scores, probabilities)

    def _spread(self, learner: BaseEstimator, values: np.ndarray, fill: float) -> np.ndarray:
        spread = np.full((len(values), len(self.classes)), fill)
        spread[:, pd.Index(self.classes).get_indexer(learner.classes_)] = values
        return spread

    def adopt(self, learner: BaseEstimator, answers: Answers) -> Answers:
        if np.array_equal(learner.classes_, self.classes):
            return answers
        return Answers(
            pd.Index(self.classes).get_indexer(learner.classes_)[answers.predicted],
            self._spread(learner, answers.scores, min(answers.scores.min(), 0.0)),
            self._spread(learner, answers.probabilities, 0.0),
        )

    def merits(self, answers: Answers, target: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return answers.probabilities[np.arange(len(rows)), target[rows]]

    def support(self, answers: Answers, given: Answers) -> np.ndarray:
        own = answers.probabilities[np.arange(len(given.predicted)), given.predicted]
        return np.log((own + _DOUBT) / (1 - own + _DOUBT))

    def family(self, target: np.ndarray) -> LogisticFamily:
        return LogisticFamily(target, len(self.classes))

    def link(self, answers: Answers) -> np.ndarray:
        logs = np.log(answers.probabilities + _LEAST_PROBABILITY)
        return np.diff(logs) if len(self.classes) == 2 else logs

    def from_link(self, link: np.ndarray) -> Answers:
        return Answers.of_probabilities(softmax(link * [0, 1] if len(self.classes) == 2 else link, axis=1))

    def markers(self, samples: Samples, positive: object, prepare: dict[str, Any]) -> object:
        from siftvote.markers.finding import find_markers

        return find_markers(samples.rows, samples.y, positive=positive, prepare=prepare)

    def after_steps(self, options: dict[str, Any], positive: object) -> list[AfterStep]:
        return [Decision.asked(options, positive, self.classes)] if options else []

    def checks(self, evidence: Evidence) -> list[Check]:
        found = SetCutoffs.learn(evidence), Population.learn(evidence), SubjectDecisions.learn(evidence)
        return [check for check in found if check]

    def findings(
        self,
        model: BaseEstimator,
        samples: Samples,
        evaluation: Any,
        options: dict[str, Any],
        positive: object,
    ) -> list[object]:
        return [BySubject.of(evaluation), usefulness(model, samples, evaluation, options, positive)]

    def columns(self, answers: Answers) -> dict[str, np.ndarray]:
        probabilities = {f"p_{label}": answers.probabilities[:, k] for k, label in enumerate(self.classes)}
        return {"predicted": self.classes[answers.predicted]} | probabilities


@storable
class OrderedClasses(Classes):
    """`classes` run from the lowest to the highest."""

    predictions_type = OrderedCalls

    @property
    def name(self) -> str:
        return "ordered"
