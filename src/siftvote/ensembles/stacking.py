"""scikit-learn's stacking, made to keep subjects together and to save as plain arrays."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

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


class _Delegate(ClassifierMixin, BaseEstimator):
    """Stands in for an estimator inside `StackingClassifier`, which would not pass its groups on."""

    def __init__(
        self, train: Callable[..., Any], ask: Callable[..., np.ndarray] | None, n_classes: int
    ) -> None:
        self.train = train
        self.ask = ask
        self.n_classes = n_classes

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.arange(self.n_classes)
        self.model_ = self.train(X)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        assert self.ask is not None
        return self.ask(self.model_, X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)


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
        from sklearn.ensemble import StackingClassifier

        if not len(self.estimators):
            raise SiftvoteError("Stacking needs at least one estimator.")
        table, codes = rows_with_weight(table, codes)
        used = np.arange(len(table))
        n_classes, rng = len(self.classes_), stream(root_seed(self.random_state))

        def fit_on(estimator: BaseEstimator, inputs: Rows, rows: np.ndarray) -> Any:
            check_stop()
            if len(rows) < len(used) and not np.ptp(codes[rows]):
                raise SiftvoteError("Stacking needs two classes in every fold. Give each class two subjects.")
            return fit_nested(seeded_clone(estimator, rng), inputs, self.classes_[codes[rows]])

        # The library is handed row numbers in place of rows.
        def member(estimator: BaseEstimator) -> _Delegate:
            return _Delegate(
                lambda rows: fit_on(estimator, table.take(rows[:, 0]), rows[:, 0]),
                lambda model, rows: probabilities_nested(model, table.take(rows[:, 0]), self.classes_),
                n_classes,
            )

        stack = StackingClassifier(
            [(str(k), member(estimator)) for k, estimator in enumerate(self.estimators)],
            _Delegate(
                lambda held_out: fit_on(self.meta_learner, Rows(held_out, roles=table.roles), used),
                None,
                n_classes,
            ),
            cv=Splitter(codes, table.roles).tuning(check_count("n_folds", self.n_folds, least=2), rng),
            stack_method="predict_proba",
        ).fit(used[:, None], codes)
        self.estimators_ = [delegate.model_ for delegate in stack.estimators_]
        self.meta_learner_ = stack.final_estimator_.model_

    def predict_proba(self, X: Data) -> np.ndarray:
        table = self._read_table(X)
        first = int(len(self.classes_) == 2)  # Of two classes, the library keeps only the second's column.
        inputs = [probabilities_nested(model, table, self.classes_)[:, first:] for model in self.estimators_]
        return probabilities_nested(self.meta_learner_, np.hstack(inputs), self.classes_)

    def describe(self) -> str:
        return (
            f"a stack of {' and '.join(map(describe, self.estimators_))} under {describe(self.meta_learner_)}"
        )
