"""The preparations that a member chooses among: a transform of the numbers, and a weighting of the columns.

Each member learns several of them, so they work in single precision and in as few passes as they can.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.storable import storable
from siftvote.preprocessing.normalization import ScatterCorrection
from siftvote.preprocessing.scaling import Scaling, learn_scaling

# In standard deviations. Past it, a logged value is drawn in so that no outlier rules a distance.
SQUASH = 1.5
WINDOW = 11
FEWEST_PROFILE_COLUMNS = 20
SPECTRUM_CORRELATION = 0.8


class Transform(NamedTuple):
    words: str
    is_log: bool = False
    centres_rows: bool = False
    #: Of each row's standard normal variate; None if the row is not treated as a spectrum.
    derivative: int | None = None


TRANSFORMS = {
    "standard": Transform("plain standardising"),
    "log": Transform("logs with outliers drawn in", is_log=True),
    "log-ratio": Transform("centred log-ratios with outliers drawn in", is_log=True, centres_rows=True),
    "snv": Transform("the standard normal variate", derivative=0),
    "derivative 1": Transform("the first derivative of the standard normal variate", derivative=1),
    "derivative 2": Transform("the second derivative of the standard normal variate", derivative=2),
}
#: The power of its relevance that each column is multiplied by.
WEIGHTINGS = {"equal": 0, "mild": 1, "strong": 2}


def count_numbers(steps: list[BaseEstimator]) -> int:
    """How many columns leave the fitted steps as numbers. They come before the 0/1 columns."""
    return len(steps[-1].encoding_.numeric)


def is_spectrum(numbers: np.ndarray) -> bool:
    """Whether there are many columns, and neighbours among them rise and fall together."""
    if numbers.shape[1] < FEWEST_PROFILE_COLUMNS:
        return False
    left = np.arange(0, numbers.shape[1] - 1, 1 + numbers.shape[1] // 100)
    pairs = numbers[:, np.concatenate([left, left + 1])]
    scaled = Scaling("unit", *learn_scaling(pairs, "unit")).apply(pairs)
    correlations = (scaled[:, : len(left)] * scaled[:, len(left) :]).mean(axis=0)
    return bool((correlations > SPECTRUM_CORRELATION).mean() > 0.5)


def suitable_transforms(numbers: np.ndarray) -> list[str]:
    """The transforms that are worth a try on these training rows."""
    if not numbers.shape[1]:
        return ["standard"]
    is_composition = numbers.shape[1] >= FEWEST_PROFILE_COLUMNS and numbers.min() >= 0
    spectral = ["snv", "derivative 1", "derivative 2"] if is_spectrum(numbers) else []
    return ["standard", "log", *["log-ratio"] * bool(is_composition), *spectral]


def relevance(rows: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of each column's variance that lies between the classes, for each row of `weights`.

    Classes count equally. The result is (len(weights), columns), and the largest of each row is 1.
    """
    shares = weights[:, None, :] * (codes == np.unique(codes)[:, None])
    totals = shares.sum(axis=2, keepdims=True)
    shares = (shares / np.maximum(totals, 1e-300)).astype(rows.dtype)
    per_class = ((totals > 0) / np.maximum((totals > 0).sum(axis=1, keepdims=True), 1)).astype(rows.dtype)
    means = (shares.reshape(-1, len(rows)) @ rows).reshape(len(weights), -1, rows.shape[1])
    centre = (per_class * means).sum(axis=1)
    between = (per_class * (means - centre[:, None]) ** 2).sum(axis=1)
    total = np.abs((per_class * shares).sum(axis=1) @ (rows * rows) - centre**2)
    # The small terms keep a nearly constant column down, and leave all equal if none is relevant.
    explained = between / (total + 1e-3 * total.mean(axis=1, keepdims=True) + 1e-30) + 1e-9
    return explained / explained.max(axis=1, keepdims=True)


@storable
@dataclass(eq=False)
class Representation:
    """A fitted transform and weighting. It takes complete numbers, followed by 0/1 columns that it keeps."""

    transform: str
    n_numbers: int
    log_unit: np.ndarray | None = None
    scaling: tuple[np.ndarray, np.ndarray] | None = None
    column_weights: np.ndarray | None = None

    @classmethod
    def learn(
        cls, transform: str, values: np.ndarray, n_numbers: int, train: np.ndarray
    ) -> tuple["Representation", np.ndarray]:
        """Fit on the rows `train`, and transform all rows."""
        found = cls(transform, n_numbers)
        if TRANSFORMS[transform].is_log:
            # Half of the smallest positive value, or else enough to lift the lowest above zero.
            seen = values[train, :n_numbers]
            lowest = seen.min(axis=0)
            has_zeros = np.flatnonzero(lowest == 0)
            unit = np.maximum(lowest / 2, -2 * lowest)
            seen = seen[:, has_zeros]
            unit[has_zeros] = np.where(seen > 0, seen, np.inf).min(axis=0) / 2
            found.log_unit = np.maximum(unit, 1e-150)
        numbers = found._unscaled(values)
        found.scaling = learn_scaling(numbers, "unit", train)
        return found, found._scaled(numbers, values)

    def weighted(
        self, weighting: str, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray
    ) -> "Representation":
        """With column weights learnt from transformed training `rows`."""
        if not WEIGHTINGS[weighting]:
            return self
        return replace(self, column_weights=relevance(rows, codes, weights[None])[0] ** WEIGHTINGS[weighting])

    def apply(self, values: np.ndarray) -> np.ndarray:
        return self.weigh(self._scaled(self._unscaled(values), values))

    def weigh(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.column_weights is None else rows * self.column_weights

    def _unscaled(self, values: np.ndarray) -> np.ndarray:
        transform, numbers = TRANSFORMS[self.transform], values[:, : self.n_numbers]
        if self.log_unit is not None:
            with np.errstate(over="ignore"):
                logs = np.multiply(numbers, 1 / self.log_unit, out=np.empty(numbers.shape, np.float32))
            logs += 1
            np.log(logs.clip(0.25, 1e38, out=logs), out=logs)
            if transform.centres_rows:
                logs -= logs.mean(axis=1, keepdims=True)
            return logs.astype(np.float64)
        if transform.derivative is not None:
            numbers = ScatterCorrection(np.arange(self.n_numbers)).change(numbers)
        return _derivative(numbers, transform.derivative) if transform.derivative else numbers

    def _scaled(self, numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
        assert self.scaling is not None
        with np.errstate(over="ignore"):
            rows = Scaling("unit", *self.scaling).apply(numbers).astype(np.float32)
        if self.log_unit is None:
            rows.clip(-1e12, 1e12, out=rows)  # A held-out row's square must stay finite.
        else:
            rows /= SQUASH
            np.tanh(rows, out=rows)
            rows *= SQUASH
        if self.n_numbers == values.shape[1]:
            return rows
        return np.hstack([rows, values[:, self.n_numbers :]], dtype=np.float32)


def unweighted_views(values: np.ndarray, n_numbers: int) -> list[np.ndarray]:
    """All rows under a few transforms that differ much. No label is used."""
    names = suitable_transforms(values[:, :n_numbers])
    names = [name for name in names if name not in ("snv", "derivative 2")]
    return [Representation.learn(name, values, n_numbers, np.arange(len(values)))[1] for name in names]


def _derivative(spectra: np.ndarray, order: int) -> np.ndarray:
    """Savitzky and Golay's, from a parabola through each whole window. SciPy's takes a second to import."""
    window = min(WINDOW, spectra.shape[1])  # A selector may leave fewer columns on all rows than on some.
    offsets = np.arange(window) - window // 2
    taps = np.linalg.pinv(np.vander(offsets, 3, increasing=True))[order]
    return np.einsum("ijk,k->ij", np.lib.stride_tricks.sliding_window_view(spectra, window, axis=1), taps)
