"""Nearest neighbours, found by scikit-learn."""

import numpy as np

from siftvote.core.errors import check_count
from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier, WithoutGroups
from siftvote.learners.weights import counted_rows
from siftvote.preprocessing.preparation import Preparation

KD_TREE_COLUMNS = 20


@storable
class KNN(WithoutGroups, TableClassifier):
    """The nearest training rows vote with their weights. Numbers are scaled from 0 to 1 first.

    The model is the prepared training rows themselves, so sharing its file shares them.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of rows that vote.

    Examples
    --------
    >>> KNN(n_neighbors=1).fit([[0.0], [1.0], [5.0]], [0, 0, 1]).predict([[4.0]])
    array([1])
    """

    preparation_: Preparation
    codes_: np.ndarray
    weights_: np.ndarray
    rows_: np.ndarray
    step_attributes = ("preparation_",)

    def __init__(self, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    @staticmethod
    def new_preparation() -> Preparation:
        return Preparation(scale="range")

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        check_count("n_neighbors", self.n_neighbors)
        table, self.codes_, self.weights_ = counted_rows(table, codes)
        self.preparation_ = self.new_preparation().fit(table)
        self.rows_ = self.preparation_.transform(table)

    def predict_proba(self, X: Data) -> np.ndarray:
        """The neighbours' class shares, after one more neighbour that is spread evenly over the classes."""
        from sklearn.neighbors import NearestNeighbors

        table = self._read_table(X)
        n_neighbors, n_classes = min(self.n_neighbors, len(self.rows_)), len(self.classes_)
        # A tree, because the brute search breaks ties differently on different numbers of threads.
        algorithm = "kd_tree" if self.rows_.shape[1] <= KD_TREE_COLUMNS else "ball_tree"
        search = NearestNeighbors(n_neighbors=n_neighbors, algorithm=algorithm).fit(self.rows_)
        nearest = search.kneighbors(self.preparation_.transform(table), return_distance=False)
        tally = np.zeros((len(table), n_classes))
        np.add.at(tally, (np.arange(len(table))[:, None], self.codes_[nearest]), self.weights_[nearest])
        shares = tally / tally.sum(axis=1, keepdims=True)
        return (shares * n_neighbors + 1 / n_classes) / (n_neighbors + 1)

    def describe(self) -> str:
        return f"a vote of the {self.n_neighbors} nearest neighbours"
