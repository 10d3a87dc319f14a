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
from siftvote.learners.chaid.merging import TIE
from siftvote.learners.chaid.packing import code_at
from siftvote.learners.chaid.splitting import Target, best_split, complete_routes, partition, tally
from siftvote.learners.chaid.subjects import NodeSubjects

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
    """Columns that may split, and where their codes begin in a tally. `crowded` have too many to merge."""

    columns: np.ndarray
    fields: np.ndarray
    starts: np.ndarray
    ordered: np.ndarray
    crowded: list[int]
    bundles: Bundles | None


class NodeSplit(NamedTuple):
    stop: int
    column: int = -1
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
    subjects: np.ndarray | None = None
    first_split: int | None = None

    def grow(self, columns: np.ndarray) -> tree.Tree:
        root = self.root()
        predictors = self.predictors(columns, root)
        nodes, routes, met, route_starts = [], [np.empty(0, np.int64)], [np.empty(0, bool)], [0]
        pending = deque([(-1, root)])
        while pending:
            check_stop()
            parent, node = pending.popleft()
            split = self.split(node, predictors)
            column = split.column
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
        rows = np.arange(len(self.usable), dtype=np.int32)[self.usable]
        if self.subjects is not None:  # Splits keep this order, which `NodeSubjects` needs.
            classes = self.target.labels[rows] if len(self.target.labels) else 0
            rows = rows[np.argsort(self.subjects[rows] * self.criteria.n_classes + classes, kind="stable")]
        return self._node(rows, 0)

    def children(self, node: Node, column: int, groups: np.ndarray) -> tuple[list[Node], np.ndarray]:
        """A split's children, and the child that takes each code. The node's rows are reordered."""
        words, fields = self.packed
        bounds = partition(words, node.rows, fields, column, groups, int(groups.max()) + 1).tolist()
        children = [self._node(node.rows[start:stop], node.depth + 1) for start, stop in pairwise(bounds)]
        sizes = [sum(child.counts) for child in children]
        return children, complete_routes(groups, self.coding.ordered[column], sizes.index(max(sizes)))

    def predictors(self, columns: np.ndarray, node: Node) -> Predictors:
        """The columns, ready for testing at this node and below it."""
        n_codes = self.coding.n_codes[columns]
        starts = np.concatenate([[0], n_codes.cumsum()])
        if starts[-1] * self.criteria.n_classes > MAX_CELLS:
            raise SiftvoteError(
                f"{starts[-1]:,} categories by {self.criteria.n_classes:,} classes is over the limit of "
                f"{MAX_CELLS:,} cells. Leave out columns like "
                f"{self.coding.schema.names[columns[n_codes.argmax()]]!r}, which has the most."
            )
        crowded = np.flatnonzero(n_codes > MOST_MERGED + 1).tolist()
        fields, is_bundled = self.packed.fields[columns], len(node.rows) >= FEWEST_ROWS and not crowded
        bundles = Bundles.of(fields, starts) if is_bundled and len(columns) > 1 else None
        return Predictors(columns, fields, starts, self.coding.ordered[columns], crowded, bundles)

    def tally(self, rows: np.ndarray, fields: np.ndarray, starts: np.ndarray, centre: float) -> np.ndarray:
        n_classes = self.criteria.n_classes
        return tally(self.packed.words, rows, fields, starts, tuple(self.target), n_classes, centre)

    def _node(self, rows: np.ndarray, depth: int) -> Node:
        n_classes, numeric = self.criteria.n_classes, self.criteria.test == ANOVA
        # Measured from one of the node's own values, the squares keep their digits and are 0 if all agree.
        origin = float(self.target.values[rows[0]]) if numeric else 0.0
        [sums] = self.tally(rows, _NO_FIELD, _ONE_CODE, origin).tolist()
        if numeric:
            count, weight, total, squares = sums[:4]
            variance = (
                max(squares - total * total / weight, 0) / weight * count / (count - 1) if count > 1 else 0
            )
            counts, value, pure = [count], [origin + total / weight, sqrt(variance)], squares == 0
        else:
            counts = sums[:n_classes]
            weights = sums[n_classes : 2 * n_classes] or counts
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

    def split(self, node: Node, predictors: Predictors) -> NodeSplit:
        if node.stop != tree.SPLIT:
            return NodeSplit(node.stop)
        if (forced := self.first_split if node.depth == 0 else None) is not None:
            predictors = self.predictors(np.array([forced]), node)
        split = _NodeTests(self, node, predictors).winner()
        if forced is not None and split.stop != tree.SPLIT:
            raise SiftvoteError(
                f"The first split cannot be on {self.coding.schema.names[forced]!r}: "
                f"{tree.STOP_REASONS[split.stop]}. Lower min_child, or choose another column."
            )
        if forced is None and split.stop == tree.SPLIT and not self.is_significant(split.test[0]):
            return NodeSplit(tree.NOT_SIGNIFICANT, split.column, split.test)
        return split

    def log_p_values(self, node: Node, columns: np.ndarray) -> np.ndarray:
        """Each column's adjusted log p, or infinity where it is not significant."""
        tests = _NodeTests(self, node, self.predictors(columns, node))
        each = tests.floors()
        if tests.subjects is not None:
            for j in np.flatnonzero(each < np.inf).tolist():
                if self.is_significant(each[j]):
                    each[j] = tests.confirmed(tests.best(j, j + 1)).test[0]
        return np.where(np.minimum(each, 0) <= self.criteria.log_alpha_split, each, np.inf)


class _NodeTests:
    """The predictors' tests at one node."""

    def __init__(self, grower: Grower, node: Node, predictors: Predictors) -> None:
        self.grower, self.predictors = grower, predictors
        criteria, fields, starts = grower.criteria, predictors.fields, predictors.starts
        if (bundles := predictors.bundles) and len(node.rows) >= MOST_CODES * criteria.n_classes:
            self.sums = bundles.margins @ grower.tally(
                node.rows, bundles.fields, bundles.starts, node.value[0]
            )
        else:
            self.sums = grower.tally(node.rows, fields, starts, node.value[0])
        self.subjects = None
        if grower.subjects is not None:
            self.subjects = NodeSubjects(node.rows, grower.target, grower.subjects, criteria)
            self.subjects.discount(self.sums, grower.packed.words, fields, starts)
        self.n_pooled, self.hosts = np.zeros(len(fields), np.int64), {}
        for j in predictors.crowded:
            own = self.sums[starts[j] : starts[j + 1]]
            self.hosts[j], self.n_pooled[j] = pool_crowd(own, predictors.ordered[j], criteria)

    def _search(
        self, start: int, stop: int, each: np.ndarray
    ) -> tuple[int, np.ndarray, tuple[float, ...], bool]:
        starts, ordered = self.predictors.starts[start : stop + 1], self.predictors.ordered[start:stop]
        criteria = self.grower.criteria.for_kernels()
        return best_split(self.sums, starts, ordered, self.n_pooled[start:stop], criteria, each)

    def best(self, start: int, stop: int) -> NodeSplit:
        """The best split by the tally alone, among the predictors from `start` up to `stop`."""
        field, groups, test, varies = self._search(start, stop, np.empty(0))
        if field < 0:
            return NodeSplit(tree.SMALL_CHILDREN if varies else tree.CONSTANT)
        field += start
        groups = groups[self.hosts[field]] if field in self.hosts else groups
        return NodeSplit(tree.SPLIT, int(self.predictors.columns[field]), test, groups)

    def floors(self) -> np.ndarray:
        """Each predictor's adjusted log p by the tally alone. `confirmed` can only raise it."""
        each = np.full(len(self.n_pooled), np.inf)
        self._search(0, len(each), each)
        return each

    def confirmed(self, split: NodeSplit) -> NodeSplit:
        """The split, with the subjects' own test if that is the less significant."""
        if self.subjects is None or split.stop != tree.SPLIT:
            return split
        words, fields = self.grower.packed
        codes = code_at.py_func(words, self.subjects.rows, fields, split.column)
        log_p, *test = self.subjects.test(split.groups[codes])
        multiplier = split.test[-1]
        return split._replace(test=max(split.test, (log_p + multiplier, *test, multiplier)))

    def winner(self) -> NodeSplit:
        first = self.best(0, len(self.n_pooled))
        best = self.confirmed(first)
        if best.test[0] > first.test[0] and self.grower.is_significant(first.test[0]):
            floors = self.floors()
            for j in np.argsort(floors, kind="stable").tolist():
                if floors[j] >= best.test[0] or not self.grower.is_significant(floors[j]):
                    break
                rival = self.confirmed(self.best(j, j + 1))
                if rival.test[0] < best.test[0] - TIE * (1 + abs(best.test[0])):
                    best = rival
        return best
