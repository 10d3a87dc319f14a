"""CHAID for a numeric target."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.learners.chaid.association import ANOVA
from siftvote.learners.chaid.base import BaseCHAID, Weights
from siftvote.learners.chaid.columns import ColumnReader
from siftvote.learners.chaid.drawing import Bars, Drawing
from siftvote.learners.chaid.growth import Grower
from siftvote.learners.chaid.rows import UsableRows, read_numbers
from siftvote.learners.chaid.splitting import Target
from siftvote.learners.chaid.tables import leaf_totals, mean_gains


@storable
class CHAIDRegressor(RegressorMixin, BaseCHAID):
    """A CHAID tree that merges and splits by ANOVA's F test, and predicts its leaves' means.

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
    >>> X = pd.DataFrame({"plan": ["basic", "plus", "pro"] * 20})
    >>> CHAIDRegressor().fit(X, [9, 10, 30, 11, 10, 32] * 10).rules()[1]
    'Node 2: if plan is pro, then mean 31 (sd 1.026, n 20)'
    """

    def grower(
        self, X: Data, y: ArrayLike, sample_weight: Weights = None, case_weight: Weights = None
    ) -> Grower:
        reader = ColumnReader(X, owner=type(self).__name__)
        values = read_numbers(y, len(reader))
        rows = self._usable_rows(reader, values, ~np.isnan(values), sample_weight, case_weight)
        target = Target(np.empty(0, np.int16), values, rows.frequency, rows.case)
        return self._grower(reader, rows, target, ANOVA, np.zeros(1))

    def node_predictions(self) -> np.ndarray:
        return self.tree_.value[:, 0]

    def node_outcomes(self) -> list[str]:
        wording = self.wording()
        base = "of" if wording.is_weighted else "n"
        return [
            f"mean {mean:.6g} (sd {deviation:.4g}, {base} {wording.base(node)})"
            for node, (mean, deviation) in enumerate(self.tree_.value)
        ]

    def drawing(self, target: object = None, whole: bool = False) -> Drawing:
        means = self.node_predictions()
        low, high = min(means.min(), 0), max(means.max(), 0)
        bars = Bars(((means - low) / (high - low or 1))[:, None], [f"mean, from {low:.6g} to {high:.6g}"])
        return Drawing(self.wording(), self.node_outcomes(), bars, whole)

    def _target_columns(self) -> dict[str, np.ndarray]:
        return {"mean": self.tree_.value[:, 0], "sd": self.tree_.value[:, 1]}

    def gains(
        self, X: Data | None = None, y: ArrayLike | None = None, sample_weight: Weights = None
    ) -> pd.DataFrame:
        """The leaves by falling training mean, with figures of the training rows or of `X` and `y`."""
        wording, tree = self.wording(), self.tree_
        if X is None:
            return mean_gains(wording, tree.weight, tree.weight * tree.value[:, 0])
        leaves = self.apply(X)
        values = read_numbers(y, len(leaves))
        rows = UsableRows.of(~np.isnan(values), sample_weight, None)
        return mean_gains(
            wording, leaf_totals(tree, leaves, rows), leaf_totals(tree, leaves, rows, values), "given"
        )

    def _particulars(self) -> list[str]:
        return ["for a numeric target", *super()._particulars()]
