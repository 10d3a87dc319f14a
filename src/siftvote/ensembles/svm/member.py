"""Building one member: hold out, prepare, tune, fit, and score."""

import time
from dataclasses import dataclass
from math import isqrt

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.seeds import stream
from siftvote.core.storable import storable
from siftvote.data.splitting import Splitter
from siftvote.data.table import Table
from siftvote.ensembles.svm.choice import N_INNER_FOLDS, InnerFolds, choose_preparation
from siftvote.ensembles.svm.distances import precision_for
from siftvote.ensembles.svm.racing import PointRace, resampled
from siftvote.ensembles.svm.representation import Representation, count_numbers, suitable_transforms
from siftvote.ensembles.svm.simplex import SOFT_START, STARTS, tune
from siftvote.ensembles.svm.training import PREPARING, TUNING, PreparedRows, TrainingData
from siftvote.ensembles.svm.voting import judge
from siftvote.estimators.nesting import transform_nested
from siftvote.learners.svm.machines import Machines, base_chunks

GIVEN = "given"
MAX_CHOOSING_ROWS = 500
MAX_TUNING_ROWS = 2500
# Rows squared times the error, per class pair that a row is in. A fit's time goes with that.
MAX_WORK, MAX_CELLS = 25_000_000, 16_000_000
_SCORED_TRAINING_ROWS = 2000


@dataclass(frozen=True)
class SearchSettings:
    """How members search."""

    chooses_preparation: bool
    n_bootstraps: int
    is_racing: bool
    weighs_classes: bool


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
    transform: str = GIVEN
    weighting: str = "equal"


def most_rows(error: float, data: TrainingData) -> int:
    """The most rows that one SVM is fitted on. On noisy rows, a vote of samples does as well, sooner."""
    most, n_columns = isqrt(int(MAX_WORK * (len(data.classes) - 1) / max(error, 0.02))), data.table.shape[1]
    return most if n_columns < 1000 else min(most, max(MAX_CELLS // n_columns, 6000))


@dataclass(eq=False)
class HeldOutModel:
    """A member as fitted without its `held_out` rows."""

    held_out: np.ndarray
    steps: list[BaseEstimator]
    representation: Representation | None
    support_rows: np.ndarray
    machines: Machines

    def judge(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """Each row's class code and margins. A column may be blank only if it had blanks in the fit."""
        for step in self.steps:
            table = transform_nested(step, table)
        rows = table.values if self.representation is None else self.representation.apply(table.values)
        return _judge_rows(self.machines, self.support_rows, rows)


def _judge_rows(machines: Machines, support: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    precision = precision_for(support) if support.dtype == np.float32 else float
    support, rows = support.astype(precision, copy=False), rows.astype(precision, copy=False)
    chunks = base_chunks(machines.kernel, support, rows, len(machines.bias))
    predicted, margins = zip(*(judge(machines, base) for base in chunks), strict=True)
    return np.concatenate(predicted), np.concatenate(margins)


def _take_support(machines: Machines, rows: np.ndarray) -> np.ndarray:
    support, machines.support = rows[machines.support], np.arange(len(machines.support))
    return support


def held_out_model(data: TrainingData, member: Member, number: int) -> HeldOutModel:
    """Fit a member again with what it chose, which takes a small part of the time that choosing took."""
    train, test = data.split(number)
    steps, rows = data.run_steps(train, stream(data.seed, PREPARING, number))
    representation = None
    if member.transform != GIVEN:
        representation, rows = data.represent(
            rows, count_numbers(steps), train, member.transform, member.weighting
        )
        rows = representation.weigh(rows)
    limit = most_rows(member.bootstrap_error, data)
    machines = PreparedRows(data, rows, train).fit(member.relative_gamma, member.cost, limit, number)
    return HeldOutModel(test, steps, representation, _take_support(machines, rows), machines)


def _inner_folds(
    data: TrainingData, rows: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> InnerFolds:
    if (roles := data.table.roles).batch is None and roles.unit is roles.subject:
        folds = data.resampler.folds(N_INNER_FOLDS, rng, rows)  # The splitter's, without its set-up.
    else:
        folds = Splitter(data.codes[rows], roles.take(rows)).folds(N_INNER_FOLDS, rng)
    return InnerFolds(data.codes[rows], len(data.classes), weights, folds)


def build_member(data: TrainingData, search: SearchSettings, number: int) -> Member:
    start = time.perf_counter()
    train, test = data.split(number)
    steps, rows = data.run_steps(train, stream(data.seed, PREPARING, number))
    rng, n_classes = stream(data.seed, TUNING, number), len(data.classes)
    used, weights = data.thinned(train, MAX_TUNING_ROWS, rng)

    transform, weighting, race = GIVEN, "equal", None
    if search.chooses_preparation:
        some, their_weights = used, weights
        if len(train) > MAX_CHOOSING_ROWS:
            some, their_weights = data.thinned(train, MAX_CHOOSING_ROWS, rng)
        inner = _inner_folds(data, some, their_weights, rng)
        names = suitable_transforms(rows[some], steps)
        transform, weighting = choose_preparation(names, rows, count_numbers(steps), some, inner)
        representation, rows = data.represent(rows, count_numbers(steps), train, transform, weighting)
        if weighting != "equal":  # These weights have seen every training label, so bootstraps would flatter.
            race = _inner_folds(data, used, weights, rng).race(rows[used], weighting)
        rows = representation.weigh(rows)
    prepared = PreparedRows(data, rows, train)
    if race is None:
        counts = data.resampler.bootstraps(search.n_bootstraps, rng, used)
        resamples = resampled(data.codes[used], n_classes, weights, counts)
        race = PointRace(prepared.relative_distances(used)[None], resamples, search.is_racing)
    best = tune(race, rng, [SOFT_START, *STARTS] if search.weighs_classes else STARTS)

    machines = prepared.fit(best.relative_gamma, best.cost, most_rows(best.error, data), number)
    scored = np.concatenate([test, train[:: 1 + len(train) // _SCORED_TRAINING_ROWS]])
    if prepared.distances is None:
        predicted, margins = _judge_rows(machines, _take_support(machines, rows), rows[scored])
    else:
        predicted, margins = (part[scored] for part in judge(machines, prepared.distances))
    is_right = predicted == data.codes[scored]
    return Member(
        machines.kernel.gamma,
        *best,
        train_accuracy=float(is_right[len(test) :].mean()),
        test_accuracy=float(is_right[: len(test)].mean()),
        seconds=time.perf_counter() - start,
        held_out=test,
        predicted=predicted[: len(test)].copy(),
        margins=margins[: len(test)].astype(np.float32),
        transform=transform,
        weighting=weighting,
    )
