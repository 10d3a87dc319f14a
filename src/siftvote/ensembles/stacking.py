"""Stacking, on folds that keep subjects together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.parallel import check_stop
from siftvote.core.seeds import Seed, root_seed, seeded_clone, stream
from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows
from siftvote.data.splitting import Splitter
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import fit_nested, probabilities_nested
from siftvote.estimators.parts import describe
from siftvote.learners.weights import rows_with_weight


@storable
class Stacking(TableClassifier):
    """A meta-learner on the probabilities that `estimators` give rows they were not fitted on.

    Parameters
    ----------
    estimators : list of classifiers
        The first level.
    meta_learner : classifier
        It learns from their held-out probabilities.
    n_folds : int, default=5
        The folds that give those probabilities. Subjects stay together.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    estimators_ : list
        The first level, refitted on all rows.
    meta_learner_ : classifier
        The fitted meta-learner.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from siftvote import C45, MLP, NaiveBayes
    >>> model = Stacking([C45(), NaiveBayes()], MLP(), random_state=0).fit(*load_iris(return_X_y=True))
    >>> model.meta_learner_.n_features_in_
    6
    """

    estimators_: list[BaseEstimator]
    meta_learner_: BaseEstimator

    def __init__(
        self,
        estimators: Sequence[BaseEstimator],
        meta_learner: BaseEstimator,
        *,
        n_folds: int = 5,
        random_state: Seed = None,
    ) -> None:
        self.estimators = estimators
        self.meta_learner = meta_learner
        self.n_folds = n_folds
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        if not len(self.estimators):
            raise SiftvoteError("Stacking needs at least one estimator.")
        table, codes = rows_with_weight(table, codes)
        used = np.arange(len(table))
        rng = stream(root_seed(self.random_state))
        splits = Splitter(codes, table.roles).tuning(check_count("n_folds", self.n_folds, least=2), rng)

        def fit_on(estimator: BaseEstimator, inputs: Rows, rows: np.ndarray) -> Any:
            check_stop()
            if len(rows) < len(used) and not np.ptp(codes[rows]):
                raise SiftvoteError("Stacking needs two classes in every fold. Give each class two subjects.")
            return fit_nested(seeded_clone(estimator, rng), inputs, self.classes_[codes[rows]])

        def held_out(estimator: BaseEstimator) -> np.ndarray:
            parts = [
                self._opinion(fit_on(estimator, table.take(train), train), table.take(test))
                for train, test in splits
            ]
            return np.vstack(parts)[np.argsort(np.concatenate([test for _, test in splits]))]

        self.estimators_ = [fit_on(estimator, table, used) for estimator in self.estimators]
        inputs = np.hstack([held_out(estimator) for estimator in self.estimators])
        self.meta_learner_ = fit_on(self.meta_learner, Rows(inputs, roles=table.roles), used)

    def _opinion(self, model: BaseEstimator, table: Table) -> np.ndarray:
        """What the meta-learner sees of one estimator. Of two classes, the second's column says it all."""
        return probabilities_nested(model, table, self.classes_)[:, int(len(self.classes_) == 2) :]

    def predict_proba(self, X: Data) -> np.ndarray:
        table = self._read_table(X)
        inputs = np.hstack([self._opinion(model, table) for model in self.estimators_])
        return probabilities_nested(self.meta_learner_, inputs, self.classes_)

    def describe(self) -> str:
        return (
            f"a stack of {' and '.join(map(describe, self.estimators_))} under {describe(self.meta_learner_)}"
        )
