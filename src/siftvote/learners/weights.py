"""Leaving out rows that have no weight."""

import numpy as np

from siftvote.data.table import Table


def rows_with_weight(table: Table, codes: np.ndarray) -> tuple[Table, np.ndarray]:
    if table.roles.weight is None or table.roles.weight.all():
        return table, codes
    used = np.flatnonzero(table.roles.weight)
    return table.take(used), codes[used]


def counted_rows(table: Table, codes: np.ndarray) -> tuple[Table, np.ndarray, np.ndarray]:
    """The rows that have weight, with weights that count as repeats.

    Weights that average under 1 are scaled up to it: shares that sum to 1 would read as a single row.
    """
    table, codes = rows_with_weight(table, codes)
    weights = table.weights
    return table, codes, weights / min(weights.mean(), 1.0)
