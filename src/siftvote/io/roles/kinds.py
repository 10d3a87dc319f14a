"""Deciding whether a feature column holds numbers, categories or dates."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.io.cells import (
    BELOW,
    MARKER,
    MISSING,
    MISSING_SPELLINGS,
    NUMBER,
    WORD,
    categorical,
    parse_numbers,
    recoded,
    text_array,
)
from siftvote.io.columns import Columns
from siftvote.io.formats.value_labels import without_non_answers
from siftvote.io.names import Names, as_list, comma_list, split_at
from siftvote.io.roles.limits import is_readable, read_bounds

_ISO_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?([ T]\d\d?:\d\d.*)?")
_OTHER_DATE = re.compile(
    r"\d\d?([-/.])\d\d?\1\d\d(\d\d)?( \d\d?:\d\d.*)?|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(\d\d)?"
    r"|[A-Za-z]{3,9}\.? \d\d?(st|nd|rd|th)?, \d{4}"
)
_NUMBER_LIKE = re.compile(r"[-+]?\d[\d., ]*")
_LIST = re.compile(r"\d+(,(\d\d?|\d{4})){2,}")  # The choices that a respondent ticked.
_CODE = re.compile(r"\d*[A-Za-z]+\d\w*")
_SLIP = re.compile(r"[.,]{2}|[.,]$|^\d+([.,])\d\d?\1\d+$")  # No number under either mark.
_NO_DATE = {".", "-", "na", "no", "No", "none", "None", "unknown", "Unknown"}
_STRAY_SHARE, _SLIP_SHARE = 0.1, 0.1
_FEW_CODES, _FEW_COLUMNS = 12, 50

Orders = Names | Mapping[str, Iterable[Any]]


@dataclass(eq=False)
class Features:
    """Candidate columns. `others` has those that are not numbers, by their position in `columns`."""

    columns: Columns
    chosen: np.ndarray
    others: dict[int, Any] = field(default_factory=dict)
    stray_words: set[str] = field(default_factory=set)
    bounds: dict[int, list[str]] = field(default_factory=dict)  # Each column's cells such as ">20".
    identifiers: list[int] = field(default_factory=list)  # Those that were left out, and may be subjects.
    unclear_dates: list[int] = field(default_factory=list)

    @property
    def numeric(self) -> np.ndarray:
        mask = self.chosen.copy()
        mask[list(self.others)] = False
        return np.flatnonzero(mask)

    @property
    def nominal(self) -> dict[int, pd.Categorical]:
        return {
            j: one for j, one in self.others.items() if self.chosen[j] and isinstance(one, pd.Categorical)
        }

    def frame(self, order: np.ndarray, names: list[str]) -> pd.DataFrame:
        """The columns at the positions `order`, under `names`."""
        if len(order) <= _FEW_COLUMNS:  # One block would be a copy, which is dear in a tall table.
            by_name = {
                name: self.others.get(j, self.columns.numbers[j])
                for name, j in zip(names, order.tolist(), strict=True)
            }
            return pd.DataFrame(by_name, copy=False)
        is_other = np.isin(order, list(self.others))
        plain, numbers = order[~is_other], self.columns.numbers
        is_run = len(plain) and (np.diff(plain) == 1).all()
        block = numbers[plain[0] : plain[-1] + 1] if is_run else numbers[plain]
        frame = pd.DataFrame(block.T, columns=np.flatnonzero(~is_other), copy=False)
        if is_other.any():
            rest = pd.DataFrame({k: self.others[order[k]] for k in np.flatnonzero(is_other).tolist()})
            frame = pd.concat([frame, rest], axis=1).sort_index(axis=1)
        frame.columns = pd.Index(names)
        return frame


def missing_words(missing: list[str] | None) -> set[str]:
    return set(MISSING_SPELLINGS if missing is None else missing)


def missing_option(missing: Names, columns: Columns) -> list[str] | None:
    """The user's spellings. Where numbers have a decimal comma, -9,9 is one of them and not two."""
    has_comma = columns.style.get("decimal") == ","
    if missing is None:
        return None
    return comma_list(missing, lambda text: has_comma and bool(re.fullmatch(r"-?\d+,\d+", text)))


def blank_codes(columns: Columns, missing: list[str] | None) -> None:
    """Make the user's spellings missing where they would be numbers, as -999 and "n.d." would."""
    codes, meanings = parse_numbers(text_array(word.replace(",", ".") for word in missing or []))
    if missing and ((meanings >= BELOW) & (meanings < WORD)).any():
        for j in np.flatnonzero(columns.kinds.max(axis=1) >= BELOW).tolist():
            columns.kinds[j, columns.spelling(j).isin(missing) & (columns.kinds[j] >= BELOW)] = MISSING
    if len(codes := codes[~np.isnan(codes)]) and (blanked := np.isin(columns.numbers, codes)).any():
        columns.numbers[blanked] = np.nan
        by_column = blanked.sum(axis=1)
        where = listing((f"{columns.names[j]} ({by_column[j]:,})" for j in np.flatnonzero(by_column)), 10)
        columns.notes.append(f"Cells with a code of `missing` count as missing in {where}.")


def type_features(
    columns: Columns,
    chosen: np.ndarray,
    nominal: np.ndarray,
    orders: dict[int, list[str]],
    missing: list[str] | None,
    numeric: np.ndarray | bool = False,
) -> Features:
    features, gaps = Features(columns, chosen), missing_words(missing)
    marked = nominal.copy()
    marked[[*orders, *columns.declared]] = True
    worst = columns.kinds.max(axis=1)
    has_numbers = columns.kinds.min(axis=1) == NUMBER
    for j in np.flatnonzero(chosen & numeric).tolist():
        answers = without_non_answers(columns, j, columns.spelling(j))
        _keep_words(features, j, set(answers[columns.kinds[j] == WORD].dropna()), gaps)
    is_doubtful = marked | (worst == WORD) | ((worst >= MARKER) & ~has_numbers)
    for j in np.flatnonzero(chosen & is_doubtful & np.logical_not(numeric)).tolist():
        if j in columns.declared:
            is_dates = isinstance(columns.declared[j], pd.DatetimeIndex)
            column = (
                columns.declared[j]
                if is_dates and not nominal[j]
                else without(columns.spelling(j), set(missing or ()))
            )
        elif not marked[j] and _is_numeric(features, j, gaps):
            continue
        else:
            column = without(columns.spelling(j), gaps)
            if columns.names[j] not in columns.codes:  # Value labels come in the order of their codes.
                column = _sorted(column, by_number=worst[j] < MARKER)
            if not marked[j] and (dates := as_dates(column)) is not None:
                column = dates
            elif not marked[j] and _all_match(_OTHER_DATE, without(column, _NO_DATE)):
                features.unclear_dates.append(j)
        if j in orders and isinstance(column, pd.Categorical):
            column = column if orders[j] else without_non_answers(columns, j, column)
            column = _ordered(column, orders[j], columns.names[j], j in columns.declared or worst[j] < MARKER)
        features.others[j] = column
    return features


def without(column: pd.Categorical, gaps: set[str]) -> pd.Categorical:
    levels = column.categories.tolist()
    if gaps.isdisjoint(levels):
        return column
    return categorical(column.codes, (None if level in gaps else level for level in levels), column.ordered)


def _sorted(column: pd.Categorical, by_number: bool) -> pd.Categorical:
    levels = column.categories.to_numpy(dtype=object)
    if len(levels) > 10_000:  # An identifier: not worth the sorting.
        return column
    keys = parse_numbers(text_array(level.replace(",", ".") for level in levels))[0] if by_number else levels
    order = np.argsort(keys, kind="stable")
    return recoded(column.codes, np.argsort(order), column.categories[order])


def _all_match(pattern: re.Pattern[str], column: pd.Categorical) -> bool:
    return len(column.categories) > 0 and all(map(pattern.fullmatch, column.categories))


def as_dates(column: pd.Categorical) -> pd.DatetimeIndex | None:
    """The column as dates if every cell is one, written year first."""
    if not _all_match(_ISO_DATE, column := without(column, _NO_DATE)):
        return None
    dates = pd.to_datetime([*column.categories, ""], format="ISO8601", errors="coerce", utc=True)
    return None if dates[:-1].hasnans else dates.tz_localize(None)[column.codes]


def _is_numeric(features: Features, j: int, gaps: set[str]) -> bool:
    """Whether a column with words in it is numeric all the same. If so, its words are remembered."""
    columns = features.columns
    if columns.kinds[j].min() > NUMBER and columns.kinds[j].max() == WORD:
        return False
    values, rows = columns.numbers[j], np.flatnonzero(columns.kinds[j] == WORD)
    values = values[np.isfinite(values)]
    spelling = columns.spelling(j)
    if not len(values):  # One marker throughout, such as <LOD. Two, such as - and None, are categories.
        return len({*spelling.dropna().unique()} - gaps) < 2
    uses = np.bincount(spelling.codes[rows][spelling.codes[rows] >= 0], minlength=len(spelling.categories))
    words = dict(zip(spelling.categories[uses > 0], uses[uses > 0], strict=True))
    strays = {word: times for word, times in words.items() if word not in gaps}
    n_strays = sum(strays.values())
    is_measured = bool((values % 1).any()) or len(pd.unique(values)) > _FEW_CODES
    unread = [word for word in strays if not is_readable(word)]
    n_codes, n_lists = (len(list(filter(form.fullmatch, unread[:99]))) for form in (_CODE, _LIST))
    if n_lists > 1 or ((n_lists or n_codes > _FEW_CODES) and not (values % 1).any()):
        return False
    is_slip = n_strays <= _SLIP_SHARE * len(values) and all(map(_SLIP.search, unread))
    if unread and all(map(_NUMBER_LIKE.fullmatch, unread)) and (values % 1).any() and not is_slip:
        raise SiftvoteError(
            f"Column {columns.names[j]!r} has {unread[0]!r}, which is no number with "
            f"the decimal mark {columns.decimal_mark(j)!r}. Correct it, or mark it as nominal."
        )
    if not is_measured and any(re.search(r"\d", word) for word in strays):  # Counts that end in "3+".
        return False
    is_few = n_strays <= max(_STRAY_SHARE * (n_strays + len(values)), min(2, len(values) / 2))
    is_one_kind = len(unread) <= (3 if n_strays < len(values) else 1)
    if is_few or (is_measured and is_one_kind):
        _keep_words(features, j, set(words), gaps)
        return True
    return False


def _keep_words(features: Features, j: int, words: set[str], gaps: set[str]) -> None:
    """Read those of a numeric column's words that give a number. The others are missing in new files too."""
    features.bounds[j] = read_bounds(features.columns, j, words - gaps)
    features.stray_words |= words - {*features.bounds[j]}


def parse_orders(columns: Columns, ordinal: Orders) -> dict[int, list[str]]:
    """Ordinal columns, each with its categories in order where given, as in "size=S<M<L"."""
    if isinstance(ordinal, Mapping):
        return {columns.require(name): as_list(levels) for name, levels in ordinal.items()}
    orders: dict[int, list[str]] = {}
    for choice in (part for item in as_list(ordinal) for part in re.split(r",\s*(?=[^,=<]+=)", item)):
        name, equals, levels = choice.partition("=")
        if equals and columns.find(choice) is None:
            j = columns.require(name)
            orders[j] = split_at("<", levels, set(columns.spelling(j).categories).__contains__)
        else:
            orders |= {j: [] for j in np.flatnonzero(columns.choose(choice)).tolist()}
    return orders


def _ordered(column: pd.Categorical, order: list[str], name: str, has_own_order: bool) -> pd.Categorical:
    if not order and has_own_order:
        return column.as_ordered()
    if unplaced := [level for level in column.remove_unused_categories().categories if level not in order]:
        raise SiftvoteError(
            f"The ordinal column {name!r} has no place in its order for {listing(unplaced)}. "
            f"Give every category, lowest first, as in '{name}=low<middle<high'."
        )
    return column.set_categories(list(dict.fromkeys(order)), ordered=True)
