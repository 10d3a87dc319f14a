"""Ways to minimise a penalised quadratic, which is a loss or its approximation."""

import numpy as np

from siftvote.core.jit import FAST_MATH, kernel

MAX_SWEEPS = 500
LEAST_VARIANCE = 1e-6
STEPS_PER_COLUMN, SLACK, HUGE = 10, 1e-4, 1e300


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


@kernel
def _bend(sets: tuple, moves: np.ndarray, bent: np.ndarray, middles: np.ndarray) -> None:
    """The loss's matrix of second derivatives, times `moves`. `sets` are a family's `compared_sets`."""
    weights, counts, order, starts, is_last = sets
    mass = total = 0.0
    for tie in range(len(is_last) - 1, -1, -1):
        if is_last[tie]:
            mass, total = 1e-300, 0.0
        count = 0.0
        for place in range(starts[tie], starts[tie + 1]):
            i = order[place]
            mass, total, count = mass + weights[i], total + weights[i] * moves[i], count + counts[i]
        middles[0, tie], middles[1, tie] = count / mass, total / mass
    mass = total = 0.0
    for tie in range(len(is_last)):
        mass, total = mass + middles[0, tie], total + middles[0, tie] * middles[1, tie]
        for place in range(starts[tie], starts[tie + 1]):
            i = order[place]
            bent[i] = weights[i] * (mass * moves[i] - total)
        if is_last[tie]:
            mass = total = 0.0


@kernel(fastmath=FAST_MATH)
def refine(
    columns: np.ndarray,
    pulls: np.ndarray,
    sets: tuple,
    l1: np.ndarray,
    l2: np.ndarray,
    slopes: np.ndarray,
    moves: np.ndarray,
    work: np.ndarray,
    state: np.ndarray,
    tolerance: float,
) -> float:
    """Conjugate gradients on the slopes that `descend` left in the model, each of which keeps its sign.

    One column at a time crawls where columns are nearly equal, or where the loss couples the rows.
    `state[1]` brings each column's curvature, and the rest is zeros. The result is twice the gain.
    """
    step_moves, bent, middles = work[0], work[1], work[2:]
    steps, gradient, scales = state[0], state[2], state[1]
    total, before, reach, n_free = 0.0, HUGE, 1.0, 0
    for j in range(len(columns)):
        scales[j] = 1 / (scales[j] + l2[j]) if scales[j] and (slopes[j] or not l1[j]) else 0.0
        n_free += scales[j] > 0
        if scales[j] and l1[j]:  # Along a flat valley a small slope still leads far.
            tolerance = min(tolerance, SLACK * l1[j] ** 2 * scales[j])
    step_moves[:] = moves
    _bend(sets, step_moves, bent, middles)
    for _ in range(STEPS_PER_COLUMN * n_free):
        for i in range(len(moves)):
            pulls[i] -= reach * bent[i]
        size = 0.0
        for j in range(len(columns)):
            if scales[j]:
                pull = -l1[j] * np.sign(slopes[j]) - l2[j] * slopes[j]
                for i in range(len(moves)):
                    pull += columns[j, i] * pulls[i]
                gradient[j] = pull
                size += pull * pull * scales[j]
        if size <= max(tolerance, 1e-6 * total * (l1.max() == 0)):
            break
        step_moves[:], slope, bend, limit, first = 0.0, 0.0, 1e-300, HUGE, -1
        for j in range(len(columns)):
            if scales[j]:
                steps[j] = step = gradient[j] * scales[j] + size / before * steps[j]
                slope, bend = slope + gradient[j] * step, bend + l2[j] * step * step
                for i in range(len(moves)):
                    step_moves[i] += step * columns[j, i]
                if l1[j] and step * slopes[j] < 0 and -slopes[j] / step < limit:
                    limit, first = -slopes[j] / step, j
        _bend(sets, step_moves, bent, middles)
        for i in range(len(moves)):
            bend += step_moves[i] * bent[i]
        if slope <= 0 or bend <= 1e-14 * size:
            break
        reach, before = min(slope / bend, limit), size
        total += reach * (2 * slope - reach * bend)
        for j in range(len(columns)):
            slopes[j] += reach * steps[j]
        for i in range(len(moves)):
            moves[i] += reach * step_moves[i]
        if reach == limit:
            slopes[first] = steps[first] = scales[first] = 0.0
            before = HUGE
    return total


@kernel(fastmath=FAST_MATH)
def pivot(gram: np.ndarray, l1: np.ndarray, l2: np.ndarray, slopes: np.ndarray) -> None:
    """Exact least squares, as one column at a time enters or leaves. The target is the last in `gram`."""
    # The Cholesky factor is redone from the column that leaves, so the likeliest to do so come last.
    members, signs = np.argsort(-np.abs(slopes)), np.sign(slopes)
    n, done = int(np.count_nonzero(slopes)), 0
    factor = np.empty((len(gram), len(gram)))
    for _ in range(STEPS_PER_COLUMN * len(gram)):
        for a in range(done, n + 1):  # Row n becomes the best slopes with these signs.
            for b in range(min(a + 1, n)):
                j = members[b]
                rest = gram[members[a], j] if a < n else gram[-1, j] - l1[j] * signs[j]
                for c in range(b):
                    rest -= factor[a, c] * factor[b, c]
                factor[a, b] = np.sqrt(max(rest, 0.0) + l2[j]) if a == b else rest / factor[b, b]
        best, pulls, reach, done = factor[n], gram[-1, :-1].copy(), 1.0, n
        for a in range(n - 1, -1, -1):
            j, best[a] = members[a], best[a] / factor[a, a]
            for c in range(a):
                best[c] -= best[a] * factor[a, c]
            if l1[j] and (slopes[j] + reach * (best[a] - slopes[j])) * signs[j] < 0:
                reach, done = slopes[j] / (slopes[j] - best[a]), a
        for a, j in enumerate(members[:n]):
            slopes[j] = 0.0 if a == done else slopes[j] + reach * (best[a] - slopes[j])
            members[a - (a > done)], slope = j, slopes[j]
            for c in range(len(pulls) if done == n else 0):
                pulls[c] -= slope * gram[j, c]
        j = np.argmax((np.abs(pulls) - l1) * (slopes == 0))
        if done < n:
            n -= 1
        elif slopes[j] or abs(pulls[j]) <= (1 + 1e-9) * l1[j]:
            break
        else:
            members[n], signs[j], n = j, np.sign(pulls[j]), n + 1
