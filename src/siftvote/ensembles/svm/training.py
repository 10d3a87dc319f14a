"""What all members share: the labelled rows and their splits, and how an SVM is fitted on some of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.labels import balanced
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import stream
from siftvote.data.table import Table
from siftvote.ensembles.svm.distances import distances_within, in_units, typical_distance
from siftvote.ensembles.svm.representation import LARGE_CELLS, Representation
from siftvote.learners.svm.kernels import Kernel
from siftvote.learners.svm.machines import Machines, fit_machines
from siftvote.preprocessing.steps import fit_steps

N_FOLDS = 3
TRAINING_SHARE = 1 - 1 / N_FOLDS
TOLERANCE = 0.01
STEPS_PER_ROW = 100
HOLD_OUTS, PREPARING, TUNING, THINNING, REFITTING = range(5)
# With more rows, or few columns and many rows, kernel values are computed from the rows as they are needed.
_MATRIX_ROWS = 6000
_MATRIX_ROWS_PER_COLUMN = 40
# With many columns that is slow, so the rows of one fit get a matrix of their own, of at most 1 GB.
_MANY_COLUMNS, _MOST_APART = 200, 16_000


def suits_single(values: np.ndarray) -> bool:
    """Whether a table is large, and single precision blurs none of its columns, as it would time stamps."""
    if values.size <= LARGE_CELLS:
        return False
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    size, width = np.maximum(-lowest, highest), highest - lowest
    return not ((size > 1e15) | ((width > 0) & ((size > 1e4 * width) | (size < 1e-15)))).any()


@dataclass(eq=False)
class TrainingData:
    table: Table
    codes: np.ndarray
    classes: np.ndarray
    weights: np.ndarray  # Row weights times any class weights that were given by class, with mean 1.
    balance: float  # From 0 to 1: how far each training part's classes are made to count equally.
    steps: list[BaseEstimator]
    seed: int

    def __post_init__(self) -> None:
        self.resampler = Resampler(self.codes, self.table.roles.subject)
        self.is_single = suits_single(self.table.values)
        self._folds: dict[int, np.ndarray] = {}

    def split(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """A member's training and held-out rows. Members take the folds of one split in turn."""
        repeat, fold = divmod(number, N_FOLDS)
        if repeat not in self._folds:
            self._folds[repeat] = self.resampler.folds(N_FOLDS, stream(self.seed, HOLD_OUTS, repeat))
        return np.flatnonzero(self._folds[repeat] != fold), np.flatnonzero(self._folds[repeat] == fold)

    def run_steps(
        self, train: np.ndarray, rng: np.random.Generator
    ) -> tuple[list[BaseEstimator], np.ndarray]:
        """The steps as fitted on `train`, and all rows after them."""
        labels = self.classes[self.codes[train]]
        steps, table = fit_steps(self.steps, self.table, train, labels, rng, is_single=self.is_single)
        return steps, table.values

    def represent(
        self, values: np.ndarray, n_numbers: int, train: np.ndarray, transform: str, weighting: str
    ) -> tuple[Representation, np.ndarray]:
        """A preparation as fitted on `train`, and all rows after its transform but before its weighting."""
        found, rows = Representation.learn(transform, values, n_numbers, train)
        weights = np.zeros(len(rows))
        weights[train] = self.weights[train]
        return found.weighted(weighting, rows, self.codes, weights), rows

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        weights = self.weights[rows]
        return (
            balanced(weights, self.codes[rows], self.balance) if self.balance and weights.any() else weights
        )

    def thinned(self, rows: np.ndarray, most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """About `most` of the rows, and their weights. Rare classes keep more rows, but no more weight."""
        codes, weights, n_classes = self.codes[rows], self.weights_of(rows), len(self.classes)
        if len(rows) <= most:
            return rows, weights
        kept = Resampler(codes).thinned(most, rng, least=max(10, most // (8 * n_classes)))
        repeats = np.bincount(codes)[codes[kept]] / np.bincount(codes[kept])[codes[kept]]
        return rows[kept], weights[kept] * repeats / repeats.mean()


@dataclass(eq=False)
class PreparedRows:
    """All rows under one preparation, which was learnt from the rows `train`."""

    data: TrainingData
    rows: np.ndarray
    train: np.ndarray

    def __post_init__(self) -> None:
        n_rows, n_columns = self.rows.shape
        self._weights = self.data.weights_of(self.train)
        self.distances: np.ndarray | None = None
        if n_rows <= min(_MATRIX_ROWS, 1000 + _MATRIX_ROWS_PER_COLUMN * n_columns):
            self.distances = distances_within(self.rows)
        self.typical = typical_distance(*self._between(self.train[:: 1 + len(self.train) // 500].copy()))

    def _between(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Distances that cover these rows, and the rows' places in them."""
        if self.distances is None:
            return distances_within(self.rows[rows]), np.arange(len(rows))
        return self.distances, rows

    def relative_distances(self, rows: np.ndarray) -> np.ndarray:
        return in_units(*self._between(rows), self.typical)

    @cached_property
    def _for_solver(self) -> np.ndarray:
        if self.distances is None:
            return (self.rows / np.sqrt(self.typical)).clip(-1e12, 1e12).astype(np.float32)
        return self.relative_distances(np.arange(len(self.rows)))

    def fit(self, relative_gamma: float, cost: float, most_rows: int, number: int) -> Machines:
        """Member `number`'s SVM on the training rows, or on a sample of `most_rows` of them."""
        data = self.data
        used, weights = self.train, self._weights
        if len(used) > most_rows:
            used, weights = data.thinned(self.train, most_rows, stream(data.seed, THINNING, number))
        # A row of class -1 is in no machine.
        codes, bounds = np.full(len(self.rows), -1), np.zeros(len(self.rows))
        codes[used], bounds[used] = data.codes[used], cost * weights
        is_apart = self.distances is None and self.rows.shape[1] >= _MANY_COLUMNS and len(used) <= _MOST_APART
        if is_apart:
            values, codes, bounds = distances_within(self.rows[used]), codes[used], bounds[used]
            values = np.divide(values, self.typical, out=values).astype(np.float32, copy=False)
        machines = fit_machines(
            values if is_apart else self._for_solver,
            codes,
            len(data.classes),
            bounds,
            Kernel("rbf", relative_gamma),
            is_base=is_apart or self.distances is not None,
            tolerance=TOLERANCE,
            max_steps=100_000 + STEPS_PER_ROW * len(used),
        )
        machines.kernel = Kernel("rbf", relative_gamma / self.typical)
        machines.support = used[machines.support] if is_apart else machines.support
        return machines
