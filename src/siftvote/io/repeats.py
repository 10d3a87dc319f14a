"""Subjects: reading them from ids, and noticing rows that are nearly alike."""

import re

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.io.cells import look_alikes

CONSEQUENCE = "Rows of one subject on both sides of a split make the accuracy too high."
_MOST_REPLICATES = 12
_MOST_ROWS, _MOST_COLUMNS, _QUERIES = 5000, 400, 200
# In fewer dimensions, close pairs are common by chance.
_FEWEST_COLUMNS = 8


def groups_from_ids(pattern: str, ids: np.ndarray) -> np.ndarray:
    """The part of each id that the pattern captures, or all that it matches, or ""."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise SiftvoteError(
            f"The groups option {pattern!r} is neither a column nor a pattern: {error}."
        ) from error
    found = (match and match[min(1, compiled.groups)] for match in map(compiled.search, ids))
    return np.array([subject or "" for subject in found], dtype=object)


def merged_subjects(groups: np.ndarray, notes: list[str], what: str = "Subjects") -> np.ndarray:
    """Subjects spelt alike as one. Taking two for one costs a little; taking one for two is a leak."""
    codes, spellings = pd.factorize(groups)
    if not (alike := look_alikes(spellings)):
        return groups
    notes.append(f"{what} that differ only in case or spacing count as one, such as {listing(alike[0])}.")
    first = {spelling: same[0] for same in alike for spelling in same}
    return np.array([first.get(spelling, spelling) for spelling in spellings], dtype=object)[codes]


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
        f"groups were given. {CONSEQUENCE} Name the subjects with the groups option."
    )
