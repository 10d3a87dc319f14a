"""The ways to build a panel, and their trial in inner folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from siftvote.core.calibration import squared_errors
from siftvote.core.parallel import check_stop
from siftvote.core.resampling import Resampler
from siftvote.data.table import Table
from siftvote.estimators.nesting import fit_nested
from siftvote.learners.linear import Logistic
from siftvote.learners.linear.tuning import TuningFolds
from siftvote.selection.base import TableSelector
from siftvote.selection.choice import first_as_good
from siftvote.selection.panel.classifier import KernelDiscriminant
from siftvote.selection.panel.ranking import Terms

Classifier = KernelDiscriminant | Logistic
# Inner folds are noisy, and following every lead of theirs loses accuracy.
METHOD_MARGIN, SIZE_MARGIN = (0.005, 2.0), (0.01, 0.0)


@dataclass(eq=False)
class Method:
    """`rank(codes, weights, size, fixed)` orders the columns, and `classifier` learns from the first few."""

    words: str
    rank: Callable[[np.ndarray, np.ndarray, int, np.ndarray], np.ndarray]
    classifier: Classifier


def _classifier(name: str, cost: float = 0.3) -> Classifier:
    return Logistic(cost, log="auto") if name == "logistic" else KernelDiscriminant()


def own_methods(table: Table, classifier: str) -> list[Method]:
    """The usual one first. The second suits spectra, where a difference of two columns can say it all."""
    # Covariates get the same logs and ranks, or a copy of one would seem to add to it.
    table = table.with_values(table.values, replace(table.schema, covariates=()))
    logged = Terms.logged(table)
    tamed = logged.tamed(table)
    other = "kernel" if classifier == "kernel" else "logistic"
    return [
        Method(
            "forward selection with a ridge penalty",
            (tamed if classifier == "logistic" else tamed.with_bends()).forward,
            _classifier(classifier),
        ),
        Method(
            "forward selection with hardly any penalty",
            partial(logged.forward, caution=0.01),
            _classifier(other, cost=30),
        ),
        Method("their order of entry into the lasso's path", logged.lasso, _classifier(other)),
    ]


def selector_method(selector: TableSelector, table: Table, classifier: str) -> Method:
    def rank(codes: np.ndarray, weights: np.ndarray, size: int, fixed: np.ndarray) -> np.ndarray:
        rows, free = np.flatnonzero(weights), np.delete(np.arange(table.shape[1]), fixed)
        return free[fit_nested(clone(selector), table.take(rows).select(free), codes[rows]).order_]

    return Method("the selector", rank, _classifier(classifier))


@dataclass(eq=False)
class Trial:
    """One method at one size: each row's held-out Brier score, after the calibration that it needs."""

    method: Method
    size: int
    losses: np.ndarray
    sharpness: float
    offsets: np.ndarray


@dataclass(eq=False)
class Trials:
    """Inner folds that repeat the selection. `table` has the folds' rows, and `fixed` is in every panel."""

    table: Table
    folds: TuningFolds
    fixed: np.ndarray

    def best(self, methods: list[Method], usual_size: int, sizes: list[int]) -> Trial:
        """The first method as good as any at `usual_size`, at the first of `sizes` that is as good as any."""
        codes, most = self.folds.codes, max(usual_size, *sizes)
        by_fold = enumerate(self.folds.training_weights)
        weightings = {fold: weights for fold, weights in by_fold if np.ptp(codes[weights > 0])}
        orders = {
            method: {
                fold: method.rank(codes, weights, most, self.fixed) for fold, weights in weightings.items()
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

    def _try(self, method: Method, orders: dict[int, np.ndarray], size: int) -> Trial:
        codes = self.folds.codes
        scores = np.zeros((len(codes), codes.max() + 1))
        for fold, order in orders.items():
            check_stop()
            test, train = (np.flatnonzero((self.folds.fold == fold) == side) for side in (True, False))
            if len(columns := np.append(order[:size], self.fixed)):
                narrow = self.table.select(columns)
                fitted = clone(method.classifier).fit(narrow.take(train), codes[train])
                own = fitted.class_scores(narrow.take(test))
                scores[test] = own.min(axis=1, keepdims=True)  # For a class that this fold never met.
                scores[np.ix_(test, fitted.classes_)] = own
        sharpness, offsets = self.folds.calibration(scores)
        losses = squared_errors(softmax(sharpness * scores + offsets, axis=1), codes)
        return Trial(method, size, losses, sharpness, offsets)
