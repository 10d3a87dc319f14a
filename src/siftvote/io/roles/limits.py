"""Cells beyond an instrument's range, such as "<0.5" or "n.d.". Imputed, they would look typical."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from siftvote.core.errors import check_choice
from siftvote.core.text import count, listing
from siftvote.data.value_kinds import DOUBLINGS, KINDS, LOGS, are_spectra, decide_kind
from siftvote.io.cells import ABOVE, BELOW, MARKER, NO_CYCLE, NUMBER, WORD, parse_numbers, text_array
from siftvote.io.columns import Columns

BOUND = re.compile(r"[<>≤≥]=? ?-?\d*[.,]?\d+(e[-+]?\d+)? ?%?", re.IGNORECASE)
# A number typed with the other decimal mark, where that cannot mark thousands.
_TYPED = re.compile(r"-?\d+[.,](\d\d?|\d{4,})")


def is_readable(word: str) -> bool:
    return bool(BOUND.fullmatch(word) or _TYPED.fullmatch(word))


def _below(limit: np.ndarray) -> np.ndarray:
    return limit - np.abs(limit) / 2


def read_typed(columns: Columns, j: int) -> None:
    """Read the numbers that were typed with the other decimal mark."""
    if WORD in columns.kinds[j]:
        read_bounds(columns, j, filter(_TYPED.fullmatch, bounds_in(columns, j)))


def bounds_in(columns: Columns, j: int) -> set[str]:
    """A column's cells such as "<0.05"."""
    if j in columns.declared:
        return set()
    return set(filter(is_readable, columns.spelling(j)[columns.kinds[j] == WORD].unique()))


def read_bounds(columns: Columns, j: int, words: Iterable[str]) -> list[str]:
    """Read those of `words` that are like "<1" as 0.5, ">20" as 20 and "7,5" as 7.5, and return them."""
    if not (words := sorted(filter(is_readable, words))):
        return []
    mark = columns.decimal_mark(j)
    bare = (re.sub("[.,]", mark, word) if _TYPED.fullmatch(word) else word.lstrip("<>≤≥= ") for word in words)
    limits = parse_numbers(text_array(bare), mark)[0]
    value_of = pd.Series(
        np.where([word[0] in "<≤" for word in words], _below(limits), limits), words
    ).dropna()
    spelling = columns.spelling(j)
    found = np.append(value_of.reindex(spelling.categories).to_numpy(), np.nan)[spelling.codes]
    rows = np.flatnonzero(~np.isnan(found))
    columns.numbers[j, rows], columns.kinds[j, rows] = found[rows], NUMBER
    return value_of.index.tolist()


def measured_range(columns: Columns, numeric: np.ndarray) -> np.ndarray:
    """The lowest and highest number of the `numeric` columns, by column."""
    ranges = np.full((len(columns.names), 2), np.nan)
    for part in [slice(j, j + 1) for j in numeric] if len(numeric) < 100 else [slice(None)]:
        ranges[part] = np.transpose([end.reduce(columns.numbers[part], axis=1) for end in (np.fmin, np.fmax)])
    return ranges


def mark_infinity(columns: Columns, numeric: np.ndarray) -> None:
    """What a division by zero or the log of zero leaves lies beyond the measuring range."""
    for j in numeric[np.isinf(columns.numbers).any(axis=1)[numeric]]:
        numbers, rows = columns.numbers[j], np.isinf(columns.numbers[j])
        columns.kinds[j, rows], numbers[rows] = np.where(numbers[rows] > 0, ABOVE, BELOW), np.nan


def _without_cycle(columns: Columns, j: int) -> np.ndarray:
    """True for a column's cells such as "Undetermined"."""
    spelling = columns.spelling(j)
    return spelling.isin([word for word in spelling.categories if re.fullmatch(NO_CYCLE, word.lower())])


def settle_values(columns: Columns, measured: np.ndarray, given: str | None) -> str:
    """What the `measured` columns are, unless that is `given`, with a note."""
    check_choice("kind of values", given, [None, *KINDS])
    if (kind := given) is None:
        cells = columns.kinds[measured[:500], :5000]
        marked = measured[:500][(cells == MARKER).any(axis=1)][:20]
        has_words = (cells == BELOW).any() or any(_without_cycle(columns, j).any() for j in marked)
        kind = decide_kind(columns.numbers.T, np.array(columns.names, dtype=object), measured, has_words)
    if given or kind != "plain" or len(measured) > 1:
        advice = " If they are not, set `values`." * (given is None)
        is_curve = kind == "plain" and are_spectra(columns.numbers.T, measured)
        words = "spectra, which share one unit" if is_curve else KINDS[kind]
        columns.notes.append(f"The values are {'' if given else 'taken as '}{words}.{advice}")
    return kind


def place_beyond_range(
    columns: Columns, numeric: np.ndarray, ranges: np.ndarray, value_kind: str | None
) -> list[str]:
    """Give numbers to the cells such as "<LOD" in the `numeric` columns, and say so."""
    notes = []
    for j in numeric[(columns.kinds[numeric] == MARKER).any(axis=1)] if value_kind == "ct" else ():
        columns.kinds[j, _without_cycle(columns, j)] = BELOW
    marked = columns.kinds.max(axis=1)[numeric] >= BELOW
    numeric, (lowest, highest) = numeric[marked], ranges[marked].T
    below, words = np.nan_to_num(_below(lowest)), "half of the lowest"
    if value_kind == "ct":
        below, words = highest, "the highest"
    elif value_kind in LOGS:  # Half of a log would be far below the limit.
        below, words = np.nan_to_num(lowest - 1 / DOUBLINGS.get(value_kind, 1)), "just under the lowest"
    for kind, values, meaning in [
        (BELOW, below, f"below the detection limit count as {words}"),
        (ABOVE, highest, "above the measuring range count as the highest"),
    ]:
        which, rows = np.nonzero(columns.kinds[numeric] == kind)
        if len(rows):
            example = columns.texts(numeric[which[0]])[rows[0]] or "inf"  # Which a typed column has lost.
            columns.numbers[numeric[which], rows] = values[which]
            where = listing(columns.names[j] for j in numeric[np.unique(which)])
            notes.append(
                f"Cells {meaning} measured value: {count(len(rows), 'cell')}, such as "
                f"{example!r}, in {where}."
            )
    return notes
