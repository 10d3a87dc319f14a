"""Partial least squares from cross-products, for all inner folds and the whole table at once."""

import numpy as np

from siftvote.core.jit import FAST_MATH, kernel
from siftvote.core.parallel import check_stop

MAX_PRODUCT_SIZE = 800  # Beyond this, two passes over the table per component cost less than its square.


class Components:
    """PLS by the kernel algorithm of Dayal and MacGregor (1997), with weighted rows.

    Fit k leaves out the rows of fold k, and the last fit has every row. In a wide table, a direction is held
    as amounts of the rows followed by its products with them, so that one Gram matrix serves all fits, with
    one pass over it per component.

    Attributes
    ----------
    weights, rotations, loadings : array of shape (fits, components, size); see `in_columns`.
    target_loadings : array of shape (fits, components, targets).
    variances : array of shape (fits, components), of the scores; 0 once nothing is left to explain.
    means : array of shape (fits, targets).
    """

    def __init__(
        self,
        rows: np.ndarray,
        targets: np.ndarray,
        row_weights: np.ndarray,
        fold: np.ndarray,
        n_components: int,
    ) -> None:
        """`targets` is (targets, rows). With every `fold` at -1, there is only the last fit."""
        self._rows, self._targets = rows, targets
        kept = row_weights * (fold != np.arange(fold.max() + 2)[:, None])
        self.shares = kept / kept.sum(axis=1, keepdims=True)
        self.means = self.shares @ targets.T
        self._gram = self._covariances = None
        if len(rows) < min(rows.shape[1], MAX_PRODUCT_SIZE):
            self._gram = rows @ rows.T
        else:
            self._centres = self.shares @ rows
            if rows.shape[1] < min(MAX_PRODUCT_SIZE / 2, len(rows) / 2):
                self._covariances = self._fold_covariances(row_weights, fold)
        self._size = rows.shape[1] if self._gram is None else len(rows)
        self._extract(n_components)

    def _fold_covariances(self, row_weights: np.ndarray, fold: np.ndarray) -> np.ndarray:
        size, row_weights = self._rows.shape[1], row_weights / row_weights[0]
        weighted = self._rows * np.sqrt(row_weights)[:, None] if np.ptp(row_weights) else self._rows
        products = np.zeros((len(self.shares), size, size))
        for k in range(fold.min(), fold.max() + 1):
            part = weighted.compress(fold == k, axis=0)
            products[k] = part.T @ part
        kept = np.ones((len(products), len(products)))
        np.fill_diagonal(kept[:-1], 0)
        kept /= (kept @ np.bincount(fold % len(kept), row_weights, len(kept)))[:, None]
        return np.tensordot(kept, products, 1) - self._centres[:, :, None] * self._centres[:, None]

    def _from_rows(self, amounts: np.ndarray) -> np.ndarray:
        """The directions that are these sums of the rows."""
        if self._gram is None:
            return _times(amounts, self._rows)
        return np.concatenate([amounts, _times(amounts, self._gram)], axis=-1)

    def _inner(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The inner products of each fit's directions."""
        return first[..., -self._size :] @ second[..., : self._size].mT

    def _covariance_times(self, directions: np.ndarray) -> np.ndarray:
        if self._covariances is not None:
            return directions @ self._covariances
        scores = _times(directions, self._rows.T) if self._gram is None else directions[..., self._size :]
        return self._from_rows(self.shares[:, None] * (scores - scores @ self.shares[:, :, None]))

    def _extract(self, n_components: int) -> None:
        cross = self._from_rows(self.shares[:, None] * (self._targets - self.means[..., None]))
        n_fits, n_targets, size = cross.shape
        self.weights, self.rotations, self.loadings = np.zeros((3, n_fits, n_components, size))
        self.target_loadings = np.zeros((n_fits, n_components, n_targets))
        self.variances = np.zeros((n_fits, n_components))
        found = (self.weights, self.rotations, self.loadings, self.target_loadings, self.variances)
        negligible = np.empty(n_fits)
        for a in range(n_components):
            check_stop()
            weight = cross
            if n_targets > 1:
                weight = np.linalg.eigh(self._inner(cross, cross))[1][:, None, :, -1] @ cross
            _rotate(found, a, weight, negligible, self._size)
            _deflate(found, a, self._covariance_times(self.rotations[:, a, None]), cross, self._size)

    def scores(self, fit: int, rows: np.ndarray) -> np.ndarray:
        """These rows' scores in one fit, as (components, rows)."""
        if self._gram is None:
            return self.rotations[fit] @ (self._rows[rows] - self._centres[fit]).T
        products = self.rotations[fit, :, self._size :]
        return products[:, rows] - (products @ self.shares[fit])[:, None]

    def in_columns(self, directions: np.ndarray) -> np.ndarray:
        """Directions with one number per column of the table."""
        return directions if self._gram is None else directions[..., : self._size] @ self._rows


@kernel(inline="always")
def _dot(first: np.ndarray, second: np.ndarray, size: int) -> float:
    """`Components._inner` of two directions."""
    total, last = 0.0, first[len(first) - size :]
    for j in range(size):
        total += last[j] * second[j]
    return total


@kernel(fastmath=FAST_MATH)
def _rotate(found: tuple, a: int, weight: np.ndarray, negligible: np.ndarray, size: int) -> None:
    """Fill each fit's weights and rotations of component `a`. The first sets what is `negligible`."""
    weights, rotations, loadings = found[:3]
    for k in range(len(weights)):
        strength = _dot(weight[k, 0], weight[k, 0], size)
        negligible[k] = negligible[k] if a else 1e-14 * strength + 1e-300
        factor, rotation = 1 / np.sqrt(strength) if strength > negligible[k] else 0.0, rotations[k, a]
        for j in range(len(rotation)):
            rotation[j] = weights[k, a, j] = factor * weight[k, 0, j]
        for b in range(a):
            overlap, earlier = _dot(weights[k, a], loadings[k, b], size), rotations[k, b]
            for j in range(len(rotation)):
                rotation[j] -= overlap * earlier[j]


@kernel(fastmath=FAST_MATH)
def _deflate(found: tuple, a: int, spread: np.ndarray, cross: np.ndarray, size: int) -> None:
    """Finish component `a` from the covariances times its rotations, and take it out of `cross`."""
    _, rotations, loadings, target_loadings, variances = found
    for k in range(len(cross)):
        variances[k, a] = _dot(rotations[k, a], spread[k, 0], size)
        factor = 1 / variances[k, a] if variances[k, a] > 0 else 0.0
        for j in range(cross.shape[2]):
            loadings[k, a, j] = factor * spread[k, 0, j]
        for target in range(cross.shape[1]):
            target_loadings[k, a, target] = loading = factor * _dot(rotations[k, a], cross[k, target], size)
            for j in range(cross.shape[2]):
                cross[k, target, j] -= loading * spread[k, 0, j]


def _times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stack @ matrix` in one pass over the matrix."""
    return (matrix.T @ stack.reshape(-1, stack.shape[-1]).T).T.reshape(*stack.shape[:-1], -1)
