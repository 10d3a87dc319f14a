"""The quick way through a tall, regular CSV file, which keeps no text for its numbers."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from siftvote.core.parallel import parallel_map, thread_count
from siftvote.io.cells import NUMBER, categories_of, parse_numbers
from siftvote.io.columns import Columns, check_size
from siftvote.io.formats.scanning import decode, scan
from siftvote.io.grid import Grid
from siftvote.io.layout.headers import sample_rows
from siftvote.io.layout.locating import locate
from siftvote.io.request import Request

_STEP = 2**18  # Bytes that stay in the cache.


class _Lines(NamedTuple):
    """One thread's share of the file."""

    text: np.ndarray
    rows: slice


@dataclass
class _Cells:
    """What `scan` found. Each share of the lines has its own entries, with the column that each is in."""

    numbers: np.ndarray
    kinds: np.ndarray
    codes: np.ndarray
    entries: list[tuple[slice, pa.Array, np.ndarray]]

    def spelling(self, j: int) -> pd.Categorical:
        """A column that was scanned as text."""
        own = [np.flatnonzero(owners == j) for _, _, owners in self.entries]
        levels = categories_of(
            pa.concat_arrays(
                [cells.take(some) for (_, cells, _), some in zip(self.entries, own, strict=True)]
            )
        )
        codes, n_before = np.empty(self.codes.shape[1], levels.codes.dtype), 0
        for (rows, cells, _), some in zip(self.entries, own, strict=True):
            recoded = np.empty(len(cells), codes.dtype)
            recoded[some], n_before = levels.codes[n_before : n_before + len(some)], n_before + len(some)
            codes[rows] = recoded[self.codes[j, rows]]
        return pd.Categorical.from_codes(codes, dtype=levels.dtype, validate=False)


def _shares(text: bytes, start: int) -> list[_Lines]:
    """The lines from `start` on, cut for each thread. The last ones are a copy that ends in one line end."""
    end, n_shares = text.rfind(b"\n", 0, -16) + 1, thread_count(-1)
    cuts = [text.find(b"\n", start + (end - start) * k // n_shares) + 1 for k in range(1, n_shares)]
    parts = [np.frombuffer(text, np.uint8)[first:last] for first, last in pairwise([start, *cuts, end])]
    shares, n_rows = [], 0
    for part in [*parts, np.frombuffer(text[end:].rstrip(b"\r\n") + b"\n", np.uint8)]:
        n_lines = sum(np.count_nonzero(part[k : k + _STEP] == ord("\n")) for k in range(0, len(part), _STEP))
        shares.append(_Lines(part, slice(n_rows, n_rows := n_rows + int(n_lines))))
    return shares


def _scanned(shares: list[_Lines], marks: str, is_text: np.ndarray, format_1: bool) -> _Cells | None:
    """`marks` are the separator and the decimal mark."""
    shape = len(is_text), shares[-1].rows.stop
    numbers, kinds, codes = (np.empty(shape, dtype) for dtype in (np.float64, np.uint8, np.int32))

    def scan_share(lines: _Lines) -> tuple[slice, pa.Array, np.ndarray] | None:
        text, rows = lines
        most = shape[0] * (rows.stop - rows.start)  # Memory that is never written to costs nothing.
        letters, ends, owners = np.empty_like(text), np.empty(most + 1, np.int64), np.empty(most, np.int32)
        n = scan(text, *marks.encode(), is_text, rows.start, numbers, kinds, codes, letters, ends, owners)
        if n < 0:
            return None
        cells = pa.LargeStringArray.from_buffers(n, pa.py_buffer(ends), pa.py_buffer(letters))
        if n:
            values, meanings = (np.array(one) for one in parse_numbers(cells, marks[1], format_1))
            for j in np.flatnonzero(np.bincount(owners[:n])).tolist():
                decode(codes[j, rows], values, meanings, numbers[j, rows], kinds[j, rows])
        return rows, cells, owners[:n]

    entries = list(parallel_map(scan_share, shares, n_jobs=-1))
    return None if None in entries else _Cells(numbers, kinds, codes, entries)


def tall_columns(text: bytes, head: Grid, request: Request, notes: list[str]) -> Columns | None:
    """`head` is the file's first rows. Gives None if they, or later ones, are not regular enough."""
    layout = locate(head, request)
    if layout.turned or layout.header or layout.left or text[:1] in b"\r\n":
        return None
    headings = head.row(0) if request.header else [str(j + 1) for j in range(len(head.columns))]
    body = replace(head, rows=head.rows[int(request.header) :])
    if (decimal := body.decimal(request, guess=True)) == "." and head.separator != "," and b"," in text:
        return None  # Only the whole file can show what those commas are.
    sample = body.as_columns(headings, decimal, request)
    if "marks" in sample.style or decimal == head.separator:
        return None
    shares, marks = _shares(text, text.find(b"\n") + 1 if request.header else 0), f"{head.separator}{decimal}"
    check_size(shares[-1].rows.stop, len(headings))
    is_text = (sample.kinds != NUMBER).all(axis=1)
    if (target := sample.find(request.target)) is not None:
        is_text[target] = True
    if (cells := _scanned(shares, marks, is_text, request.format_1)) is None:
        return None

    @lru_cache(16)
    def spelling(j: int) -> pd.Categorical:
        again = (
            None if is_text[j] else _scanned(shares, marks, np.arange(len(is_text)) == j, request.format_1)
        )
        return (again or cells).spelling(j)

    style = sample.style | {"samples_in": "rows"}
    columns = Columns(headings, cells.numbers, cells.kinds, spelling, notes=notes + sample.notes, style=style)
    return sample_rows(columns, headings, body, has_target=True)
