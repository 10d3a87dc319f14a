"""Held-out predictions."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from siftvote.estimators.answers import Answers

if TYPE_CHECKING:
    from siftvote.validation.samples import Samples


@dataclass(eq=False)
class Predictions:
    """Held-out `Answers`, one entry per row and repeat. Each outcome has a subclass.

    `truth` is the rows' target, `priors` are each fold's `Samples.prior`, and `costs` the model's.
    Entries are to be compared only within their `blocks`, which are codes from 0: see `compared`.
    """

    rows: np.ndarray
    repeats: np.ndarray
    folds: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    scores: np.ndarray
    priors: np.ndarray
    weights: np.ndarray
    blocks: np.ndarray
    costs: np.ndarray | None = None

    @classmethod
    def of(cls, samples: "Samples", rows: np.ndarray, answers: Answers) -> Self:
        """The answers for some `rows` of the samples, with no folds. A row's later answers are repeats."""
        repeats = pd.Series(rows).groupby(rows).cumcount().to_numpy()
        return cls(
            rows=rows,
            repeats=repeats,
            folds=np.zeros(len(rows), dtype=np.intp),
            truth=samples.target[rows],
            priors=samples.prior()[None],
            weights=samples.rows.weights[rows],
            blocks=samples.blocks[rows],
            **vars(answers),
        )

    @property
    def answers(self) -> Answers:
        return Answers(self.predicted, self.scores, self.probabilities)

    def with_answers(self, answers: Answers) -> Self:
        return replace(self, **vars(answers))

    def take(self, entries: np.ndarray) -> Self:
        per_entry = vars(self).keys() - {"priors", "costs"}
        return replace(self, **{name: getattr(self, name)[entries] for name in per_entry})

    def mean(self, values: np.ndarray) -> float:
        return float(values @ self.weights / self.weights.sum())  # Quicker than `np.average`.

    @property
    def together(self) -> np.ndarray:
        """Codes of the entries that share both a block and a fold, so that one model scored them all."""
        return pd.factorize(self.folds * (self.blocks.max() + 1) + self.blocks)[0]

    def compared(self) -> Self:
        """What every measure, interval and paired test is taken of.

        An outcome takes out here whatever a model could gain or lose by telling the blocks apart.
        """
        return self

    def pooled(self) -> Self:
        """The same entries as one block."""
        return replace(self, blocks=np.zeros_like(self.blocks))

    def baseline(self) -> Self:
        """The best that one answer for all rows of a block can do."""
        raise NotImplementedError


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and 0 where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)
