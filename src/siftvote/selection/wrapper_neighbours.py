"""The wrapper's scores for nearest neighbours, without refitting."""

from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.errors import check_count
from siftvote.core.jit import FAST_MATH, kernel
from siftvote.core.resampling import Split
from siftvote.learners.knn import KNN
from siftvote.selection.evaluator import Scorer, TrainingRows

# Past these, a search tree may beat trying every pair of rows, or the folds' copies take over 1 GB.
MAX_ROWS, MAX_CELLS = 10_000, 2**27


@kernel(fastmath=FAST_MATH)
def _votes(
    known: np.ndarray,
    new: np.ndarray,
    inputs: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    k: int,
    n_classes: int,
) -> np.ndarray:
    """For each new row, the weight of each class among its k nearest. Both tables are (inputs, rows)."""
    n_known = known.shape[1]
    votes = np.zeros((new.shape[1], n_classes))
    distances, least, nearest = np.empty(n_known), np.empty(k), np.zeros(k, np.int64)
    for row in range(len(votes)):
        for i in range(n_known):
            distances[i] = 0.0
        for j in inputs:
            column, value = known[j], new[j, row]
            for i in range(n_known):
                distances[i] += (column[i] - value) * (column[i] - value)
        for place in range(k):
            least[place] = np.inf
        for i in range(n_known):
            if distances[i] < least[k - 1]:
                place = k - 1
                while place and least[place - 1] > distances[i]:
                    least[place], nearest[place] = least[place - 1], nearest[place - 1]
                    place -= 1
                least[place], nearest[place] = distances[i], i
        for voter in nearest:
            votes[row, labels[voter]] += weights[voter]
    return votes


class _Fold(NamedTuple):
    known: np.ndarray
    new: np.ndarray
    source_columns: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    test: np.ndarray


class NeighboursScorer(Scorer):
    """Each fold is prepared once, column by column: a squared distance is a sum over columns."""

    @staticmethod
    def suits(estimator: BaseEstimator, rows: TrainingRows, splits: list[Split]) -> bool:
        table = rows.table
        width = np.maximum(table.schema.n_levels, 1).sum()
        if len(table) > MAX_ROWS or len(splits) * len(table) * width > MAX_CELLS:
            return False
        if type(estimator) is KNN:
            return True
        from sklearn.neighbors import KNeighborsClassifier

        # Other distances and votes, and tables that scikit-learn would refuse, are left to it.
        return (
            type(estimator) is KNeighborsClassifier
            and (estimator.metric == "euclidean" or (estimator.metric, estimator.p) == ("minkowski", 2))
            and estimator.metric_params is None
            and estimator.weights == "uniform"
            and check_count("n_neighbors", estimator.n_neighbors) <= min(len(train) for train, _ in splits)
            and not table.schema.levels
            and not np.isnan(table.values).any()
            and bool((rows.weights == 1).all())
        )

    def __init__(
        self,
        rows: TrainingRows,
        estimator: BaseEstimator,
        splits: list[Split],
        credit: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(rows)
        self.k, self.credit, self.folds = check_count("n_neighbors", estimator.n_neighbors), credit, []
        for train, test in splits:
            # The first of equally near rows wins, and in a sorted table those would be of one class.
            train, table, sources = rng.permutation(train), rows.table, np.arange(rows.table.shape[1])
            if type(estimator) is KNN:
                preparation = KNN.new_preparation().fit_table(table.take(train))
                table, sources = preparation.transform_table(table), preparation.source_columns_
            known, new = (np.ascontiguousarray(table.values[part].T) for part in (train, test))
            self.folds.append(_Fold(known, new, sources, rows.labels[train], rows.weights[train], test))

    def score(self, columns: np.ndarray) -> float:
        chosen, predicted = np.zeros(self.rows.table.shape[1], dtype=bool), np.empty_like(self.rows.labels)
        chosen[columns] = True
        n_classes = self.rows.n_classes
        for known, new, sources, labels, weights, test in self.folds:
            inputs, k = np.flatnonzero(chosen[sources]), min(self.k, len(labels))
            predicted[test] = _votes(known, new, inputs, labels, weights, k, n_classes).argmax(axis=1)
        return float(self.credit[predicted == self.rows.labels].sum() / self.credit.sum())
