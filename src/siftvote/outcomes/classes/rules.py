"""What the user asks of the calls, and the rule that meets it."""

from dataclasses import dataclass, replace

import numpy as np

from siftvote.checks.quantiles import Quantiles
from siftvote.core.storable import storable
from siftvote.data.rows import Rows
from siftvote.estimators.answers import Answers
from siftvote.outcomes.classes.recalibration import Recalibration
from siftvote.outcomes.classes.scores import Scores
from siftvote.validation.after import AfterStep

# Moves a threshold off a tied score, by more than rounding in a file or a database can undo.
_NUDGE = 1e-9


@storable
@dataclass(eq=False)
class Aim:
    """One of a specificity, a sensitivity and costs, and the prevalence of the class at `positive`."""

    positive: int
    specificity: float | None = None
    sensitivity: float | None = None
    costs: np.ndarray | None = None
    prevalence: float | None = None

    @property
    def rate(self) -> float | None:
        return self.specificity or self.sensitivity

    def errors(self, scores: Scores) -> Quantiles:
        """Scores of the rows that the rate is about, signed so that higher is nearer to an error."""
        is_positive, values = scores.truth == self.positive, scores.probabilities[:, self.positive]
        if self.specificity:
            return scores.quantiles(values, ~is_positive)
        return scores.quantiles(-values, is_positive)

    def threshold(self, *scores: Scores) -> float:
        """The probability from which a row is called positive, if the rate is to hold for all these."""
        bound = max(self.errors(one).bound(self.rate or 0) for one in scores)
        return bound * (1 + _NUDGE) + 1e-200 if self.specificity else -bound * (1 - _NUDGE)

    def rule(self, held_out: Scores, *others: Scores) -> "Rule":
        rule = Rule(self)
        if self.costs is not None or self.prevalence:
            rule.recalibration = found = Recalibration.learn(held_out)
            if self.prevalence:
                rule.recalibration = found.at_prevalence(self.positive, self.prevalence)
        if self.rate:
            restated = (
                replace(one, probabilities=rule.restate(one.probabilities)) for one in (held_out, *others)
            )
            rule.threshold = self.threshold(*restated)
        return rule


@storable
@dataclass(eq=False)
class Rule(AfterStep):
    """From a classifier's probabilities to those that the user is given, and to the calls."""

    aim: Aim
    recalibration: Recalibration | None = None
    threshold: float | None = None

    only_decides = True

    def apply(self, answers: Answers, rows: Rows) -> Answers:
        restated = self.restate(answers.probabilities)
        return Answers(self.decide(answers.probabilities), restated, restated)

    def decision_rule(self) -> "Rule":
        return self

    def error_costs(self) -> np.ndarray | None:
        return self.aim.costs

    def restate(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities if self.recalibration is None else self.recalibration.apply(probabilities)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The position of each row's class. A prevalence alone changes no call."""
        if self.aim.costs is not None:
            return (self.restate(probabilities) @ self.aim.costs).argmin(axis=1)
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        restated, positive = self.restate(probabilities), self.aim.positive
        others = np.where(np.arange(restated.shape[1]) == positive, -1, restated).argmax(axis=1)
        return np.where(restated[:, positive] >= self.threshold, positive, others)


def least_cost_threshold(costs: np.ndarray, positive: int) -> float:
    """For two classes, the probability above which calling the positive one costs less."""
    negative = 1 - positive
    false_alarm = costs[negative, positive] - costs[negative, negative]
    both = false_alarm + costs[positive, negative] - costs[positive, positive]
    return float(false_alarm / both) if both > 0 else np.nan
