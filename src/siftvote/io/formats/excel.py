"""Excel and OpenDocument workbooks."""

import io
import warnings
from dataclasses import replace
from typing import Any

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.text import listing
from siftvote.io.cells import fold, spell
from siftvote.io.columns import Columns
from siftvote.io.grid import Grid, Request, locate, to_columns


def read_excel(content: bytes, request: Request) -> Columns:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = book.sheet_names
        best: tuple[int, str, list[list[Any]], Grid] | None = None
        for name in sheets if request.sheet is None else [_sheet_named(str(request.sheet), sheets)]:
            # Newer releases warn of a default for merged cells, which are not used here.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                rows = book.get_sheet_by_name(name).to_python()
            grid = Grid.of_rows([list(map(spell, row)) for row in rows])
            has_names = len(rows) > 1 and len(rows[0]) > 1 and locate(grid, request)[3]
            if has_names or best is None or len(grid.cells) > best[0]:
                best = len(grid.cells), name, rows, grid
            if has_names:
                break
    except CalamineError as error:
        raise SiftvoteError(
            "This is not a workbook, or it is damaged or locked. Unzip it, or save it with no password."
        ) from error
    if best is None:
        raise SiftvoteError("The workbook has no sheets. Check that the export finished.")
    _, name, rows, grid = best
    others = [sheet for sheet in sheets if sheet != name]
    note = f"Read the sheet {name!r}" + (f", and not {listing(others)}." if others else ".")
    if any(isinstance(cell, float) and not cell.is_integer() for row in rows for cell in row):
        request = replace(request, decimal=".")  # As `spell` wrote them.
    return to_columns(grid, request, [note])


def _sheet_named(wanted: str, sheets: list[str]) -> str:
    for name in sheets:
        if fold(name) == fold(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise unknown("sheet", wanted, sheets)
