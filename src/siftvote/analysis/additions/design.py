"""A study's design: quality controls, pairs, covariates, batches and subjects."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier

from siftvote.analysis.additions import Addition
from siftvote.analysis.models import input_kind
from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.resampling import Split
from siftvote.core.seeds import stream
from siftvote.data.table import Table, as_table
from siftvote.design.batches import METHODS, BatchAdjusted
from siftvote.design.corrections import corrected
from siftvote.design.covariates import WithCovariates
from siftvote.design.drift import MAX_RSD, DriftCorrection
from siftvote.design.findings import (
    AddedValue,
    BatchFindings,
    BySubject,
    Subgroups,
    Uncorrected,
    by_group,
    is_grouping,
    level_names,
)
from siftvote.design.pairs import PairCentring
from siftvote.design.subjects import SubjectDecisions
from siftvote.estimators.parts import is_fitted, parts_of, without_rule
from siftvote.io.dataset import Dataset
from siftvote.recipes.registry import Recipe, entry_of
from siftvote.validation.batch_splits import mixed_splits
from siftvote.validation.folds import run_folds, with_seeds
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import describe_splits, draw_splits

_WITHIN_FOLDS = 3


class Corrections(Addition):
    options = ("paired", "max_rsd")

    def correct(self, data: Dataset) -> Dataset:
        given = data
        if data.controls is not None:
            data = corrected(data, DriftCorrection.learn(data, self.given.get("max_rsd", MAX_RSD)))
        elif "max_rsd" in self.given:
            raise SiftvoteError("`max_rsd` is about the quality controls. Name their class with `qc`.")
        if self.given.get("paired"):
            if input_kind(data) != "table":
                raise SiftvoteError("A paired analysis takes a table with classes. Leave `paired` out.")
            data = corrected(data, PairCentring.learn(data))
        if data is not given:
            self.job.results.append(Uncorrected(given))
        return data


class Covariates(Addition):
    place = 10

    @property
    def names(self) -> list[str]:
        return self.job.data.reading.covariates if input_kind(self.job.data) == "table" else []

    def wraps(self, recipe: Recipe) -> bool:
        return bool(self.names) and not self.job.model_options.hands_covariates_to(recipe)

    def wrap(self, model: BaseEstimator) -> BaseEstimator:
        return WithCovariates(model, self.names, self.job.seed)

    def results(self, model: BaseEstimator, evaluation: Evaluation) -> list[object]:
        job = self.job
        if not self.names or len(self.names) == job.rows.shape[1]:
            return []
        samples = Samples.of([model], table := as_table(job.rows), job.data.y)
        splits = draw_splits(samples, job.cv, job.repeats, job.seed)
        is_covariate = table.schema.with_covariates(self.names).is_covariate
        scoring = without_rule(model)  # A threshold or costs change no ranking.
        is_measured = scoring is model and evaluation.method == describe_splits(samples, splits, job.repeats)
        model = job.fold_model(scoring, len(splits))

        def measured(model: BaseEstimator, rows: Table) -> Evaluation:
            return _measured(model, replace(samples, rows=rows), splits, job.seed)

        both = evaluation if is_measured else measured(model, table)
        features = measured(model, table.with_values(np.where(is_covariate, np.nan, table.values)))
        plain = WithCovariates(DummyClassifier(), self.names)
        covariates = measured(plain, table.select(np.flatnonzero(is_covariate)))
        return [AddedValue(covariates, features, both)]


class SubgroupFigures(Addition):
    place, suits_locked_models = 11, True

    def results(self, model: BaseEstimator, evaluation: Evaluation) -> list[object]:
        data = self.job.data if self.job.test is None else self.job.test
        columns = {name: data.X[name] for name in data.reading.covariates}
        tables = {
            name: by_group(evaluation, level_names(column))
            for name, column in columns.items()
            if is_grouping(column)
        }
        return [Subgroups(pd.concat(tables, names=["covariate"]).reset_index(0))] if tables else []


class Batches(Addition):
    options, place = ("adjust",), 20

    def wraps(self, recipe: Recipe) -> bool:
        method, is_table = self.given.get("adjust"), input_kind(self.job.data) == "table"
        check_choice("adjustment", method, (*METHODS, None))
        can_adjust = is_table and self.job.rows.roles.batch is not None
        if method not in (None, "none") and not can_adjust:
            raise SiftvoteError("`adjust` takes a table with classes and batches. Name those with `batch`.")
        # A tree's rules and SQL are meant for the raw values, so it is adjusted only on request.
        return can_adjust and method != "none" and (method is not None or recipe.preparation != "none")

    def wrap(self, model: BaseEstimator) -> BatchAdjusted:
        job = self.job
        return BatchAdjusted(
            model,
            self.given.get("adjust") or "auto",
            column=job.data.reading.batch,
            covariates=job.data.reading.covariates,
            study_batches=list(map(str, pd.unique(job.rows.roles.batch))),
            random_state=job.seed,
        )

    def results(self, model: BaseEstimator, evaluation: Evaluation) -> list[object]:
        job = self.job
        if job.rows.roles.batch is None:
            return []
        samples, within = Samples.of([model], job.rows, job.data.y), None
        if evaluation.holds_out_batches:
            splits = mixed_splits(samples, _WITHIN_FOLDS, stream(job.seed))
            within = _measured(job.fold_model(model, 2 * len(splits)), samples, splits, job.seed)
        fitted = next(filter(is_fitted, parts_of(model, BatchAdjusted)), None)
        if fitted is None and self.wraps(
            entry_of(str(job.recipe))
        ):  # What a fit on all samples would do, for the plots.
            fitted = samples.fit(self.wrap(DummyClassifier()))
        chosen = (None, {}) if fitted is None else (fitted.adjustment_, fitted.scores_)
        return [BatchFindings(evaluation, within, *chosen)]


class Subjects(Addition):
    place, suits_locked_models = 30, True

    def results(self, model: BaseEstimator, evaluation: Evaluation) -> list[object]:
        pooling = SubjectDecisions.suiting(evaluation)
        return [BySubject(pooling.evaluation(evaluation), pooling.by_vote)] if pooling else []

    def equip(self, fitted: BaseEstimator, evaluation: Evaluation) -> None:
        if pooling := SubjectDecisions.suiting(evaluation):
            fitted.companions_.append(pooling)


def _measured(model: BaseEstimator, samples: Samples, splits: list[Split], seed: int) -> Evaluation:
    return run_folds(with_seeds(model, seed), samples, splits, seed, n_jobs=-1)
