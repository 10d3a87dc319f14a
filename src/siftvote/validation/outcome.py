"""What every kind of target must give. Each kind is a package in `outcomes/`, and a line in `OUTCOMES`."""

from __future__ import annotations

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.estimators.answers import Answers
from siftvote.estimators.nesting import predict_nested
from siftvote.estimators.parts import as_part

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from siftvote.data.rows import Rows
    from siftvote.io.dataset import Reading
    from siftvote.learners.linear.families import Family
    from siftvote.validation.after import AfterStep, Check, Evidence
    from siftvote.validation.measures import Measure
    from siftvote.validation.predictions import Predictions
    from siftvote.validation.results import Evaluation
    from siftvote.validation.samples import Samples

#: By the name that `Reading.outcome` gives. For a bare estimator, the first that suits it is taken.
OUTCOMES = {
    "numeric": "numeric.outcome:Numbers",
    "survival": "survival.outcome:Survival",
    "classes": "classes.outcome:Classes",
}


@dataclass(frozen=True)
class Asked:
    """The options of `predict` that shape its table."""

    confidence: float | None = None
    prevalence: float | None = None
    positive: object = None
    explain: bool = False
    reject: bool = False
    horizon: float | None = None


class Outcome:
    """A subclass is storable. Its `target` is an array with one entry for each row, in a form of its own.

    Unless it says otherwise, an answer is one number.
    """

    #: Its key in `OUTCOMES` and in a recipe's builders, and the word for one such target in a sentence.
    kind: ClassVar[str]
    noun: ClassVar[str]
    #: The words for a linear model of it, and for its `merits`.
    link_words: ClassVar[str]
    merit_words: ClassVar[str]
    predictions_type: ClassVar[type[Predictions]]
    evaluation_type: ClassVar[type[Evaluation]]
    measures: ClassVar[list[Measure]]
    #: The measure of how well rows are ranked. It needs no threshold, and tests what covariates leave.
    ranking_metric: ClassVar[str]
    #: The measure by which recipes are compared.
    comparing_metric: ClassVar[str]
    #: The options of a study that are for `after_steps` and `findings`.
    options: ClassVar[tuple[str, ...]] = ()
    #: Whether answers must be right in their level, and not only in their order.
    needs_level: ClassVar[bool] = False
    #: What a model must tell apart; nothing if the target is no class.
    classes: np.ndarray = np.empty(0)

    @property
    def name(self) -> str:
        """As summary.json has it."""
        return self.kind

    @classmethod
    def suits(cls, model: BaseEstimator) -> bool:
        raise NotImplementedError

    @classmethod
    def of_fitted(cls, model: BaseEstimator) -> Self:
        return cls()

    @classmethod
    def parse(cls, y: ArrayLike, n_rows: int, reading: Reading | None = None) -> tuple[Self, np.ndarray]:
        """The outcome of training rows, and their checked target."""
        return cls(), cls().encode(y, n_rows)

    def encode(self, y: ArrayLike, n_rows: int) -> np.ndarray:
        """The checked target of other rows, such as a test set's."""
        raise NotImplementedError

    def decode(self, target: np.ndarray) -> np.ndarray:
        """A target as estimators take it."""
        return target

    def strata(self, target: np.ndarray) -> np.ndarray:
        """A few codes from 0 that say much of the target. Folds spread them evenly."""
        raise NotImplementedError

    def design(self, target: np.ndarray) -> np.ndarray:
        """(rows, columns): the target as numbers on which the features may depend linearly."""
        return np.eye(len(self.classes))[target] if len(self.classes) else target[:, None]

    def prior(self, target: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """What these rows suggest without any feature: the baseline."""
        raise NotImplementedError

    def fair_metric(self, samples: Samples) -> str:
        """What a permutation test is scored by, unless the user says."""
        return self.ranking_metric

    def uninformed(self, prior: np.ndarray, n_rows: int) -> Answers:
        """The answers of a model that knows only the `prior`."""
        return Answers.of_numbers(np.full(n_rows, prior[0]))

    def ask(self, fitted: BaseEstimator, rows: Rows, *, ranks_only: bool = False) -> Answers:
        """Any fitted model's answers. With `ranks_only`, the calls may ignore its costs, to save time."""
        return self.ask_stages(fitted, rows, ranks_only=ranks_only)["final"]

    def ask_stages(
        self, fitted: BaseEstimator, rows: Rows, *, ranks_only: bool = False
    ) -> dict[str, Answers]:
        stages = as_part(fitted).stages(rows, ranks_only=ranks_only)
        adopted = {name: self.adopt(fitted, answers) for name, answers in stages.items()}
        return adopted or {"final": self.ask_learner(fitted, rows, ranks_only)}

    def ask_learner(self, fitted: BaseEstimator, rows: Rows, ranks_only: bool) -> Answers:
        return Answers.of_numbers(predict_nested(fitted, rows))

    def adopt(self, learner: BaseEstimator, answers: Answers) -> Answers:
        """Answers in a learner's own terms, such as its order of classes, as `ask` would have given them."""
        return answers

    def merits(self, answers: Answers, target: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """How good each answer is for its row of `target`. Importance is the mean fall in this."""
        raise NotImplementedError

    def support(self, answers: Answers, given: Answers) -> np.ndarray:
        """How far each of `answers` bears out the one that was `given`. Explanations name what lowers it."""
        return -np.abs(answers.predicted - given.predicted)

    def family(self, target: np.ndarray) -> Family:
        """The loss of a linear model."""
        raise NotImplementedError

    def link(self, answers: Answers) -> np.ndarray:
        """(rows, outputs): answers on the scale of the `family`, on which evidence adds up."""
        return answers.scores

    def from_link(self, link: np.ndarray) -> Answers:
        return Answers.of_numbers(link[:, 0])

    def markers(self, samples: Samples, positive: object, prepare: dict[str, Any]) -> object | None:
        """The test of each feature."""
        return None

    def after_steps(self, options: dict[str, Any], positive: object) -> list[AfterStep]:
        """What the given ones of its `options` put at the end of a workflow."""
        return []

    def checks(self, evidence: Evidence) -> list[Check]:
        """What a saved model keeps in order to say how sure it is."""
        return []

    def findings(
        self,
        model: BaseEstimator,
        samples: Samples,
        evaluation: Evaluation,
        options: dict[str, Any],
        positive: object,
    ) -> list[object]:
        """More results for the views. `model` is a workflow, which may be fitted by now."""
        return []

    def columns(self, answers: Answers) -> dict[str, np.ndarray]:
        """Answers as the columns of a table of predictions."""
        return {"predicted": answers.predicted}


def outcome_type(kind: str) -> type[Outcome]:
    return resolve_name(f"siftvote.outcomes.{OUTCOMES[kind]}")


def outcome_suiting(models: list[BaseEstimator]) -> type[Outcome]:
    """The outcome that these estimators predict. One that does not say is taken for a classifier."""
    for name in (model for model in models if isinstance(model, str)):
        raise SiftvoteError(f"This takes an estimator, not a name. Give siftvote.recipe({name!r}).")
    return next(one for one in map(outcome_type, OUTCOMES) if all(map(one.suits, models)))


def metric_named(name: str) -> Measure:
    """The measure of this name that models of some outcome can be judged by."""
    metrics = {one.name: one for kind in OUTCOMES for one in outcome_type(kind).measures if one.sign}
    if name not in metrics:
        raise unknown("metric", name, metrics)
    return metrics[name]
