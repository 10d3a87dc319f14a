"""Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin 2005).

Coefficients are signed (label times alpha) and sum to 0. A row's residual is its label minus its decision
value before the bias. Residuals are kept for rows with the bound 0 too, which predicts them for free.
"""

from typing import NamedTuple

import numpy as np

from siftvote.core.jit import ORDERED_MATH, kernel
from siftvote.learners.svm.kernels import Formula
from siftvote.learners.svm.lanes import ranked
from siftvote.learners.svm.pairs import Block, Source, fill_row

BARRED = 1e30
MIN_CURVATURE = 1e-12
_FINITE_MATH = ORDERED_MATH | {"nnan", "ninf"}


class State(NamedTuple):
    bound: np.ndarray
    coefficient: np.ndarray
    residual: np.ndarray
    cannot_rise: np.ndarray  # 0 or BARRED: adding it takes a row out of a search without a branch.
    cannot_fall: np.ndarray


@kernel
def new_state(block: Block) -> State:
    width, real = len(block.sign), block.sign.dtype
    return State(
        np.zeros(width), np.zeros(width), np.zeros(width, real), np.zeros(width, real), np.zeros(width, real)
    )


@kernel(fastmath=_FINITE_MATH)
def solve(
    source: Source, block: Block, formula: Formula, state: State, tolerance: float, max_steps: int
) -> tuple[float, bool]:
    """Fit one pair under `state.bound`. Returns the bias, and whether the tolerance was met."""
    bound, coefficient, residual, cannot_rise, cannot_fall = state
    sign, diagonal, cache, slot_of_row = block.sign, block.diagonal, block.cache, block.slot_of_row
    real, width = residual.dtype.type, len(residual)
    mask = 1
    while mask < width:
        mask = 2 * mask + 1
    lowest = ranked(real(-4 * BARRED), 0, mask)
    top = lowest
    for t in range(width):
        coefficient[t] = 0
        residual[t] = sign[t]
        cannot_rise[t] = 0 if bound[t] > 0 and sign[t] > 0 else BARRED
        cannot_fall[t] = 0 if bound[t] > 0 and sign[t] < 0 else BARRED
        top = max(top, ranked(residual[t] - cannot_rise[t], t, mask))

    converged = False
    for _ in range(max_steps):
        i = top & mask
        if cannot_rise[i] > 0:
            converged = True
            break
        slot_i = slot_of_row[i] - 1
        if slot_i < 0:
            slot_i = fill_row(source, block, formula, i, slot_i)
        high, own = residual[i], diagonal[i]
        best = lowest
        for t in range(width):
            gap = max(high - residual[t] - cannot_fall[t], real(0))
            bend = max(own + diagonal[t] - real(2) * cache[slot_i, t], real(MIN_CURVATURE))
            best = max(best, ranked(gap * gap / bend, t, mask))
        j = best & mask
        if high - residual[j] - cannot_fall[j] < tolerance:
            # The best step is small. Only now is it worth a pass to find the widest gap.
            best = lowest
            for t in range(width):
                best = max(best, ranked(high - residual[t] - cannot_fall[t], t, mask))
            widest = best & mask
            if high - residual[widest] - cannot_fall[widest] < tolerance:
                converged = True
                break
            if high - residual[j] - cannot_fall[j] <= 0:
                j = widest
        slot_j = slot_of_row[j] - 1
        if slot_j < 0:
            slot_j = fill_row(source, block, formula, j, slot_i)

        ceiling = bound[i] if sign[i] > 0 else 0.0
        floor = 0.0 if sign[j] > 0 else -bound[j]
        room_i, room_j = ceiling - coefficient[i], coefficient[j] - floor
        curvature = max(own + diagonal[j] - 2.0 * cache[slot_i, j], MIN_CURVATURE)
        step = min((high - residual[j]) / curvature, room_i, room_j)
        coefficient[i] = ceiling if step >= room_i else coefficient[i] + step
        coefficient[j] = floor if step >= room_j else coefficient[j] - step
        cannot_rise[i], cannot_fall[i] = BARRED if step >= room_i else 0, 0
        cannot_rise[j], cannot_fall[j] = 0, BARRED if step >= room_j else 0

        # Ranking costs the low bits, so residuals are ranked by their distance from row i's new one.
        stride = real(step)
        origin = high - stride * (cache[slot_i, i] - cache[slot_j, i])
        top = lowest
        for t in range(width):
            moved = residual[t] - stride * (cache[slot_i, t] - cache[slot_j, t])
            residual[t] = moved
            top = max(top, ranked(moved - origin - cannot_rise[t], t, mask))
    return _bias(state), converged


@kernel(fastmath=_FINITE_MATH)
def _bias(state: State) -> float:
    """The mean residual of the free rows, or else the middle of the range that the bounds allow."""
    total, n_free, high, low = 0.0, 0, -BARRED, BARRED
    for t in range(len(state.residual)):
        free = state.cannot_rise[t] + state.cannot_fall[t] == 0
        total += state.residual[t] if free else 0.0
        n_free += free
    if n_free:
        return total / n_free
    for t in range(len(state.residual)):
        high = max(high, state.residual[t] - state.cannot_rise[t])
        low = min(low, state.residual[t] + state.cannot_fall[t])
    # A class with no weight loses to the other one everywhere.
    has_first, has_second = high > -BARRED / 2, low < BARRED / 2
    return (high + low) / 2 if has_first and has_second else 1.0 * has_first - 1.0 * has_second
