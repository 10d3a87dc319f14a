"""What a two-sided decision is worth: rates, calibration, gains and net benefit, all on held-out rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from siftvote.outcomes.classes.evaluation import ClassEvaluation
from siftvote.outcomes.classes.recalibration import Recalibration
from siftvote.outcomes.classes.rules import Aim
from siftvote.outcomes.classes.scores import Scores
from siftvote.validation.intervals import interval
from siftvote.validation.predictions import ratio
from siftvote.validation.results import Evaluation

_DOUBT = 1e-6
_NEWTON_STEPS = 40


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float = np.nan
    high: float = np.nan


def rates(evaluation: Evaluation, positive: int, prevalence: float | None = None) -> dict[str, Estimate]:
    """Sensitivity, specificity and the predictive values `ppv` and `npv`, for one class against the rest.

    On independent test rows, and with no `prevalence`, the intervals are Clopper and Pearson's.
    """
    held_out, drawn = evaluation.bootstrap.held_out, evaluation.bootstrap
    cells = 2 * (held_out.truth == positive) + (held_out.predicted == positive)
    # The first row holds the counts as they are, and the others hold the draws.
    counts = np.vstack([np.bincount(cells, held_out.weights, 4), drawn.totals(cells, 4)]).T
    imaginary = np.append(0, drawn.imaginary)
    true_negative, false_positive, false_negative, true_positive = counts

    def share(right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return np.stack([right, right + imaginary]) / (right + wrong + imaginary)

    sensitivity, specificity = share(true_positive, false_negative), share(true_negative, false_positive)
    ppv, npv = share(true_positive, false_positive), share(true_negative, false_negative)
    if prevalence:
        with np.errstate(invalid="ignore"):
            ppv = sensitivity / (sensitivity + (1 - specificity) * (1 - prevalence) / prevalence)
            npv = specificity / (specificity + (1 - sensitivity) * prevalence / (1 - prevalence))
    found = {"sensitivity": sensitivity, "specificity": specificity, "ppv": ppv, "npv": npv}
    return {
        name: Estimate(float(low[0]), *interval((low[1:], high[1:]), low[0]))
        for name, (low, high) in found.items()
    }


def _logistic_fit(
    evaluation: ClassEvaluation, is_positive: np.ndarray, terms: np.ndarray, offset: np.ndarray | float
) -> Estimate:
    """The last coefficient of a logistic regression. Each draw of the bootstrap is one more Newton step."""
    weights, coefficients = evaluation.bootstrap.held_out.weights, np.zeros(len(terms))
    for _ in range(_NEWTON_STEPS):
        fitted = expit(coefficients @ terms + offset)
        inverse = np.linalg.pinv(terms * (weights * fitted * (1 - fitted)) @ terms.T)
        step = inverse @ (terms @ (weights * (is_positive - fitted)))
        coefficients += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            influence = inverse[-1] @ terms * (is_positive - fitted)
            draws = coefficients[-1] + evaluation.bootstrap.totals(
                np.zeros(len(weights), np.intp), 1, influence
            )
            return Estimate(float(coefficients[-1]), *interval((draws, draws), coefficients[-1]))
    return Estimate(np.nan)


def calibration_line(evaluation: ClassEvaluation, positive: int) -> dict[str, Estimate]:
    """The `slope` of the outcome on the log odds, ideally 1, and the `intercept` at slope 1, ideally 0.

    There is no slope if the scores separate the classes perfectly.
    """
    held_out = evaluation.held_out
    odds = logit(held_out.probabilities[:, positive].clip(_DOUBT, 1 - _DOUBT))
    is_positive = held_out.truth == positive
    ones, sides = np.ones((1, len(odds))), (odds[is_positive], odds[~is_positive])
    overlaps = max(side.min() for side in sides) < min(side.max() for side in sides)
    return {
        "slope": _logistic_fit(evaluation, is_positive, np.vstack([ones, odds]), 0)
        if overlaps
        else Estimate(np.nan),
        "intercept": _logistic_fit(evaluation, is_positive, ones, odds),
    }


def in_population(evaluation: ClassEvaluation, aim: Aim) -> Scores:
    """The held-out scores, weighted and restated for the prevalence if there is one."""
    scores = Scores.held_out(evaluation)
    if not aim.prevalence:
        return scores
    change = Recalibration(scores.class_shares).at_prevalence(aim.positive, aim.prevalence)
    weights = scores.weights * (change.shares / scores.class_shares)[scores.truth]
    return replace(scores, probabilities=change.apply(scores.probabilities), weights=weights)


@dataclass(eq=False)
class Usefulness:
    """An evaluation, seen as the decision that `aim` describes.

    Attributes
    ----------
    threshold : the probability from which the positive class is called, or NaN.
    training : the final model on its own rows, if its threshold falls between a few large leaves. Its rates
        then jump away from the folds' mean, so their intervals are stretched to cover these too.
    """

    evaluation: ClassEvaluation
    aim: Aim
    threshold: float
    training: Evaluation | None = None

    @property
    def positive(self) -> object:
        return self.evaluation.classes[self.aim.positive]

    @cached_property
    def rates(self) -> dict[str, Estimate]:
        found = rates(self.evaluation, self.aim.positive, self.aim.prevalence)
        if self.training is None:
            return found
        own = rates(self.training, self.aim.positive, self.aim.prevalence)
        return {
            name: Estimate(one.value, min(one.low, own[name].low), max(one.high, own[name].high))
            for name, one in found.items()
        }

    @cached_property
    def calibration(self) -> dict[str, Estimate]:
        return calibration_line(self.evaluation, self.aim.positive)

    @cached_property
    def _from_the_top(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct probabilities, falling, and the shares of all rows down to each: all, and positive."""
        scores = in_population(self.evaluation, self.aim)
        levels, places = np.unique(-scores.probabilities[:, self.aim.positive], return_inverse=True)
        shares = scores.weights / scores.weights.sum()
        rows, hits = (
            np.bincount(places, one) for one in (shares, shares * (scores.truth == self.aim.positive))
        )
        return -levels, np.append(0, rows.cumsum()), np.append(0, hits.cumsum())

    @cached_property
    def gains(self) -> pd.DataFrame:
        """For the `top` share of rows by score: their `gain`, `response` and `lift`. Ties are shared out."""
        _, rows, hits = self._from_the_top
        top = np.arange(1, 21) / 20
        found = np.interp(top, rows, hits)
        gain = found / hits[-1]
        return pd.DataFrame({"top": top, "gain": gain, "response": found / top, "lift": gain / top})

    @cached_property
    def decision_curve(self) -> pd.DataFrame:
        """Vickers and Elkin's net benefit of acting from each `threshold` up, and of acting on all rows."""
        levels, rows, hits = self._from_the_top
        thresholds = np.arange(1, 100) / 100
        odds, reached = ratio(thresholds, 1 - thresholds), np.searchsorted(-levels, -thresholds, "right")
        return pd.DataFrame(
            {
                "threshold": thresholds,
                "net_benefit": hits[reached] - (rows - hits)[reached] * odds,
                "net_benefit_of_all": hits[-1] - (1 - hits[-1]) * odds,
            }
        )
