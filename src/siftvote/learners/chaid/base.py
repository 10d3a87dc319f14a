"""What the CHAID classifier and regressor share."""

from collections.abc import Mapping
from math import ceil, inf, log
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_choice, check_count, check_positive, check_share
from siftvote.core.text import count
from siftvote.data.roles import Roles
from siftvote.data.rows import Data, Rows, as_rows, check_order
from siftvote.estimators.base import TableEstimator
from siftvote.learners.chaid.association import Criteria
from siftvote.learners.chaid.coding import Coding, Columns, positions
from siftvote.learners.chaid.columns import ColumnReader
from siftvote.learners.chaid.crowding import MOST_MERGED
from siftvote.learners.chaid.drawing import Drawing
from siftvote.learners.chaid.growth import Grower
from siftvote.learners.chaid.rows import UsableRows
from siftvote.learners.chaid.splitting import Target
from siftvote.learners.chaid.tables import node_table
from siftvote.learners.chaid.tree import Tree
from siftvote.learners.chaid.wording import Codes, Wording

if TYPE_CHECKING:
    from siftvote.learners.chaid.sql import SqlWriter

Weights: TypeAlias = ArrayLike | None

SPSS_MIN_CHILD = 50
_FULL_SIZE, _LEAST_CHILD = 1000, 5
# Sums of fractional weights miss a whole number by rounding alone.
_SLACK = 1 - 1e-9


def _log_level(name: str, alpha: object) -> float:
    return log(check_share(name, alpha, may_be=(1,)))


def _repeated_subjects(roles: Roles, usable: np.ndarray) -> np.ndarray | None:
    """Each row's subject as a number, or None if no subject has two rows."""
    if roles.subject is None:
        return None
    subjects = pd.factorize(roles.subject)[0].astype(np.int64)
    return subjects if np.bincount(subjects[usable]).max() > 1 else None


class BaseCHAID(TableEstimator):
    """A subclass reads its kind of target in `grower`, and says what a node predicts."""

    tree_: Tree
    coding_: Coding
    left_out_: dict[str, int]
    min_parent_: float
    min_child_: float
    #: What the tests allow for. None before `fit`, and in a model file of format 1.
    corrections_: list[str] | None = None

    # Covariates are predictors like any other, so that the rules and the SQL are the whole model.
    takes_covariates = learns_from_blanks = True

    def __init__(
        self,
        max_depth: int | None = 3,
        min_parent: float | str = "auto",
        min_child: float | str = "auto",
        exhaustive: bool = False,
        *,
        alpha_merge: float = 0.05,
        alpha_split: float = 0.05,
        n_bins: int = 10,
        bonferroni: bool = True,
        resplit: bool = False,
        nominal: Columns = None,
        ordinal: Columns = None,
        predictors: Columns = None,
        first_split: str | int | None = None,
        labels: Mapping[str, str] | None = None,
        weights: str = "auto",
    ) -> None:
        self.max_depth = max_depth
        self.min_parent = min_parent
        self.min_child = min_child
        self.exhaustive = exhaustive
        self.alpha_merge = alpha_merge
        self.alpha_split = alpha_split
        self.n_bins = n_bins
        self.bonferroni = bonferroni
        self.resplit = resplit
        self.nominal = nominal
        self.ordinal = ordinal
        self.predictors = predictors
        self.first_split = first_split
        self.labels = labels
        self.weights = weights

    def grower(
        self, X: Data, y: ArrayLike, sample_weight: Weights = None, case_weight: Weights = None
    ) -> Grower:
        """Check, bin and pack the rows once, for growing trees on many subsets of the columns."""
        raise NotImplementedError

    def node_predictions(self) -> np.ndarray:
        """What each node predicts."""
        raise NotImplementedError

    def node_outcomes(self) -> list[str]:
        """Each node's prediction in a few words."""
        raise NotImplementedError

    def drawing(self, target: object = None, whole: bool = False) -> Drawing:
        """The tree laid out for `plot_tree`."""
        raise NotImplementedError

    def _target_columns(self) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def _node_probabilities(self, target: object) -> np.ndarray:
        raise SiftvoteError("A numeric target has no probabilities. Its prediction is the mean, which ranks.")

    def _score_columns(self, target: object) -> dict[str, np.ndarray]:
        return {}

    def fit(
        self,
        X: Data,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        sample_weight: Weights = None,
        case_weight: Weights = None,
    ) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            Words and categoricals are nominal, and values may be missing.
        y : array-like of shape (n_samples,)
            The target.
        groups : array-like of shape (n_samples,), optional
            Each row's subject. The tests then allow for the likeness of a subject's rows.
        sample_weight : array-like of shape (n_samples,), optional
            Counts of cases or survey weights: see the parameter `weights`.
        case_weight : array-like of shape (n_samples,), optional
            Survey weights, for rows that also have counts. Their scale does not matter.
        """
        check_order(X, sample_weight=sample_weight, case_weight=case_weight)
        rows = as_rows(X, y, groups)
        grower = self.grower(
            rows, y, rows.roles.weight if sample_weight is None else sample_weight, case_weight
        )
        every = np.arange(self.n_features_in_)
        self.tree_ = grower.grow(
            every if self.predictors is None else positions(self.predictors, self.schema_)
        )
        self.__dict__.pop("reading_", None)
        return self

    def describe(self) -> str:
        kind = (
            "an Exhaustive CHAID tree (Biggs, de Ville and Suen)"
            if self.exhaustive
            else "a CHAID tree (Kass)"
        )
        depth = "" if self.max_depth is None else f" of at most {count(self.max_depth, 'level')}"
        return ", ".join([kind + depth, *self._particulars()])

    def _particulars(self) -> list[str]:
        found = []
        if self.first_split is not None and self.__sklearn_is_fitted__() and len(self.tree_) > 1:
            found.append(f"with the first split forced on {self.wording().name(0)}")
        if self.corrections_:
            found.append(f"with tests corrected for {' and for '.join(self.corrections_)}")
        return found

    def kept_columns(self) -> np.ndarray:
        return self.schema_.names[self.tree_.used_columns]

    def extra_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        return {} if self.corrections_ is None else {"node": self.apply(rows)}

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity over all splits, on the training rows."""
        check_is_fitted(self)
        falls = np.bincount(np.maximum(self.tree_.column, 0), self.tree_.improvements(), self.n_features_in_)
        return falls / (falls.sum() or 1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def _repr_html_(self) -> str:
        return self.drawing().svg() if self.__sklearn_is_fitted__() else estimator_html_repr(self)

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _usable_rows(
        self,
        reader: ColumnReader,
        target: np.ndarray,
        has_target: np.ndarray,
        sample_weight: Weights,
        case_weight: Weights,
    ) -> UsableRows:
        check_choice("kind of weights", self.weights, ["auto", "frequency", "case"])
        rows = UsableRows.of(has_target, sample_weight, case_weight)
        if sample_weight is None or self.weights == "frequency" or reader.roles.share is not None:
            return rows
        if self.weights == "case" and case_weight is not None:
            raise SiftvoteError("With weights='case', give sample_weight or case_weight, not both.")
        if self.weights == "case" or not rows.has_counts(reader, target):
            rows.take_as_survey_weights()
        return rows

    def _grower(
        self, reader: ColumnReader, rows: UsableRows, target: Target, test: int, ranks: np.ndarray
    ) -> Grower:
        max_depth = inf if self.max_depth is None else check_count("max_depth", self.max_depth, least=0)
        if check_count("n_bins", self.n_bins, least=2) > MOST_MERGED:
            raise SiftvoteError(f"n_bins must be at most {MOST_MERGED}, not {self.n_bins}.")
        if not isinstance(self.labels, Mapping | None):
            raise SiftvoteError(f"labels must be {{column: its label}}, not {type(self.labels).__name__}.")
        levels = _log_level("alpha_merge", self.alpha_merge), _log_level("alpha_split", self.alpha_split)
        self.schema_ = reader.schema
        if len(forced := positions(self.first_split, self.schema_).tolist()) > 1:
            raise SiftvoteError(f"first_split takes one column, not {len(forced)}.")
        self.coding_ = Coding.learn(reader, rows.weights(), int(self.n_bins), self.nominal, self.ordinal)
        packed = self.coding_.pack(reader)
        if self.n_features_in_ > 1:  # The blanks of a lone predictor are one of its categories.
            rows.keep(np.asarray(packed.words.any(axis=1)), "no predictor")
        self.left_out_ = rows.left_out
        self.min_parent_, self.min_child_ = self._node_sizes(rows.total())

        self.corrections_ = ["survey weights (by Kish's effective sizes)"] if len(target.case) else []
        if (subjects := _repeated_subjects(reader.roles, rows.mask)) is not None:
            self.corrections_.append("several rows per subject (Rao and Scott)")
            target = target if len(target.case) else target._replace(case=np.ones(len(reader)))
        switches = bool(self.exhaustive), bool(self.bonferroni), bool(self.resplit), len(target.case) > 0
        criteria = Criteria(test, len(ranks), ranks, *levels, self.min_child_ * _SLACK, *switches)
        limits = max_depth, self.min_parent_ * _SLACK
        return Grower(self.coding_, packed, rows.mask, target, criteria, *limits, subjects, *forced)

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

    def apply(self, X: Data) -> np.ndarray:
        """The number of each row's leaf."""
        check_is_fitted(self)
        reader = ColumnReader(self._conformed(X), self.schema_, type(self).__name__)
        return self.tree_.walk(self.coding_.pack(reader, self.tree_.used_columns))

    def predict(self, X: Data) -> np.ndarray:
        """The prediction of each row's leaf."""
        leaves = self.apply(X)
        return self.node_predictions()[leaves]

    def wording(self) -> Wording:
        check_is_fitted(self)
        return Wording(self.tree_, self.coding_, self.labels or {})

    def _remark(self) -> str:
        """What a reader must know of how the nodes got their predictions."""
        return ""

    def to_text(self) -> str:
        """The tree, with one line per node."""
        return self.wording().outline(self.node_outcomes(), self._remark())

    def rules(self) -> list[str]:
        """One sentence per leaf."""
        return self.wording().rules(self.node_outcomes())

    def to_sql(
        self,
        output: str = "prediction",
        codes: Codes | None = None,
        *,
        target: object = None,
        dialect: str | None = None,
    ) -> str:
        """One CASE expression that gives the tree's answers in a database.

        Parameters
        ----------
        output : {"prediction", "probability", "node"}, default="prediction"
            The answer of `predict`, one column of `predict_proba`, or the answer of `apply`.
        codes : {column: {code: category}}, optional
            Lets the table hold these codes in place of the categories. By default, those of the SPSS or Stata
            file on which a `Study` fitted the tree.
        target : class, optional
            The class whose probability is given. By default the last of two.
        dialect : str, optional
            Such as "postgres", "mysql", "duckdb" or "sqlite". Without one, the SQL is SQLite's.

        Returns
        -------
        str
        """
        check_is_fitted(self)
        check_choice("SQL output", output, ["prediction", "probability", "node"])
        if output == "probability":
            results = self._node_probabilities(target)
        else:
            results = np.arange(len(self.tree_)) if output == "node" else self.node_predictions()
        return self._sql_writer(codes, dialect).case(results)

    def sql_columns(self, *, target: object = None, dialect: str | None = None) -> str:
        """The node, the probability and, last and without a name, the prediction, for one SELECT."""
        writer, named = self._sql_writer(None, dialect), {"node": np.arange(len(self.tree_))}
        columns = [writer.column(*one) for one in (named | self._score_columns(target)).items()]
        return ",\n".join([*columns, writer.case(self.node_predictions())])

    def _sql_writer(self, codes: Codes | None, dialect: str | None) -> "SqlWriter":
        from siftvote.io.dataset import Reading
        from siftvote.learners.chaid.sql import SqlWriter

        reading = self.own_reading() or Reading()
        known: Any = reading.codes if codes is None else codes
        return SqlWriter(self.tree_, self.coding_, known, reading.missing_ranges, dialect)

    def nodes(self) -> pd.DataFrame:
        """One row per node: its branch, training counts, best predictor's test and reason for stopping."""
        return node_table(self.wording(), self._target_columns())
