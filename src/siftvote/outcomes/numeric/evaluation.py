"""Held-out estimates of a measurement, and their measures."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from siftvote.data.splitting import LEAST_OVERLAP
from siftvote.outcomes.numeric.ranges import error_sizes
from siftvote.validation.intervals import Draws, SubjectBootstrap
from siftvote.validation.measures import Measure
from siftvote.validation.predictions import Predictions, ratio
from siftvote.validation.results import Evaluation


class Estimates(Predictions):
    @property
    def residuals(self) -> np.ndarray:
        return self.predicted - self.truth

    def baseline(self) -> Self:
        return replace(self.pooled(), predicted=np.full(len(self.truth), self.mean(self.truth)))

    def untied(self, least: float = LEAST_OVERLAP) -> Self:
        """The entries as they would be if the blocks had nothing to do with the target.

        The slope within blocks says how predictions follow the target, and leaves an offset for each block.
        Here that may help or hurt, and in new blocks it is as likely to do either, so each entry is given
        with both signs of it. Nothing changes unless the blocks hold the `least` share of the variance.
        """
        if not np.ptp(self.blocks):
            return self
        blocks = (self.blocks + 1) * (np.bincount(self.blocks, self.repeats == 0) > 1)[self.blocks]
        totals = np.bincount(blocks, self.weights)

        def between(values: np.ndarray) -> np.ndarray:
            return ratio(np.bincount(blocks, self.weights * values), totals)[blocks] - self.mean(values)

        gaps, priors = self.truth - self.mean(self.truth), self.priors[self.folds, 0]
        variance, within = self.mean(gaps**2), gaps - between(gaps)
        if not variance or self.mean(within**2) < least * variance:
            return self
        slope = self.mean(within * self.predicted) / (self.mean(within**2) + 1e-12 * variance)
        # Holding out a high block lowers the training mean, which the final model does not suffer.
        predicted = self.predicted - (1 - np.clip(slope, 0, 1)) * (priors - self.mean(priors))
        mirrored = predicted - 2 * between(predicted - slope * gaps)
        both = self.pooled().take(np.tile(np.arange(len(gaps)), 2))
        return replace(both, predicted=np.append(predicted, mirrored))


def _rmse(held_out: Estimates) -> float:
    return held_out.mean(held_out.residuals**2) ** 0.5


def _spread(held_out: Estimates) -> float:
    return held_out.mean((held_out.truth - held_out.mean(held_out.truth)) ** 2) ** 0.5


def _r2(held_out: Estimates) -> float:
    return 1 - (_rmse(held_out.untied(0)) / (_spread(held_out) or np.nan)) ** 2


def _r2_draws(drawn: SubjectBootstrap) -> Draws:
    """Models that lack whole blocks err more than the final one, so the upper end mirrors the lower.

    The mirror is in the log of the unexplained share, whose draws have a long tail towards large errors.
    The upper end also has the imaginary case, since a model that predicts the mean varies in no draw.
    """
    found, left = drawn.of_any(MEASURES[0].of)[0], 1 - MEASURES[0].of(drawn.held_out)
    unexplained = ratio(np.array(left**2), 1 - found) if np.ptp(drawn.held_out.blocks) else 1 - found
    real_share = drawn.mean(np.ones(len(drawn.blocks)), 1)[0][: len(found), 0]
    return found, 1 - unexplained * real_share


def _slope(held_out: Estimates) -> float:
    """Of the measured values on the predicted ones, as in ISO 12099."""
    gaps = held_out.predicted - held_out.mean(held_out.predicted)
    return held_out.mean(gaps * (held_out.truth - held_out.mean(held_out.truth))) / (
        held_out.mean(gaps**2) or np.inf
    )


def _rpiq(held_out: Estimates) -> float:
    low, high = np.quantile(-held_out.truth, [0.25, 0.75], weights=held_out.weights, method="inverted_cdf")
    return (high - low) / (_rmse(held_out) or np.nan)


def _untied(name: str, title: str, value: Callable[[Estimates], float], sign: int = 0) -> Measure:
    return Measure(name, title, lambda held_out: value(held_out.untied()), sign=sign)


MEASURES = [
    Measure("r2", "R²", _r2, _r2_draws, sign=1),
    _untied("rmse", "root mean squared error", _rmse, -1),
    _untied("mae", "mean absolute error", lambda one: one.mean(np.abs(one.residuals)), -1),
    Measure("bias", "bias", lambda one: one.mean(one.residuals)),
    _untied("slope", "slope", _slope),
    _untied("rpd", "RPD", lambda one: _spread(one) / (_rmse(one) or np.nan)),
    _untied("rpiq", "RPIQ", _rpiq),
    Measure("baseline_rmse", "spread", _spread, has_interval=False),
]


class NumberEvaluation(Evaluation):
    """An `Evaluation` of a numeric target. Its measures include `r2`, `rmse`, `bias` and `rpd`."""

    held_out: Estimates
    also_stated = ("rmse",)
    by_group = ("r2", "rmse")
    block_words = "The offset of each {} counts as error, even where it happened to help."

    def baseline_words(self, measure: Measure) -> str:
        level = measure.format(measure.of(self.held_out.baseline()))
        return f"a baseline of {level} from always predicting the mean"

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
