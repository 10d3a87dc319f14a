"""Box's constrained simplex over one member's gamma and C."""

from math import log2
from typing import NamedTuple

import numpy as np

from siftvote.core.jit import kernel
from siftvote.ensembles.svm.racing import Race, advantage, gamma_and_cost, noise_level
from siftvote.learners.svm.pairs import CACHE_BYTES, Source

MAX_POINTS = 40
REFLECTION = 1.3
MAX_HALVINGS = 2
SMALLEST_SIMPLEX = 0.5
WIDEST = -13.0
CAPACITIES = (-2.0, 13.0)
# From nearly linear to local, soft and hard; ties go to the earlier. A narrower one comes from the data.
STARTS = ((-9.0, 7.0), (-6.0, 2.5), (-2.5, 5.0), (-0.5, 2.0), (0.5, 4.5))


class Tuning(NamedTuple):
    gamma: float
    relative_gamma: float
    cost: float
    error: float
    n_points: int
    n_bootstraps: int


@kernel
def _sort_in(race: Race, vertices: np.ndarray, place: int, point: int) -> None:
    """Put `point` at `place` and move it up past the vertices that it beats."""
    vertices[place] = point
    while place > 0 and advantage(race, point, vertices[place - 1]) > 0:
        vertices[place], vertices[place - 1] = vertices[place - 1], point
        place -= 1


@kernel
def _descend(
    source_fields: tuple, race_fields: tuple, n_starts: int, low: np.ndarray, high: np.ndarray
) -> int:
    """The best point found from the best three starts. Vertices are kept best first."""
    race = Race(Source(*source_fields), *race_fields)
    points = race.points
    vertices = np.zeros(3, np.int64)
    for start in range(1, n_starts):
        if start < 3 or advantage(race, start, vertices[2]) > 0:
            _sort_in(race, vertices, min(start, 2), start)

    trial = n_starts
    while trial + MAX_HALVINGS < len(points):
        best, middle, worst = vertices[0], vertices[1], vertices[2]
        if advantage(race, best, worst) < noise_level(race, best):
            break
        reach = 0.0
        for axis in range(2):
            reach = max(reach, abs(points[best, axis] - points[worst, axis]))
        if reach < SMALLEST_SIMPLEX:
            break
        for halving in range(MAX_HALVINGS + 1):
            for axis in range(2):
                centroid = (points[best, axis] + points[middle, axis]) / 2
                reflected = centroid + REFLECTION * (centroid - points[worst, axis])
                reflected = min(max(reflected, low[axis]), high[axis])
                # The last try moves in on the best vertex (Guin), in case the centroid is a poor point.
                anchor = centroid if halving < MAX_HALVINGS else points[best, axis]
                points[trial, axis] = anchor + (reflected - anchor) * 0.5**halving
            trial += 1
            if advantage(race, trial - 1, worst) > 0:
                _sort_in(race, vertices, np.int64(2), trial - 1)
                break
        if vertices[2] == worst:
            break
    return vertices[0]


@kernel
def distance_scales(distances: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """A typical squared distance between `rows`, and to a nearest neighbour.

    Both are geometric means past the duplicates, so that a few outliers do not set the scale.
    """
    log_typical, log_nearest, n_seen = 0.0, 0.0, 0
    for i in rows[:: 1 + len(rows) // 200]:
        row, total = distances[i], 0.0
        for j in rows:
            total += float(row[j])
        nearest = total
        for j in rows:
            if 1e-10 * total / len(rows) < row[j] < nearest:
                nearest = float(row[j])
        if total > 0:
            log_typical += np.log(total / (len(rows) - 1))
            log_nearest += np.log(nearest)
            n_seen += 1
    return np.exp(log_typical / max(n_seen, 1)), np.exp(log_nearest / max(n_seen, 1))


@kernel
def _scaled_block(distances: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, float, float]:
    typical, nearest = distance_scales(distances, rows)
    block = np.empty((len(rows), len(rows)), np.float32)
    for s, i in enumerate(rows):
        for t, j in enumerate(rows):
            block[s, t] = distances[i, j] / typical
    return block, typical, nearest


def tune(
    distances: np.ndarray,
    rows: np.ndarray,
    codes: np.ndarray,
    n_classes: int,
    weights: np.ndarray,
    counts: np.ndarray,
    rng: np.random.Generator,
    is_racing: bool = True,
) -> Tuning:
    """Minimise the mean out-of-bag error of `rows`, which the later arguments describe, over `counts`."""
    scaled, typical, nearest = _scaled_block(distances, rows)
    # Past this, a row's nearest neighbour hardly sees it, and the error is flat.
    narrowest = max(log2(typical / nearest), 0.0) + 1.5
    low, high = np.array([WIDEST, CAPACITIES[0]]), np.array([narrowest, CAPACITIES[1]])
    starts = np.array([*STARTS, (narrowest / 2, 3.0)])
    points = np.zeros((MAX_POINTS, 2))
    points[: len(starts)] = np.minimum(starts + 1.5 * rng.random(starts.shape) - 0.75, high)
    errors, n_done = np.zeros((MAX_POINTS, len(counts))), np.zeros(MAX_POINTS, np.int64)
    source = (scaled, True, codes, n_classes, CACHE_BYTES)
    race = (counts, weights, points, errors, n_done, is_racing)
    best = _descend(source, race, len(starts), low, high)
    relative_gamma, cost = gamma_and_cost.py_func(*points[best].tolist())
    error = errors[best].sum() / n_done[best]
    n_points, n_bootstraps = int(np.count_nonzero(n_done)), int(n_done.sum())
    return Tuning(relative_gamma / typical, relative_gamma, cost, float(error), n_points, n_bootstraps)
