"""Ridge regression on class indicators with a Laplace kernel, whose metric can be learnt."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax

from siftvote.core.parallel import check_stop
from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier, WithoutGroups
from siftvote.learners.svm.kernels import squared_distances
from siftvote.learners.svm.machines import row_chunks


@storable
class KernelRidge(WithoutGroups, TableClassifier):
    """A candidate of the recipe auto. It takes complete, centred numbers, and is not calibrated.

    The kernel is `exp(-distance / (width * typical distance))`. Each of `n_rounds` stretches the space along
    the directions in which the last fit changes most, as a recursive feature machine does.
    """

    rows_: np.ndarray
    stretch_: np.ndarray
    bandwidth_: float
    coefficients_: np.ndarray
    means_: np.ndarray

    def __init__(self, ridge: float = 0.1, width: float = 1.0, n_rounds: int = 0) -> None:
        self.ridge = ridge
        self.width = width
        self.n_rounds = n_rounds

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        weights = (table.weights / table.weights.mean()).clip(min=1e-9)
        indicators = np.eye(len(self.classes_))[codes]
        self.means_ = weights @ indicators / weights.sum()
        self.rows_, self.stretch_ = table.values.copy(), np.empty((0, 0))
        for n_left in range(self.n_rounds, -1, -1):
            check_stop()
            distances = np.sqrt(squared_distances(self.rows_))
            self.bandwidth_ = self.width * float(distances.mean() or 1)
            kernel = np.exp(distances / -self.bandwidth_)
            system = kernel.copy()
            system.flat[:: len(system) + 1] += self.ridge / weights
            factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
            self.coefficients_ = cho_solve(factor, indicators - self.means_, check_finite=False)
            if n_left:
                distances[distances < 1e-6 * self.bandwidth_] = np.inf
                self.stretch_ = self._next_stretch(kernel / distances, weights)
                self.rows_ = table.values @ self.stretch_

    def _next_stretch(self, pulls: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The square root of the mean outer product of the fit's gradients."""
        products = np.zeros((self.rows_.shape[1],) * 2)
        for coefficients in self.coefficients_.T[len(self.classes_) == 2 :]:
            gradients = pulls @ (coefficients[:, None] * self.rows_)
            gradients -= (pulls @ coefficients)[:, None] * self.rows_
            products += gradients.T * weights @ gradients
        if self.stretch_.size:
            products = self.stretch_ @ products @ self.stretch_.T
        strengths, directions = np.linalg.eigh(products)
        return directions * np.sqrt(strengths.clip(min=0) / (strengths[-1] or 1))

    def class_scores(self, X: Data) -> np.ndarray:
        """Each class's fitted indicator."""
        new = self._read_table(X).values
        new = new @ self.stretch_ if self.stretch_.size else new
        chunks = row_chunks(len(new), len(self.rows_), len(self.classes_))
        distances = (np.sqrt(squared_distances(new[chunk], self.rows_)) for chunk in chunks)
        return self.means_ + np.vstack([np.exp(d / -self.bandwidth_) @ self.coefficients_ for d in distances])

    def predict_proba(self, X: Data) -> np.ndarray:
        return softmax(self.class_scores(X), axis=1)
