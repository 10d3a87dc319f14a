"""AdaBoost.M1 and MultiBoost over any classifier."""

import itertools
from math import ceil, sqrt
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.errors import check_choice, check_count
from siftvote.core.seeds import Seed, root_seed, seeded_clone, stream
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.ensembles.boosting_loop import boost, vote_probabilities
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import fit_nested, predict_nested, probabilities_nested, takes_weights
from siftvote.estimators.parts import describe


def _weighted_resample(codes: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows drawn in proportion to their weights, with the heaviest row of any class that the draw missed."""
    rows = rng.choice(len(codes), len(codes), p=weights / weights.sum())
    missed = np.setdiff1d(codes[weights > 0], codes[rows])
    return np.append(rows, [np.argmax(weights * (codes == k)) for k in missed]).astype(np.intp)


@storable
class AdaBoostM1(TableClassifier):
    """Freund and Schapire's AdaBoost.M1: each member is fitted on weights that stress the errors so far.

    Parameters
    ----------
    estimator : classifier
        Any classifier. One that takes no row weights gets a weighted resample.
    n_rounds : int, default=10
        The most members to build.
    algorithm : {"m1", "samme"}, default="m1"
        "m1" needs members that are right on half the weight, and "samme" only better than chance.
    voting : {"hard", "soft"}, default="hard"
        "hard" adds up the members' votes, and "soft" averages their probabilities, weighted by vote.
    learning_rate : float, default=1.0
        Under 1, row weights move less each round, which chases wrong labels less.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    estimators_ : list
        The members.
    estimator_weights_, estimator_errors_ : ndarray
        Their votes and weighted errors.
    n_rounds_ : int
        How many members were built.
    stop_reason_ : str
        Why there are not more.
    row_emphasis_ : ndarray
        How many times its starting weight each training row held, on average.
    suspect_rows_ : ndarray
        Positions of the rows with the most emphasis, highest first. Check their labels.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from siftvote import NaiveBayes
    >>> AdaBoostM1(NaiveBayes(), n_rounds=3).fit(*load_iris(return_X_y=True)).stop_reason_
    'all rounds were built'
    """

    estimators_: list[BaseEstimator]
    n_rounds_: int
    stop_reason_: str
    estimator_weights_: np.ndarray
    estimator_errors_: np.ndarray
    row_emphasis_: np.ndarray
    _algorithm_name = "AdaBoost.M1"

    def __init__(
        self,
        estimator: BaseEstimator,
        n_rounds: int = 10,
        *,
        algorithm: str = "m1",
        voting: str = "hard",
        learning_rate: float = 1.0,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.n_rounds = n_rounds
        self.algorithm = algorithm
        self.voting = voting
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        check_choice("voting", self.voting, ["hard", "soft"])
        weights = table.weights
        rng = stream(root_seed(self.random_state))
        labels = self.classes_[codes]
        weighable = takes_weights(self.estimator)

        def fit_round(current: np.ndarray) -> tuple[BaseEstimator, np.ndarray]:
            member = seeded_clone(self.estimator, rng)
            if weighable:
                fit_nested(member, table.with_roles(weight=current), labels)
            else:
                rows = _weighted_resample(codes, current, rng)
                # Copies of a row are one subject, so that the member's own splits keep them together.
                copies_of = rows if table.roles.subject is None else table.roles.subject[rows]
                fit_nested(member, table.take(rows).with_roles(subject=copies_of, weight=None), labels[rows])
            return member, self._predicted_codes(member, table)

        restarts = self._restarts(weights, rng)
        committee = boost(
            fit_round,
            codes,
            weights,
            self.n_rounds,
            algorithm=self.algorithm,
            learning_rate=self.learning_rate,
            **restarts,
        )
        self.estimators_ = committee.members
        self.estimator_weights_ = committee.votes
        self.estimator_errors_ = committee.errors
        self.n_rounds_ = len(committee.members)
        self.stop_reason_ = committee.stop_reason
        self.row_emphasis_ = committee.row_emphasis

    def _restarts(self, weights: np.ndarray, rng: np.random.Generator) -> dict[str, Any]:
        return {}

    def _predicted_codes(self, member: BaseEstimator, table: Table) -> np.ndarray:
        predicted = predict_nested(member, table)
        return (predicted[:, None] == self.classes_).argmax(axis=1)

    @property
    def suspect_rows_(self) -> np.ndarray:
        order = np.argsort(-self.row_emphasis_, kind="stable")
        # Twice the starting weight, or less where the weights move slowly.
        return order[self.row_emphasis_[order] >= 1 + sqrt(self.learning_rate)]

    def predict_proba(self, X: Data) -> np.ndarray:
        table = self._read_table(X)
        tally = np.zeros((len(table), len(self.classes_)))
        soft = self.voting == "soft" or len(self.estimators_) == 1
        for member, vote in zip(self.estimators_, self.estimator_weights_, strict=True):
            if soft:
                tally += vote * probabilities_nested(member, table, self.classes_)
            else:
                tally[np.arange(len(table)), self._predicted_codes(member, table)] += vote
        if soft:
            return tally / tally.sum(axis=1, keepdims=True)
        return vote_probabilities(tally, len(self.estimators_))

    def describe(self) -> str:
        return (
            f"{count(self.n_rounds_, 'round')} of {self._algorithm_name} over {describe(self.estimators_[0])}"
        )


@storable
class MultiBoost(AdaBoostM1):
    """Webb's MultiBoost: AdaBoost.M1 in sub-committees, each started from random row weights.

    A round with no error, or a discarded one, also starts a new sub-committee. The fit gives up after
    `n_rounds` discards. The fitted attributes are those of `AdaBoostM1`.

    Parameters
    ----------
    estimator : classifier
        Any classifier. One that takes no row weights gets a weighted resample.
    n_rounds : int, default=10
        The most members to build.
    n_committees : int or "auto", default="auto"
        The number of sub-committees; "auto" is the root of `n_rounds`.
    algorithm : {"m1", "samme"}, default="m1"
        "m1" needs members that are right on half the weight, and "samme" only better than chance.
    voting : {"hard", "soft"}, default="hard"
        "hard" adds up the members' votes, and "soft" averages their probabilities, weighted by vote.
    learning_rate : float, default=1.0
        Under 1, row weights move less each round, which chases wrong labels less.
    random_state : int, optional
        The seed.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from siftvote import C45
    >>> X, y = load_iris(return_X_y=True)
    >>> MultiBoost(C45(), random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    _algorithm_name = "MultiBoost (Webb)"

    def __init__(
        self,
        estimator: BaseEstimator,
        n_rounds: int = 10,
        *,
        n_committees: int | str = "auto",
        algorithm: str = "m1",
        voting: str = "hard",
        learning_rate: float = 1.0,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            estimator,
            n_rounds,
            algorithm=algorithm,
            voting=voting,
            learning_rate=learning_rate,
            random_state=random_state,
        )
        self.n_committees = n_committees

    def _restarts(self, weights: np.ndarray, rng: np.random.Generator) -> dict[str, Any]:
        n_rounds = check_count("n_rounds", self.n_rounds)
        wanted = round(sqrt(n_rounds)) if self.n_committees == "auto" else self.n_committees
        n_committees = min(check_count("n_committees", wanted), n_rounds)
        discards = itertools.count(1)
        return {
            "restart": lambda: weights * rng.exponential(size=len(weights)),
            "restart_after": {ceil(k * n_rounds / n_committees) for k in range(1, n_committees)},
            "retry": lambda: next(discards) < n_rounds,
        }
