"""CSV and its relatives."""

import csv
import io
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import count
from siftvote.io.columns import Columns, check_size
from siftvote.io.grid import HEAD_ROWS, Grid
from siftvote.io.layouts.locating import to_columns
from siftvote.io.layouts.named import allowed_layouts
from siftvote.io.request import Request

# In order of preference: where two fit alike, the commas are decimal commas.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_NAMED = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FOOTNOTE = re.compile(r"\s|^[#`*\x1a]")
_HEAD_BYTES = 1_000_000
_WIDE = 50


def read_delimited(text: bytes, request: Request) -> Columns:
    """`text` is in UTF-8."""
    notes: list[str] = []
    return to_columns(grid_of_text(text, request, notes), request, notes)


def grid_of_text(text: bytes, request: Request, notes: list[str]) -> Grid:
    """The cells, with the rows numbered as a spreadsheet would show them."""
    separator = _NAMED.get(request.separator or "", request.separator)
    if stated := re.match(rb'"?sep=([ -~\t])"?(\r\n?|\n)', text):
        separator, text = separator or stated[1].decode(), text[stated.end() :]
    for layout in [] if request.cells else allowed_layouts(request):
        if layout.table_text and re.match(layout.opening, text):
            text = layout.table_text(text)
    n_blank = text.count(b"\n", 0, start := len(re.match(rb"[\r\n]*", text)[0]))  # type: ignore[index]
    head = _head(text := text[start:])
    separator = separator or max(_SEPARATORS, key=lambda option: _fit(head, option))
    if len(separator) != 1 or separator in '"\r\n' or not separator.isascii():
        raise SiftvoteError(f"The separator must be one character, or 'tab', not {separator!r}.")
    notes.append(f"Read as text separated by {_SEPARATORS.get(separator, repr(separator))}.")
    grid = None
    if separator != " " and f'{separator} "' not in "".join(head):
        even, width = _with_padded_titles(text, head, separator)
        if width >= _WIDE:
            grid = _split_grid(even, separator, width)
        grid = grid or _regular_grid(even, separator, width)
    grid = grid or _any_grid(text.decode(), separator, n_blank, request, notes)
    if len(grid.columns) == 1 and text.startswith(b'"') and re.search("[,;\t].*[,;\t]", grid.row(0)[0]):
        notes.clear()  # A spreadsheet took each line for one cell, and saved it in quotes.
        return grid_of_text("\n".join(grid.block(0, 1).to_pylist()).encode(), request, notes)
    return replace(grid, separator=separator, origin=(n_blank, 0))


def _with_padded_titles(text: bytes, head: list[str], separator: str) -> tuple[bytes, int]:
    """The text with its short first lines as long as the table's, so that the quick ways take it."""
    widths = [len(next(_rows([line], separator), [])) for line in head[:HEAD_ROWS]]
    width = Counter(filter(None, widths)).most_common(1)[0][0] if any(widths) else 0
    if widths[:1] == [width - 1] and width >= _WIDE and not head[1].rstrip("\r\n").endswith(separator):
        return separator.encode() + text, width  # R's write.table gives its row names no heading.
    titles = list(
        takewhile(
            lambda line: 2 * line[1] <= width and not line[0].count('"') % 2, zip(head, widths, strict=False)
        )
    )
    padded = "".join(line.rstrip("\r\n") + separator * (width - max(own, 1)) + "\n" for line, own in titles)
    return padded.encode() + text[sum(len(line.encode()) for line, _ in titles) :] if titles else text, width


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


def _cell_ends(lines: np.ndarray, separator: str) -> np.ndarray | None:
    """Where the cells of whole lines end. None if a quotation mark does more than enclose a cell."""
    is_end = (lines == ord(separator)) | (lines == ord("\n"))
    ends, quotes = np.flatnonzero(is_end), np.flatnonzero(lines == ord('"'))
    if not len(quotes):
        return ends
    before, after = quotes[::2] - 1, quotes[1::2] + 1
    if len(quotes) % 2 or not (is_end[before] & (is_end[after] | (lines[after] == ord("\r")))).all():
        return None
    return ends[np.searchsorted(quotes, ends) % 2 == 0]


def _split_grid(text: bytes, separator: str, width: int) -> Grid | None:
    """For a wide, regular file, on which a CSV parser would double the work and the memory.

    The cells stay where they are in `text`, each with the separator or line end that follows it.
    """
    text = text if text.endswith(b"\n") else text + b"\n"
    check_size(n_rows := text.count(b"\n"), width)
    kind, offset = (pa.string(), np.int32) if len(text) < 2**31 else (pa.large_string(), np.int64)
    letters, offsets, done = np.frombuffer(text, np.uint8), np.zeros(n_rows * width + 1, offset), 0
    while (start := int(offsets[done])) < len(text):
        lines = letters[start : text.index(b"\n", min(start + _HEAD_BYTES, len(text) - 1)) + 1]
        if (ends := _cell_ends(lines, separator)) is None or not np.array_equal(
            np.flatnonzero(lines[ends] == ord("\n")), np.arange(width - 1, len(ends) + width - 1, width)
        ):
            return None
        offsets[done + 1 : (done := done + len(ends)) + 1] = ends + (start + 1)
    cells = pa.Array.from_buffers(kind, done, [None, pa.py_buffer(offsets), pa.py_buffer(text)])
    padding = "".join(one for one in '"\r' if one.encode() in text)
    return Grid(cells, np.arange(0, done, width), np.arange(width), has_endings=True, padding=padding)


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
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=b'"' in text, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    check_size(table.num_rows, width)
    cells = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks])
    return Grid(cells, np.arange(table.num_rows), np.arange(width) * table.num_rows, separator=separator)


def _lines_of_cells(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows that hold anything, and the number of each."""
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = map(str.strip, lines)
    # Being strict finds a quotation mark that is never closed, but would refuse padding after one.
    padded_quote = re.compile(rf'" +(?={re.escape(separator)}|$)')
    lines = (padded_quote.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows, starts, line = [], [], 1
    try:
        for number, row in enumerate(reader):
            if any(map(str.strip, row)):
                rows.append(row)
                starts.append(number)
            line = reader.line_num + 1
    except csv.Error as error:
        raise SiftvoteError(f"Line {line} cannot be read: {error}. Check its quotation marks.") from error
    return rows, starts


def _any_grid(text: str, separator: str, n_blank: int, request: Request, notes: list[str]) -> Grid:
    """For a file with titles, footnotes or padding. Inside the table, rows must be of one length."""
    rows, starts = _lines_of_cells(text, separator)
    if not rows or request.cells:
        return _spaced(rows, starts)
    lengths = Counter(map(len, rows))
    width = max(lengths, key=lambda length: (lengths[length] * min(length, 3), length))
    last = max(i for i, row in enumerate(rows) if 2 * len(row) > width)
    if last + 1 < len(rows) and starts[last + 1] > starts[last] + 1:  # A program's log, after a blank line.
        notes.append(f"Skipped {count(len(rows) - last - 1, 'line')} of text below the table.")
        del rows[last + 1 :]
    top = next(row for row in rows if 2 * len(row) > width)
    if (
        separator == "\t"
        and len(top) == max(lengths)
        and sum(len(top) > len(row) > 1 for row in rows[rows.index(top) :]) > 1
    ):
        width, start = len(top), rows.index(top)  # Some programs leave out the blanks that end a line.
        rows[start:] = [row + [""] * (width - len(row)) * (len(row) > 1) for row in rows[start:]]
    inside = [i for i, row in enumerate(rows) if len(row) == width]
    # A title may be padded to the table's width.
    first, end = (
        next((i for i in inside[:20] if sum(map(bool, rows[i])) >= min(width, 3)), inside[0]),
        len(rows),
    )
    while len(rows[end - 1]) == 1 < width and _FOOTNOTE.search(rows[end - 1][0].strip(" ")):
        end -= 1
    if end < len(rows):
        notes.append(f"Skipped {count(len(rows) - end, 'line')} of text below the table.")
    # A line just above of nearly the same length is a header that does not fit, and no title.
    is_title = not first or rows[first - 1][0].startswith("#") or rows[0][0] in {"#1.2", "#1.3"}  # GCT
    above = [] if is_title else rows[first - 1]
    if len(above) == width - 1 > 1:
        # R's write.table gives its row names no heading. Other programs end each row with a separator.
        is_last_used = any(rows[i][-1].strip() for i in inside)
        above.insert(0 if is_last_used else width, "")
    elif len(above) > max(2, width / 2):
        first -= 1
    for i in range(max(first, bisect_left(starts, (request.header_row or 0) - n_blank - 1)), end):
        if len(rows[i]) < width or any(map(str.strip, rows[i][width:])):
            raise SiftvoteError(
                f"Line {n_blank + starts[i] + 1} has {count(len(rows[i]), 'cell')} where most have {width}. "
                "Correct the line, set `separator`, or give the table's range with `cells`."
            )
    return _spaced([row[:width] for row in rows[:end]], starts)


def _spaced(rows: list[list[str]], starts: list[int]) -> Grid:
    """With the blank rows back in their places."""
    by_number = dict(zip(starts, rows, strict=False))
    check_size(n_rows := max(by_number, default=-1) + 1, max(map(len, rows), default=0))
    return Grid.of_rows([by_number.get(number, []) for number in range(n_rows)])
