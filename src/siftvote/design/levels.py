"""The scale on which batches and subjects shift a table's measurements."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.core.memory import by_columns, by_rows
from siftvote.core.storable import storable
from siftvote.data.table import Table
from siftvote.data.value_kinds import are_spectra, kind_of
from siftvote.preprocessing.additive import logs_of, plan_logs
from siftvote.preprocessing.step import take_columns, with_columns

_LARGEST_LOG, _PLAIN_GAIN = 300.0, 2.0


def rows_by(keys: np.ndarray) -> dict[str, np.ndarray]:
    """The positions that have each key, by the key as text, in the order in which the keys first appear."""
    codes, names = pd.factorize(keys)
    rows = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(zip(map(str, names), rows, strict=True))


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's count, mean and sum of squared deviations, past the blanks. An empty one gets zeros."""
    counts, means, squares = by_columns(_moments, values)
    return counts.astype(int), means, squares


def _moments(values: np.ndarray) -> np.ndarray:
    if not np.isnan(total := values.sum(axis=0)).any():
        counts, means = np.full(len(total), len(values)), total / max(len(values), 1)
        deviations = values - means
    else:
        is_known = ~np.isnan(values)
        counts = is_known.sum(axis=0)
        means = values.sum(axis=0, where=is_known) / np.maximum(counts, 1)
        deviations = np.where(is_known, values - means, 0)
    return np.array([counts, means, np.einsum("ij,ij->j", deviations, deviations)])


def _is_scaled_by_batch(table: Table) -> np.ndarray | bool:
    """Which columns' spreads are plainly more alike between batches as logs, by Bartlett's statistic."""
    batch = table.roles.batch
    if batch is None or kind_of(table) != "plain" or (has_no_log := (table.values <= 0).any(axis=0)).all():
        return False

    def unevenness(values: np.ndarray) -> np.ndarray:
        counts, _, squares = np.stack([moments(values[rows]) for rows in rows_by(batch).values()], axis=1)
        free, squares = (counts - 1).clip(0) + 1e-9, squares + 1e-300
        return (free * (np.log(squares.sum(axis=0) / free.sum(axis=0)) - np.log(squares / free))).sum(axis=0)

    values = np.where(has_no_log, 1, table.values)
    return unevenness(values) - unevenness(np.log(values)) > _PLAIN_GAIN


@storable
@dataclass(eq=False)
class Levels:
    """Measurements on the additive scale, and back: amounts as natural logs, and logs as they are.

    The way back leaves amounts positive, with `offset` added, so that a recipe can still normalise them
    and take its own logs.
    """

    columns: np.ndarray
    logged: np.ndarray  # Positions among `columns`.
    for_zero: np.ndarray  # What stands for a zero in a column that had none in training.
    offset: np.ndarray

    @classmethod
    def learn(cls, table: Table) -> "Levels":
        columns = np.flatnonzero(table.schema.is_measured)
        logged, floor, offset = plan_logs(table, _is_scaled_by_batch(table))
        if kind_of(table) == "plain" and are_spectra(table.values, columns):
            logged, floor, offset = logged[:0], floor[:0], offset[:0]  # Absorbances add up as they are.
        return cls(columns, np.searchsorted(columns, logged), floor, offset)

    def select(self, columns: np.ndarray) -> "Levels":
        """The levels of a table that has only these columns, given in ascending order."""
        kept = np.flatnonzero(np.isin(self.columns, columns))
        still_logged = np.isin(self.logged, kept)
        return Levels(
            np.searchsorted(columns, self.columns[kept]),
            np.searchsorted(kept, self.logged[still_logged]),
            self.for_zero[still_logged],
            self.offset[still_logged],
        )

    def of(self, table: Table) -> np.ndarray:
        values = take_columns(table.values, self.columns)
        if not len(self.logged):
            return values

        def logged(rows: np.ndarray) -> np.ndarray:
            amounts = take_columns(rows, self.logged)
            amounts = np.where(amounts <= 0, self.for_zero, amounts)
            return with_columns(rows, self.logged, logs_of(amounts, 0.0, self.offset))

        return by_rows(logged, values, np.empty(values.shape))

    def with_zeros_of(self, table: Table, changed: Table) -> Table:
        """What was not detected stays so. Else its fill would differ by batch, and pass for a signal."""
        is_absent = table.values == 0
        is_absent &= np.isin(np.arange(table.shape[1]), self.columns[self.logged])
        return changed.with_values(np.where(is_absent, 0.0, changed.values)) if is_absent.any() else changed

    def restored(self, table: Table, levels: np.ndarray) -> Table:
        """The table with these levels in place of its own."""
        if len(self.logged):
            amounts = np.exp(np.minimum(take_columns(levels, self.logged), _LARGEST_LOG))
            levels = with_columns(levels, self.logged, amounts)
        return table.with_values(np.ascontiguousarray(with_columns(table.values, self.columns, levels)))
