"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.io.cells import fold, spell
from siftvote.io.columns import Columns
from siftvote.io.formats.percentages import percent_cells, with_percentages_as_shown
from siftvote.io.grid import Grid
from siftvote.io.layouts.workbooks import Sheet, read_workbook
from siftvote.io.request import Request

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_LONGEST_GAP = 100
_STRAY_ADVICE = "Delete the rows and columns beyond the table, or save it as CSV."


def read_excel(content: bytes, request: Request) -> Columns:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    is_as_shown = request.style.get("percent", not request.is_new)  # Earlier models took 5% for 0.05.
    content = with_percentages_as_shown(content) if is_as_shown else content
    is_xls = is_as_shown and content.startswith(b"\xd0\xcf")
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
        wanted = None if request.sheet is None else _sheet_named(str(request.sheet), book.sheet_names)
        load = cache(
            lambda name: _sheet(
                book, name, len(content), percent_cells(content, name) if is_xls else [], request
            )
        )
        return read_workbook(names, wanted, load, request)
    except CalamineError as error:
        if "limit" in str(error):
            raise SiftvoteError(
                f"A sheet has a stray cell very far from its table. {_STRAY_ADVICE}"
            ) from error
        raise SiftvoteError(
            "This is not a workbook, or it is damaged or locked. Unzip it, or save it with no password."
        ) from error


def _sheet(
    book: "CalamineWorkbook",
    name: str,
    file_size: int,
    percentages: Iterable[tuple[int, int]],
    request: Request,
) -> Sheet:
    from python_calamine import MergedCellsNotSupported

    notes: list[str] = []
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges if request.style.get("fills_merged", True) else []
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    cells = (
        _until_gap(sheet, notes) if sheet.height * sheet.width > 10**6 + 50 * file_size else sheet.to_python()
    )
    rows = [list(map(spell, row)) for row in cells]
    top, left = sheet.start or (0, 0)
    for i, j in percentages:
        if i - top < len(rows):
            rows[i - top][j - left] = f"{100 * float(rows[i - top][j - left]):.15g}"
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
    if any(isinstance(cell, float) and cell % 1 > 0 for row in cells for cell in row):
        request = request.with_options(decimal=".")  # As `spell` wrote them.
    return Sheet(name, replace(Grid.of_rows(rows), origin=(top, left)), request, notes)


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


def _sheet_named(wanted: str, sheets: list[str]) -> str:
    for name in sheets:
        if fold(name) == fold(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise unknown("sheet", wanted, sheets)
