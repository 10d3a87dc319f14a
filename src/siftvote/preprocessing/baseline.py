"""Subtracting each spectrum's baseline, as pybaselines finds it."""

import warnings
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from siftvote.core.storable import storable
from siftvote.preprocessing.axis import gaps_in_words, stretches
from siftvote.preprocessing.step import ColumnStep, Training

BASELINES = {
    "arpls": "asymmetrically reweighted penalised least squares",
    "asls": "asymmetric least squares",
    "snip": "peak clipping (SNIP)",
}
_FEWEST_POINTS = 10
# A baseline depends on its row alone and takes milliseconds, and every fold and member asks for it again.
_REMEMBERED_CELLS = 20_000_000
_remembered: dict[tuple[str, bytes], np.ndarray] = {}


def _find(spectrum: np.ndarray, method: str) -> np.ndarray:
    from pybaselines import Baseline
    from pybaselines.utils import ParameterWarning

    n_points = len(spectrum)
    if n_points < _FEWEST_POINTS or not np.ptp(spectrum):
        return np.full(n_points, spectrum.min())
    if method == "snip":
        return Baseline().snip(spectrum, max_half_window=max(n_points // 25, 2), decreasing=True)[0]
    # The same stiffness for the same spectrum at any resolution, as far as the solver's precision allows.
    stiffness = float(np.clip(1e6 * (n_points / 1000) ** 4, 10, 1e12))
    # It warns when it ends early, which is no fault. A filter that is put back afterwards would race.
    warnings.filterwarnings("ignore", category=ParameterWarning)
    return getattr(Baseline(), method)(spectrum, lam=stiffness)[0]


def _baseline(spectrum: np.ndarray, method: str) -> np.ndarray:
    key = method, blake2b(spectrum.tobytes(), digest_size=16).digest()
    if (found := _remembered.get(key)) is None:
        if len(_remembered) * len(spectrum) > _REMEMBERED_CELLS:
            _remembered.clear()
        found = _remembered[key] = _find(spectrum, method)
    return found


@storable
@dataclass(eq=False)
class BaselineCorrection(ColumnStep):
    method: str
    runs: tuple[tuple[int, int], ...]

    @classmethod
    def learn(cls, training: Training) -> "BaselineCorrection | None":
        if (method := training.options.baseline) is None or not len(columns := training.measured):
            return None
        return cls(columns, method, stretches(tuple(training.names[columns])))

    def change(self, values: np.ndarray) -> np.ndarray:
        corrected = values.copy()
        for start, stop in self.runs:
            for spectrum in corrected[:, start:stop]:
                spectrum -= _baseline(spectrum, self.method)
        return corrected

    def actions(self) -> list[str]:
        return [f"baselines were removed by {BASELINES[self.method]}{gaps_in_words(self.runs)}"]
