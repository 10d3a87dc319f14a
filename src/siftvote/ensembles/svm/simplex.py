"""Box's constrained simplex over one member's gamma and C."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from siftvote.ensembles.svm.distances import some_rows
from siftvote.ensembles.svm.racing import Point, PointRace, gamma_and_cost

MAX_MOVES = 15
REFLECTION = 1.3
MAX_HALVINGS = 2
SMALLEST_SIMPLEX = 0.5
WIDEST = -13.0
CAPACITIES = (-2.0, 13.0)
# From nearly linear to local, soft and hard; ties go to the earlier. A narrower one comes from the data.
STARTS = [(-9.0, 7.0), (-6.0, 2.5), (-2.5, 5.0), (-0.5, 2.0), (0.5, 4.5)]
# Class weights move only a soft margin, so weighted classes also start from a very soft one.
SOFT_START = (-3.0, -0.5)


class Optimum(NamedTuple):
    relative_gamma: float
    cost: float
    error: float
    n_points: int
    n_bootstraps: int


def _sort_in(race: PointRace, vertices: list[Point], point: Point) -> bool:
    """Move `point` up past the vertices that it beats, and keep the best three. True if it beat any."""
    n_beaten = race.count_beaten(point, vertices[::-1])
    vertices.insert(len(vertices) - n_beaten, point)
    del vertices[3:]
    return n_beaten > 0


def _moves(vertices: list[Point], box: list[tuple[float, float]]) -> Iterator[Point]:
    """The worst vertex reflected, and then points ever nearer to the others."""
    for halving in range(MAX_HALVINGS + 1):
        trial = []
        for best, middle, worst, (low, high) in zip(*vertices, box, strict=True):
            centroid = (best + middle) / 2
            reflected = min(max(centroid + REFLECTION * (centroid - worst), low), high)
            # The last try moves in on the best vertex (Guin), in case the centroid is a poor point.
            anchor = centroid if halving < MAX_HALVINGS else best
            trial.append(anchor + (reflected - anchor) * 0.5**halving)
        yield trial[0], trial[1]


def _descend(race: PointRace, starts: list[Point], box: list[tuple[float, float]]) -> Point:
    """The best point found from the best three starts. Vertices are kept best first."""
    vertices = starts[:1]
    for start in starts[1:]:
        _sort_in(race, vertices, start)
    for _ in range(MAX_MOVES):
        best, _middle, worst = vertices
        reach = max(abs(best[0] - worst[0]), abs(best[1] - worst[1]))
        if reach < SMALLEST_SIMPLEX or not race.count_beaten(best, [worst], lead=1.0):
            break
        if not any(_sort_in(race, vertices, trial) for trial in _moves(vertices, box)):
            break
    return vertices[0]


def tune(race: PointRace, rng: np.random.Generator, starts: list[Point]) -> Optimum:
    """Minimise the mean error of the race's resamples."""
    some = some_rows(race.distances[0])
    nearest = np.where(some > 1e-6, some, 1).min(axis=1)  # Past the duplicates.
    # Beyond this, a row's nearest neighbour hardly sees it, and the error is flat.
    narrowest = 1.5 - float(np.log2(nearest).sum()) / len(nearest)
    points = np.array([*starts, (narrowest / 2, 3.0)])
    points = np.minimum(points + 1.5 * rng.random(points.shape) - 0.75, [narrowest, CAPACITIES[1]])
    best = _descend(race, list(map(tuple, points.tolist())), [(WIDEST, narrowest), CAPACITIES])
    return Optimum(*gamma_and_cost(best), race.mean_error(best), len(race.places), race.n_fits)
