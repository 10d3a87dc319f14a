"""From a risk to a risk group, and to the chance of the event by a horizon."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from siftvote.core.errors import SiftvoteError, check_positive
from siftvote.core.events import risk_sets
from siftvote.core.storable import storable
from siftvote.estimators.answers import Answers
from siftvote.learners.linear.hazards import CoxFamily
from siftvote.validation.after import AfterStep, Check, Evidence
from siftvote.validation.outcome import Asked
from siftvote.validation.predictions import ratio

RISK_GROUPS = np.array(["low", "middle", "high"], dtype=object)
_FARTHEST = 30


def checked_horizon(horizon: Any, first_event: float, last_time: float) -> float:
    if not first_event <= check_positive("The horizon", horizon) <= last_time:
        raise SiftvoteError(
            f"`horizon` must lie between the first event at {first_event:g} and the end of follow-up at "
            f"{last_time:g}, in the unit of the times, and not at {horizon:g}."
        )
    return float(horizon)


@storable
@dataclass(eq=False)
class Baseline(AfterStep):
    """Learns from held-out risks, since those of training rows spread too widely.

    Attributes
    ----------
    cuts : the risks that part the groups, at the thirds.
    centre, slope, times, hazards : a row's cumulative hazard at `times` is
        `hazards * exp(slope * (risk - centre))`.
    """

    horizon: float
    cuts: Any = None
    centre: float = 0.0
    slope: float = 1.0
    times: Any = None
    hazards: Any = None

    only_decides = True

    def _ratios(self, risks: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(self.slope * (risks - self.centre), -_FARTHEST, _FARTHEST))

    def learn(self, evidence: Evidence) -> "Baseline":
        held_out = evidence.held_out
        risks, y, shares = held_out.predicted, held_out.truth, held_out.weights / held_out.weights.sum()
        slope = CoxFamily(y, held_out.together).best_slope(risks, shares)[0]
        cuts = np.quantile(risks, [1 / 3, 2 / 3], weights=shares, method="inverted_cdf")
        found = replace(self, cuts=cuts, centre=float(cuts.mean()), slope=slope)
        times, ended, at_risk = risk_sets(y, shares)
        # Breslow's estimate, in the form that is Kaplan and Meier's for equal risks however many times tie.
        rises = -np.log1p(-ratio(ended, at_risk).clip(max=0.999)) * at_risk
        hazards = ratio(rises, risk_sets(y, shares * found._ratios(risks))[2]).cumsum()
        return replace(found, times=times, hazards=hazards)

    def apply(self, answers: Answers, rows: object = None) -> Answers:
        risks = answers.predicted
        hazard = np.append(0, self.hazards)[np.searchsorted(self.times, self.horizon, "right")]
        groups = 1 + (risks > self.cuts[1]).astype(int) - (risks < self.cuts[0])
        scores = np.column_stack([risks, groups, np.full(len(risks), self.horizon)])
        return Answers(risks, scores, -np.expm1(-hazard * self._ratios(risks))[:, None])


@storable
@dataclass(eq=False)
class OtherHorizon(Check):
    baseline: Baseline

    serves = ("horizon",)

    def restated(self, answers: Answers, asked: Asked) -> Answers:
        if asked.horizon is None:
            return answers
        times = self.baseline.times
        horizon = checked_horizon(asked.horizon, times[(self.baseline.hazards > 0).argmax()], times[-1])
        return replace(self.baseline, horizon=horizon).apply(answers)
