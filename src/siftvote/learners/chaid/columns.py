"""A table's columns a few at a time, so that a long table is never held as floats."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from siftvote.core.errors import infinite_cell
from siftvote.core.parallel import check_stop
from siftvote.data.rows import Rows, as_rows
from siftvote.data.schema import NUMERIC, Schema, check_width
from siftvote.data.table import Table, as_table, warn_of_guesses

# From this many rows on, a table is read column by column. Below it, pandas' cost per column matters more.
LONG = 10_000
_BLOCK_CELLS = 2**20


class ColumnBlock(NamedTuple):
    """Some columns as in a `Table`. With `places`: one column's possible values, and each row's place.

    A negative place is a blank.
    """

    columns: np.ndarray
    values: np.ndarray
    places: np.ndarray | None = None


def _is_text(dtype: Any) -> bool:
    return dtype.kind in "Ob" and not isinstance(dtype, pd.CategoricalDtype)


def _factorize(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place in a list of rows that between them show every value, and that list."""
    if column.dtype == object:
        # Rows mostly share a few string objects, and addresses hash several times faster than text.
        index, distinct = pd.factorize(np.frombuffer(column.to_numpy().tobytes(), np.intp), size_hint=64)
    else:
        index, distinct = pd.factorize(column)
    examples = np.zeros(len(distinct) + 1, np.intp)
    examples[index] = np.arange(len(index))
    return index.astype(np.min_scalar_type(-len(examples))), examples[:-1]


class ColumnReader:
    """Rows matched to a schema. Without one, it is learnt from them."""

    def __init__(self, X: Any, schema: Schema | None = None, owner: str = "CHAID") -> None:
        rows = as_rows(X)
        given, X, self.roles = X, rows if isinstance(rows, Table) else rows.values, rows.roles
        if isinstance(X, np.ndarray) and X.ndim == 2 and len(X) >= LONG and X.dtype.kind in "iuf":
            X = pd.DataFrame(X, copy=False)
        self._factorized: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._ranges: dict[int, tuple[int, int]] = {}
        self.rows: Table | pd.DataFrame
        if isinstance(X, pd.DataFrame) and len(X) >= LONG:
            self.schema = schema or self._learn_schema(X)
            self.rows = self.schema.align(X)
            check_width(self.rows.shape[1], self.schema, owner)
            if schema is not None and not isinstance(given, Rows):
                warn_of_guesses(X, schema, owner)
        else:
            self.rows = as_table(given, schema, owner)
            self.schema = self.rows.schema

    def _learn_schema(self, frame: pd.DataFrame) -> Schema:
        """The schema from rows that show every text value, so that each column is hashed only once."""
        shown = np.zeros(len(frame), dtype=bool)
        shown[0] = True
        for j, dtype in enumerate(frame.dtypes):
            if _is_text(dtype):
                check_stop()
                self._factorized[j] = _factorize(frame.iloc[:, j])
                shown[self._factorized[j][1]] = True
        return Schema.of(frame if 2 * np.count_nonzero(shown) > len(frame) else frame[shown])

    def __len__(self) -> int:
        return len(self.rows)

    def are_unique(self) -> np.ndarray:
        """True for each row whose values no other row has."""
        frame = pd.DataFrame(self.rows.values) if isinstance(self.rows, Table) else self.rows
        return ~pd.util.hash_pandas_object(frame, index=False).duplicated(keep=False).to_numpy()

    def blocks(self, columns: np.ndarray) -> Iterator[ColumnBlock]:
        step = max(1, _BLOCK_CELLS // max(len(self), 1)) if isinstance(self.rows, Table) else 1
        for start in range(0, len(columns), step):
            check_stop()
            some = columns[start : start + step]
            if isinstance(self.rows, Table):
                yield ColumnBlock(some, self.rows.values.take(some, axis=1))
            else:
                read = self._numbers if self.schema.kinds[some[0]] == NUMERIC else self._categories
                yield read(some, self.rows.iloc[:, some[0]])

    def _categories(self, one: np.ndarray, column: pd.Series) -> ColumnBlock:
        j = int(one[0])
        if isinstance(column.dtype, pd.CategoricalDtype):
            index, distinct = column.array.codes, column.array.categories.to_series()
        else:
            index, examples = self._factorized.get(j) or _factorize(column)
            distinct = column.iloc[examples]
        return ColumnBlock(one, self.schema.codes(j, distinct).astype(np.float64)[:, None], index)

    def _numbers(self, one: np.ndarray, column: pd.Series) -> ColumnBlock:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
            whole = np.ascontiguousarray(column)
            if (j := int(one[0])) not in self._ranges:
                self._ranges[j] = min(int(whole.min()), 0), int(whole.max())
            low, high = self._ranges[j]
            if high - low < LONG:
                index = whole if low == 0 and whole.dtype != np.uint64 else whole.astype(np.int16) - low
                return ColumnBlock(one, np.arange(low, high + 1.0)[:, None], index)
        values = self.schema.numbers(int(one[0]), column)
        if np.isinf(values).any():
            raise infinite_cell(self.schema.names[one[0]], np.isinf(values).argmax())
        return ColumnBlock(one, np.require(values, requirements=["C", "W"])[:, None])
