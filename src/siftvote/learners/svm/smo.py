"""Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin 2005).

Coefficients are signed (label times alpha) and sum to 0. A row's residual is its label minus its decision
value before the bias. Residuals are kept for rows with the bound 0 too, which predicts them for free.

Numba optimises a kernel again inside each of its callers, so the parts of `fit_pairs` are inlined.
"""

from typing import NamedTuple

import numpy as np

from siftvote.core.jit import ORDERED_MATH, kernel
from siftvote.learners.svm.kernels import Formula
from siftvote.learners.svm.lanes import ranked
from siftvote.learners.svm.newton import MAX_FREE_ROWS, newton_moves
from siftvote.learners.svm.pairs import KernelBlock, fill_row, inner_kernel, new_block

BARRED = 1e30
MIN_CURVATURE = 1e-12
_FINITE_MATH = ORDERED_MATH | {"nnan", "ninf"}


class State(NamedTuple):
    floor: np.ndarray
    ceiling: np.ndarray
    coefficient: np.ndarray
    residual: np.ndarray
    cannot_rise: np.ndarray  # 0 or BARRED: adding it takes a row out of a search without a branch.
    cannot_fall: np.ndarray


@inner_kernel
def _newton_step(cache: np.ndarray, slot_of_row: np.ndarray, state: State) -> int:
    """Move the free rows whose kernel values are at hand. Returns how many then meet a bound."""
    floor, ceiling, coefficient, residual, cannot_rise, cannot_fall = state
    free, moved, n = np.empty(len(residual), np.int64), np.empty(len(residual)), 0
    for t in range(len(residual)):
        free[n], moved[t] = t, residual[t]
        n += cannot_rise[t] + cannot_fall[t] == 0 and slot_of_row[t] > 0
    hessian, slope, low, high = np.empty((n, n)), np.empty(n), np.empty(n), np.empty(n)
    for a in range(n):
        i = free[a]
        slope[a] = moved[i] - moved[free[0]]
        low[a], high[a] = floor[i] - coefficient[i], ceiling[i] - coefficient[i]
        for b in range(n):
            hessian[a, b] = cache[slot_of_row[i] - 1, free[b]]
    moves, n_bound = newton_moves(hessian, slope, low, high), 0
    for a in range(n):
        i, move, slot = free[a], moves[a], slot_of_row[free[a]] - 1
        coefficient[i] += move
        if move >= high[a]:
            coefficient[i], cannot_rise[i] = ceiling[i], BARRED
        elif move <= low[a]:
            coefficient[i], cannot_fall[i] = floor[i], BARRED
        n_bound += cannot_rise[i] + cannot_fall[i] > 0
        for t in range(len(moved)):
            moved[t] -= move * cache[slot, t]
    for t in range(len(moved)):
        residual[t] = moved[t]
    return n_bound


@kernel(inline="always")
def _solve(
    block: KernelBlock, diagonal: np.ndarray, formula: Formula, state: State, tolerance: float, max_steps: int
) -> int:
    """Fit one pair. Returns the steps taken, which are `max_steps` if the tolerance was not met."""
    floor, ceiling, coefficient, residual, cannot_rise, cannot_fall = state
    cache, slot_of_row = block.cache, block.slot_of_row
    real, width = residual.dtype.type, len(residual)
    mask = 1
    while mask < width:
        mask = 2 * mask + 1
    lowest = ranked(real(-4 * BARRED), 0, mask)
    top = lowest
    for t in range(width):
        top = max(top, ranked(residual[t] - cannot_rise[t], t, mask))

    n_steps, n_free, n_zigzags = 0, 0, 0
    while n_steps < max_steps:
        i = top & mask
        if cannot_rise[i] > 0:
            break
        slot_i = slot_of_row[i] - 1
        if slot_i < 0:
            slot_i = fill_row(block, formula, i, slot_i)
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
                break
            if high - residual[j] - cannot_fall[j] <= 0:
                j = widest
        slot_j = slot_of_row[j] - 1
        if slot_j < 0:
            slot_j = fill_row(block, formula, j, slot_i)

        room_i, room_j = ceiling[i] - coefficient[i], coefficient[j] - floor[j]
        curvature = max(own + diagonal[j] - 2.0 * cache[slot_i, j], MIN_CURVATURE)
        step = min((high - residual[j]) / curvature, room_i, room_j)
        were_free = int(cannot_fall[i] == 0) + int(cannot_rise[j] == 0)
        n_free += int(step < room_i) + int(step < room_j) - were_free
        n_zigzags += were_free // 2
        n_steps += 1
        coefficient[i] = ceiling[i] if step >= room_i else coefficient[i] + step
        coefficient[j] = floor[j] if step >= room_j else coefficient[j] - step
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

        # Newton's step is due when steps among free rows have cost about as much as it will.
        newton_cost = n_free * (n_free * (n_free + 40) + width)
        if 3 * (n_zigzags - 4) * (width + 150) > 2 * newton_cost and 2 < n_free <= MAX_FREE_ROWS:
            n_free -= _newton_step(cache, slot_of_row, state)
            n_zigzags, origin, top = 0, residual[i], lowest
            for t in range(width):
                top = max(top, ranked(residual[t] - origin - cannot_rise[t], t, mask))
    return n_steps


@kernel(inline="always")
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
        high = max(high, float(state.residual[t] - state.cannot_rise[t]))
        low = min(low, float(state.residual[t] + state.cannot_fall[t]))
    # A class with no weight loses to the other one everywhere.
    has_first, has_second = high > -BARRED / 2, low < BARRED / 2
    return (high + low) / 2 if has_first and has_second else 1.0 * has_first - 1.0 * has_second


@kernel(fastmath=_FINITE_MATH)
def fit_pairs(
    values: np.ndarray,
    is_base: bool,
    codes: np.ndarray,
    formula: Formula,
    cost: float,
    weights: np.ndarray,
    tolerance: float,
    max_steps: int,
    cache_bytes: int,
    firsts: tuple[int, int],
    coefficients: np.ndarray,
    bias: np.ndarray,
    margins: np.ndarray,
) -> tuple[int, bool]:
    """Fit the classes in the range `firsts` against all later ones, once for each row of `weights`.

    `values` is the square base matrix, or else the training rows. A row's bound is `cost` times its weight.
    The last fit fills `coefficients` and `bias`. Every fit lowers its row of `margins` to each training row's
    decision value in favour of its own class. `max_steps` below 0 counts per row of the pair.
    Returns the steps taken, and whether every fit met the tolerance.
    """
    n_steps, converged = 0, True
    for first in range(firsts[0], firsts[1]):
        for second in range(first + 1, len(bias)):
            block, diagonal = new_block(values, is_base, codes, first, second, formula, cache_bytes)
            rows, width, real = block.rows, len(diagonal), values.dtype
            limit = max_steps if max_steps > 0 else -max_steps * len(rows)
            floor, ceiling, coefficient = np.empty(width), np.empty(width), np.empty(width)
            residual, no_rise, no_fall = np.empty(width, real), np.empty(width, real), np.empty(width, real)
            state = State(floor, ceiling, coefficient, residual, no_rise, no_fall)
            for fit in range(len(weights)):
                for t in range(width):
                    sign, bound = 0.0, 0.0
                    if t < len(rows):
                        sign, bound = 1.0 if codes[rows[t]] == first else -1.0, cost * weights[fit, rows[t]]
                    floor[t], ceiling[t] = min(sign * bound, 0.0), max(sign * bound, 0.0)
                    coefficient[t], residual[t] = 0.0, sign
                    no_rise[t], no_fall[t] = 0 if ceiling[t] > 0 else BARRED, 0 if floor[t] < 0 else BARRED
                taken = _solve(block, diagonal, formula, state, tolerance, limit)
                n_steps, converged = n_steps + taken, converged and taken < limit
                bias[first, second] = offset = _bias(state)
                for t in range(len(rows)):
                    row = rows[t]
                    sign, rival = (1.0, second) if codes[row] == first else (-1.0, first)
                    margins[fit, row] = min(margins[fit, row], 1 + sign * (offset - residual[t]))
                    coefficients[row, rival] = coefficient[t]
    return n_steps, converged
