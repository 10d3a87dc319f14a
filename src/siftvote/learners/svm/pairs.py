"""One class pair's kernel block, whose rows are computed when the solver first asks for them."""

from typing import NamedTuple

import numpy as np

from siftvote.core.jit import ORDERED_MATH, kernel
from siftvote.learners.svm.kernels import RBF, Formula, apply_formula

PADDING = 16
CACHE_BYTES = 512 * 2**20
BASE_BYTES = 512 * 2**20


class Source(NamedTuple):
    """Training rows, as their square base matrix or, where that is too large, as features."""

    values: np.ndarray
    is_base: bool
    codes: np.ndarray
    n_classes: int
    cache_bytes: int


class Block(NamedTuple):
    rows: np.ndarray
    sign: np.ndarray
    diagonal: np.ndarray
    features: np.ndarray
    cache: np.ndarray
    slot_of_row: np.ndarray
    row_in_slot: np.ndarray
    next_slot: np.ndarray


def worth_a_base(n_rows: int, budget: int = BASE_BYTES) -> bool:
    return 8 * n_rows * n_rows <= budget


@kernel
def new_block(source: Source, first: int, second: int, formula: Formula) -> Block:
    """The block of two classes. Rows past the last are padding, with the sign 0."""
    values, codes = source.values, source.codes
    rows = np.empty(len(codes), np.int64)
    size = 0
    for i in range(len(codes)):
        rows[size] = i
        size += codes[i] == first or codes[i] == second
    width = (size + PADDING - 1) // PADDING * PADDING
    sign, diagonal = np.zeros(width, values.dtype), np.zeros(width, values.dtype)
    features = np.zeros((0 if source.is_base else values.shape[1], width), values.dtype)
    for t in range(size):
        sign[t] = 1 if codes[rows[t]] == first else -1
        if source.is_base:
            diagonal[t] = values[rows[t], rows[t]]
        for f in range(len(features)):
            features[f, t] = values[rows[t], f]
            diagonal[t] += 0 if formula[0] == RBF else features[f, t] * features[f, t]
    apply_formula(diagonal, formula)
    n_slots = max(2, min(size, source.cache_bytes // (values.itemsize * max(width, 1))))
    cache = np.empty((n_slots, width), values.dtype)
    # Slots count from 1, so that 0 means "none". Evicting "none" clears the spare entry at the end.
    slot_of_row, row_in_slot = np.zeros(width + 1, np.int64), np.zeros(n_slots, np.int64)
    return Block(
        rows[:size], sign, diagonal, features, cache, slot_of_row, row_in_slot, np.zeros(1, np.int64)
    )


@kernel(fastmath=ORDERED_MATH)
def fill_row(source: Source, block: Block, formula: Formula, i: int, pinned: int) -> int:
    """Compute row i into the oldest slot but the `pinned` one, and return that slot."""
    slot = block.next_slot[0]
    if slot == pinned:
        slot = (slot + 1) % len(block.cache)
    block.next_slot[0] = (slot + 1) % len(block.cache)
    block.slot_of_row[block.row_in_slot[slot] - 1] = 0
    block.slot_of_row[i], block.row_in_slot[slot] = slot + 1, i + 1
    out, rows = block.cache[slot], block.rows
    for t in range(len(out)):
        out[t] = 0
    if source.is_base:
        base = source.values[rows[i]]
        for t in range(len(rows)):
            out[t] = base[np.uint64(rows[t])]
    for f in range(len(block.features)):
        feature = block.features[f]
        own = feature[i]
        if formula[0] == RBF:
            for t in range(len(out)):
                out[t] += (feature[t] - own) * (feature[t] - own)
        else:
            for t in range(len(out)):
                out[t] += feature[t] * own
    apply_formula(out, formula)
    return slot
