"""An exact step over the free rows, for the ill-conditioned pairs on which SMO zigzags.

Spectra, and overlapping classes under a wide kernel, have few free rows and a nearly singular kernel.
"""

import numpy as np

from siftvote.learners.svm.pairs import inner_kernel

MAX_FREE_ROWS = 400
# Times the kernel's size: above the rounding of single precision, so that the matrix has an inverse.
_RIDGE = 2e-7


@inner_kernel
def newton_moves(hessian: np.ndarray, residual: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Changes to the coefficients that sum to 0, stay within `low` and `high`, and lower the objective.

    It heads for the minimum, fixes each row that meets a bound on the way, and goes on with the others.
    The kernel values in `hessian` are overwritten.
    """
    n = len(residual)
    moves, direction, column, is_free = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    # Centring restricts the kernel to changes that sum to 0.
    mean, size = 0.0, 1e-300
    for a in range(n):
        total = 0.0
        for b in range(n):
            total += hessian[a, b]
        column[a], moves[a], direction[a], is_free[a] = total / n, 0.0, 0.0, 1.0
        mean += total / n / n
        size += (abs(hessian[a, a]) + abs(total / n)) / n
    for a in range(n):
        for b in range(n):
            hessian[a, b] += mean + size / n - column[a] - column[b]
        hessian[a, a] += _RIDGE * size * np.sqrt(n)

    inverse = hessian
    for pivot in range(n):  # Gauss-Jordan, in place.
        if not inverse[pivot, pivot] > 0:  # The kernel is indefinite, as a polynomial may be.
            return moves
        factor = 1 / inverse[pivot, pivot]
        inverse[pivot, pivot] = 1.0
        for b in range(n):
            column[b] = inverse[pivot, b] * factor
        for a in range(n):
            share, inverse[a, pivot] = inverse[a, pivot], 0.0
            for b in range(n):
                inverse[a, b] -= share * column[b]
        for b in range(n):
            inverse[pivot, b] = column[b]
    for a in range(n):
        for b in range(n):
            inverse[a, b] -= 1 / (n * size * (1 + _RIDGE * np.sqrt(n)))
            direction[b] += inverse[a, b] * residual[a]

    for n_free in range(n, 1, -1):
        drift, length, blocked = 0.0, 1.0, -1
        for a in range(n):
            drift += direction[a] * is_free[a] / n_free
        for a in range(n):
            direction[a] = (direction[a] - drift) * is_free[a]
            room = (high[a] if direction[a] > 0 else low[a]) - moves[a]
            if abs(room) < length * abs(direction[a]):
                length, blocked = abs(room / direction[a]), a
        for a in range(n):
            moves[a] += length * direction[a]
        if blocked < 0:
            break
        moves[blocked], is_free[blocked] = high[blocked] if direction[blocked] > 0 else low[blocked], 0.0
        if not inverse[blocked, blocked] > 0:
            break
        factor, overshoot = 1 / inverse[blocked, blocked], direction[blocked]
        for a in range(n):
            column[a] = inverse[blocked, a]
            direction[a] = (1 - length) * (direction[a] - overshoot * factor * column[a])
        for a in range(n):
            share = column[a] * factor
            for b in range(n):
                inverse[a, b] -= share * column[b]
    return moves
