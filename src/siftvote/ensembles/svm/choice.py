"""Choosing a member's preparation by inner folds of its training rows."""

from math import exp, log1p, sqrt

import numpy as np

from siftvote.core.jit import ORDERED_MATH, kernel
from siftvote.core.parallel import check_stop
from siftvote.ensembles.svm.distances import relative_distances
from siftvote.ensembles.svm.racing import PointRace, Resamples, fit_resamples, gamma_and_cost, resampled
from siftvote.ensembles.svm.representation import (
    TRANSFORMS,
    WEIGHTINGS,
    Representation,
    relevance_weights,
)

N_INNER_FOLDS = 4
# A soft, nearly linear machine and a firm, local one. Spectra add a hard one, for their faint bands.
PROBES = np.array([gamma_and_cost(point) for point in [(-5.0, 0.0), (-1.0, 2.5), (-7.0, 10.0)]])
_SHARPNESSES = (0.2, 0.5, 1.0, 2.0, 4.0)


@kernel(fastmath=ORDERED_MATH)
def _probe_loss(
    distances: np.ndarray, resamples: Resamples, folds: np.ndarray, shares: np.ndarray, probes: np.ndarray
) -> float:
    """The best probe's held-out log loss at its best sharpness, which varies less than the error."""
    least, held_out = np.inf, np.empty(len(folds))
    for k in range(len(probes)):
        margins = fit_resamples(distances, resamples, probes[k, 0], probes[k, 1], 0, len(resamples[2]))[0]
        squares = 0.0
        for t in range(len(folds)):
            held_out[t] = min(max(margins[folds[t], t], -3.0), 3.0)
            squares += shares[t] * held_out[t] * held_out[t]
        for sharpness in _SHARPNESSES:
            loss, slope = 0.0, sharpness / (sqrt(squares) + 1e-12)
            for t in range(len(folds)):
                loss += shares[t] * log1p(exp(min(-slope * held_out[t], 500.0)))
            least = min(least, loss)
    return least


class InnerFolds:
    """Some of a member's training rows: their classes, their weights, and the fold that holds each out."""

    def __init__(self, codes: np.ndarray, n_classes: int, weights: np.ndarray, folds: np.ndarray) -> None:
        self.codes, self.shares = codes, weights / max(weights.sum(), 1e-300)
        self.folds = (np.bincount(folds) > 0).cumsum()[folds] - 1
        counts = self.folds != np.arange(self.folds.max() + 1)[:, None]
        self.weights, self.resamples = counts * weights, resampled(codes, n_classes, weights, counts)

    def relevance(self, rows: np.ndarray) -> np.ndarray:
        """A fold's column weights never see the rows that it holds out."""
        return relevance_weights(rows, self.codes, self.weights)

    def race(self, rows: np.ndarray, weighting: str) -> PointRace:
        factors = self.relevance(rows) ** WEIGHTINGS[weighting]
        return PointRace(relative_distances(rows, factors), self.resamples)

    def loss(self, rows: np.ndarray, factors: np.ndarray, probes: np.ndarray) -> float:
        check_stop()
        return _probe_loss(relative_distances(rows, factors), self.resamples, self.folds, self.shares, probes)


def choose_preparation(
    names: list[str], values: np.ndarray, n_numbers: int, train: np.ndarray, inner: InnerFolds
) -> tuple[str, str]:
    """The best of these transforms for the rows `train`, and then the best weighting of its columns."""
    probes = PROBES if any(TRANSFORMS[name].derivative for name in names) else PROBES[:-1]

    def tried(name: str) -> tuple[float, str, np.ndarray]:
        rows = Representation.learn(name, values, n_numbers, train, only_train=True)[1]
        return inner.loss(rows, np.ones((1, rows.shape[1]), np.float32), probes), name, rows

    loss, transform, rows = min(map(tried, names), key=lambda one: one[0])
    if rows.shape[1] == 1:
        return transform, "equal"
    relevance = inner.relevance(rows)
    losses = {
        name: inner.loss(rows, relevance**power, probes) if power else loss
        for name, power in WEIGHTINGS.items()
    }
    return transform, min(losses, key=losses.__getitem__)
