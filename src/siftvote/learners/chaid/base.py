"""What the CHAID classifier and regressor share."""

from math import ceil, inf, log
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_choice, check_count, check_positive
from siftvote.core.text import count
from siftvote.data.rows import as_rows, check_order
from siftvote.estimators.base import TableEstimator
from siftvote.learners.chaid.association import Criteria
from siftvote.learners.chaid.coding import Coding, positions
from siftvote.learners.chaid.crowding import MOST_MERGED
from siftvote.learners.chaid.growth import Grower
from siftvote.learners.chaid.rows import UsableRows
from siftvote.learners.chaid.source import Source
from siftvote.learners.chaid.splitting import Target
from siftvote.learners.chaid.sql import Codes, case_expression
from siftvote.learners.chaid.tables import node_table
from siftvote.learners.chaid.tree import Tree
from siftvote.learners.chaid.wording import Wording

SPSS_MIN_CHILD = 50
_FULL_SIZE, _LEAST_CHILD = 1000, 5
# Sums of fractional weights miss a whole number by rounding alone.
_SLACK = 1 - 1e-9


def _log_level(name: str, alpha: Any) -> float:
    if not isinstance(alpha, Real) or not 0 < float(alpha) <= 1:
        raise SiftvoteError(f"{name} must be above 0 and at most 1, not {alpha!r}.")
    return log(alpha)


class BaseCHAID(TableEstimator):
    """A subclass reads its kind of target in `grower`, and says what a node predicts."""

    max_depth: int | None
    min_parent: float | str
    min_child: float | str
    exhaustive: bool
    alpha_merge: float
    alpha_split: float
    n_bins: int
    bonferroni: bool
    resplit: bool
    nominal: Any
    ordinal: Any
    predictors: Any
    weights: str
    tree_: Tree
    coding_: Coding
    left_out_: dict[str, int]
    min_parent_: float
    min_child_: float

    def grower(self, X: Any, y: Any, sample_weight: Any = None, case_weight: Any = None) -> Grower:
        """Check, bin and pack the rows once, for growing trees on many subsets of the columns."""
        raise NotImplementedError

    def node_predictions(self) -> np.ndarray:
        """What each node predicts."""
        raise NotImplementedError

    def node_outcomes(self) -> list[str]:
        """Each node's prediction in a few words."""
        raise NotImplementedError

    def _target_columns(self) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, *, sample_weight: Any = None, case_weight: Any = None) -> Self:
        """Grow the tree. A `sample_weight` of k equals k copies of the row; `case_weight` changes no size."""
        check_order(X, y=y, sample_weight=sample_weight, case_weight=case_weight)
        rows = as_rows(X)
        grower = self.grower(
            rows, y, rows.roles.weight if sample_weight is None else sample_weight, case_weight
        )
        every = np.arange(self.n_features_in_)
        self.tree_ = grower.grow(
            every if self.predictors is None else positions(self.predictors, self.schema_)
        )
        return self

    def describe(self) -> str:
        kind = (
            "an Exhaustive CHAID tree (Biggs, de Ville and Suen)"
            if self.exhaustive
            else "a CHAID tree (Kass)"
        )
        return kind + ("" if self.max_depth is None else f" of at most {count(self.max_depth, 'level')}")

    def kept_columns(self) -> np.ndarray:
        return self.schema_.names[self.tree_.used_columns]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def _usable_rows(self, has_target: np.ndarray, sample_weight: Any, case_weight: Any) -> UsableRows:
        check_choice("kind of weights", self.weights, ["frequency", "case"])
        if self.weights == "case" and sample_weight is not None:
            if case_weight is not None:
                raise SiftvoteError("With weights='case', give sample_weight or case_weight, not both.")
            sample_weight, case_weight = None, sample_weight
        return UsableRows.of(has_target, sample_weight, case_weight)

    def _grower(
        self, source: Source, rows: UsableRows, target: Target, test: int, ranks: np.ndarray
    ) -> Grower:
        max_depth = inf if self.max_depth is None else check_count("max_depth", self.max_depth, least=0)
        if check_count("n_bins", self.n_bins, least=2) > MOST_MERGED:
            raise SiftvoteError(f"n_bins must be at most {MOST_MERGED}, not {self.n_bins}.")
        levels = _log_level("alpha_merge", self.alpha_merge), _log_level("alpha_split", self.alpha_split)
        self.schema_ = source.schema
        self.coding_ = Coding.learn(source, rows.weights(), int(self.n_bins), self.nominal, self.ordinal)
        packed = self.coding_.pack(source)
        if self.n_features_in_ > 1:  # The blanks of a lone predictor are one of its categories.
            rows.keep(np.asarray(packed.words.any(axis=1)), "no predictor")
        self.left_out_ = rows.left_out
        self.min_parent_, self.min_child_ = self._node_sizes(rows.total())
        switches = bool(self.exhaustive), bool(self.bonferroni), bool(self.resplit)
        criteria = Criteria(test, len(ranks), ranks, *levels, self.min_child_ * _SLACK, *switches)
        return Grower(self.coding_, packed, rows.mask, target, criteria, max_depth, self.min_parent_ * _SLACK)

    def _node_sizes(self, n_cases: float) -> tuple[float, float]:
        # In mere proportion, a child would be half a decile, and a node of one bin could hardly ever split.
        scale = min(n_cases / _FULL_SIZE, 1) ** 2
        child = float(max(ceil(SPSS_MIN_CHILD * scale * _SLACK), _LEAST_CHILD))
        parent = None if self.min_parent == "auto" else check_positive("min_parent", self.min_parent)
        if self.min_child != "auto":
            child = check_positive("min_child", self.min_child)
        elif parent is not None:
            child = min(child, parent / 2)
        return parent or 2 * child, child

    def apply(self, X: Any) -> np.ndarray:
        """The number of each row's leaf."""
        check_is_fitted(self)
        source = Source(X, self.schema_, type(self).__name__)
        return self.tree_.walk(self.coding_.pack(source, self.tree_.used_columns))

    def predict(self, X: Any) -> np.ndarray:
        """The prediction of each row's leaf."""
        leaves = self.apply(X)
        return self.node_predictions()[leaves]

    def wording(self) -> Wording:
        check_is_fitted(self)
        return Wording(self.tree_, self.coding_)

    def to_text(self) -> str:
        """The tree, with one line per node."""
        return self.wording().outline(self.node_outcomes())

    def rules(self) -> list[str]:
        """One sentence per leaf."""
        return self.wording().rules(self.node_outcomes())

    def to_sql(self, output: str = "prediction", codes: Codes | None = None) -> str:
        """One CASE expression that gives `predict`'s answers, or `apply`'s with `output="node"`.

        With `codes`, {column: {code: category}}, it also takes a table that holds those codes.
        """
        check_is_fitted(self)
        if output not in ("prediction", "node"):
            raise SiftvoteError(f"output must be 'prediction' or 'node', not {output!r}.")
        results = np.arange(len(self.tree_)) if output == "node" else self.node_predictions()
        return case_expression(self.tree_, self.coding_, results.tolist(), codes or {})

    def nodes(self) -> pd.DataFrame:
        """One row per node: its branch, training counts, best predictor's test and reason for stopping."""
        return node_table(self.wording(), self._target_columns())
