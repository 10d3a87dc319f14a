"""Figures that come from sorting: each column's AUC, and one p-value for several."""

import numpy as np


def column_aucs(columns: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """All three are (columns, rows); the last two are the rows' weights on each side. Ties count half."""
    is_known = ~np.isnan(columns)
    columns = np.where(is_known, columns, np.inf)  # Blanks would put NumPy's sort on its slow path.
    order = columns.argsort(axis=1) + np.arange(0, columns.size, columns.shape[1])[:, None]
    columns, positives, negatives = (
        one.take(order) for one in (columns, positives * is_known, negatives * is_known)
    )
    is_first = np.ones(columns.shape, dtype=bool)
    is_first[:, 1:] = columns[:, 1:] != columns[:, :-1]
    passed = negatives.cumsum(axis=1)
    below, up_to = passed - negatives, passed
    if not is_first.all():
        below = np.maximum.accumulate(below * is_first, axis=1)
        up_to = np.minimum.accumulate(
            np.where(np.roll(is_first, -1, axis=1), passed, np.inf)[:, ::-1], axis=1
        )[:, ::-1]
    with np.errstate(invalid="ignore"):
        return np.vecdot(positives, below + up_to) / (2 * positives.sum(axis=1) * passed[:, -1])


def simes(p: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each owner in turn, one p-value for all its tests by Simes's rule, and the position of its best."""
    order = np.lexsort((p, owners))
    _, starts, sizes = np.unique(owners[order], return_index=True, return_counts=True)
    ranks = 1 + np.arange(len(p)) - starts.repeat(sizes)
    return np.minimum.reduceat(p[order] * sizes.repeat(sizes) / ranks, starts), order[starts]
