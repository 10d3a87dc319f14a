"""A rectangle of text cells, as CSV and Excel files hold, and what the user asks of it."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.io.cells import (
    NUMBER,
    WORD,
    categories_of,
    flags,
    parse_numbers,
    proven_decimal,
    text_array,
    tidy,
)
from siftvote.io.columns import Columns
from siftvote.io.request import Request

HEAD_ROWS = 120
SAMPLE_CELLS = 100_000
_BLOCK_CELLS = 250_000


@dataclass
class Grid:
    """Cell (i, j) is `cells[rows[i] + columns[j]]`, so cutting and turning copy no text."""

    cells: pa.Array
    rows: np.ndarray
    columns: np.ndarray
    has_endings: bool = False  # Whether each cell still ends in the byte that ended it in the file.
    padding: str = ""  # What else may stand around a cell's text.
    blank: str = ""  # A pattern for the cells that count as empty.
    separator: str | None = None
    origin: tuple[int, int] = (0, 0)  # The rows and columns of the file that come before the first cell.
    respelt: dict[int, str] = field(default_factory=dict)  # By position, what `row` gives in place of a cell.

    def at(self, positions: np.ndarray) -> pa.Array:
        cells = self.cells.take(positions)
        if self.has_endings:
            cells = pc.binary_slice(cells.cast(pa.large_binary()), 0, -1).view(pa.large_string())
        if self.padding:
            cells = pc.ascii_trim(cells, self.padding)
        return pc.replace_substring_regex(cells, f"^({self.blank})$", "") if self.blank else cells

    @classmethod
    def of_rows(cls, rows: list[list[str]]) -> "Grid":
        width = max(map(len, rows), default=0)
        cells = text_array(chain.from_iterable(row + [""] * (width - len(row)) for row in rows))
        return cls(cells, np.arange(len(rows)) * width, np.arange(width))

    def row(self, i: int) -> list[str]:
        cells = _tidied(self.at(positions := self.rows[i] + self.columns))
        return list(map(self.respelt.get, positions.tolist(), cells)) if self.respelt else cells

    def column(self, j: int) -> list[str]:
        return _tidied(self.block(j, j + 1))

    def block(self, start: int, stop: int) -> pa.Array:
        """Some columns' cells, one column after another."""
        offsets, n_rows = self.columns[start:stop], len(self.rows)
        if (
            len(offsets) == 1
            and n_rows
            and not (self.has_endings or self.blank)
            and self.rows[-1] - self.rows[0] == n_rows - 1 > 0
        ):
            return self.cells.slice(offsets[0] + self.rows[0], n_rows)
        return self.at((offsets[:, None] + self.rows).ravel())

    def filled(self, n_rows: int) -> np.ndarray:
        """Which cells of the first rows hold anything, in at most 200 columns."""
        at = self.rows[:n_rows, None] + self.columns[:200]
        return flags(pc.not_equal(pc.utf8_trim_whitespace(self.at(at.ravel())), "")).reshape(at.shape)

    def head(self) -> list[list[str]]:
        """The first rows, as far as their 200th cell."""
        at = self.rows[:HEAD_ROWS, None] + self.columns[:200]
        return np.array(_tidied(self.at(at.ravel())), object).reshape(at.shape).tolist()

    def decimal(self, request: Request, guess: bool = False) -> str:
        """The decimal mark that most cells prove. Where none does, training's, or else what is safe."""
        size = len(self.rows) * len(self.columns)
        if request.decimal or not size:
            return request.decimal or "."
        at = (
            np.arange(size)
            if size <= SAMPLE_CELLS
            else np.random.default_rng(0).integers(size, size=SAMPLE_CELLS)
        )
        cells = self.at(self.rows[at % len(self.rows)] + self.columns[at // len(self.rows)])
        if self.separator != ";" and not pc.any(pc.match_substring(cells, ",")).as_py():
            return "."
        if (mark := proven_decimal(cells, self.separator)) != "":
            return mark or "."
        if request.style.get("separator", "") == self.separator and "decimal" in request.style:
            return request.style["decimal"]
        if self.separator == "," or guess:
            return "."
        doubtful = cells.filter(pc.match_substring_regex(cells, r"\d[.,]\d{3}"))
        raise SiftvoteError(
            f"{doubtful[0].as_py()!r} may have a decimal mark or a thousands mark, and no other cell tells "
            "which. Set `decimal='.'` or `decimal=','`."
        )

    def parse(self, decimal: str) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's number and kind, as (columns, rows)."""
        shape = len(self.columns), len(self.rows)
        numbers, kinds = np.empty(shape), np.empty(shape, np.uint8)
        step = max(1, _BLOCK_CELLS // max(shape[1], 1))
        for start in range(0, shape[0] if shape[1] else 0, step):
            span = slice(start * shape[1], (start + step) * shape[1])
            parsed = parse_numbers(self.block(start, start + step), decimal)
            numbers.ravel()[span], kinds.ravel()[span] = parsed
        return numbers, kinds

    def _filled_like(self, pattern: str) -> list[int]:
        """The columns whose first cells with digits all fit a pattern."""
        head = replace(self, rows=self.rows[:HEAD_ROWS])
        cells, shape = head.block(0, len(head.columns)), (len(head.columns), len(head.rows))
        fits, has_digit = (
            flags(pc.match_substring_regex(cells, one)).reshape(shape) for one in (pattern, r"\d")
        )
        return np.flatnonzero((fits == has_digit).all(axis=1) & fits.any(axis=1)).tolist()

    def as_columns(
        self, names: list[str], decimal: str, request: Request, notes: list[str] | None = None
    ) -> Columns:
        """Named columns. One whose own cells prove the other decimal mark is read with that."""
        spelling = lru_cache(8)(lambda j: categories_of(self.block(j, j + 1)))
        columns = Columns(names, *self.parse(decimal), spelling, notes=[] if notes is None else notes)
        columns.style = {"separator": self.separator, "decimal": decimal}
        if decimal == ",":
            columns.notes.append("Numbers have a decimal comma.")
        if not request.decimal:
            self._use_own_marks(columns, "," if decimal == "." else ".", request.style)
        return columns

    def _may_have_mark(self, columns: Columns, mark: str, training: dict[str, Any]) -> list[int]:
        """The columns that may have this decimal mark, which is not the file's."""
        wordy, rows = np.nonzero(columns.kinds[:, :2000] == WORD)
        is_proof = parse_numbers(self.at(self.columns[wordy] + self.rows[rows]), mark)[1] == NUMBER
        found = set(pd.unique(wordy[is_proof]).tolist())
        # Semicolons come from countries with a decimal comma, where no comma marks thousands.
        if (self.separator, mark) == (";", ","):
            found.update(self._filled_like(r"^-?\d{1,3},\d{3}$"))
        if training.get("separator") == self.separator and "marks" in training:
            odd = {j for name in training["marks"] if (j := columns.find(name)) is not None}
            # In a short new file, training's odd columns may be the only ones that prove a mark.
            found |= set(range(len(columns.names))) - odd if training["decimal"] == mark else odd
        return sorted(found)

    def _use_own_marks(self, columns: Columns, mark: str, training: dict[str, Any]) -> None:
        changed = []
        for j in self._may_have_mark(columns, mark, training):
            cells = self.block(j, j + 1)
            numbers, kinds = parse_numbers(cells, mark)
            was_number = columns.kinds[j] == NUMBER
            is_clean = (kinds[was_number] == NUMBER).all() and (kinds == WORD).mean() <= 0.1
            if is_clean and proven_decimal(cells, self.separator) in {mark, ""}:
                columns.numbers[j], columns.kinds[j] = numbers, kinds
                changed.append(columns.names[j])
        if changed:
            columns.style["marks"] = dict.fromkeys(changed, mark)
            columns.notes.append(f"The decimal mark is {mark!r} in {listing(changed)}.")


def _tidied(cells: pa.Array) -> list[str]:
    is_plain = pc.all(pc.ascii_is_printable(cells)).as_py()
    return list(map(str.strip if is_plain else tidy, cells.to_pylist()))
