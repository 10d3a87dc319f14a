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


@kernel
def _moments(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Means and standard deviations in one pass, and whether all are finite.

    Offsets from the first row keep the digits. A deviation of mere rounding becomes 0.
    """
    n_columns, first = values.shape[1], values[rows[0]]
    mean, deviation, total = np.zeros(n_columns), np.zeros(n_columns), 0.0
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
    return mean, deviation, np.isfinite(total)


@kernel
def _inverse_powers(spread: np.ndarray, power: float) -> np.ndarray:
    factors = np.zeros(len(spread))
    for j in range(len(spread)):
        if spread[j] > 0:
            factors[j] = 1 / spread[j] if power == 1 else spread[j] ** -power
    return factors


@kernel
def _shift_and_stretch(values: np.ndarray, centre: np.ndarray, factor: np.ndarray) -> np.ndarray:
    if len(centre) != values.shape[1] or len(factor) != values.shape[1]:
        raise ValueError("The scaling does not fit the table.")
    scaled = np.empty(values.shape)
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            scaled[i, j] = (values[i, j] - centre[j]) * factor[j]
    return scaled


def learn_scaling(
    values: np.ndarray, name: str, rows: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's centre and factor over `rows`. A constant gets the factor 0, so it never counts."""
    rows = np.arange(len(values)) if rows is None else np.ascontiguousarray(rows)
    centre, spread, is_finite = _moments(np.ascontiguousarray(values), rows)
    if not is_finite:
        raise SiftvoteError(
            "A column holds numbers beyond 1e150, too large to square. Rescale or blank them."
        )
    if name == "range":
        centre, spread = values[rows].min(axis=0), np.ptp(values[rows], axis=0) * (spread > 0)
    elif name == "robust":
        ordered = np.sort(values[rows], axis=0)
        lower, centre, upper = ordered[np.array([1, 2, 3]) * len(rows) // 4]
        # A column that is mostly one value has no quartiles to go by, so the next value sets its unit.
        gaps = np.abs(ordered - centre)
        spread = np.where(upper > lower, upper - lower, np.where(gaps > 0, gaps, np.inf).min(axis=0))
        centre = centre.copy()
    return centre, _inverse_powers(spread, {"pareto": 0.5, "centre": 0.0}.get(name, 1.0))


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
        return _shift_and_stretch(np.ascontiguousarray(values), self.centre, self.factor)

    def extend(self, formula: Formula, column: int) -> Formula:
        return replace(formula, centre=float(self.centre[column]), factor=float(self.factor[column]))

    def actions(self) -> list[str]:
        return [f"features were {SCALINGS[self.method]}"] if len(self.centre) else []
