"""Any classifier, with its calls made at a chosen specificity, sensitivity or cost."""

from collections.abc import Mapping
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import check_count
from siftvote.core.labels import encode_labels
from siftvote.core.seeds import Seed
from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import probabilities_nested
from siftvote.estimators.parts import Part, describe
from siftvote.outcomes.classes.deciding import Decision
from siftvote.outcomes.classes.rules import Rule
from siftvote.workflow.workflow import Workflow


@storable
class OperatingPoint(TableClassifier):
    """A classifier whose calls have a chosen specificity or sensitivity, or the least expected cost.

    The threshold is set on held-out predictions of the training rows.

    Parameters
    ----------
    estimator : classifier
        A recipe, or any classifier that gives probabilities.
    specificity, sensitivity : float, optional
        The rate that is to hold on new rows, such as 0.9. Give at most one of these and `costs`.
    costs : mapping, optional
        {(true class, predicted class): cost}. Any other error costs 1.
    prevalence : float, optional
        The positive class's share where the model will be used. Probabilities are restated for it.
    positive : optional
        The positive class. By default it is the one opposite a class such as "control", and else the last.
    n_folds : int, default=5
        The folds that give the held-out predictions. An SVM ensemble and `Auto` have their own.
    random_state : int, optional
        The seed of the folds.

    Attributes
    ----------
    estimator_ : classifier
        The estimator, fitted on all rows.
    rule_ : Rule
        How calls are made. Its `threshold` applies to the probabilities that `predict_proba` gives.

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = OperatingPoint(sv.NaiveBayes(), sensitivity=0.98, positive=0, random_state=0)
    >>> called = model.fit(X[::2], y[::2]).predict(X[1::2])
    >>> bool((called[y[1::2] == 0] == 0).mean() > 0.95)
    True
    """

    estimator_: BaseEstimator
    rule_: Rule
    step_attributes = ("estimator_", "rule_")

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        specificity: float | None = None,
        sensitivity: float | None = None,
        costs: Mapping[tuple[object, object], float] | None = None,
        prevalence: float | None = None,
        positive: object = None,
        n_folds: int = 5,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.specificity = specificity
        self.sensitivity = sensitivity
        self.costs = costs
        self.prevalence = prevalence
        self.positive = positive
        self.n_folds = n_folds
        self.random_state = random_state

    def decision(self) -> Decision:
        return Decision(self.specificity, self.sensitivity, self.costs, self.prevalence, self.positive)

    def fit(
        self, X: Data, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the estimator on `X` and `y`, and set the rule. `groups` and `sample_weight` apply to both."""
        decision = self.decision()
        rows, n_folds = as_rows(X, y, groups, sample_weight), check_count("n_folds", self.n_folds, 2)
        decision.aim(encode_labels(y, len(rows))[0])  # A bad option is told before the work.
        whole = Workflow(self.estimator, after=[decision], n_folds=n_folds, random_state=self.random_state)
        whole.fit(rows, y)
        self.estimator_ = whole.learner_
        self.rule_ = cast(Rule, whole.after_[0])
        self.classes_ = whole.classes_
        if "schema_" in vars(whole):
            self.schema_ = whole.schema_
        return self

    def _own_probabilities(self, X: Data) -> np.ndarray:
        check_is_fitted(self)
        return probabilities_nested(
            self.estimator_, self._read_table(X) if "schema_" in vars(self) else X, self.classes_
        )

    def predict(self, X: Data) -> np.ndarray:
        """The class that the rule calls for each row of `X`, which need not be the most probable."""
        probabilities = self._own_probabilities(X)
        return self.classes_[self.rule_.decide(probabilities)]

    def predict_proba(self, X: Data) -> np.ndarray:
        """Probabilities for the rows `X`. With costs or a prevalence they are recalibrated."""
        probabilities = self._own_probabilities(X)
        return self.rule_.restate(probabilities)

    def describe(self) -> str:
        return describe(self.estimator_)

    def extra_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        inner = self.estimator_
        return inner.extra_columns(rows) if isinstance(inner, Part) else {}
