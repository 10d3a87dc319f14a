"""What a cell's text means: a number, a missing value or a word."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from siftvote.core.text import fold as fold
from siftvote.core.text import spelling_key
from siftvote.core.text import tidy as tidy

# MISSING is missing in any column. A MARKER is missing among numbers, but a category among words.
# So are BELOW and ABOVE, but among numbers they lie beyond the measuring range.
NUMBER, BLANK, MISSING, MARKER, BELOW, ABOVE, WORD = range(7)

MISSING_SPELLINGS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "?", "#N/A", "#NULL!")
NO_CYCLE = r"undet(ermined|\.)?|no ?c[tq]|no amp(lification)?"  # What a qPCR instrument writes for no signal.
_MARKER = (
    r"(?i)^([-–—.*]+|n\.?/?a\.?|nan|null|none|nil|missing|n/f|not (found|available)"  # noqa: RUF001
    r"|#[a-z/0]+[!?]|#n/[av]|#nv|" + NO_CYCLE + ")$"
)
_LIMIT = r" ?(lod|loq|[mi]?dl|ql|(the )?(detection limit|limit of (detection|quantification)))"
_BELOW = (
    r"(?i)^(n\.?[/ ]?[dq]\.?|not detected|non-?detect(ed)?|undetect(ed|able)|blq|oor ?<"
    rf"|(<=?|≤|b|below)? ?l?{_LIMIT})$"
)
_ABOVE = rf"(?i)^(((>=?|≥|above) ?[lu]?|(<|b|below)? ?u){_LIMIT}|oor ?>)$"
_SPELT_NUMBER = {
    ".": r"(?i)^[+-]?(((\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)$",
    ",": r"(?i)^[+-]?(((\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?|,\d+)(e[+-]?\d+)?|inf|infinity)$",
}
_NEGATIVE = (
    r"^(?:\([$€£]? ?([\d.,][^()$€£]*)[$€£]?\)|([\d.,][^-]*)-|-[$€£] ?(.+))$"  # As accountants write it.
)
_PROBE, _HIGHEST_CODE = 128, 10


def spell(value: Any) -> str:
    """A typed value as a text file would have it."""
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else repr(float(value))
    return "" if value is None else str(value)


def text_array(texts: Iterable[str | None]) -> pa.Array:
    return pa.array(list(texts), pa.large_string())


def has_fraction(numbers: np.ndarray) -> np.ndarray:
    return np.abs(np.modf(numbers)[0]) > 0


def count_distinct(values: np.ndarray) -> np.ndarray:
    """How many different numbers each column of a (rows, columns) array has, and at least 1."""
    return (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0) + 1


def count_measured(numbers: np.ndarray) -> int:
    """How many of up to 5,000 columns hold more than small codes."""
    some = numbers[:: 1 + len(numbers) // 5000, :200]
    return int((has_fraction(some) | (np.abs(some) > _HIGHEST_CODE)).any(axis=1).sum())


def flags(mask: pa.Array) -> np.ndarray:
    return mask.to_numpy(zero_copy_only=False)


def categorical(codes: np.ndarray, spellings: Iterable[str | None], ordered: bool = False) -> pd.Categorical:
    """Codes into `spellings`, merging equal ones. An empty spelling, like code -1, is missing."""
    position: dict[str, int] = {}
    new = [position.setdefault(text, len(position)) if text else -1 for text in spellings]
    return recoded(codes, new, pd.Index(list(position), dtype=str), ordered)


def recoded(codes: np.ndarray, new: ArrayLike, levels: pd.Index, ordered: bool = False) -> pd.Categorical:
    """Codes renumbered to their places in `new`. Code -1 stays missing."""
    narrow = np.append(new, -1).astype(np.min_scalar_type(-len(levels) - 2))
    return pd.Categorical.from_codes(
        narrow[codes], dtype=pd.CategoricalDtype(levels, ordered), validate=False
    )


def categories_of(cells: pa.Array) -> pd.Categorical:
    """Tidied cells as categories, in order of appearance."""
    encoded = cells.dictionary_encode()
    codes, distinct = encoded.indices.to_numpy(), encoded.dictionary
    if (
        not pc.all(pc.ascii_is_printable(distinct)).as_py()
        or pc.any(pc.match_substring_regex(distinct, "^ | $")).as_py()
    ):
        return categorical(codes, map(tidy, distinct.to_pylist()))
    is_filled = flags(pc.not_equal(distinct, ""))
    levels = pd.Index(distinct.filter(is_filled).to_pandas(), dtype=str)
    return recoded(codes, np.where(is_filled, is_filled.cumsum() - 1, -1), levels)


def proven_decimal(cells: pa.Array, separator: str | None) -> str | None:
    """The decimal mark that most cells prove, "" if some could have either, or None if none has one."""
    if not pc.any(pc.match_substring_regex(cells, "[.,]")).as_py():
        return None
    cells = _bare(cells.unique())
    point, comma = (flags(pc.match_substring_regex(cells, _SPELT_NUMBER[mark])) for mark in ".,")
    # "1,3" and "2,4" in a comma-separated file are the options that a respondent ticked.
    if separator == "," and all(
        re.fullmatch(r"[1-9],[1-9]|20\d\d,20\d\d", one) and operator.lt(*one.split(","))
        for one in cells.filter(comma & ~point)[:50].to_pylist()
    ):
        comma &= point
    if (point != comma).any():
        return "," if comma.sum() > point.sum() else "."
    return "" if (point & flags(pc.match_substring_regex(cells, "[.,]"))).any() else None


def parse_numbers(cells: pa.Array, decimal: str = ".") -> tuple[np.ndarray, np.ndarray]:
    """Each cell's number, or NaN, and its kind."""
    probe = cells.take(np.linspace(0, len(cells) - 1, min(_PROBE, len(cells))).astype(np.intp))
    is_varied = 4 * len(probe.unique()) > _PROBE and _plain(probe, decimal)
    return (_plain(cells, decimal) if is_varied else None) or _by_distinct(cells, decimal)


def _by_distinct(cells: pa.Array, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    encoded = cells.dictionary_encode()
    distinct = encoded.dictionary
    is_bare = distinct.buffers()[2].size and _ends_in_digit(distinct).all()
    values, kinds = (_plain(distinct, decimal) if is_bare else None) or _spelt(distinct, decimal)
    codes = encoded.indices.to_numpy()
    return values.take(codes), kinds.take(codes)


def _ends_in_digit(cells: pa.Array) -> np.ndarray:
    _, offsets, letters = cells.buffers()
    ends = np.frombuffer(offsets, np.int64)[cells.offset : cells.offset + len(cells) + 1]
    last = np.frombuffer(letters, np.uint8).take(ends[1:] - 1)
    return (last >= ord("0")) & (last <= ord("9")) & (ends[1:] > ends[:-1])


def _plain(cells: pa.Array, decimal: str) -> tuple[np.ndarray, np.ndarray] | None:
    """The quick way, if every cell that ends in a digit is a bare number."""
    bare = _ends_in_digit(cells)
    is_all_bare = bare.all()
    digits = cells if is_all_bare else cells.filter(bare)
    if decimal == ",":
        if pc.any(pc.match_substring(digits, ".")).as_py():
            return None
        digits = pc.replace_substring(digits, ",", ".")
    try:
        numbers = flags(digits.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    kinds = np.full(len(cells), NUMBER, np.uint8)
    if is_all_bare:
        return numbers, kinds
    values = np.empty(len(cells))
    values[bare] = numbers
    values[~bare], kinds[~bare] = _by_distinct(cells.filter(~bare), decimal)
    return values, kinds


def _bare(cells: pa.Array) -> pa.Array:
    """Cells without padding, currency signs or typographic forms of digits, spaces and minus."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")
    return pc.utf8_trim(cells, " \t\r\n\0$€£")


def _spelt(cells: pa.Array, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    bare = _bare(cells)
    bare = pc.replace_substring_regex(bare, _NEGATIVE, r"-\1\2\3")
    digits = pc.utf8_rtrim(bare, " %")
    numeric = flags(pc.match_substring_regex(digits, _SPELT_NUMBER[decimal]))
    digits = digits.filter(numeric)
    for thousands in " '" + ("," if decimal == "." else "."):
        digits = pc.replace_substring(digits, thousands, "")
    values = np.full(len(cells), np.nan)
    values[numeric] = flags(pc.utf8_ltrim(pc.replace_substring(digits, ",", "."), "+").cast(pa.float64()))
    others = pc.utf8_trim(pc.utf8_trim_whitespace(cells.filter(~numeric)), "\0")
    tests = [
        pc.equal(others, ""),
        pc.is_in(others, text_array(MISSING_SPELLINGS)),
        *(pc.match_substring_regex(others, pattern) for pattern in (_MARKER, _BELOW, _ABOVE)),
    ]
    kinds = np.full(len(cells), NUMBER, np.uint8)
    kinds[~numeric] = np.select([flags(test) for test in tests], [BLANK, MISSING, MARKER, BELOW, ABOVE], WORD)
    return values, kinds


def look_alikes(spellings: Iterable[str], key: Callable[[str], str] = spelling_key) -> list[list[str]]:
    """Sets of spellings that differ only in case, spacing or a closing stop or ".0"."""
    by_key = defaultdict(list)
    for spelling in spellings:
        by_key[key(spelling)].append(spelling)
    return [alike for alike in by_key.values() if len(alike) > 1]
