"""Savitzky-Golay derivatives along a spectrum."""

from dataclasses import dataclass

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.storable import storable
from siftvote.preprocessing.axis import gaps_in_words, stretches
from siftvote.preprocessing.step import ColumnStep, Training


@storable
@dataclass(eq=False)
class Derivative(ColumnStep):
    """No window reaches over a gap. A stretch too short for a parabola has no derivative, and becomes 0."""

    order: int
    window: int
    runs: tuple[tuple[int, int], ...]

    @classmethod
    def learn(cls, training: Training) -> "Derivative | None":
        order, window = training.options.derivative, training.options.window
        if not order or not len(columns := training.measured):
            return None
        if window % 2 == 0 or not 3 <= window <= len(columns):
            raise SiftvoteError(
                f"The derivative's window must be odd, from 3 to the {len(columns)} numeric columns, "
                f"not {window}."
            )
        return cls(columns, order, window, stretches(tuple(training.names[columns])))

    def change(self, values: np.ndarray) -> np.ndarray:
        from scipy.signal import savgol_filter

        derived = values.copy()
        for start, stop in self.runs:
            window = min(self.window, (stop - start - 1) | 1)
            derived[:, start:stop] = (
                savgol_filter(values[:, start:stop], window, 2, deriv=self.order) if window >= 3 else 0
            )
        return derived

    def actions(self) -> list[str]:
        which, gaps = "first" if self.order == 1 else "second", gaps_in_words(self.runs)
        return [f"a {which} Savitzky-Golay derivative was taken over {self.window} points{gaps}"]
