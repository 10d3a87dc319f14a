"""Growing the trees of a random forest, by the Gini index, without sorting in any node.

Columns are ranked once. A node deals its rows into 64 bins over the range of ranks that it holds, so cuts
get finer as nodes get smaller, and one word of bits says which bins are in use.
"""

from dataclasses import dataclass

import numpy as np

from siftvote.core.jit import kernel
from siftvote.core.splitmix import random_below
from siftvote.learners.tree_arrays import TreeArrays
from siftvote.selection.bits import ONE, lowest_bit

N_BINS = 64
_FRACTION = np.uint64(32)  # Bins per rank are a fixed-point number with this many bits after the point.
_index = np.uint64  # Numba checks a signed index for wrapping round, which slows the inner loops.


@dataclass(eq=False)
class RankedColumns:
    """`levels[j, ranks[j, i]]` is the value of row i in column j."""

    ranks: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "RankedColumns":
        columns = np.ascontiguousarray(rows.T)
        order = columns.argsort(axis=1)
        ranks, levels = np.empty(columns.shape, np.uint32), np.empty_like(columns)
        _rank(columns, order, ranks, levels)
        return cls(ranks, levels)

    def take(self, rows: np.ndarray) -> "RankedColumns":
        return RankedColumns(self.ranks.take(rows, axis=1), self.levels)


@kernel
def _rank(columns: np.ndarray, order: np.ndarray, ranks: np.ndarray, levels: np.ndarray) -> None:
    for j in range(len(columns)):
        rank, last = -1, np.nan
        for i in order[j]:
            rank += columns[j, i] != last
            last = levels[j, rank] = columns[j, i]
            ranks[j, i] = rank


@kernel
def _best_bin(
    in_use: np.uint64,
    bins: np.ndarray,
    totals: np.ndarray,
    left: np.ndarray,
    n_classes: int,
    size: int,
    min_leaf: int,
) -> tuple[float, np.int64]:
    """The highest purity of a cut, and the last bin on its left. It empties `bins`.

    A bin holds its number of rows, then the weight of each class. So do `totals` and `left`.
    """
    best, best_bin = -1.0, np.int64(0)
    n_left = first = second = 0.0
    for k in range(1, n_classes + 1 if n_classes > 2 else 0):
        left[k] = 0.0
    while in_use:
        at = _index(lowest_bit(in_use))
        in_use &= in_use - ONE
        n_left += bins[at, 0]
        bins[at, 0] = 0.0
        if n_classes == 2:
            first += bins[at, 1]
            second += bins[at, 2]
            bins[at, 1] = bins[at, 2] = 0.0
            mass, squares = first + second, first * first + second * second
            other_squares = (totals[1] - first) ** 2 + (totals[2] - second) ** 2
        else:
            mass = squares = other_squares = 0.0
            for k in range(ONE, _index(n_classes + 1)):
                left[k] += bins[at, k]
                bins[at, k] = 0.0
                mass += left[k]
                squares += left[k] * left[k]
                other_squares += (totals[k] - left[k]) ** 2
        other_mass = totals[0] - mass
        purity = (squares * other_mass + other_squares * mass) / (mass * other_mass)
        is_better = (purity > best) & (n_left >= min_leaf) & (size - n_left >= min_leaf) & (other_mass > 0)
        best, best_bin = (purity, np.int64(at)) if is_better else (best, best_bin)
    return best, best_bin


@kernel
def _grow(
    ranks: np.ndarray,
    levels: np.ndarray,
    codes: np.ndarray,
    draws: np.ndarray,
    setting: tuple[int, int, bool],
    state: np.ndarray,
    candidates: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    trees: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    gains: np.ndarray,
) -> tuple[int, int]:
    """Fill `trees`, as `TreeArrays` holds them, and return the numbers of nodes and of mixtures."""
    n_tried, min_leaf, extra = setting
    per_row, weights, bins, place, spans = scratch
    rows, classes, found = per_row[0], per_row[1], per_row[2]
    totals, left = bins[N_BINS], bins[N_BINS + 1]
    roots, links, numbers, mixtures = trees
    n_nodes = n_mixed = 0
    for tree in range(len(draws)):
        drawn, size = draws[tree], 0
        for i in range(len(codes)):
            rows[size] = i
            size += drawn[i] > 0
        root = node = roots[tree] = n_nodes
        spans[0, 0], spans[0, 1] = 0, size
        n_nodes += 1
        while node < n_nodes:
            start, end = spans[node - root, 0], spans[node - root, 1]
            size, n_classes, totals[0] = end - start, 0, 0.0
            span = range(_index(start), _index(end))
            for k in range(len(place)):
                place[k], totals[k + 1] = 0, 0.0
            for i in span:  # Only the classes that are present get a place in the bins.
                code = codes[rows[i]]
                if not place[code]:
                    n_classes += 1
                    place[code] = n_classes
                classes[i], weights[i] = place[code], drawn[rows[i]]
                totals[classes[i]] += weights[i]
            unsplit = 0.0
            for k in range(1, n_classes + 1):
                totals[0] += totals[k]
                unsplit += totals[k] * totals[k]

            best, column, limit = -1.0, np.int64(-1), 0.0
            for turn in range(len(candidates) if n_classes > 1 and size >= 2 * min_leaf else 0):
                if turn >= n_tried and column >= 0:
                    break
                pick = turn + random_below(state, len(candidates) - turn)
                j = candidates[pick]
                candidates[pick], candidates[turn] = candidates[turn], j
                low, high = np.uint32(2**32 - 1), np.uint32(0)
                for i in span:
                    rank = found[i] = ranks[j, rows[i]]
                    low, high = min(low, rank), max(high, rank)
                if low == high:
                    continue
                cut = 0.0
                if extra:
                    cut = levels[j, low] + (np.float64(levels[j, high]) - levels[j, low]) * (
                        random_below(state, 2**24) / 2**24
                    )
                    for i in span:
                        found[i] = levels[j, found[i]] > cut
                    low, high = np.uint32(0), np.uint32(1)
                stretch = (_index(N_BINS) << _FRACTION) // (_index(high - low) + ONE)
                in_use = _index(0)
                for i in span:
                    at = (_index(found[i] - low) * stretch) >> _FRACTION
                    in_use |= ONE << at
                    bins[at, 0] += 1.0
                    bins[at, classes[i]] += weights[i]
                purity, last = _best_bin(in_use, bins, totals, left, n_classes, size, min_leaf)
                if purity > best:
                    best, column = purity, np.int64(j)
                    limit = (
                        cut if extra else levels[j, low + ((_index(last + 1) << _FRACTION) - ONE) // stretch]
                    )

            if column < 0:
                links[node, 0], links[node, 1], links[node, 2] = -1, codes[rows[start]], 0
                numbers[node] = 1.0
                if n_classes > 1:
                    for k in range(len(place)):
                        mixtures[n_mixed, k] = totals[place[k]] / totals[0] if place[k] else 0.0
                    links[node, 1] = len(place) + n_mixed
                    n_mixed += 1
            else:
                middle, below, above = _index(start), -np.inf, np.inf
                for i in span:
                    row = rows[i]
                    value = levels[_index(column), ranks[_index(column), row]]
                    goes_left = value <= limit
                    rows[i], rows[middle] = rows[middle], row
                    middle += _index(goes_left)
                    below = max(below, value if goes_left else -np.inf)
                    above = min(above, np.inf if goes_left else value)
                child = n_nodes - root
                links[node, 0], links[node, 1], links[node, 2] = column, child, child + 1
                numbers[node] = limit if extra else below / 2 + above / 2
                spans[child, 0], spans[child, 1] = start, middle
                spans[child + 1, 0], spans[child + 1, 1] = middle, end
                gains[column] += max(best - unsplit / totals[0], 0.0)
                n_nodes += 2
            node += 1
    return n_nodes, n_mixed


def grow_trees(
    columns: RankedColumns,
    codes: np.ndarray,
    n_classes: int,
    draws: np.ndarray,
    setting: tuple[int, int, bool],
    rng: np.random.Generator,
) -> tuple[TreeArrays, np.ndarray]:
    """One tree for each row of weights in `draws`, and each column's fall in impurity.

    `setting` is the columns tried per split, the least rows in a leaf, and whether cuts are random.
    """
    n_columns, n_rows = columns.ranks.shape
    n_leaves = np.count_nonzero(draws)
    roots, links = np.empty(len(draws), np.int64), np.empty((2 * n_leaves, 3), np.int32)
    numbers, mixtures, gains = np.empty(2 * n_leaves), np.empty((n_leaves, n_classes)), np.zeros(n_columns)
    scratch = (
        np.empty((3, n_rows + 1), np.uint32),
        np.empty(n_rows),
        np.zeros((N_BINS + 2, n_classes + 1)),
        np.empty(n_classes, np.uint32),
        np.empty((2 * n_rows, 2), np.int64),
    )
    n_nodes, n_mixed = _grow(
        columns.ranks,
        columns.levels,
        codes.astype(np.uint32),
        draws,
        setting,
        rng.bit_generator.random_raw(1),
        np.arange(n_columns, dtype=np.uint32),
        scratch,
        (roots, links, numbers, mixtures),
        gains,
    )
    return TreeArrays(
        roots, links[:n_nodes].copy(), numbers[:n_nodes].copy(), mixtures[:n_mixed].copy()
    ), gains
