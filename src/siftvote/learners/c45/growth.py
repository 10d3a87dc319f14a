"""Growing a tree by gain ratio. Columns are sorted once, and each split keeps that order."""

from typing import NamedTuple

import numpy as np

from siftvote.core.jit import kernel
from siftvote.learners.c45.branching import EPSILON, count_classes, divide

NO_SPLIT = (-1.0, 0.0, np.nan, np.nan)


class TrainingColumns(NamedTuple):
    """The training rows. `columns` is (columns, rows), and `n_levels` is 0 for an ordered column."""

    columns: np.ndarray
    n_levels: np.ndarray
    codes: np.ndarray
    n_classes: int


@kernel
def _bits(weight: float, whole_bits: np.ndarray) -> float:
    """weight * log2(weight), from a table for whole numbers."""
    whole = np.uint64(int(weight))
    if whole < np.uint64(len(whole_bits)) and weight == int(weight):
        return whole_bits[whole]
    return weight * np.log2(weight) if weight > EPSILON else 0.0


@kernel
def _nominal_split(
    values: np.ndarray,
    rows: np.ndarray,
    codes: np.ndarray,
    weight_of: np.ndarray,
    counts: np.ndarray,
    total: float,
    min_leaf: float,
    whole_bits: np.ndarray,
) -> tuple:
    """(gain, gain ratio, NaN, NaN) of one branch per category. `counts` is zeros, (categories, classes)."""
    for i in range(len(rows)):
        row = np.uint32(rows[i])  # Unsigned positions need no check for counting from the end.
        if not np.isnan(values[row]):
            counts[np.uint32(values[row]), np.uint32(codes[row])] += weight_of[row]
    known = branch_bits = cell_bits = class_bits = 0.0
    n_large = 0
    for level in range(counts.shape[0]):
        size = 0.0
        for k in range(counts.shape[1]):
            size += counts[level, k]
            cell_bits += _bits(counts[level, k], whole_bits)
            if level:
                counts[0, k] += counts[level, k]
        known += size
        branch_bits += _bits(size, whole_bits)
        n_large += size > min_leaf - EPSILON
    if n_large < 2:
        return NO_SPLIT
    for k in range(counts.shape[1]):
        class_bits += _bits(counts[0, k], whole_bits)
    gain = max(_bits(known, whole_bits) - class_bits - branch_bits + cell_bits, 0.0)
    split_bits = _bits(total, whole_bits) - branch_bits - _bits(total - known, whole_bits)
    return gain / total, gain / split_bits, np.nan, np.nan


@kernel
def _numeric_split(
    values: np.ndarray,
    rows: np.ndarray,
    codes: np.ndarray,
    weight_of: np.ndarray,
    work: np.ndarray,
    total: float,
    min_leaf: float,
    whole_bits: np.ndarray,
) -> tuple:
    """(gain, gain ratio, value below, value above) of the best cut. `rows` are sorted, missing last.

    `work` is zeros, (4, classes).
    """
    left, right, cell_bits, moved = work[0], work[1], work[2], work[3]
    n_classes, n_known, known = len(left), 0, 0.0
    for row in rows:
        if np.isnan(values[row]):
            break
        right[codes[row]] += weight_of[row]
        known += weight_of[row]
        n_known += 1
    least = max(min_leaf, min(0.1 * known / n_classes, 25.0)) - EPSILON
    if n_known < 2 * least:  # Rows, not weight: a few heavy rows do not earn a cut.
        return NO_SPLIT
    all_cell_bits = 0.0
    for k in range(n_classes):
        cell_bits[k] = _bits(right[k], whole_bits)
        all_cell_bits += cell_bits[k]
    entropy = _bits(known, whole_bits) - all_cell_bits

    size = best_gain = best_size = 0.0
    n_cuts = n_moved = best = 0
    for i in range(n_known - 1):
        k = codes[rows[i]]
        if cell_bits[k] != np.inf:  # Infinity marks a class whose term is due to be worked out again.
            all_cell_bits -= cell_bits[k]
            cell_bits[k], moved[n_moved] = np.inf, k
            n_moved += 1
        left[k] += weight_of[rows[i]]
        size += weight_of[rows[i]]
        if values[rows[i]] == values[rows[i + 1]] or size < least or known - size < least:
            continue
        for position in range(n_moved):
            k = int(moved[position])
            cell_bits[k] = _bits(left[k], whole_bits) + _bits(right[k] - left[k], whole_bits)
            all_cell_bits += cell_bits[k]
        n_moved = 0
        n_cuts += 1
        gain = entropy - _bits(size, whole_bits) - _bits(known - size, whole_bits) + all_cell_bits
        if gain > best_gain + EPSILON * total:
            best_gain, best_size, best = gain, size, i
    best_gain -= np.log2(max(n_cuts, 1))  # Quinlan's charge for choosing among the cuts.
    if best_gain < EPSILON * total:
        return NO_SPLIT
    split_bits = _bits(total, whole_bits) - _bits(total - known, whole_bits)
    split_bits -= _bits(best_size, whole_bits) + _bits(known - best_size, whole_bits)
    return best_gain / total, best_gain / split_bits, values[rows[best]], values[rows[best + 1]]


@kernel
def _best_column(splits: np.ndarray, in_average: np.ndarray) -> int:
    """The highest gain ratio among splits of at least average gain, or -1."""
    summed, n_splits = 0.0, 0
    for j in range(len(splits)):
        if splits[j, 0] >= 0 and in_average[j]:
            summed += splits[j, 0]
            n_splits += 1
    best, best_ratio = -1, 0.0
    for j in range(len(splits) if n_splits else 0):
        if splits[j, 0] >= summed / n_splits - 1e-3 and splits[j, 1] > best_ratio + EPSILON:
            best, best_ratio = j, splits[j, 1]
    return best


@kernel
def _threshold(values: np.ndarray, sorted_rows: np.ndarray, below: float, above: float) -> float:
    """The largest training value that is not past the middle of the gap."""
    middle = below + (above - below) * (0.5 + EPSILON)
    low, high = 0, len(sorted_rows)
    while high - low > 1:
        probe = (low + high) // 2
        if values[sorted_rows[probe]] <= middle and values[sorted_rows[probe]] < above:
            low = probe
        else:
            high = probe
    return values[sorted_rows[low]]


@kernel
def grow(
    data: TrainingColumns,
    all_lines: np.ndarray,
    all_weights: np.ndarray,
    in_average: np.ndarray,
    min_leaf: float,
    max_depth: int,
    whole_bits: np.ndarray,
) -> list:
    """The nodes as (column, threshold, first child, children, training errors as a leaf), parents first.

    The first line lists the rows, and each further line sorts them by one ordered column.
    """
    n_columns = len(data.columns)
    line_of = np.zeros(n_columns, np.int64)
    for j in range(n_columns):
        line_of[j] = (line_of[j - 1] if j else 0) + (data.n_levels[j] == 0)
    weight_of, counts, splits = np.empty(len(all_weights)), np.empty(data.n_classes), np.empty((n_columns, 4))
    nodes = [(0, np.nan, 0, 0, 0.0)]
    pending = [(0, 0, all_lines, all_weights)]
    while pending:
        node, depth, lines, weights = pending.pop()
        total, errors = count_classes(data.codes, lines[0], weights, counts)
        nodes[node] = (0, np.nan, 0, 0, errors)
        if total < 2 * min_leaf - EPSILON or errors < EPSILON or depth == max_depth:
            continue
        for i in range(len(weights)):
            weight_of[lines[0, i]] = weights[i]
        for j in range(n_columns):
            values, work = data.columns[j], np.zeros((data.n_levels[j] or 4, data.n_classes))
            if data.n_levels[j]:
                split = _nominal_split(
                    values, lines[0], data.codes, weight_of, work, total, min_leaf, whole_bits
                )
            else:
                rows = lines[line_of[j]]
                split = _numeric_split(values, rows, data.codes, weight_of, work, total, min_leaf, whole_bits)
            splits[j, 0], splits[j, 1], splits[j, 2], splits[j, 3] = split
        j = _best_column(splits, in_average)
        if j < 0:
            continue
        threshold, n_children = np.nan, data.n_levels[j] or 2
        if not data.n_levels[j]:
            threshold = _threshold(data.columns[j], all_lines[line_of[j]], splits[j, 2], splits[j, 3])
        nodes[node] = (j, threshold, len(nodes), n_children, errors)
        for part_lines, part_weights in divide(data.columns[j], threshold, n_children, lines, weights):
            pending.append((len(nodes), depth + 1, part_lines, part_weights))
            nodes.append((0, np.nan, 0, 0, 0.0))
    return nodes
