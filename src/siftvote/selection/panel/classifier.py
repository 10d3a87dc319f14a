"""The classifier that a panel has unless another does clearly better."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

from siftvote.core.resampling import Resampler
from siftvote.core.seeds import stream
from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier
from siftvote.learners.linear.families import LogisticFamily
from siftvote.preprocessing.preparation import Preparation
from siftvote.selection.panel.ranking import Terms, normal_scores, standardised

# The prior variances of the plane and of the bumps on it, and the bumps' gamma, at a total variance of 1.
PLANE, BUMPS, GAMMA = 0.3, 0.5, 0.5
LEAST_SHARE = 0.05
MAX_LANDMARKS = 200
_CHUNK_ROWS = 5000


@storable
class KernelDiscriminant(TableClassifier):
    """Ridge regression of the classes on normal scores, with a linear plus a radial kernel.

    It has nothing to tune. Its probabilities are rough until `coefficients_` and `intercepts_` are
    calibrated, as a panel does.
    """

    preparation_: Preparation
    centre_: np.ndarray
    factor_: np.ndarray
    landmarks_: np.ndarray
    coefficients_: np.ndarray
    intercepts_: np.ndarray
    step_attributes = ("preparation_",)

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        table = table.with_values(table.values, replace(table.schema, covariates=()))  # All are ranked.
        self.preparation_ = Preparation(rank=True, scale="none").fit_table(table)
        scores = normal_scores(self.preparation_.transform_table(table).values)
        self.centre_, spreads = scores.mean(axis=0), scores.std(axis=0)
        self.factor_ = 1 / np.where(spreads > 1e-9, spreads, np.inf)
        terms = Terms(standardised(scores), np.arange(len(spreads))).with_bends()
        # The last features of a panel are the least sure, and count for less.
        shares = (
            np.sqrt(terms.strengths(LogisticFamily(codes), table.weights).reshape(2, -1).sum(axis=0))
            + LEAST_SHARE
        )
        self.factor_ *= np.sqrt(shares / shares.sum())
        points = (scores - self.centre_) * self.factor_
        self.landmarks_ = points[Resampler(codes).thinned(MAX_LANDMARKS, stream(0), least=3)]

        n_classes, weights = len(self.classes_), table.weights
        weights /= weights.mean()
        bumps = self._basis(self.landmarks_)[:, -len(self.landmarks_) :]
        normal = block_diag(0, np.eye(points.shape[1]) / PLANE, (bumps + 1e-6 * np.eye(len(bumps))) / BUMPS)
        moments = np.zeros((len(normal), n_classes))
        for rows in _chunks(len(points)):
            roots = np.sqrt(weights[rows, None])
            basis = self._basis(points[rows]) * roots
            normal += basis.T @ basis
            moments += basis.T @ ((codes[rows, None] == np.arange(n_classes)) * roots)
        # Near equal shares, a change of d in a class's share is one of d times the classes in its log.
        solved = n_classes * np.linalg.solve(normal, moments)
        self.intercepts_, self.coefficients_ = solved[0], solved[1:]

    def _basis(self, points: np.ndarray) -> np.ndarray:
        distances = (points**2).sum(axis=1)[:, None] + (self.landmarks_**2).sum(axis=1)
        distances -= 2 * points @ self.landmarks_.T
        return np.hstack([np.ones((len(points), 1)), points, np.exp(-GAMMA * distances)])

    def class_scores(self, X: Data) -> np.ndarray:
        """Log-probabilities up to a constant per row, as (rows, classes)."""
        ranks = self.preparation_.transform_table(self._read_table(X)).values
        points = (normal_scores(ranks) - self.centre_) * self.factor_
        solved = np.vstack([self.intercepts_, self.coefficients_])
        return np.vstack([self._basis(points[rows]) @ solved for rows in _chunks(len(points))])

    def predict_proba(self, X: Data) -> np.ndarray:
        return softmax(self.class_scores(X), axis=1)

    def describe(self) -> str:
        return "a kernel discriminant (ridge regression on normal scores, with a linear plus a radial kernel)"


def _chunks(n_rows: int) -> list[slice]:
    return [slice(start, start + _CHUNK_ROWS) for start in range(0, n_rows, _CHUNK_ROWS)]
