"""The ways to build a panel, and their trial in inner folds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from siftvote.core.calibration import squared_errors
from siftvote.core.parallel import check_stop
from siftvote.core.resampling import Resampler
from siftvote.data.table import Table
from siftvote.estimators.nesting import fit_nested
from siftvote.learners.linear import Logistic
from siftvote.learners.linear.base import LinearModel
from siftvote.learners.linear.families import Family
from siftvote.learners.linear.tuning import TuningFolds
from siftvote.selection.base import TableSelector
from siftvote.selection.choice import first_as_good
from siftvote.selection.panel.classifier import KernelDiscriminant
from siftvote.selection.panel.ranking import Terms

Learner = KernelDiscriminant | LinearModel
# Inner folds are noisy, and following every lead of theirs loses accuracy.
METHOD_MARGIN, SIZE_MARGIN = (0.005, 2.0), (0.01, 0.0)


@dataclass(eq=False)
class Method:
    """`rank(family, weights, size, fixed)` orders the columns, and `learner` learns from the first few."""

    words: str
    rank: Callable[[Family, np.ndarray, int, np.ndarray], np.ndarray]
    learner: Learner


def classifiers(name: str) -> list[Learner]:
    """The learners of `own_methods`, for a panel whose `classifier` has this name."""
    if name == "kernel":
        return [KernelDiscriminant()] * 3
    usual = Logistic(0.3, log="auto")
    return [usual if name == "logistic" else KernelDiscriminant(), Logistic(30, log="auto"), usual]


def own_methods(table: Table, learners: list[Learner]) -> list[Method]:
    """The usual one first. The second suits spectra, where a difference of two columns can say it all."""
    # Covariates get the same logs and ranks, or a copy of one would seem to add to it.
    table = table.with_values(table.values, replace(table.schema, covariates=()))
    logged = Terms.logged(table)
    tamed = logged.tamed(table)
    usual = tamed.with_bends() if isinstance(learners[0], KernelDiscriminant) else tamed
    return [
        Method("forward selection with a ridge penalty", usual.forward, learners[0]),
        Method(
            "forward selection with hardly any penalty", partial(logged.forward, caution=0.01), learners[1]
        ),
        Method("their order of entry into the lasso's path", logged.lasso, learners[2]),
    ]


def selector_method(selector: TableSelector, table: Table, target: np.ndarray, learner: Learner) -> Method:
    def rank(family: Family, weights: np.ndarray, size: int, fixed: np.ndarray) -> np.ndarray:
        rows, free = np.flatnonzero(weights), np.delete(np.arange(table.shape[1]), fixed)
        return free[fit_nested(clone(selector), table.take(rows).select(free), target[rows]).order_]

    return Method("the selector", rank, learner)


@dataclass(eq=False)
class Trial:
    """One method at one size: each row's held-out loss, after the calibration that it needs."""

    method: Method
    size: int
    losses: np.ndarray
    sharpness: float = 1.0
    offsets: np.ndarray | float = 0.0
    answers: np.ndarray | None = None


@dataclass(eq=False)
class PanelTrials:
    """Inner folds that repeat the selection. `table` and `target` have their rows; `fixed` is always in."""

    table: Table
    target: np.ndarray
    folds: TuningFolds
    fixed: np.ndarray

    def best(self, methods: list[Method], usual_size: int, sizes: list[int]) -> Trial:
        """The first method as good as any at `usual_size`, at the first of `sizes` that is as good as any."""
        family, most = self.folds.family, max(usual_size, *sizes)
        by_fold = enumerate(self.folds.training_weights)
        weightings = {fold: weights for fold, weights in by_fold if np.ptp(self.folds.codes[weights > 0])}
        orders = {
            method: {
                fold: method.rank(family, weights, most, self.fixed) for fold, weights in weightings.items()
            }
            for method in methods
        }
        found = self._first([self._try(one, orders[one], usual_size) for one in methods], METHOD_MARGIN)
        method = found.method
        by_size = [found if size == usual_size else self._try(method, orders[method], size) for size in sizes]
        return self._first(by_size, SIZE_MARGIN)

    def _first(self, trials: list[Trial], margin: tuple[float, float]) -> Trial:
        subjects = Resampler(self.folds.codes, self.table.roles.unit).subject_of_row
        losses = np.column_stack([trial.losses for trial in trials])
        return trials[first_as_good(losses, self.folds.weights, subjects, margin)]

    def _fits(
        self, method: Method, orders: dict[int, np.ndarray], size: int
    ) -> Iterator[tuple[Any, Table, np.ndarray]]:
        """Each fold's fitted learner, its held-out rows, and their positions."""
        for fold, order in orders.items():
            check_stop()
            test, train = (np.flatnonzero((self.folds.fold == fold) == side) for side in (True, False))
            if len(columns := np.append(order[:size], self.fixed)):
                narrow = self.table.select(columns)
                yield (
                    clone(method.learner).fit(narrow.take(train), self.target[train]),
                    narrow.take(test),
                    test,
                )

    def _try(self, method: Method, orders: dict[int, np.ndarray], size: int) -> Trial:
        """The losses are log-likelihoods, so that the margins suit a target in any units."""
        family, shares = self.folds.family, self.folds.weights[None] / self.folds.weights.sum()
        scores = family.intercepts(shares).T.repeat(len(self.table), axis=1)
        for fitted, rows, test in self._fits(method, orders, size):
            scores[:, test] = fitted.link(rows).T
        unit = family.unit(scores, shares)
        return Trial(method, size, family.judge(scores[None], shares)[0][0] / unit**2 + np.log(unit))


class ClassTrials(PanelTrials):
    def _try(self, method: Method, orders: dict[int, np.ndarray], size: int) -> Trial:
        """The losses are Brier scores."""
        scores = np.zeros((len(self.target), self.target.max() + 1))
        for fitted, rows, test in self._fits(method, orders, size):
            own = fitted.class_scores(rows)
            scores[test] = own.min(axis=1, keepdims=True)  # For a class that this fold never met.
            scores[np.ix_(test, fitted.classes_)] = own
        sharpness, offsets = self.folds.calibration(scores)
        losses = squared_errors(softmax(sharpness * scores + offsets, axis=1), self.target)
        return Trial(method, size, losses, sharpness, offsets)
