"""Boosted RBF support vector machines."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from siftvote.core.errors import SiftvoteError, check_choice, check_count, check_positive, check_share
from siftvote.core.labels import require_two_classes
from siftvote.core.seeds import Seed, root_seed
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.rows import Data, Rows
from siftvote.data.table import Table
from siftvote.ensembles.adaboost_svm.least_squares import MAX_ROWS
from siftvote.ensembles.adaboost_svm.rounds import Member, Rounds, staged_scores
from siftvote.ensembles.adaboost_svm.tuning import CandidateSettings, InnerFold, prepare, tuning_splits
from siftvote.ensembles.boosting_loop import PERFECT
from siftvote.estimators.base import TableClassifier
from siftvote.learners.svm.kernels import Kernel
from siftvote.learners.svm.machines import base_chunks
from siftvote.preprocessing.preparation import Preparation

# Each start is C and a position among the kernel widths, 0 being the widest.
AUTO_STARTS = {
    "hinge": [(10.0, 0), (1.0, 0), (100.0, 0), (10.0, 2), (10.0, 4)],
    "squared": [(30.0, 0), (300.0, 0), (30.0, 3)],
}
LENGTHS = (1, 3, 6, 12, 25, 50, 100, 200)


@storable
class AdaBoostSVM(TableClassifier):
    """Li, Wang and Sung's AdaBoostSVM: boosted RBF SVMs whose kernel narrows whenever a round fails.

    Parameters
    ----------
    n_rounds : int, default=25
        The most members to build.
    C : float or "auto", default="auto"
        The cost of errors. "auto" chooses it and the first kernel width by cross-validation.
    loss : {"hinge", "squared"}, default="hinge"
        "hinge" gives the usual SVMs, one for each pair of classes. "squared" gives least-squares SVMs, each
        class against the rest, which suit few rows with many columns. It takes at most 3,000 rows.
    diverse : bool, default=False
        Discard a member that agrees too much with the committee.
    diversity : float, default=0.7
        With `diverse`, a member must disagree at least this many times as much as the most dissenting so far.
    early_stopping : bool, default=True
        Keep as many rounds as do best in cross-validation.
    scale : str, default="unit"
        How columns are scaled, as in `Preparation`.
    n_jobs : int, default=-1
        Threads for the inner folds.
    random_state : int, optional
        Seeds the inner folds.

    Attributes
    ----------
    estimator_weights_, estimator_errors_, gammas_ : ndarray
        Each member's vote, weighted training error and gamma.
    C_ : float
        The C that was used.
    n_rounds_ : int
        How many members were built.
    stop_reason_ : str
        Why there are not more.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> AdaBoostSVM(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    preparation_: Preparation
    machines_: list[Member]
    C_: float
    sharpness_: float
    n_rounds_: int
    stop_reason_: str
    centre_: np.ndarray
    rows_: np.ndarray
    estimator_weights_: np.ndarray
    estimator_errors_: np.ndarray
    step_attributes = ("preparation_",)

    def __init__(
        self,
        n_rounds: int = 25,
        C: float | str = "auto",
        *,
        loss: str = "hinge",
        diverse: bool = False,
        diversity: float = 0.7,
        early_stopping: bool = True,
        scale: str = "unit",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_rounds = n_rounds
        self.C = C
        self.loss = loss
        self.diverse = diverse
        self.diversity = diversity
        self.early_stopping = early_stopping
        self.scale = scale
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit_selected(self, rows: Rows, y: ArrayLike, folds: list[InnerFold]) -> Self:
        """`fit`, where the columns were selected with y, and each of the `folds` repeated that selection.

        Columns that were chosen with a fold's held-out rows would make the probabilities far too sure.
        """
        self._fit(*self._learn(rows, y), folds)
        return self

    def _fit(self, table: Table, codes: np.ndarray, folds: list[InnerFold] | None = None) -> None:
        weights = table.weights
        used = np.flatnonzero(weights)
        require_two_classes(self.classes_[np.unique(codes[used])])
        tuning = self._candidates(len(used))
        if folds is None:
            splits = tuning_splits(table, codes, root_seed(self.random_state))
            folds = [InnerFold(*split, table.take(np.concatenate(split))) for split in splits]
        setting = tuning.best(folds, codes, weights, self.n_jobs)

        self.preparation_, self.centre_, rows = prepare(table, used, self.scale)
        rounds = Rounds(rows[used], codes[used], weights[used], len(self.classes_), self.loss)
        committee = rounds.boost(setting.cost, setting.width, setting.n_rounds, tuning.diversity)

        support = np.unique(np.concatenate([member.support for member in committee.members]))
        self.rows_ = rounds.rows[support]
        self.machines_ = [
            replace(one, support=support.searchsorted(one.support)) for one in committee.members
        ]
        self.estimator_weights_, self.estimator_errors_ = committee.votes, committee.errors
        self.C_, self.sharpness_ = setting.cost, setting.sharpness
        self.n_rounds_, self.stop_reason_ = len(self.machines_), committee.stop_reason
        if self.n_rounds_ == setting.n_rounds < self.n_rounds:
            self.stop_reason_ = (
                "more rounds did not help in cross-validation" if committee.errors[-1] else PERFECT
            )

    def _candidates(self, n_rows: int) -> CandidateSettings:
        check_choice("loss", self.loss, AUTO_STARTS)
        if self.loss == "squared" and n_rows > MAX_ROWS:
            raise SiftvoteError(f"The squared loss takes at most {MAX_ROWS:,} rows. Set loss to 'hinge'.")
        most = check_count("n_rounds", self.n_rounds)
        if isinstance(self.C, str):
            check_choice("setting of C", self.C, ["auto"])
        check_share("diversity", self.diversity, may_be=(1,))
        return CandidateSettings(
            starts=AUTO_STARTS[self.loss] if self.C == "auto" else [(check_positive("C", self.C), 0)],
            lengths=[*(length for length in LENGTHS if length < most and self.early_stopping), most],
            scale=self.scale,
            diversity=self.diversity if self.diverse else 0.0,
            n_classes=len(self.classes_),
            loss=self.loss,
        )

    @property
    def gammas_(self) -> np.ndarray:
        return np.array([machines.kernel.gamma for machines in self.machines_])

    def predict_proba(self, X: Data) -> np.ndarray:
        """Each class's probability, from the members' margins."""
        table = self._read_table(X)
        new = self.preparation_.transform_table(table).values - self.centre_
        scores = []
        for distances in base_chunks(Kernel(), self.rows_, new, len(self.classes_)):
            *_, final = staged_scores(self.machines_, self.estimator_weights_, distances)
            scores.append(final)
        return softmax(self.sharpness_ * np.vstack(scores), axis=1)

    def describe(self) -> str:
        rounds = count(self.n_rounds_, "round")
        kind = "least-squares " * (self.loss == "squared")
        return f"{rounds} of boosted {kind}support vector machines (Li, Wang and Sung; C = {self.C_:g})"
