"""Coordinate descent on the quadratic approximation of a penalised loss."""

import numpy as np

from siftvote.core.jit import FAST_MATH, kernel

MAX_SWEEPS = 500
LEAST_VARIANCE = 1e-6


@kernel(fastmath=FAST_MATH)
def descend(
    columns: np.ndarray,
    errors: np.ndarray,
    curvatures: np.ndarray,
    couplings: np.ndarray,
    shares: np.ndarray,
    l1: np.ndarray,
    l2: np.ndarray,
    slopes: np.ndarray,
    moves: np.ndarray,
    work: np.ndarray,
    moments: np.ndarray,
    tolerance: float,
) -> float:
    n_classes, n_rows = errors.shape
    mean_move, weights, start, response = work[0], work[1], work[2], work[3]
    total = 0.0
    for sweep in range(MAX_SWEEPS):
        gain = 0.0
        for k in range(n_classes):
            mass, pull = 1e-300, 0.0
            for i in range(n_rows):
                p, variance = couplings[k, i], max(curvatures[k, i], LEAST_VARIANCE)
                weights[i] = shares[i] * variance
                others = p * (p * moves[k, i] - mean_move[i])
                start[i] = (errors[k, i] - curvatures[k, i] * moves[k, i] - others) / variance
                mass += weights[i]
                pull += weights[i] * start[i]
            shift = pull / mass
            gain += shift * pull
            for i in range(n_rows):
                response[i] = start[i] - shift
            for j in range(len(columns)):
                old = slopes[k, j]
                if sweep and old == 0 and moments[k, j, 1] == 0:
                    continue
                column, pull = columns[j], 0.0
                for i in range(n_rows):
                    pull += weights[i] * response[i] * column[i]
                if old == 0 and abs(pull) <= l1[j]:
                    continue
                if moments[k, j, 1] == 0:
                    first = second = 0.0
                    for i in range(n_rows):
                        first += weights[i] * column[i]
                        second += weights[i] * column[i] * column[i]
                    moments[k, j, 0] = first / mass
                    moments[k, j, 1] = max(second - first * first / mass, 1e-9 * second, 1e-300)
                centre, curvature = moments[k, j, 0], moments[k, j, 1]
                pull += curvature * old
                slopes[k, j] = np.sign(pull) * max(abs(pull) - l1[j], 0.0) / (curvature + l2[j])
                step = slopes[k, j] - old
                gain += (curvature + l2[j]) * step * step
                shift -= step * centre
                for i in range(n_rows):
                    response[i] -= step * (column[i] - centre)
            slopes[k, -1] += shift
            for i in range(n_rows):
                moves[k, i] += start[i] - response[i]
                mean_move[i] += couplings[k, i] * (start[i] - response[i])
        total += gain
        if gain < max(tolerance, 1e-3 * total):
            break
    return total
