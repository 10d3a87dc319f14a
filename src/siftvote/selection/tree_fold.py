"""The held-out scores of one fold's CHAID trees, on any subset of the columns.

A column's test at a node does not depend on the other columns, so the trees share their nodes and tests.
"""

from dataclasses import dataclass, field

import numpy as np

from siftvote.core.parallel import check_stop
from siftvote.learners.chaid import CHAID
from siftvote.learners.chaid.growth import Grower, Node
from siftvote.learners.chaid.merging import TIE
from siftvote.learners.chaid.packing import code_at
from siftvote.learners.chaid.tree import SPLIT

# With a rare class, every subset may have the same accuracy. So much of the Brier score then decides.
TIE_BREAK = 1e-7
# The nodes are forgotten once they hold this many numbers.
MAX_KEPT = 2**22
# So few columns are quicker to test at once than as subsets ask for them.
_TESTED_AT_ONCE = 64


@dataclass(eq=False, slots=True)
class _SharedNode:
    node: Node
    held_out: np.ndarray
    score_as_leaf: float
    log_p: np.ndarray | None  # NaN for a column that is not yet tested. None if the node cannot split.
    children: dict[int, list["_SharedNode"]] = field(default_factory=dict)


class TreeFold:
    """`shares` is what each of the rows `held_out` adds to the score when it is predicted right."""

    def __init__(
        self, model: CHAID, grower: Grower, held_out: np.ndarray, labels: np.ndarray, shares: np.ndarray
    ) -> None:
        self.model, self.grower, self.labels, self.shares = model, grower, labels, shares
        costs = model.costs_
        self.credit = np.eye(len(model.classes_)) if costs is None else 1 - costs / costs.max()
        self.n_kept = 0
        self.root = self._share(grower.root(), held_out)

    def score(self, columns: np.ndarray) -> float:
        check_stop()
        if self.n_kept > MAX_KEPT:
            self.root.children, self.n_kept = {}, 0
        total, pending = 0.0, [self.root]
        while pending:
            shared = pending.pop()
            if (column := self._best_column(shared, columns)) is None:
                total += shared.score_as_leaf
            else:
                pending += shared.children.get(column) or self._split(shared, column)
        return total

    def _best_column(self, shared: _SharedNode, columns: np.ndarray) -> int | None:
        if shared.log_p is None:
            return None
        if shared is self.root and self.grower.first_split is not None:
            return self.grower.first_split
        log_p = shared.log_p[columns]
        least = float(log_p[log_p.argmin()])
        if least != least:  # NaN is the arg-min wherever there is one.
            wanted = np.flatnonzero(np.isnan(shared.log_p))
            wanted = wanted if len(wanted) <= _TESTED_AT_ONCE else columns[np.isnan(log_p)]
            shared.log_p[wanted] = self.grower.log_p_values(shared.node, wanted)
            return self._best_column(shared, columns)
        if least == np.inf:
            return None
        return int(columns[(log_p <= least + TIE * (1 + abs(least))).argmax()])

    def _split(self, shared: _SharedNode, column: int) -> list[_SharedNode]:
        """The children that any held-out row reaches."""
        grower, rows = self.grower, shared.held_out
        node = shared.node._replace(rows=shared.node.rows.copy())
        groups = grower.split(node, grower.predictors(np.array([column]), node)).groups
        children, child_of_code = grower.children(node, column, groups)
        words, fields = grower.packed
        taken = child_of_code[code_at.py_func(words, rows, fields, column)]
        reached = [(child, rows[taken == number]) for number, child in enumerate(children)]
        shared.children[column] = [
            self._share(child, held_out) for child, held_out in reached if len(held_out)
        ]
        return shared.children[column]

    def _share(self, node: Node, held_out: np.ndarray) -> _SharedNode:
        value, n_columns = np.array(node.value), len(self.grower.coding.n_codes)
        by_class = np.bincount(self.labels[held_out], self.shares[held_out], len(value))
        brier = 1 + value @ value - 2 * value
        score = float(by_class @ (self.credit[:, self.model.decide(value)] - TIE_BREAK * brier))
        log_p = np.full(n_columns, np.nan) if node.stop == SPLIT else None
        self.n_kept += len(node.rows) + len(held_out) + 10 * len(value) + (0 if log_p is None else n_columns)
        return _SharedNode(node, held_out, score, log_p)
