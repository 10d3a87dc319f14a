"""Two steps that help a model of distances: drawing outliers in, and favouring the relevant columns."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.estimators.base import TableTransformer, WithoutGroups
from siftvote.preprocessing.scaling import drawn_in
from siftvote.selection.univariate import relevance


@storable
class SoftClip(TableTransformer):
    """Bends standardised values so that no outlier rules a distance."""

    def fit(self, X: Data, y: ArrayLike | None = None) -> Self:
        self._learn_table(X)
        return self

    def transform_table(self, table: Table) -> Table:
        return table.with_values(drawn_in(table.values))


@storable
class RelevanceWeights(WithoutGroups, TableTransformer):
    """Multiplies each complete column by a power of the share of its variance that lies between classes."""

    factors_: np.ndarray

    def __init__(self, power: float = 1.0) -> None:
        self.power = power

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        shares = relevance(table, codes, table.weights) + 1e-9
        self.factors_ = (shares / shares.max()) ** self.power

    def transform_table(self, table: Table) -> Table:
        return table.with_values(table.values * self.factors_)
