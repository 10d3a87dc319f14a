"""Choosing a member's preparation by inner folds of its training rows."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.ensembles.svm.distances import relative_distances
from siftvote.ensembles.svm.racing import Trials
from siftvote.ensembles.svm.representation import (
    TRANSFORMS,
    WEIGHTINGS,
    Representation,
    count_numbers,
    relevance_weights,
    suitable_transforms,
)

N_INNER_FOLDS = 4
# A soft, nearly linear machine and a firm, local one. Spectra add a hard one, for their faint bands.
PROBES = [(-5.0, 0.0), (-1.0, 2.5)]
SPECTRAL_PROBE = (-7.0, 10.0)
_SHARPNESSES = np.array([0.2, 0.5, 1.0, 2.0, 4.0])[:, None]


@dataclass(eq=False)
class InnerFolds:
    """Some of a member's training rows: their classes, their weights, and the fold that holds each out."""

    codes: np.ndarray
    n_classes: int
    weights: np.ndarray
    folds: np.ndarray

    def __post_init__(self) -> None:
        self.counts = self.folds != np.unique(self.folds)[:, None]

    def trials(self, rows: np.ndarray, weightings: list[str]) -> list[Trials]:
        """One for each weighting. A fold's column weights never see the rows that it holds out."""
        powers = [WEIGHTINGS[name] for name in weightings]
        by_fold = relevance_weights(rows, self.codes, self.counts * self.weights) if any(powers) else ()
        return [
            Trials(
                [
                    relative_distances(one)
                    for one in ((rows * w**power for w in by_fold) if power else [rows])
                ],
                self.codes,
                self.n_classes,
                self.weights,
                self.counts,
            )
            for power in powers
        ]

    def loss(self, trials: Trials, probes: list[tuple[float, float]]) -> float:
        """The best probe's held-out log loss at its best sharpness, which varies less than the error."""
        shares, losses = self.weights / max(self.weights.sum(), 1e-300), []
        for probe in probes:
            margins = trials.margins(probe, 0, len(self.counts)).T[~self.counts.T].clip(-3, 3)
            margins /= np.sqrt(shares @ margins**2) + 1e-12
            losses.append((np.logaddexp(0, -_SHARPNESSES * margins) @ shares).min())
        return min(losses)


def choose_preparation(values: np.ndarray, steps: list[BaseEstimator], inner: InnerFolds) -> tuple[str, str]:
    """The best transform for the training rows `values`, and then the best weighting of its columns."""
    names, n_numbers, everything = (
        suitable_transforms(values, steps),
        count_numbers(steps),
        np.arange(len(values)),
    )
    probes = PROBES + [SPECTRAL_PROBE] * any(TRANSFORMS[name].derivative for name in names)

    def tried(name: str) -> tuple[float, str, np.ndarray]:
        rows = Representation.learn(name, values, n_numbers, everything)[1]
        return inner.loss(inner.trials(rows, ["equal"])[0], probes), name, rows

    loss, transform, rows = min(map(tried, names), key=lambda one: one[0])
    if rows.shape[1] == 1:
        return transform, "equal"
    weightings = list(WEIGHTINGS)
    losses = [loss, *(inner.loss(trials, probes) for trials in inner.trials(rows, weightings[1:]))]
    return transform, weightings[np.argmin(losses)]
