"""How far a row is from the nearest class, given how the columns vary together within classes."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from siftvote.core.storable import storable

_COMPONENTS = 30
# Directions with much less than this share of the variance all count as noise of one size.
_RIDGE = 5e-4
# The least spread of a column that is constant or mostly zero, whose few other values say little.
_SPARSE_SPREAD, _LEAST_SPREAD = 0.25, 1e-5
_FILLING_STEPS = 8


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)[:, None]


def _compressed(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Like a log for large values, and defined at zero and below."""
    return np.arcsinh((values / sizes).clip(-1e30, 1e30).astype(np.float32))


def _mean(values: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    return values.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1).astype(np.float32)


@storable
@dataclass(eq=False)
class ClassDistance:
    """Mahalanobis' distance, under a shrunk covariance of low rank. It joins PCA's T² and Q in one figure.

    Attributes
    ----------
    sizes, centre, spread : what makes the columns alike. One that was always blank has infinite spread.
    means : each class's mean.
    directions : the principal components within classes, each scaled by how much of it is forgiven.
    ridge : the variance that is added in every direction.
    """

    sizes: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    means: np.ndarray
    directions: np.ndarray
    ridge: float

    @classmethod
    def learn(cls, values: np.ndarray, codes: np.ndarray, sizes: np.ndarray) -> "ClassDistance":
        """`sizes` are the columns' typical magnitudes."""
        scaled, is_known = _compressed(values, sizes), ~np.isnan(values)
        centre = _mean(scaled, is_known)
        scaled -= centre
        spread = np.sqrt(_mean(scaled**2, is_known))
        is_sparse = (2 * (values == 0).sum(axis=0) > is_known.sum(axis=0)) | (spread < _LEAST_SPREAD)
        spread = np.where(is_known.any(axis=0), np.maximum(spread, _SPARSE_SPREAD * is_sparse), np.inf)
        spread = spread.astype(np.float32)
        scaled /= spread
        present, codes = np.unique(codes, return_inverse=True)
        means = np.array([_mean(scaled[codes == k], is_known[codes == k]) for k in range(len(present))])
        within = np.where(is_known, scaled - means[codes], 0)
        _, lengths, directions = randomized_svd(
            within, min(_COMPONENTS, *within.shape), n_iter=2, random_state=0
        )
        variances = lengths**2 / len(within)
        ridge = max(_RIDGE * float(_dots(within, within).mean()), _LEAST_SPREAD)
        forgiven = np.sqrt(variances / (variances + ridge))[:, None]
        return cls(sizes, centre, spread, means, (directions * forgiven).astype(np.float32), ridge)

    def _surprise(self, gaps: np.ndarray) -> np.ndarray:
        """Gaps from a mean times the inverse covariance, but for the factor `ridge`."""
        return gaps - gaps @ self.directions.T @ self.directions

    def _filled(self, scaled: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
        """Blanks take the values that suit the rest of their row best, by conjugate gradients."""
        known = np.where(is_blank, 0, scaled)
        means = self.means[(~is_blank @ (self.means**2).T - 2 * known @ self.means.T).argmin(axis=1)]
        gaps = np.where(is_blank, 0, scaled - means)
        step = slope = -self._surprise(gaps) * is_blank
        for _ in range(min(_FILLING_STEPS, is_blank.sum(axis=1).max())):
            change, before = self._surprise(step) * is_blank, _dots(slope, slope) + 1e-20
            length = before / (np.abs(_dots(step, change)) + 1e-20)
            gaps, slope = gaps + length * step, slope - length * change
            step = slope + _dots(slope, slope) / before * step
        return gaps + means

    def _gaps(self, values: np.ndarray) -> np.ndarray:
        """Each row less the mean of its nearest class."""
        scaled = (_compressed(values, self.sizes) - self.centre) / self.spread
        is_blank = np.isnan(scaled)
        if len(rows := np.flatnonzero(is_blank.any(axis=1))):
            scaled[rows] = self._filled(scaled[rows], is_blank[rows])
        pulls = self._surprise(self.means)
        return scaled - self.means[(_dots(pulls, self.means).T - 2 * scaled @ pulls.T).argmin(axis=1)]

    def of(self, values: np.ndarray) -> np.ndarray:
        """Each row's squared distance."""
        gaps = self._gaps(values)
        return _dots(gaps, self._surprise(gaps))[:, 0].astype(float) / self.ridge

    def blame(self, values: np.ndarray) -> np.ndarray:
        """(rows, columns): in proportion to how much nearer the row would be if that one cell were mended."""
        leverage = np.maximum(1 - (self.directions**2).sum(axis=0), 1e-6)
        return np.where(np.isnan(values), 0, self._surprise(self._gaps(values)) ** 2 / leverage)
