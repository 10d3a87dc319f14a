"""Correlation-based feature selection: columns that tell the class and not one another."""

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.storable import storable
from siftvote.selection.binned import as_counts
from siftvote.selection.bits import pack
from siftvote.selection.entropy import xlogx_table
from siftvote.selection.evaluator import Evaluator, IncrementalScorer, TrainingRows
from siftvote.selection.merit import N_PLANES, fill_pairs, flipped_merits, merits

MAX_COLUMNS = 10_000


class CFSScorer(IncrementalScorer):
    def __init__(self, rows: TrainingRows, locally_predictive: bool = False) -> None:
        super().__init__(rows)
        n_rows, n_columns = rows.table.shape
        if n_columns > MAX_COLUMNS:
            raise SiftvoteError(
                f"CFS compares at most {MAX_COLUMNS:,} columns, not {n_columns:,}. Lower max_candidates."
            )
        binned, counts = rows.binned, as_counts(rows.weights)
        logs = xlogx_table(counts)
        ones = np.count_nonzero(binned.codes, axis=1)
        two_valued = (binned.n_bins == 2) & (binned.codes.max(axis=1) == 1) & (ones < n_rows)
        is_unweighted = len(logs) == n_rows + 1
        ones[~(two_valued & is_unweighted)] = -1
        codes = binned.codes if is_unweighted else binned.codes[:0]
        planes = np.stack([pack(codes == code) for code in range(N_PLANES)], axis=1)
        self.pairs = (binned.codes, binned.n_bins, counts, logs, planes, ones)
        self.to_class = binned.class_correlation
        self.known = np.eye(n_columns, dtype=np.float32)
        self.full_rows: set[int] = set()
        self.locally_predictive = locally_predictive

    def score_many(self, columns: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return merits(self.pairs, self.known, self.to_class, columns, starts)

    def score_flips(self, columns: np.ndarray) -> np.ndarray:
        for column in set(columns.tolist()) - self.full_rows:
            fill_pairs(self.pairs, self.known, column, np.arange(len(self.known)))
            self.full_rows.add(column)
        return flipped_merits(self.known, self.to_class, columns)

    def completed(self, columns: np.ndarray, most: int) -> np.ndarray:
        if not self.locally_predictive:
            return columns
        for column in np.argsort(-self.to_class, kind="stable"):
            if len(columns) < most and column not in columns:
                fill_pairs(self.pairs, self.known, column, columns)
                if self.known[column, columns].max() <= self.to_class[column]:
                    columns = np.append(columns, column)
        return np.sort(columns)


@storable
class CFSEvaluator(Evaluator):
    """Hall's merit, `k * mean(r_cf) / sqrt(k + k(k-1) * mean(r_ff))`, with symmetric uncertainty as r.

    With `locally_predictive`, the search's result then gains each column that correlates with the class at
    least as much as with any chosen column. That helps on narrow tables and lets noise in on wide ones.
    """

    def __init__(self, locally_predictive: bool = False) -> None:
        self.locally_predictive = locally_predictive

    def usable(self, rows: TrainingRows) -> np.ndarray:
        return rows.binned.class_correlation > 0

    def bind(self, rows: TrainingRows, rng: np.random.Generator) -> CFSScorer:
        return CFSScorer(rows, self.locally_predictive)

    def describe(self) -> str:
        return "correlation-based merit (CFS)"
