"""From a rectangle of text cells, as CSV and Excel files hold, to named columns."""

import re
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import count, listing
from siftvote.io.cells import (
    BLANK,
    NUMBER,
    WORD,
    categories_of,
    find_decimal,
    fold,
    parse_numbers,
    text_array,
)
from siftvote.io.columns import Columns

HEAD_ROWS = 60
_BLOCK_CELLS = 250_000
_SAMPLE_CELLS = 100_000
_REPEATING = 0.6
_TOTAL = re.compile(r"(grand )?totals?|sum|summe|gesamt")


@dataclass
class Request:
    """The user's options for opening a file, and what is expected in it.

    `names` are columns that should be there and `samples` are ids that should: they show where the
    header is, and which way round the table lies. `style` is that of the training file.
    """

    sheet: str | int | None = None
    samples_in: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool = True
    names: list[str] = field(default_factory=list)
    samples: list[str] = field(default_factory=list)
    style: dict[str, str] = field(default_factory=dict)


@dataclass
class Grid:
    """Cell (i, j) is `cells[rows[i] + columns[j]]`, so cutting and turning copy no text."""

    cells: pa.Array
    rows: np.ndarray
    columns: np.ndarray
    has_endings: bool = False  # Whether each cell still ends in the byte that ended it in the file.

    def at(self, positions: np.ndarray) -> pa.Array:
        cells = self.cells.take(positions)
        if self.has_endings:
            return pc.binary_slice(cells.view(pa.large_binary()), 0, -1).view(pa.large_string())
        return cells

    @classmethod
    def of_rows(cls, rows: list[list[str]]) -> "Grid":
        width = max(map(len, rows), default=0)
        cells = text_array(chain.from_iterable(row + [""] * (width - len(row)) for row in rows))
        return cls(cells, np.arange(len(rows)) * width, np.arange(width))

    def row(self, i: int) -> list[str]:
        return self.at(self.rows[i] + self.columns).to_pylist()

    def block(self, start: int, stop: int) -> pa.Array:
        """Some columns' cells, one column after another."""
        offsets, n_rows = self.columns[start:stop], len(self.rows)
        if (
            len(offsets) == 1
            and n_rows
            and not self.has_endings
            and self.rows[-1] - self.rows[0] == n_rows - 1
        ):
            return self.cells.slice(offsets[0] + self.rows[0], n_rows)
        return self.at((offsets[:, None] + self.rows).ravel())

    def filled(self, n_rows: int) -> np.ndarray:
        """Which cells of the first rows hold anything, in at most 200 columns."""
        at = self.rows[:n_rows, None] + self.columns[:200]
        return np.array([bool(cell.strip()) for cell in self.at(at.ravel()).to_pylist()]).reshape(at.shape)

    def sample(self) -> pa.Array:
        size = len(self.rows) * len(self.columns)
        at = (
            np.arange(size)
            if size <= _SAMPLE_CELLS
            else np.random.default_rng(0).integers(size, size=_SAMPLE_CELLS)
        )
        return self.at(self.rows[at % len(self.rows)] + self.columns[at // len(self.rows)])


def _hits(cells: list[str], keys: set[str]) -> int:
    return len(keys.intersection(map(fold, cells)))


def _variety(cells: list[str]) -> float:
    filled = [cell for cell in cells if cell.strip()]
    return len(set(filled)) / len(filled) if filled else 1.0


def locate(grid: Grid, request: Request) -> tuple[int, int, bool, bool]:
    """The table's first row and column, whether samples lie in columns, and whether a name was found."""
    filled = grid.filled(HEAD_ROWS)
    if not filled.any():
        raise SiftvoteError("The table is empty. Check that the export finished.")
    widths = filled.sum(axis=1)
    full = np.flatnonzero(2 * widths > widths.max()).tolist()
    top = full[0]
    left = int(filled[top:].any(axis=0).argmax())
    turned = request.samples_in == "columns"
    if not request.header:
        return top, left, turned, False
    keys = set(map(fold, request.names[:200]))
    side = replace(grid, rows=grid.rows[top : top + 5000]).block(left, left + 1).to_pylist()
    down = _hits(side, keys)
    across, header = 0, top
    # A wide table's rows are searched in full only while nothing has been found in its first column.
    searched = replace(grid, columns=grid.columns[:1000]) if down else grid
    for i in full[: max(3, _SAMPLE_CELLS // len(searched.columns))] if keys else ():
        if (hits := _hits(searched.row(i), keys)) > across:
            across, header = hits, i
        if 2 * across > len(keys):
            break
    if len(keys) == 1 and not across and not down and request.samples_in is None and not request.samples:
        # A misspelt name: turn the table all the same, so that the error can suggest the right one.
        heads = [fold(cell) for cell in side[1:HEAD_ROWS]]
        for near in get_close_matches(next(iter(keys)), heads, n=1, cutoff=0.75):
            turned = _variety(grid.row(top + 1 + heads.index(near))[left + 1 :]) < _REPEATING < _variety(side)
    elif request.samples_in is None:
        if request.samples:
            ids, first = set(map(fold, request.samples)), grid.row(top)
            turned = _hits(first, ids) / len(first) > max(_hits(side, ids) / len(side), 0.25)
        elif down == across == 1 and fold(side[header - top]) in keys:
            # The name heads a row and a column alike. Labels repeat, and names do not.
            turned = _variety(grid.row(header)[left + 1 :]) < min(
                _variety(side[header - top + 1 :]), _REPEATING
            )
        else:
            turned = down > across
    return top if turned else header, left, turned, bool(down or across)


def to_columns(grid: Grid, request: Request, notes: list[str], separator: str | None = None) -> Columns:
    top, left, turned, _ = locate(grid, request)
    if skipped := int(grid.filled(top).any(axis=1).sum()):
        notes.append(f"Skipped {count(skipped, 'title row')} above the table.")
    grid = replace(grid, rows=grid.rows[top:], columns=grid.columns[left:])
    if turned:
        grid = replace(grid, rows=grid.columns, columns=grid.rows)
        notes.append("Samples are in columns, so the table was turned: its rows are called columns here.")
    names = grid.row(0) if request.header else [str(j + 1) for j in range(len(grid.columns))]
    grid.rows = grid.rows[int(request.header) :]
    usual = request.style.get("decimal") if request.style.get("separator") == separator else None
    decimal = request.decimal or find_decimal(grid.sample(), separator, usual)
    if decimal == ",":
        notes.append("Numbers have a decimal comma.")
    numbers, kinds = _parse(grid, decimal)

    filled = kinds != BLANK
    used = filled.any(axis=1) | np.array([bool(name.strip()) for name in names])
    rows = filled.any(axis=0)
    if not turned and rows.sum() > 3:
        first, last = np.flatnonzero(rows)[[0, -1]]
        if _is_units(kinds[:, first : first + HEAD_ROWS]):
            rows[first] = False
            notes.append(
                f"Skipped a row of text below the header: {listing(filter(None, grid.row(first)), 3)}."
            )
            if not request.names:
                notes.append("If that row holds the labels and samples are in columns, name the target.")
        if _is_total(grid.row(last)[:5], numbers[:, : last + 1]):
            rows[last] = False
            notes.append("Skipped the row of totals below the table.")
    if not used.all():
        names, numbers, kinds = np.array(names, dtype=object)[used].tolist(), numbers[used], kinds[used]
    if not rows.all():
        numbers, kinds = numbers.compress(rows, axis=1), kinds.compress(rows, axis=1)
    kept = replace(grid, rows=grid.rows[rows], columns=grid.columns[used])
    style = {"separator": separator, "decimal": decimal, "samples_in": "columns" if turned else "rows"}
    return Columns(
        names, numbers, kinds, lambda j: categories_of(kept.block(j, j + 1)), notes=notes, style=style
    )


def _parse(grid: Grid, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    shape = len(grid.columns), len(grid.rows)
    numbers, kinds = np.empty(shape), np.empty(shape, np.uint8)
    step = max(1, _BLOCK_CELLS // max(shape[1], 1))
    for start in range(0, shape[0], step):
        span = slice(start * shape[1], (start + step) * shape[1])
        numbers.ravel()[span], kinds.ravel()[span] = parse_numbers(grid.block(start, start + step), decimal)
    return numbers, kinds


def _is_units(kinds: np.ndarray) -> bool:
    """Whether the first row has no number, and words above most columns of numbers."""
    numeric = (kinds[:, 1:] == NUMBER).any(axis=1) & (kinds[:, 1:] != WORD).all(axis=1)
    words = (kinds[numeric, 0] == WORD).sum()
    return bool(words > 1 and 2 * words >= numeric.sum() and (kinds[:, 0] != NUMBER).all())


def _is_total(cells: list[str], numbers: np.ndarray) -> bool:
    """Whether the last row is called a total, and is one."""
    if not any(_TOTAL.fullmatch(fold(cell)) for cell in cells):
        return False
    sums = np.nansum(numbers[:, :-1], axis=1)
    return bool((np.isclose(sums, numbers[:, -1], rtol=1e-3) & (sums != 0)).any())
