"""Squared distances between prepared rows, in the unit that gamma is measured against."""

import numpy as np

from siftvote.learners.svm.kernels import squared_distances

_WIDE = 2000


def some_rows(distances: np.ndarray) -> np.ndarray:
    return distances[:: 1 + len(distances) // 100]


def typical_distance(distances: np.ndarray) -> float:
    """A geometric mean of the rows' mean squared distances, so that a few outliers do not set the scale."""
    means = some_rows(distances).sum(axis=1) / max(len(distances) - 1, 1)
    return float(np.exp(np.log(means).mean())) if means.all() else 1.0


def relative_distances(rows: np.ndarray) -> np.ndarray:
    """The rows' squared distances, in single precision and in units of the typical one."""
    distances = distances_within(rows)
    return in_units(distances, typical_distance(distances))


def distances_within(rows: np.ndarray) -> np.ndarray:
    """Spectra need double precision for their faint bands. Only a very wide table is left in single."""
    return squared_distances(rows if rows.shape[1] > _WIDE else rows.astype(np.float64, copy=False))


def in_units(distances: np.ndarray, typical: float) -> np.ndarray:
    with np.errstate(over="ignore"):  # The kernel takes an infinite distance as any other large one.
        return np.multiply(distances, 1 / typical, out=np.empty(distances.shape, np.float32))
