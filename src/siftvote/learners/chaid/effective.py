"""A table of weighted rows as the table of independent rows that would say as much.

A group of rows with weights w is worth (sum of w)² / (sum of w²) rows, which is Kish's effective size. The
ordinary tests then apply, and they are unchanged if all weights are equal.

For classes, a weighted table has three blocks of one column per class: the counts, the sums of weights and
the sums of squared weights. For numbers it has the columns named below. The last column is the group's size.
"""

import numpy as np

from siftvote.core.jit import kernel

# SUM and SQUARES are those of the target, under the weights. The last three are under the squared weights.
COUNT, WEIGHT, SUM, SQUARES, WEIGHT_2, SUM_2, SQUARES_2 = range(7)

_ROUNDS = 4


@kernel
def effective_counts(table: np.ndarray, n_classes: int) -> np.ndarray:
    """Each cell's weight, over one factor for its group and one for its class.

    Such factors leave the odds ratios as they are. Those of the classes keep the test's power where a rare
    class was oversampled, and its level where one was undersampled.
    """
    n_groups, weights, squares = len(table), n_classes, 2 * n_classes
    by_group, by_class, totals = np.zeros(n_groups), np.empty(n_classes), np.zeros(n_classes)
    for k in range(n_classes):
        by_class[k] = 1.0
    for done in range(_ROUNDS + 1):
        for i in range(n_groups):
            first = second = 0.0
            for k in range(n_classes):
                first += table[i, weights + k] / by_class[k]
                second += table[i, squares + k] / (by_class[k] * by_class[k])
            by_group[i] = second / first
        if done == _ROUNDS:
            break
        for k in range(n_classes):
            first = second = 0.0
            for i in range(n_groups):
                first += table[i, weights + k] / by_group[i]
                second += table[i, squares + k] / (by_group[i] * by_group[i])
            if first > 0:
                by_class[k], totals[k] = second / first, first * first / second
    total = 0.0
    for k in range(n_classes):
        total += totals[k]
    counts = np.zeros((n_groups, n_classes + 1))
    for i in range(n_groups):
        # Rao and Scott's mean design effect, in which rare classes count most, may be the larger factor.
        effect = df = 0.0
        for k in range(n_classes):
            if totals[k] > 0:
                weight, rest = table[i, weights + k], 1 - totals[k] / total
                effect += rest * (table[i, squares + k] / weight / by_class[k] if weight > 0 else by_group[i])
                df += rest
        factor = max(by_group[i], effect / df) if df > 0 else by_group[i]
        for k in range(n_classes):
            counts[i, k] = table[i, weights + k] / by_class[k] / factor
            counts[i, n_classes] += counts[i, k]
    return counts


@kernel
def effective_moments(table: np.ndarray) -> np.ndarray:
    """Each group's weighted mean and variance, at its effective size."""
    moments = np.empty((len(table), SQUARES + 2))
    for i in range(len(table)):
        size = table[i, WEIGHT] * table[i, WEIGHT] / table[i, WEIGHT_2]
        mean = table[i, SUM] / table[i, WEIGHT]
        # The mean is less certain if it is the heavy rows that lie far from it.
        heavy = (table[i, SQUARES_2] - 2 * mean * table[i, SUM_2]) / table[i, WEIGHT_2] + 2 * mean * mean
        moments[i, COUNT] = moments[i, WEIGHT] = moments[i, SQUARES + 1] = size
        moments[i, SUM] = size * mean
        moments[i, SQUARES] = size * max(table[i, SQUARES] / table[i, WEIGHT], heavy)
    return moments
