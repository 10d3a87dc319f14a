"""Probabilities that can be taken at their word, in the study or in another population."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax

from siftvote.core.calibration import calibrate
from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import tell
from siftvote.core.positive import positive_position
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.estimators.answers import Answers
from siftvote.outcomes.classes.scores import Scores
from siftvote.validation.after import Check, Evidence
from siftvote.validation.outcome import Asked

# Added before the log, so that one confident error does not flatten all other probabilities.
_DOUBT = 1e-3
_TINY = 1e-300
_MOST_ROWS = 20_000


@storable
@dataclass(eq=False)
class Recalibration:
    """softmax(sharpness * log(p + doubt) + offsets), which holds where the classes have these `shares`."""

    shares: np.ndarray
    offsets: np.ndarray | float = 0.0
    sharpness: float = 1.0
    doubt: float = _TINY

    @classmethod
    def learn(cls, scores: Scores) -> "Recalibration":
        """The simplest repair that held-out rows call for.

        That is none; or undoing the equal weights that many recipes give the classes; or, if it is clearly
        better by the Bayesian information criterion, a fitted slope and offset.
        """
        shares = scores.class_shares
        some = scores.take(np.arange(0, len(scores.truth), 1 + len(scores.truth) // _MOST_ROWS))
        logs, log_shares = np.log(some.probabilities + _DOUBT), np.log(shares)
        sharpness, shift = calibrate(logs, some.truth, some.weights, log_shares)
        options = [cls(shares), cls(shares, log_shares), cls(shares, shift * log_shares, sharpness, _DOUBT)]
        rows, losses = np.arange(len(logs)), []
        for option in options:
            own = log_softmax(option.sharpness * logs + option.offsets, axis=1)[rows, some.truth]
            losses.append(-np.average(own, weights=some.weights))
        losses[-1] += np.log(len(rows)) / len(rows)
        return options[int(np.argmin(losses))]

    def at_prevalence(self, position: int, prevalence: float) -> "Recalibration":
        """By Bayes' rule, for where one class has this share. The others keep their proportions."""
        shares = self.shares * (1 - prevalence) / (1 - self.shares[position])
        shares[position] = prevalence
        return self.at_shares(shares)

    def at_shares(self, shares: np.ndarray) -> "Recalibration":
        return replace(self, shares=shares, offsets=self.offsets + np.log(shares / self.shares))

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * np.log(probabilities + self.doubt) + self.offsets, axis=1)


@storable
@dataclass(eq=False)
class Population(Check):
    """Restates a model's probabilities for where the `positive` class has another prevalence."""

    recalibration: Recalibration
    classes: np.ndarray
    positive: str | None

    serves = ("prevalence",)

    @classmethod
    def learn(cls, evidence: Evidence) -> "Population":
        samples, positive = evidence.samples, None if evidence.positive is None else str(evidence.positive)
        done = next(
            (getattr(step.decision_rule(), "recalibration", None) for step in evidence.after[-1:]), None
        )
        scores = Scores.of(evidence.held_out, samples.rows.roles)
        return cls(
            Recalibration(done.shares) if done else Recalibration.learn(scores), samples.classes, positive
        )

    def restated(self, answers: Answers, asked: Asked) -> Answers:
        if not asked.prevalence:
            return answers
        positive = self.positive if asked.positive is None else asked.positive
        if positive is None and len(self.classes) > 2:
            raise SiftvoteError("Say which class the prevalence is of, with `positive`.")
        name = listing([self.classes[position := positive_position(self.classes, positive)]])
        tell(f"Probabilities are for where {100 * asked.prevalence:.4g}% are {name}.")
        restated = self.recalibration.at_prevalence(position, asked.prevalence).apply(answers.probabilities)
        return replace(answers, probabilities=restated)
