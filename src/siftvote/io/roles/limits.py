"""Cells beyond an instrument's range, such as "<0.5" or "n.d.". Imputed, they would look typical."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from siftvote.core.errors import infinite_cell
from siftvote.core.text import count, listing
from siftvote.io.cells import ABOVE, BELOW, NUMBER, WORD, parse_numbers, text_array
from siftvote.io.columns import Columns

BOUND = re.compile(r"[<>≤≥]=? ?-?\d*[.,]?\d+(e[-+]?\d+)? ?%?", re.IGNORECASE)


def _below(limit: np.ndarray) -> np.ndarray:
    return limit - np.abs(limit) / 2


def bounds_in(columns: Columns, j: int) -> set[str]:
    """A column's cells such as "<0.05"."""
    if j in columns.declared:
        return set()
    return set(filter(BOUND.fullmatch, columns.spelling(j)[columns.kinds[j] == WORD].unique()))


def read_bounds(columns: Columns, j: int, words: Iterable[str]) -> list[str]:
    """Read those of `words` that are like "<1" as 0.5 and like ">20" as 20, and return them."""
    if not (words := sorted(filter(BOUND.fullmatch, words))):
        return []
    bare = text_array(word.lstrip("<>≤≥= ") for word in words)
    limits = parse_numbers(bare, columns.decimal_mark(j))[0]
    value_of = pd.Series(
        np.where([word[0] in "<≤" for word in words], _below(limits), limits), words
    ).dropna()
    spelling = columns.spelling(j)
    found = np.append(value_of.reindex(spelling.categories).to_numpy(), np.nan)[spelling.codes]
    rows = np.flatnonzero(~np.isnan(found))
    columns.numbers[j, rows], columns.kinds[j, rows] = found[rows], NUMBER
    return value_of.index.tolist()


def measured_range(columns: Columns, numeric: np.ndarray) -> np.ndarray:
    """The lowest and highest number of the `numeric` columns, by column. Infinity is refused."""
    ranges = np.full((len(columns.names), 2), np.nan)
    for part in [slice(j, j + 1) for j in numeric] if len(numeric) < 100 else [slice(None)]:
        ranges[part] = np.transpose([end.reduce(columns.numbers[part], axis=1) for end in (np.fmin, np.fmax)])
    for j in numeric[np.isinf(ranges[numeric]).any(axis=1)]:
        raise infinite_cell(columns.names[j], int(np.isinf(columns.numbers[j]).argmax()))
    return ranges


def place_beyond_range(columns: Columns, numeric: np.ndarray, ranges: np.ndarray) -> list[str]:
    """Give numbers to the cells such as "<LOD" in the `numeric` columns, and say so."""
    notes = []
    marked = columns.kinds.max(axis=1)[numeric] >= BELOW
    numeric, (lowest, highest) = numeric[marked], ranges[marked].T
    for kind, values, meaning in [
        (BELOW, np.nan_to_num(_below(lowest)), "below the detection limit count as half of the lowest"),
        (ABOVE, highest, "above the measuring range count as the highest"),
    ]:
        which, rows = np.nonzero(columns.kinds[numeric] == kind)
        if len(rows):
            columns.numbers[numeric[which], rows] = values[which]
            where = listing(columns.names[j] for j in numeric[np.unique(which)])
            notes.append(
                f"Cells {meaning} measured value: {count(len(rows), 'cell')}, such as "
                f"{columns.spelling(numeric[which[0]])[rows[0]]!r}, in {where}."
            )
    return notes
