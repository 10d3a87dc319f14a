"""The steps and learners that `auto` can try, and what each costs. Plans cite these names."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.ensembles.forests import BoostedTrees, Forest
from siftvote.ensembles.svm.ensemble import SVMEnsemble
from siftvote.ensembles.svm.racing import gamma_and_cost
from siftvote.learners.linear import Lasso, Logistic, ShrunkLDA
from siftvote.learners.svm.classifier import SVM
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.row_space import RowSpace
from siftvote.recipes.auto.emphasis import RelevanceWeights, SoftClip
from siftvote.selection.univariate import TopColumns


class Cost(NamedTuple):
    """A fit's time on one core for 1,000 rows, 100 columns and 2 classes, and its power of each of those.

    They are rounded from timings on real tables. Changing one changes what a seed gives.
    """

    milliseconds: float
    rows: float = 1.0
    columns: float = 1.0
    classes: float = 0.0

    def seconds(self, n_rows: int, n_columns: float, n_classes: int) -> float:
        size = (n_rows / 1000) ** self.rows * (n_columns / 100) ** self.columns
        return (0.4 + self.milliseconds * size * (n_classes / 2) ** self.classes) / 1000


class PricedStep(NamedTuple):
    transformer: BaseEstimator
    cost: Cost = Cost(1.5)
    most_columns: float = np.inf


ROW_SPACE = "row space"
STEPS = {
    "standard": PricedStep(Preparation()),
    "log if skewed": PricedStep(Preparation(log="auto")),
    "snv derivative": PricedStep(Preparation(normalize="snv", derivative=1)),
    "first derivative": PricedStep(Preparation(derivative=1)),
    "soft clip": PricedStep(SoftClip(), Cost(0.3)),
    "strong weights": PricedStep(RelevanceWeights(2)),
    "top 200": PricedStep(TopColumns(200), most_columns=200),
    ROW_SPACE: PricedStep(RowSpace(), Cost(15, 2)),
}


class Learner(NamedTuple):
    build: Callable[[float, int], BaseEstimator]  # From the rows' typical squared distance, and their number.
    cost: Cost
    takes_class_weights: bool = True


def _svm(width: int, capacity: int) -> Learner:
    """Width and capacity are in the units of the SVM ensemble's search."""
    gamma, cost = gamma_and_cost((width, capacity))
    return Learner(
        lambda distance, n_rows: SVM(cost, gamma / distance, tol=0.01, max_iter=50 * n_rows),
        Cost(25 if capacity > 4 else 10, 2, 0.4, -0.4),
    )


def _logistic(capacity: float) -> Learner:
    cost = Cost(40 if capacity > 100 else 9, 1, 1.2, 0.9)
    return Learner(lambda distance, _: Logistic(capacity / distance, scale="centre"), cost)


def _lda(shrinkage: float) -> Learner:
    """Class weights would let a rare class blur the pooled covariance."""
    return Learner(lambda *_: ShrunkLDA(shrinkage, scale="centre"), Cost(4, 1, 1.5), False)


DEFAULT = "svm-ensemble"
LEARNERS = {
    DEFAULT: Learner(lambda *_: SVMEnsemble(), Cost(1500, 0.9, 0.4), False),
    **{f"logistic {capacity}": _logistic(capacity) for capacity in (30, 3000)},
    **{f"lda {shrinkage}": _lda(shrinkage) for shrinkage in (0.7, 0.1)},
    **{
        f"rbf svm {width} {capacity}": _svm(width, capacity) for width, capacity in ((0, 1), (-4, 8), (-1, 7))
    },
    "lasso": Learner(lambda *_: Lasso(), Cost(30, 0.9, 0.6, 1.5)),
    "smooth forest": Learner(lambda *_: Forest(150, 0.3, min_leaf=5), Cost(130, 1.2, 0.8)),
    "extra trees": Learner(lambda *_: Forest(150, "sqrt", min_leaf=1, extra=True), Cost(120, 1.2, 0.5)),
    "boosted stumps": Learner(lambda *_: BoostedTrees(150, 2, 0.15), Cost(45, 0.7, 0.7, 1)),
    "shallow boosted trees": Learner(lambda *_: BoostedTrees(150, 5, 0.06), Cost(80, 0.65, 0.6, 1)),
    "deep boosted trees": Learner(lambda *_: BoostedTrees(150, 31, 0.06), Cost(130, 0.65, 0.6, 1)),
}
