"""The range in which a new sample's value lies: conformal, from the held-out errors."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from siftvote.checks.familiarity import Familiarity
from siftvote.checks.quantiles import Quantiles
from siftvote.core.notices import warn
from siftvote.core.storable import storable
from siftvote.data.rows import Rows
from siftvote.estimators.answers import Answers
from siftvote.validation.after import Check, Evidence
from siftvote.validation.outcome import Asked

if TYPE_CHECKING:
    from siftvote.outcomes.numeric.evaluation import Estimates

_LEAST_SIZE, _MOST_WIDENING = 0.25, 100


def error_sizes(
    predicted: np.ndarray, errors: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest prediction, and the usual error at each. Only a clear trend is followed."""
    ends, shares = np.array([predicted.min(), predicted.max()]), weights / weights.sum()
    sizes = np.minimum(np.abs(errors), 4 * shares @ np.abs(errors))
    gaps, usual = predicted - shares @ predicted, shares @ sizes
    trend, noise = shares @ (gaps * (sizes - usual)), ((shares * gaps * (sizes - usual)) ** 2).sum()
    slope = (trend - 3 * noise / trend) / (shares @ gaps**2) if trend**2 > 3 * noise else 0.0
    return ends, np.maximum(usual + slope * (ends - shares @ predicted), _LEAST_SIZE * (usual or 1))


@storable
@dataclass(eq=False)
class Ranges(Check):
    """`errors` are in units of the usual one, which goes from `sizes[0]` to `sizes[1]` between the `ends`.

    An unfamiliar row's range grows with its distance. `limits` are the least and greatest training value.
    """

    ends: np.ndarray
    sizes: np.ndarray
    errors: Quantiles
    limits: np.ndarray
    familiarity: Familiarity

    serves = ("confidence",)

    @classmethod
    def learn(cls, evidence: Evidence) -> "Ranges":
        seen, samples = cast("Estimates", evidence.held_out), evidence.samples
        ends, sizes = error_sizes(seen.predicted, seen.residuals, seen.weights)
        new = seen.untied()
        errors = np.abs(new.residuals) / np.interp(new.predicted, ends, sizes)
        scores = Quantiles.of(errors, new.weights, samples.resampler().subject_of_row[new.rows])
        familiarity = next(one for one in evidence.checks if isinstance(one, Familiarity))
        return cls(ends, sizes, scores, np.array([samples.target.min(), samples.target.max()]), familiarity)

    def relearnt(self, evidence: Evidence) -> "Ranges":
        return replace(self.learn(evidence), limits=self.limits)

    def columns(self, rows: Rows, answers: Answers, asked: Asked) -> dict[str, np.ndarray]:
        predicted, found = answers.predicted, {}
        if asked.confidence:
            if asked.confidence > self.errors.highest_share:
                warn("Training had too few samples or subjects for so high a confidence.")
            widening = self.familiarity.strangeness(rows).clip(1, _MOST_WIDENING) if len(rows) else 1
            half = (
                self.errors.bound(asked.confidence) * np.interp(predicted, self.ends, self.sizes) * widening
            )
            found = {"low": predicted - half, "high": predicted + half}
        return found | {"outside_range": (predicted < self.limits[0]) | (predicted > self.limits[1])}
