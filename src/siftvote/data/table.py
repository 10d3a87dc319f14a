"""The one place where a table becomes numbers."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from siftvote.core.errors import SiftvoteError, infinite_cell
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.data.schema import BLANK, ORDINAL, Schema, check_width

MAX_CELLS = 500_000_000


@dataclass(eq=False)
class Table(Rows):
    """Checked rows as one float64 matrix: categories are codes from 0, and NaN is missing.

    Estimators hand these to one another, so that a DataFrame is converted once. `values` may be the
    caller's own memory: never write to it.
    """

    values: np.ndarray
    schema: Schema

    @cached_property
    def has_blanks(self) -> np.ndarray:
        """True for each column that has a blank."""
        return np.isnan(self.values.sum(axis=0))

    def with_values(self, values: np.ndarray, schema: Schema | None = None) -> "Table":
        """The same rows, with their roles, in other numbers or columns."""
        return Table(values, schema or self.schema, roles=self.roles)

    def select(self, columns: np.ndarray) -> "Table":
        if np.array_equal(columns := np.arange(self.shape[1])[columns], np.arange(self.shape[1])):
            return self.with_values(self.values)
        return self.with_values(self.values.take(columns, axis=1), self.schema.select(columns))

    def with_covariates(self, names: str | Iterable[str] | None) -> "Table":
        schema = self.schema.with_covariates(names)
        return self if schema is self.schema else self.with_values(self.values, schema)

    @property
    def features(self) -> "Table":
        """The table without its covariates."""
        return self.select(np.flatnonzero(~self.schema.is_covariate)) if self.schema.covariates else self

    @property
    def covariates(self) -> "Table":
        return self.select(np.array(self.schema.covariates, dtype=np.intp))

    def layer(self, number: int) -> "Table":
        return self.select(np.flatnonzero(self.schema.layer_of == number))

    def has_layers(self) -> np.ndarray:
        """(rows, layers): whether the row has any value in the layer."""
        if (layer_of := self.schema.layer_of) is None:
            return np.ones((len(self), 1), dtype=bool)
        is_known = ~np.isnan(self.values)
        return np.column_stack(
            [is_known[:, layer_of == k].any(axis=1) for k in range(len(self.schema.layers))]
        )

    def lacks_layer(self) -> np.ndarray:
        """For each cell, or for all: whether it is of a layer that its row lacks, though it has another."""
        if (layer_of := self.schema.layer_of) is None:
            return np.zeros((1, 1), dtype=bool)
        has = self.has_layers()
        return ~has[:, layer_of] & (layer_of >= 0) & has.any(axis=1, keepdims=True)

    def beside(self, other: "Table") -> "Table":
        """The same rows with the other's columns too."""
        return self.with_values(np.hstack([self.values, other.values]), self.schema.beside(other.schema))

    def are_blank(self, *, but_for_covariates: bool = False) -> np.ndarray:
        """True for each row that has no value."""
        columns = np.flatnonzero(~self.schema.is_covariate | (not but_for_covariates))
        found = np.isnan(self.values[:, columns[0]])
        found[found] = np.isnan(self.values[found][:, columns]).all(axis=1)
        return found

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
        return self.to_frame() if self.schema.named or self.schema.kinds.any() else self.values


def _holds_text(values: Any) -> bool:
    return (
        values.ndim == 2
        and values.dtype.kind in "OU"
        and any(isinstance(cell, str) for cell in np.asarray(values).flat)
    )


def _dense(values: Any) -> Any:
    if not sparse.issparse(values):
        return values
    if (n_cells := int(np.prod(values.shape, dtype=object))) > MAX_CELLS:
        raise SiftvoteError(
            f"The sparse table has {n_cells:,} cells and the limit is {MAX_CELLS:,}. Leave out rare columns."
        )
    return values.toarray()


def warn_of_guesses(values: Any, schema: Schema, owner: str) -> None:
    """Say what a caller's new rows leave to chance: columns without names, and unseen categories."""
    if schema.named and not schema.matches_by_name(values):
        warnings.warn(
            f"X does not have valid feature names, but {owner} was fitted with feature names. Its columns "
            "are taken in the training order.",
            stacklevel=4,
        )
    if schema.levels and values.ndim == 2 and (unseen := schema.unseen(schema.align(pd.DataFrame(values)))):
        examples = ", ".join(f"{value!r} in {name!r}" for name, value in list(unseen.items())[:5])
        warnings.warn(f"Categories that training never saw count as missing: {examples}.", stacklevel=4)


def as_table(X: Data, schema: Schema | None = None, owner: str = "the model") -> Table:
    """Any kind of table as a Table, with its roles. With a `schema`, its columns are matched to that."""
    if isinstance(X, Table):
        if schema is None or X.schema is schema:
            return X
        if X.schema.levels == schema.levels and np.array_equal(X.schema.names, schema.names):
            return X.with_values(X.values, schema)
        X = Rows(X.to_frame(), roles=X.roles)
    rows, known = as_rows(X), schema
    given, roles = _dense(rows.values), rows.roles
    if isinstance(given, pd.DataFrame) or _holds_text(given) or (schema is not None and schema.levels):
        frame = given if isinstance(given, pd.DataFrame) else pd.DataFrame(given)
        frame, schema = (frame, Schema.of(frame)) if schema is None else (schema.align(frame), schema)
        check_width(frame.shape[1], schema, owner)
        values, roles = schema.encode(frame), replace(roles, id=rows.ids)
    else:
        values = check_array(given, dtype=np.float64, order="C", ensure_all_finite=False, estimator=owner)
        schema = schema or Schema.numeric(values.shape[1])
        check_width(values.shape[1], schema, owner)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise infinite_cell(schema.names[column], row)
    if known is not None and not isinstance(X, Rows):
        warn_of_guesses(given, known, owner)
    # One kind of array, so that Numba compiles each kernel once.
    return Table(np.require(values, requirements=["C", "W"]), schema, roles=roles)
