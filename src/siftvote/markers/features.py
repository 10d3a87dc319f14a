"""The numbers that are tested: measurements or their logs, and one 0/1 term for each category."""

from dataclasses import dataclass

import numpy as np

from siftvote.data.schema import NOMINAL, NUMERIC
from siftvote.data.table import Table
from siftvote.preprocessing.profile import Profile, column_shapes

MAX_CATEGORIES = 30
_HIGHEST_CODE = 10


@dataclass(eq=False)
class Tested:
    """For each term: its column of the table, its category or -1, and what is added before a log, or NaN."""

    table: Table
    columns: np.ndarray
    categories: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, table: Table, log: bool | str) -> "Tested":
        is_nominal = table.schema.kinds == NOMINAL
        columns, categories = [np.flatnonzero(~is_nominal)], [np.full((~is_nominal).sum(), -1)]
        for j in np.flatnonzero(is_nominal):
            sizes = np.bincount(np.nan_to_num(table.values[:, j] + 1).astype(np.intp), minlength=2)[1:]
            n_seen = np.count_nonzero(sizes)
            commonest = np.sort(np.argsort(-sizes, kind="stable")[: np.clip(n_seen, 1, MAX_CATEGORIES)])
            categories.append(commonest[1:] if n_seen == 2 else commonest)
            columns.append(np.full(len(categories[-1]), j))
        sources = np.concatenate(columns)
        return cls(table, sources, np.concatenate(categories), _log_offsets(table, log)[sources])

    def values(self, terms: np.ndarray) -> np.ndarray:
        """As (rows, terms), with blanks. Logs are to base 2."""
        values = self.table.values.take(self.columns[terms], axis=1)
        categories, offsets = self.categories[terms], self.offsets[terms]
        if (is_logged := ~np.isnan(offsets)).any():
            np.log2(values + offsets, out=values, where=is_logged)
        if (categories >= 0).any():
            np.copyto(values, values == categories, where=(categories >= 0) & ~np.isnan(values))
        return values


def _log_offsets(table: Table, log: bool | str) -> np.ndarray:
    """Half of a column's least positive value if it has zeros, 0 if it has none, and NaN for no log.

    Where many columns are skewed, all are taken for amounts, so that their effects can be compared.
    """
    if not log:
        return np.full(table.shape[1], np.nan)
    values = table.values
    if table.has_blanks.any():
        is_blank = np.isnan(values)
        values = np.where(is_blank, 0, values)
        np.copyto(values, values.sum(axis=0) / np.maximum((~is_blank).sum(axis=0), 1), where=is_blank)
    shapes, profile = column_shapes(values), Profile(table)
    is_logged = (table.schema.kinds == NUMERIC) & (shapes.lowest >= 0) & (shapes.skewness != 0)
    is_logged[list(table.schema.dates)] = False
    if log == "auto" and is_logged.any():
        is_logged &= shapes.call_for_log | profile.is_skewed
        if not profile.is_counts:
            small = np.flatnonzero(is_logged & (shapes.highest <= _HIGHEST_CODE))
            is_logged[small] = (table.values[:200, small] % 1 > 0).any(axis=0)  # Not a questionnaire's codes.
    return np.where(is_logged, np.where(shapes.lowest == 0, shapes.least_positive / 2, 0), np.nan)
