"""Building one member: hold out, prepare, tune, fit, and score."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from siftvote.core.resampling import Resampler
from siftvote.core.seeds import stream
from siftvote.core.storable import storable
from siftvote.data.table import Table
from siftvote.ensembles.svm.simplex import tune
from siftvote.learners.svm.kernels import Kernel, squared_distances
from siftvote.learners.svm.machines import Machines, base_chunks, fit_machines
from siftvote.learners.svm.pairs import worth_a_base
from siftvote.preprocessing.steps import fit_steps

N_FOLDS = 3
MAX_TUNING_ROWS = 4000
MARGIN_CAP = 2.0
_HOLD_OUTS, _MEMBERS, REFIT_STREAM = range(3)


@dataclass(eq=False)
class Plan:
    """All that a member's task needs."""

    table: Table
    codes: np.ndarray
    classes: np.ndarray
    weights: np.ndarray  # Row weights times class weights, with mean 1.
    steps: list[Any]
    n_bootstraps: int
    is_racing: bool
    seed: int

    def __post_init__(self) -> None:
        self.resampler = Resampler(self.codes, self.table.roles.subject)
        self._folds: dict[int, np.ndarray] = {}

    def is_held_out(self, number: int) -> np.ndarray:
        """Members take the folds of one split in turn."""
        repeat, fold = divmod(number, N_FOLDS)
        if repeat not in self._folds:
            self._folds[repeat] = self.resampler.folds(N_FOLDS, stream(self.seed, _HOLD_OUTS, repeat))
        return self._folds[repeat] == fold

    def prepare(self, train: np.ndarray, rng: np.random.Generator) -> tuple[list[Any], np.ndarray]:
        steps, table = fit_steps(self.steps, self.table, train, self.classes[self.codes[train]], rng)
        return steps, table.values

    def fit_machines(
        self, rows: np.ndarray, distances: np.ndarray | None, codes: np.ndarray, gamma: float, cost: float
    ) -> Machines:
        values, is_base = (rows, False) if distances is None else (distances, True)
        kernel = Kernel("rbf", gamma)
        return fit_machines(values, codes, len(self.classes), cost * self.weights, kernel, is_base=is_base)


@storable
@dataclass(eq=False)
class Member:
    """What a member's held-out fit found. `predicted` and `margins` are for its `held_out` rows."""

    gamma: float
    relative_gamma: float
    cost: float
    bootstrap_error: float
    n_points: int
    n_bootstraps: int
    train_accuracy: float
    test_accuracy: float
    seconds: float
    held_out: np.ndarray
    predicted: np.ndarray
    margins: np.ndarray


def shared_distances(rows: np.ndarray) -> np.ndarray | None:
    return squared_distances(rows) if worth_a_base(len(rows)) else None


def judge(machines: Machines, base: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A member's class for each row, and its margins, capped so that no one member can outshout the rest."""
    votes, margins = machines.tally(base)
    return votes.argmax(axis=1), margins.clip(-MARGIN_CAP, MARGIN_CAP)


def build_member(plan: Plan, number: int) -> Member:
    start = time.perf_counter()
    is_held_out = plan.is_held_out(number)
    train, test = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
    rng = stream(plan.seed, _MEMBERS, number)
    rows = plan.prepare(train, rng)[1]
    distances = shared_distances(rows)

    used = (
        train
        if len(train) <= MAX_TUNING_ROWS
        else train[Resampler(plan.codes[train]).thinned(MAX_TUNING_ROWS, rng)]
    )
    tuning = tune(
        *((squared_distances(rows[used]), np.arange(len(used))) if distances is None else (distances, used)),
        plan.codes[used],
        len(plan.classes),
        plan.weights[used],
        plan.resampler.bootstraps(plan.n_bootstraps, rng, used),
        rng,
        plan.is_racing,
    )

    # A row of class -1 is in no machine.
    machines = plan.fit_machines(
        rows, distances, np.where(is_held_out, -1, plan.codes), tuning.gamma, tuning.cost
    )
    if distances is None:
        support, machines.support = rows[machines.support], np.arange(len(machines.support))
        verdicts = [
            judge(machines, base) for base in base_chunks(machines.kernel, support, rows, len(plan.classes))
        ]
        predicted, margins = map(np.concatenate, zip(*verdicts, strict=True))
    else:
        predicted, margins = judge(machines, distances)
    is_right = predicted == plan.codes
    return Member(
        *tuning,
        train_accuracy=np.count_nonzero(is_right[train]) / len(train),
        test_accuracy=np.count_nonzero(is_right[test]) / len(test),
        seconds=time.perf_counter() - start,
        held_out=test,
        predicted=predicted[test],
        margins=margins[test].astype(np.float32),
    )
