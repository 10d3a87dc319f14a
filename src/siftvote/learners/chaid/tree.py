"""A grown tree, as flat arrays."""

from dataclasses import dataclass

import numpy as np

from siftvote.core.storable import storable
from siftvote.learners.chaid.coding import Packed
from siftvote.learners.chaid.packing import walk

SPLIT, PURE, DEEPEST, SMALL_NODE, CONSTANT, SMALL_CHILDREN, NOT_SIGNIFICANT = range(7)
STOP_REASONS = (
    "",
    "one target value",
    "depth limit",
    "too few rows to split",
    "no predictor varies",
    "children would be too small",
    "no significant split",
)


@storable
@dataclass(eq=False)
class Tree:
    """One entry per node, numbered level by level from the root, 0.

    `counts` are (nodes, classes) by frequency weight, with one column for a numeric target. `value` holds the
    class shares, or the mean and standard deviation, under both kinds of weight, whose total is `weight`.
    `column` and the test describe the best predictor, also at a leaf where it was not significant; they are
    -1 and NaN where none was tested. `log_p` is adjusted, and not capped at 0.

    A node that splits has a stretch of `routes` and `met`, from its `route_starts`: for each code of its
    column, the child that takes it and whether the node's training rows had it.
    """

    parent: np.ndarray
    depth: np.ndarray
    counts: np.ndarray
    weight: np.ndarray
    value: np.ndarray
    stop: np.ndarray
    column: np.ndarray
    log_p: np.ndarray
    statistic: np.ndarray
    df: np.ndarray
    df_within: np.ndarray
    log_multiplier: np.ndarray
    route_starts: np.ndarray
    routes: np.ndarray
    met: np.ndarray

    def __len__(self) -> int:
        return len(self.parent)

    @property
    def sizes(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @property
    def leaves(self) -> np.ndarray:
        return np.flatnonzero(self.stop != SPLIT)

    @property
    def used_columns(self) -> np.ndarray:
        return np.unique(self.column[self.stop == SPLIT])

    def routing(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """The node's stretch of `routes` and of `met`."""
        stretch = slice(self.route_starts[node], self.route_starts[node + 1])
        return self.routes[stretch], self.met[stretch]

    def children(self, node: int) -> list[int]:
        return [child for child in np.unique(self.routing(node)[0]).tolist() if child > node]

    def path(self, node: int) -> list[int]:
        """The nodes from the root's child down to this one."""
        nodes = []
        while 0 <= self.parent[node] < node:
            nodes.append(node)
            node = int(self.parent[node])
        return nodes[::-1]

    def depth_first(self, *, blanks_last: bool = False) -> list[int]:
        """Every node before its children. `blanks_last` puts last the child that takes the blanks."""
        order: list[int] = []
        pending = [0]
        while pending and len(order) < len(self):
            order.append(node := pending.pop())
            children = self.children(node)
            if blanks_last and children:
                children.append(children.pop(children.index(self.routing(node)[0][0])))
            pending += reversed(children)
        return order

    def improvements(self) -> np.ndarray:
        """How far each node's split lowers the Gini impurity, or the sum of squares. 0 for a leaf."""
        means, parents = self.value[:, : self.counts.shape[1]], self.parent[1:]
        gaps = np.square(means[1:] - means[parents]).sum(axis=1)
        return np.bincount(parents, self.weight[1:] * gaps, len(self))

    def walk(self, packed: Packed) -> np.ndarray:
        """Each row's leaf."""
        return walk(packed.words, packed.fields, self.column, self.route_starts, self.routes)
