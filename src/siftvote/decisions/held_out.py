"""Held-out probabilities, from which thresholds and sets are learnt."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from siftvote.decisions.quantiles import Quantiles
from siftvote.estimators.nesting import probabilities_nested
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples


@dataclass(eq=False)
class Scores:
    """Each row's probabilities, the position of its true class, its weight and its subject."""

    probabilities: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    units: np.ndarray

    @classmethod
    def held_out(cls, evaluation: Evaluation) -> "Scores":
        found, units = evaluation.held_out, evaluation.roles.unit
        return cls(
            found.probabilities,
            found.truth,
            found.weights,
            found.rows if units is None else units[found.rows],
        )

    @property
    def class_shares(self) -> np.ndarray:
        sizes = np.maximum(np.bincount(self.truth, self.weights, self.probabilities.shape[1]), 1e-9)
        return sizes / sizes.sum()

    @property
    def has_few_values(self) -> bool:
        """Whether many rows share a score, as those in one leaf of a tree do."""
        return 2 * len(pd.unique(self.probabilities[:, 0])) <= len(self.truth)

    def take(self, rows: np.ndarray) -> "Scores":
        return Scores(*(values[rows] for values in vars(self).values()))

    def quantiles(self, values: np.ndarray, rows: np.ndarray) -> Quantiles:
        return Quantiles.of(values[rows], self.weights[rows], self.units[rows])

    def with_training_rows(self, fitted: BaseEstimator, samples: Samples) -> list["Scores"]:
        """These, and the fitted model's own scores of its training rows if it gives only a few values.

        A tree's leaves are not those of the trees in the folds, so a held-out cut-off may fall just on the
        wrong side of a large leaf. What fails on the training rows would fail on new ones too.
        """
        if not self.has_few_values:
            return [self]
        units = np.arange(len(samples)) if samples.rows.roles.unit is None else samples.rows.roles.unit
        own = probabilities_nested(fitted, samples.rows, samples.classes)
        return [self, Scores(own, samples.target, samples.rows.weights, units)]
