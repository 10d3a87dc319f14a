"""A wide table in as many columns as it has rows, with no loss for linear and kernel models."""

from typing import Any, Self

import numpy as np

from siftvote.core.storable import storable
from siftvote.data.schema import Schema
from siftvote.data.table import Table
from siftvote.estimators.base import TableTransformer


def row_basis(rows: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the rows."""
    strengths, directions = np.linalg.eigh(rows @ rows.T)
    real = strengths > max(strengths[-1], 0) * 1e-12
    if not real.any():
        return np.zeros((rows.shape[1], 1))
    return rows.T @ (directions[:, real] / np.sqrt(strengths[real]))


@storable
class RowSpace(TableTransformer):
    """Coordinates in the training rows' span, and last the distance from it. It takes complete numbers.

    Dot products and distances to the training rows stay exactly as they were.
    """

    basis_: np.ndarray
    output_: Schema

    def fit(self, X: Any, y: Any = None) -> Self:
        self.basis_ = row_basis(self._learn_table(X).values)
        self.output_ = Schema.numeric(self.basis_.shape[1] + 1)
        return self

    def transform_table(self, table: Table) -> Table:
        inside = table.values @ self.basis_
        lengths = np.einsum("ij,ij->i", table.values, table.values)
        outside = lengths - np.einsum("ij,ij->i", inside, inside)
        return table.with_values(
            np.column_stack([inside, np.sqrt(np.where(outside > 1e-8 * lengths, outside, 0))]), self.output_
        )
