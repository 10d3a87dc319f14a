"""Held-out probabilities, from which thresholds and sets are learnt."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.checks.quantiles import Quantiles
from siftvote.data.roles import Roles
from siftvote.validation.after import Evidence
from siftvote.validation.predictions import Predictions
from siftvote.validation.results import Evaluation


@dataclass(eq=False)
class Scores:
    """Each row's probabilities, the position of its true class, its weight and its subject."""

    probabilities: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, found: Predictions, roles: Roles) -> "Scores":
        units = found.rows if roles.unit is None else roles.unit[found.rows]
        # A class that shares no block with another has nothing but its own weights.
        weights = found.compared().weights + 1e-9 * found.weights * found.blocks.any()
        return cls(found.probabilities, found.truth, weights, units)

    @classmethod
    def held_out(cls, evaluation: Evaluation) -> "Scores":
        return cls.of(evaluation.held_out, evaluation.roles)

    @classmethod
    def known(cls, evidence: Evidence) -> list["Scores"]:
        """The held-out scores, and the model's own of its training rows if it gives only a few values.

        A tree's leaves are not those of the trees in the folds, so a held-out cut-off may fall just on the
        wrong side of a large leaf. What fails on the training rows would fail on new ones too.
        """
        samples, held_out = evidence.samples, cls.of(evidence.held_out, evidence.samples.rows.roles)
        if evidence.ask is None or not held_out.has_few_values:
            return [held_out]
        own = Predictions.of(samples, np.arange(len(samples)), evidence.ask(samples.rows))
        return [held_out, cls.of(own, samples.rows.roles)]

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
