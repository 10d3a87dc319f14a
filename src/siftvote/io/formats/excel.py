"""Excel and OpenDocument workbooks."""

import io
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.text import listing
from siftvote.io.cells import fold, spell
from siftvote.io.columns import Columns
from siftvote.io.grid import Grid
from siftvote.io.layouts.annotations import annotations_of
from siftvote.io.layouts.locating import locate, to_columns
from siftvote.io.request import Request

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_LONGEST_GAP = 100
_STRAY_ADVICE = "Delete the rows and columns beyond the table, or save it as CSV."


def read_excel(content: bytes, request: Request) -> Columns:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
        wanted = names if request.sheet is None else [_sheet_named(str(request.sheet), book.sheet_names)]
        best: tuple[tuple[bool, int], str, Grid, Request, list[str]] | None = None
        for name in wanted:
            notes: list[str] = []
            grid, has_fractions = _grid(book, name, len(content), request, notes)
            own = request.with_options(decimal=".") if has_fractions else request  # As `spell` wrote them.
            is_found = len(grid.rows) > 1 and len(grid.columns) > 1 and locate(grid, own).is_found
            if best is None or (is_found, len(grid.cells)) > best[0]:
                best = (is_found, len(grid.cells)), name, grid, own, notes
            if is_found and request.sample_sheet is None:  # The sample sheet may be in this workbook too.
                break
        if best is None:
            raise SiftvoteError("The workbook has no sheets. Check that the export finished.")
        _, name, grid, own, notes = best
        others = [sheet for sheet in book.sheet_names if sheet != name]
        notes.insert(0, f"Read the sheet {name!r}" + (f", and not {listing(others)}." if others else "."))
        columns = to_columns(grid, own, notes)
    except CalamineError as error:
        if "limit" in str(error):
            raise SiftvoteError(
                f"A sheet has a stray cell very far from its table. {_STRAY_ADVICE}"
            ) from error
        raise SiftvoteError(
            "This is not a workbook, or it is damaged or locked. Unzip it, or save it with no password."
        ) from error
    for other in [one for one in names if one != name and not request.is_new]:
        if not columns.annotations:
            _annotate(columns, book, other, len(content))
    return columns


def _grid(
    book: "CalamineWorkbook", name: str, file_size: int, request: Request, notes: list[str]
) -> tuple[Grid, bool]:
    """A sheet's cells as text, and whether any is a number with a fraction."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = [] if request.style.get("is_verbatim") else sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    cells = (
        _until_gap(sheet, notes) if sheet.height * sheet.width > 10**6 + 50 * file_size else sheet.to_python()
    )
    rows = [list(map(spell, row)) for row in cells]
    top, left = sheet.start or (0, 0)
    for (first, start), (last, stop) in merged:
        first, last, start, stop = first - top, last - top, start - left, stop - left + 1
        # A title or a footnote that spans the table stays in its one cell.
        if (
            0 <= first < len(rows)
            and 0 <= start < len(rows[first])
            and (stop - start == 1 or sum(map(bool, rows[first])) > 1)
        ):
            for row in rows[first : last + 1]:
                row[start:stop] = [rows[first][start]] * len(row[start:stop])
    return Grid.of_rows(rows), any(isinstance(cell, float) and cell % 1 > 0 for row in cells for cell in row)


def _until_gap(sheet: "CalamineSheet", notes: list[str]) -> list[list]:
    """The table of a sheet that a stray cell has made vast."""
    rows, n_blank, first = list[list](), 0, (sheet.start or (0, 0))[0]
    for row in sheet.iter_rows():
        n_blank = n_blank + 1 if row.count("") == len(row) else 0
        if n_blank > _LONGEST_GAP and rows:
            notes.append(f"Passed over what lies below a long gap, down to row {first + sheet.height:,}.")
            break
        if rows or not n_blank:
            rows.append(row[: 0 if n_blank else max(j for j, cell in enumerate(row) if cell != "") + 1])
    return rows


def _annotate(columns: Columns, book: "CalamineWorkbook", name: str, file_size: int) -> None:
    """Take the features' annotations from another sheet, if one of its first columns lists them."""
    from python_calamine import CalamineError

    try:
        grid = _grid(book, name, file_size, Request(), [])[0]
    except (CalamineError, SiftvoteError):  # A sheet that was not asked for is no reason to refuse the file.
        return
    body, known = replace(grid, rows=grid.rows[1:]), set(columns.names)
    for j in range(min(len(grid.columns), 5) if len(grid.columns) > 1 else 0):
        row_of = {cell: i for i, cell in enumerate(body.column(j)) if cell in known}
        if 2 * len(row_of) > len(known):
            about = body.as_columns(grid.row(0), ".", Request()).take(np.array(list(row_of.values())))
            columns.annotations = annotations_of(about, list(row_of))
            columns.notes.append(f"The sheet {name!r} describes the features.")
            return


def _sheet_named(wanted: str, sheets: list[str]) -> str:
    for name in sheets:
        if fold(name) == fold(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise unknown("sheet", wanted, sheets)
