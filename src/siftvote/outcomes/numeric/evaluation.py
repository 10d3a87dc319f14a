"""Held-out estimates of a measurement, and their measures."""

from dataclasses import replace
from typing import Self

import numpy as np

from siftvote.validation.measures import Measure
from siftvote.validation.predictions import Predictions
from siftvote.validation.results import Evaluation


class Estimates(Predictions):
    @property
    def residuals(self) -> np.ndarray:
        return self.predicted - self.truth

    def baseline(self) -> Self:
        """The mean."""
        return replace(self, predicted=np.full(len(self.truth), self.mean(self.truth)))


def _rmse(held_out: Estimates) -> float:
    return held_out.mean(held_out.residuals**2) ** 0.5


def _r2(held_out: Estimates) -> float:
    spread = _rmse(held_out.baseline())
    return 1 - (_rmse(held_out) / spread) ** 2 if spread else np.nan


MEASURES = [
    Measure("r2", "R²", _r2, sign=1),
    Measure("rmse", "root mean squared error", _rmse, sign=-1),
    Measure("mae", "mean absolute error", lambda one: one.mean(np.abs(one.residuals)), sign=-1),
    Measure("baseline_rmse", "spread", lambda one: _rmse(one.baseline()), has_interval=False),
]


class NumberEvaluation(Evaluation):
    """An `Evaluation` of a numeric target. Its measures are `r2`, `rmse`, `mae` and `baseline_rmse`."""

    held_out: Estimates
    also_stated = ("rmse",)
    by_group = ("r2", "rmse")

    def baseline_words(self, measure: Measure) -> str:
        level = measure.format(measure.of(self.held_out.baseline()))
        return f"a baseline of {level} from always predicting the mean"
