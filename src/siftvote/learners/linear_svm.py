"""A linear SVM on columns scaled from 0 to 1, with probabilities."""

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import calibrate
from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier, WithoutGroups
from siftvote.learners.linear.base import HasCoefficients
from siftvote.learners.svm.classifier import SVM
from siftvote.learners.weights import counted_rows
from siftvote.preprocessing.preparation import Preparation


@storable
class LinearSVM(HasCoefficients, WithoutGroups, TableClassifier):
    """`SVM(kernel="linear")` as the genetic recipes use it.

    Probabilities are a softmax of its decisions, as sharp as best fits the training rows. Platt's softened
    targets keep them from 0 and 1 where those rows are separable.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a row on the wrong side of the margin. Columns are scaled from 0 to 1.

    Attributes
    ----------
    coef_ : ndarray of shape (n_pairs, n_terms)
        In the data's own units, for each pair of classes, with the order and signs of scikit-learn's `SVC`.
    intercept_ : ndarray of shape (n_pairs,)

    Examples
    --------
    >>> LinearSVM(10).fit([[0], [1], [5], [6]], ["low", "low", "tall", "tall"]).coef_.round(2).tolist()
    [[0.5]]
    """

    svm_: SVM
    sharpness_: float
    step_attributes = ("preparation_",)

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        table, codes, weights = counted_rows(table, codes)
        self.preparation_ = Preparation(scale="range").fit_table(table)
        self.svm_ = SVM(self.C, kernel="linear")
        self.svm_.fit(self.preparation_.transform_table(table), codes, sample_weight=weights)

        truth = self.svm_.classes_.searchsorted(codes)
        self.sharpness_ = calibrate(self._scores(table), truth, weights, n_cases=weights.sum())[0]

    def _prepared_slopes(self) -> np.ndarray:
        svm = self.svm_
        # A linear kernel's decisions at each axis's unit vector, at the centre, and at the origin.
        dots = np.column_stack([svm.rows_, np.zeros(len(svm.rows_)), -svm.rows_ @ svm.centre_])
        decisions = svm.machines_.decisions(dots) * (-1 if len(svm.classes_) == 2 else 1)
        return np.column_stack([decisions[:, :-2] - decisions[:, [-2]], decisions[:, -1]])

    def _scores(self, table: Table) -> np.ndarray:
        scores = self.svm_.decision_function(self.preparation_.transform_table(table))
        return scores if scores.ndim == 2 else np.column_stack([np.zeros(len(scores)), scores])

    def predict_proba(self, X: Data) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        table = self._read_table(X)
        probabilities = np.zeros((len(table), len(self.classes_)))
        probabilities[:, self.svm_.classes_] = softmax(self.sharpness_ * self._scores(table), axis=1)
        return probabilities

    def describe(self) -> str:
        return f"a linear support vector machine (C = {self.C:g})"
