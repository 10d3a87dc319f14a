"""Libraries' decision trees as flat arrays, so that they can be saved without pickle."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from siftvote.core.jit import kernel
from siftvote.core.storable import storable


@kernel(boundscheck=True)
def _sum_leaves(
    rows: np.ndarray, roots: np.ndarray, links: np.ndarray, numbers: np.ndarray, mixtures: np.ndarray
) -> np.ndarray:
    n_classes = mixtures.shape[1]
    totals = np.zeros((len(rows), n_classes))
    for root in roots:
        for i in range(len(rows)):
            node = root
            for _ in range(len(links)):  # Bounded, in case a damaged file holds a cycle.
                if links[node, 0] < 0:
                    break
                node = root + links[node, 1 if rows[i, links[node, 0]] <= numbers[node] else 2]
            if links[node, 1] < n_classes:
                totals[i, links[node, 1]] += numbers[node]
            else:
                for k in range(n_classes):
                    totals[i, k] += mixtures[links[node, 1] - n_classes, k]
    return totals


@storable
@dataclass(eq=False)
class TreeArrays:
    """A split's links are (column, left, right), counted from its root, and its number is the threshold.

    A leaf's links are (-1, class, 0), and it adds its number to that class. A class past the last one
    points to a row of `mixtures`.
    """

    roots: np.ndarray
    links: np.ndarray
    numbers: np.ndarray
    mixtures: np.ndarray

    @classmethod
    def _joined(
        cls, links: list[np.ndarray], numbers: list[np.ndarray], mixtures: np.ndarray
    ) -> "TreeArrays":
        roots = np.cumsum([0, *map(len, links)])[:-1]
        return cls(
            roots,
            np.ascontiguousarray(np.concatenate(links), dtype=np.int32),
            np.concatenate(numbers),
            mixtures,
        )

    @classmethod
    def from_scikit_learn(cls, trees: list[Any], n_classes: int) -> "TreeArrays":
        links, numbers, mixtures, n_mixed = [], [], [], 0
        for tree in (estimator.tree_ for estimator in trees):
            shares, is_leaf = tree.value[:, 0], tree.children_left < 0
            outcome = shares.argmax(axis=1)
            mixed = np.flatnonzero(is_leaf & (np.count_nonzero(shares, axis=1) > 1))
            outcome[mixed] = n_classes + n_mixed + np.arange(len(mixed))
            n_mixed += len(mixed)
            mixtures.append(shares[mixed])
            first, second = (
                np.where(is_leaf, -1, tree.feature),
                np.where(is_leaf, outcome, tree.children_left),
            )
            links.append(np.column_stack([first, second, tree.children_right.clip(min=0)]))
            numbers.append(np.where(is_leaf, 1.0, tree.threshold))
        return cls._joined(links, numbers, np.concatenate(mixtures))

    @classmethod
    def from_lightgbm(cls, booster: Any, n_classes: int) -> "TreeArrays":
        """For numeric columns without blanks. Two classes have one series of trees, for the second."""
        links, numbers = [], []
        text = booster.model_to_string().partition("end of trees")[0]
        for position, block in enumerate(text.split("\nTree=")[1:]):
            fields = dict(line.split("=", 1) for line in block.splitlines() if "=" in line)
            splits = np.array(
                [fields[name].split() for name in ("split_feature", "left_child", "right_child")],
                dtype=np.int32,
            ).T
            values = np.array(fields["leaf_value"].split(), dtype=float)
            splits[:, 1:] = np.where(splits[:, 1:] < 0, len(splits) + ~splits[:, 1:], splits[:, 1:])
            leaf = [-1, 1 if n_classes == 2 else position % n_classes, 0]
            links += [np.vstack([splits, np.tile(leaf, (len(values), 1))])]
            numbers += [np.concatenate([np.array(fields["threshold"].split(), dtype=float), values])]
        return cls._joined(links, numbers, np.zeros((0, n_classes)))

    def totals(self, rows: np.ndarray) -> np.ndarray:
        """The sum of all trees' leaves, as (rows, classes)."""
        return _sum_leaves(as_tree_input(rows), self.roots, self.links, self.numbers, self.mixtures)


def as_tree_input(rows: np.ndarray) -> np.ndarray:
    """Single precision, in which scikit-learn's trees compare."""
    return np.ascontiguousarray(rows.clip(-1e38, 1e38), dtype=np.float32)
