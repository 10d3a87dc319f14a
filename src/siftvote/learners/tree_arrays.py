"""Decision trees as flat arrays, so that they can be saved without pickle."""

from collections.abc import Sequence
from dataclasses import dataclass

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
    def joined(cls, parts: Sequence["TreeArrays"]) -> "TreeArrays":
        roots, links, n_nodes, n_mixed = [], [], 0, 0
        for part in parts:
            roots.append(part.roots + n_nodes)
            links.append(own := part.links.copy())
            own[(own[:, 0] < 0) & (own[:, 1] >= part.mixtures.shape[1]), 1] += n_mixed
            n_nodes, n_mixed = n_nodes + len(own), n_mixed + len(part.mixtures)
        rest = ([part.numbers for part in parts], [part.mixtures for part in parts])
        return cls(*map(np.concatenate, (roots, links, *rest)))

    @classmethod
    def from_lightgbm(cls, model_text: str, n_classes: int) -> "TreeArrays":
        """For numeric columns without blanks. Two classes have one series of trees, for the second."""
        links, numbers = [], []
        text = model_text.partition("end of trees")[0]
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
        roots = np.cumsum([0, *map(len, links)])[:-1]
        all_links = np.ascontiguousarray(np.concatenate(links), dtype=np.int32)
        return cls(roots, all_links, np.concatenate(numbers), np.zeros((0, n_classes)))

    def totals(self, rows: np.ndarray) -> np.ndarray:
        """The sum of all trees' leaves, as (rows, classes)."""
        return _sum_leaves(as_tree_input(rows), self.roots, self.links, self.numbers, self.mixtures)


def as_tree_input(rows: np.ndarray) -> np.ndarray:
    """Single precision, in which the trees compare."""
    return np.ascontiguousarray(rows.clip(-1e38, 1e38), dtype=np.float32)
