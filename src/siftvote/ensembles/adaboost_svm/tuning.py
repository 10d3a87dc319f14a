"""Choosing AdaBoostSVM's start, length and probability scale on held-out training rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import calibrate, squared_errors
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Resampler, Split
from siftvote.core.seeds import stream
from siftvote.data.rows import Rows
from siftvote.data.splitting import Splitter
from siftvote.data.table import Table
from siftvote.ensembles.adaboost_svm.rounds import Rounds, staged_scores
from siftvote.learners.svm.kernels import squared_distances
from siftvote.preprocessing.preparation import Preparation

N_FOLDS = 3
MAX_TUNING_ROWS = 2000
UNTUNED_SHARPNESS = 2.0


class InnerFold(NamedTuple):
    """Training and held-out rows, and a table of both in that order, in the columns that the former chose."""

    training: np.ndarray
    held_out: np.ndarray
    table: Table


class Setting(NamedTuple):
    cost: float
    width: int
    n_rounds: int
    sharpness: float


def prepare(table: Table, training: np.ndarray, scale: str) -> tuple[Preparation, np.ndarray, np.ndarray]:
    """The preparation and centre that the `training` rows give, and all rows after both."""
    preparation = Preparation(scale=scale).fit_table(table.take(training))
    rows = preparation.transform_table(table).values
    centre = rows[training].mean(axis=0)
    return preparation, centre, rows - centre


def tuning_splits(rows: Rows, codes: np.ndarray, seed: int) -> list[Split]:
    """Folds of a bounded number of rows. A held-out row counts only if its class is among those learnt."""
    used, rng = np.flatnonzero(rows.weights), stream(seed)
    codes = codes[used]
    splitter = Splitter(codes, rows.roles.take(used))
    if splitter.resampler.n_subjects < 2:
        return []
    sampled = Resampler(codes).folds(-(-len(codes) // MAX_TUNING_ROWS), rng) == 0
    splits = []
    for training, held_out in splitter.tuning(N_FOLDS, rng):
        training = training[sampled[training]]
        held_out = held_out[sampled[held_out] & np.isin(codes[held_out], codes[training])]
        if len(held_out) and len(np.unique(codes[training])) > 1:
            splits.append((used[training], used[held_out]))
    return splits


def _calibrate(scores: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The Brier score at the sharpness that makes the best probabilities of scores, and that sharpness."""
    sharpness = calibrate(scores, codes, weights)[0]
    return weights @ squared_errors(softmax(sharpness * scores, axis=1), codes), sharpness


@dataclass
class CandidateSettings:
    """The candidates, each a start (C and a position among the kernel widths) and a number of rounds."""

    starts: list[tuple[float, int]]
    lengths: list[int]
    scale: str
    diversity: float
    n_classes: int
    loss: str

    def best(
        self, folds: list[InnerFold], codes: np.ndarray, weights: np.ndarray, n_jobs: int | None
    ) -> Setting:
        """The setting with the lowest held-out Brier score. A tie goes to the earlier and shorter."""
        if not folds:
            return Setting(*self.starts[0], self.lengths[-1], UNTUNED_SHARPNESS)
        scores = np.concatenate(
            list(parallel_map(self._fold_scores, folds, codes, weights, n_jobs=n_jobs)), axis=2
        )
        rows = np.concatenate([fold.held_out for fold in folds])
        results = np.array(
            [[_calibrate(one, codes[rows], weights[rows]) for one in start] for start in scores]
        )
        start, length = np.unravel_index(results[..., 0].argmin(), results.shape[:2])
        return Setting(*self.starts[start], self.lengths[length], float(results[start, length, 1]))

    def _fold_scores(self, codes: np.ndarray, weights: np.ndarray, fold: InnerFold) -> np.ndarray:
        """One fold's held-out scores, as (starts, lengths, rows, classes)."""
        training, _, table = fold
        rows = prepare(table, np.arange(len(training)), self.scale)[2]
        rounds = Rounds(rows[: len(training)], codes[training], weights[training], self.n_classes, self.loss)
        distances = squared_distances(rounds.rows, rows[len(training) :])
        scores = []
        for cost, width in self.starts:
            committee = rounds.boost(cost, width, self.lengths[-1], self.diversity)
            staged = list(staged_scores(committee.members, committee.votes, distances))
            scores.append([staged[min(length, len(staged)) - 1] for length in self.lengths])
        return np.array(scores)
