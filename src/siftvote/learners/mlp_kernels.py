"""Back-propagation with Adam, on small batches in float32.

All weights lie in one vector: inputs x hidden, then classes x hidden, then the two layers' biases.
The helpers are inlined, so that there is one copy of their reordered sums.
"""

import numpy as np

from siftvote.core.jit import FAST_MATH, kernel

BATCH = 32
# Up to so many rows, a plain loop multiplies sooner than BLAS has packed its operands.
THIN = 7
ZERO, ONE = np.float32(0), np.float32(1)
MEAN_RATE, SQUARE_RATE = np.float32(0.1), np.float32(0.01)
# Added to squared gradients: it bounds the step, and keeps the running means clear of slow denormals.
TINY = np.float32(1e-14)


@kernel(inline="always")
def _exp_of_negative(x: np.float32) -> np.float32:
    """(1 + x/256)^256, which vectorises where exp does not."""
    power = ONE + max(x, np.float32(-20)) * np.float32(1 / 256)
    for _ in range(8):
        power *= power
    return power


@kernel(inline="always")
def _product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    if len(left) > THIN:
        np.dot(left, right, out)
        return
    for k in range(len(left)):
        for h in range(out.shape[1]):
            out[k, h] = ZERO
        for i in range(len(right)):
            factor = left[k, i]
            for h in range(out.shape[1]):
                out[k, h] += factor * right[i, h]


@kernel(inline="always")
def _row_products(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    if len(left) > THIN:
        np.dot(left, right.T, out)
        return
    for k in range(len(left)):
        for i in range(len(right)):
            total = ZERO
            for h in range(right.shape[1]):
                total += left[k, h] * right[i, h]
            out[k, i] = total


@kernel(inline="always")
def _output_errors(scores: np.ndarray, bias: np.ndarray, truth: np.ndarray, work: np.ndarray) -> None:
    """Turn a batch's scores, as (classes, rows), into the slope of its mean log loss."""
    n_classes, n_rows = scores.shape
    for i in range(n_rows):
        work[0, i], work[1, i] = -np.inf, ZERO
    for k in range(n_classes):
        for i in range(n_rows):
            scores[k, i] += bias[k]
            work[0, i] = max(work[0, i], scores[k, i])
    for k in range(n_classes):
        for i in range(n_rows):
            scores[k, i] = _exp_of_negative(scores[k, i] - work[0, i])
            work[1, i] += scores[k, i]
    share = np.float32(1 / n_rows)
    for k in range(n_classes):
        for i in range(n_rows):
            scores[k, i] = (scores[k, i] / work[1, i] - np.float32(truth[i] == k)) * share


@kernel(inline="always")
def _adam_step(state: np.ndarray, slope: np.ndarray, rate: np.float32, penalty: np.float32) -> None:
    weights, mean, square = state[0], state[1], state[2]
    for j in range(len(slope)):
        gradient = slope[j] + penalty * weights[j]
        mean[j] += MEAN_RATE * (gradient + TINY - mean[j])
        square[j] += SQUARE_RATE * (gradient * gradient + TINY - square[j])
        weights[j] -= rate * mean[j] / np.sqrt(square[j])


@kernel(fastmath=FAST_MATH)
def descend(
    inputs: np.ndarray,
    codes: np.ndarray,
    batches: np.ndarray,
    rates: np.ndarray,
    penalty: np.float32,
    state: np.ndarray,
    n_hidden: int,
    n_classes: int,
) -> None:
    """One step for each batch of rows. `state` holds the weights and Adam's two running means."""
    n_inputs, n_rows = inputs.shape[1], batches.shape[1]
    first_end = n_inputs * n_hidden
    second_end = first_end + n_classes * n_hidden
    weights, slope = state[0], np.empty(state.shape[1], np.float32)
    first = weights[:first_end].reshape((n_inputs, n_hidden))
    first_slope = slope[:first_end].reshape((n_inputs, n_hidden))
    second = weights[first_end:second_end].reshape((n_classes, n_hidden))
    second_slope = slope[first_end:second_end].reshape((n_classes, n_hidden))
    hidden_bias, hidden_bias_slope = weights[second_end:-n_classes], slope[second_end:-n_classes]
    output_bias, output_bias_slope = weights[-n_classes:], slope[-n_classes:]

    batch, truth = np.empty((n_rows, n_inputs), np.float32), np.empty(n_rows, np.int32)
    hidden, blame = np.empty((n_rows, n_hidden), np.float32), np.empty((n_rows, n_hidden), np.float32)
    errors, work = np.empty((n_classes, n_rows), np.float32), np.empty((2, n_rows), np.float32)
    for step in range(len(batches)):
        for i in range(n_rows):
            row = batches[step, i]
            truth[i] = codes[row]
            for j in range(n_inputs):
                batch[i, j] = inputs[row, j]
        np.dot(batch, first, hidden)
        for i in range(n_rows):
            for h in range(n_hidden):
                hidden[i, h] = max(hidden[i, h] + hidden_bias[h], ZERO)
        _row_products(second, hidden, errors)
        _output_errors(errors, output_bias, truth, work)

        _product(errors, hidden, second_slope)
        np.dot(errors.T, second, blame)
        for k in range(n_classes):
            total = ZERO
            for i in range(n_rows):
                total += errors[k, i]
            output_bias_slope[k] = total
        for h in range(n_hidden):
            hidden_bias_slope[h] = ZERO
        for i in range(n_rows):
            for h in range(n_hidden):
                blame[i, h] *= np.float32(hidden[i, h] > ZERO)
                hidden_bias_slope[h] += blame[i, h]
        _product(batch.T, blame, first_slope)
        _adam_step(state, slope, rates[step], penalty)
