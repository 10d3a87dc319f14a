"""The search's record of scores: no subset is scored twice, and none past the budget."""

from time import monotonic

import numpy as np
from joblib import effective_n_jobs

from siftvote.core.jit import kernel
from siftvote.core.parallel import check_stop
from siftvote.core.splitmix import mixed
from siftvote.selection.bits import ONE, lowest_bit, size_of
from siftvote.selection.evaluator import BatchScorer, Scorer

# Fitness is the score less this much per column, so that a tie goes to the smaller subset.
SIZE_PENALTY = 1e-11
FIRST_CAPACITY = 2**13


@kernel
def _slot(keys: np.ndarray, key: np.uint64) -> np.uint64:
    wrap = np.uint64(len(keys) - 1)
    slot = key & wrap
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + ONE) & wrap
    return slot


@kernel
def _enlarged(keys: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    new_keys, new_scores = np.zeros(4 * len(keys), np.uint64), np.empty(4 * len(keys))
    for old in range(len(keys)):
        if keys[old] != 0:
            slot = _slot(new_keys, keys[old])
            new_keys[slot], new_scores[slot] = keys[old], scores[old]
    return new_keys, new_scores


@kernel
def _enter(
    sets: np.ndarray, keys: np.ndarray, allowed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each set's slot (-1 past the allowance); then the new sets' slots, and their columns end to end."""
    slots, new_slots = np.empty(len(sets), np.int64), np.empty(len(sets), np.int64)
    starts = np.zeros(len(sets) + 1, np.int64)
    n_columns = n_new = 0
    for row in range(len(sets)):
        n_columns += size_of(sets, row)
    columns, end = np.empty(n_columns, np.int64), 0
    for row in range(len(sets)):
        key = ONE
        for word in range(sets.shape[1]):
            key = mixed(key) ^ sets[row, word]
        key = max(mixed(key), ONE)
        slot = slots[row] = _slot(keys, key)
        if keys[slot] != 0:
            continue
        if n_new >= allowed:
            slots[row] = -1
            continue
        keys[slot], new_slots[n_new] = key, slot
        for word in range(sets.shape[1]):
            rest = sets[row, word]
            while rest:
                columns[end] = 64 * word + lowest_bit(rest)
                rest &= rest - ONE
                end += 1
        n_new += 1
        starts[n_new] = end
    return slots, new_slots[:n_new], columns[:end], starts[: n_new + 1]


@kernel
def _fitness(sets: np.ndarray, slots: np.ndarray, scores: np.ndarray) -> np.ndarray:
    fitness = np.empty(len(sets))
    for row in range(len(sets)):
        score = -np.inf if slots[row] < 0 or np.isnan(scores[slots[row]]) else scores[slots[row]]
        fitness[row] = score - SIZE_PENALTY * size_of(sets, row)
    return fitness


class Ledger:
    """Scores bit sets through a hash table. Past `limit` or `deadline`, a new subset has fitness -inf."""

    def __init__(self, scorer: Scorer, limit: int, deadline: float | None = None) -> None:
        self.scorer = scorer
        self.limit = limit
        self.deadline = deadline
        self.n_evaluations = 0
        self._n_entries = 0
        self._keys, self._scores = np.zeros(FIRST_CAPACITY, np.uint64), np.empty(FIRST_CAPACITY)

    @property
    def out_of_time(self) -> bool:
        return self.deadline is not None and self.n_evaluations > 0 and monotonic() > self.deadline

    @property
    def spent(self) -> bool:
        return self.n_evaluations >= self.limit or self.out_of_time

    def fitness(self, sets: np.ndarray) -> np.ndarray:
        if self.deadline is None or isinstance(self.scorer, BatchScorer):
            return self._fitness_at_once(sets)
        step = effective_n_jobs(self.scorer.rows.n_jobs)
        return np.concatenate([self._fitness_at_once(sets[i : i + step]) for i in range(0, len(sets), step)])

    def _fitness_at_once(self, sets: np.ndarray) -> np.ndarray:
        check_stop()
        while 2 * (self._n_entries + len(sets)) > len(self._keys):
            self._keys, self._scores = _enlarged(self._keys, self._scores)
        allowed = 0 if self.out_of_time else self.limit - self.n_evaluations
        slots, new_slots, columns, starts = _enter(sets, self._keys, allowed)
        if n_new := len(new_slots):
            self._scores[new_slots] = self.scorer.score_many(columns, starts)
            self._n_entries += n_new
            self.n_evaluations += n_new
        return _fitness(sets, slots, self._scores)
