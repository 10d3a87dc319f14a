"""Which of a workbook's sheets holds the measurements, and what its other sheets say of them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import setting
from siftvote.core.text import listing
from siftvote.io.cells import parse_numbers
from siftvote.io.columns import Columns
from siftvote.io.grid import Grid
from siftvote.io.layouts.annotations import annotations_of
from siftvote.io.layouts.locating import locate, read_place, to_columns
from siftvote.io.layouts.named import GENERAL, fitting
from siftvote.io.layouts.place import Place
from siftvote.io.request import Request

_OF_SAMPLES = r"samples?[ _]?(id|info\w*|sheet|list|key)s?|meta[ _]?data|design|layout|labels"
_RIVAL, _FEW_MEASURES = 0.3, 8  # A sheet with this share of another's numbers could be meant as well.
_FEW_CLASSES = 6


@dataclass(eq=False)
class Sheet:
    name: str
    grid: Grid
    request: Request
    notes: list[str]

    @cached_property
    def place(self) -> Place:
        return replace(locate(self.grid, self.request), sheet=self.name)

    @cached_property
    def n_numbers(self) -> float:
        """About how many cells hold a number other than a flag's 0 or 1."""
        step = max(1, len(self.grid.cells) // 5003) | 1
        cells = self.grid.cells.take(np.arange(0, len(self.grid.cells), step))
        numbers = parse_numbers(cells, self.request.decimal or ".")[0] if len(cells) else np.zeros(0)
        return step * float((np.isfinite(numbers) & (numbers != 0) & (numbers != 1)).sum())

    def joined_to(self, other: "Sheet") -> "Sheet | None":
        """This sheet, if the other is its sample sheet."""
        with suppress(SiftvoteError):
            if other.place.layout is self.place.layout is not GENERAL:  # The same table on another scale.
                return None
            own = Request(other.request.options, [self.request.target], is_sheet=True)
            labels = to_columns(other.grid, own, [])
            if labels.has(self.request.target):
                sheet = self.request.sheet_of(labels)
                note = f"The sheet {other.name!r} describes the samples."
                joined = Sheet(
                    self.name, self.grid, replace(self.request, sample_sheet=sheet), [*self.notes, note]
                )
                return joined if joined.place.is_found else None
        return None


def _tables(names: list[str], load: Callable[[str], Sheet]) -> list[Sheet]:
    """The sheets that hold a table. One that was not asked for is no reason to refuse the file."""
    found = []
    for name in names:
        with suppress(SiftvoteError):
            if min((grid := load(name).place.grid).rows.size, grid.columns.size) > 1:
                found.append(load(name))
    return found


def _is_wide(sheet: Sheet) -> bool:
    """With many measurements, and more rows than a summary by class has."""
    return sheet.n_numbers >= _FEW_MEASURES * len(sheet.grid.rows) > _FEW_MEASURES * _FEW_CLASSES


def _chosen(sheets: list[Sheet], request: Request) -> Sheet:
    """The layout's own choice, or the only sheet with the expected names and many numbers."""
    named = [one for one in sheets if fitting(one.place.layout.sheets, [one.name])]
    if named and (not request.is_new or "layout" in request.style):
        return named[0]
    found = [one for one in sheets if one.place.is_found]
    if not found or request.is_sheet or request.is_new:
        return found[0] if found else max(sheets, key=lambda one: (one.n_numbers, len(one.grid.cells)))
    if request.sample_sheet is None and request.target:
        labels, most = found[0], max(one.n_numbers for one in found)
        larger = [
            one
            for one in sheets
            if one not in found and _RIVAL * one.n_numbers > most and one.joined_to(labels)
        ]
        found = larger if larger and most < _FEW_MEASURES * len(labels.grid.rows) else found + larger
    rivals = [
        one
        for one in found
        if one.n_numbers >= _RIVAL * max(own.n_numbers for own in found)
        or (request.sample_sheet is None and _is_wide(one))
    ]
    if request.sample_sheet is None and fitting(_OF_SAMPLES, [rivals[0].name]) and not _is_wide(rivals[0]):
        fuller = (one for one in sheets if _RIVAL * one.n_numbers > rivals[0].n_numbers)
        rivals += [one for one in fuller if _is_wide(one) and one not in rivals]
    if len(rivals) > 1:
        request.seen.append(rivals[0].place)
        choices = " or ".join(setting(sheet=one.name) for one in rivals[:8])
        raise SiftvoteError(f"Several sheets could be the measurements. Set {choices}.")
    return rivals[0]


def read_workbook(
    names: list[str], wanted: str | None, load: Callable[[str], Sheet], request: Request
) -> Columns:
    """`names` are those of the visible sheets."""
    if not names and wanted is None:
        raise SiftvoteError("The workbook has no sheets. Check that the export finished.")
    request.sheets[:] = names
    trained = request.style.get("sheet")
    if (
        not wanted
        and trained in names
        and (request.style["samples_in"] == "columns" or load(trained).place.is_found)
    ):
        wanted = trained
    sheets = [] if wanted else _tables(names, load)
    sheet = _chosen(sheets, request) if sheets else load(wanted or names[0])
    others = [name for name in names if name != sheet.name]
    is_apart = request.style.get("has_sheet_of_samples") if request.is_new else not sheet.place.is_found
    if is_apart and request.target and request.sample_sheet is None and not request.is_sheet:
        sheet = next(filter(None, map(sheet.joined_to, _tables(others, load))), sheet)
    notes = [
        f"Read the sheet {sheet.name!r}" + (f", and not {listing(others)}." if others else "."),
        *sheet.notes,
    ]
    columns = read_place(sheet.place, sheet.request, notes)
    columns.style |= {
        "sheet": sheet.name,
        "has_sheet_of_samples": sheet.request.sample_sheet is not request.sample_sheet,
    }
    request.sample_sheet = sheet.request.sample_sheet
    for other in [] if request.is_new or request.is_sheet or columns.annotations else _tables(others, load):
        if not columns.annotations and not (_is_wide(other) and other.n_numbers > _RIVAL * sheet.n_numbers):
            _annotate(columns, other)
    return columns


def _annotate(columns: Columns, sheet: Sheet) -> None:
    """Take the features' annotations from another sheet, if one of its first columns lists them."""
    body, known = replace(sheet.grid, rows=sheet.grid.rows[1:]), set(columns.names)
    for j in range(min(len(body.columns), 5)):
        row_of = {cell: i for i, cell in enumerate(body.column(j)) if cell in known}
        if 2 * len(row_of) > len(known):
            about = body.as_columns(sheet.grid.row(0), ".", Request()).take(np.array(list(row_of.values())))
            columns.annotations = annotations_of(about, list(row_of))
            columns.notes.append(f"The sheet {sheet.name!r} describes the features.")
            return
