"""Partial least squares from cross-products, for all inner folds and the whole table at once."""

import numpy as np

from siftvote.core.parallel import check_stop

MAX_PRODUCT_SIZE = 800  # Beyond this, two passes over the table per component cost less than its square.


class Components:
    """PLS by the kernel algorithm of Dayal and MacGregor (1997), with weighted rows.

    Fit k leaves out the rows of fold k, and the last fit has every row. In a wide table, a direction is held
    as a sum of the rows, so that one Gram matrix serves all fits and components.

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
            self._centres = self.shares @ self._gram
        else:
            self._centres = self.shares @ rows
            if rows.shape[1] < MAX_PRODUCT_SIZE / 2:
                self._covariances = self._fold_covariances(row_weights, fold)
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
        return amounts if self._gram is not None else _times(amounts, self._rows)

    def _paired(self, directions: np.ndarray) -> np.ndarray:
        """The form of directions whose plain product with another direction is their inner product."""
        return directions if self._gram is None else _times(directions, self._gram)

    def _covariance_times(self, paired: np.ndarray) -> np.ndarray:
        if self._covariances is not None:
            return paired @ self._covariances
        scores = paired if self._gram is not None else _times(paired, self._rows.T)
        return self._from_rows(self.shares[:, None] * (scores - scores @ self.shares[:, :, None]))

    def _extract(self, n_components: int) -> None:
        cross = self._from_rows(self.shares[:, None] * (self._targets - self.means[..., None]))
        n_fits, n_targets, size = cross.shape
        self.weights, self.rotations, self.loadings = np.zeros((3, n_fits, n_components, size))
        self.target_loadings = np.zeros((n_fits, n_components, n_targets))
        self.variances = np.zeros((n_fits, n_components))
        for a in range(n_components):
            check_stop()
            weight = cross
            if n_targets > 1:
                weight = np.linalg.eigh(cross @ self._paired(cross).mT)[1][:, None, :, -1] @ cross
            paired = self._paired(weight)
            strength = paired @ weight.mT
            if a == 0:
                negligible = 1e-14 * strength + 1e-300
            inverse_length = (strength > negligible) / np.sqrt(np.maximum(strength, negligible))
            rotation = (weight - paired @ self.loadings.mT @ self.rotations) * inverse_length
            paired = self._paired(rotation)
            spread = self._covariance_times(paired)
            variance = paired @ spread.mT
            inverse_variance = 1 / np.where(variance > 0, variance, np.inf)
            target_loading = paired @ cross.mT * inverse_variance
            self.weights[:, a, None], self.rotations[:, a, None] = weight * inverse_length, rotation
            self.loadings[:, a, None], self.variances[:, a] = spread * inverse_variance, variance[:, 0, 0]
            self.target_loadings[:, a, None] = target_loading
            cross = cross - target_loading.mT * spread

    def scores(self, fit: int, rows: np.ndarray) -> np.ndarray:
        """These rows' scores in one fit, as (components, rows)."""
        held = self._rows if self._gram is None else self._gram
        return self.rotations[fit] @ held[rows].T - (self.rotations[fit] @ self._centres[fit])[:, None]

    def in_columns(self, directions: np.ndarray) -> np.ndarray:
        """Directions with one number per column of the table."""
        return directions if self._gram is None else directions @ self._rows


def _times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stack @ matrix` in one pass over the matrix."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], -1)
