"""Rows numbered by the part that they are in, such as their subject or their class."""

import numpy as np
import pandas as pd


def crossed(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """A code for each combination, from 0 in order of appearance."""
    for other in others:
        first = pd.factorize(first * (np.int64(other.max()) + 1) + other)[0]
    return first


def _strays(parts: np.ndarray, values: np.ndarray) -> np.ndarray:
    last = np.empty(parts.max() + 1, values.dtype)
    last[parts] = values
    return last[parts] != values


def determines(parts: np.ndarray, values: np.ndarray) -> bool:
    """Whether each part has only one of these values."""
    return not _strays(parts, values).any()


def share_within(parts: np.ndarray, values: np.ndarray) -> float:
    """Of the rows that share a part, the share whose part has only one of these values."""
    sizes, is_mixed = np.bincount(parts), np.bincount(parts, _strays(parts, values)) > 0
    return 1 - sizes[is_mixed].sum() / max(1, sizes[sizes > 1].sum())


def are_bands(parts: np.ndarray, values: np.ndarray) -> bool:
    """Whether there are several parts, each with a range of values to itself. Part -1 is unknown."""
    is_known = (parts >= 0) & np.isfinite(values)
    ranges = pd.Series(values[is_known]).groupby(parts[is_known]).agg(["min", "max"]).sort_values("min")
    return len(ranges) > 1 and bool((ranges["min"].to_numpy()[1:] > ranges["max"].to_numpy()[:-1]).all())
