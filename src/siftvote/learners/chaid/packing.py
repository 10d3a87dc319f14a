"""The kernels that bin columns, pack their codes into words and walk rows down a tree.

A row is a few 64-bit words, and each column is a bit field just wide enough for its codes: four bits for ten
bins and the blank. `fields` has a row (word, shift, mask) per column. Code 0 is the blank.
"""

from math import ceil

import numpy as np

from siftvote.core.jit import kernel

WORD, SHIFT, MASK = range(3)
# So few cuts are quicker to count through than to bisect.
_SCANNED = 16


@kernel(inline="always")
def code_at(words: np.ndarray, row: int, fields: np.ndarray, j: int) -> int:
    return words[np.uintp(row), np.uintp(fields[j, WORD])] >> fields[j, SHIFT] & fields[j, MASK]


@kernel
def lay_out(n_codes: np.ndarray) -> np.ndarray:
    fields = np.zeros((len(n_codes), 3), np.int64)
    word = shift = 0
    for j in range(len(n_codes)):
        bits = 0
        while bits < 62 and 1 << bits < n_codes[j]:
            bits += 1
        if shift + bits > 63:
            word, shift = word + 1, 0
        fields[j, WORD], fields[j, SHIFT], fields[j, MASK] = word, shift, (1 << bits) - 1
        shift += bits
    return fields


@kernel
def quantile_cuts(ascending: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """The upper ends of each row's bins but the last, padded with NaN.

    As in SPSS, a value's bin is ceil(n_bins S), where S is the share of weight at or below it.
    Each row of `ascending` is one column's sorted values, NaN last. `weights` is alike, or has no rows.
    """
    cuts = np.empty((len(ascending), n_bins - 1))
    for j in range(len(ascending)):
        n = n_distinct = 0
        total = 0.0
        while n < ascending.shape[1] and not np.isnan(ascending[j, n]):
            total += weights[j, n] if len(weights) else 1.0
            n_distinct += n == 0 or ascending[j, n] != ascending[j, n - 1]
            n += 1
        n_cuts = last_bin = 0
        below = start = 0.0
        previous, was_common = np.nan, False
        for i in range(n):
            below += weights[j, i] if len(weights) else 1.0
            if i < n - 1 and ascending[j, i] == ascending[j, i + 1]:
                continue
            own_bin = max(ceil(below / total * n_bins - 1e-9), 1)
            if last_bin and (own_bin > last_bin or was_common or n_distinct <= n_bins):
                cuts[j, n_cuts] = previous
                n_cuts += 1
            # A value that fills two bins leaves one unused, so it can have its own.
            was_common = (below - start) / total * n_bins >= 2 - 1e-9 and own_bin - last_bin >= 2
            previous, last_bin, start = ascending[j, i], own_bin, below
        for k in range(n_cuts, n_bins - 1):
            cuts[j, k] = np.nan
    return cuts


@kernel(boundscheck=True)
def pack_codes(words: np.ndarray, fields: np.ndarray, columns: np.ndarray, codes: np.ndarray) -> None:
    """Add categories' positions to the words. A negative position or NaN is blank."""
    for j in range(len(columns)):
        word, shift = fields[columns[j], WORD], fields[columns[j], SHIFT]
        for row in range(len(codes)):
            if codes[row, j] >= 0:
                words[row, word] |= (np.int64(codes[row, j]) + 1) << shift


@kernel(boundscheck=True)
def pack_numbers(
    words: np.ndarray,
    fields: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    cuts: np.ndarray,
    cut_starts: np.ndarray,
    ordered: np.ndarray,
) -> None:
    """Add numbers' bins to the words. In an unordered column, a number that is no cut is blank."""
    for j in range(len(columns)):
        column = columns[j]
        word, shift = fields[column, WORD], fields[column, SHIFT]
        own, binned = cuts[cut_starts[column] : cut_starts[column + 1]], ordered[column]
        for row in range(len(values)):
            value = values[row, j]
            below, left = 0, len(own)
            while left > _SCANNED:
                below += (own[below + (left - 1) // 2] < value) * ((left + 1) // 2)
                left //= 2
            first = below
            for k in range(left):
                below += own[np.uintp(first + k)] < value
            if not np.isnan(value) if binned else below < len(own) and own[below] == value:
                words[row, word] |= (below + 1) << shift


@kernel(boundscheck=True)
def spread(words: np.ndarray, word: int, coded: np.ndarray, index: np.ndarray) -> None:
    """Add to each row's word that of its place in `coded`."""
    for row in range(len(index)):
        if index[row] >= 0:
            words[row, word] |= coded[index[row], word]


@kernel
def sum_by(index: np.ndarray, weights: np.ndarray, n_places: int) -> np.ndarray:
    """`np.bincount`, without its 64-bit copy of the index."""
    totals = np.zeros(n_places)
    for row in range(len(index)):
        totals[index[row]] += weights[row] if len(weights) else 1.0
    return totals


@kernel(boundscheck=True)
def walk(
    words: np.ndarray, fields: np.ndarray, column: np.ndarray, route_starts: np.ndarray, routes: np.ndarray
) -> np.ndarray:
    """Each row's leaf."""
    leaves = np.empty(len(words), np.int64)
    for row in range(len(words)):
        node = 0
        while route_starts[node] < route_starts[node + 1]:
            child = routes[route_starts[node] + code_at(words, row, fields, column[node])]
            if child <= node:
                raise IndexError("The tree is damaged: a branch leads backwards.")
            node = child
        leaves[row] = node
    return leaves
