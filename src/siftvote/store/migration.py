"""Models of formats 1 and 2 as workflows.

Those formats kept a study's model as estimators inside one another, with its reading and checks set on the
outermost. The classes here only receive that state.
"""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.storable import storable
from siftvote.io.new_tables import TableReader, reading_of_schema
from siftvote.validation.outcome import outcome_suiting
from siftvote.workflow.batches import BatchStep
from siftvote.workflow.covariates import JoinCovariates, JoinedCovariates
from siftvote.workflow.workflow import Workflow


@storable
class BatchAdjusted(BaseEstimator):
    pass


@storable
class WithCovariates(BaseEstimator):
    pass


@storable
class CorrectedReading(TableReader):
    pass


def from_format_1(model: BaseEstimator, about: dict[str, Any]) -> BaseEstimator:
    """Format 1 kept the reading beside the model, and only if the command line had fitted it."""
    from siftvote.images.reading.files import ImageReading

    state, old = vars(model), dict(about.get("reading", {}))
    if not old:
        if "schema_" in state and state["schema_"].named:
            state["reading_"] = replace(reading_of_schema(state["schema_"]), format_1=True)
        return model
    if old.get("kind") == "images":
        state["reading_"] = ImageReading(target="class", size=tuple(old["size"]))
    else:
        is_numeric = (kind := old.pop("target_type")) == "number"
        label_type = "text" if is_numeric else kind
        state["reading_"] = TableReader(
            **old, numeric_target=is_numeric, label_type=label_type, format_1=True
        )
    state["companions_"] = []
    return from_format_2(model)


def from_format_2(model: Any) -> BaseEstimator:
    """A model that no study fitted stays as it is."""
    if "companions_" not in vars(model):
        return model
    reading, companions, outer = model.reading_, model.__dict__.pop("companions_"), dict(vars(model))
    corrections = vars(reading).get("corrections", [])
    if isinstance(reading, CorrectedReading):
        reading = TableReader(**{one.name: getattr(reading, one.name) for one in fields(TableReader)})
    planned: list[Any] = []
    before, after = [], []
    if "rule_" in outer and "estimator_" in outer:  # An OperatingPoint.
        planned, after, model = [model.decision()], [model.rule_], model.estimator_
    if isinstance(model, BatchAdjusted):
        step = BatchStep(model.method, "classes", model.study_batches, model.random_state)
        step.__dict__.update(schema_=model.schema_, adjustment_=model.adjustment_, scores_=model.scores_)
        before, model = [step], model.estimator_
    joined, learner = (model, model.estimator_) if isinstance(model, WithCovariates) else (None, model)
    template = model.estimator if learner is None else learner
    outcome = outcome_suiting([template]).of_fitted(model)
    state = {"outcome_": outcome, "learner_": learner, "checks_": _checks(companions, outcome.classes)}
    if "schema_" in outer:
        state["schema_"] = outer["schema_"].with_covariates(joined and joined.covariates)
        template.__dict__.pop("reading_", None)
        if "features_" not in vars(template):  # Only a panel has needs of its own.
            template.__dict__.pop("needed_", None)
    if joined is not None:
        plane = np.diff(joined.coefficients_) if len(outcome.classes) == 2 else joined.coefficients_
        joined.preparation_.schema_ = state["schema_"].select(np.flatnonzero(joined.is_covariate_))
        after.insert(0, JoinedCovariates(outcome, joined.preparation_, plane, joined.score_weight_))
        planned.insert(0, JoinCovariates())
        state["prior_"] = (
            None if learner is not None else np.full(len(outcome.classes), 1 / len(outcome.classes))
        )
        for step in before:  # A step now sees the features alone.
            step.schema_ = step.schema_.select(features := np.flatnonzero(~joined.is_covariate_))
            if step.adjustment_ is not None:
                step.adjustment_.levels = step.adjustment_.levels.select(features)
    found = Workflow(template, before, planned, reading=reading, corrections=corrections)
    found.__dict__.update(state, before_=before, after_=after)
    return found


def _checks(companions: list[Any], classes: np.ndarray) -> list[Any]:
    """The record held the recalibration, and the sets' cut-offs did not know the classes' names."""
    from siftvote.outcomes.classes.recalibration import Population

    checks = []
    for one in sorted(companions, key=lambda one: "by_vote" in vars(one)):  # Subjects pool what is restated.
        checks.append(one)
        if "doubts" in vars(one):
            one.classes = classes
        if recalibration := one.__dict__.pop("recalibration", None):
            checks.append(Population(recalibration, classes, one.positive))
    return checks
