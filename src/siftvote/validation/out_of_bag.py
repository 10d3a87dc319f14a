"""An SVM ensemble's own held-out vote, as an evaluation. It costs no further fit."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from siftvote.core.errors import SiftvoteError
from siftvote.core.seeds import stream
from siftvote.ensembles.svm.ensemble import SVMEnsemble
from siftvote.validation.evaluation import evaluate
from siftvote.validation.predictions import Predictions
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import by_subject

_IMPORTANCE_ROWS = 1500


def fit_and_evaluate(model: BaseEstimator, samples: Samples, seed: int) -> Evaluation | None:
    """Fit on all rows. None if a step in front of the ensemble would have seen its held-out rows."""
    if not isinstance(model, SVMEnsemble):
        return None
    evaluation = evaluate_vote(model.fit(samples.rows, samples.y), samples, seed)
    evaluation.hardest = model.hardest_samples()
    evaluation.importance = _vote_importance(model, samples, seed)
    return evaluation


def evaluate_vote(model: SVMEnsemble, samples: Samples, seed: int = 0) -> Evaluation:
    """Each of the `samples` that it was fitted on, as judged by the members that held it out."""
    votes = model.held_out_votes()
    rows = np.flatnonzero(votes.n_voters)
    probabilities = votes.probabilities(model.sharpness_)[rows]
    held_out = Predictions.single(
        rows,
        samples.target[rows],
        votes.winners[rows],
        probabilities,
        probabilities,
        samples.prior(),
        samples.rows.weights[rows],
    )
    method = f"the vote of the members that held each row out, in repeated 3-fold splits{by_subject(samples)}"
    return Evaluation(model.classes_, held_out, samples.rows.roles, method, model.member_seconds_, seed)


def _vote_importance(model: SVMEnsemble, samples: Samples, seed: int) -> pd.DataFrame | None:
    """Held-out importance from three folds of small ensembles, on a sample of a large table.

    None where a class is too small for folds inside folds.
    """
    some = samples.take(samples.resampler().thinned(_IMPORTANCE_ROWS, stream(seed)))
    small = clone(model).set_params(n_members=2, n_bootstraps=20)
    try:
        return evaluate(small, some.rows, some.y, cv=3, random_state=seed, importance=True).importance
    except SiftvoteError:
        return None
