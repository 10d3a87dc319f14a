"""The tests of single features, and what a panel needs to go to the lab."""

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.analysis.additions import Addition
from siftvote.analysis.models import input_kind
from siftvote.estimators.base import TableEstimator
from siftvote.estimators.parts import parts_of
from siftvote.markers.finding import find_markers
from siftvote.validation.results import Evaluation


class MarkerTests(Addition):
    place = -10

    def results(self, model: BaseEstimator, evaluation: Evaluation) -> list[object]:
        job, covariates = self.job, self.job.data.reading.covariates
        if job.fitted is None or input_kind(job.data) != "table" or len(covariates) == np.shape(job.rows)[1]:
            return []
        options = {"covariates": covariates, "positive": job.positive, "prepare": job.model_options.prepare}
        return [find_markers(job.rows, job.data.y, **options)]

    def equip(self, fitted: BaseEstimator, evaluation: Evaluation) -> None:
        """What a study puts around a recipe works column by column, so it needs no more than the recipe."""
        recipe = parts_of(fitted, type(self.job.unwrapped[self.job.recipe]))[:1]
        if recipe and isinstance(recipe[0], TableEstimator) and (needed := recipe[0].needed_) is not None:
            fitted.needed_, fitted.reading_ = needed, fitted.reading_.select(needed)
