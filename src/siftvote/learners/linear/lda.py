"""Linear discriminant analysis with a shrunk covariance."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.learners.linear.base import LinearClassifier, Plane
from siftvote.preprocessing.row_space import row_basis


@storable
class ShrunkLDA(LinearClassifier):
    """Linear discriminant analysis, with the covariance shrunk by a fixed share towards a sphere.

    Parameters
    ----------
    shrinkage : float, default=0.1
        From 0, the classes' pooled covariance, to 1, a sphere.
    scale : str, default="unit"
        How columns are scaled, as in `Preparation`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> ShrunkLDA().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    class_weight, log = None, False

    def __init__(self, shrinkage: float = 0.1, *, scale: str = "unit") -> None:
        self.shrinkage = shrinkage
        self.scale = scale

    def fit(self, X: Data, y: ArrayLike) -> Self:  # type: ignore[override]
        """Learn from the table `X` and its classes `y`."""
        return super().fit(X, y)

    def _fit_plane(self, table: Table, codes: np.ndarray) -> Plane:
        from sklearn.covariance import shrunk_covariance

        basis = row_basis(table.values) if table.shape[1] > len(table) else None
        rows = table.values if basis is None else table.values @ basis
        sizes, self.setting_ = np.bincount(codes), self.shrinkage
        means = (codes == np.arange(len(sizes))[:, None]) @ rows / sizes[:, None]
        within = rows - means[codes]
        covariance = shrunk_covariance(within.T @ within / len(rows), self.shrinkage)
        slopes = np.linalg.solve(covariance + 1e-10 * (rows.var() or 1) * np.eye(len(covariance)), means.T)
        intercepts = np.log(sizes / len(rows)) - np.einsum("kp,pk->k", means, slopes) / 2
        return slopes if basis is None else basis @ slopes, intercepts

    def describe(self) -> str:
        return f"linear discriminant analysis with a shrinkage of {self.shrinkage:g}"
