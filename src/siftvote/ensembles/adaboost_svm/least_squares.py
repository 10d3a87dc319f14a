"""Suykens and Vandewalle's least-squares SVM, each class against the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from siftvote.core.storable import storable
from siftvote.learners.svm.kernels import Kernel

# Time grows with the cube of the rows, and every row stays in the model.
MAX_ROWS = 3000


@storable
@dataclass(eq=False)
class LeastSquaresMachines:
    """Stands in for `Machines` in boosting. Its methods take squared distances, as (rows, new rows)."""

    kernel: Kernel
    support: np.ndarray
    coefficients: np.ndarray

    def _outputs(self, distances: np.ndarray) -> np.ndarray:
        return _similarities(distances[self.support], self.kernel).T @ self.coefficients

    def tally(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Outputs, and margins over the strongest rival, each as (new rows, classes)."""
        outputs = self._outputs(distances)
        second, first = np.sort(outputs, axis=1)[:, -2:, None].swapaxes(0, 1)
        return outputs, outputs - np.where(outputs == first, second, first)


def _similarities(distances: np.ndarray, kernel: Kernel) -> np.ndarray:
    # The constant stands in for each machine's bias.
    return np.exp(-kernel.gamma * distances) + 1


def fit_least_squares(
    distances: np.ndarray, codes: np.ndarray, n_classes: int, costs: np.ndarray, kernel: Kernel
) -> tuple[LeastSquaresMachines, np.ndarray]:
    """The machines, from one linear system for all classes, and what they predict for the training rows."""
    system, targets = _similarities(distances, kernel), np.eye(n_classes)[codes]
    ridge = 1 / np.clip(costs, 1e-12, 1e8)
    system[np.diag_indices_from(system)] += ridge
    coefficients = cho_solve(cho_factor(system.T, overwrite_a=True, check_finite=False), targets)
    outputs = targets - ridge[:, None] * coefficients
    return LeastSquaresMachines(kernel, np.arange(len(codes)), coefficients), outputs.argmax(axis=1)
