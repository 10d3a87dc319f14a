"""Samples of any kind with their roles, sliced together."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from siftvote.core.errors import SiftvoteError
from siftvote.core.labels import as_values, check_subjects, check_weights
from siftvote.data.roles import Roles


@dataclass(eq=False)
class Rows:
    """A DataFrame, an array, a sparse matrix or a stack of images, and the roles of its rows."""

    values: Any
    roles: Roles = field(default=Roles(), kw_only=True)

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def weights(self) -> np.ndarray:
        """The rows' weights as a new array; all ones if they have none."""
        return np.ones(len(self)) if self.roles.weight is None else self.roles.weight.astype(np.float64)

    @property
    def ids(self) -> np.ndarray:
        """The rows' names, or else a DataFrame's index or their positions."""
        if self.roles.id is not None:
            return self.roles.id
        return self.values.index.to_numpy() if isinstance(self.values, pd.DataFrame) else np.arange(len(self))

    def take(self, rows: np.ndarray | slice) -> Self:
        values = self.values.iloc[rows] if isinstance(self.values, pd.DataFrame) else self.values[rows]
        return replace(self, values=values, roles=self.roles.take(rows))

    def with_roles(self, **roles: np.ndarray | None) -> Self:
        return replace(self, roles=replace(self.roles, **roles))

    def for_library(self) -> Any:
        """The rows in the form that the user gave, for an estimator that is not ours."""
        return self.values


#: What an estimator takes as `X`: also a sparse matrix, or the data frame of any library that narwhals knows.
Data: TypeAlias = pd.DataFrame | ArrayLike | Rows


def plain_values(X: Any) -> Any:
    """X as a pandas DataFrame, an array or a CSR matrix."""
    if isinstance(X, pd.DataFrame | np.ndarray):
        return X
    if sparse.issparse(X):
        return X.tocsr()
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_pandas()
    try:
        values = as_values(X)
    except ValueError as error:
        raise SiftvoteError("The samples differ in size. Give every sample the same shape.") from error
    if not values.ndim:
        raise SiftvoteError(f"X must be a table or an array of samples, not {type(X).__name__}.")
    return values


def check_order(X: Any, **per_row: Any) -> None:
    """Refuse a Series that has X's rows in another order, since it would be used by position."""
    for name, values in per_row.items():
        if (
            isinstance(X, pd.DataFrame)
            and isinstance(values, pd.Series | pd.DataFrame)
            and len(values) == len(X)
            and not values.index.equals(X.index)
            and values.index.isin(X.index).all()
        ):
            raise SiftvoteError(
                f"{name} has X's index in another order. Give {name}.loc[X.index] to match rows by their "
                f"index, or {name}.to_numpy() to match them by position."
            )


def as_rows(
    X: Data,
    y: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ids: ArrayLike | None = None,
) -> Rows:
    """X with these roles, checked, in place of those that it had. `y` is only checked for its order."""
    rows = X if isinstance(X, Rows) else Rows(plain_values(X))
    check_order(rows.values, y=y, groups=groups, sample_weight=sample_weight, ids=ids)
    given = {}
    if groups is not None:
        given["subject"] = check_subjects(groups, len(rows))
    if sample_weight is not None:
        given["weight"] = check_weights(sample_weight, len(rows))
    if ids is not None:
        given["id"] = np.asarray(ids)
        if given["id"].shape != (len(rows),):
            raise SiftvoteError(
                f"There are {len(rows)} rows but {given['id'].size} ids. Give one id per row."
            )
    return rows.with_roles(**given) if given else rows
