"""A table and its sample sheet, row for row."""

import re
from dataclasses import replace

import numpy as np

from siftvote.core.errors import infinite_cell, unknown
from siftvote.io.columns import Columns
from siftvote.io.formats.opening import open_columns
from siftvote.io.grid import Request
from siftvote.io.labels import join_labels
from siftvote.io.names import name_words
from siftvote.io.reading import Source


class Sources:
    """A table's columns and, row for row beside them, those of its sample sheet.

    `claimed` holds the table's columns that have been given a role.
    """

    def __init__(
        self, source: Source, request: Request, labels: Source | None, target: str | None, id: str | None
    ) -> None:
        self.sheet: Columns | None = None
        if labels is not None:
            sheet, _ = open_columns(labels, Request(names=[] if target is None else [str(target)]))
            named = sheet.find(id)
            key = int(sheet.find(target) == 0 and len(sheet.names) > 1) if named is None else named
            samples = sheet.texts(key)[:5000].tolist()
            request = replace(request, names=[*request.names, sheet.names[key]], samples=samples)
        self.table, self.checksum = open_columns(source, request)
        self.notes = self.table.notes
        self.claimed: set[int] = set()
        self.id: str | None = None
        if labels is not None:
            shared = (self.table.find(name) for name in (id, sheet.names[key]))
            self.id = self.claim(self.table.names[next((j for j in shared if j is not None), 0)])
            self.sheet = join_labels(sheet, key, self.ids(), self.notes)
            self.notes.append(f"Labels come from a second file, joined by {self.id!r}.")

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
            self.table = self.table.beside(self.sheet, list(dict.fromkeys(map(self.sheet.require, wanted))))

    def ids(self) -> np.ndarray:
        """The rows' names, or their numbers if no column gives them."""
        if self.id is None:
            return np.arange(1, self.table.n_rows + 1)
        ids = self.table.texts(self.table.require(self.id))
        blank = np.flatnonzero(ids == "")
        ids[blank] = [f"row {row + 1}" for row in blank.tolist()]
        return ids

    def numbers(self, name: str, missing: list[str] | None) -> np.ndarray:
        holder, j = self.column(name)
        values = holder.strict_numbers(j, missing or ())
        if np.isinf(values).any():
            raise infinite_cell(name, np.isinf(values).argmax())
        return values.copy()

    def texts(self, name: str, gaps: set[str]) -> np.ndarray:
        """A column's cells, with "" for those that are blank or among `gaps`."""
        holder, j = self.column(name)
        column = holder.spelling(j)
        return np.array([*("" if one in gaps else one for one in column.categories), ""], object)[
            column.codes
        ]
