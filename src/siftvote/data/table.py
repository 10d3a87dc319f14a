"""The one place where a table becomes numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from siftvote.core.errors import SiftvoteError, infinite_cell
from siftvote.data.schema import BLANK, ORDINAL, Schema, check_width


@dataclass(eq=False)
class Table:
    """Checked rows as one float64 matrix: categories are codes from 0, and NaN is missing.

    Estimators hand these to one another, so that a DataFrame is converted once. `values` may be the
    caller's own memory: never write to it.
    """

    values: np.ndarray
    schema: Schema

    def __len__(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @cached_property
    def gappy(self) -> np.ndarray:
        """True for each column that has a blank."""
        return np.isnan(self.values.sum(axis=0))

    def take(self, rows: Any) -> "Table":
        return Table(self.values[rows], self.schema)

    def select(self, columns: np.ndarray) -> "Table":
        return Table(np.ascontiguousarray(self.values[:, columns]), self.schema.select(columns))

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.values, columns=self.schema.names if self.schema.named else None)
        for j in self.schema.dates:
            frame.isetitem(j, pd.to_datetime((self.values[:, j] * 86_400e6).round(), unit="us"))
        for j, levels in self.schema.levels.items():
            codes = np.nan_to_num(self.values[:, j], nan=BLANK).astype(np.intp)
            ordered = bool(self.schema.kinds[j] == ORDINAL)
            frame.isetitem(j, pd.Categorical.from_codes(codes, levels, ordered=ordered))
        return frame

    def for_library(self) -> pd.DataFrame | np.ndarray:
        """The rows in the form that the user gave, for an estimator that is not ours."""
        return self.to_frame() if self.schema.named or self.schema.kinds.any() else self.values


def _holds_text(X: Any) -> bool:
    if isinstance(X, list):
        X = np.array(X, dtype=object)
    return (
        isinstance(X, np.ndarray)
        and X.ndim == 2
        and X.dtype == object
        and any(isinstance(cell, str) for cell in X.flat)
    )


def as_table(X: Any, schema: Schema | None = None, owner: str = "the model") -> Table:
    """A DataFrame, array or Table as a Table. With a `schema`, its columns are matched to that."""
    if isinstance(X, Table):
        if schema is None or X.schema is schema:
            return X
        if X.schema.levels == schema.levels and np.array_equal(X.schema.names, schema.names):
            return Table(X.values, schema)
        X = X.to_frame()
    if isinstance(X, pd.DataFrame) or _holds_text(X) or (schema is not None and schema.levels):
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
        frame, schema = (frame, Schema.of(frame)) if schema is None else (schema.align(frame), schema)
        check_width(frame.shape[1], schema, owner)
        values = schema.encode(frame)
    else:
        values = check_array(X, dtype=np.float64, order="C", ensure_all_finite=False, estimator=owner)
        schema = schema or Schema.numeric(values.shape[1])
        check_width(values.shape[1], schema, owner)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise infinite_cell(schema.names[column], row)
    # One kind of array, so that Numba compiles each kernel once.
    return Table(np.require(values, requirements=["C", "W"]), schema)


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Rows of a Table, DataFrame, Series or array. None stays None."""
    if X is None:
        return None
    if isinstance(X, Table | pd.DataFrame | pd.Series):
        return X.take(rows)
    return X[rows] if hasattr(X, "shape") else np.asarray(X)[rows]


def row_ids(X: Any, ids: Any = None) -> np.ndarray:
    """The given ids, or else a DataFrame's index or the rows' positions."""
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if ids is None:
        return X.index.to_numpy() if isinstance(X, pd.DataFrame) else np.arange(n_rows)
    if len(ids) != n_rows:
        raise SiftvoteError(f"There are {n_rows} rows but {len(ids)} ids. Give one id per row.")
    return np.asarray(ids)
