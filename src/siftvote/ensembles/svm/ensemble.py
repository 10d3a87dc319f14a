"""The ensemble of bootstrap-tuned SVMs."""

import time
from contextlib import closing
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.labels import with_class_weights
from siftvote.core.parallel import one_blas_thread, parallel_map, thread_count
from siftvote.core.seeds import root_seed, stream
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.data.rows import Rows, as_rows
from siftvote.ensembles.svm.member import (
    N_FOLDS,
    REFIT_STREAM,
    Plan,
    build_member,
    judge,
    shared_distances,
)
from siftvote.ensembles.svm.simplex import distance_scales
from siftvote.ensembles.svm.summaries import HeldOutSummaries
from siftvote.ensembles.svm.voting import Poll
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import transform_nested
from siftvote.estimators.parts import describe
from siftvote.learners.svm.kernels import squared_distances
from siftvote.learners.svm.machines import Machines, row_chunks
from siftvote.preprocessing.steps import plan_steps

FULL_SIZE = 100
SMALL_TABLE_ROWS = 2000
STABLE_ERROR = 0.002
FEWEST_MEMBERS = 9
MAX_ROWS = 200_000
MAX_CLASSES = 200


@storable
class SVMEnsemble(HeldOutSummaries, TableClassifier):
    """RBF SVMs that vote. Each is tuned on bootstraps of two thirds of the rows and scored on the rest.

    Parameters
    ----------
    n_members : "auto" is 100, but above 2,000 rows members are added only until their mean accuracy has a
        standard error of 0.2 points.
    n_bootstraps : the most bootstraps per trial point. "auto" is 100, and fewer above 2,000 rows.
    class_weight : None, "balanced" or a mapping. It weighs both C and the error that tuning minimises.
    preprocess : "standard", "pareto", "range", None (no scaling), a transformer or a list of them. It is
        refitted inside each member. A selector on its own is followed by standard scaling.
    racing : stop adding bootstraps to a trial point once its comparison is decided.

    Attributes
    ----------
    test_accuracy_, train_accuracy_, gamma_, cost_, member_seconds_ : one value per member.
    vote_accuracy_ : the held-out accuracy of the vote.
    seconds_ : the time of the whole fit.
    size_note_ : a sentence if "auto" chose smaller sizes, else None.

    >>> from sklearn.datasets import load_iris
    >>> model = SVMEnsemble(n_members=9, random_state=0).fit(*load_iris(return_X_y=True))
    >>> model.vote_accuracy_ > 0.9
    True
    """

    steps_: list[Any]
    machines_: list[Machines]
    rows_: np.ndarray
    sharpness_: float
    seconds_: float
    size_note_: str | None
    step_attributes = ("steps_",)

    def __init__(
        self,
        n_members: int | str = "auto",
        n_bootstraps: int | str = "auto",
        class_weight: Any = None,
        preprocess: Any = "standard",
        n_jobs: int | None = -1,
        random_state: Any = None,
        racing: bool = True,
    ) -> None:
        self.n_members = n_members
        self.n_bootstraps = n_bootstraps
        self.class_weight = class_weight
        self.preprocess = preprocess
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.racing = racing

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, ids: Any = None) -> Self:
        """Build and score the members, then refit each on all rows. `ids` default to a DataFrame's index."""
        start = time.perf_counter()
        with one_blas_thread():
            self._refit(self._build_members(as_rows(X, y, groups, sample_weight, ids), y))
        self.seconds_ = time.perf_counter() - start
        return self

    def fit_held_out(self, rows: Rows, y: Any) -> Self:
        """`fit` without the refit: it gives every held-out figure, but cannot predict."""
        self._build_members(rows, y)
        return self

    def _build_members(self, rows: Rows, y: Any) -> Plan:
        plan = self._plan(rows, y)
        n_rows = len(plan.codes)
        self.sample_names_ = np.array([str(name) for name in rows.ids], dtype=object)
        is_auto = self.n_members == "auto"
        may_stop = is_auto and n_rows > SMALL_TABLE_ROWS
        numbers = range(FULL_SIZE if is_auto else check_count("n_members", self.n_members))
        self.members_ = []
        with closing(parallel_map(build_member, numbers, plan, n_jobs=self.n_jobs, label="Members")) as built:
            for member in built:
                self.members_.append(member)
                if may_stop and self._is_stable():
                    break
        self.sharpness_ = self.held_out_poll().calibrate(plan.codes, plan.weights)
        self.size_note_ = None
        if may_stop or (self.n_bootstraps == "auto" and plan.n_bootstraps < FULL_SIZE):
            self.size_note_ = (
                f"With {n_rows:,} rows, the ensemble has {len(self.members_)} members and at most "
                f"{plan.n_bootstraps} bootstraps per trial point"
                + (
                    "; members were added until their mean accuracy was stable."
                    if may_stop and self._is_stable()
                    else "."
                )
            )
        return plan

    def _is_stable(self) -> bool:
        n = len(self.members_)
        if n < FEWEST_MEMBERS or n % N_FOLDS:
            return False
        return bool(self.test_accuracy_.std(ddof=1) / np.sqrt(n) <= STABLE_ERROR)

    def _plan(self, rows: Rows, y: Any) -> Plan:
        table, self.codes_ = self._learn(rows, y)
        self.row_weights_ = row_weights = table.weights
        self._check_sizes(table.roles.subject)
        weights = with_class_weights(row_weights, self.class_weight, self.classes_, self.codes_)
        if self.n_bootstraps == "auto":
            n_bootstraps = int(np.clip(FULL_SIZE * SMALL_TABLE_ROWS // len(table), 10, FULL_SIZE))
        else:
            n_bootstraps = check_count("n_bootstraps", self.n_bootstraps)
        return Plan(
            table,
            self.codes_,
            self.classes_,
            weights / weights.mean(),
            plan_steps(self.preprocess),
            n_bootstraps,
            bool(self.racing),
            root_seed(self.random_state),
        )

    def _check_sizes(self, subjects: np.ndarray | None) -> None:
        n_rows, n_classes = len(self.codes_), len(self.classes_)
        if n_rows > MAX_ROWS or n_classes > MAX_CLASSES:
            raise SiftvoteError(
                f"The SVM ensemble takes at most {MAX_ROWS:,} rows and {MAX_CLASSES} classes, not "
                f"{n_rows:,} and {n_classes}. Use a sample of it, or the recipe chaid, logistic or forest."
            )
        unit, codes = "rows", self.codes_
        if subjects is not None:
            unit, codes = "subjects", np.unique(pd.factorize(subjects)[0] * n_classes + codes) % n_classes
        if len(small := self.classes_[np.bincount(codes) < N_FOLDS]):
            raise SiftvoteError(
                f"The SVM ensemble needs {N_FOLDS} {unit} of each class to train on, and has fewer of "
                f"{listing(small)}. Leave out or merge such classes, or choose another recipe."
            )

    def _refit(self, plan: Plan) -> None:
        """One preparation and one copy of the rows serve all members. Gamma keeps its relative size."""
        rng = stream(plan.seed, REFIT_STREAM)
        self.steps_, rows = plan.prepare(np.arange(len(plan.codes)), rng)
        distances = shared_distances(rows)
        sample = (
            squared_distances(rows[plan.resampler.thinned(1000, rng)]) if distances is None else distances
        )
        typical = distance_scales(sample, np.arange(len(sample)))[0]

        def refit(numbers: np.ndarray) -> list[Machines]:
            points = [(self.members_[k].relative_gamma / typical, self.members_[k].cost) for k in numbers]
            return [plan.fit_machines(rows, distances, plan.codes, *point) for point in points]

        # On a small table, one refit takes less time than handing it to a thread.
        shares = np.array_split(np.arange(len(self.members_)), 5 * thread_count(self.n_jobs))
        self.machines_ = list(chain.from_iterable(parallel_map(refit, shares, n_jobs=self.n_jobs)))
        used = np.unique(np.concatenate([machines.support for machines in self.machines_]))
        self.rows_ = rows[used]
        for machines in self.machines_:
            machines.support = np.searchsorted(used, machines.support)

    def _poll(self, X: Any) -> Poll:
        check_is_fitted(self, "machines_")
        table = self._read_table(X)
        for step in self.steps_:
            table = transform_nested(step, table)
        n_classes = len(self.classes_)
        poll = Poll.empty(len(table), n_classes)

        def ask(rows: np.ndarray) -> None:
            base = squared_distances(self.rows_, table.values[rows])
            for machines in self.machines_:
                poll.add(rows, *judge(machines, base))

        list(parallel_map(ask, row_chunks(len(table), len(self.rows_), n_classes), n_jobs=self.n_jobs))
        return poll

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities calibrated on held-out rows. The largest is always the vote's winner."""
        return self._poll(X).probabilities(self.sharpness_)

    def vote(self, X: Any) -> pd.DataFrame:
        """The winning `class` of each row, and the `share` of members that voted for it."""
        poll = self._poll(X)
        return pd.DataFrame(
            {"class": self.classes_[poll.winners], "share": poll.votes.max(axis=1) / poll.n_voters},
            index=X.index if isinstance(X, pd.DataFrame) else None,
        )

    def describe(self) -> str:
        selectors = [describe(step) for step in self.steps() if isinstance(step, SelectorMixin)]
        return (
            f"a voting ensemble of {len(self.members_)} support vector machines with radial kernels, after "
            "Chatzimichali and Bessant, each tuned for gamma and C by Box's simplex on bootstraps of a "
            "stratified two thirds of the samples"
        ) + "".join(f", on features from {words}, repeated in each member" for words in selectors)
