"""Importing and compiling before the race, so that no candidate is judged slow for its first call."""

from functools import cache

import numpy as np

from siftvote.core.seeds import stream
from siftvote.data.table import as_table
from siftvote.recipes.auto.candidates import LEARNERS, LONG_RACE_LEARNERS, Candidate
from siftvote.recipes.auto.fitter import CandidateFitter, class_scores
from siftvote.validation.samples import Samples


@cache
def warm_up(is_long: bool) -> None:
    codes = np.arange(24) % 2
    samples = Samples(as_table(stream(0).normal(codes[:, None], size=(24, 3))), np.arange(2), codes)
    fitter = CandidateFitter(samples, np.ones(24), np.arange(24), 0)
    for name in ("logistic 1", "rbf svm 0 1", "network", *(LONG_RACE_LEARNERS if is_long else ())):
        candidate = Candidate(("ranks", "cfs"), name)
        class_scores(fitter.fit(candidate), fitter.prepare(candidate.steps).table, 2)
    forest = LEARNERS["forest"].build(1.0, 24).set_params(n_trees=1)
    forest.fit(samples.rows, codes).predict(samples.rows)
