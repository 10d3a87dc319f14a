"""Squared distances between prepared rows, in the unit that gamma is measured against."""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import extending, types

from siftvote.core.jit import ORDERED_MATH, kernel

_WIDE, _LONG, _BLOCK_COLUMNS = 2000, 1000, 384


def _from_blas(name: str) -> Any:
    """Called by name and not by address, so that callers can be cached. Numba's `dot` does double work."""
    add_symbol(f"siftvote_{name}", extending.get_cython_function_address("scipy.linalg.cython_blas", name))
    return types.ExternalFunction(f"siftvote_{name}", types.void(*[types.uintp] * 10))


_SSYRK, _DSYRK = _from_blas("ssyrk"), _from_blas("dsyrk")
_LETTERS = np.frombuffer(b"UT", np.uint8)


def some_rows(distances: np.ndarray) -> np.ndarray:
    return distances[:: 1 + len(distances) // 100]


@kernel(fastmath=ORDERED_MATH)
def _fill_distances(rows: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    """Of the rows times `factors`, in the precision of `out`, by blocks of columns that stay in cache."""
    n_rows, width = len(rows), min(rows.shape[1], _BLOCK_COLUMNS)
    block, own = np.empty((n_rows, width), out.dtype), np.empty(max(n_rows, 2), out.dtype)
    sizes, limit = np.empty(3, np.int32), 1e15 if out.itemsize == 4 else np.inf
    for start in range(0, rows.shape[1], width):
        n_columns, scales = min(width, rows.shape[1] - start), factors[start:]
        for i in range(n_rows):
            row = rows[i][start:]
            for j in range(n_columns):
                block[i, j] = min(max(row[j] * scales[j], -limit), limit)
        sizes[0], sizes[1], sizes[2], own[0], own[1] = n_rows, n_columns, width, 1, start > 0
        # Numba frees an array after its last use, but the next turn of the loop keeps these alive.
        letters, n, one = _LETTERS.ctypes.data, sizes.ctypes.data, own.ctypes.data
        given = (letters, letters + 1, n, n + 4, one, block.ctypes.data, n + 8, one + out.itemsize)
        if out.itemsize == 4:
            _SSYRK(*given, out.ctypes.data, n)
        else:
            _DSYRK(*given, out.ctypes.data, n)
    for i in range(n_rows):
        own[i] = out[i, i]
        for j in range(i + 1):
            out[i, j] = out[j, i] = max(own[i] + own[j] - 2 * out[i, j], 0)


@kernel(fastmath=ORDERED_MATH)
def typical_distance(distances: np.ndarray, rows: np.ndarray) -> float:
    """A geometric mean of the rows' mean squared distances, so that a few outliers do not set the scale."""
    total, n_sampled = 0.0, 0
    for place in range(0, len(rows), 1 + len(rows) // 100):
        mean = 0.0
        for j in rows:
            mean += distances[rows[place], j]
        total, n_sampled = total + np.log(mean / max(len(rows) - 1, 1)), n_sampled + 1
    return np.exp(total / n_sampled) if total > -np.inf else 1.0


@kernel(fastmath=ORDERED_MATH)
def _fill_in_units(distances: np.ndarray, rows: np.ndarray, typical: float, out: np.ndarray) -> None:
    """The SVM's kernel takes a distance that overflows as any other large one."""
    for i in range(len(rows)):
        row, factor = distances[rows[i]], 1 / typical
        for j in range(len(rows)):
            out[i, j] = row[np.uint64(rows[j])] * factor


@kernel(fastmath=ORDERED_MATH)
def _fill_relative(
    rows: np.ndarray, factors: np.ndarray, every_row: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    for k in range(len(factors)):
        _fill_distances(rows, factors[k], scratch)
        _fill_in_units(scratch, every_row, typical_distance(scratch, every_row), out[k])


def precision_for(rows: np.ndarray) -> type:
    """Spectra need double precision for their faint bands. Very wide rows do not, nor many far apart."""
    is_single = rows.shape[1] > _WIDE
    if not is_single and len(rows) > _LONG and rows.dtype == np.float32:
        apart = distances_within(rows[:: len(rows) // 100].copy())[np.triu_indices(100, 1)]
        is_single = apart.min() > 0.05 * apart.mean()
    is_modest = is_single and (rows.dtype == np.float32 or 1e-6 < np.abs(rows[0]).max() < 1e6)
    return np.float32 if is_modest else np.float64


def _empty_distances(rows: np.ndarray) -> np.ndarray:
    return np.empty((len(rows), len(rows)), precision_for(rows))


def distances_within(rows: np.ndarray) -> np.ndarray:
    _fill_distances(rows, np.ones(rows.shape[1], np.float32), out := _empty_distances(rows))
    return out


def in_units(distances: np.ndarray, rows: np.ndarray, typical: float) -> np.ndarray:
    """Those among `rows`, in single precision and in units of the `typical` one."""
    _fill_in_units(distances, rows, typical, out := np.empty((len(rows), len(rows)), np.float32))
    return out


def relative_distances(rows: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """For each row of `factors`, the distances between the `rows` times those, in their own units."""
    out = np.empty((len(factors), len(rows), len(rows)), np.float32)
    _fill_relative(rows, factors, np.arange(len(rows)), _empty_distances(rows), out)
    return out
