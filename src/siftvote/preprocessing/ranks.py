"""Replacing values by their rank among the training rows, which tames outliers and skew."""

from dataclasses import dataclass

import numpy as np

from siftvote.core.jit import kernel
from siftvote.core.storable import storable
from siftvote.preprocessing.step import ColumnStep, Training, take_columns

MAX_KNOTS = 64


def learn_knots(values: np.ndarray) -> np.ndarray:
    """Evenly spaced order statistics, as (columns, knots)."""
    places = np.linspace(0, len(values) - 1, min(max(len(values), 2), MAX_KNOTS)).round().astype(np.intp)
    return np.ascontiguousarray(np.sort(values.T, axis=1)[:, places])


@kernel
def ranks(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """From 0 to 1, linear between knots. A value that equals several knots gets their middle."""
    n_knots = knots.shape[1]
    if len(knots) != values.shape[1]:
        raise ValueError("The knots do not fit the table.")
    shares = np.empty(values.shape)
    for j in range(values.shape[1]):
        for i in range(values.shape[0]):
            value, below, up_to = values[i, j], 0, 0
            for k in range(n_knots):
                below += knots[j, k] < value
                up_to += knots[j, k] <= value
            place = min(max((below + up_to - 1) / 2, 0.0), n_knots - 1.0)
            if 0 < below == up_to < n_knots:
                place = below - 1 + (value - knots[j, below - 1]) / (knots[j, below] - knots[j, below - 1])
            shares[i, j] = place / (n_knots - 1)
    return shares


@storable
@dataclass(eq=False)
class Ranks(ColumnStep):
    knots: np.ndarray

    @classmethod
    def learn(cls, training: Training) -> "Ranks | None":
        if not training.options.rank:
            return None
        columns = np.flatnonzero(~training.table.schema.is_covariate[training.columns])
        return cls(columns, learn_knots(take_columns(training.values, columns))) if len(columns) else None

    def change(self, values: np.ndarray) -> np.ndarray:
        return ranks(np.ascontiguousarray(values), self.knots)

    def actions(self) -> list[str]:
        return ["values were replaced by their ranks"]
