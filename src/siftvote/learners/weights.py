"""Leaving out rows that have no weight."""

from typing import Any

import numpy as np

from siftvote.data.table import Table, take_rows


def rows_with_weight(weights: np.ndarray, *parts: Any) -> tuple[Any, ...]:
    """Each of `parts` (a table, an array or None) without the rows whose weight is zero."""
    if weights.all():
        return parts
    used = np.flatnonzero(weights)
    return tuple(take_rows(part, used) for part in parts)


def counted_rows(
    table: Table, codes: np.ndarray, weights: np.ndarray
) -> tuple[Table, np.ndarray, np.ndarray]:
    """The rows that have weight, with weights that count as repeats.

    Weights that average under 1 are scaled up to it: shares that sum to 1 would read as a single row.
    """
    table, codes, weights = rows_with_weight(weights, table, codes, weights)
    return table, codes, weights / min(weights.mean(), 1.0)
