"""A table with every column as small whole numbers, and how much each tells about the class."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from siftvote.core.parallel import check_stop, parallel_map
from siftvote.data.schema import NUMERIC
from siftvote.data.table import Table
from siftvote.selection.entropy import class_correlations, whole_numbers, xlogx_table
from siftvote.selection.mdl import MAX_BINS, cut_columns

BLOCK_CELLS = 2**16
FEWEST_IDENTIFIER_LEVELS = 10


class CutBlock(NamedTuple):
    """Some numeric columns' positions, then what `cut_columns` returns for them."""

    columns: np.ndarray
    codes: np.ndarray
    n_bins: np.ndarray
    cuts: np.ndarray
    gains: np.ndarray


def as_counts(weights: np.ndarray) -> np.ndarray:
    """MDL needs a number of rows: whole weights count as copies, and others are scaled to a mean of 1."""
    return weights if whole_numbers(weights) else weights / weights.mean()


def cut_numeric(
    table: Table, labels: np.ndarray, counts: np.ndarray, n_jobs: int | None = None
) -> list[CutBlock]:
    """Discretise the numeric columns, a few at a time so that their sort orders take little memory."""
    numeric = np.flatnonzero(table.schema.kinds == NUMERIC)
    n_classes, logs = int(labels.max()) + 1, xlogx_table(counts)

    def cut(block: np.ndarray) -> CutBlock:
        check_stop()
        columns = np.ascontiguousarray(table.values.T[block])
        return CutBlock(
            block, *cut_columns(columns, columns.argsort(axis=1), labels, n_classes, counts, logs)
        )

    width = max(1, BLOCK_CELLS // len(table))
    blocks = [numeric[start : start + width] for start in range(0, len(numeric), width)]
    return list(parallel_map(cut, blocks, n_jobs=n_jobs))


def _category_codes(column: np.ndarray, n_levels: int) -> tuple[np.ndarray, int]:
    """Codes and their number. Rare categories past the limit share a code, as do all of an identifier's."""
    levels = np.fmin(column, n_levels).astype(np.intp)
    if n_levels < FEWEST_IDENTIFIER_LEVELS:
        return levels, n_levels
    sizes = np.bincount(levels, minlength=n_levels + 1)[:-1]
    present = int(np.count_nonzero(sizes))
    identifier = present >= FEWEST_IDENTIFIER_LEVELS and present > sizes.sum() / 2
    n_bins = 1 if identifier else min(max(present, 1), MAX_BINS)
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(np.minimum(rank, n_bins - 1), n_bins)[levels], n_bins


@dataclass(eq=False)
class Binned:
    """`codes` is (columns, rows), and column j's code for a missing value is `n_bins[j]`."""

    codes: np.ndarray
    n_bins: np.ndarray
    class_correlation: np.ndarray
    relevance: np.ndarray

    @classmethod
    def of(cls, table: Table, labels: np.ndarray, weights: np.ndarray, n_jobs: int | None = None) -> "Binned":
        n_rows, n_columns = table.shape
        counts = as_counts(weights)
        codes = np.empty((n_columns, n_rows), dtype=np.uint8)
        n_bins, gains = np.empty(n_columns, dtype=np.int64), np.zeros(n_columns)
        for block, block_codes, block_bins, _, block_gains in cut_numeric(table, labels, counts, n_jobs):
            codes[block], n_bins[block], gains[block] = block_codes, block_bins, block_gains
        for j, levels in table.schema.levels.items():
            codes[j], n_bins[j] = _category_codes(table.values[:, j], len(levels))
        n_classes = int(labels.max()) + 1
        correlation = class_correlations(codes, n_bins, labels, n_classes, counts, xlogx_table(counts))
        # Columns that MDL leaves uncut come last, in order of the gain that it turned down.
        return cls(codes, n_bins, correlation, np.where(correlation > 0, correlation, 1e-7 * gains.round(9)))

    def select(self, columns: np.ndarray) -> "Binned":
        return Binned(
            self.codes[columns],
            self.n_bins[columns],
            self.class_correlation[columns],
            self.relevance[columns],
        )

    def varies(self) -> np.ndarray:
        """True for each column that tells any two rows apart."""
        return self.codes.min(axis=1) < self.codes.max(axis=1)
