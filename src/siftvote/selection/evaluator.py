"""The protocol between the genetic search and whatever scores a subset of columns.

An `Evaluator` only holds parameters, so it can be cloned and saved. `bind` gives it the training rows and
returns a `Scorer`, which may precompute and cache what it likes: the search drops it when `fit` ends. The
rows hold the search's candidate columns only, so a very wide table arrives already narrowed.

>>> class Narrow(Evaluator):
...     def bind(self, rows, rng):
...         return NarrowScorer(rows)
>>> class NarrowScorer(Scorer):
...     def score(self, columns):
...         return 1 / len(columns)
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.parallel import check_stop, parallel_map
from siftvote.data.table import Table
from siftvote.selection.binned import Binned


@dataclass(eq=False)
class TrainingRows:
    """What a selector was fitted on. Labels are codes from 0, and every weight is above zero."""

    table: Table
    labels: np.ndarray
    n_jobs: int | None = None

    @cached_property
    def weights(self) -> np.ndarray:
        return self.table.weights

    @property
    def groups(self) -> np.ndarray | None:
        return self.table.roles.subject

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def binned(self) -> Binned:
        """The columns after MDL discretisation, shared by all who ask."""
        return Binned.of(self.table, self.labels, self.weights, self.n_jobs)

    def take(self, rows: np.ndarray) -> "TrainingRows":
        return TrainingRows(self.table.take(rows), self.labels[rows], self.n_jobs)

    def weighted(self) -> "TrainingRows":
        """Without the rows of weight zero."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    def select(self, columns: np.ndarray) -> "TrainingRows":
        """These columns, given as sorted positions."""
        if len(columns) == self.table.shape[1]:
            return self
        narrow = replace(self, table=self.table.select(columns))
        narrow.binned = self.binned.select(columns)
        return narrow


class Scorer:
    """Scores subsets of one table's columns. A subclass needs only `score`.

    With `n_jobs`, several threads call `score` at once.
    """

    #: The most subsets that a search scores unless told otherwise.
    default_evaluations = 600

    def __init__(self, rows: TrainingRows) -> None:
        self.rows = rows

    def score(self, columns: np.ndarray) -> float:
        """Higher is better. `columns` holds sorted positions, at least one; one subset has one score."""
        raise NotImplementedError

    def score_many(self, columns: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The scores of subsets laid end to end: subset i is `columns[starts[i]:starts[i + 1]]`."""

        def score(subset: np.ndarray) -> float:
            check_stop()
            return self.score(subset)

        subsets = [columns[start:stop] for start, stop in pairwise(starts)]
        return np.fromiter(parallel_map(score, subsets, n_jobs=self.rows.n_jobs), dtype=np.float64)

    def relevance(self) -> np.ndarray:
        """How promising each column is alone. The search tries the promising ones more often."""
        return self.rows.binned.relevance

    def completed(self, columns: np.ndarray, most: int) -> np.ndarray:
        """The search's best subset after any last step of the evaluator's own, in at most `most` columns."""
        return columns


class BatchScorer(Scorer):
    """A scorer that takes microseconds. A subclass needs only `score_many`."""

    default_evaluations = 4000

    def score(self, columns: np.ndarray) -> float:
        return float(self.score_many(np.array(columns, dtype=np.int64), np.array([0, len(columns)]))[0])


class IncrementalScorer(BatchScorer):
    """A scorer that can score all of a subset's neighbours for about the price of one."""

    def score_flips(self, columns: np.ndarray) -> np.ndarray:
        """For each column of the table, the score with it added to `columns`, or dropped from them."""
        raise NotImplementedError


class Evaluator(BaseEstimator):
    """The parameters of a way to score subsets. Mark a subclass `@storable` so that models can be saved."""

    def usable(self, rows: TrainingRows) -> np.ndarray:
        """False for each column that cannot raise any score. The search leaves those out."""
        return np.ones(rows.table.shape[1], dtype=bool)

    def bind(self, rows: TrainingRows, rng: np.random.Generator) -> Scorer:
        """A scorer for these rows. Draw folds, by `rows.groups`, and all else that is random from `rng`."""
        raise NotImplementedError

    def describe(self) -> str:
        """What it scores by, for the methods text."""
        return f"the evaluator {type(self).__name__}"
