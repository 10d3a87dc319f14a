"""The preparations that a member chooses among: a transform of the numbers, and weights for the columns."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError
from siftvote.core.storable import storable
from siftvote.data.value_kinds import LOGS, are_spectra
from siftvote.ensembles.svm.transforms import fill_relevance, fill_transformed
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.scaling import TOO_LARGE

WINDOW = 11
FEWEST_PROFILE_COLUMNS = 20
LARGE_CELLS = 4_000_000


class Transform(NamedTuple):
    words: str
    is_log: bool = False
    draws_in: bool = False
    centres_rows: bool = False
    #: Of each row's standard normal variate; None if the row is not treated as a spectrum.
    derivative: int | None = None
    skips_snv: bool = False
    #: If given, the window is a 25th of the axis, and at least this.
    least_window: int = 0

    def taps(self, n_numbers: int) -> np.ndarray:
        """A selector may leave fewer columns on all rows than on some, and fewer than a window."""
        window = max(self.least_window, n_numbers // 25 | 1) if self.least_window else WINDOW
        return _taps(min(window, n_numbers), self.derivative) if self.derivative else _taps(1, 0)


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
    "slope": Transform("the first derivative of the standard normal variate", derivative=1, least_window=11),
    "raw slope": Transform("the first derivative", derivative=1, skips_snv=True),
    "broad slope": Transform("a broad first derivative", derivative=1, skips_snv=True, least_window=21),
    "broad bend": Transform(
        "a broad second derivative of the standard normal variate", derivative=2, least_window=21
    ),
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
    if "derivative" in settled or not are_spectra(numbers, np.arange(numbers.shape[1]), 200):
        return names
    return [*names, *["snv"] * ("normalize" not in settled), "derivative 1", "derivative 2"]


def relevance_weights(rows: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of `weights`, the columns' shares of variance between equal classes, at most 1."""
    found = np.empty((len(weights), rows.shape[1]), np.float32)
    fill_relevance(rows, codes, int(codes.max()) + 1, weights, found)
    return found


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
        cls, transform: str, values: np.ndarray, n_numbers: int, train: np.ndarray, only_train: bool = False
    ) -> tuple["Representation", np.ndarray]:
        """Fit on the rows `train`, and transform all rows or only those."""
        how = TRANSFORMS[transform]
        width = n_numbers + 1 - len(how.taps(n_numbers))
        log_unit = np.empty(n_numbers) if how.is_log else None
        found = cls(transform, n_numbers, log_unit, (np.zeros(width), np.zeros(width)))
        return found, found._transformed(values, train, train if only_train else np.arange(len(values)))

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
        return self.weigh(self._transformed(values, np.arange(0), np.arange(len(values))))

    def weigh(self, rows: np.ndarray) -> np.ndarray:
        """It changes `rows`."""
        return rows if self.column_weights is None else np.multiply(rows, self.column_weights, out=rows)

    def _transformed(self, values: np.ndarray, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
        assert self.scaling is not None
        how, (centre, factor), n_numbers = TRANSFORMS[self.transform], self.scaling, self.n_numbers
        taps, log_unit = how.taps(n_numbers), np.empty(0) if self.log_unit is None else self.log_unit
        # The kernel checks no index, and these arrays may come from a file.
        if not (
            len(centre) == len(factor) == n_numbers + 1 - len(taps)
            and len(log_unit) in (0, n_numbers)
            and n_numbers <= values.shape[1]
        ):
            raise ValueError("The model's arrays do not fit together.")
        out = np.empty((len(rows), values.shape[1] + 1 - len(taps)), np.float32)
        if not centre.flags.writeable:  # As in a memory map. The kernel is compiled for arrays it may fill.
            centre, factor, log_unit = centre.copy(), factor.copy(), log_unit.copy()
        along = (log_unit, taps, how.centres_rows, how.derivative is not None and not how.skips_snv)
        if not fill_transformed(values, train, rows, along, centre, factor, how.draws_in, out):
            raise SiftvoteError(TOO_LARGE)
        return out


def unweighted_views(values: np.ndarray, steps: list[BaseEstimator]) -> list[np.ndarray]:
    """All rows under a few transforms that differ much, or one if the table is large. No label is used."""
    names, n_numbers = suitable_transforms(values, steps), count_numbers(steps)
    names = [name for name in names if name not in ("snv", "derivative 2")]
    names = names[-1:] if values.size > LARGE_CELLS else names
    return [Representation.learn(name, values, n_numbers, np.arange(len(values)))[1] for name in names]


@cache
def _taps(window: int, order: int) -> np.ndarray:
    """Savitzky and Golay's, from a parabola through each whole window. SciPy's take a second to import."""
    parabola = np.vander(np.arange(window) - window // 2, 3, increasing=True)
    return np.linalg.pinv(parabola)[order].copy()
