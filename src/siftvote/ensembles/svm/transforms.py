"""The kernels behind a `Representation`. Each member learns several, so they make no temporary table."""

import numpy as np

from siftvote.core.jit import ORDERED_MATH, kernel
from siftvote.learners.svm.lanes import decay, logarithm
from siftvote.learners.svm.pairs import inner_kernel

DRAWN_IN_LIMIT = 1.5
# The unit of each column's log or none, a filter's taps, whether to centre rows, and whether to take the SNV.
AlongRows = tuple[np.ndarray, np.ndarray, bool, bool]


@inner_kernel
def _fill_row(row: np.ndarray, along: AlongRows, numbers: np.ndarray, line: np.ndarray) -> None:
    """Put a row's numbers, transformed but not yet scaled, into `line`. `numbers` is scratch."""
    per_unit, taps, centres, is_spectrum = along
    numbers = numbers if len(taps) > 1 else line
    if len(per_unit):
        for j in range(len(numbers)):
            numbers[j] = logarithm(min(max(row[j] * per_unit[j], -0.75), 1e38) + 1)
    else:
        for j in range(len(numbers)):
            numbers[j] = row[j]
    if centres or is_spectrum:
        mean, squares = 0.0, 0.0
        for j in range(len(numbers)):
            mean += numbers[j] / len(numbers)
        for j in range(len(numbers) * is_spectrum):
            squares += (numbers[j] - mean) * (numbers[j] - mean)
        factor = np.sqrt(len(numbers) / squares) if squares > 0 else 1.0
        for j in range(len(numbers)):
            numbers[j] = (numbers[j] - mean) * factor
    for k in range(len(taps) if len(taps) > 1 else 0):
        shifted = numbers[k:]
        for j in range(len(line)):
            line[j] = (line[j] if k else 0.0) + taps[k] * shifted[j]


@kernel(fastmath=ORDERED_MATH)
def fill_transformed(
    values: np.ndarray,
    train: np.ndarray,
    rows: np.ndarray,
    along: AlongRows,
    centre: np.ndarray,
    factor: np.ndarray,
    draws_in: bool,
    out: np.ndarray,
) -> bool:
    """Transform `rows` into `out`. With `train` rows, the units and the zeroed scaling are learnt first.

    Returns whether the training rows' squares are finite.
    """
    unit, width, is_finite = along[0], len(centre), True
    numbers, line, first = np.empty(width + len(along[1]) - 1), np.empty(width), np.empty(width)
    per_unit = np.empty(len(unit))
    if len(train):
        # Half of the smallest positive value, or else enough to lift the lowest above zero.
        for j in range(len(unit)):
            unit[j], first[j] = np.inf, 0.0
        for i in train:
            for j in range(len(unit)):
                value = values[i, j]
                unit[j], first[j] = min(unit[j], value if value > 0 else np.inf), min(first[j], value)
        for j in range(len(unit)):
            unit[j] = max(-2 * first[j] if first[j] < 0 else unit[j] / 2, 1e-150)
    for j in range(len(unit)):
        per_unit[j] = 1 / unit[j]
    along = (per_unit, along[1], along[2], along[3])

    if len(train):
        _fill_row(values[train[0]], along, numbers, first)  # Offsets from it keep the digits.
        for i in train:
            _fill_row(values[i], along, numbers, line)
            for j in range(width):
                centre[j] += line[j] - first[j]
                factor[j] += (line[j] - first[j]) * (line[j] - first[j])
        for j in range(width):
            offset = centre[j] / len(train)
            spread, centre[j] = np.sqrt(abs(factor[j] / len(train) - offset * offset)), first[j] + offset
            factor[j] = 1 / spread if spread > 1e-14 * abs(centre[j]) else 0.0
            is_finite &= spread < np.inf

    real, kept = np.float32, out.shape[1] - width
    for place, i in enumerate(rows):
        _fill_row(values[i], along, numbers, line)
        scaled = out[place]
        for j in range(width):  # A held-out row's square must stay finite.
            scaled[j] = min(max((line[j] - centre[j]) * factor[j], -1e12), 1e12)
        for j in range(width if draws_in else 0):  # A hyperbolic tangent.
            fall = decay(abs(scaled[j]) * real(2 / DRAWN_IN_LIMIT))
            scaled[j] = real(-DRAWN_IN_LIMIT if scaled[j] > 0 else DRAWN_IN_LIMIT) * fall / (real(2) + fall)
        for j in range(kept):
            scaled[width + j] = values[i, len(numbers) + j]
    return is_finite


@kernel(fastmath=ORDERED_MATH)
def fill_relevance(
    rows: np.ndarray, codes: np.ndarray, n_classes: int, weights: np.ndarray, out: np.ndarray
) -> None:
    """The body of `relevance_weights`."""
    width = rows.shape[1]
    totals, means, squares = np.empty(n_classes), np.empty(width), np.empty(width)
    centre, between = np.empty(width), np.empty(width)
    for k in range(len(weights)):
        n_present, level, most = 0, 0.0, 0.0
        for j in range(width):
            centre[j] = between[j] = squares[j] = 0.0
        for code in range(n_classes):
            totals[code] = 0.0
            for i in range(len(codes)):
                totals[code] += weights[k, i] * (codes[i] == code)
            n_present += totals[code] > 0
        for code in range(n_classes):
            for j in range(width):
                means[j] = 0.0
            for i in range(len(codes)):
                if codes[i] == code and weights[k, i] > 0:
                    share = weights[k, i] / totals[code]
                    for j in range(width):
                        means[j] += share * rows[i, j]
                        squares[j] += share / n_present * rows[i, j] * rows[i, j]
            for j in range(width if n_present else 0):
                centre[j] += means[j] / n_present
                between[j] += means[j] * means[j] / n_present
        for j in range(width):
            squares[j] = abs(squares[j] - centre[j] * centre[j])
            level += squares[j] / width
        # The small terms keep a nearly constant column down, and leave all equal if none is relevant.
        for j in range(width):
            between[j] = abs(between[j] - centre[j] * centre[j]) / (squares[j] + 1e-3 * level + 1e-30) + 1e-9
            most = max(most, between[j])
        for j in range(width):
            out[k, j] = between[j] / most
