"""CHAID for nominal and ordinal targets."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.labels import (
    ClassWeight,
    class_positions,
    cost_matrix,
    require_two_classes,
    with_class_weights,
)
from siftvote.core.storable import storable
from siftvote.core.text import listing, spell
from siftvote.data.rows import Data
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.parts import DecisionRule
from siftvote.learners.chaid.association import LIKELIHOOD_RATIO, PEARSON, ROW_EFFECTS
from siftvote.learners.chaid.base import BaseCHAID, Weights
from siftvote.learners.chaid.coding import Columns
from siftvote.learners.chaid.columns import ColumnReader
from siftvote.learners.chaid.drawing import MOST_COLOURS, Bars, Drawing
from siftvote.learners.chaid.growth import Grower
from siftvote.learners.chaid.rows import UsableRows, read_classes
from siftvote.learners.chaid.splitting import Target
from siftvote.learners.chaid.tables import class_gains, leaf_totals

STATISTICS = {"pearson": PEARSON, "likelihood_ratio": LIKELIHOOD_RATIO}


@storable
class CHAID(BaseCHAID, TableClassifier):  # type: ignore[misc]
    """Kass's tree: merge each predictor's similar categories, then split on the most significant one.

    Parameters
    ----------
    max_depth : int or None, default=3
        The most levels below the root. None sets no limit.
    min_parent, min_child : float or "auto", default="auto"
        The fewest cases in a node that splits, and in a child. "auto" is SPSS's 100 and 50 from 1,000 cases
        on, and falls to 10 and 5 on a small table.
    exhaustive : bool, default=False
        Merge down to two groups and keep the most significant stage.
    alpha_merge, alpha_split : float, default=0.05
        The significance levels for keeping groups apart and for splitting.
    n_bins : int, default=10
        The quantile bins of a continuous predictor.
    bonferroni : bool, default=True
        Adjust each predictor's p-value for the ways in which its categories could be grouped.
    resplit : bool, default=False
        Let a merged group of three or more categories come apart again.
    nominal, ordinal : list of str or int, optional
        Columns, by name or position, whose numbers are codes and not to be binned.
    predictors : list of str or int, optional
        The columns that may split. By default all.
    first_split : str or int, optional
        The column on which the root must split, significant or not.
    labels : {column: str}, optional
        Words for the text, rules and picture in place of columns' names, such as a survey's questions.
    weights : {"auto", "frequency", "case"}, default="auto"
        Whether `sample_weight` counts cases ("frequency") or holds survey weights ("case"). "auto" takes
        whole numbers for counts, unless they plainly weigh individuals.
    statistic : {"pearson", "likelihood_ratio"}, default="pearson"
        The test for a nominal target.
    ordinal_target : list or bool, default=False
        The classes from lowest to highest; or True, for numbers or an ordered categorical.
    costs : {(true class, predicted class): cost} or array, optional
        Other errors cost 1. An array has a row per true class, in the order of `classes_`.
    class_weight : "balanced" or {class: weight}, optional
        With "balanced", a leaf predicts the class whose rate is highest beside its rate in all rows. Like
        costs, class weights change what a leaf predicts, but not the splits or the probabilities.

    Attributes
    ----------
    tree_ : Tree
        The nodes as arrays. `nodes()` gives them as a table.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the fall in impurity, on the training rows.
    left_out_ : dict
        How many rows had "no target", "no weight" or "no predictor".
    min_parent_, min_child_ : float
        The node sizes that were used.
    corrections_ : list of str
        What the tests allow for: survey weights, subjects, both or neither.

    Examples
    --------
    >>> X = pd.DataFrame({"plan": ["basic", "plus", "pro", "pro"] * 20})
    >>> CHAID().fit(X, ["left", "left", "stayed", "stayed"] * 20).rules()[1]
    'Node 2: if plan is pro, then stayed (100.0% of 40)'
    """

    costs_: np.ndarray | None = None
    class_weights_: np.ndarray | None = None
    rule_: DecisionRule | None = None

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
        nominal: Columns = None,
        ordinal: Columns = None,
        predictors: Columns = None,
        first_split: str | int | None = None,
        labels: Mapping[str, str] | None = None,
        weights: str = "auto",
        ordinal_target: bool | Sequence[object] = False,
        costs: Mapping[tuple[Any, Any], float] | ArrayLike | None = None,
        class_weight: ClassWeight = None,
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
        self.first_split = first_split
        self.labels = labels
        self.weights = weights
        self.ordinal_target = ordinal_target
        self.costs = costs
        self.class_weight = class_weight

    def grower(
        self, X: Data, y: ArrayLike, sample_weight: Weights = None, case_weight: Weights = None
    ) -> Grower:
        check_choice("statistic", self.statistic, STATISTICS)
        reader = ColumnReader(X, owner=type(self).__name__)
        self.classes_, labels = read_classes(y, len(reader))
        rows = self._usable_rows(reader, labels, labels >= 0, sample_weight, case_weight)
        require_two_classes(self.classes_)
        self.costs_, self.rule_ = cost_matrix(self.costs, self.classes_), None
        self.class_weights_ = None if self.class_weight is None else self._weigh_classes(labels, rows)
        order = class_order(self.ordinal_target, self.classes_, y)
        if order is None:
            test, ranks = STATISTICS[self.statistic], np.arange(len(self.classes_))
        else:
            test, ranks = ROW_EFFECTS, class_positions(self.classes_, order)
        target = Target(labels, np.empty(0), rows.frequency, rows.case)
        return self._grower(reader, rows, target, test, (ranks - ranks.min()) / np.ptp(ranks))

    def _weigh_classes(self, labels: np.ndarray, rows: UsableRows) -> np.ndarray:
        every = np.arange(len(self.classes_))
        totals = np.bincount(np.maximum(labels, 0), rows.weights(), len(every))
        weighted = with_class_weights(totals, self.class_weight, self.classes_, every)
        return np.divide(weighted, totals, out=np.zeros(len(every)), where=totals > 0)

    def following(self, rule: DecisionRule | None) -> Self:
        """A copy whose rules and SQL make their calls by this threshold or these costs."""
        tree = copy(self)
        tree.rule_ = rule or self.rule_
        return tree

    def decide(self, shares: np.ndarray) -> np.ndarray:
        """For class shares along the last axis, the position of the class that is called."""
        if self.rule_ is not None:
            return self.rule_.decide(shares)
        shares = shares if self.class_weights_ is None else shares * self.class_weights_
        return shares.argmax(axis=-1) if self.costs_ is None else (shares @ self.costs_).argmin(axis=-1)

    def node_predictions(self) -> np.ndarray:
        return self.classes_[self.decide(self.tree_.value)]

    def node_outcomes(self) -> list[str]:
        wording, shares = self.wording(), self.tree_.value
        return [
            f"{spell(self.classes_[k])} ({shares[node, k]:.1%} of {wording.base(node)})"
            for node, k in enumerate(self.decide(self.tree_.value))
        ]

    def _remark(self) -> str:
        if (self.decide(self.tree_.value) == self.tree_.value.argmax(axis=1)).all():
            return ""
        cause = "class weights" if self.costs_ is None else "costs"
        cause = "the model's threshold or costs" if self.rule_ else cause
        return f" Because of {cause}, a node need not predict its commonest class."

    def _positive(self, target: object) -> int | None:
        """The position of the class of interest, which of two classes is the last unless it is named."""
        if target is None:
            return 1 if len(self.classes_) == 2 else None
        return int(class_positions([target], self.classes_)[0])

    def _node_probabilities(self, target: object) -> np.ndarray:
        if (positive := self._positive(target)) is None:
            raise SiftvoteError(
                f"Say whose probability is wanted: target is one of {listing(self.classes_)}."
            )
        shares = self.tree_.value
        return (shares if self.rule_ is None else self.rule_.restate(shares))[:, positive]

    def _score_columns(self, target: object) -> dict[str, np.ndarray]:
        positive = self._positive(target)
        wanted = self.classes_ if positive is None else self.classes_[[positive]]
        return {f"p_{label}": self._node_probabilities(label) for label in wanted}

    def drawing(self, target: object = None, whole: bool = False) -> Drawing:
        wording, shares, names = self.wording(), self.tree_.value, list(map(spell, self.classes_))
        if (positive := self._positive(target)) is None:
            shown = np.sort(np.argsort(-shares[0], kind="stable")[:MOST_COLOURS])
            bars = Bars(shares[:, shown], [names[k] for k in shown])
            if len(shown) < len(names):
                bars = Bars(np.c_[bars.shares, 1 - bars.shares.sum(axis=1)], [*bars.names, "other classes"])
            return Drawing(wording, self.node_outcomes(), bars, whole)
        rates = [
            f"{rate:.1%} {names[positive]} of {wording.base(node)}"
            for node, rate in enumerate(shares[:, positive])
        ]
        return Drawing(wording, rates, Bars(shares[:, [positive]], [f"rate of {names[positive]}"]), whole)

    def predict_proba(self, X: Data) -> np.ndarray:
        """The class shares of each row's leaf. Under costs or class weights, the largest need not win."""
        leaves = self.apply(X)
        return self.tree_.value[leaves]

    def _target_columns(self) -> dict[str, np.ndarray]:
        columns = {"prediction": self.node_predictions()}
        for prefix, values in (("count", self.tree_.counts), ("share", self.tree_.value)):
            columns |= {f"{prefix}_{label}": values[:, k] for k, label in enumerate(self.classes_)}
        return columns

    def gains(
        self,
        target: object = None,
        X: Data | None = None,
        y: ArrayLike | None = None,
        sample_weight: Weights = None,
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

    def _particulars(self) -> list[str]:
        found = ["for an ordinal target"] if np.iterable(self.ordinal_target) or self.ordinal_target else []
        found += super()._particulars()
        if self.class_weight is not None:
            weights = "equally" if isinstance(self.class_weight, str) else f"as {dict(self.class_weight)}"
            found.append(f"whose leaves weigh the classes {weights}")
        if self.costs_ is not None:
            found.append(
                f"whose leaves call the class of least expected cost ({self._costs_in_words(self.costs_)})"
            )
        return found

    def _costs_in_words(self, costs: np.ndarray) -> str:
        names = list(map(spell, self.classes_))
        unusual = [
            f"taking {names[true]} for {names[called]} cost {costs[true, called]:g}"
            for true, called in np.argwhere(costs != 1 - np.eye(len(costs)))
        ]
        return "; ".join([*unusual, f"{'any other' if unusual else 'every'} error cost 1"])

    def error_costs(self) -> np.ndarray | None:
        return self.costs_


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
