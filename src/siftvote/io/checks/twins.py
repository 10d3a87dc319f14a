"""Noticing rows that are nearly alike, as repeated measures are."""

import numpy as np

from siftvote.core.notices import setting

CONSEQUENCE = "Rows of one subject on both sides of a split make the accuracy too high."
_MOST_REPLICATES = 12
_MOST_ROWS, _MOST_COLUMNS, _QUERIES = 5000, 400, 200
# In fewer dimensions, close pairs are common by chance.
_FEWEST_COLUMNS = 8


def twin_rows(numbers: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> str | None:
    """A warning if many rows have a neighbour far closer than the others. `numbers` is (columns, rows)."""
    if len(rows) < 2 * _MOST_REPLICATES or not len(columns):
        return None
    values = numbers[np.ix_(columns[:: -(-len(columns) // _MOST_COLUMNS)], rows[:_MOST_ROWS])]
    # Codes and counts repeat by nature: only measurements can show twins.
    distinct = (np.diff(np.sort(values[:, :200], axis=1), axis=1) > 0).sum(axis=1) + 1
    values = values[distinct >= max(8, min(200, len(rows)) / 8)]
    if len(values) < _FEWEST_COLUMNS / 2:
        return None
    with np.errstate(all="ignore"):
        values = np.nan_to_num(
            (values.T - np.nanmean(values, axis=1)) / np.nanstd(values, axis=1), posinf=0, neginf=0
        )
    queries = np.arange(0, len(values), -(-len(values) // _QUERIES))
    norms = np.einsum("ij,ij->i", values, values)
    squared = norms[queries, None] + norms - 2 * values[queries] @ values.T
    squared[np.arange(len(queries)), queries] = np.inf
    nearest, others = np.partition(squared, [0, 5], axis=1)[:, [0, 5]].T
    share = np.mean(nearest < 1e-9)
    if share < 0.2:
        share = np.mean(nearest < others / 9)
        if share < 0.4 or values.shape[1] < _FEWEST_COLUMNS:
            return None
    return (
        f"About {share:.0%} of the rows have a near-identical twin, which suggests repeated measures, and no "
        f"groups were given. {CONSEQUENCE} Name the subjects with `groups`."
    )


def repeats_warning(column: str | None, pattern: str | None) -> str:
    """For signs of subjects that were too doubtful to act on."""
    sign = f"Values of {column!r} repeat" if column else "Ids begin alike"
    return (
        f"{sign}, which suggests repeated measures, and no groups were given. {CONSEQUENCE} "
        f"If so, set {setting(groups=str(column or pattern))}."
    )
