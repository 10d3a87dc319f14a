"""Kernel functions, as a transform of a base matrix: squared distances for RBF, dot products otherwise."""

from dataclasses import dataclass

import numpy as np

from siftvote.core.jit import ORDERED_MATH, kernel
from siftvote.core.storable import storable
from siftvote.learners.svm.lanes import decay

KERNELS = ("rbf", "linear", "poly")
RBF, POLY = KERNELS.index("rbf"), KERNELS.index("poly")
Formula = tuple[int, float, int, float]


@kernel(fastmath=ORDERED_MATH)
def apply_formula(values: np.ndarray, formula: Formula) -> None:
    """Turn base values into kernel values in place.

    RBF gives K - 1, which keeps its digits at tiny gamma. An SVM's coefficients sum to 0, so its
    decisions are the same.
    """
    kind, gamma, degree, coef0 = formula
    if kind == RBF:
        rate = values.dtype.type(gamma)
        for t in range(len(values)):
            values[t] = decay(rate * values[t])
    elif kind == POLY:
        for t in range(len(values)):
            values[t] = (gamma * values[t] + coef0) ** degree


@kernel
def _dots_to_distances(dots: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    for i in range(dots.shape[0]):
        for j in range(dots.shape[1]):
            dots[i, j] = max(left[i] + right[j] - 2 * dots[i, j], 0.0)


def squared_distances(A: np.ndarray, B: np.ndarray | None = None) -> np.ndarray:
    """Between the rows of A and of B (or A again). Centre both first, or large offsets cost digits."""
    if B is None:
        dots = A @ A.T
        left = right = dots.diagonal().copy()
    else:
        dots = A @ B.T
        left, right = np.vecdot(A, A), np.vecdot(B, B)
    _dots_to_distances(dots, left, right)
    return dots


@storable
@dataclass(frozen=True)
class Kernel:
    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def formula(self) -> Formula:
        return KERNELS.index(self.name), float(self.gamma), int(self.degree), float(self.coef0)

    def base(self, A: np.ndarray, B: np.ndarray | None = None) -> np.ndarray:
        """The part that does not depend on gamma, and so can be shared between fits."""
        if self.name == "rbf":
            return squared_distances(A, B)
        return A @ (A if B is None else B).T
