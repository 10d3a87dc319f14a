"""The ensemble of bootstrap-tuned SVMs."""

import time
from collections.abc import Callable
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_choice, check_count
from siftvote.core.labels import ClassWeight, with_class_weights
from siftvote.core.parallel import one_blas_thread, parallel_map
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.data.schema import NUMERIC
from siftvote.data.table import Table, as_table
from siftvote.ensembles.svm import stand_in as quick
from siftvote.ensembles.svm.distances import precision_for
from siftvote.ensembles.svm.member import GIVEN, SearchSettings, build_member, held_out_model
from siftvote.ensembles.svm.refit import refit
from siftvote.ensembles.svm.representation import Representation, unweighted_views
from siftvote.ensembles.svm.summaries import HeldOutSummaries
from siftvote.ensembles.svm.training import N_FOLDS, TRAINING_SHARE, TrainingData, suits_single
from siftvote.ensembles.svm.voting import VoteCount, judge
from siftvote.estimators.answers import Answers, HeldOut, HeldOutModels, StandIn
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import transform_nested
from siftvote.estimators.parts import describe
from siftvote.learners.svm.kernels import squared_distances
from siftvote.learners.svm.machines import Machines, row_chunks
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.steps import fit_steps, plan_steps, with_implied

FULL_SIZE = 100
FEWEST_MEMBERS = 15
# A larger table gets fewer members: its members cost more and differ less.
SMALL_ROWS, SMALL_CELLS, HUGE_CELLS = 300, 400_000, 50_000_000
CLASSYFIRE_ROWS = 2000
# A study has few rows per column, or many numbers on up to 2,000 rows. Any other table is taken for a survey,
# whose class sizes mean something.
STUDY_ROWS_PER_COLUMN, STUDY_ROWS, STUDY_NUMBERS = 10, 2000, 40
# Just short of 1, so that the larger class wins where the columns say nothing.
FULL_BALANCE = 0.999
# Up to here the shuffles of the stand-in take seconds; beyond, less than a default fit.
QUICK_CELLS = 2_500_000
MAX_ROWS = 200_000
MAX_CLASSES = 200


@storable
class SVMEnsemble(HeldOutSummaries, TableClassifier):
    """RBF SVMs that vote. Each is prepared and tuned on two thirds of the rows, and scored on the rest.

    Parameters
    ----------
    n_members : int or "auto", default="auto"
        "auto" is 100 on a small table, and falls to 15 on a long or very wide one, or 6 on a huge one.
    n_bootstraps : int or "auto", default="auto"
        The most bootstraps per trial point. "auto" is 100 on a small table, and falls to 8 on a long one.
    class_weight : "auto", "balanced", mapping or None, default="auto"
        It weighs C, the error that tuning minimises, and the probabilities. "auto" is "balanced" on a table
        with at most ten rows per column, or with at most 2,000 rows and 40 or more numeric columns, unless
        `preprocess` is "standard". Otherwise it is None.
    preprocess : str, transformer, list of transformers or None, default="auto"
        With "auto", each member chooses among standardising, logs, log-ratios and corrections for spectra,
        and how much to favour relevant columns. "standard" is classyfire's method. "pareto", "range", None
        (no scaling) and transformers are used as given, and refitted inside each member. A selector on its
        own is followed by standard scaling. A list may end in "auto", which leaves the rest to the members.
    n_jobs : int, default=-1
        The number of threads; -1 is every core.
    random_state : int, optional
        The seed of the splits, the bootstraps and the searches.
    racing : bool, default=True
        Stop adding bootstraps to a trial point once its comparison is decided.

    Attributes
    ----------
    test_accuracy_, train_accuracy_, gamma_, cost_, member_seconds_ : ndarray
        One value per member.
    vote_accuracy_ : float
        The held-out accuracy of the vote.
    class_weights_ : ndarray or None
        What each class's rows were multiplied by, if classes were weighted.
    margin_offsets_ : ndarray or None
        What the vote takes off each class's margins, if unequal classes were balanced.
    seconds_ : float
        The time of the whole fit.
    size_note_ : str or None
        A sentence if "auto" chose smaller sizes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> model = SVMEnsemble(n_members=9, random_state=0).fit(*load_iris(return_X_y=True))
    >>> model.vote_accuracy_ > 0.9
    True
    """

    steps_: list[BaseEstimator]
    # The support vectors of all members, as they leave the steps.
    rows_: np.ndarray
    machines_: list[Machines]
    # Each preparation that was chosen, and the members that chose it. None if the steps are all there is.
    representations_: list[tuple[Representation, list[int]]] | None = None
    class_weights_: np.ndarray | None = None
    seed_: int
    sharpness_: float
    agreement_: float = 1.0
    seconds_: float
    size_note_: str | None
    step_attributes = ("steps_",)

    def __init__(
        self,
        n_members: int | str = "auto",
        n_bootstraps: int | str = "auto",
        class_weight: ClassWeight = "auto",
        preprocess: str | BaseEstimator | list[BaseEstimator | str] | None = "auto",
        n_jobs: int | None = -1,
        random_state: Seed = None,
        racing: bool = True,
    ) -> None:
        self.n_members = n_members
        self.n_bootstraps = n_bootstraps
        self.class_weight = class_weight
        self.preprocess = preprocess
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.racing = racing

    def fit(
        self,
        X: Data,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> Self:
        """Build and score the members, then refit each on all rows.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            Words and categoricals are nominal, and values may be missing.
        y : array-like of shape (n_samples,)
            The classes.
        groups : array-like of shape (n_samples,), optional
            Each row's subject. No split has a subject on both sides.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        ids : array-like of shape (n_samples,), optional
            The rows' names. By default they are a DataFrame's index.
        """
        start = time.perf_counter()
        with one_blas_thread():
            data = self._build_members(as_rows(X, y, groups, sample_weight, ids), y)
            self.steps_, self.rows_, self.machines_, self.representations_ = refit(
                data, self.members_, self.n_jobs
            )
        self._learn_blanks(self._read_table(data.table), data.codes)
        self.seconds_ = time.perf_counter() - start
        return self

    def fit_held_out(self, rows: Rows, y: ArrayLike) -> Self:
        """`fit` on `rows` and `y` without the refit: it gives every held-out figure, but cannot predict."""
        self._build_members(rows, y)
        return self

    @property
    def has_held_out(self) -> bool:
        return True

    def held_out(self) -> HeldOut:
        """Each training row, as judged by the members that held it out."""
        votes = self.held_out_votes()
        rows = np.flatnonzero(votes.n_voters)
        probabilities = votes.probabilities(self.sharpness_)[rows]
        answers = Answers(votes.winners[rows], probabilities, probabilities)
        method = f"the vote of the members that held each row out, in repeated {N_FOLDS}-fold splits"
        return HeldOut(rows, answers, method, self.member_seconds_, hardest=self.hardest_samples)

    def held_out_models(self, rows: Rows) -> HeldOutModels:
        """The held-out vote of a tenth of the members, in whole splits. `rows` are those of `fit`."""
        data, n_asked = self._training_data(self._read_table(rows)), len(self.members_) // (10 * N_FOLDS)
        numbers = range(min(N_FOLDS * int(np.clip(n_asked, 1, 3)), len(self.members_)))
        members = list(
            parallel_map(lambda k: held_out_model(data, self.members_[k], k), numbers, n_jobs=self.n_jobs)
        )

        def vote(table: Table, rows: np.ndarray) -> Answers:
            count = VoteCount.empty(len(rows), len(self.classes_), self.margin_offsets_)
            for member in members:
                if len(own := np.flatnonzero(np.isin(rows, member.held_out))):
                    count.add(own, *member.judge(table.take(own)))
            return Answers.of_probabilities(count.probabilities(self.sharpness_))

        return HeldOutModels(vote, [member.held_out for member in members[:N_FOLDS]])

    def stand_in(self, rows: Rows, *, unasked: bool = False) -> StandIn | None:
        """A number of members asks for the full test. Unasked, a stand-in must not outlast a small fit."""
        is_small = self.n_members != "auto" and int(self.n_members) < FEWEST_MEMBERS
        is_wanted = self.n_members == "auto" or (
            unasked and not (is_small and np.prod(rows.shape) > QUICK_CELLS)
        )
        if not (is_wanted and self.prepares_without_labels):
            return None

        def build(folds: list[np.ndarray], blocks: np.ndarray, rng: np.random.Generator) -> Callable:
            return quick.QuickScores(self.views(rows), folds, blocks, rows.weights, rng).answers

        return StandIn(quick.WORDS, build)

    def class_weighting(self) -> ClassWeight:
        weights = self.class_weights_
        return None if weights is None else dict(zip(self.classes_.tolist(), weights.tolist(), strict=True))

    @property
    def prepares_without_labels(self) -> bool:
        """False if `preprocess` has a selector, or any other step that may learn from the classes."""
        return all(isinstance(step, Preparation) for step in self._planned_steps())

    def views(self, rows: Rows) -> list[np.ndarray]:
        """The `rows` under some preparations that members would try. It needs no fit, and sees no label."""
        table, steps = with_implied(as_table(rows), self._planned_steps())
        everything = np.arange(len(rows))
        is_single = suits_single(table.values)
        steps, table = fit_steps(
            steps, table, everything, np.zeros(len(table)), stream(0), is_single=is_single
        )
        if not self._chooses_preparation:
            return [table.values]
        return unweighted_views(table.values, steps)

    def lighter(self, share: float) -> dict[str, int]:
        n_splits = max(2, round(share * len(self.members_) / N_FOLDS))
        return {"n_members": N_FOLDS * n_splits} if self.n_members == "auto" else {}

    def _planned_steps(self) -> list[BaseEstimator]:
        if not self._chooses_preparation:
            return plan_steps(self.preprocess)
        return [*self._listed_steps[:-1], Preparation(scale="none")]

    @property
    def _listed_steps(self) -> list[str | BaseEstimator | None]:
        return list(self.preprocess) if isinstance(self.preprocess, list | tuple) else [self.preprocess]

    @property
    def _chooses_preparation(self) -> bool:
        return self._listed_steps[-1:] == ["auto"]

    @property
    def _is_classyfire(self) -> bool:
        return self._listed_steps == ["standard"]

    def _build_members(self, rows: Rows, y: ArrayLike) -> TrainingData:
        table, self.codes_ = self._learn(rows, y)
        self._check_sizes(table.roles.subject)
        self.row_weights_, self.seed_ = table.weights, root_seed(self.random_state)
        self.sample_names_ = np.array([str(name) for name in rows.ids], dtype=object)
        self.class_weights_ = self._class_weights(table)
        n_members, n_bootstraps = self._sizes(table)
        data = self._training_data(table)
        search = SearchSettings(
            self._chooses_preparation, n_bootstraps, bool(self.racing), self.class_weights_ is not None
        )
        self.members_ = list(
            parallel_map(build_member, range(n_members), data, search, n_jobs=self.n_jobs, label="Members")
        )
        self.margin_offsets_ = None
        if data.balance and self.class_weights_ is not None:
            # The larger class's advantage falls with the number of rows, and the final members have more.
            advantages = self.held_out_votes().class_advantages(self.codes_, self.row_weights_)
            self.margin_offsets_ = TRAINING_SHARE * advantages
        self.sharpness_ = self.held_out_votes().calibrate(self.codes_, self._weights())
        # Members that held a row out had learnt from unlike rows, so their margins partly cancel in the mean.
        # The refitted ones agree, and would be surer than any held-out answer has earned.
        count, alone = self.held_out_votes(), np.vstack([member.margins for member in self.members_])
        spreads = count.mean_margins[count.n_voters > 0].var(axis=0).sum(), alone.var(axis=0).sum()
        self.agreement_ = float(np.sqrt(min(spreads) / spreads[1])) if all(spreads) else 1.0
        self.size_note_ = None
        if self.n_members == "auto" and n_members < FULL_SIZE:
            self.size_note_ = (
                f"With {len(table):,} rows and {table.shape[1]:,} columns, the ensemble has {n_members} "
                f"members and at most {n_bootstraps} bootstraps per trial point."
            )
        return data

    def _sizes(self, table: Table) -> tuple[int, int]:
        """The members, and the most bootstraps per trial point."""
        by_rows = (CLASSYFIRE_ROWS if self._is_classyfire else SMALL_ROWS) / len(table)
        by_cells = 1 if self._is_classyfire else SMALL_CELLS / table.values.size
        share = min(by_rows**1.5, by_cells)
        fewest = np.clip(FEWEST_MEMBERS * HUGE_CELLS / table.values.size, 2 * N_FOLDS, FEWEST_MEMBERS)
        members = FULL_SIZE if share >= 1 else int(max(fewest, FULL_SIZE * share)) // N_FOLDS * N_FOLDS
        bootstraps = int(np.clip(FULL_SIZE * by_rows**2, 8, FULL_SIZE))
        return (
            members if self.n_members == "auto" else check_count("n_members", self.n_members),
            bootstraps if self.n_bootstraps == "auto" else check_count("n_bootstraps", self.n_bootstraps),
        )

    def _balance(self, table: Table) -> float:
        if not isinstance(self.class_weight, str):
            return 0.0
        check_choice("class weight", self.class_weight, ["auto", "balanced"])
        if self.class_weight == "balanced":
            return FULL_BALANCE
        if self._is_classyfire:
            return 0.0
        is_wide = len(table) <= STUDY_ROWS_PER_COLUMN * table.shape[1]
        is_assay = len(table) <= STUDY_ROWS and np.sum(table.schema.kinds == NUMERIC) >= STUDY_NUMBERS
        return FULL_BALANCE if is_wide or is_assay else 0.0

    def _class_weights(self, table: Table) -> np.ndarray | None:
        sizes = np.bincount(self.codes_, self.row_weights_)
        if isinstance(self.class_weight, str):
            weights = (sizes[sizes > 0].mean() / np.where(sizes > 0, sizes, np.inf)) ** self._balance(table)
        else:
            ones = np.ones(len(sizes))
            weights = with_class_weights(ones, self.class_weight, self.classes_, np.arange(len(sizes)))
        return weights if np.ptp(weights[sizes > 0]) > 0 else None

    def _weights(self) -> np.ndarray:
        return self.row_weights_ * (1 if self.class_weights_ is None else self.class_weights_[self.codes_])

    def _training_data(self, table: Table) -> TrainingData:
        balance = self._balance(table)
        weights = self.row_weights_ if balance else self._weights()
        weights, (table, steps) = weights / weights.mean(), with_implied(table, self._planned_steps())
        return TrainingData(table, self.codes_, self.classes_, weights, balance, steps, self.seed_)

    def _check_sizes(self, subjects: np.ndarray | None) -> None:
        n_rows, n_classes = len(self.codes_), len(self.classes_)
        if n_rows > MAX_ROWS or n_classes > MAX_CLASSES:
            raise SiftvoteError(
                f"The SVM ensemble takes at most {MAX_ROWS:,} rows and {MAX_CLASSES} classes, not "
                f"{n_rows:,} and {n_classes}. Use a sample of it, or the recipe chaid, logistic or forest."
            )
        if (n_units := n_rows if subjects is None else len(pd.unique(subjects))) < N_FOLDS:
            raise SiftvoteError(
                f"The SVM ensemble needs {N_FOLDS} samples or subjects to train on, and has {n_units}. "
                "Add more, or choose another recipe."
            )

    def _count_votes(self, X: Data) -> VoteCount:
        check_is_fitted(self, "machines_")
        table = self._read_table(X)
        for step in self.steps_:
            table = transform_nested(step, table)
        count = VoteCount.empty(len(table), len(self.classes_), self.margin_offsets_)
        chunks = row_chunks(len(table), len(self.rows_), len(self.classes_))

        def ask(prepare: Callable[[np.ndarray], np.ndarray], voters: list[Machines]) -> None:
            support = prepare(self.rows_)
            precision = precision_for(support) if self.rows_.dtype == np.float32 else float
            support = support.astype(precision, copy=False)

            def ask_about(rows: np.ndarray) -> None:
                base = squared_distances(
                    support, prepare(table.values[rows[0] : rows[-1] + 1]).astype(precision, copy=False)
                )
                for machines in voters:
                    count.add(rows, *judge(machines, base))

            list(parallel_map(ask_about, chunks, n_jobs=self.n_jobs))

        if self.representations_ is None:
            ask(np.asarray, self.machines_)
        for representation, numbers in self.representations_ or []:
            ask(representation.apply, [self.machines_[number] for number in numbers])
        return count

    def predict_proba(self, X: Data) -> np.ndarray:
        """Probabilities for the rows `X`, calibrated on held-out rows. The largest is the vote's winner."""
        return self._count_votes(X).probabilities(self.sharpness_ * self.agreement_)

    def vote(self, X: Data) -> pd.DataFrame:
        """The winning `class` of each row of `X`, and the `share` of members that voted for it."""
        count = self._count_votes(X)
        return pd.DataFrame(
            {"class": self.classes_[count.winners], "share": count.votes.max(axis=1) / count.n_voters},
            index=X.index if isinstance(X, pd.DataFrame) else None,
        )

    def describe(self) -> str:
        selectors = [describe(step) for step in self.steps() if isinstance(step, SelectorMixin)]
        n_weighted = sum(member.weighting != "equal" for member in self.members_)
        words = (
            f"a voting ensemble of {len(self.members_)} support vector machines with radial kernels, after "
            "Chatzimichali and Bessant, each tuned for gamma and C by Box's simplex on "
            f"{'resamples' if n_weighted else 'bootstraps'} of a stratified two thirds of the samples"
        ) + "".join(f", on features from {words}, repeated in each member" for words in selectors)
        if self.class_weights_ is not None:
            how = "to count equally" if isinstance(self.class_weight, str) else "as given"
            words += f", with the classes weighted {how}"
        if self.margin_offsets_ is not None:
            words += " and the vote's boundaries centred on held-out margins"
        if self.members_[0].transform == GIVEN:
            return words
        chosen = self.preparations().groupby("description")["members"].sum().nlargest(len(self.members_))
        return (
            f"{words}. Each member chose its preparation by inner folds of its own training samples: "
            + ", ".join(f"{n} took {transform}" for transform, n in chosen.items())
            + (
                f"; {n_weighted} weighted the features by how well each separates the classes"
                * (n_weighted > 0)
            )
        )
