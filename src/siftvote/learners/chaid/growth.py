"""Growing a tree, node by node."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.parallel import check_stop
from siftvote.learners.chaid import tree
from siftvote.learners.chaid.association import ANOVA, Criteria
from siftvote.learners.chaid.bundles import FEWEST_ROWS, MOST_CODES, Bundles
from siftvote.learners.chaid.coding import Coding, Packed
from siftvote.learners.chaid.crowding import MOST_MERGED, pool_crowd
from siftvote.learners.chaid.splitting import Target, best_split, complete_routes, partition, tally

MAX_CELLS = 100_000_000

_UNTESTED = (np.nan,) * 5
# A field of no bits, under which every row has code 0: its tally is the node's total.
_NO_FIELD, _ONE_CODE = np.zeros((1, 3), np.int64), np.array([0, 1])


class Node(NamedTuple):
    """Some rows and their totals, as in a `Tree`. `stop` is SPLIT unless that alone rules a split out."""

    rows: np.ndarray
    depth: int
    counts: list[float]
    weight: float
    value: list[float]
    stop: int


class Predictors(NamedTuple):
    columns: np.ndarray
    fields: np.ndarray
    starts: np.ndarray
    ordered: np.ndarray
    crowded: list[int]
    bundles: Bundles | None


class Split(NamedTuple):
    stop: int
    field: int = -1
    test: tuple[float, ...] = _UNTESTED
    groups: np.ndarray = np.empty(0, np.int64)


@dataclass(eq=False)
class Grower:
    """Coded training rows and settings, from which trees on any subset of the columns can be grown."""

    coding: Coding
    packed: Packed
    usable: np.ndarray
    target: Target
    criteria: Criteria
    max_depth: float
    min_parent: float

    def grow(self, columns: np.ndarray) -> tree.Tree:
        predictors = self.predictors(columns)
        nodes, routes, met, route_starts = [], [np.empty(0, np.int64)], [np.empty(0, bool)], [0]
        pending = deque([(-1, self.root())])
        while pending:
            check_stop()
            parent, node = pending.popleft()
            split = self.split(node, predictors)
            column = columns[split.field] if split.field >= 0 else -1
            nodes.append(
                (parent, node.depth, node.counts, node.weight, node.value, split.stop, column, *split.test)
            )
            route_starts.append(route_starts[-1] + len(split.groups))
            if split.stop == tree.SPLIT:
                children, child_of_code = self.children(node, column, split.groups)
                routes.append(len(nodes) + len(pending) + child_of_code)
                met.append(split.groups >= 0)
                pending += [(len(nodes) - 1, child) for child in children]
        arrays = [np.array(values) for values in zip(*nodes, strict=True)]
        arrays += [np.array(route_starts), np.concatenate(routes), np.concatenate(met)]
        return tree.Tree(*arrays)

    def root(self) -> Node:
        return self._node(np.arange(len(self.usable), dtype=np.int32)[self.usable], 0)

    def children(self, node: Node, column: int, groups: np.ndarray) -> tuple[list[Node], np.ndarray]:
        """A split's children, and the child that takes each code. The node's rows are reordered."""
        words, fields = self.packed
        bounds = partition(words, node.rows, fields, column, groups, int(groups.max()) + 1).tolist()
        children = [self._node(node.rows[start:stop], node.depth + 1) for start, stop in pairwise(bounds)]
        sizes = [sum(child.counts) for child in children]
        return children, complete_routes(groups, self.coding.ordered[column], sizes.index(max(sizes)))

    def predictors(self, columns: np.ndarray) -> Predictors:
        n_codes = self.coding.n_codes[columns]
        starts = np.concatenate([[0], n_codes.cumsum()])
        if starts[-1] * self.criteria.n_classes > MAX_CELLS:
            raise SiftvoteError(
                f"{starts[-1]:,} categories by {self.criteria.n_classes:,} classes is over the limit of "
                f"{MAX_CELLS:,} cells. Leave out columns like "
                f"{self.coding.schema.names[columns[n_codes.argmax()]]!r}, which has the most."
            )
        crowded = np.flatnonzero(n_codes > MOST_MERGED + 1).tolist()
        fields, is_bundled = self.packed.fields[columns], len(self.usable) >= FEWEST_ROWS and not crowded
        bundles = Bundles.of(fields, starts) if is_bundled and len(columns) > 1 else None
        return Predictors(columns, fields, starts, self.coding.ordered[columns], crowded, bundles)

    def _tally(self, rows: np.ndarray, fields: np.ndarray, starts: np.ndarray, centre: float) -> np.ndarray:
        n_classes = self.criteria.n_classes
        return tally(self.packed.words, rows, fields, starts, tuple(self.target), n_classes, centre)

    def _node(self, rows: np.ndarray, depth: int) -> Node:
        n_classes, numeric = self.criteria.n_classes, self.criteria.test == ANOVA
        # Measured from one of the node's own values, the squares keep their digits and are 0 if all agree.
        origin = float(self.target.values[rows[0]]) if numeric else 0.0
        [sums] = self._tally(rows, _NO_FIELD, _ONE_CODE, origin).tolist()
        if numeric:
            count, weight, total, squares = sums
            variance = (
                max(squares - total * total / weight, 0) / weight * count / (count - 1) if count > 1 else 0
            )
            counts, value, pure = [count], [origin + total / weight, sqrt(variance)], squares == 0
        else:
            counts, weights = sums[:n_classes], sums[-n_classes:]
            weight = sum(weights)
            value, pure = [part / weight for part in weights], weights.count(0.0) == n_classes - 1
        stop = tree.SPLIT
        if pure:
            stop = tree.PURE
        elif depth >= self.max_depth:
            stop = tree.DEEPEST
        elif sum(counts) < self.min_parent:
            stop = tree.SMALL_NODE
        return Node(rows, depth, counts, weight, value, stop)

    def is_significant(self, log_p: float) -> bool:
        return log_p < np.inf and min(log_p, 0) <= self.criteria.log_alpha_split

    def split(self, node: Node, predictors: Predictors) -> Split:
        if node.stop != tree.SPLIT:
            return Split(node.stop)
        hosts, (field, groups, test, varies) = self._test(node, predictors, np.empty(0))
        if field < 0:
            return Split(tree.SMALL_CHILDREN if varies else tree.CONSTANT)
        if not self.is_significant(test[0]):
            return Split(tree.NOT_SIGNIFICANT, field, test)
        return Split(tree.SPLIT, field, test, groups[hosts[field]] if field in hosts else groups)

    def log_p_values(self, node: Node, predictors: Predictors) -> np.ndarray:
        """Each predictor's adjusted log p, or infinity where it cannot be significant."""
        each = np.full(len(predictors.columns), np.inf)
        self._test(node, predictors, each)
        return each

    def _test(
        self, node: Node, predictors: Predictors, each: np.ndarray
    ) -> tuple[dict[int, np.ndarray], tuple]:
        """Where crowded predictors' codes were pooled, and what `best_split` returns."""
        criteria, starts, ordered = self.criteria, predictors.starts, predictors.ordered
        mean, bundles = node.value[0], predictors.bundles
        if bundles and len(node.rows) >= MOST_CODES * criteria.n_classes:
            sums = bundles.margins @ self._tally(node.rows, bundles.fields, bundles.starts, mean)
        else:
            sums = self._tally(node.rows, predictors.fields, starts, mean)
        n_pooled, hosts = np.zeros(len(ordered), np.int64), {}
        for j in predictors.crowded:
            hosts[j], n_pooled[j] = pool_crowd(sums[starts[j] : starts[j + 1]], ordered[j], criteria)
        fields = criteria.for_kernels(weighted=sums.shape[1] > criteria.n_classes)
        return hosts, best_split(sums, starts, ordered, n_pooled, fields, each)
