"""Column scaling. It runs once per ensemble member on up to 50,000 columns, hence the kernels."""

from dataclasses import dataclass, replace

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.jit import kernel
from siftvote.core.storable import storable
from siftvote.preprocessing.formula import Formula
from siftvote.preprocessing.step import Step, Training

SCALINGS = {
    "unit": "centred and scaled to unit variance",
    "pareto": "centred and Pareto-scaled",
    "range": "scaled to their range",
    "robust": "centred on their median and scaled by their quartiles",
    "centre": "mean-centred",
}
TOO_LARGE = "A column holds numbers beyond 1e150, too large to square. Rescale or blank them."


@kernel
def _fill_moments(values: np.ndarray, rows: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> float:
    """Turn zeros into means and standard deviations in one pass. The sum shows whether all are finite.

    Offsets from the first row keep the digits. A deviation of mere rounding becomes 0.
    """
    n_columns, first, total = values.shape[1], values[rows[0]], 0.0
    for i in rows:
        row = values[i]
        for j in range(n_columns):
            offset = row[j] - first[j]
            mean[j] += offset
            deviation[j] += offset * offset
    for j in range(n_columns):
        offset = mean[j] / len(rows)
        mean[j] = first[j] + offset
        spread = np.sqrt(abs(deviation[j] / len(rows) - offset * offset))
        deviation[j] = spread if spread > 1e-14 * abs(mean[j]) else 0.0
        total += spread
    return total


@kernel
def _shift_and_stretch(
    values: np.ndarray, centre: np.ndarray, factor: np.ndarray, scaled: np.ndarray
) -> None:
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            scaled[i, j] = (values[i, j] - centre[j]) * factor[j]


def learn_scaling(
    values: np.ndarray, name: str, rows: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's centre and factor over `rows`. A constant gets the factor 0, so it never counts."""
    rows = np.arange(len(values)) if rows is None else np.ascontiguousarray(rows)
    centre, spread = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    if not np.isfinite(_fill_moments(np.ascontiguousarray(values), rows, centre, spread)):
        raise SiftvoteError(TOO_LARGE)
    if name == "range":
        centre, spread = values[rows].min(axis=0), np.ptp(values[rows], axis=0) * (spread > 0)
    elif name == "robust":
        ordered = np.sort(values[rows], axis=0)
        lower, centre, upper = ordered[np.array([1, 2, 3]) * len(rows) // 4]
        # A column that is mostly one value has no quartiles to go by, so the next value sets its unit.
        gaps = np.abs(ordered - centre)
        spread = np.where(upper > lower, upper - lower, np.where(gaps > 0, gaps, np.inf).min(axis=0))
        centre = centre.copy()
    unit = np.sqrt(spread) if name == "pareto" else 1.0 if name == "centre" else spread
    return centre, np.divide(1.0, unit, out=np.zeros(len(spread)), where=spread > 0)


def drawn_in(scores: np.ndarray, limit: float = 1.5) -> np.ndarray:
    """Standardised values, bent so that none passes `limit` and no outlier rules a distance."""
    bent = scores / limit
    np.tanh(bent, out=bent)
    bent *= limit
    return bent


@storable
@dataclass(eq=False)
class Scaling(Step):
    method: str
    centre: np.ndarray
    factor: np.ndarray

    @classmethod
    def learn(cls, training: Training) -> "Scaling | None":
        if (method := training.options.scale) == "none":
            return None
        values, rows = training.uncopied()
        return cls(method, *learn_scaling(values, method, rows))

    def apply(self, values: np.ndarray) -> np.ndarray:
        if not self.centre.shape == self.factor.shape == values.shape[1:]:
            raise ValueError("The scaling does not fit the table.")
        scaled = np.empty(values.shape)
        _shift_and_stretch(np.ascontiguousarray(values), self.centre, self.factor, scaled)
        return scaled

    def extend(self, formula: Formula, column: int) -> Formula:
        return replace(formula, centre=float(self.centre[column]), factor=float(self.factor[column]))

    def actions(self) -> list[str]:
        return [f"features were {SCALINGS[self.method]}"] if len(self.centre) else []
