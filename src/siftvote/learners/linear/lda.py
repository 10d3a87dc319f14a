"""Linear discriminant analysis with a shrunk covariance."""

import numpy as np

from siftvote.core.storable import storable
from siftvote.data.table import Table
from siftvote.estimators.base import WithoutGroups
from siftvote.learners.linear.base import LinearClassifier, Plane
from siftvote.learners.linear.families import Family
from siftvote.preprocessing.row_space import row_basis


@storable
class ShrunkLDA(WithoutGroups, LinearClassifier):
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

    def _fit_plane(self, table: Table, family: Family) -> Plane:
        from sklearn.covariance import shrunk_covariance

        codes = family.strata
        basis = row_basis(table.values) if table.shape[1] > len(table) else None
        rows = table.values if basis is None else table.values @ basis
        shares, self.setting_ = table.weights / table.weights.sum(), self.shrinkage
        priors = np.bincount(codes, shares)
        means = ((codes == np.arange(len(priors))[:, None]) * shares) @ rows / priors[:, None]
        within = (rows - means[codes]) * np.sqrt(shares)[:, None]
        covariance = shrunk_covariance(within.T @ within, self.shrinkage)
        slopes = np.linalg.solve(covariance + 1e-10 * (rows.var() or 1) * np.eye(len(covariance)), means.T)
        intercepts = np.log(priors) - np.einsum("kp,pk->k", means, slopes) / 2
        return slopes if basis is None else basis @ slopes, intercepts

    def describe(self) -> str:
        return f"linear discriminant analysis with a shrinkage of {self.shrinkage:g}"
