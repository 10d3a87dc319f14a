"""A table and its sample sheet, row for row."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from siftvote.core.errors import SiftvoteError, infinite_cell, unknown
from siftvote.core.text import listing
from siftvote.io.axis import axis_of
from siftvote.io.cells import WORD, has_fraction
from siftvote.io.columns import Columns
from siftvote.io.formats.opening import open_columns
from siftvote.io.layouts.finishing import finished
from siftvote.io.layouts.sheets import SampleSheet
from siftvote.io.names import Source, as_list, name_words
from siftvote.io.request import Request
from siftvote.io.roles.limits import read_typed

_MARGIN, _BARE = 5, ["column 1", "column 2"]


def _is_nameless(table: Columns) -> bool:
    """Whether a table holds measurements alone, as a matrix of spectra often does."""
    whole = np.flatnonzero(~has_fraction(table.numbers[:, :200]).any(axis=1))
    is_numbered = any(2 * len(np.unique(table.numbers[j])) > table.n_rows for j in whole.tolist())
    return table.id is None and table.kinds.max() < WORD and not is_numbered


def _lacks_header(sheet: Columns, target: str | None) -> bool:
    """Whether the second of two headings is a class, which its column repeats, or a number."""
    if len(sheet.names) != 2 or sheet.find(target) is not None:
        return False
    return bool(sheet.names[1] in sheet.texts(1) or np.isfinite(axis_of(sheet.names)[1]))


def _sample_sheets(request: Request) -> Iterator[Columns]:
    """The sample sheet. If that fails, a workbook's other sheets with the target are tried."""
    usual = {"encoding": request.encoding or request.style.get("encoding")}
    own = Request(
        {"target": request.target, "sheet": request.labels_sheet},
        as_list(request.target),
        is_sheet=True,
        style=usual,
    )
    first = open_columns(request.labels, own)[0]
    if _lacks_header(first, request.target):
        first = open_columns(request.labels, own.with_options(no_header=True))[0]
        first.rename(_BARE)
    if len(own.sheets) == 1:
        first.style.pop("sheet", None)  # There was no choice to speak of.
    yield first
    for name in [name for name in own.sheets if name != first.style.get("sheet") and not own.sheet]:
        with suppress(SiftvoteError):
            if (other := open_columns(request.labels, own.with_options(sheet=name))[0]).has(request.target):
                yield other


class JoinedTable:
    """A table's columns and, row for row beside them, those of its sample sheet.

    `claimed` holds the table's columns that have been given a role.
    """

    def __init__(self, source: Source, request: Request) -> None:
        failures = []
        for labels in [None] if request.labels is None else _sample_sheets(request):
            request.sample_sheet = None if labels is None else request.sheet_of(labels)
            request.seen.clear()
            try:
                self._open(source, request)
                return
            except SiftvoteError as error:
                failures.append(error)
        raise failures[0]

    def _open(self, source: Source, request: Request) -> None:
        self.sheet: Columns | None = None
        self.claimed: set[int] = set()
        self.id: str | None = None
        self.subject_keys: list[str] = []  # The sheet's key, if several samples share one of its rows.
        self._sheet_ids: np.ndarray | None = None
        table, self.checksum = open_columns(source, request)
        self.table = finished(table, request)
        self.notes = self.table.notes
        if (sheet := request.sample_sheet) is not None:
            self._join(sheet, request.id)
            if name := sheet.columns.style.get("sheet") if request.labels is not None else None:
                self.notes.append(f"The sample sheet is {name!r}. `labels_sheet` chooses another.")
            if self.sheet and self.sheet.names == _BARE and request.target and not self.has(request.target):
                self.sheet.rename([_BARE[0], request.target])
                self.notes.append("The sample sheet has no header, so its second column is the target.")

    def _join(self, sheet: SampleSheet, id: str | None) -> None:
        table = self.table
        if id is not None and (table.has(id) or not sheet.is_chosen):
            places = [table.require(id)]
        else:
            head = table.numbers[:30, :100]
            whole = np.flatnonzero(~has_fraction(head).any(axis=1)).tolist()
            worded = np.flatnonzero(table.kinds[:, :100].max(axis=1) == WORD)[:30].tolist()
            namesakes = [j for j in map(table.find, [table.id, *sheet.columns.names]) if j is not None]
            others = sorted(table.metadata) if table.id else [0, *worded, *whole]
            places = list(dict.fromkeys(namesakes + others))
        join = sheet.best_join((j, table.names[j], table.texts(j).tolist()) for j in places)
        if join is None and id is None and table.n_rows == sheet.columns.n_rows and _is_nameless(table):
            self.sheet = sheet.columns
            self.notes.append("The table names no samples, so the sample sheet was joined row by row.")
            return
        if join is None:
            raise sheet.mismatch(
                [*table.names[:1000], *(cell for j in places[:5] for cell in table.texts(j)[:200])]
            )
        self.id = table.names[join.place]
        self.claimed.add(join.place)
        own = self.ids()
        self.sheet = sheet.beside(join, own, self.notes)
        keys = self.sheet.texts(join.key)
        if len(set(keys[keys != ""])) < len(set(own[keys != ""])):
            self.subject_keys = [self.sheet.names[join.key]]
        else:
            self._sheet_ids = np.where([not key or "://" in key for key in keys], own, keys)
        self.notes.append(f"The sample sheet was joined by its column {self.sheet.names[join.key]!r}.")
        # Some programs paste the sheet's columns beside the features.
        copies = {j for j in map(table.find, sheet.columns.names) if j is not None} - table.metadata
        copies -= {
            join.place,
            None if sheet.target is None else table.find(sheet.columns.names[sheet.target]),
        }
        margin = len(copies) + _MARGIN  # A measurement among the others may be in the sheet too.
        copies = {j for j in copies if min(j, len(table.names) - j) < margin or table.kinds[j].max() == WORD}
        if 0 < 2 * len(copies) < len(table.names) - 2:
            table.metadata |= copies
            names = listing(table.names[j] for j in sorted(copies))
            self.notes.append(
                f"The sheet has these too, so they are not features: {names}. `keep` brings one back."
            )

    @property
    def _holders(self) -> list[Columns]:
        return [self.table] if self.sheet is None else [self.sheet, self.table]

    def has(self, name: str | None) -> bool:
        return any(holder.find(name) is not None for holder in self._holders)

    def column(self, name: str) -> tuple[Columns, int]:
        """Where a column is: in the sheet if that has it."""
        for holder in self._holders:
            if holder.find(name) is not None:
                return holder, holder.require(name)
        raise unknown("column", name, [name for holder in self._holders for name in holder.names])

    def called(self, pattern: re.Pattern[str]) -> list[str]:
        """The columns whose names, in plain words, fit a pattern. The sheet's come first."""
        return [
            name
            for holder in self._holders
            for name in holder.wordy_names
            if pattern.fullmatch(name_words(name)) and name not in holder.repeated
        ]

    def claim(self, name: str | None) -> str | None:
        """Keep a column out of the features, and give its name as the file spells it."""
        if name is None:
            return None
        holder, j = self.column(name)
        if (position := self.table.find(name)) is not None:
            self.claimed.add(position)
        return holder.names[j]

    def adopt(self, names: list[str]) -> None:
        """Put those of these columns that only the sheet has into the table."""
        if self.sheet is not None:
            wanted = [name for name in names if self.table.find(name) is None and self.has(name)]
            if wanted:
                self.table = self.table.beside(
                    self.sheet.select(sorted(set(map(self.sheet.require, wanted))))
                )

    def ids(self) -> np.ndarray:
        """The rows' names, or their numbers if no column gives them."""
        if self._sheet_ids is not None:
            return self._sheet_ids
        if self.id is None:
            return np.arange(1, self.table.n_rows + 1)
        ids = self.table.texts(self.table.require(self.id))
        blank = np.flatnonzero(ids == "")
        ids[blank] = [f"row {row + 1}" for row in blank.tolist()]
        return ids

    def numbers(self, name: str, missing: list[str] | None) -> np.ndarray:
        holder, j = self.column(name)
        read_typed(holder, j)
        values = holder.strict_numbers(j, missing or ())
        if np.isinf(values).any():
            raise infinite_cell(name, np.isinf(values).argmax())
        return values.copy()

    def texts(self, name: str, gaps: set[str]) -> np.ndarray:
        """A column's cells, with "" for those that are blank or among `gaps`."""
        holder, j = self.column(name)
        return holder.texts(j, gaps)
