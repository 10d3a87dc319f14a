"""The class column: which cells are labels, and how each is spelt."""

import re

import numpy as np
import pandas as pd

from siftvote.core.errors import unknown
from siftvote.core.notices import setting
from siftvote.core.text import listing
from siftvote.io.cells import (
    BLANK,
    MISSING_SPELLINGS,
    WORD,
    categorical,
    fold,
    look_alikes,
)
from siftvote.io.columns import Columns
from siftvote.io.names import Names, comma_list

_SMALLEST_CLASS, _FEW_CLASSES = 3, 16
_FEW_LEVELS = 5
_NAMES_CLASSES = re.compile(r"(?i)(?<![a-z])(class|label|group|type|category|cluster|code|id)(?![a-z])")
_NAMES_AMOUNT = re.compile(r"(?i)%|(?<![a-z])(age|percent(age)?|pct|conc(entration)?|ppm|[mnuµk]g)(?![a-z])")
NO_LABEL = re.compile(r"na|n\.a\.?|N\.A\.?|N/a|NAN|\.|-|#[A-Z/0]+[!?]")
_SPELLING_OF = {"integer": re.compile(r"0|-?[1-9][0-9]{0,17}"), "boolean": re.compile("True|False")}


def _sizes(labels: pd.Categorical) -> np.ndarray:
    """The number of rows in each category."""
    if len(labels.categories) > _FEW_CLASSES:
        return np.bincount(labels.codes + 1, minlength=len(labels.categories) + 1)[1:]
    return np.array([np.count_nonzero(labels.codes == k) for k in range(len(labels.categories))], int)


def read_labels(columns: Columns, j: int, missing: list[str] | None, warnings: list[str]) -> pd.Categorical:
    """Column j's labels, with the rows that have none missing."""
    labels = columns.spelling(j)
    levels = labels.categories.tolist()
    sizes = dict(zip(levels, _sizes(labels).tolist(), strict=True))
    gaps = set(missing or ())
    if missing is None and j not in columns.declared:
        gaps = set(MISSING_SPELLINGS).intersection(levels)
        typed = set(filter(NO_LABEL.fullmatch, levels[:5000]))
        is_result = any("+" in level for level in levels[:5000]) or 20 * sizes.get("-", 0) > len(labels)
        typed -= {"-"} if is_result else set()
        gaps |= typed if len(set(levels) - gaps - typed) > 1 else set()
        if sizes.get("NA", 0) >= _SMALLEST_CLASS and len(set(levels) - gaps) == 1:
            gaps.remove("NA")
            warnings.append("'NA' was taken as a class, since there is only one other.")
        # Among short codes it may be one more, as for North America.
        elif sizes.get("NA", 0) >= _SMALLEST_CLASS and any(
            len(one) == 2 and one.isupper() for one in {*levels} - gaps
        ):
            warnings.append(f"The label 'NA' counts as missing. For a class, set {setting(missing='?')}.")
    # A word that stands alone in its row is the title of a section.
    rows = np.flatnonzero(labels.isin([level for level in levels[:100] if sizes[level] == 1]))
    is_alone = (columns.kinds[:, rows] != BLANK).sum(axis=0) == 1
    gaps |= set(labels[rows[is_alone]]) if len(columns.names) > 2 and not columns.declared else set()
    meant: dict[str, str | None] = dict.fromkeys(gaps)
    for alike in look_alikes(level for level in levels[:5000] if level not in gaps and sizes[level]):
        commonest = max(alike, key=sizes.__getitem__)
        slips = [one for one in alike if sizes[one] < _SMALLEST_CLASS <= sizes[commonest]]
        meant |= dict.fromkeys(slips, commonest)
        if slips:
            warnings.append(f"The rare label {listing(slips)} was read as {commonest!r}.")
        if len(apart := [one for one in alike if one not in slips]) > 1:
            warnings.append(f"The labels {listing(apart)} look alike, but are kept as separate classes.")
    return categorical(labels.codes, (meant.get(level, level) if sizes[level] else None for level in levels))


def is_measurement(columns: Columns, j: int, gaps: list[str]) -> bool:
    """Whether a target holds numbers that are too many, or too scattered, to be the codes of classes."""
    is_known = ~np.isnan(numbers := columns.numbers[j])
    is_word = (columns.kinds[j] == WORD) & (columns.texts(j, gaps) != "" if gaps else True)
    if j in columns.declared or is_known.sum() < 9 * is_word.sum():
        return False
    values, sizes = np.unique(numbers[is_known], return_counts=True)
    if len(values) <= _FEW_LEVELS:
        return False
    if (values % 1).any() or len(values) > 0.75 * sizes.sum():
        return True
    if _NAMES_CLASSES.search(name := columns.names[j]):
        return False
    if _NAMES_AMOUNT.search(name) and values[-1] > 2 * _FEW_LEVELS:
        return True
    if len(values) <= 2 * _FEW_LEVELS:
        return False
    # Codes count up from 0 or 1. So may a score, but one of many steps is rare at its ends.
    counts_up = values[0] in (0, 1) and len(values) > 0.75 * values[-1] and sizes.mean() >= _SMALLEST_CLASS
    return not counts_up or (len(values) > 4 * _FEW_LEVELS and sizes.max() > 3 * sizes.min())


def label_type(spellings: list[str]) -> str:
    """The plainest type whose values print exactly as the file spells them."""
    return next((name for name, form in _SPELLING_OF.items() if all(map(form.fullmatch, spellings))), "text")


def typed_labels(labels: pd.Categorical, kind: str) -> np.ndarray:
    """Labels, none of them missing, as that type. One that does not fit it stays text."""
    is_used = _sizes(labels) > 0
    levels = labels.categories[is_used].tolist()
    fits = [kind != "text" and bool(_SPELLING_OF[kind].fullmatch(level)) for level in levels]
    values = [
        level if not fit else level == "True" if kind == "boolean" else int(level)
        for level, fit in zip(levels, fits, strict=True)
    ]
    return np.array(values, dtype=None if all(fits) else object)[is_used.cumsum() - 1][labels.codes]


def class_named(name: str, known: list[str]) -> str:
    """The class that the user means: of this spelling, or the only one that differs in just case."""
    near = [name] if name in known else [label for label in known if fold(label) == fold(name)]
    if len(near) != 1:
        raise unknown("class", name, known)
    return near[0]


def unwanted_classes(known: list[str], classes: Names, exclude_classes: Names) -> list[str]:
    def named(names: Names) -> set[str]:
        return {
            class_named(name, known) for name in comma_list(names, lambda one: fold(one) in map(fold, known))
        }

    kept = (named(classes) or set(known)) - named(exclude_classes)
    return [label for label in known if label not in kept]
