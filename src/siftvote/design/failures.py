"""Finding the rows and cells that failed, so that they have no say in what is estimated across rows."""

import numpy as np

from siftvote.design.levels import moments

# Robust deviations of a distance's cube root, which is close to normal.
FAR = 4.5
_MOST_COLUMNS = 1000
_WILD, _FEWEST_FOR_WILD = 8, 8  # Deviations of a column's other cells, and how many cells it takes to tell.


def robust_deviations(squared_distances: np.ndarray) -> np.ndarray:
    roots = np.cbrt(squared_distances)
    excess = roots - np.median(roots)
    # With many features distances hardly vary, and a few per cent more is no sign of a fault.
    return excess / max(1.4826 * np.median(np.abs(excess)), 0.1 * np.median(roots), 1e-3)


def from_median(values: np.ndarray) -> np.ndarray:
    """Some columns less their medians, all in one unit. A blank counts as typical."""
    ordered = np.sort(some := values[:, :: 1 + values.shape[1] // _MOST_COLUMNS], axis=0)
    counts = np.count_nonzero(~np.isnan(some), axis=0)
    gaps = np.nan_to_num(some - np.take_along_axis(ordered, np.array([counts - 1, counts]) // 2, 0).mean(0))
    return gaps / np.maximum(np.sqrt((gaps**2).mean(axis=0)), 1e-300)


def is_far(squared_distances: np.ndarray, times: float = 2) -> np.ndarray:
    """Whether each distance is an outlier, and also so many `times` the usual one."""
    is_long = squared_distances > times**2 * np.median(squared_distances)
    return is_long & (robust_deviations(squared_distances) > FAR)


def failed_rows(values: np.ndarray) -> np.ndarray:
    """Whether each row lies far from the rest."""
    return is_far((from_median(values) ** 2).sum(axis=1))


def without_wild_cells(values: np.ndarray) -> np.ndarray:
    """With a blank for each cell that lies far from all others of its column."""
    counts, means, squares = moments(values)
    own = (values - means) ** 2 * (counts / np.maximum(counts - 1, 1))
    # A column whose other cells are all alike is sparse, and its one value is no fault.
    others = np.where((counts >= _FEWEST_FOR_WILD) & (own < (1 - 1e-9) * squares), squares - own, np.inf)
    is_wild = own * (counts - 2) > _WILD**2 * others
    return np.where(is_wild, np.nan, values) if is_wild.any() else values
