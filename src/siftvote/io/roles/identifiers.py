"""Finding the columns that name samples or subjects, and so are not features."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.io.cells import WORD, has_fraction
from siftvote.io.names import name_words
from siftvote.io.roles.kinds import Features

_SUBJECT = "subject|patient|participant|donor|animal|mouse|person|individual|respondent|customer|user"
_SAMPLE = "sample|specimen|case|record|row|obs|observation|instance|serial|passenger|run|injection"
_SUFFIX = " ?(id|no|nr|num|number|name|code|index|order|#)"
# Names by how surely they mean an identifier: at any size, with many values, or only if each row differs.
_SURE_NAME = re.compile(rf"({_SUBJECT}){_SUFFIX}|id")
_LIKELY_NAME = re.compile(
    rf"{_SUBJECT}|sample|specimen|({_SAMPLE}){_SUFFIX}|(.* )?(id|uid|uuid|barcode)|id [a-z ]+"
)
_POSSIBLE_NAME = re.compile(rf"{_SAMPLE}|idx|index|no|nr|#|name|column 1|unnamed 0|index level \d")
_WORTH_A_LOOK = re.compile(rf"(?i){_SUBJECT}|{_SAMPLE}|id|index|no|nr|#|name|barcode|^column 1$")
# Shorter runs of rising numbers occur by chance, and many such columns are ranks or counts.
_SHORTEST_RUN, _SHORTEST_UNEVEN_RUN, _MOST_COUNTERS = 8, 20, 3
_MEASURE = re.compile(r"\b(age|weight|height|dose|score|bmi)\b")
_LONGEST_NAME = 50
_HEAD_ROWS = 32


@dataclass
class Identifier:
    """A column to leave out. `merit` ranks it as the rows' names, and is 0 if it cannot serve."""

    column: int
    reason: str
    merit: int = 0
    repeats: bool = False


def find_identifiers(features: Features) -> list[Identifier]:
    names, nominal = features.columns.names, features.nominal
    words = {
        j: name_words(name)
        for j, name in enumerate(names)
        if _WORTH_A_LOOK.search(name) and name.isascii() and features.chosen[j]
    }
    found = {j: one for j in {*words, *nominal} if (one := _by_content(features, j, words.get(j, "")))}
    for j in _counters(features):
        found[j] = Identifier(j, "a running number", 2 + (j in found))
    for j in _subject_counters(features):
        found[j] = Identifier(j, "a running number of subjects", repeats=True)
    for j in features.unclear_dates:
        found[j] = Identifier(j, "dates not written as year-month-day")
    return [found[j] for j in sorted(found)]


def _by_content(features: Features, j: int, name: str) -> Identifier | None:
    """Text is an identifier if few rows share it. Whole numbers are only if the name says so too."""
    n_rows, column = features.columns.n_rows, features.others.get(j)
    is_text = isinstance(column, pd.Categorical)
    is_sure, is_likely = bool(_SURE_NAME.fullmatch(name)), bool(_LIKELY_NAME.fullmatch(name))
    is_possible = is_sure or is_likely or bool(_POSSIBLE_NAME.fullmatch(name))
    if column is None:
        values = features.columns.numbers[j][np.isfinite(features.columns.numbers[j])]
        if not is_possible or (values % 1).any():
            return None
        is_long = np.abs(values).max(initial=0) > 2**53  # Floats cannot tell such numbers apart.
        n_distinct = len(features.columns.spelling(j).categories if is_long else np.unique(values))
    elif isinstance(column, pd.Categorical) and (is_possible or len(column.categories) > min(20, n_rows / 2)):
        values = column.codes[column.codes >= 0]
        n_distinct = int(np.count_nonzero(np.bincount(values)))
    else:
        return None
    is_each = n_distinct > 0.9 * n_rows
    enough = 3 if is_sure else min(15, max(5, n_rows / 20)) if is_likely else np.inf
    is_named = n_distinct >= enough or (is_possible and is_each and (is_text or n_distinct == len(values)))
    is_scattered = is_text and (n_distinct > max(20, len(values) / 2) or (is_each and n_rows > 5))
    if not is_named and not is_scattered:
        return None
    if column is not None and np.mean([len(one) for one in column.categories[:100]]) > _LONGEST_NAME:
        return Identifier(j, "free text")
    cell_kinds = features.columns.kinds[j]
    if (
        not is_named
        and has_fraction(features.columns.numbers[j]).mean() > 0.25
        and (cell_kinds == WORD).any()
    ):
        example = features.columns.texts(j)[np.argmax(cell_kinds == WORD)]
        return Identifier(j, f"measurements mixed with text such as {example!r}")
    if is_each:
        return Identifier(j, "an identifier", 2 + 2 * is_text + is_named)
    if is_named:
        return Identifier(j, "an identifier", int(len(values) == n_rows), n_distinct < 0.95 * len(values))
    return Identifier(j, "an identifier or free text")


def _whole_heads(features: Features) -> tuple[np.ndarray, np.ndarray]:
    """The columns that start with whole numbers, and those numbers."""
    numeric = features.numeric
    head = features.columns.numbers[numeric, :_HEAD_ROWS]
    whole = ((head == np.floor(head)) & np.isfinite(head)).all(axis=1)
    return numeric[whole], head[whole]


def _counters(features: Features) -> list[int]:
    """Columns that number the rows: in the file's order, with small gaps, or shuffled, with none."""
    n_rows = features.columns.n_rows
    if n_rows < _SHORTEST_RUN:
        return []
    columns, head = _whole_heads(features)
    is_long = n_rows >= _SHORTEST_UNEVEN_RUN
    even, uneven, shuffled = [], [], []
    for j in columns[(np.diff(np.sort(head), axis=1) > 0).all(axis=1)].tolist():
        values = features.columns.numbers[j]
        if _MEASURE.search(name_words(features.columns.names[j])):
            continue
        steps = np.diff(values) * np.sign(values[1] - values[0])
        if (steps == steps[0]).all():
            even.append(j)
        elif is_long and (steps >= 1).all() and np.median(steps) <= 2 and not (steps % 1).any():
            # What is left of a numbering starts near 1 or has few gaps. Sorted measurements do neither.
            uneven += [j] if values.min() <= 10 or np.mean(steps == 1) >= 0.75 else []
        elif is_long and np.ptp(values) == n_rows - 1 and (np.diff(np.sort(values)) == 1).all():
            shuffled.append(j)
    return [j for found in (even, uneven, shuffled) if len(found) <= _MOST_COUNTERS for j in found]


def _subject_counters(features: Features) -> list[int]:
    """Columns that go 1, 1, 2, 2 and so on, with the same few rows for each of many numbers."""
    columns, head = _whole_heads(features)
    found = []
    for j in columns[
        np.isin(np.diff(head, axis=1), (0, 1)).all(axis=1) & (np.ptp(head, axis=1) > 1)
    ].tolist():
        values = features.columns.numbers[j]
        size = int((values == values[0]).sum())
        if (
            size > 1
            and len(values) >= 15 * size
            and (values == values[0] + np.arange(len(values)) // size).all()
        ):
            found.append(j)
    return found
