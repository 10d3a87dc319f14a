"""Fitting a workflow on all samples, with an honest figure beside it, and testing it on others."""

import time
from dataclasses import replace
from typing import Any, cast

from sklearn.base import clone
from sklearn.utils import get_tags

from siftvote.analysis.job import Job
from siftvote.analysis.prediction_table import prediction_table
from siftvote.checks.record import TrainingRecord, row_hashes
from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import warn
from siftvote.data.table import Table
from siftvote.design.findings import LighterFolds
from siftvote.estimators.parts import as_part
from siftvote.io.dataset import Dataset
from siftvote.report.views.data import Unlabelled
from siftvote.validation.evaluation import as_test_set, evaluate_fitted, refuse_shared_subjects
from siftvote.validation.outcome import Asked
from siftvote.validation.permutation import PermutationResult, default_test, shuffle_test
from siftvote.validation.results import Evaluation
from siftvote.workflow.validating import describing_rows, feature_levels, judged_by_itself, row_checks
from siftvote.workflow.workflow import Workflow


def fit_and_evaluate(job: Job, model: Workflow) -> Evaluation:
    """Fit `model` in place. A learner that can judge itself does, unless folds or batches are given."""
    samples, splits = job.samples, job.splits
    model.fit_learner(samples)
    if job.has_usual_folds and model.judges_itself(samples):
        job.measured = evaluation = judged_by_itself(model, samples, splits, job.seed)
    elif job.has_usual_folds and (learner := as_part(model.learner_)).has_held_out:
        # A costly learner, which would have needed no folds but for the study's design.
        job.results.append(LighterFolds(learner.lighter(1 / len(splits))))
        evaluation = job.cross_validate(job.fold_model(model, len(splits)))
    else:
        evaluation = job.cross_validate(clone(model))
    finish(job, model, evaluation)
    return evaluation


def finish(job: Job, model: Workflow, evaluation: Evaluation) -> None:
    """The final model's after-steps and checks learn from the held-out answers that judged it."""
    samples, some = job.samples, describing_rows(model, job.samples, job.seed)
    model.fit_after(samples, evaluation.stage("learner").held_out)
    checks = row_checks(model, some, evaluation)
    hashes = row_hashes(some.rows, checks[0])
    record = TrainingRecord.learn(samples, hashes, job.data.checksum, job.recipe, job.positive)
    model.fit_checks(
        samples, evaluation.held_out, job.positive, [*checks, *feature_levels(model, some), record]
    )


def select(job: Job, resamples: int) -> None:
    from siftvote.validation.stability import PANEL_SIZES, panel_stability

    if not isinstance(job.samples.rows, Table):
        raise SiftvoteError("select takes a table. For images, fit draws the filters it selects.")
    job.fitted = model = job.workflow("panel")
    splits, panel = job.splits, cast(Any, model.fit_learner(job.samples).learner_)

    def around(panel: object, is_whole: bool) -> Workflow:
        return clone(model).set_params(learner=panel, after=model.after if is_whole else ())

    found = panel_stability(panel, around, job.samples, splits, PANEL_SIZES, resamples, job.seed)
    job.measured = found.evaluation
    finish(job, model, found.evaluation)
    job.results.append(found)
    job.report(model, found.evaluation)
    predict_unlabelled(job, model)


def permuted(job: Job, model: Workflow, n_permutations: int, early_stop: bool = True) -> PermutationResult:
    tested = clone(model) if job.metric == "cost" else model.without_decision()  # Others need no threshold.
    if not (tested.before or tested.after):
        tested = tested.learner
    how = {"metric": job.metric, "cv": job.folds, "n_repeats": job.repeats, "early_stop": early_stop}
    return shuffle_test(tested, job.samples, n_permutations, job.seed, **how)


def quickly_permuted(job: Job, model: Workflow) -> PermutationResult | None:
    """The test that `fit` runs unasked. A fit that holds more fits would make it slow."""
    tested = model.without_decision()
    is_slow = tested.after or any(get_tags(step).target_tags.required for step in tested.before)
    is_quick = isinstance(job.samples.rows, Table) and not is_slow
    return default_test(tested, job.samples, job.seed, job.builder(str(job.recipe)).shuffled_cells * is_quick)


def predict_unlabelled(job: Job, model: Workflow) -> None:
    if job.data.unlabelled is not None:
        try:
            job.results.append(Unlabelled(prediction_table(model, job.data.unlabelled, Asked())))
        except SiftvoteError as error:  # The run's work must not be lost to these rows.
            warn(f"The unlabelled rows have no predictions: {error}")


def evaluate_on(job: Job, model: Workflow, test: Dataset, *, is_fitted: bool) -> Evaluation:
    """`model` on a test set. It is first fitted in place on the job's data, unless it `is_fitted`."""
    samples, start = job.samples, time.perf_counter()
    new = as_test_set(test.to_rows(), test.y, job.outcome)
    refuse_shared_subjects(samples.subjects, new.subjects)
    if not is_fitted:
        model.fit(samples.rows, samples.y)
    job.test = test
    evaluation = evaluate_fitted(model, new, samples.prior(), job.seed, time.perf_counter() - start)
    return replace(evaluation, notes=test.warnings)
