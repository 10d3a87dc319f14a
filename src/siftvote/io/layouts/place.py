"""Where the table lies among a file's cells."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.io.grid import HEAD_ROWS, Grid
from siftvote.io.layouts.named import GENERAL, Layout
from siftvote.io.layouts.sheets import Join

_RANGE = re.compile(r"([A-Z]{0,5})([1-9]\d{0,8})?:([A-Z]{0,5})([1-9]\d{0,8})?")


def column_letters(number: int) -> str:
    """As a spreadsheet heads its columns.

    >>> column_letters(1), column_letters(28)
    ('A', 'AB')
    """
    return column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26) if number else ""


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**k for k, letter in enumerate(reversed(letters)))


@dataclass
class Place:
    """`grid` is the part of the file's cells, `raw`, that is read, and `header` is one of its rows.

    Attributes
    ----------
    is_found : whether the target, the model's features or the sheet's samples are named there.
    is_plain : whether the table is one header and rows of samples, and nothing else.
    join : which row names the sheet's samples, if they are in columns.
    samples, names, annotations : once the table is read, the offsets of the grid's rows or columns that
        are samples, those that became columns with their names, and those that describe the features.
    """

    raw: Grid
    grid: Grid
    header: int = 0
    is_turned: bool = False
    is_found: bool = False
    is_plain: bool = False
    join: Join | None = None
    layout: Layout = GENERAL
    sheet: str | None = None
    samples: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    names: dict[int, str] = field(default_factory=dict)
    annotations: list[int] = field(default_factory=list)

    def row_number(self, offset: int) -> int:
        return int(np.searchsorted(self.raw.rows, offset)) + self.raw.origin[0] + 1

    def letters(self, offset: int) -> str:
        return column_letters(int(np.searchsorted(self.raw.columns, offset)) + self.raw.origin[1] + 1)


def chosen_cells(raw: Grid, cells: str | None, header_row: int | None) -> tuple[Grid, int | None]:
    """The range without its first blank rows and columns, and the header's place in it if that was given."""
    if not (ends := _RANGE.fullmatch(str(cells or ":").upper().replace("$", "").replace(" ", ""))):
        raise SiftvoteError(
            f"`cells` takes a range such as 'B3:K40', or 'B3:' to go on to the end, not {cells!r}."
        )
    rows, columns = (
        np.arange(len(raw.rows)) + raw.origin[0] + 1,
        np.arange(len(raw.columns)) + raw.origin[1] + 1,
    )
    has_row = (rows >= int(ends[2] or 0)) & (rows <= int(ends[4] or 10**9)) | (rows == header_row)
    has_column = (columns >= _column_number(ends[1])) & (columns <= (_column_number(ends[3]) or 10**9))
    grid = replace(raw, rows=raw.rows[has_row], columns=raw.columns[has_column])
    filled = grid.filled(2 * HEAD_ROWS)
    blank = [
        i
        for i in np.flatnonzero(~filled.any(axis=1)).tolist()
        if len(grid.columns) <= 200 or not any(grid.row(i))
    ]
    if not filled.any():
        raise SiftvoteError(
            "The table is empty. " + ("Check `cells`." if cells else "Check that the export finished.")
        )
    grid = replace(grid, rows=np.delete(grid.rows, blank))
    if header_row is None:
        return grid, None
    if not len(header := np.flatnonzero(np.delete(rows[has_row], blank) == header_row)):
        raise SiftvoteError(f"Row {header_row} is empty, so it cannot be the header. Check `header_row`.")
    return grid, int(header[0])
