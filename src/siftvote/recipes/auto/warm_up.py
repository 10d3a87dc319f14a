"""Importing and compiling before the race, so that no candidate is judged slow for its first call."""

from functools import cache

import numpy as np

from siftvote.core.seeds import stream
from siftvote.data.table import as_table
from siftvote.recipes.auto.candidates import LEARNERS, LONG_RACE_LEARNERS, Candidate
from siftvote.recipes.auto.workshop import Workshop, class_scores
from siftvote.validation.study import Study


@cache
def warm_up(is_long: bool) -> None:
    codes = np.arange(24) % 2
    study = Study(as_table(stream(0).normal(codes[:, None], size=(24, 3))), np.arange(2), codes, None, None)
    workshop = Workshop(study, np.ones(24), np.arange(24), 0)
    for name in ("logistic 1", "rbf svm 0 1", "network", *(LONG_RACE_LEARNERS if is_long else ())):
        candidate = Candidate(("ranks", "cfs"), name)
        class_scores(workshop.fit(candidate), workshop.prepare(candidate.steps).table, 2)
    forest = LEARNERS["forest"].build(1.0, 24).set_params(n_trees=1)
    forest.fit(study.X, codes).predict(study.X)
