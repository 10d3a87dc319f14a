"""Out-of-bag errors of trial points, on as few paired bootstraps as a comparison needs.

A point is (log2 of gamma times the typical squared distance, log2 of C times the kernel's range). In
these units good points lie in the same place for most tables, and the valley runs along an axis.
"""

from collections import defaultdict
from math import expm1, log2, sqrt

import numpy as np

from siftvote.core.parallel import check_stop
from siftvote.learners.svm.kernels import RBF
from siftvote.learners.svm.pairs import CACHE_BYTES
from siftvote.learners.svm.smo import fit_pairs

SEARCH_TOLERANCE = 0.1
STEPS_PER_ROW = 20
FIRST_BATCH = 4
CONFIDENCE = 1.5
NOISE_SHARE = 0.4
# In noise levels, for each doubling of the solver's steps. It keeps C down where the error is flat.
PRICE_OF_WORK = 0.3

Point = tuple[float, float]


def gamma_and_cost(point: Point) -> tuple[float, float]:
    gamma = 2.0 ** point[0]
    return gamma, 2.0 ** point[1] / -expm1(-gamma)


class Trials:
    """Trial points on the resamples `counts`, (resamples, rows), which scale the rows' bounds.

    `distances` are in single precision and in units of the typical one. There is one matrix for all
    resamples or, if the preparation learns from labels, one for each.
    """

    def __init__(
        self,
        distances: list[np.ndarray],
        codes: np.ndarray,
        n_classes: int,
        weights: np.ndarray,
        counts: np.ndarray,
        is_racing: bool = True,
    ) -> None:
        self.distances, self.codes, self.is_racing = distances, codes, is_racing
        # A soft margin gives everything to the heavier class, so each resample keeps the classes' totals.
        by_class = (codes[:, None] == np.arange(n_classes)) * weights[:, None]
        drawn = np.maximum(counts @ by_class, 1e-300)
        kept = by_class.sum(axis=0) * (drawn.sum(axis=1, keepdims=True) / max(weights.sum(), 1e-300)) / drawn
        self.in_bag = counts * weights * kept.take(codes, axis=1)
        out_of_bag = (counts == 0) * weights
        self.shares = out_of_bag / np.maximum(out_of_bag.sum(axis=1, keepdims=True), 1e-300)
        self.errors: dict[Point, list[float]] = defaultdict(list)
        self._steps: dict[Point, int] = defaultdict(int)
        self._machines = np.empty((len(codes), n_classes)), np.empty((n_classes, n_classes))

    def margins(self, point: Point, start: int, stop: int) -> np.ndarray:
        """(resamples, rows): above 0 if a row's class wins all of its own duels."""
        gamma, cost = gamma_and_cost(point)
        margins = np.full((stop - start, len(self.codes)), 1e30)
        step, firsts = stop - start if len(self.distances) == 1 else 1, (0, len(self._machines[1]))
        for first in range(start, stop, step):
            check_stop()
            self._steps[point] += fit_pairs(
                self.distances[first % len(self.distances)],
                True,
                self.codes,
                (RBF, gamma, 0, 0.0),
                cost,
                self.in_bag[first : first + step],
                SEARCH_TOLERANCE,
                -STEPS_PER_ROW,
                CACHE_BYTES,
                firsts,
                *self._machines,
                margins[first - start :],
            )[0]
        return margins

    def run(self, point: Point, stop: int) -> list[float]:
        """The point's errors on at least `stop` resamples."""
        errors = self.errors[point]
        if (start := len(errors)) < stop:
            errors += np.vecdot(self.margins(point, start, stop) <= 0, self.shares[start:stop]).tolist()
        return errors

    def mean_error(self, point: Point) -> float:
        return sum(self.errors[point]) / len(self.errors[point])

    def noise_level(self, point: Point) -> float:
        """A difference in error too small to matter: a fraction of what other rows would change anyway."""
        error, n_rows = self.mean_error(point), len(self.codes)
        return NOISE_SHARE * sqrt((error * (1 - error) + 1 / n_rows) / n_rows)

    def _work(self, point: Point) -> float:
        """log2 of the steps per row of a pair, where there is more than one."""
        n_pair_rows = len(self.codes) * (len(self._machines[1]) - 1)
        return log2(max(self._steps[point] / len(self.errors[point]) / n_pair_rows, 1))

    def advantage(self, point: Point, rival: Point) -> float:
        """How much lower `point`'s error is than `rival`'s on the same resamples, less the price of its work.

        Resamples are added until the sign is clear, or the difference is clearly within the noise.
        """
        ceiling = len(self.in_bag)
        n = min(FIRST_BATCH, ceiling) if self.is_racing else ceiling
        while True:
            gains = [theirs - own for own, theirs in zip(self.run(point, n), self.run(rival, n))]  # noqa: B905
            n, noise = len(gains), self.noise_level(rival)
            mean = sum(gains) / n
            advantage = mean - PRICE_OF_WORK * noise * (self._work(point) - self._work(rival))
            if n == ceiling:
                return advantage
            doubt = CONFIDENCE * sqrt(sum([(gain - mean) ** 2 for gain in gains]) / n / (n - 1))
            # Deciding now is safe if being wrong about the sign would cost less than the noise.
            if doubt - abs(advantage) < noise:
                return advantage
            n = min(2 * n, ceiling)
