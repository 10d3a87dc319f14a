"""AdaBoostSVM's rounds: SVMs on shared distances, whose kernel narrows whenever a round fails."""

from collections.abc import Iterator

import numpy as np

from siftvote.ensembles.adaboost_svm.least_squares import LeastSquaresMachines, fit_least_squares
from siftvote.ensembles.boosting_loop import Committee, boost
from siftvote.learners.svm.kernels import Kernel, squared_distances
from siftvote.learners.svm.machines import Machines, base_chunks, fit_machines
from siftvote.learners.svm.pairs import worth_a_base

N_WIDTHS = 8

Member = Machines | LeastSquaresMachines


class Rounds:
    """Centred training rows, with what every round and every C shares: distances and kernel widths."""

    def __init__(
        self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray, n_classes: int, loss: str
    ) -> None:
        self.rows, self.codes, self.n_classes, self.loss = rows, codes, n_classes, loss
        # With a mean of 1, rather than a sum of 1, C keeps its usual meaning.
        self.weights = weights / weights.mean()
        self.distances = squared_distances(rows) if loss == "squared" or worth_a_base(len(rows)) else None
        self.gammas = 0.5 / self._widths() ** 2

    def _distance_blocks(self) -> Iterator[np.ndarray]:
        if self.distances is not None:
            return iter([self.distances])
        return base_chunks(Kernel(), self.rows, self.rows, self.n_classes)

    def _widths(self) -> np.ndarray:
        """From the radius of the data down to the mean distance between nearest distinct rows."""
        radius = np.linalg.norm(self.rows, axis=1).max()
        if radius == 0:
            return np.ones(N_WIDTHS)
        nearest = [
            block.min(axis=0, where=block > 1e-12 * radius**2, initial=4 * radius**2)
            for block in self._distance_blocks()
        ]
        spacing = np.sqrt(np.concatenate(nearest)).mean()
        # In many dimensions even nearest neighbours are about a radius apart, which would leave no range.
        return np.geomspace(radius, min(spacing, radius / 2), N_WIDTHS)

    def boost(self, cost: float, width: int, n_rounds: int, diversity: float) -> Committee:
        """Boost from the kernel at position `width` in `gammas`."""
        largest_disagreement = 0.0
        tally = np.zeros((len(self.rows), self.n_classes))
        latest_weights = self.weights

        def fit_round(weights: np.ndarray) -> tuple[Member, np.ndarray]:
            nonlocal latest_weights
            latest_weights = weights
            kernel = Kernel("rbf", float(self.gammas[width]))
            if self.loss == "squared" and self.distances is not None:
                return fit_least_squares(self.distances, self.codes, self.n_classes, cost * weights, kernel)
            machines = fit_machines(
                self.rows if self.distances is None else self.distances,
                self.codes,
                self.n_classes,
                cost * weights,
                kernel,
                is_base=self.distances is not None,
            )
            return machines, np.concatenate([machines.predict(block) for block in self._distance_blocks()])

        def narrow() -> bool:
            nonlocal width
            width += 1
            return width < N_WIDTHS

        def is_diverse(predicted: np.ndarray) -> bool:
            nonlocal largest_disagreement
            disagreement = np.mean(predicted != tally.argmax(axis=1)) if tally.any() else 0.0
            if disagreement < diversity * largest_disagreement:
                return False
            largest_disagreement = max(largest_disagreement, disagreement)
            error = np.average(predicted != self.codes, weights=latest_weights)
            tally[np.arange(len(tally)), predicted] += np.log(1 / error - 1) if error else 1
            return True

        accept = is_diverse if diversity else None
        return boost(fit_round, self.codes, self.weights, n_rounds, accept=accept, retry=narrow)


def staged_scores(members: list[Member], votes: np.ndarray, distances: np.ndarray) -> Iterator[np.ndarray]:
    """After each member, the vote-weighted mean so far of the squashed margins, as (new rows, classes)."""
    total = 0.0
    for machines, vote, votes_so_far in zip(members, votes, votes.cumsum(), strict=True):
        total = total + vote * np.tanh(machines.tally(distances)[1])
        yield total / votes_so_far
