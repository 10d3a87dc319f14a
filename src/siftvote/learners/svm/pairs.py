"""One class pair's kernel block, whose rows are computed when the solver first asks for them."""

from typing import NamedTuple

import numpy as np

from siftvote.core.jit import ORDERED_MATH, kernel
from siftvote.learners.svm.kernels import RBF, Formula, apply_formula

PADDING = 16
CACHE_BYTES = 512 * 2**20
BASE_BYTES = 512 * 2**20
# For a kernel that only other kernels call. An entry from Python takes as long to compile as its body.
inner_kernel = kernel(fastmath=ORDERED_MATH, no_cpython_wrapper=True)


class KernelBlock(NamedTuple):
    """`values` are the square base matrix of all rows or, if `features` is filled, the rows themselves."""

    values: np.ndarray
    rows: np.ndarray
    features: np.ndarray
    cache: np.ndarray
    # Slots count from 1, so that 0 means "none". Evicting "none" clears a spare entry at the end.
    slot_of_row: np.ndarray
    row_in_slot: np.ndarray  # Its last entry is the slot to fill next.


def worth_a_base(n_rows: int, budget: int = BASE_BYTES) -> bool:
    return 8 * n_rows * n_rows <= budget


@kernel(inline="always")
def new_block(
    values: np.ndarray,
    is_base: bool,
    codes: np.ndarray,
    first: int,
    second: int,
    formula: Formula,
    cache_bytes: int,
) -> tuple[KernelBlock, np.ndarray]:
    """The block of two classes, and its kernel's diagonal. Both are padded to a whole number of vectors."""
    rows, size = np.empty(len(codes), np.int64), 0
    for i in range(len(codes)):
        rows[size] = i
        size += codes[i] == first or codes[i] == second
    width = (size + PADDING - 1) // PADDING * PADDING
    n_slots = max(2, min(size, cache_bytes // (values.itemsize * max(width, 1))))
    diagonal, cache = np.empty(width, values.dtype), np.empty((n_slots, width), values.dtype)
    features = np.empty((0 if is_base else values.shape[1], width), values.dtype)
    slot_of_row, row_in_slot = np.empty(width + 1, np.int64), np.empty(n_slots + 1, np.int64)
    for slot in range(n_slots + 1):
        row_in_slot[slot] = 0
    for t in range(width):
        row = rows[min(t, size - 1)]
        slot_of_row[t], diagonal[t] = 0, values[row, row] if is_base else 0
        for f in range(len(features)):
            features[f, t] = values[row, f]
            diagonal[t] += 0 if formula[0] == RBF else features[f, t] * features[f, t]
    apply_formula(diagonal, formula)
    return KernelBlock(values, rows[:size], features, cache, slot_of_row, row_in_slot), diagonal


@inner_kernel
def fill_row(block: KernelBlock, formula: Formula, i: int, pinned: int) -> int:
    """Compute row i into the oldest slot but the `pinned` one, and return that slot."""
    values, rows, features, cache, slot_of_row, row_in_slot = block
    slot = row_in_slot[-1]
    if slot == pinned:
        slot = (slot + 1) % len(cache)
    row_in_slot[-1] = (slot + 1) % len(cache)
    slot_of_row[row_in_slot[slot] - 1] = 0
    slot_of_row[i], row_in_slot[slot] = slot + 1, i + 1
    out = cache[slot]
    for t in range(len(out)):
        out[t] = 0
    if len(features) == 0:
        base = values[rows[i]]
        for t in range(len(rows)):
            out[t] = base[np.uint64(rows[t])]
    for f in range(len(features)):
        own = features[f, i]
        if formula[0] == RBF:
            for t in range(len(out)):
                out[t] += (features[f, t] - own) * (features[f, t] - own)
        else:
            for t in range(len(out)):
                out[t] += features[f, t] * own
    apply_formula(out, formula)
    return slot
