"""Held-out probabilities, from which thresholds and sets are learnt."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from siftvote.checks.quantiles import Quantiles
from siftvote.core.tallies import centred_within
from siftvote.data.roles import Roles
from siftvote.validation.after import Evidence
from siftvote.validation.predictions import Predictions
from siftvote.validation.results import Evaluation

_LEAST = 1e-9


@dataclass(eq=False)
class Scores:
    """Each row's probabilities, the position of its true class, its weight, its subject and its block."""

    probabilities: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    units: np.ndarray
    blocks: np.ndarray

    @classmethod
    def of(cls, found: Predictions, roles: Roles) -> "Scores":
        units = found.rows if roles.unit is None else roles.unit[found.rows]
        # A class that shares no block with another has nothing but its own weights.
        weights = found.compared().weights + 1e-9 * found.weights * found.blocks.any()
        return cls(found.probabilities, found.truth, weights, units, found.blocks)

    @classmethod
    def held_out(cls, evaluation: Evaluation) -> "Scores":
        return cls.of(evaluation.held_out, evaluation.roles)

    @classmethod
    def known(cls, evidence: Evidence) -> list["Scores"]:
        """The held-out scores, and the model's own of its training rows if there are blocks or few values.

        A tree's leaves are not those of the trees in the folds, so a held-out cut-off may fall just on the
        wrong side of a large leaf. A model that lacked a batch may be far less sure than the last one.
        What fails on the training rows would fail on new ones too.
        """
        samples, held_out = evidence.samples, cls.of(evidence.held_out, evidence.samples.rows.roles)
        if evidence.ask is None or not (held_out.has_few_values or held_out.blocks.any()):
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
        """Of these `rows` in a new block. `values` are a class's probabilities, or all minus them."""
        sign = -1 if (values < 0).any() else 1
        if self.blocks.any() and rows.any():
            odds = sign * logit(np.abs(values).clip(_LEAST, 1 - _LEAST))
            values = np.maximum(values, sign * expit(sign * (odds + self._allowance(odds, rows))))
        return Quantiles.of(values[rows], self.weights[rows], self.units[rows])

    def _allowance(self, odds: np.ndarray, rows: np.ndarray) -> float:
        """How much higher new blocks may lie than those of `rows`. It is 0 if blocks differ as by chance.

        That is their gap to the mean block, and one standard error of that mean. All classes are heard.
        """
        blocks = pd.factorize(self.blocks)[0]
        sizes, within = np.bincount(blocks), centred_within(np.column_stack([odds, rows]), blocks)
        slope = np.linalg.lstsq(within[:, 1:], within[:, 0])[0][0]
        rest, n_free = within[:, 0] - slope * within[:, 1], len(sizes) - 1
        levels = (odds - slope * rows) - (odds - slope * rows).mean() - rest
        by_chance = (n_free + np.sqrt(2 * n_free)) * (rest @ rest) / max(len(odds) - n_free - 2, 1)
        if not n_free or (excess := levels @ levels - by_chance) <= 0:
            return 0.0
        gap = -levels[rows] @ self.weights[rows] / (self.weights[rows].sum() or 1)
        return float(max(gap, 0) + np.sqrt(excess / (len(odds) - sizes @ sizes / len(odds)) / len(sizes)))
