"""Kernels for the CFS merit. Correlations between columns are computed when first needed."""

import numpy as np

from siftvote.core.jit import kernel
from siftvote.selection.bits import count_bits
from siftvote.selection.entropy import NO_CORRELATION, symmetric_uncertainty

# Between columns with fewer codes than this, rows are counted 64 at a time.
N_PLANES = 8
# What it takes to correlate two columns:
# - `Binned`'s codes and numbers of bins, the row weights, and their `xlogx_table`;
# - planes, as (columns, N_PLANES, words), with a bit for each row that has the code; none with weights;
# - for a column of two values in such planes, how many rows have the second, and else -1.
Pairs = tuple[np.ndarray, ...]


@kernel(inline="always")
def _in_both(planes: np.ndarray, a: int, code_a: int, b: int, code_b: int) -> int:
    count = 0
    for word in range(planes.shape[2]):
        count += count_bits(planes[a, code_a, word] & planes[b, code_b, word])
    return count


@kernel
def _counted(pairs: Pairs, a: int, b: int) -> float:
    codes, n_bins, weights, logs, planes, _ = pairs
    width = np.uint64(n_bins[b] + 1)
    joint = np.zeros((n_bins[a] + 1) * (n_bins[b] + 1))
    if len(planes) and max(n_bins[a], n_bins[b]) < N_PLANES:
        for code_a in range(n_bins[a] + 1):
            for code_b in range(n_bins[b] + 1):
                joint[code_a * (n_bins[b] + 1) + code_b] = _in_both(planes, a, code_a, b, code_b)
    else:
        for row in range(len(weights)):
            joint[codes[a, row] * width + codes[b, row]] += weights[row]
    return symmetric_uncertainty(joint, n_bins[a], n_bins[b], logs)


@kernel
def fill_pairs(pairs: Pairs, known: np.ndarray, a: int, others: np.ndarray) -> None:
    """Fill in `known[a, others]`, in which 0 means not yet computed. No correlation counts as 1."""
    _, _, weights, logs, planes, ones = pairs
    n_rows = len(weights)
    for b in others:
        if known[a, b] != 0:
            continue
        if ones[a] >= 0 and ones[b] >= 0:
            both = _in_both(planes, a, 1, b, 1)
            only_a, only_b = ones[a] - both, ones[b] - both
            cells = logs[both] + logs[n_rows - both - only_a - only_b] + (logs[only_a] + logs[only_b])
            margins = (logs[ones[a]] + logs[n_rows - ones[a]]) + (logs[ones[b]] + logs[n_rows - ones[b]])
            correlation = 2 * (logs[n_rows] + cells - margins) / (2 * logs[n_rows] - margins)
        else:
            correlation = _counted(pairs, min(a, b), max(a, b))
        known[a, b] = known[b, a] = correlation if correlation > NO_CORRELATION else 1.0


@kernel
def merits(
    pairs: Pairs, known: np.ndarray, to_class: np.ndarray, columns: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    scores = np.zeros(len(starts) - 1)
    for subset in range(len(scores)):
        start, stop = starts[subset], starts[subset + 1]
        relevant = redundant = 0.0
        for i in range(start, stop):
            a = np.uint64(columns[i])
            relevant += to_class[a]
            overlap = 0.0
            for k in range(np.uint64(start), np.uint64(i)):
                b = np.uint64(columns[k])
                if known[a, b] == 0:
                    fill_pairs(pairs, known, columns[i], columns[start:i])
                overlap += known[a, b]
            redundant += overlap
        if stop > start:
            scores[subset] = relevant / np.sqrt(stop - start + 2 * redundant)
    return scores


@kernel
def flipped_merits(known: np.ndarray, to_class: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The merit with each column added or dropped. The subset's rows of `known` must be full."""
    shared = np.zeros(len(to_class))
    for a in columns:
        for b in range(len(shared)):
            shared[b] += known[a, b]
    # The diagonal holds 1, so this is k + 2 * (the sum over pairs).
    relevant = spread = 0.0
    for a in columns:
        relevant += to_class[a]
        spread += float(shared[a])
    scores = np.empty(len(shared))
    for b in range(len(shared)):
        scores[b] = (relevant + to_class[b]) / np.sqrt(spread + 2 * shared[b] + 1)
    for a in columns:
        scores[a] = (
            (relevant - to_class[a]) / np.sqrt(spread - 2 * shared[a] + 1) if len(columns) > 1 else 0.0
        )
    return scores
