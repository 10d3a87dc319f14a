"""The shapes of a table's columns, told without its labels."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from siftvote.core.jit import kernel
from siftvote.data.schema import NUMERIC
from siftvote.data.table import Table
from siftvote.data.value_kinds import AMOUNTS, filled, is_spectrum, kind_of, sample_of

SKEWED = 0.5
_FEWEST_POINTS = 30


class ColumnShapes(NamedTuple):
    lowest: np.ndarray
    least_positive: np.ndarray
    highest: np.ndarray
    skewness: np.ndarray  # 0 for a column of two values, whose shape no log can change.

    @property
    def call_for_log(self) -> np.ndarray:
        return (self.lowest >= 0) & (self.skewness > SKEWED)


@kernel
def _fill_shapes(values: np.ndarray, rows: np.ndarray, shapes: np.ndarray, sums: np.ndarray) -> None:
    n_columns, first = values.shape[1], values[rows[0]]
    for j in range(n_columns):
        shapes[0, j], shapes[1, j], shapes[2, j] = np.inf, np.inf, -np.inf
    for i in rows:
        for j in range(n_columns):  # Two loops, since each alone is simple enough to be vectorised.
            value = values[i, j]
            shapes[0, j] = min(shapes[0, j], value)
            shapes[1, j] = min(shapes[1, j], value if value > 0 else np.inf)
            shapes[2, j] = max(shapes[2, j], value)
        for j in range(n_columns):
            offset = values[i, j] - first[j]
            sums[0, j] += offset
            sums[1, j] += offset * offset
            sums[2, j] += offset * offset * offset
    for j in range(n_columns):
        mean, square = sums[0, j] / len(rows), sums[1, j] / len(rows)
        variance = square - mean * mean
        third = sums[2, j] / len(rows) - 3 * mean * square + 2 * mean * mean * mean
        # Only a column of two values has the greatest variance that its mean and range allow.
        greatest = (first[j] + mean - shapes[0, j]) * (shapes[2, j] - first[j] - mean)
        has_shape = 0 < variance < greatest * (1 - 1e-9)
        shapes[3, j] = third / (variance * np.sqrt(variance)) if has_shape else 0.0


def column_shapes(values: np.ndarray, rows: np.ndarray | None = None) -> ColumnShapes:
    """The range and skewness of each column of complete numbers over `rows`, in one pass."""
    rows = np.arange(len(values)) if rows is None else np.ascontiguousarray(rows)
    shapes, sums = np.empty((4, values.shape[1])), np.zeros((3, values.shape[1]))
    _fill_shapes(np.ascontiguousarray(values), rows, shapes, sums)
    return ColumnShapes(*shapes)


class Profile:
    """The look of a table's numeric columns, from a sample of them. Each answer is worked out when asked.

    Examples
    --------
    >>> from siftvote.data.table import as_table
    >>> profile = Profile(as_table(np.random.default_rng(0).lognormal(1, 2, (50, 40)).round()))
    >>> profile.is_skewed, profile.is_spectrum
    (True, False)
    """

    def __init__(self, table: Table) -> None:
        self._values = sample_of(table.values, np.flatnonzero(table.schema.kinds == NUMERIC))
        #: Whether any of the columns varies. If none does, every answer is False.
        self.has_numbers = bool(self._values.size)

    @cached_property
    def _filled(self) -> np.ndarray:
        return filled(self._values)

    @cached_property
    def is_skewed(self) -> bool:
        """A third or more of the columns are skewed to the right and never negative."""
        return self.has_numbers and bool(column_shapes(self._filled).call_for_log.mean() >= 1 / 3)

    @cached_property
    def is_spectrum(self) -> bool:
        return is_spectrum(self._values)

    @property
    def has_smooth_mean(self) -> bool:
        """The mean row is a curve, as even noisy spectra's is, and not just columns sorted by their size."""
        if len(means := self._filled.mean(axis=0)) < _FEWEST_POINTS:
            return False
        trend = np.corrcoef(means.argsort().argsort(), np.arange(len(means)))[0, 1]
        return bool(np.diff(means).var() < 0.2 * means.var() and abs(trend) < 0.8)

    @property
    def has_one_unit(self) -> bool:
        """The columns' spreads are alike, so leaving them unscaled is worth a try."""
        if not self.has_numbers:
            return False
        return bool(np.ptp(np.quantile(np.log10(self._filled.std(axis=0)), [0.1, 0.9])) < 1.5)


def non_detect_columns(table: Table, measured: np.ndarray) -> np.ndarray:
    """True for each of the `measured` columns whose zeros plainly mean "not detected"."""
    values, kind = table.values, kind_of(table)
    if kind not in AMOUNTS or not (values[:, measured] == 0).any():
        return np.zeros_like(measured)
    is_flag = ~((values > 0) & (values != 1)).any(axis=0) & (values == 1).any(axis=0) & (kind != "counts")
    return measured & ~(values < 0).any(axis=0) & ~is_flag
