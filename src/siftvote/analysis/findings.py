"""What a study looks into once a workflow has been evaluated. Each function gives one result, or None."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes
from sklearn.base import clone

from siftvote.analysis.building import batch_step
from siftvote.checks.columns import ColumnProfile
from siftvote.checks.familiarity import Familiarity
from siftvote.checks.shift import Shift
from siftvote.core.errors import SiftvoteError
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Split
from siftvote.core.seeds import stream
from siftvote.data.table import Table, as_table
from siftvote.design.findings import (
    AddedValue,
    BatchFindings,
    ByLayer,
    LayerMarkers,
    Subgroups,
    by_group,
    is_grouping,
    level_names,
)
from siftvote.estimators.parts import as_part, is_fitted, parts_of, walk
from siftvote.learners.linear.pls import SCORE_COLUMNS
from siftvote.report.views.linear import HeldOutScores
from siftvote.validation.folds import run_folds
from siftvote.validation.results import Evaluation
from siftvote.workflow.batches import BatchStep
from siftvote.workflow.covariates import JoinCovariates
from siftvote.workflow.validating import describing_rows, row_checks
from siftvote.workflow.workflow import Workflow

if TYPE_CHECKING:
    from siftvote.analysis.job import Job

_WITHIN_FOLDS = 3


def _features(job: "Job") -> Table | None:
    rows = job.samples.rows
    return rows if isinstance(rows, Table) and not rows.schema.is_covariate.all() else None


def markers(job: "Job", model: Workflow, evaluation: Evaluation) -> object:
    if job.fitted is None or (table := _features(job)) is None:
        return None
    test = partial(job.outcome.markers, positive=job.positive, prepare=job.recipe_options.prepare)
    if (layer_of := table.schema.layer_of) is None:
        return test(job.samples)
    found = {
        layer.name: test(
            replace(job.samples, rows=table.select(np.flatnonzero(np.isin(layer_of, [k, -1])))).take(rows)
        )
        for k, (layer, rows) in enumerate(
            zip(table.schema.layers, map(np.flatnonzero, table.has_layers().T), strict=True)
        )
        if len(np.unique(job.samples.target[rows])) > 1
    }
    return None if None in found.values() else LayerMarkers(found)


def layers(job: "Job", model: Workflow, evaluation: Evaluation) -> ByLayer | None:
    if not any(name.startswith("without ") for name in evaluation.stages):
        return None
    return ByLayer.of(evaluation, as_table(job.samples.rows) if job.test is None else job.test.to_table())


def component_scores(job: "Job", model: Workflow, evaluation: Evaluation) -> HeldOutScores | None:
    """For a score plot. Training scores would separate even noise."""
    samples, bare = job.samples, clone(model).set_params(after=())

    def scores(fitted: Workflow, rows: np.ndarray) -> np.ndarray:
        columns = fitted.extra_columns(samples.rows.take(rows))
        return np.column_stack([columns[name] for name in SCORE_COLUMNS])

    if not len(samples.classes) or not any(getattr(part, "has_components", False) for part in walk(model)):
        return None
    final, splits = scores(model, np.arange(len(samples))), job.splits[: len(job.splits) // job.repeats]

    def held_out(split: Split) -> np.ndarray:
        # Components may flip or swap between folds. The training rows say how to turn them back.
        train, test = split
        fitted = samples.take(train).fit(bare)
        return scores(fitted, test) @ orthogonal_procrustes(scores(fitted, train), final[train])[0]

    rows = np.concatenate([test for _, test in splits])
    found = np.vstack(list(parallel_map(held_out, splits, n_jobs=-1)))[rows.argsort()]
    shown = samples.take(np.sort(rows))
    return HeldOutScores(shown.rows.ids, shown.classes, shown.target, found)


def added_value(job: "Job", model: Workflow, evaluation: Evaluation) -> AddedValue | None:
    """A threshold or costs change no ranking, so all three are measured without."""
    if (table := _features(job)) is None or not table.schema.covariates:
        return None
    plain = job.fold_model(model, len(job.splits)).without_decision()

    def measured(model: Workflow, rows: Table) -> Evaluation:
        return run_folds(model, replace(job.samples, rows=rows), job.splits, job.seed, n_jobs=-1)

    both = job.measured or measured(plain, table)
    features = (
        measured(plain, table.features) if as_part(model.learner).takes_covariates else both.stage("learner")
    )
    alone = measured(Workflow(model.learner, after=[JoinCovariates()]), table.covariates)
    return AddedValue(_for_entries_of(alone, both), _for_entries_of(features, both), both.stage("scores"))


def _for_entries_of(found: Evaluation, other: Evaluation) -> Evaluation:
    """A learner's own held-out answers may be of other rows, or repeats, than those of the folds."""
    if np.array_equal(found.held_out.rows, rows := other.held_out.rows):
        return found
    known, first = np.unique(found.held_out.rows, return_index=True)
    answers = found.held_out.answers.take(first[np.searchsorted(known, rows)])
    return replace(found, held_out=other.held_out.with_answers(answers))


def batches(job: "Job", model: Workflow, evaluation: Evaluation) -> BatchFindings | None:
    samples, within = job.samples, None
    if samples.batches is None:
        return None
    if evaluation.holds_out_batches:
        splits = samples.splitter().mixed(_WITHIN_FOLDS, stream(job.seed))
        with suppress(SiftvoteError):  # A class may have no subject to spare. The fit is not lost to that.
            within = run_folds(job.fold_model(model, 2 * len(splits)), samples, splits, job.seed, n_jobs=-1)
    steps = list(filter(is_fitted, parts_of(model, BatchStep)))
    if not is_fitted(model):  # What a fit on all samples would do, for the plots.
        planned = batch_step(job, job.builder(str(job.recipe)))
        steps = [step.fit(as_table(samples.rows).features, samples.y) for step in planned]
    for step in steps:  # Failed rows are named here, and not in every fold.
        step.check_new(as_table(samples.rows).features, force=True)
    return BatchFindings(
        evaluation, within, *((steps[0].adjustment_, steps[0].scores_) if steps else (None, {}))
    )


def subgroups(job: "Job", model: Workflow, evaluation: Evaluation) -> Subgroups | None:
    data = job.data if job.test is None else job.test
    columns = {name: data.X[name] for name in data.reading.covariates if is_grouping(data.X[name])}
    tables = {name: by_group(evaluation, level_names(column)) for name, column in columns.items()}
    return Subgroups(pd.concat(tables, names=["covariate"]).reset_index(0)) if tables else None


def shift(job: "Job", model: Workflow, evaluation: Evaluation) -> Shift | None:
    if job.test is None:
        return None
    checks = model.checks_
    if not (checks or job.is_locked):
        checks = row_checks(model, describing_rows(model, job.samples, job.seed), evaluation)
    familiarity = next((one for one in checks if isinstance(one, Familiarity)), None)
    profile = next((one for one in checks if isinstance(one, ColumnProfile)), None)
    return None if familiarity is None else Shift.of(model, job.test.to_rows(), familiarity, profile)


#: These look at the training samples, which a locked model does not have.
OF_TRAINING = (markers, component_scores, added_value, batches)
OF_ANY = (layers, subgroups, shift)
