"""scikit-learn's stacking, made to keep subjects together and to save as plain arrays."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.parallel import check_stop
from siftvote.core.plain import storable
from siftvote.core.resampling import group_codes
from siftvote.core.seeds import root_seed, seeded_clone, stream
from siftvote.data.table import take_rows
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import fit_nested, probabilities_nested
from siftvote.estimators.routing import SubjectFolds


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

    The fitted parts are `estimators_`, refitted on all rows, and `meta_learner_`.

    >>> from sklearn.datasets import load_iris
    >>> from siftvote import C45, MLP, NaiveBayes
    >>> model = Stacking([C45(), NaiveBayes()], MLP(), random_state=0).fit(*load_iris(return_X_y=True))
    >>> model.meta_learner_.n_features_in_
    6
    """

    def __init__(
        self, estimators: Sequence[Any], meta_learner: Any, *, n_folds: int = 5, random_state: Any = None
    ) -> None:
        self.estimators = estimators
        self.meta_learner = meta_learner
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        from sklearn.ensemble import StackingClassifier

        if not len(self.estimators):
            raise SiftvoteError("Stacking needs at least one estimator.")
        table, codes, weights = self._learn(X, y, sample_weight)
        used = np.flatnonzero(weights)
        given = (
            self.classes_[codes],
            group_codes(groups, len(table)),
            None if sample_weight is None else weights,
        )
        n_classes, rng = len(self.classes_), stream(root_seed(self.random_state))

        def fit_on(estimator: Any, inputs: Any, rows: np.ndarray) -> Any:
            check_stop()
            if len(rows) < len(used) and not np.ptp(codes[rows]):
                raise SiftvoteError("Stacking needs two classes in every fold. Give each class two subjects.")
            return fit_nested(
                seeded_clone(estimator, rng), inputs, *(take_rows(part, rows) for part in given)
            )

        # The library is handed row numbers in place of rows.
        def member(estimator: Any) -> _Delegate:
            return _Delegate(
                lambda rows: fit_on(estimator, table.take(rows[:, 0]), rows[:, 0]),
                lambda model, rows: probabilities_nested(model, table.take(rows[:, 0]), self.classes_),
                n_classes,
            )

        stack = StackingClassifier(
            [(str(k), member(estimator)) for k, estimator in enumerate(self.estimators)],
            _Delegate(lambda held_out: fit_on(self.meta_learner, held_out, used), None, n_classes),
            cv=SubjectFolds(check_count("n_folds", self.n_folds, least=2), take_rows(given[1], used), rng),
            stack_method="predict_proba",
        ).fit(used[:, None], codes[used])
        self.estimators_ = [delegate.model_ for delegate in stack.estimators_]
        self.meta_learner_ = stack.final_estimator_.model_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        table = self._read_table(X)
        first = int(len(self.classes_) == 2)  # Of two classes, the library keeps only the second's column.
        inputs = [probabilities_nested(model, table, self.classes_)[:, first:] for model in self.estimators_]
        return probabilities_nested(self.meta_learner_, np.hstack(inputs), self.classes_)
