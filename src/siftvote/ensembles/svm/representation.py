"""The preparations that a member chooses among: a transform of the numbers, and a weighting of the columns.

Each member learns several of them, so they work in single precision and in as few passes as they can.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.storable import storable
from siftvote.data.value_kinds import LOGS, is_spectrum, sample_of
from siftvote.preprocessing.additive import logs_of
from siftvote.preprocessing.normalization import ScatterCorrection
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.scaling import Scaling, drawn_in, learn_scaling
from siftvote.selection.univariate import variance_parts

WINDOW = 11
FEWEST_PROFILE_COLUMNS = 20


class Transform(NamedTuple):
    words: str
    is_log: bool = False
    draws_in: bool = False
    centres_rows: bool = False
    #: Of each row's standard normal variate; None if the row is not treated as a spectrum.
    derivative: int | None = None


TRANSFORMS = {
    "standard": Transform("plain standardising"),
    "log": Transform("logs with outliers drawn in", is_log=True, draws_in=True),
    "log-ratio": Transform(
        "centred log-ratios with outliers drawn in", is_log=True, draws_in=True, centres_rows=True
    ),
    "drawn in": Transform("standardising with outliers drawn in", draws_in=True),
    "centred": Transform("centred rows with outliers drawn in", draws_in=True, centres_rows=True),
    "snv": Transform("the standard normal variate", derivative=0),
    "derivative 1": Transform("the first derivative of the standard normal variate", derivative=1),
    "derivative 2": Transform("the second derivative of the standard normal variate", derivative=2),
}
#: The power of its relevance that each column is multiplied by.
WEIGHTINGS = {"equal": 0, "mild": 1, "strong": 2}


def count_numbers(steps: list[BaseEstimator]) -> int:
    """How many columns leave the fitted steps as numbers. They come before the 0/1 columns."""
    return len(steps[-1].encoding_.numeric)


def suitable_transforms(values: np.ndarray, steps: list[BaseEstimator]) -> list[str]:
    """The transforms that are worth a try on these training rows, and that their steps leave open."""
    if not (numbers := values[:, : count_numbers(steps)]).shape[1]:
        return ["standard"]
    settled = {choice for step in steps if isinstance(step, Preparation) for choice in step.settles}
    has_profile = numbers.shape[1] >= FEWEST_PROFILE_COLUMNS and "normalize" not in settled
    if "log" in settled or steps[-1].output_.value_kind in LOGS:
        names = ["standard", "drawn in", *["centred"] * has_profile]
    else:
        names = ["standard", "log", *["log-ratio"] * bool(has_profile and numbers.min() >= 0)]
    if "derivative" in settled or not is_spectrum(sample_of(numbers, np.arange(numbers.shape[1]), 200)):
        return names
    return [*names, *["snv"] * ("normalize" not in settled), "derivative 1", "derivative 2"]


def relevance_weights(rows: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of `weights`, the columns' shares of variance between equal classes, at most 1."""
    shares = weights[:, None, :] * (codes == np.unique(codes)[:, None])
    shares /= np.maximum(shares.sum(axis=2, keepdims=True), 1e-300)
    shares /= np.maximum(shares.sum(axis=(1, 2), keepdims=True), 1)
    between, total = variance_parts(rows, shares.astype(rows.dtype))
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
        return replace(
            self, column_weights=relevance_weights(rows, codes, weights[None])[0] ** WEIGHTINGS[weighting]
        )

    def apply(self, values: np.ndarray) -> np.ndarray:
        return self.weigh(self._scaled(self._unscaled(values), values))

    def weigh(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.column_weights is None else rows * self.column_weights

    def _unscaled(self, values: np.ndarray) -> np.ndarray:
        transform, numbers = TRANSFORMS[self.transform], values[:, : self.n_numbers]
        if self.log_unit is not None:
            with np.errstate(over="ignore"):
                logs = np.multiply(numbers, 1 / self.log_unit, out=np.empty(numbers.shape, np.float32))
            numbers = logs_of(logs.clip(max=1e38, out=logs), -0.75, 1.0)
        if transform.centres_rows:
            numbers = numbers - numbers.mean(axis=1, keepdims=True)
        if transform.derivative is not None:
            numbers = ScatterCorrection(np.arange(self.n_numbers)).change(numbers)
        return (
            _derivative(numbers, transform.derivative) if transform.derivative else np.asarray(numbers, float)
        )

    def _scaled(self, numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
        assert self.scaling is not None
        with np.errstate(over="ignore"):
            rows = Scaling("unit", *self.scaling).apply(numbers).astype(np.float32)
        # A held-out row's square must stay finite.
        rows = drawn_in(rows) if TRANSFORMS[self.transform].draws_in else rows.clip(-1e12, 1e12, out=rows)
        if self.n_numbers == values.shape[1]:
            return rows
        return np.hstack([rows, values[:, self.n_numbers :]], dtype=np.float32)


def unweighted_views(values: np.ndarray, steps: list[BaseEstimator]) -> list[np.ndarray]:
    """All rows under a few transforms that differ much. No label is used."""
    names, n_numbers = suitable_transforms(values, steps), count_numbers(steps)
    names = [name for name in names if name not in ("snv", "derivative 2")]
    return [Representation.learn(name, values, n_numbers, np.arange(len(values)))[1] for name in names]


def _derivative(spectra: np.ndarray, order: int) -> np.ndarray:
    """Savitzky and Golay's, from a parabola through each whole window. SciPy's takes a second to import."""
    window = min(WINDOW, spectra.shape[1])  # A selector may leave fewer columns on all rows than on some.
    offsets = np.arange(window) - window // 2
    taps = np.linalg.pinv(np.vander(offsets, 3, increasing=True))[order]
    return np.einsum("ijk,k->ij", np.lib.stride_tricks.sliding_window_view(spectra, window, axis=1), taps)
