"""A time to an event as an outcome."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from siftvote.core.errors import SiftvoteError
from siftvote.core.events import as_events, event_strata, expected_events
from siftvote.core.storable import storable
from siftvote.data.table import as_table
from siftvote.estimators.answers import Answers
from siftvote.learners.linear.hazards import CoxFamily
from siftvote.outcomes.survival.baseline import RISK_GROUPS, Baseline, OtherHorizon, checked_horizon
from siftvote.outcomes.survival.evaluation import SurvivalEvaluation
from siftvote.outcomes.survival.forecasts import MEASURES, Forecasts
from siftvote.validation.after import AfterStep, Check, Evidence
from siftvote.validation.outcome import Outcome
from siftvote.validation.samples import Samples

if TYPE_CHECKING:
    from siftvote.io.dataset import Reading

FEWEST_EVENTS, _SUREST = 3, 4


@storable
@dataclass(eq=False)
class Survival(Outcome):
    """A target has the fields `event` and `time`. An answer is a risk, the log of a hazard ratio."""

    first_event: float = 0.0
    usual_horizon: float = 0.0
    last_time: float = 0.0

    kind, noun, link_words = "survival", "time to an event", "Cox regression"
    predictions_type, evaluation_type, measures = Forecasts, SurvivalEvaluation, MEASURES
    ranking_metric, comparing_metric, merit_words = "concordance", "concordance", "the log-likelihood"
    options = ("horizon",)

    @classmethod
    def suits(cls, model: BaseEstimator) -> bool:
        """Ours, and scikit-survival's."""
        return get_tags(model).estimator_type == "survival" or hasattr(model, "predict_survival_function")

    @classmethod
    def parse(cls, y: ArrayLike, n_rows: int, reading: "Reading | None" = None) -> tuple[Self, np.ndarray]:
        target = as_events(y, n_rows)
        if len(ends := target["time"][target["event"]]) < FEWEST_EVENTS:
            raise SiftvoteError(
                f"A model takes {FEWEST_EVENTS} events or more, not {len(ends)}. Add samples."
            )
        usual, last = max(np.median(target["time"]), np.median(ends)), target["time"].max()
        return cls(ends.min(), np.clip(float(f"{usual:.2g}"), ends.min(), last), last), target

    def encode(self, y: ArrayLike, n_rows: int) -> np.ndarray:
        if not (target := as_events(y, n_rows))["event"].any():
            raise SiftvoteError("None of these samples had the event, so they cannot test a model.")
        return target

    def strata(self, target: np.ndarray) -> np.ndarray:
        return event_strata(target)

    def design(self, target: np.ndarray) -> np.ndarray:
        """The log-rank scores."""
        return (target["event"] - expected_events(target))[:, None]

    def prior(self, target: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.zeros(1)

    def merits(self, answers: Answers, target: np.ndarray, rows: np.ndarray) -> np.ndarray:
        risks = answers.predicted.clip(-_SUREST, _SUREST)
        return target["event"][rows] * risks - expected_events(target)[rows] * np.exp(risks)

    def family(self, target: np.ndarray) -> CoxFamily:
        return CoxFamily(target)

    def link(self, answers: Answers) -> np.ndarray:
        return answers.predicted[:, None]

    def markers(self, samples: Samples, positive: object, prepare: dict[str, Any]) -> object:
        from siftvote.outcomes.survival.markers import hazard_markers

        return hazard_markers(as_table(samples.rows), CoxFamily(samples.target, samples.blocks), prepare)

    def after_steps(self, options: dict[str, Any], positive: object) -> list[AfterStep]:
        if "horizon" not in options:
            return [Baseline(self.usual_horizon)]
        return [Baseline(checked_horizon(options["horizon"], self.first_event, self.last_time))]

    def checks(self, evidence: Evidence) -> list[Check]:
        return [OtherHorizon(step) for step in evidence.after if isinstance(step, Baseline)]

    def columns(self, answers: Answers) -> dict[str, np.ndarray]:
        if answers.scores.shape[1] == 1:
            return {"risk": answers.predicted}
        groups = RISK_GROUPS[answers.scores[:, 1].astype(int)]
        return {"risk": answers.predicted, "risk_group": groups, "p_event": answers.probabilities[:, 0]}
