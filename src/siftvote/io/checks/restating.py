"""Columns that restate the class, or follow from it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from siftvote.core.tallies import class_counts_by
from siftvote.data.value_kinds import of_assay
from siftvote.io.cells import count_measured, fold, has_fraction
from siftvote.io.checks.kinship import akin_columns, name_stems, outer_numeric
from siftvote.io.checks.leaks import CHANCE, NOMINAL_GAIN, NUMERIC_GAIN, LeakSearch
from siftvote.io.checks.sites import SITE
from siftvote.io.codes import are_bands, determines
from siftvote.io.names import name_words

# Beside so many numeric columns, text describes the design. In a wide assay, any blank may be a result.
_MANY_NUMBERS, _ASSAY, _WIDE_ASSAY, _ASSAY_ROWS = 20, 30, 200, 2000
_LARGE_CLASS, _FEW_CODES, _MUCH = 100, 10, 0.3
_NO_FINDING = {"wt", "wild type", "wildtype", "wild-type", "neg", "negative", "absent", "no"}


def restating_columns(leaks: LeakSearch, target: str) -> dict[int, str]:
    """Each with the reason to leave it out. Some turn out to name subjects."""
    if not leaks.is_telling:
        return {}
    features = leaks.features
    is_assay = len(features.numeric) >= max(_MANY_NUMBERS, 2 * len(features.nominal))
    found = dict(_consequences(leaks, target)) | dict.fromkeys(_dummies(leaks), "the class as dummy columns")
    return found | {j: reason for j in leaks.candidates() if (reason := _nesting(leaks, j, is_assay))}


def _nesting(leaks: LeakSearch, j: int, is_assay: bool) -> str | None:
    """How a column's values repeat, merge or divide the classes, if that is a reason to leave it out."""
    codes, column = leaks.codes(j, leaks.rows), leaks.features.others.get(j)
    is_text = isinstance(column, pd.Categorical)
    if determines(leaks.y, codes) or determines(codes, leaks.y):
        every, y = leaks.codes(j, leaks.all_rows), leaks.labels.codes[leaks.all_rows].astype(np.int64)
        n_values, n_classes = (int(np.count_nonzero(np.bincount(one))) for one in (every, y))
        if n_values > 1 and every.all() and determines(y, every):
            if n_values == n_classes:
                return "the class under another name"
            if is_text and is_assay:
                return "a grouping of the classes"
        elif determines(every, y):
            if is_text and max(10, 2 * n_classes, len(y) // 10) <= n_values and np.mean(every > 0) > 0.9:
                return "a subject's identifier"
            # Numbers that take turns between the classes are labels too, as those of a field's strips are.
            is_label = is_text or (n_values <= _FEW_CODES and every.all() and not are_bands(y, every))
            is_site = is_text and SITE.fullmatch(name_words(leaks.features.columns.names[j]))
            if is_label and (is_assay or is_site) and 3 * n_values <= len(y):
                return "a division of the classes"
    if not (isinstance(column, pd.Categorical) and _shares_a_class(leaks, column)):
        return None
    is_nested = determines(leaks.y, codes) or leaks.gain(codes) >= NOMINAL_GAIN
    return "a grouping of the classes" if is_assay or is_nested else None


def _shares_a_class(leaks: LeakSearch, column: pd.Categorical) -> bool:
    """Whether a category has a class's name and just its rows, as QC does in a column of sample types."""
    codes, names = column.codes[leaks.rows], list(map(fold, column.categories))
    return len(leaks.classes) + len(names) > 4 and any(
        fold(name) in names and ((codes == names.index(fold(name))) == (leaks.y == k)).all()
        for k, name in enumerate(leaks.classes)
        if not name.isdecimal()
    )


def _dummies(leaks: LeakSearch) -> Iterator[int]:
    """Neighbouring columns of 0 and 1 that mark no row twice, and together say each row's class."""
    numbers, ends = leaks.features.columns.numbers, outer_numeric(leaks.features)
    ends = ends[np.isin(numbers[ends, leaks.rows[0]], (0, 1))]  # One row rules out most measurements.
    values = numbers[np.ix_(ends, leaks.rows)]
    is_pure = ((marks := values == 1) | (values == 0)).all(axis=1)
    is_pure[is_pure] = [len(np.unique(leaks.y[own])) == 1 for own in marks[is_pure]]
    ends, marks = ends[is_pure], marks[is_pure]
    for run in np.split(np.arange(len(ends)), np.flatnonzero(np.diff(ends) > 1) + 1):
        n_marks = marks[run].sum(axis=0)
        # One class may be the reference, which has no column.
        if len(run) > 1 and n_marks.max() == 1 and len(np.unique(leaks.y[n_marks == 0])) <= 1:
            yield from ends[run].tolist()


def _design_columns(leaks: LeakSearch) -> list[int]:
    """The text beside an assay, but for traits and findings, which may be true markers."""
    table, nominal = leaks.features.columns, leaks.features.nominal
    if len(leaks.all_rows) > _ASSAY_ROWS or count_measured(table.numbers) < max(_ASSAY, 4 * len(nominal)):
        return []
    return [
        j
        for j, column in nominal.items()
        if of_assay([table.names[j]])[0] and _NO_FINDING.isdisjoint(map(fold, column.categories[:20]))
    ]


def _consequences(leaks: LeakSearch, target: str) -> Iterator[tuple[int, str]]:
    """Columns with a state that one class alone has, as where a question is put only to the ill."""
    features, akin = leaks.features, akin_columns(leaks.features, target)
    suspects, is_wide = {*akin, *_design_columns(leaks)}, len(features.numeric) >= _WIDE_ASSAY
    for j in sorted({*akin, *leaks.candidates(), *([] if is_wide else leaks.sparse)}):
        states, numbers = leaks.codes(j, leaks.rows), features.columns.numbers[j, leaks.rows]
        if j in features.others or not (states.max() > _FEW_CODES or has_fraction(numbers).any()):
            is_by_class = (j in features.others or not is_wide) and _is_asked_of_one(leaks, states > 0)
        else:  # A quantity is blank, zero or more.
            states = (states > 0) * np.where(numbers == 0, 1, 2)
            is_sure = leaks.sizes.min() >= _LARGE_CLASS and not is_wide
            is_by_class = is_sure and leaks.gain(states == 2) >= NUMERIC_GAIN
        is_namesake = j in akin and name_stems(features.columns.names[j]) == name_stems(target)
        if is_namesake and are_bands(leaks.y, numbers):
            yield j, "the numbers that the classes were cut from"
        elif is_by_class or (j in suspects and _has_own_state(leaks, states)):
            yield j, "in a state that one class alone has"


def _has_own_state(leaks: LeakSearch, states: np.ndarray) -> bool:
    """Whether much of a class is in a state that no other has, beyond what chance explains."""
    table = class_counts_by(states, leaks.y, len(leaks.classes))
    is_own = (np.count_nonzero(table, axis=1) == 1) & (table @ leaks.log_shares < CHANCE)
    return bool((table[is_own] > _MUCH * leaks.sizes).any())


def _is_asked_of_one(leaks: LeakSearch, is_filled: np.ndarray) -> bool:
    filled = np.bincount(leaks.y[is_filled], minlength=len(leaks.classes))
    if np.ptp(filled / leaks.sizes) <= 0.5 or not leaks.is_beyond_chance(filled):
        return False
    return bool(np.count_nonzero(filled) == 1 or leaks.gain(is_filled) >= NOMINAL_GAIN)
