"""What a measure of held-out predictions is. Each outcome lists its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from siftvote.validation.intervals import Draws
from siftvote.validation.predictions import Predictions


def _always(held_out: Predictions) -> bool:
    return True


@dataclass(frozen=True)
class Measure:
    """A figure in `Evaluation.measures` and summary.json.

    Attributes
    ----------
    name, title : the key, and the words for it inside a sentence.
    value : the figure, from weighted predictions.
    draws : bootstrap draws for the interval's two ends, if calling `value` on each will not do.
    has_interval : whether it gets an interval and a row in the report.
    is_share : whether it is shown as a percentage.
    sign : 1 if higher is better and -1 if lower is; 0 if models are not to be judged by it.
    applies : whether such predictions have it.
    terms : each entry's part of it, if it is a plain sum of those. Paired tests are then exact.
    """

    name: str
    title: str
    value: Callable[[Any], float]
    draws: Callable[[Any], Draws] | None = None
    has_interval: bool = True
    is_share: bool = False
    sign: int = 0
    applies: Callable[[Any], bool] = _always
    terms: Callable[[Any], np.ndarray] | None = None

    def of(self, held_out: Predictions) -> float:
        return float(self.value(held_out.compared())) if held_out.weights.any() else np.nan

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "undefined"
        if self.is_share:
            return f"{value:.1%}"
        return (
            f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3{'f' if 0.01 < abs(value) < 10 else 'g'}}"
        )
