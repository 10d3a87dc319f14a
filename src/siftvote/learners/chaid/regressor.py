"""CHAID for a numeric target."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin

from siftvote.core.storable import storable
from siftvote.learners.chaid.association import ANOVA
from siftvote.learners.chaid.base import BaseCHAID
from siftvote.learners.chaid.growth import Grower
from siftvote.learners.chaid.rows import UsableRows, read_numbers
from siftvote.learners.chaid.source import Source
from siftvote.learners.chaid.splitting import Target
from siftvote.learners.chaid.tables import leaf_totals, mean_gains


@storable
class CHAIDRegressor(RegressorMixin, BaseCHAID):
    """A CHAID tree that merges and splits by ANOVA's F test, and predicts its leaves' means.

    The parameters and attributes are those of `CHAID`, less the ones about classes.

    Examples
    --------
    >>> X = pd.DataFrame({"plan": ["basic", "plus", "pro"] * 20})
    >>> CHAIDRegressor().fit(X, [9, 10, 30, 11, 10, 32] * 10).rules()[1]
    'Node 2: if plan is pro, then mean 31 (sd 1.026, n 20)'
    """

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
        nominal: Any = None,
        ordinal: Any = None,
        predictors: Any = None,
        weights: str = "frequency",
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
        self.weights = weights

    def grower(self, X: Any, y: Any, sample_weight: Any = None, case_weight: Any = None) -> Grower:
        source = Source(X, owner=type(self).__name__)
        values = read_numbers(y, len(source))
        rows = self._usable_rows(~np.isnan(values), sample_weight, case_weight)
        target = Target(np.empty(0, np.int16), values, rows.frequency, rows.case)
        return self._grower(source, rows, target, ANOVA, np.zeros(1))

    def node_predictions(self) -> np.ndarray:
        return self.tree_.value[:, 0]

    def node_outcomes(self) -> list[str]:
        return [
            f"mean {mean:.6g} (sd {deviation:.4g}, n {round(size, 1):,.15g})"
            for (mean, deviation), size in zip(self.tree_.value, self.tree_.sizes, strict=True)
        ]

    def _target_columns(self) -> dict[str, np.ndarray]:
        return {"mean": self.tree_.value[:, 0], "sd": self.tree_.value[:, 1]}

    def gains(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> pd.DataFrame:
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

    def describe(self) -> str:
        return f"{super().describe()}, for a numeric target"
