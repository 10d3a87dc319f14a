"""The C4.5 estimator and its printed tree."""

from statistics import NormalDist
from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_count, check_positive
from siftvote.core.storable import storable
from siftvote.data.schema import NOMINAL
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier, WithoutGroups
from siftvote.learners.c45.branching import Nodes, leaf_shares
from siftvote.learners.c45.growth import TrainingColumns, grow
from siftvote.learners.c45.pruning import collapse, prune
from siftvote.learners.weights import counted_rows

# A column with this many categories per row is nearly an identifier: its gain does not set the bar.
MANY_LEVELS = 0.3


@storable
class C45(WithoutGroups, TableClassifier):
    """Quinlan's C4.5: gain ratio, a branch per category, fractional rows for missing values, and pruning.

    Parameters
    ----------
    confidence : float or None, default=0.25
        Of the error bound that pruning uses, up to 0.5. Lower prunes more, and None prunes nothing.
    min_leaf : float, default=2
        A split needs two branches of at least this many rows. Row weights count as rows.
    max_depth : int, optional
        The most levels; 1 gives a stump.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> print(C45(max_depth=2).fit(*load_iris(return_X_y=True, as_frame=True)).to_text())
    petal width (cm) <= 0.6: 0 (50)
    petal width (cm) > 0.6
    |   petal width (cm) <= 1.7: 1 (54/5)
    |   petal width (cm) > 1.7: 2 (46/1)
    """

    column_: np.ndarray
    threshold_: np.ndarray
    n_children_: np.ndarray
    counts_: np.ndarray

    def __init__(
        self, confidence: float | None = 0.25, min_leaf: float = 2, max_depth: int | None = None
    ) -> None:
        self.confidence = confidence
        self.min_leaf = min_leaf
        self.max_depth = max_depth

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        bound = self._pruning_bound()
        table, codes, weights = counted_rows(table, codes)
        n_levels = np.where(table.schema.kinds == NOMINAL, table.schema.n_levels, 0)
        data = TrainingColumns(table.values.T.copy(), n_levels, codes.astype(np.int32), len(self.classes_))
        nodes = self._grow(data, table, weights)
        counts = prune(data, nodes, np.arange(len(table), dtype=np.int32)[None], weights, bound)
        self._keep_reachable(nodes, counts)

    def _pruning_bound(self) -> tuple[float, float]:
        if self.confidence is None:
            return 0.0, 0.0
        if (confidence := check_positive("confidence", self.confidence)) > 0.5:
            raise SiftvoteError(f"confidence must be at most 0.5, not {confidence}. Use None not to prune.")
        return confidence, -NormalDist().inv_cdf(confidence)

    def _grow(self, data: TrainingColumns, table: Table, weights: np.ndarray) -> Nodes:
        min_leaf = check_positive("min_leaf", self.min_leaf)
        max_depth = -1 if self.max_depth is None else check_count("max_depth", self.max_depth)
        whole = np.arange(len(table) + 1)
        lines = np.vstack([whole[:-1], np.argsort(data.columns[data.n_levels == 0])], dtype=np.int32)
        few_levels = data.n_levels < MANY_LEVELS * len(table)
        in_average = few_levels | ~few_levels.any()
        grown = grow(data, lines, weights, in_average, min_leaf, max_depth, whole * np.log2(whole.clip(1)))
        *fields, leaf_errors = map(np.array, zip(*grown, strict=True))
        nodes = Nodes(*fields)
        collapse(nodes, leaf_errors)
        return nodes

    def _keep_reachable(self, nodes: Nodes, counts: np.ndarray) -> None:
        first_child, n_children = nodes.first_child.tolist(), nodes.n_children.tolist()
        kept = [0]
        for node in kept:
            kept.extend(range(first_child[node], first_child[node] + n_children[node]))
        self.column_, self.threshold_ = nodes.column[kept], nodes.threshold[kept]
        self.n_children_, self.counts_ = nodes.n_children[kept], counts[kept]

    @property
    def n_nodes_(self) -> int:
        return len(self.n_children_)

    @property
    def n_leaves_(self) -> int:
        return int((self.n_children_ == 0).sum())

    def _nodes(self) -> Nodes:
        # Nodes are stored level by level, so each one's children follow those of the node before.
        first_child = 1 + np.cumsum(self.n_children_) - self.n_children_
        return Nodes(
            np.array(self.column_), np.array(self.threshold_), first_child, np.array(self.n_children_)
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        """The leaf's class shares, after one more row that is spread evenly over the classes."""
        values = self._read_table(X).values
        shares, support = leaf_shares(values, self._nodes(), np.array(self.counts_), self.counts_.sum(axis=1))
        counts = shares * support[:, None] + 1 / len(self.classes_)
        return counts / counts.sum(axis=1, keepdims=True)

    def to_text(self) -> str:
        """The tree, a branch a line. A leaf shows its class and (training rows/those of other classes)."""
        check_is_fitted(self)
        if self.n_nodes_ == 1:
            return self._leaf_text(0, 0)
        first_child = self._nodes().first_child
        lines = []
        pending = [(0, branch, 0) for branch in reversed(range(self.n_children_[0]))]
        for _ in range(self.n_nodes_ - 1):
            parent, branch, depth = pending.pop()
            node = first_child[parent] + branch
            leaf = "" if self.n_children_[node] else f": {self._leaf_text(node, parent)}"
            lines.append("|   " * depth + self._condition(parent, branch) + leaf)
            pending += [(node, branch, depth + 1) for branch in reversed(range(self.n_children_[node]))]
        return "\n".join(lines)

    def _condition(self, node: int, branch: int) -> str:
        column, threshold = int(self.column_[node]), self.threshold_[node]
        name, levels = self.schema_.names[column], self.schema_.levels.get(column, [])
        if np.isnan(threshold):
            return f"{name} = {levels[branch]}"
        edge = levels[int(threshold)] if levels else f"{threshold:.15g}"
        return f"{name} {'>' if branch else '<='} {edge}"

    def _leaf_text(self, node: int, parent: int) -> str:
        counts = self.counts_[node]
        label = self.classes_[(counts if counts.any() else self.counts_[parent]).argmax()]
        size, errors = round(counts.sum(), 2), round(counts.sum() - counts.max(), 2)
        return f"{label} ({size:.15g}/{errors:.15g})" if errors else f"{label} ({size:.15g})"

    def describe(self) -> str:
        return "a C4.5 decision tree (Quinlan)"

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the entropy that the splits remove from the training rows."""
        sizes = self.counts_.sum(axis=1)
        entropy = xlogy(sizes, sizes) - xlogy(self.counts_, self.counts_).sum(axis=1)
        parents = np.repeat(np.arange(self.n_nodes_), self.n_children_)
        removed, splits = entropy - np.bincount(parents, entropy[1:], self.n_nodes_), self.n_children_ > 0
        by_column = np.bincount(self.column_[splits], removed[splits], self.n_features_in_)
        return by_column / (by_column.sum() or 1)
