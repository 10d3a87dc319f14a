"""Fitting many candidates on the same training rows, with each chain of steps fitted once."""

from collections import Counter
from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple
from zlib import crc32

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.seeds import seeded_clone, stream
from siftvote.data.table import Table, as_table
from siftvote.ensembles.forests import BoostedTrees
from siftvote.estimators.nesting import fit_nested
from siftvote.learners.linear.base import LinearClassifier
from siftvote.learners.svm.classifier import SVM
from siftvote.preprocessing.steps import fit_steps
from siftvote.recipes.auto.candidates import Candidate, Steps
from siftvote.recipes.auto.menu import DEFAULT, LEARNERS, STEPS
from siftvote.validation.samples import Samples

# In a fold, the default has as many 3-fold splits as hold this many rows, from one to four.
RACING_ROWS = 1000


class FittedCandidate(NamedTuple):
    steps: list[BaseEstimator]
    learner: BaseEstimator
    table: Table  # Every row after the steps, not only those trained on.


def class_scores(learner: BaseEstimator, table: Table, n_classes: int) -> np.ndarray:
    """Scores on a scale like log-probabilities, for a learner that was fitted on class codes."""
    if isinstance(learner, LinearClassifier | SVM | BoostedTrees):
        found = learner.class_scores(table)
    else:
        found = np.log(learner.predict_proba(table) + 0.02 / n_classes)
    scores = np.repeat(found.min(axis=1, keepdims=True), n_classes, axis=1)
    scores[:, learner.classes_] = found
    return scores


class CandidateFitter:
    """Fits each of `candidates` once. `weights` are the row weights times the metric's class weights."""

    def __init__(
        self,
        candidates: Sequence[Candidate],
        samples: Samples,
        weights: np.ndarray,
        train: np.ndarray,
        seed: int,
    ) -> None:
        self.samples, self.train, self.seed = samples, train, seed
        self.codes = samples.target[train]
        self._prepared: dict[Steps, tuple[list[BaseEstimator], Table]] = {
            (): ([], as_table(samples.rows).with_roles(weight=weights))
        }
        self._n_waiting = Counter(chain for candidate in candidates for chain in candidate.chains)
        self._locks = {chain: Lock() for chain in self._n_waiting}

    def _stream(self, name: Steps | Candidate) -> np.random.Generator:
        return stream(self.seed, crc32(str(name).encode()))

    def _prepare(self, candidate: Candidate) -> tuple[list[BaseEstimator], Table]:
        """Each prepared table is kept only until the last candidate that needs it has had it."""
        steps, table = self._prepared[()]
        for chain in candidate.chains:
            with self._locks[chain]:
                if chain not in self._prepared:
                    step, given = STEPS[chain[-1]].transformer, (self.train, self.codes, self._stream(chain))
                    fitted, table = fit_steps([step], table, *given)
                    self._prepared[chain] = steps + fitted, table
                self._n_waiting[chain] -= 1
                steps, table = self._prepared[chain] if self._n_waiting[chain] else self._prepared.pop(chain)
        return steps, table

    def fit(self, candidate: Candidate) -> FittedCandidate:
        steps, every_row = self._prepare(candidate)
        table = every_row.take(self.train)
        distance = 2 * float(table.values.var(axis=0).sum()) if candidate.steps else 1.0
        learner = LEARNERS[candidate.learner].build(distance if distance > 0 else 1.0, len(table))
        learner = seeded_clone(learner, self._stream(candidate))
        if candidate.learner == DEFAULT and len(table) < len(every_row):
            learner.set_params(n_members=3 * int(np.clip(RACING_ROWS // len(table), 1, 4)))
        if not LEARNERS[candidate.learner].takes_class_weights:
            table = table.with_roles(weight=self.samples.rows.weights[self.train])
        return FittedCandidate(steps, fit_nested(learner, table, self.codes), every_row)
