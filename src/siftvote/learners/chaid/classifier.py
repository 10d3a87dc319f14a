"""CHAID for nominal and ordinal targets."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_choice, unknown
from siftvote.core.labels import require_two_classes
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.estimators.base import TableClassifier
from siftvote.learners.chaid.association import LIKELIHOOD_RATIO, PEARSON, ROW_EFFECTS
from siftvote.learners.chaid.base import BaseCHAID
from siftvote.learners.chaid.growth import Grower
from siftvote.learners.chaid.rows import UsableRows, read_classes
from siftvote.learners.chaid.source import Source
from siftvote.learners.chaid.splitting import Target
from siftvote.learners.chaid.tables import class_gains, leaf_totals
from siftvote.learners.chaid.wording import spell

STATISTICS = {"pearson": PEARSON, "likelihood_ratio": LIKELIHOOD_RATIO}


@storable
class CHAID(BaseCHAID, TableClassifier):  # type: ignore[misc]
    """Kass's tree: merge each predictor's similar categories, then split on the most significant one.

    Parameters
    ----------
    max_depth : levels below the root; None sets no limit
    min_parent, min_child : the fewest cases in a node that splits, and in a child. "auto" is SPSS's 100 and
        50 from 1,000 cases on, and falls to 10 and 5 on a small table
    exhaustive : merge down to two groups and keep the most significant stage
    alpha_merge, alpha_split : the significance levels for keeping groups apart and for splitting
    n_bins : the quantile bins of a continuous predictor
    statistic : "pearson" or "likelihood_ratio", for a nominal target
    bonferroni : adjust each predictor's p-value for the ways in which its categories could be grouped
    resplit : let a merged group of three or more categories come apart again
    nominal, ordinal : columns, by name or position, whose numbers are codes and not to be binned
    predictors : the columns that may split; by default all
    weights : "case" makes `sample_weight` a case weight, for callers that pass on no other
    ordinal_target : the classes from lowest to highest; or True, for numbers or an ordered categorical
    costs : {(true class, predicted class): cost}, where other errors cost 1; or a matrix in the order of
        `classes_` with a row per true class. Costs change what a leaf predicts, not the splits

    Attributes
    ----------
    tree_ : the nodes as arrays; `nodes()` gives them as a table
    left_out_ : how many rows had "no target", "no weight" or "no predictor"
    min_parent_, min_child_ : the node sizes that were used

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> CHAID(max_depth=1).fit(X, y).rules()[0]
    'Node 1: if petal length (cm) <= 1.7 (or blank), then 0 (100.0% of 48)'
    """

    costs_: np.ndarray | None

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
        statistic: str = "pearson",
        bonferroni: bool = True,
        resplit: bool = False,
        nominal: Any = None,
        ordinal: Any = None,
        predictors: Any = None,
        weights: str = "frequency",
        ordinal_target: Any = False,
        costs: Any = None,
    ) -> None:
        self.max_depth = max_depth
        self.min_parent = min_parent
        self.min_child = min_child
        self.exhaustive = exhaustive
        self.alpha_merge = alpha_merge
        self.alpha_split = alpha_split
        self.n_bins = n_bins
        self.statistic = statistic
        self.bonferroni = bonferroni
        self.resplit = resplit
        self.nominal = nominal
        self.ordinal = ordinal
        self.predictors = predictors
        self.weights = weights
        self.ordinal_target = ordinal_target
        self.costs = costs

    def grower(self, X: Any, y: Any, sample_weight: Any = None, case_weight: Any = None) -> Grower:
        check_choice("statistic", self.statistic, STATISTICS)
        source = Source(X, owner=type(self).__name__)
        self.classes_, labels = read_classes(y, len(source))
        rows = self._usable_rows(labels >= 0, sample_weight, case_weight)
        require_two_classes(self.classes_)
        self.costs_ = cost_matrix(self.costs, self.classes_)
        order = class_order(self.ordinal_target, self.classes_, y)
        if order is None:
            test, ranks = STATISTICS[self.statistic], np.arange(len(self.classes_))
        else:
            test, ranks = ROW_EFFECTS, class_positions(self.classes_, order)
        target = Target(labels, np.empty(0), rows.frequency, rows.case)
        return self._grower(source, rows, target, test, (ranks - ranks.min()) / np.ptp(ranks))

    def decide(self, shares: np.ndarray) -> np.ndarray:
        """For class shares along the last axis, the position of the class with the least expected cost."""
        return shares.argmax(axis=-1) if self.costs_ is None else (shares @ self.costs_).argmin(axis=-1)

    def node_predictions(self) -> np.ndarray:
        return self.classes_[self.decide(self.tree_.value)]

    def node_outcomes(self) -> list[str]:
        return [
            f"{spell(self.classes_[k])} ({shares[k]:.1%} of {round(size, 1):,.15g})"
            for k, shares, size in zip(
                self.decide(self.tree_.value), self.tree_.value, self.tree_.sizes, strict=True
            )
        ]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The class shares of each row's leaf. With `costs`, `predict` need not give the largest."""
        leaves = self.apply(X)
        return self.tree_.value[leaves]

    def _target_columns(self) -> dict[str, np.ndarray]:
        columns = {"prediction": self.node_predictions()}
        for prefix, values in (("count", self.tree_.counts), ("share", self.tree_.value)):
            columns |= {f"{prefix}_{label}": values[:, k] for k, label in enumerate(self.classes_)}
        return columns

    def gains(
        self, target: Any = None, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> pd.DataFrame:
        """Gain and lift of the leaves, best first, for the class `target` or for each class in turn.

        The figures are of the training rows unless `X` and `y` give others. The order is always training's,
        so that held-out gains are not flattered.
        """
        check_is_fitted(self)
        tree = self.tree_
        wanted = np.arange(len(self.classes_)) if target is None else class_positions([target], self.classes_)
        if X is None:
            return class_gains(
                self.wording(), self.classes_, wanted, tree.weight, tree.value * tree.weight[:, None]
            )
        leaves = self.apply(X)
        given, labels = read_classes(y, len(leaves))
        rows = UsableRows.of(labels >= 0, sample_weight, None)
        known = class_positions(given, self.classes_, missing=-1)[labels]
        hits = np.column_stack(
            [leaf_totals(tree, leaves, rows, known == k) for k in range(len(self.classes_))]
        )
        return class_gains(
            self.wording(), self.classes_, wanted, leaf_totals(tree, leaves, rows), hits, "given"
        )

    def describe(self) -> str:
        is_ordinal = np.ndim(self.ordinal_target) or self.ordinal_target
        costs = "" if self.costs_ is None else ", whose leaves call the class of least expected cost"
        return super().describe() + (", for an ordinal target" if is_ordinal else "") + costs

    def error_costs(self) -> np.ndarray | None:
        return self.costs_


def class_positions(labels: Any, classes: Any, missing: int | None = None) -> np.ndarray:
    """Where labels stand among classes. A command line can only give a number as text, so "1" finds 1."""
    known: dict[Any, int] = {}
    for name in (str, spell, lambda label: label):
        known |= {name(label): k for k, label in enumerate(classes)}
    found = [known.get(label, known.get(spell(label), known.get(str(label), missing))) for label in labels]
    if None in found:
        raise unknown("class", labels[found.index(None)], classes)
    return np.array(found)


def class_order(ordinal_target: Any, classes: np.ndarray, y: Any) -> list[Any] | None:
    """The classes of an ordinal target from lowest to highest, or None for a nominal one."""
    if ordinal_target is None or isinstance(ordinal_target, bool | np.bool_):
        if not ordinal_target:
            return None
        if getattr(getattr(y, "dtype", None), "ordered", False):
            return y.dtype.categories.tolist()
        if classes.dtype.kind in "biuf":
            return classes.tolist()
        raise SiftvoteError(
            f"Text has no order. Give ordinal_target the classes {listing(classes)}, lowest first."
        )
    order = list(ordinal_target)
    if len(absent := classes[class_positions(classes, order, missing=-1) < 0]):
        raise SiftvoteError(f"ordinal_target lacks {listing(absent)}. List every class, lowest first.")
    return order


def cost_matrix(costs: Any, classes: np.ndarray) -> np.ndarray | None:
    """Costs with a row per true class and a column per predicted one."""
    if costs is None:
        return None
    n = len(classes)
    try:
        if isinstance(costs, Mapping):
            matrix = 1 - np.eye(n)
            for pair, cost in costs.items():
                true, predicted = class_positions(pair if isinstance(pair, tuple) else [], classes)
                matrix[true, predicted] = cost
        else:
            matrix = np.array(costs, dtype=np.float64).reshape(n, n)
    except SiftvoteError:
        raise
    except (TypeError, ValueError) as error:
        raise SiftvoteError(
            f"costs must be {{(true class, predicted class): cost}} or a {n} x {n} matrix of numbers."
        ) from error
    if not (np.isfinite(matrix) & (matrix >= 0)).all() or not matrix.any():
        raise SiftvoteError("Costs must be finite and 0 or more, and not all 0.")
    return matrix
