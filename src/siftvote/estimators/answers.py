"""What a model says of some rows, for any outcome, and what a learner says of rows that it held out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from siftvote.core.storable import storable
from siftvote.data.table import Table


@storable
@dataclass(eq=False)
class Answers:
    """One entry for each row.

    Attributes
    ----------
    predicted : a class's position, or a number.
    scores : (rows, outputs), by which rows are ranked: probabilities, decision values or the number itself.
    probabilities : (rows, classes). It has no columns where the outcome has no probabilities.
    """

    predicted: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def of_probabilities(cls, probabilities: np.ndarray) -> "Answers":
        return cls(probabilities.argmax(axis=1), probabilities, probabilities)

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "Answers":
        return cls(numbers, numbers[:, None], np.empty((len(numbers), 0)))

    def take(self, rows: np.ndarray | slice) -> "Answers":
        return Answers(self.predicted[rows], self.scores[rows], self.probabilities[rows])

    def with_rows(self, is_replaced: np.ndarray, others: "Answers") -> "Answers":
        if not is_replaced.any():
            return self
        places = np.where(
            is_replaced, len(is_replaced) + is_replaced.cumsum() - 1, np.arange(len(is_replaced))
        )
        return Answers.joined([self, others]).take(places)

    @classmethod
    def joined(cls, parts: list["Answers"]) -> "Answers":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(eq=False)
class HeldOut:
    """A learner's own answers for its training rows, each given without the row's subject.

    Attributes
    ----------
    rows : the position of each answer's row. Classes are in the order of the learner's `classes_`.
    method : how rows were held out, in words that follow "measured by".
    seconds : the time of each fit.
    is_corrected : whether these answers also chose the model, and were corrected for that.
    hardest : gives the rows that it most often got wrong, if it knows more than its answers show.
    stages : other answers for the same rows, as `Part.stages` names them.
    """

    rows: np.ndarray
    answers: Answers
    method: str
    seconds: np.ndarray
    is_corrected: bool = False
    notes: list[str] = field(default_factory=list)
    hardest: Callable[[], pd.DataFrame] | None = None
    stages: dict[str, Answers] = field(default_factory=dict)


class HeldOutModels(NamedTuple):
    """A learner's way to answer for altered copies of training rows, by parts that never saw those rows.

    `answer` takes the copies and their rows' positions. `folds` are the sets of rows to ask about.
    """

    answer: Callable[[Table, np.ndarray], Answers]
    folds: list[np.ndarray]


class StandIn(NamedTuple):
    """A quick model that takes a learner's place in a permutation test.

    `build(folds, blocks, rng)` does all that needs no target. What it returns maps a target, and the
    number of its classes, to the held-out answers for every row. Targets move only within `blocks`.
    """

    words: str
    build: Callable[[list[np.ndarray], np.ndarray, np.random.Generator], Callable[[np.ndarray, int], Answers]]
