"""Held-out estimates of a measurement, and their measures."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from siftvote.outcomes.numeric.ranges import error_sizes
from siftvote.validation.measures import Measure
from siftvote.validation.predictions import Predictions, ratio
from siftvote.validation.results import Evaluation


class Estimates(Predictions):
    @property
    def residuals(self) -> np.ndarray:
        return self.predicted - self.truth

    def baseline(self) -> Self:
        """The mean of each block, so that telling the blocks apart earns nothing."""
        totals, mean = np.bincount(self.blocks, self.weights), self.mean(self.truth)
        sizes = np.bincount(self.blocks[self.repeats == 0], minlength=len(totals))[self.blocks]
        means = ratio(np.bincount(self.blocks, self.weights * self.truth), totals)[self.blocks]
        # A small block's mean lies too close to its own rows.
        stretch = np.sqrt((1 - 1 / (self.repeats == 0).sum()) * ratio(sizes, sizes - 1))
        return replace(self, predicted=np.where(sizes > 1, self.truth + stretch * (means - self.truth), mean))


def _rmse(held_out: Estimates) -> float:
    return held_out.mean(held_out.residuals**2) ** 0.5


def _r2(held_out: Estimates) -> float:
    """A block's offset is an error only beyond that of the training mean, since the spread has none of it."""
    spread, excused = _rmse(held_out.baseline()), 0.0
    if held_out.blocks.any():
        guesses = held_out.predicted, held_out.priors[held_out.folds, 0]
        misses = [replace(held_out, truth=one - held_out.truth) for one in guesses]
        excused = min(one.mean(one.truth**2) - _rmse(one.baseline()) ** 2 for one in misses)
    return 1 - (_rmse(held_out) ** 2 - max(excused, 0)) / spread**2 if spread else np.nan


def _slope(held_out: Estimates) -> float:
    """Of the measured values on the predicted ones, as in ISO 12099."""
    gaps = held_out.predicted - held_out.mean(held_out.predicted)
    return held_out.mean(gaps * (held_out.truth - held_out.mean(held_out.truth))) / (
        held_out.mean(gaps**2) or np.inf
    )


def _rpiq(held_out: Estimates) -> float:
    low, high = np.quantile(
        held_out.baseline().residuals, [0.25, 0.75], weights=held_out.weights, method="inverted_cdf"
    )
    return (high - low) / (_rmse(held_out) or np.nan)


MEASURES = [
    Measure("r2", "R²", _r2, sign=1),
    Measure("rmse", "root mean squared error", _rmse, sign=-1),
    Measure("mae", "mean absolute error", lambda one: one.mean(np.abs(one.residuals)), sign=-1),
    Measure("bias", "bias", lambda one: one.mean(one.residuals)),
    Measure("slope", "slope", _slope),
    Measure("rpd", "RPD", lambda one: _rmse(one.baseline()) / (_rmse(one) or np.nan)),
    Measure("rpiq", "RPIQ", _rpiq),
    Measure("baseline_rmse", "spread", lambda one: _rmse(one.baseline()), has_interval=False),
]


class NumberEvaluation(Evaluation):
    """An `Evaluation` of a numeric target. Its measures include `r2`, `rmse`, `bias` and `rpd`."""

    held_out: Estimates
    also_stated = ("rmse",)
    by_group = ("r2", "rmse")

    def baseline_words(self, measure: Measure) -> str:
        level = measure.format(measure.of(self.held_out.baseline()))
        whose = "each batch's own" if self.held_out.blocks.any() else "the"
        return f"a baseline of {level} from always predicting {whose} mean"

    def doubtful_references(self) -> pd.DataFrame:
        """The samples whose held-out error is far beyond those of others with a like prediction, worst first.

        Normal errors would put one here in a hundred studies. A subject's rows of one value count as one.
        """
        held_out, names = self.held_out, self.ids if self.subjects is None else self.subjects
        rows = pd.DataFrame(
            {"id": names[held_out.rows], "measured": held_out.truth, "predicted": held_out.predicted}
        )
        found = rows.groupby(["id", "measured"], sort=False, as_index=False).mean()
        errors, predicted = (found["measured"] - found["predicted"]).to_numpy(), found["predicted"].to_numpy()
        errors = errors - np.median(errors)
        sizes = np.interp(predicted, *error_sizes(predicted, errors, np.ones(len(found))))
        errors = errors / sizes.clip(sizes.mean())  # Where errors are small, their size is least sure.
        found["deviations"] = errors / (np.median(np.abs(errors)) / ndtri(0.75) or np.inf)
        # A median says as much of a spread as about a third as many squares would.
        found = found[found["deviations"].abs() > -stdtrit(max(len(found) / 3, 1), 0.005 / len(found))]
        return found.sort_values("deviations", key=abs, ascending=False, ignore_index=True)
