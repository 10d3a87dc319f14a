"""Fitting many candidates on the same training rows, with each chain of steps fitted once."""

import time
from collections import defaultdict
from threading import Lock
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from siftvote.core.seeds import seeded_clone, stream
from siftvote.data.table import Table, as_table
from siftvote.estimators.nesting import fit_nested, takes_weights
from siftvote.preprocessing.steps import fit_steps
from siftvote.recipes.auto.candidates import LEARNERS, STEPS, Candidate
from siftvote.validation.samples import Samples


class Prepared(NamedTuple):
    steps: list[Any]
    table: Table  # Every row, not only those trained on.
    seconds: float


def class_scores(learner: Any, table: Table, n_classes: int) -> np.ndarray:
    """Scores on a scale like log-probabilities, for a learner that was fitted on class codes."""
    if hasattr(learner, "class_scores"):
        found = learner.class_scores(table)
    else:
        found = np.log(learner.predict_proba(table) + 0.02 / n_classes)
    scores = np.repeat(found.min(axis=1, keepdims=True), n_classes, axis=1)
    scores[:, learner.classes_] = found
    return scores


class CandidateFitter:
    """`weights` are the row weights times the class weights that suit the metric."""

    def __init__(self, samples: Samples, weights: np.ndarray, train: np.ndarray, seed: int) -> None:
        self.samples, self.train, self.seed = samples, train, seed
        self.codes = samples.target[train]
        self.prepared: dict[tuple[str, ...], Prepared] = {
            (): Prepared([], as_table(samples.rows).with_roles(weight=weights), 0.0)
        }
        self._locks: dict[tuple[str, ...], Lock] = defaultdict(Lock)

    def _stream(self, name: Any) -> np.random.Generator:
        return stream(self.seed, crc32(str(name).encode()))

    def prepare(self, names: tuple[str, ...]) -> Prepared:
        with self._locks[names]:
            if names not in self.prepared:
                before = self.prepare(names[:-1])
                start = time.perf_counter()
                given = (self.codes, self._stream(names))
                steps, table = fit_steps([STEPS[names[-1]]], before.table, self.train, *given)
                self.prepared[names] = Prepared(
                    before.steps + steps, table, before.seconds + time.perf_counter() - start
                )
            return self.prepared[names]

    def fit(self, candidate: Candidate) -> Any:
        table = self.prepare(candidate.steps).table.take(self.train)
        distance = 2 * float(table.values.var(axis=0).sum()) if candidate.steps else 1.0
        learner = LEARNERS[candidate.learner].build(distance if distance > 0 else 1.0, len(table))
        learner = seeded_clone(learner, self._stream(candidate))
        # Calibration makes up for class weights that a learner cannot take, but not for row weights.
        if not takes_weights(learner) and self.samples.rows.roles.weight is None:
            table = table.with_roles(weight=None)
        return fit_nested(learner, table, self.codes)
