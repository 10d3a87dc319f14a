"""Consistency: how well the rows that agree on a subset agree on the class."""

import numpy as np

from siftvote.core.jit import kernel
from siftvote.core.storable import storable
from siftvote.selection.evaluator import BatchScorer, Evaluator, TrainingRows


@kernel
def _majority_weights(
    codes: np.ndarray,
    multipliers: np.ndarray,
    class_stops: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """For each subset, the weight of the rows in their pattern's largest class. Rows are sorted by class.

    A pattern is known by a 64-bit random linear hash of its codes.
    """
    n_rows = len(weights)
    slot_bits = 4
    while 1 << slot_bits < (8 if n_rows < 2**13 else 2) * n_rows:
        slot_bits += 1
    shift, wrap = np.uint64(64 - slot_bits), np.uint64((1 << slot_bits) - 1)
    # A slot holds the first row that had its pattern, and that row stands for the pattern.
    vacant = np.uint32(n_rows)
    first_row = np.full(1 << slot_bits, vacant, np.uint32)
    keys, slots = np.zeros(n_rows + 1, np.uint64), np.empty(n_rows, np.uint32)
    patterns = np.empty(n_rows, np.uint32)
    in_class, largest = np.zeros(n_rows), np.zeros(n_rows)
    totals = np.zeros(len(starts) - 1)
    for subset in range(len(totals)):
        for row in range(n_rows):
            keys[row] = largest[row] = 0
        for i in range(starts[subset], starts[subset + 1]):
            column, multiplier = codes[columns[i]], multipliers[columns[i]]
            for row in range(n_rows):
                keys[row] += multiplier * column[row]
        for row in range(n_rows):
            key = keys[row]
            slot = key >> shift
            # A vacant slot then matches too, which leaves one branch, and that rarely taken.
            keys[n_rows] = key
            while keys[first_row[slot]] != key:
                slot = (slot + np.uint64(1)) & wrap
            patterns[row] = first_row[slot] = min(first_row[slot], np.uint32(row))
            slots[row] = slot
        start = np.uint64(0)
        for stop in class_stops:
            for row in range(start, stop):
                in_class[patterns[row]] += weights[row]
            for row in range(start, stop):
                pattern = patterns[row]
                largest[pattern] = max(largest[pattern], in_class[pattern])
                in_class[pattern] = 0.0
            start = stop
        total = 0.0
        for row in range(n_rows):
            total += largest[row]
            first_row[slots[row]] = vacant
        totals[subset] = total
    return totals


class ConsistencyScorer(BatchScorer):
    def __init__(self, rows: TrainingRows, rng: np.random.Generator) -> None:
        super().__init__(rows)
        by_class = np.argsort(rows.labels, kind="stable")
        self.codes = rows.binned.codes.take(by_class, axis=1)
        self.multipliers = rng.integers(2**64, size=len(self.codes), dtype=np.uint64) | np.uint64(1)
        self.class_stops = np.bincount(rows.labels).cumsum().astype(np.uint64)
        self.weights = rows.weights[by_class]
        self.total = self.weights.sum()

    def score_many(self, columns: np.ndarray, starts: np.ndarray) -> np.ndarray:
        agreeing = _majority_weights(
            self.codes, self.multipliers, self.class_stops, self.weights, columns, starts
        )
        return agreeing / self.total


@storable
class ConsistencyEvaluator(Evaluator):
    """Liu and Setiono's score: the share of rows in the largest class among the rows that equal them.

    Missing is a value of its own. More columns never score less, so the search looks for the smallest subset
    that is as consistent as the whole table.
    """

    def usable(self, rows: TrainingRows) -> np.ndarray:
        return rows.binned.varies()

    def bind(self, rows: TrainingRows, rng: np.random.Generator) -> ConsistencyScorer:
        return ConsistencyScorer(rows, rng)

    def describe(self) -> str:
        return "consistency"
