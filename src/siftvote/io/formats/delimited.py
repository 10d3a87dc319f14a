"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import count
from siftvote.io.columns import Columns, check_size
from siftvote.io.grid import HEAD_ROWS, Grid
from siftvote.io.layouts.locating import to_columns
from siftvote.io.request import Request

# In order of preference: where two fit alike, the commas are decimal commas.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_NAMED = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FOOTNOTE = re.compile(r"\s|^[#`*\x1a]")
_SERIES_REMARK = re.compile(rb'(?i)(?<![^\r\n])"?!series_[^\r\n]*')  # In a GEO series matrix.
# The marks around the table in a file of several sections, as ADAT, mwTab and GCT are.
_TABLE_START = re.compile(rb"(?m)^(\^TABLE_BEGIN|[A-Z_]+_DATA_START|\A#1\.[23]\s+\d[\d\t]+)[\t, ]*\r?\n")
_TABLE_END = re.compile(rb"\n[A-Z_]+_DATA_END")
_HEAD_BYTES = 1_000_000
_WIDE = 1000


def read_delimited(text: bytes, request: Request) -> Columns:
    """`text` is in UTF-8."""
    separator = _NAMED.get(request.separator or "", request.separator)
    if stated := re.match(rb'"?sep=([ -~\t])"?[\r\n]', text):
        separator, text = separator or stated[1].decode(), text[stated.end() - 1 :]
    if _SERIES_REMARK.search(text[:10_000]):
        text = _SERIES_REMARK.sub(b"", text)
    if text.startswith((b"#", b"!", b"^", b"MS_")) and (start := _TABLE_START.search(text)):
        text = _TABLE_END.split(text[start.end() :], maxsplit=1)[0]
    head = _head(text)
    separator = separator or max(_SEPARATORS, key=lambda option: _fit(head, option))
    if len(separator) != 1 or separator in '"\r\n' or not separator.isascii():
        raise SiftvoteError(f"The separator must be one character, or 'tab', not {separator!r}.")
    notes = [f"Read as text separated by {_SEPARATORS.get(separator, repr(separator))}."]
    width, grid = len(next(_rows(head, separator), [])), None
    if separator != " " and f'{separator} "' not in "".join(head):
        if width >= _WIDE and b'"' not in text:
            grid = _split_grid(text, separator, width)
        grid = grid or _regular_grid(text, separator, width)
    grid = grid or _any_grid(text.decode(), separator, notes)
    grid.separator = separator
    columns = to_columns(grid, request, notes)
    columns.bare_na = text.startswith(b'"') and f'"{separator}"' in head[0] and b'"NA"' not in text
    return columns


def _head(text: bytes) -> list[str]:
    lines: list[str] = []
    for line in islice(_LINE.finditer(text), 3 * HEAD_ROWS):
        lines.append(line[0].decode())
        if line.end() > _HEAD_BYTES and len(lines) > 4:
            break
    return lines


def _rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    try:
        yield from filter(None, csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:  # With the wrong separator, a wide line is one cell that is too long.
        return


def _fit(head: list[str], separator: str) -> float:
    """The share of lines that this separator cuts into the same number of cells."""
    lines = [line.strip(" \r\n") + "\n" for line in head if line.strip()]
    widths = Counter(len(row) for row in _rows(lines, separator))
    n_rows = widths.total()
    del widths[1]
    if not widths:
        return 0.0 if separator != "," else 0.3  # A single column.
    width, times = widths.most_common(1)[0]
    # R leaves out the name of its first column. Spaces may just be part of the text.
    return (times + min(widths[width - 1], 1)) / n_rows * (0.45 if separator == " " else 1)


def _split_grid(text: bytes, separator: str, width: int) -> Grid | None:
    """For a wide, regular file without quotes: a CSV parser's cost per column would double the work.

    The cells stay where they are in `text`, each with the separator or line end that follows it.
    """
    text = text if text.endswith(b"\n") else text + b"\n"
    n_rows = text.count(b"\n")
    check_size(n_rows, width)
    letters, offsets, start = np.frombuffer(text, np.uint8), np.zeros(n_rows * width + 1, np.int64), 0
    for ends in offsets[1:].reshape(n_rows, width):
        stop = text.index(b"\n", start) + 1
        cuts = np.flatnonzero(letters[start:stop] == ord(separator))
        if len(cuts) != width - 1:
            return None
        ends[:-1], ends[-1], start = cuts + (start + 1), stop, stop
    cells = pa.LargeStringArray.from_buffers(n_rows * width, pa.py_buffer(offsets), pa.py_buffer(text))
    return Grid(cells, np.arange(n_rows) * width, np.arange(width), has_endings=True)


def _regular_grid(text: bytes, separator: str, width: int) -> Grid | None:
    """The quick way, for a file whose lines all have `width` cells."""
    if not width or (b'"' in text and text.count(b'"') % 2):
        return None
    names = [str(j) for j in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            # Each block has a cost per column, so a wide file needs large ones.
            arrow_csv.ReadOptions(
                column_names=names, block_size=min(max(2**20, 4096 * width), 2**30), use_threads=False
            ),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in text),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    check_size(table.num_rows, width)
    cells = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks])
    return Grid(cells, np.arange(table.num_rows), np.arange(width) * table.num_rows, separator=separator)


def _lines_of_cells(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows that hold anything, and the line on which each starts."""
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = map(str.strip, lines)
    # Being strict finds a quotation mark that is never closed, but would refuse padding after one.
    padded_quote = re.compile(rf'" +(?={re.escape(separator)}|$)')
    lines = (padded_quote.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows, starts, line = [], [], 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                rows.append(row)
                starts.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise SiftvoteError(f"Line {line} cannot be read: {error}. Check its quotation marks.") from error
    return rows, starts


def _any_grid(text: str, separator: str, notes: list[str]) -> Grid:
    """For a file with titles, footnotes or padding. Inside the table, rows must be of one length."""
    rows, starts = _lines_of_cells(text, separator)
    if not rows:
        return Grid.of_rows(rows)
    lengths = Counter(map(len, rows))
    width = max(lengths, key=lambda length: (lengths[length] * min(length, 3), length))
    inside = [i for i, row in enumerate(rows) if len(row) == width]
    first, end = inside[0], len(rows)
    while len(rows[end - 1]) == 1 < width and _FOOTNOTE.search(rows[end - 1][0].strip(" ")):
        end -= 1
    if end < len(rows):
        notes.append(f"Skipped {count(len(rows) - end, 'line')} of text below the table.")
    # A line just above of nearly the same length is a header that does not fit, and no title.
    above = rows[first - 1] if first and not rows[first - 1][0].startswith("#") else []
    if len(above) == width - 1 > 1:
        # R's write.table gives its row names no heading. Other programs end each row with a separator.
        is_last_used = any(rows[i][-1].strip() for i in inside)
        above.insert(0 if is_last_used else width, "")
    elif len(above) > max(2, width / 2):
        first -= 1
    for i in range(first, end):
        if len(rows[i]) < width or any(map(str.strip, rows[i][width:])):
            raise SiftvoteError(
                f"Line {starts[i]} has {count(len(rows[i]), 'cell')} where most have {width}. "
                "Correct the line, or set `separator`."
            )
    check_size(end, width)
    return Grid.of_rows([row[:width] for row in rows[:end]])
