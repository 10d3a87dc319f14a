"""A single support vector machine."""

from typing import Any

import numpy as np

from siftvote.core.errors import check_choice, check_count, check_positive
from siftvote.core.labels import ClassWeight, with_class_weights
from siftvote.core.storable import storable
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier, WithoutGroups
from siftvote.learners.svm.kernels import KERNELS, Kernel
from siftvote.learners.svm.machines import Machines, base_chunks, fit_machines, tally
from siftvote.learners.svm.pairs import worth_a_base
from siftvote.preprocessing.preparation import Preparation

# With fewer columns, a kernel row is quicker to compute than to look up.
_COLUMNS_FOR_A_BASE = 64


@storable
class SVM(WithoutGroups, TableClassifier):
    """A C-SVM that agrees with LIBSVM. Several classes go one against one.

    Blanks get the median and nominal columns are one-hot encoded, but nothing is scaled. It has no
    probabilities: `SVMEnsemble` has.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a row on the wrong side of the margin.
    gamma, degree, coef0, class_weight, tol, decision_function_shape
        As in scikit-learn's `SVC`.
    kernel : {"rbf", "linear", "poly"}, default="rbf"
        The kernel.
    max_iter : int, optional
        Stop each class pair after this many steps. By default it stops after ten million, with a warning.
    memory_mb : float
        The budget for kernel values. Rows that do not fit are computed on demand.

    Examples
    --------
    >>> SVM().fit([[0], [1], [4], [5]], ["low", "low", "high", "high"]).predict([[0.5]]).tolist()
    ['low']
    """

    preparation_: Preparation
    gamma_: float
    machines_: Machines
    centre_: np.ndarray
    support_: np.ndarray
    rows_: np.ndarray
    step_attributes = ("preparation_",)

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        kernel: str = "rbf",
        *,
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: ClassWeight = None,
        tol: float = 1e-3,
        decision_function_shape: str = "ovr",
        max_iter: int | None = None,
        memory_mb: float = 1024,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.tol = tol
        self.decision_function_shape = decision_function_shape
        self.max_iter = max_iter
        self.memory_mb = memory_mb

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        check_choice("kernel", self.kernel, KERNELS)
        check_choice("decision function shape", self.decision_function_shape, ("ovr", "ovo"))
        half_budget = int(check_positive("memory_mb", self.memory_mb) * 2**19)
        weights = table.weights
        self.preparation_ = Preparation(scale="none").fit_table(table)
        rows = self.preparation_.transform_table(table).values
        self.gamma_ = self._choose_gamma(rows, weights)
        kernel = Kernel(self.kernel, self.gamma_, check_count("degree", self.degree), self.coef0)
        # Centring on a rough median saves digits, and changes no decision unless the kernel is polynomial.
        some = np.sort(rows[:: 1 + len(rows) // 16], axis=0)
        self.centre_ = some[len(some) // 2] * (self.kernel != "poly")
        rows = rows - self.centre_
        is_base = rows.shape[1] >= _COLUMNS_FOR_A_BASE and worth_a_base(len(rows), half_budget)
        weights = with_class_weights(weights, self.class_weight, self.classes_, codes)
        self.machines_ = fit_machines(
            kernel.base(rows) if is_base else rows,
            codes,
            len(self.classes_),
            check_positive("C", self.C) * weights,
            kernel,
            is_base=is_base,
            tolerance=check_positive("tol", self.tol),
            max_steps=None if self.max_iter is None else check_count("max_iter", self.max_iter),
            cache_bytes=half_budget if is_base else 2 * half_budget,
        )
        self.support_ = self.machines_.support
        self.rows_ = rows[self.support_]
        self.machines_.support = np.arange(len(self.support_))

    def _choose_gamma(self, rows: np.ndarray, weights: np.ndarray) -> float:
        if not isinstance(self.gamma, str):
            return check_positive("gamma", self.gamma)
        check_choice("gamma", self.gamma, ("scale", "auto"))
        offsets = rows - np.average(rows.mean(axis=1), weights=weights)
        spread = np.average(np.einsum("ij,ij->i", offsets, offsets), weights=weights)
        return float(1 / spread if self.gamma == "scale" and spread > 0 else 1 / rows.shape[1])

    def _pair_decisions(self, X: Any) -> np.ndarray:
        table = self._read_table(X)
        new = self.preparation_.transform_table(table).values - self.centre_
        chunks = base_chunks(self.machines_.kernel, self.rows_, new, len(self.classes_))
        return np.hstack([self.machines_.decisions(base) for base in chunks])

    def _votes(self, X: Any) -> np.ndarray:
        return tally(self._pair_decisions(X), len(self.machines_.bias))[0]

    def class_scores(self, X: Any) -> np.ndarray:
        """Each class's decision value against its hardest rival."""
        return tally(self._pair_decisions(X), len(self.machines_.bias))[1]

    def decision_function(self, X: Any) -> np.ndarray:
        """Two classes: above 0 for the second. More: votes per class, or with "ovo" a value per pair."""
        if self.decision_function_shape == "ovr" and len(getattr(self, "classes_", ())) > 2:
            return self._votes(X)
        decisions = self._pair_decisions(X)
        return -decisions[0] if len(decisions) == 1 else decisions.T

    def predict(self, X: Any) -> np.ndarray:
        best = self._votes(X).argmax(axis=1)
        return self.classes_[best]

    def describe(self) -> str:
        return f"a support vector machine ({self.kernel} kernel, C = {self.C:g})"
