"""A threshold, costs or a prevalence for any recipe, and what the resulting decision is worth."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError, check_share
from siftvote.core.labels import cost_matrix
from siftvote.core.notices import warn
from siftvote.core.positive import positive_position
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.estimators.parts import is_fitted, parts_of
from siftvote.io.names import as_list, split_at
from siftvote.outcomes.classes.evaluation import ClassEvaluation
from siftvote.outcomes.classes.recalibration import Recalibration
from siftvote.outcomes.classes.rules import Aim, Rule, least_cost_threshold
from siftvote.outcomes.classes.scores import Scores
from siftvote.outcomes.classes.usefulness import Usefulness, in_population
from siftvote.validation.after import AfterStep, Evidence
from siftvote.validation.evaluation import evaluate_fitted
from siftvote.validation.samples import Samples

OPTIONS: tuple[str, ...] = ("specificity", "sensitivity", "cost", "prevalence")


def _costs(given: str | Iterable[str] | Mapping, classes: list[object]) -> dict[tuple[object, object], float]:
    """From "TRUE:PREDICTED=COST", several of those, or a mapping. A class's name may hold ":" or "="."""
    if isinstance(given, Mapping):
        given = [
            f"{':'.join(map(str, key)) if isinstance(key, tuple) else key}={given[key]}" for key in given
        ]
    by_name, costs = {str(label): label for label in classes}, {}
    for text in map(str, as_list(given)):
        names, _, amount = text.rpartition("=")
        try:
            true, predicted = split_at(":", names, by_name.__contains__)
            costs[by_name[true], by_name[predicted]] = float(amount)
        except (KeyError, ValueError):
            raise SiftvoteError(
                f"`cost` takes TRUE:PREDICTED=NUMBER, not {text!r}. The classes are {listing(classes, 12)}."
            ) from None
    return costs


@storable
@dataclass(eq=False)
class Decision(AfterStep):
    """What the user asks of the calls, by the classes' names. What it learns is a `Rule`."""

    specificity: float | None = None
    sensitivity: float | None = None
    costs: Mapping[tuple[object, object], float] | None = None
    prevalence: float | None = None
    positive: object = None

    only_decides = True

    @classmethod
    def asked(cls, options: dict[str, Any], positive: object, classes: np.ndarray) -> "Decision":
        shares = {name: one for name, one in options.items() if name != "cost"}
        costs = _costs(options["cost"], classes.tolist()) if "cost" in options else None
        aim = (decision := cls(**shares, costs=costs, positive=positive)).aim(classes)
        if positive is None and shares:
            decision.positive = classes.tolist()[aim.positive]
            warn(
                f"The positive class is taken to be {listing([decision.positive])}. `positive` names another."
            )
        return decision

    def aim(self, classes: np.ndarray) -> Aim:
        """The options, checked against these classes."""
        if sum(one is not None for one in (self.specificity, self.sensitivity, self.costs)) > 1:
            raise SiftvoteError(
                "Each of `specificity`, `sensitivity` and `cost` sets the threshold. Give only one."
            )
        given = {name: getattr(self, name) for name in OPTIONS if name != "cost"}
        shares = {name: check_share(f"The {name}", one) for name, one in given.items() if one is not None}
        if shares and self.positive is None and len(classes) > 2:
            raise SiftvoteError(
                f"A {next(iter(shares))} is of one class against the rest. Name it with `positive`: "
                f"{listing(classes)}."
            )
        return Aim(
            positive_position(classes, self.positive), costs=cost_matrix(self.costs, classes), **shares
        )

    def as_learner_options(self) -> dict[str, Any] | None:
        """A tree's shares need no recalibration, so it can meet costs by itself."""
        return None if self.prevalence or self.costs is None else {"costs": self.costs}

    def learn(self, evidence: Evidence) -> Rule:
        aim = self.aim(evidence.samples.classes)
        known = Scores.known(evidence)
        return aim.rule(*(known if aim.rate else known[:1]))

    def as_reported(self, evaluation: Any) -> ClassEvaluation:
        """Probabilities and costs that are meant for a population, as they apply to the rows at hand."""
        if self.specificity or self.sensitivity:  # These give up accuracy on purpose.
            evaluation = replace(evaluation, leads_with="balanced_accuracy")
        held_out, shares = evaluation.held_out, Scores.held_out(evaluation).class_shares
        if not self.prevalence or np.count_nonzero(held_out.class_sizes) < 2:
            return evaluation
        population = Recalibration(shares).at_prevalence(
            self.aim(evaluation.classes).positive, self.prevalence
        )
        probabilities = Recalibration(population.shares).at_shares(shares).apply(held_out.probabilities)
        costs = None if held_out.costs is None else held_out.costs * (population.shares / shares)[:, None]
        return replace(evaluation, held_out=replace(held_out, probabilities=probabilities, costs=costs))


def _threshold(rule: Rule | None, aim: Aim, evaluation: ClassEvaluation) -> float:
    """On the scale of `predict`. With no final model, it is the one that all held-out rows would set."""
    if rule is not None and rule.threshold is not None:
        return rule.threshold if rule.aim.positive == aim.positive else np.nan
    if rule is not None and aim.costs is None and len(evaluation.classes) == 2:
        return float(rule.restate(np.full((1, 2), 0.5))[0, aim.positive])
    if aim.rate:
        return aim.threshold(in_population(evaluation, aim))
    if len(evaluation.classes) > 2:
        return np.nan
    if aim.costs is not None:
        return least_cost_threshold(aim.costs, aim.positive)
    return np.nan if aim.prevalence else 0.5


def usefulness(
    model: BaseEstimator,
    samples: Samples,
    evaluation: ClassEvaluation,
    options: dict[str, Any],
    positive: object,
) -> Usefulness | None:
    """None unless there is one class of interest, with rows on both sides of it."""
    classes, held_out = evaluation.classes, evaluation.held_out
    if len(classes) > 2 and positive is None:
        return None
    aim = Aim(positive_position(classes, positive), costs=held_out.costs)
    rule = next(iter(parts_of(model, Rule)), None)
    aims = [step.aim(classes) for step in model.after if isinstance(step, Decision)]
    aim = next((own for own in aims if own.positive == aim.positive), aim)
    if not 0 < np.count_nonzero(held_out.truth == aim.positive) < len(held_out.truth):
        return None
    threshold, training = _threshold(rule, aim, evaluation), None
    if "prevalence" in options:
        aim = replace(aim, prevalence=check_share("The prevalence", options["prevalence"]))
    if (
        aim.rate
        and is_fitted(model)
        and not evaluation.is_test_set
        and Scores.held_out(evaluation).has_few_values
    ):
        training = evaluate_fitted(model, samples, samples.prior(), evaluation.seed)
    return Usefulness(evaluation, aim, threshold, training)
