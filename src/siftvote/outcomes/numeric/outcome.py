"""A measurement as an outcome."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor

from siftvote.core.errors import SiftvoteError
from siftvote.core.labels import encode_numbers
from siftvote.core.storable import storable
from siftvote.data.table import as_table
from siftvote.estimators.answers import Answers
from siftvote.learners.linear.families import GaussianFamily
from siftvote.outcomes.numeric.evaluation import MEASURES, Estimates, NumberEvaluation
from siftvote.outcomes.numeric.ranges import Ranges
from siftvote.validation.after import Check, Evidence
from siftvote.validation.outcome import Outcome
from siftvote.validation.samples import Samples


@storable
class Numbers(Outcome):
    """A target holds the numbers themselves."""

    kind, noun, link_words = "numeric", "numeric target", "linear regression"
    predictions_type, evaluation_type, measures = Estimates, NumberEvaluation, MEASURES
    ranking_metric, comparing_metric, merit_words = "r2", "rmse", "R²"
    needs_level = True

    @classmethod
    def suits(cls, model: BaseEstimator) -> bool:
        return is_regressor(model)

    def encode(self, y: ArrayLike, n_rows: int) -> np.ndarray:
        numbers = encode_numbers(y, n_rows)
        if not np.ptp(numbers):
            raise SiftvoteError(f"The target is {numbers[0]:g} in every row, so there is nothing to predict.")
        return numbers

    def strata(self, target: np.ndarray) -> np.ndarray:
        return self.family(target).strata

    def prior(self, target: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.array([np.average(target, weights=weights)])

    def merits(self, answers: Answers, target: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return -((answers.predicted - target[rows]) ** 2) / target.var()

    def family(self, target: np.ndarray) -> GaussianFamily:
        return GaussianFamily(target)

    def markers(self, samples: Samples, positive: object, prepare: dict[str, Any]) -> object:
        from siftvote.outcomes.numeric.markers import number_markers

        used = samples.take(np.flatnonzero(samples.rows.weights))
        return number_markers(as_table(used.rows), used.target, used.strata, prepare)

    def checks(self, evidence: Evidence) -> list[Check]:
        return [Ranges.learn(evidence)]
