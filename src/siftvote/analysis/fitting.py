"""Fitting a recipe on all samples, with an honest figure beside it, and testing it on others."""

import time
from dataclasses import replace

from sklearn.base import BaseEstimator

from siftvote.analysis.data import rows_of
from siftvote.analysis.job import Job
from siftvote.analysis.prediction_table import Asked, prediction_table
from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import warn
from siftvote.decisions.operating_point import own_evaluation
from siftvote.design.findings import LighterFolds
from siftvote.estimators.nesting import fit_nested
from siftvote.io.dataset import Dataset
from siftvote.recipes.registry import entry_of
from siftvote.report.views.data import Unlabelled
from siftvote.validation.evaluation import as_test_set, evaluate_fitted, refuse_shared_subjects
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import DEFAULT_FOLDS, draw_splits


def fit_and_evaluate(job: Job, model: BaseEstimator) -> Evaluation:
    """Fit `model` in place. A recipe that can judge itself does, unless folds or batches are given."""
    samples, evaluation = Samples.of([model], job.rows, job.data.y), None
    if job.folds is None and job.repeats == 1:
        evaluation = own_evaluation(model, samples, job.seed)
        if evaluation is None and entry_of(str(job.recipe)).own_validation:
            evaluation = _fit_with_lighter_folds(job, model, samples)
    if evaluation is None:
        evaluation = job.cross_validate(model, importance=True)
        fit_nested(model, samples.rows, samples.y)
    equip(job, model, evaluation)
    return evaluation


def equip(job: Job, model: BaseEstimator, evaluation: Evaluation) -> None:
    """Give the final model all that it needs to meet new files."""
    model.reading_, model.companions_ = job.data.reading, []
    for addition in job.additions:
        addition.equip(model, evaluation)


def _fit_with_lighter_folds(job: Job, model: BaseEstimator, samples: Samples) -> Evaluation:
    """For a costly recipe that would have judged itself, were it not for the study's design."""
    n_folds = len(draw_splits(samples, DEFAULT_FOLDS, 1, job.seed))
    light = job.fold_model(fit_nested(model, samples.rows, samples.y), n_folds)
    full = model.get_params()
    numbers = {name: one for name, one in light.get_params().items() if isinstance(one, int | float)}
    if changed := {name.rpartition("__")[2]: one for name, one in numbers.items() if one != full[name]}:
        job.results.append(LighterFolds(changed))
    return job.cross_validate(light, importance=True)


def predict_unlabelled(job: Job, model: BaseEstimator) -> None:
    if job.data.unlabelled is not None:
        try:
            job.results.append(Unlabelled(prediction_table(model, job.data.unlabelled, Asked())))
        except SiftvoteError as error:  # The run's work must not be lost to these rows.
            warn(f"The unlabelled rows have no predictions: {error}")


def evaluate_on(job: Job, model: BaseEstimator, test: Dataset, *, is_fitted: bool) -> Evaluation:
    """`model` on a test set. It is first fitted in place on the job's data, unless it `is_fitted`."""
    samples, start = Samples.of([model], job.rows, job.data.y), time.perf_counter()
    new = as_test_set(rows_of(test), test.y, samples.classes)
    refuse_shared_subjects(samples.subjects, new.subjects)
    if not is_fitted:
        fit_nested(model, samples.rows, samples.y)
    job.test = test
    evaluation = evaluate_fitted(model, new, samples.prior(), job.seed, time.perf_counter() - start)
    return replace(evaluation, notes=test.warnings)
