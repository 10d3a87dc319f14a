"""Error-based pruning with subtree raising."""

import numpy as np

from siftvote.core.jit import kernel
from siftvote.learners.c45.branching import EPSILON, Nodes, count_classes, divide
from siftvote.learners.c45.growth import TrainingColumns

# The simpler tree wins unless it is expected to make this many more errors.
SLACK = 0.1 + EPSILON


@kernel
def collapse(nodes: Nodes, leaf_errors: np.ndarray) -> None:
    """Make a leaf of every subtree that corrects no training error."""
    subtree_errors = np.zeros(len(leaf_errors))
    for node in range(len(leaf_errors) - 1, -1, -1):
        if nodes.n_children[node] == 0:
            subtree_errors[node] = leaf_errors[node]
        for child in range(nodes.first_child[node], nodes.first_child[node] + nodes.n_children[node]):
            subtree_errors[node] += subtree_errors[child]
        if subtree_errors[node] >= leaf_errors[node] - 1e-3:
            nodes.n_children[node] = 0


@kernel
def pessimistic_errors(size: float, errors: float, confidence: float, z: float) -> float:
    """The upper confidence limit of a leaf's errors: exact at none, Wilson's from one, and a line between."""
    if size < EPSILON:
        return 0.0
    whole = max(errors, 1.0)
    if whole + 0.5 >= size:
        limit = max(size, whole)
    else:
        rate = (whole + 0.5) / size
        spread = z * np.sqrt(rate * (1 - rate) / size + z * z / (4 * size * size))
        limit = size * (rate + z * z / (2 * size) + spread) / (1 + z * z / size)
    if errors >= 1:
        return limit
    return (1 - errors) * size * (1 - confidence ** (1 / size)) + errors * limit


@kernel
def _errors_if_raised(
    data: TrainingColumns,
    nodes: Nodes,
    top: int,
    top_lines: np.ndarray,
    top_weights: np.ndarray,
    bound: tuple,
) -> float:
    """The pessimistic errors of the subtree at `top`, were it given all these rows."""
    summed, counts = 0.0, np.empty(data.n_classes)
    pending = [(top, top_lines, top_weights)]
    while pending:
        node, lines, weights = pending.pop()
        if nodes.n_children[node] == 0:
            size, errors = count_classes(data.codes, lines[0], weights, counts)
            summed += pessimistic_errors(size, errors, bound[0], bound[1])
            continue
        parts = divide(
            data.columns[nodes.column[node]], nodes.threshold[node], nodes.n_children[node], lines, weights
        )
        for branch in range(len(parts)):
            pending.append((nodes.first_child[node] + branch, parts[branch][0], parts[branch][1]))
    return summed


@kernel
def prune(
    data: TrainingColumns, nodes: Nodes, all_lines: np.ndarray, all_weights: np.ndarray, bound: tuple
) -> np.ndarray:
    """Prune in place from the leaves up, and return each node's class counts.

    `bound` is the confidence and its normal deviate. A confidence of 0 only counts.
    """
    n_nodes = len(nodes.column)
    counts, sizes, expected = np.zeros((n_nodes, data.n_classes)), np.zeros(n_nodes), np.zeros(n_nodes)
    # A split is met twice: on the way down as `node`, and once its children are done as `~node`.
    pending = [(0, all_lines, all_weights)]
    while pending:
        visit, lines, weights = pending.pop()
        node = max(visit, ~visit)
        first, n_children = nodes.first_child[node], nodes.n_children[node]
        if visit >= 0:
            sizes[node], errors = count_classes(data.codes, lines[0], weights, counts[node])
            expected[node] = pessimistic_errors(sizes[node], errors, bound[0], bound[1])
            if n_children:
                if bound[0]:
                    pending.append((~node, lines, weights))
                parts = divide(
                    data.columns[nodes.column[node]], nodes.threshold[node], n_children, lines, weights
                )
                for branch in range(n_children):
                    pending.append((first + branch, parts[branch][0], parts[branch][1]))
            continue
        as_tree, largest = 0.0, first
        for child in range(first, first + n_children):
            as_tree += expected[child]
            if sizes[child] > sizes[largest] - EPSILON:
                largest = child
        as_raised = _errors_if_raised(data, nodes, largest, lines, weights, bound)
        if expected[node] < min(as_tree, as_raised) + SLACK:
            nodes.n_children[node] = 0
        elif as_raised < as_tree + SLACK:
            nodes.column[node], nodes.threshold[node] = nodes.column[largest], nodes.threshold[largest]
            nodes.first_child[node] = nodes.first_child[largest]
            nodes.n_children[node] = nodes.n_children[largest]
            pending.append((node, lines, weights))
        else:
            expected[node] = as_tree
    return counts
