"""Weka's ARFF, dense or sparse. SciPy's and liac-arff's readers refuse sparse rows, dates or weights."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from siftvote.core.errors import SiftvoteError
from siftvote.io.cells import WORD, categorical, flags, parse_numbers, text_array, tidy
from siftvote.io.columns import Columns, check_size

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)(.*)")
_SPECIAL = re.compile(r"""['"{%]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_DATES = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "H": "%H", "h": "%I",
    "m": "%M", "s": "%S", "S": "%f", "a": "%p", "E": "%a", "EEEE": "%A", "Z": "%z", "X": "%z", "z": "%Z",
    "y": "%Y", "D": "%j",
}  # fmt: skip


@dataclass
class _Attribute:
    name: str
    kind: str
    levels: dict[str, int] = field(default_factory=dict)
    date_format: str = "ISO8601"


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _tokens(line: str) -> list[str]:
    tokens = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def _date_format(java: str) -> str:
    parts = r"'[^']*'|([a-zA-Z])\1*"
    return re.sub(parts, lambda one: _DATES.get(one[0]) or _DATES.get(one[1], one[0].strip("'")), java)


def _attribute(line: str, number: int) -> _Attribute:
    if not (found := _ATTRIBUTE.match(line)):
        raise SiftvoteError(f"Line {number} is not '@attribute name type'. Correct it.")
    name, kind, rest = _unquote(found[1]), found[2].lower(), _tokens(found[3])
    if kind in {"numeric", "real", "integer"}:  # A range may follow, which binds nothing.
        return _Attribute(name, "numeric")
    if kind == "{":
        levels = dict.fromkeys(_unquote(token) for token in rest if token != "}")
        return _Attribute(name, "nominal", {level: k for k, level in enumerate(levels)})
    if kind in {"string", "date"}:
        date_format = _date_format(" ".join(map(_unquote, rest))) or "ISO8601"
        return _Attribute(name, kind, {"": 0}, date_format)
    raise SiftvoteError(
        f"Line {number}: {name!r} has the type {kind!r}. Use numeric, string, date or a list in braces."
    )


def _header(lines: list[str]) -> tuple[list[_Attribute], int]:
    """The attributes, and the number of lines before the rows."""
    attributes: list[_Attribute] = []
    pending = ""
    for number, line in enumerate(lines, 1):
        if line.lower().startswith("@data") and attributes and not pending:
            return attributes, number
        if pending or line.lower().startswith("@attribute"):
            tokens = _tokens(line)
            pending += " ".join(tokens) + " "
            # A list of values may run over several lines.
            if "}" in tokens or "{" not in _tokens(pending[:1000]):
                attributes.append(_attribute(pending, number))
                pending = ""
    raise SiftvoteError("The ARFF header has no @data line after its attributes. Check that it is whole.")


def _row(line: str, width: int) -> tuple[list[int] | None, list[str], float]:
    """A row's columns (None for all), values and weight. Raises ValueError if it is malformed."""
    if not _SPECIAL.search(line) and len(values := line.split(",")) == width:
        return None, values, 1.0
    tokens, weight = _tokens(line), 1.0
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        tokens, weight = tokens[:-3], float(tokens[-2])
    if not tokens or tokens[0] != "{":
        if len(tokens) != width:
            raise ValueError(f"it has {len(tokens)} values for {width} attributes")
        return None, tokens, weight
    columns = list(map(int, tokens[1:-1:2]))
    if tokens[-1] != "}" or len(tokens) % 2 or not all(0 <= j < width for j in columns):
        raise ValueError(f"a sparse row is {{index value, ...}} with indices from 0 to {width - 1}")
    return columns, tokens[2:-1:2], weight


def read_arff(text: str) -> Columns:
    lines = list(map(str.strip, text.replace("\r\n", "\n").replace("\r", "\n").split("\n")))
    attributes, start = _header(lines)
    width, every = len(attributes), np.arange(len(attributes))
    records = [(k, line) for k, line in enumerate(lines[start:], start + 1) if line and line[0] != "%"]
    check_size(len(records), width)
    values: list[str] = []
    places, weights = [], np.ones(len(records))
    for row, (number, line) in enumerate(records):
        try:
            listed, found, weights[row] = _row(line, width)
        except ValueError as error:
            raise SiftvoteError(f"Line {number} cannot be read: {error}. Correct it.") from error
        places.append(every if listed is None else every[listed])
        values += found
    rows = np.repeat(np.arange(len(records)), [len(place) for place in places])
    columns = np.concatenate([every[:0], *places])
    cells = _cell_values(values, columns, attributes)
    if len(bad := np.flatnonzero(np.isneginf(cells))):
        attribute = attributes[columns[bad[0]]]
        raise SiftvoteError(
            f"Line {records[rows[bad[0]]][0]} has {values[bad[0]].strip()!r}, which is not a value of the "
            f"{attribute.kind} attribute {attribute.name!r}. Correct it, or write ? for a missing value."
        )
    # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
    numbers = np.zeros((width, len(records)))
    numbers[columns, rows] = cells
    declared = {j: _declared(one, numbers[j]) for j, one in enumerate(attributes) if one.kind != "numeric"}
    numbers[list(declared)] = np.nan
    names = [attribute.name for attribute in attributes]
    read = Columns.typed(names, numbers, declared, notes=["Read as ARFF."])
    read.target, read.weights = read.names[-1], weights if (weights != 1).any() else None
    return read


def _cell_values(values: list[str], columns: np.ndarray, attributes: list[_Attribute]) -> np.ndarray:
    """Each value's number or category code: NaN if it is missing, and -inf if it is not allowed."""
    tokens = pc.utf8_trim_whitespace(text_array(values))
    numeric = np.array([attribute.kind == "numeric" for attribute in attributes])[columns]
    cells = np.empty(len(values))
    numbers, kinds = parse_numbers(pc.utf8_trim(tokens.filter(numeric), "'\""))
    cells[numeric] = np.where(kinds == WORD, -np.inf, numbers)
    encoded = tokens.filter(~numeric).dictionary_encode()
    words = encoded.dictionary.to_pylist()
    pair_of, pairs = pd.factorize(columns[~numeric] * len(words) + flags(encoded.indices))
    codes = np.empty(len(pairs))
    for k, pair in enumerate(pairs.tolist()):
        attribute, word = attributes[pair // len(words)], words[pair % len(words)]
        if word in {"?", ""}:
            codes[k] = np.nan
        elif attribute.kind == "nominal":
            codes[k] = attribute.levels.get(_unquote(word), -np.inf)
        else:
            codes[k] = attribute.levels.setdefault(_unquote(word), len(attribute.levels))
    cells[~numeric] = codes[pair_of]
    return cells


def _declared(attribute: _Attribute, cells: np.ndarray) -> Any:
    codes = np.nan_to_num(cells, nan=-1).astype(np.intp)
    if attribute.kind != "date":
        return categorical(codes, map(tidy, attribute.levels))
    texts = [*attribute.levels, ""]
    try:
        dates = pd.to_datetime(texts, format=attribute.date_format, errors="coerce", utc=True)
    except (re.error, ValueError) as error:
        raise SiftvoteError(
            f"The date format of {attribute.name!r} cannot be read. Use one like yyyy-MM-dd."
        ) from error
    for text, is_unread in zip(texts, dates.isna(), strict=True):
        if text and is_unread:
            raise SiftvoteError(
                f"{text!r} is not a date in the format declared for {attribute.name!r}. Correct it."
            )
    return dates.tz_localize(None)[codes]
