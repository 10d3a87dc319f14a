"""What `auto` can try: chains of preparation steps, each followed by a learner. Plans cite these names."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from siftvote.data.schema import NUMERIC
from siftvote.data.table import Table
from siftvote.ensembles.forests import BoostedTrees, Forest
from siftvote.ensembles.svm.ensemble import SVMEnsemble
from siftvote.learners.chaid import CHAID
from siftvote.learners.linear import PLSDA, Logistic, ShrunkLDA
from siftvote.learners.mlp import MLP
from siftvote.learners.naive_bayes import NaiveBayes
from siftvote.learners.svm.classifier import SVM
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.row_space import RowSpace
from siftvote.recipes.genetic import ga_boost
from siftvote.selection.genetic import GeneticSelector
from siftvote.selection.univariate import TopColumns

STEPS: dict[str, Any] = {
    "standard": Preparation(),
    "log": Preparation(log=True),
    "ranks": Preparation(rank=True),
    "unscaled": Preparation(scale="centre"),
    "snv": Preparation(normalize="snv"),
    "first derivative": Preparation(derivative=1),
    "second derivative": Preparation(derivative=2, window=15),
    "top 30": TopColumns(30),
    "top 200": TopColumns(200),
    "cfs": GeneticSelector("cfs", max_features=50, n_jobs=None),
    "row space": RowSpace(),
}


class Learner(NamedTuple):
    family: str
    build: Callable[[float, int], Any]  # From the rows' typical squared distance, and their number.
    growth: float = 1.1  # Time grows as the rows to this power.


def _svm(width: int | None, capacity: int) -> Learner:
    """Width and capacity are in the units of the SVM ensemble's search. No width means a linear kernel."""

    def build(distance: float, n_rows: int) -> SVM:
        if width is None:
            return SVM(2.0**capacity / distance, kernel="linear", tol=0.01, max_iter=50 * n_rows)
        return SVM(
            2.0**capacity / -np.expm1(-(2.0**width)), 2.0**width / distance, tol=0.01, max_iter=50 * n_rows
        )

    return Learner("linear svm" if width is None else "rbf svm", build, 1.8)


def _logistic(cost: float) -> Learner:
    return Learner("logistic", lambda distance, _: Logistic(cost / distance, scale="centre"))


def _lda(shrinkage: float) -> Learner:
    return Learner("lda", lambda *_: ShrunkLDA(shrinkage, scale="centre"))


_RBF_POINTS = ((0, 1), (-2, 4), (1, 3), (-2, 1), (3, 2), (-4, 8), (-1, 7), (5, 3))
LEARNERS: dict[str, Learner] = {
    **{f"logistic {cost:g}": _logistic(cost) for cost in (1, 30, 3000)},
    **{f"lda {shrinkage:g}": _lda(shrinkage) for shrinkage in (0.7, 0.1, 0.003)},
    **{f"linear svm {capacity}": _svm(None, capacity) for capacity in (2, 7)},
    **{f"rbf svm {width} {capacity}": _svm(width, capacity) for width, capacity in _RBF_POINTS},
    "pls-da": Learner("pls-da", lambda *_: PLSDA(scale="centre")),
    "svm-ensemble": Learner("rbf svm", lambda *_: SVMEnsemble(6, 20, preprocess=None, n_jobs=None), 1.8),
    "forest": Learner("forest", lambda *_: Forest(150, "sqrt", n_jobs=None)),
    "smooth forest": Learner("forest", lambda *_: Forest(150, 0.3, min_leaf=5, n_jobs=None)),
    "extra trees": Learner("extra trees", lambda *_: Forest(150, "sqrt", extra=True, n_jobs=None)),
    "shallow boosted trees": Learner("boosted trees", lambda *_: BoostedTrees(150, 5, 0.06)),
    "deep boosted trees": Learner("boosted trees", lambda *_: BoostedTrees(150, 31, 0.06)),
    "network": Learner("network", lambda *_: MLP()),
    "boosted networks": Learner("network", lambda *_: ga_boost(evaluator="none", n_rounds=6, n_jobs=None)),
    "naive bayes": Learner("naive bayes", lambda *_: NaiveBayes()),
    "chaid": Learner("chaid", lambda *_: CHAID()),
}
# These seldom add to a blend and take long to compile, so only a long race has them.
LONG_RACE_LEARNERS, LONG_RACE_SECONDS = ("svm-ensemble", "chaid"), 120
_CORE = ("logistic 30", "rbf svm 0 1", "rbf svm -2 4", "lda 0.1")
_NEEDS_MANY_ROWS = ("rbf svm 3 2", "rbf svm 5 3", "rbf svm -1 7", "rbf svm -4 8")


class Candidate(NamedTuple):
    steps: tuple[str, ...]
    learner: str

    def __str__(self) -> str:
        return " > ".join([*(step for step in self.steps if step != "row space"), self.learner])


def _preparations(table: Table) -> list[str]:
    """Those that the look of the numbers suggests. Labels play no part."""
    numbers = table.values[:500, table.schema.kinds == NUMERIC]
    numbers = numbers[:, np.fmax.reduce(numbers, initial=-np.inf) > np.fmin.reduce(numbers, initial=np.inf)]
    if not numbers.size:
        return []
    scores = np.nan_to_num((numbers - np.nanmean(numbers, axis=0)) / np.nanstd(numbers, axis=0))
    names = ["ranks"]
    if np.nanmin(numbers) >= 0 and (scores**3).mean() > 0.5:
        names.insert(0, "log")
    if numbers.shape[1] >= 30 and np.median((scores[:, 1:] * scores[:, :-1]).mean(axis=0)) > 0.9:
        names = ["first derivative", "snv", "second derivative", *names]
    if np.ptp(np.quantile(np.log10(np.nanstd(numbers, axis=0)), [0.1, 0.9])) < 1.5:
        names.append("unscaled")
    return names


def candidates_for(table: Table, is_long: bool) -> list[Candidate]:
    """Most promising for their cost first, since a small budget reaches only the first few."""
    n_rows, n_columns = table.shape
    is_wide = n_columns > n_rows

    def on(steps: tuple[str, ...], learners: Any, compact: bool = is_wide) -> list[Candidate]:
        return [Candidate((*steps, "row space") if compact else steps, learner) for learner in learners]

    quick = [name for name in LEARNERS if name.startswith(("logistic", "lda", "linear", "rbf"))]
    quick = [name for name in quick if not (is_wide and name in _NEEDS_MANY_ROWS)]
    preparations = _preparations(table)
    trees = ("top 200",) if n_columns > 1000 else ()
    found = on(("standard",), _CORE)
    if not is_wide:
        found += on((), ["shallow boosted trees", "extra trees"]) + on(
            ("standard",), ["rbf svm 1 3", "rbf svm 3 2"]
        )
    for name in preparations:
        found += on((name,), _CORE)
    found += on(trees, ["naive bayes", "extra trees", "shallow boosted trees", "forest"], False)
    found += on(("standard",), quick)
    if n_columns > 50:
        for name in ("log" if "log" in preparations else "standard", "ranks"):
            found += on((name, "top 30"), _CORE, False) + on(
                (name, "top 200"), _CORE if n_columns > 400 else (), False
            )
    if not is_wide:
        found += on((), ["network", "deep boosted trees", "smooth forest", "boosted networks", "chaid"])
    for name in preparations:
        found += on(
            (name,), quick if is_wide else ["logistic 1", "rbf svm 1 3", "rbf svm -2 1", "rbf svm 3 2"]
        )
    found += on(("standard",), ["pls-da", "svm-ensemble"])
    found += on(("cfs",), ["naive bayes"], False) + on(("cfs", "standard"), _CORE[:2], False)
    return [one for one in dict.fromkeys(found) if is_long or one.learner not in LONG_RACE_LEARNERS]
