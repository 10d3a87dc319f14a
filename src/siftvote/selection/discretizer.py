"""Supervised binning of numeric columns."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from siftvote.core.labels import encode_labels
from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows, plain_values
from siftvote.data.schema import NUMERIC, ORDINAL
from siftvote.data.table import Table
from siftvote.estimators.base import TableTransformer, WithoutGroups
from siftvote.selection.binned import as_counts, cut_numeric
from siftvote.selection.evaluator import TrainingRows


def _interval_names(cuts: np.ndarray) -> list[str]:
    """With as many digits as it takes to tell the cuts apart."""
    for digits in range(6, 18):
        edges = [f"{cut:.{digits}g}" for cut in cuts]
        if len(set(edges)) == len(edges):
            break
    return [f"({low}, {high}]" for low, high in pairwise(["-inf", *edges, "inf"])]


@storable
class MDLDiscretizer(OneToOneFeatureMixin, TransformerMixin, WithoutGroups, TableTransformer):
    """Cuts each numeric column wherever that tells more about the class than the cut costs to describe.

    A value equal to a cut goes in the lower bin, a blank stays blank, and other columns pass through. A
    DataFrame comes back with ordered categories, and an array with bin numbers from 0.

    Parameters
    ----------
    n_jobs : int, optional
        The number of threads; -1 is every core.

    Examples
    --------
    >>> MDLDiscretizer().fit([[1], [2], [3], [7], [8], [9]], list("aaabbb")).cut_points_
    [array([5.])]
    """

    n_cuts_: np.ndarray
    cuts_: np.ndarray

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        rows = TrainingRows(table, codes).weighted()
        self.n_cuts_, cuts = np.zeros(table.shape[1], dtype=np.int64), [np.empty(0)]
        for block in cut_numeric(rows.table, rows.labels, as_counts(rows.weights), self.n_jobs):
            self.n_cuts_[block.columns] = block.n_bins - 1
            cuts.append(block.cuts)
        self.cuts_ = np.concatenate(cuts)

    @property
    def cut_points_(self) -> list[np.ndarray]:
        """Each column's cuts in rising order; none for a column that is one bin or not numeric."""
        return np.split(self.cuts_, self.n_cuts_.cumsum()[:-1])

    def _bin_numbers(self, table: Table) -> np.ndarray:
        numeric = self.schema_.kinds == NUMERIC
        values = np.where(numeric & ~np.isnan(table.values), 0.0, table.values)
        first = self.n_cuts_.cumsum() - self.n_cuts_
        for j in np.flatnonzero(self.n_cuts_):
            values[:, j] += self.cuts_[first[j] : first[j] + self.n_cuts_[j]].searchsorted(table.values[:, j])
        return values

    def transform_table(self, table: Table) -> Table:
        schema, cut_points = self.schema_, self.cut_points_
        levels = {
            j: _interval_names(cuts) if schema.kinds[j] == NUMERIC else schema.levels[j]
            for j, cuts in enumerate(cut_points)
        }
        kinds = np.where(schema.kinds == NUMERIC, ORDINAL, schema.kinds).astype(np.int8)
        return table.with_values(
            self._bin_numbers(table), replace(schema, kinds=kinds, levels=levels, dates=())
        )

    def transform(self, X: Data) -> np.ndarray | pd.DataFrame:
        X = X if isinstance(X, Rows) else plain_values(X)
        table = self._read_table(X)
        if not isinstance(X, pd.DataFrame):
            return self._bin_numbers(table)
        return self.transform_table(table).to_frame().set_axis(X.index)

    def _learn_classes(self, y: ArrayLike, n_rows: int) -> np.ndarray:
        return encode_labels(y, n_rows)[1]  # With one class there is just nothing to cut.

    def actions(self) -> list[str]:
        return ["numbers were binned by Fayyad and Irani's description length"]
