"""From a study's options and data to an unfitted workflow."""

import json
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.notices import tell
from siftvote.core.options import READING, options_among
from siftvote.data.table import Table, as_table
from siftvote.estimators.parts import as_part
from siftvote.images.reading.files import ImageReading, check_size
from siftvote.io.dataset import Dataset
from siftvote.preprocessing.depth import depth_goes_with
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.steps import implied_options
from siftvote.recipes.catalog import recipe_parts
from siftvote.recipes.registry import Builder, builder_of
from siftvote.workflow.batches import METHODS, BatchStep
from siftvote.workflow.covariates import JoinCovariates
from siftvote.workflow.layers import LayerEnsemble
from siftvote.workflow.workflow import Workflow

if TYPE_CHECKING:
    from siftvote.analysis.job import Job

_OPTION_OF_FLAG = {"members": "n_members", "bootstraps": "n_bootstraps", "rounds": "n_rounds"}
_SET_BY_THE_STUDY = ("random_state", "n_jobs", "predictors", "other_sizes", "covariates")
_ADVICE = {
    **dict.fromkeys(options_among(*READING), "It is about the data: in Python, give it to Study."),
    "max_features": "Add `select`.",
    "random_state": "Give `seed`.",
    "n_jobs": "Give `jobs`.",
    "cv": "Give `folds`.",
}


class RecipeOptions:
    """The options that are left for the recipes: those of `Preparation`, and the recipes' own."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.own = {_OPTION_OF_FLAG.get(name, name): value for name, value in given.items()}
        steps = Preparation().get_params().keys() - {"covariates"}
        preparing = {name: self.own.pop(name) for name in sorted(steps) if name in self.own}
        self.prepare = self.own.pop("prepare", {}) | preparing
        if self.own.get("class_weight") == "none":  # A flag cannot say None.
            self.own["class_weight"] = None
        if isinstance(plan := self.own.get("plan"), str | PathLike):
            try:
                self.own["plan"] = json.loads(Path(plan).read_bytes())
            except (ValueError, RecursionError) as error:
                raise SiftvoteError(f"{plan} is not JSON. Give the plan.json of an earlier run.") from error

    def takes(self, builder: Builder, option: str) -> bool:
        if option == "select" or (option == "max_features" and "select" in self.own):
            return True
        return option in builder.options and option not in _SET_BY_THE_STUDY

    def refuse_unused(self, builders: dict[str, Builder]) -> None:
        every = builders.values()
        for option in (name for name in self.own if not any(self.takes(one, name) for one in every)):
            flag = {value: key for key, value in _OPTION_OF_FLAG.items()}.get(option, option)
            known = dict.fromkeys(name for one in every for name in one.options if self.takes(one, name))
            advice = _ADVICE.get(option, f"The options are {', '.join(known)}.")
            raise SiftvoteError(
                f"{flag.replace('_', '-')} does not apply to {' or '.join(builders)}. {advice}"
            )


def _offered(data: Dataset, metric: str | None) -> dict[str, Any]:
    """What the data say, under the names of the options that some recipes have for it."""
    reading = data.reading
    offered: dict[str, Any] = {
        "metric": metric,
        "ordinal_target": reading.ordinal_target,
        "labels": reading.variable_labels,
        "weights": data.weights is not None and not data.weights_are_counts and "case",
    }
    if isinstance(reading, ImageReading):
        offered |= {"size": reading.size, "crop": reading.crop}
    return {name: value for name, value in offered.items() if value}


def _steps_and_learner(job: "Job", name: str, is_alone: bool) -> tuple[list[BaseEstimator], BaseEstimator]:
    """The recipe with the options that it takes. In a comparison, it gets only what it can use."""
    options, builder, offered = job.recipe_options, job.builder(name), _offered(job.data, job.metric)
    own = {option: value for option, value in offered.items() if option in builder.options}
    own |= {option: value for option, value in options.own.items() if options.takes(builder, option)}
    prepare = options.prepare if is_alone or builder.preparation != "none" else {}
    if builder.preparation not in ("none", "inside", "own") and isinstance(job.samples.rows, Table):
        prepare = implied_options(job.samples.rows) | prepare  # The other kinds see to these themselves.
    steps, learner = recipe_parts(name, job.outcome.kind, prepare=prepare, random_state=job.seed, **own)
    if isinstance(job.samples.rows, Table):
        if builder.preparation == "none" and depth_goes_with(job.samples.rows, job.samples.target):
            tell("The depth of sequencing goes with the target, so the rules are about reads at one depth.")
            steps = [Preparation(normalize="depth", scale="none", one_hot=False), *steps]
        return steps, learner
    from siftvote.estimators.chain import chained
    from siftvote.images.framing import check_training_pixels
    from siftvote.recipes.images import ImageChain
    from siftvote.selection.stumps.image_features import ImageFeatures

    # The folds are smaller, and would be fitted before the last fit was refused.
    check_training_pixels(len(job.data), check_size(own.get("size", offered["size"])))
    if builder.takes_images and not steps and not prepare:
        return [], learner
    features = ImageFeatures(size=offered["size"], crop=offered["crop"], random_state=job.seed)
    return [], ImageChain(features, chained(steps, learner))


def batch_step(job: "Job", builder: Builder) -> list[BatchStep]:
    method, batches = job.adjust, job.samples.batches
    check_choice("adjustment", method, (*METHODS, None))
    can_adjust = isinstance(job.samples.rows, Table) and batches is not None
    if method not in (None, "none") and not can_adjust:
        raise SiftvoteError("`adjust` takes a table with batches. Name those with `batch`.")
    # A tree's rules and SQL are meant for the raw values, so it is adjusted only on request.
    if not can_adjust or method == "none" or (method is None and builder.preparation == "none"):
        return []
    return [BatchStep(method or "auto", job.outcome.kind, list(map(str, pd.unique(batches))), job.seed)]


def _check_covariates(table: Table) -> None:
    covariates = table.covariates
    for name in covariates.schema.names[np.isnan(covariates.values).all(axis=0)]:
        raise SiftvoteError(f"The covariate {name!r} is blank in every row. Fill it in, or leave it out.")


def _has_layers(job: "Job") -> bool:
    return isinstance(rows := job.samples.rows, Table) and len(rows.schema.layers) > 1


def workflows(job: "Job", names: list[str]) -> dict[str, Workflow]:
    """The recipes, unfitted, with all that the study puts before and after them."""
    options, built = job.recipe_options, {}
    options.refuse_unused(builders := {name: builder_of(name, job.outcome.kind) for name in names})
    if job.dialect and all(one.preparation != "none" for one in builders.values()):
        raise SiftvoteError("`dialect` is for a tree's SQL. Leave it out, or add `recipe='chaid'`.")
    if has_covariates := bool(job.data.reading.covariates):
        _check_covariates(as_table(job.samples.rows))
    for name, builder in builders.items():
        steps, learner = _steps_and_learner(job, name, len(names) == 1)
        before, after = [*batch_step(job, builder), *steps], [*job.after_steps]
        if _has_layers(job) and builder.preparation not in ("own", "none"):  # A panel or a tree spans them.
            learner, before = LayerEnsemble(Workflow(learner, before, random_state=job.seed), job.seed), []
        if has_covariates and not as_part(learner).takes_covariates:
            after.insert(0, JoinCovariates())
        own = after[0].as_learner_options() if len(after) == 1 and not before else None
        if own and own.keys() <= learner.get_params(deep=False).keys() and "class_weight" not in options.own:
            learner, after = learner.set_params(**own), []
        built[name] = Workflow(
            learner,
            before,
            after,
            reading=job.data.reading,
            corrections=job.corrections,
            random_state=job.seed,
        )
    return built
