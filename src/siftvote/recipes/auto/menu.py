"""The steps and learners that `auto` can try, and what each costs. Plans cite these names."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.ensembles.forests import BoostedTrees, Forest
from siftvote.ensembles.svm.ensemble import SVMEnsemble
from siftvote.learners.chaid import CHAID
from siftvote.learners.linear import PLSDA, Lasso, Logistic, ShrunkLDA
from siftvote.learners.mlp import MLP
from siftvote.learners.naive_bayes import NaiveBayes
from siftvote.learners.svm.classifier import SVM
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.row_space import RowSpace
from siftvote.recipes.auto.emphasis import RelevanceWeights, SoftClip
from siftvote.recipes.genetic import ga_boost
from siftvote.selection.genetic import GeneticSelector
from siftvote.selection.univariate import TopColumns


class Cost(NamedTuple):
    """A fit's time on one core for 1,000 rows, 100 columns and 2 classes, and its power of each of those.

    They are rounded from timings on real tables. Changing one changes what a seed gives.
    """

    milliseconds: float
    rows: float = 1.0
    columns: float = 1.0
    classes: float = 0.0

    def seconds(self, n_rows: int, n_columns: int, n_classes: int) -> float:
        size = (n_rows / 1000) ** self.rows * (n_columns / 100) ** self.columns
        return (0.4 + self.milliseconds * size * (n_classes / 2) ** self.classes) / 1000


class Step(NamedTuple):
    transformer: BaseEstimator
    cost: Cost = Cost(1)
    most_columns: float = np.inf


ROW_SPACE = "row space"
STEPS = {
    "standard": Step(Preparation()),
    "log": Step(Preparation(log=True), Cost(2)),
    "log if skewed": Step(Preparation(log="auto"), Cost(1.5)),
    "log-ratios": Step(Preparation(normalize="clr"), Cost(1.5)),
    "ranks": Step(Preparation(rank=True), Cost(4)),
    "unscaled": Step(Preparation(scale="centre")),
    "snv": Step(Preparation(normalize="snv")),
    "snv derivative": Step(Preparation(normalize="snv", derivative=1), Cost(2)),
    "first derivative": Step(Preparation(derivative=1), Cost(2)),
    "second derivative": Step(Preparation(derivative=2, window=15), Cost(2)),
    "soft clip": Step(SoftClip(), Cost(0.3)),
    "mild weights": Step(RelevanceWeights(0.5)),
    "medium weights": Step(RelevanceWeights(1)),
    "strong weights": Step(RelevanceWeights(2)),
    "top 30": Step(TopColumns(30), most_columns=30),
    "top 200": Step(TopColumns(200), most_columns=200),
    "cfs": Step(GeneticSelector("cfs", max_features=50, n_jobs=None), Cost(40, 0.5, 0.8), 50),
    ROW_SPACE: Step(RowSpace(), Cost(15, 2)),
}


class Learner(NamedTuple):
    family: str
    build: Callable[[float, int], BaseEstimator]  # From the rows' typical squared distance, and their number.
    cost: Cost
    least_budget: float = 0  # Some seldom add to a blend, and take long to compile.


def _as_is(family: str, model: BaseEstimator, cost: Cost, least_budget: float = 0) -> Learner:
    return Learner(family, lambda *_: model, cost, least_budget)


def _svm(width: int | None, capacity: int) -> Learner:
    """Width and capacity are in the units of the SVM ensemble's search. No width means a linear kernel."""

    def build(distance: float, n_rows: int) -> SVM:
        if width is None:
            return SVM(2.0**capacity / distance, kernel="linear", tol=0.01, max_iter=50 * n_rows)
        return SVM(
            2.0**capacity / -np.expm1(-(2.0**width)), 2.0**width / distance, tol=0.01, max_iter=50 * n_rows
        )

    return Learner(
        "linear svm" if width is None else "rbf svm", build, Cost(25 if capacity > 4 else 10, 2, 0.4, -0.4)
    )


def _logistic(capacity: float) -> Learner:
    cost = Cost(40 if capacity > 100 else 9, 1, 1.2, 0.9)
    return Learner("logistic", lambda distance, _: Logistic(capacity / distance, scale="centre"), cost)


def _forest(family: str, cost: Cost, share: float | None = None, leaf: int = 1) -> Learner:
    trees = Forest(150, share or "sqrt", min_leaf=leaf, extra=family == "extra trees", n_jobs=None)
    return _as_is(family, trees, cost)


_RBF_POINTS = ((0, 1), (-2, 4), (1, 3), (-2, 1), (3, 2), (-4, 8), (-1, 7), (5, 3))
LEARNERS = {
    **{f"logistic {capacity}": _logistic(capacity) for capacity in (1, 30, 3000)},
    **{f"lda {s}": _as_is("lda", ShrunkLDA(s, scale="centre"), Cost(4, 1, 1.5)) for s in (0.7, 0.1, 0.003)},
    **{f"linear svm {capacity}": _svm(None, capacity) for capacity in (2, 7)},
    **{f"rbf svm {width} {capacity}": _svm(width, capacity) for width, capacity in _RBF_POINTS},
    "lasso": _as_is("lasso", Lasso(), Cost(30, 0.9, 0.6, 1.5)),
    "elastic net": _as_is("lasso", Lasso(l1_ratio=0.3), Cost(35, 0.9, 0.6, 1.5)),
    "pls-da": _as_is("pls-da", PLSDA(scale="centre"), Cost(7, classes=0.4)),
    "forest": _forest("forest", Cost(60, 1.2, 0.5)),
    "smooth forest": _forest("forest", Cost(130, 1.2, 0.8), 0.3, 5),
    "extra trees": _forest("extra trees", Cost(120, 1.2, 0.5)),
    "greedy extra trees": _forest("extra trees", Cost(280, 1.25, 0.9), 0.3, 2),
    "boosted stumps": _as_is("boosted trees", BoostedTrees(150, 2, 0.15), Cost(45, 0.7, 0.7, 1)),
    "shallow boosted trees": _as_is("boosted trees", BoostedTrees(150, 5, 0.06), Cost(80, 0.65, 0.6, 1)),
    "deep boosted trees": _as_is("boosted trees", BoostedTrees(150, 31, 0.06), Cost(130, 0.65, 0.6, 1)),
    "network": _as_is("network", MLP(), Cost(50, 1.1, 0.8)),
    "boosted networks": _as_is(
        "network", ga_boost(evaluator="none", n_rounds=6, n_jobs=None), Cost(300, 1.1, 0.8)
    ),
    "naive bayes": _as_is("naive bayes", NaiveBayes(), Cost(3)),
    "svm-ensemble": _as_is("svm-ensemble", SVMEnsemble(6, 20, None, n_jobs=None), Cost(600, 1.2, 0.5), 20),
    "chaid": _as_is("chaid", CHAID(), Cost(20), 120),
}
