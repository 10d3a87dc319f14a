"""Any classifier, with its calls made at a chosen specificity, sensitivity or cost."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_count, check_share
from siftvote.core.positive import positive_position
from siftvote.core.resampling import Resampler, Split
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.decisions.held_out import Scores
from siftvote.decisions.rules import Aim, Rule
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import fit_nested, probabilities_nested
from siftvote.estimators.parts import Part, describe, lighter_clone, parts_of
from siftvote.recipes.registry import RECIPES, imported
from siftvote.validation.folds import run_folds
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import DEFAULT_FOLDS, inner_splits

# With this many held-out rows of each class, more folds would hardly move a threshold.
_ENOUGH_ROWS = 1000


def own_evaluation(model: BaseEstimator, samples: Samples, seed: int) -> Evaluation | None:
    """Fit a recipe that needs no outer folds to be judged. Any other is left unfitted, and gives None."""
    if samples.batches is not None:
        return None
    if isinstance(model, OperatingPoint):
        return model.fit_evaluate(samples, seed)
    builder = f"{type(model).__module__.removeprefix('siftvote.')}:{type(model).__name__}"
    own = next((entry.own_validation for entry in RECIPES.values() if entry.builder == builder), None)
    return imported(own)(model, samples, seed) if own else None


def _enough_of(splits: list[Split], samples: Samples) -> list[Split]:
    sizes = np.cumsum(
        [np.bincount(samples.target[test], None, len(samples.classes)) for _, test in splits], 0
    )
    return (
        splits[: 1 + np.count_nonzero(sizes.min(axis=1) < _ENOUGH_ROWS)]
        if samples.batches is None
        else splits
    )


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
    step_attributes = ("estimator_",)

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

    def aim(self, classes: np.ndarray) -> Aim:
        """The options, checked against these classes."""
        from siftvote.learners.chaid.classifier import cost_matrix

        if sum(one is not None for one in (self.specificity, self.sensitivity, self.costs)) > 1:
            raise SiftvoteError(
                "Each of specificity, sensitivity and cost sets the threshold. Give only one."
            )
        given = {
            "specificity": self.specificity,
            "sensitivity": self.sensitivity,
            "prevalence": self.prevalence,
        }
        shares = {name: check_share(f"The {name}", one) for name, one in given.items() if one is not None}
        if shares and self.positive is None and len(classes) > 2:
            raise SiftvoteError(
                f"A {next(iter(shares))} is of one class against the rest. Name it with `positive`: "
                f"{listing(classes)}."
            )
        return Aim(
            positive_position(classes, self.positive), costs=cost_matrix(self.costs, classes), **shares
        )

    def fit(
        self, X: Data, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the estimator on `X` and `y`, and set the rule. `groups` and `sample_weight` apply to both."""
        samples = Samples.of([self.estimator], as_rows(X, y, groups, sample_weight), y)
        aim, seed, estimator = self.aim(samples.classes), root_seed(self.random_state), clone(self.estimator)
        found = own_evaluation(estimator, samples, seed)
        if found is None:
            fit_nested(estimator, samples.rows, samples.y)
            splits = _enough_of(inner_splits(samples, check_count("n_folds", self.n_folds, 2), seed), samples)
            alike = lighter_clone(estimator, 1 / len(splits), settled=True)
            found = run_folds(alike, samples, splits, seed, n_jobs=-1)
        self._adopt(estimator, aim, Scores.held_out(found), samples)
        return self

    def fit_evaluate(self, samples: Samples, seed: int) -> Evaluation | None:
        """Fit, and judge by the estimator's own held-out scores if it has any.

        No row is called by a rule that it or its subject helped to set.
        """
        aim, estimator = self.aim(samples.classes), clone(self.estimator)
        if (found := own_evaluation(estimator, samples, seed)) is None:
            return None
        scores = Scores.held_out(found)
        self._adopt(estimator, aim, scores, samples)
        predicted, probabilities = np.empty_like(scores.truth), np.empty_like(scores.probabilities)
        for train, test in Resampler(scores.truth, scores.units).splits(DEFAULT_FOLDS, stream(seed)):
            rule, given = aim.rule(scores.take(train)), scores.probabilities[test]
            predicted[test], probabilities[test] = rule.decide(given), rule.restate(given)
        held_out = replace(found.held_out, predicted=predicted, probabilities=probabilities, costs=aim.costs)
        return replace(found, held_out=held_out, hardest=None)

    def _adopt(self, fitted: BaseEstimator, aim: Aim, scores: Scores, samples: Samples) -> None:
        known = scores.with_training_rows(fitted, samples) if aim.rate else [scores]
        for earlier in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, earlier)
        self.estimator_, self.classes_, self.rule_ = fitted, samples.classes, aim.rule(*known)
        if "schema_" in vars(fitted):
            self.schema_ = fitted.schema_
        for part in parts_of(fitted, Part):
            part.follow(self.rule_)

    def _own_probabilities(self, X: Data) -> np.ndarray:
        check_is_fitted(self)
        return probabilities_nested(self.estimator_, X, self.classes_)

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

    def scoring_model(self) -> BaseEstimator:
        return vars(self).get("estimator_", self.estimator)

    def error_costs(self) -> np.ndarray | None:
        return self.rule_.aim.costs

    def extra_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        inner = self.estimator_
        return inner.extra_columns(rows) if isinstance(inner, Part) else {}
