"""A linear SVM on columns scaled from 0 to 1, with probabilities."""

from typing import Any

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import calibrate
from siftvote.core.storable import storable
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier, WithoutGroups
from siftvote.learners.svm.classifier import SVM
from siftvote.learners.weights import counted_rows
from siftvote.preprocessing.preparation import Preparation


@storable
class LinearSVM(WithoutGroups, TableClassifier):
    """`SVM(kernel="linear")` as the genetic recipes use it.

    Probabilities are a softmax of its decisions, as sharp as best fits the training rows. Platt's softened
    targets keep them from 0 and 1 where those rows are separable.
    """

    preparation_: Preparation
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

    def _scores(self, table: Table) -> np.ndarray:
        scores = self.svm_.decision_function(self.preparation_.transform_table(table))
        return scores if scores.ndim == 2 else np.column_stack([np.zeros(len(scores)), scores])

    def predict_proba(self, X: Any) -> np.ndarray:
        table = self._read_table(X)
        probabilities = np.zeros((len(table), len(self.classes_)))
        probabilities[:, self.svm_.classes_] = softmax(self.sharpness_ * self._scores(table), axis=1)
        return probabilities

    def describe(self) -> str:
        return f"a linear support vector machine (C = {self.C:g})"
