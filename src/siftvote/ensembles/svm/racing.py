"""Out-of-bag errors of trial points, on as few paired bootstraps as a comparison needs.

A point is (log2 of gamma times the typical squared distance, log2 of C times the kernel's range). In
these units good points lie in the same place for most tables, and the valley runs along an axis.
"""

from math import expm1, log2, sqrt

import numpy as np

from siftvote.core.jit import ORDERED_MATH, kernel
from siftvote.core.parallel import check_stop
from siftvote.learners.svm.kernels import RBF
from siftvote.learners.svm.pairs import CACHE_BYTES, inner_kernel
from siftvote.learners.svm.smo import fit_pairs

SEARCH_TOLERANCE = 0.1
STEPS_PER_ROW = 20
FIRST_BATCH = 4
CONFIDENCE = 1.5
NOISE_SHARE = 0.4
# In noise levels, for each doubling of the solver's steps. It keeps C down where the error is flat.
PRICE_OF_WORK = 0.3
MAX_POINTS = 64

Point = tuple[float, float]
# Each row's class, the number of classes, and (resamples, rows) of weights in the bag and shares out of it.
Resamples = tuple[np.ndarray, int, np.ndarray, np.ndarray]


def gamma_and_cost(point: Point) -> tuple[float, float]:
    gamma = 2.0 ** point[0]
    return gamma, 2.0 ** point[1] / -expm1(-gamma)


@kernel
def _fill_resamples(weights: np.ndarray, counts: np.ndarray, resamples: Resamples) -> None:
    codes, n_classes, in_bag, shares = resamples
    whole, drawn = np.empty(n_classes), np.empty(n_classes)
    for k in range(len(counts)):
        total, inside, outside = 1e-300, 0.0, 1e-300
        for code in range(n_classes):
            whole[code], drawn[code] = 0.0, 1e-300
        for t in range(len(codes)):
            weight, in_bag[k, t] = weights[t], counts[k, t] * weights[t]
            shares[k, t] = weight * (counts[k, t] == 0)
            whole[codes[t]] += weight
            drawn[codes[t]] += in_bag[k, t]
            total, inside, outside = total + weight, inside + in_bag[k, t], outside + shares[k, t]
        # A soft margin gives everything to the heavier class, so each resample keeps the classes' totals.
        for t in range(len(codes)):
            in_bag[k, t] = in_bag[k, t] / drawn[codes[t]] * whole[codes[t]] * inside / total
            shares[k, t] /= outside


def resampled(codes: np.ndarray, n_classes: int, weights: np.ndarray, counts: np.ndarray) -> Resamples:
    """The resamples in which rows are drawn `counts` times, as (resamples, rows)."""
    resamples = codes, n_classes, np.empty(counts.shape), np.empty(counts.shape)
    _fill_resamples(weights, counts.astype(np.int32, copy=False), resamples)
    return resamples


@kernel(inline="always")
def fit_resamples(
    distances: np.ndarray, resamples: Resamples, gamma: float, cost: float, start: int, stop: int
) -> tuple[np.ndarray, int]:
    """Margins as (resamples, rows), above 0 if a row's class wins all of its duels; and the steps taken."""
    codes, n_classes, in_bag, _ = resamples
    margins, n_steps = np.empty((stop - start, len(codes))), 0
    for k in range(len(margins)):
        for t in range(len(codes)):
            margins[k, t] = 1e30
    coefficients, bias = np.empty((len(codes), n_classes)), np.empty((n_classes, n_classes))
    step = stop - start if len(distances) == 1 else 1
    for first in range(start, stop, step):
        # A bare constant has a type of its own, for which the solver would be compiled again.
        n_steps += fit_pairs(
            distances[first % len(distances)],
            step > 0,
            codes,
            (np.int64(RBF), gamma, np.int64(0), 0.0),
            cost,
            in_bag[first : first + step],
            SEARCH_TOLERANCE,
            np.int64(-STEPS_PER_ROW),
            np.int64(CACHE_BYTES),
            (np.int64(0), n_classes),
            coefficients,
            bias,
            margins[first - start :],
        )[0]
    return margins, n_steps


@inner_kernel
def _noise_and_work(errors: np.ndarray, n_steps: float, n_rows: int, n_classes: int) -> tuple[float, float]:
    """A difference in error too small to matter, and log2 of the steps per row of a pair, or 0."""
    error = 0.0
    for one in errors:
        error += one / len(errors)
    noise = NOISE_SHARE * sqrt((error * (1 - error) + 1 / n_rows) / n_rows)
    return noise, log2(max(n_steps / len(errors) / (n_rows * (n_classes - 1)), 1))


@kernel(fastmath=ORDERED_MATH)
def _count_beaten(
    distances: np.ndarray, resamples: Resamples, table: tuple, points: np.ndarray, fewest: int, lead: float
) -> int:
    """How many of the other `points` in turn the first beats. `table` is that of a `PointRace`."""
    codes, n_classes, _, shares = resamples
    settings, errors, n_run, n_steps = table
    own = points[0]
    for n_beaten in range(len(points) - 1):
        n, rival = fewest, points[n_beaten + 1]
        while True:
            for point in (own, rival):
                start, gamma, cost = n_run[point], settings[point, 0], settings[point, 1]
                if start < n:
                    margins, taken = fit_resamples(distances, resamples, gamma, cost, start, n)
                    n_run[point], n_steps[point] = n, n_steps[point] + taken
                    for k in range(start, n):
                        for t in range(len(codes)):
                            errors[point, k] += shares[k, t] * (margins[k - start, t] <= 0)
            n, mean, squares = min(n_run[own], n_run[rival]), 0.0, 0.0
            for k in range(n):
                gain = errors[rival, k] - errors[own, k]
                mean, squares = mean + gain / n, squares + gain * gain / n
            own_noise, own_work = _noise_and_work(
                errors[own][: n_run[own]], n_steps[own], len(codes), n_classes
            )
            noise, work = _noise_and_work(
                errors[rival][: n_run[rival]], n_steps[rival], len(codes), n_classes
            )
            advantage = mean - PRICE_OF_WORK * noise * (own_work - work)
            # Deciding now is safe if being wrong about the sign would cost less than the noise.
            doubt = CONFIDENCE * sqrt(abs(squares - mean * mean) / (n - 1))
            if n == len(shares) or doubt - abs(advantage) < noise:
                break
            n = min(2 * n, len(shares))
        if advantage <= lead * own_noise:
            return n_beaten
    return len(points) - 1


class PointRace:
    """Compares trial points by their errors on the same resamples, less the price of their work.

    `distances` are in single precision and in units of the typical one. There is one matrix for all
    resamples or, if the preparation learns from labels, one for each.
    """

    def __init__(self, distances: np.ndarray, resamples: Resamples, is_racing: bool = True) -> None:
        self.distances, self.resamples, n_resamples = distances, resamples, len(resamples[2])
        self._fewest = min(FIRST_BATCH, n_resamples) if is_racing else n_resamples
        self.places: dict[Point, int] = {}
        self._settings, self._errors = np.empty((MAX_POINTS, 2)), np.zeros((MAX_POINTS, n_resamples))
        self._n_run, self._n_steps = np.zeros((2, MAX_POINTS), np.int64)

    def count_beaten(self, point: Point, rivals: list[Point], lead: float = 0.0) -> int:
        """How many `rivals` in turn `point` beats, by more than `lead` times the noise.

        Resamples are added until the sign is clear, or the difference is clearly within the noise.
        """
        check_stop()
        for one in (points := [point, *rivals]):
            if one not in self.places:
                self._settings[self.places.setdefault(one, len(self.places))] = gamma_and_cost(one)
        places = np.array([self.places[one] for one in points])
        table = (self._settings, self._errors, self._n_run, self._n_steps)
        return _count_beaten(self.distances, self.resamples, table, places, self._fewest, lead)

    def mean_error(self, point: Point) -> float:
        return float(self._errors[self.places[point]].sum() / self._n_run[self.places[point]])

    @property
    def n_fits(self) -> int:
        return int(self._n_run.sum())
