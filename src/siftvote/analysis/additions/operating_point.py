"""A threshold, costs or a prevalence for any recipe, and what the resulting decision is worth."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.analysis.additions import Addition
from siftvote.core.errors import SiftvoteError, check_share
from siftvote.core.labels import encode_labels
from siftvote.core.notices import warn
from siftvote.core.positive import positive_position
from siftvote.core.text import listing
from siftvote.decisions.held_out import Scores
from siftvote.decisions.operating_point import OperatingPoint
from siftvote.decisions.recalibration import Recalibration
from siftvote.decisions.rules import Aim, least_cost_threshold
from siftvote.decisions.usefulness import Usefulness, in_population
from siftvote.estimators.parts import is_fitted
from siftvote.io.names import as_list, split_at
from siftvote.validation.evaluation import evaluate_fitted
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples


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


class Decision(Addition):
    options = ("specificity", "sensitivity", "cost", "prevalence")
    place = 100
    suits_locked_models = True

    def wrap(self, model: BaseEstimator) -> BaseEstimator:
        job, asked = self.job, {name: value for name, value in self.given.items() if value is not None}
        if not asked:
            return model
        if job.data.reading.numeric_target:
            raise SiftvoteError(f"`{next(iter(asked))}` is about classes, and the target is a measurement.")
        classes = encode_labels(job.data.y, len(job.data))[0]
        if "cost" in asked:
            asked["costs"] = _costs(asked.pop("cost"), classes.tolist())
        wrapped = OperatingPoint(model, **asked, positive=job.positive, random_state=job.seed)
        aim = wrapped.aim(classes)
        if job.positive is None and (aim.rate or aim.prevalence):
            job.positive = wrapped.positive = classes.tolist()[aim.positive]
            warn(f"The positive class is taken to be {listing([job.positive])}. `positive` names another.")
        own = [name for name in model.get_params() if name.rpartition("__")[2] == "costs"]
        is_plain = model in job.unwrapped.values() and "class_weight" not in job.model_options.own
        if own and is_plain and asked.keys() == {"costs"}:  # A tree's shares need no recalibration.
            return model.set_params(**dict.fromkeys(own, asked["costs"]))
        return wrapped

    def equip(self, fitted: BaseEstimator, evaluation: Evaluation) -> None:
        if isinstance(fitted, OperatingPoint):  # It hands new rows on untouched.
            fitted.estimator_.reading_, fitted.estimator_.needed_ = fitted.reading_, fitted.needed_

    def revised(self, model: BaseEstimator, evaluation: Evaluation) -> Evaluation:
        """Probabilities and costs that are meant for a population, as they apply to the rows at hand."""
        has_rate = isinstance(model, OperatingPoint) and (model.specificity or model.sensitivity)
        is_balanced = self.job.model_options.own.get("class_weight") == "balanced"
        # Either gives up accuracy on purpose.
        if has_rate or (is_balanced and evaluation.held_out.costs is None):
            evaluation = replace(evaluation, leads_with="balanced_accuracy")
        if not isinstance(model, OperatingPoint):
            return evaluation
        held_out, shares = evaluation.held_out, Scores.held_out(evaluation).class_shares
        if not model.prevalence or np.count_nonzero(held_out.class_sizes) < 2:
            return evaluation
        population = Recalibration(shares).at_prevalence(
            model.aim(evaluation.classes).positive, model.prevalence
        )
        probabilities = Recalibration(population.shares).at_shares(shares).apply(held_out.probabilities)
        costs = None if held_out.costs is None else held_out.costs * (population.shares / shares)[:, None]
        return replace(evaluation, held_out=replace(held_out, probabilities=probabilities, costs=costs))

    def results(self, model: BaseEstimator, evaluation: Evaluation) -> list[object]:
        classes, held_out = evaluation.classes, evaluation.held_out
        if not len(classes) or (len(classes) > 2 and self.job.positive is None):
            return []
        aim = Aim(positive_position(classes, self.job.positive), costs=held_out.costs)
        if isinstance(model, OperatingPoint) and (own := model.aim(classes)).positive == aim.positive:
            aim = own
        if not 0 < np.count_nonzero(held_out.truth == aim.positive) < len(held_out.truth):
            return []
        threshold = _threshold(model, aim, evaluation)
        if (prevalence := self.given.get("prevalence")) is not None:
            aim = replace(aim, prevalence=check_share("The prevalence", prevalence))
        return [Usefulness(evaluation, aim, threshold, self._on_training_rows(model, aim, evaluation))]

    def _on_training_rows(self, model: BaseEstimator, aim: Aim, evaluation: Evaluation) -> Evaluation | None:
        job = self.job
        if not (
            aim.rate and is_fitted(model) and job.test is None and Scores.held_out(evaluation).has_few_values
        ):
            return None
        samples = Samples.of([model], job.rows, job.data.y)
        return evaluate_fitted(model, samples, samples.prior(), job.seed)


def _threshold(model: BaseEstimator, aim: Aim, evaluation: Evaluation) -> float:
    """On the scale of `predict`. With no final model, it is the one that all held-out rows would set."""
    if isinstance(model, OperatingPoint) and is_fitted(model):
        rule = model.rule_
        if rule.threshold is not None:
            return rule.threshold if rule.aim.positive == aim.positive else np.nan
        if aim.costs is None and len(evaluation.classes) == 2:
            return float(rule.restate(np.full((1, 2), 0.5))[0, aim.positive])
    if aim.rate:
        return aim.threshold(in_population(evaluation, aim))
    if len(evaluation.classes) > 2:
        return np.nan
    if aim.costs is not None:
        return least_cost_threshold(aim.costs, aim.positive)
    return np.nan if aim.prevalence else 0.5
