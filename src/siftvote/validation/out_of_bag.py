"""An SVM ensemble's own held-out vote, as an evaluation. It costs no further fit."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from siftvote.core.errors import SiftvoteError
from siftvote.core.resampling import Resampler, group_codes
from siftvote.core.seeds import stream
from siftvote.data.table import take_rows
from siftvote.ensembles.svm.ensemble import SVMEnsemble
from siftvote.validation.evaluation import by_subject, evaluate
from siftvote.validation.metrics import Predictions, add_one_priors
from siftvote.validation.results import Evaluation

_IMPORTANCE_ROWS = 1500


def evaluate_vote(model: SVMEnsemble, groups: Any = None, seed: int = 0) -> Evaluation:
    """Each training row as judged by the members that held it out. Give the groups of the fit."""
    poll, codes = model.held_out_poll(), model.codes_
    rows = np.flatnonzero(poll.n_voters)
    weights, subjects = model.row_weights_, group_codes(groups, len(codes))
    probabilities = poll.probabilities(model.sharpness_)[rows]
    priors = add_one_priors(codes, weights, len(model.classes_))
    held_out = Predictions.single(
        rows,
        codes[rows],
        poll.winners[rows],
        probabilities,
        probabilities,
        priors,
        weights[rows],
    )
    method = (
        f"the vote of the members that held each row out, in repeated 3-fold splits{by_subject(subjects)}"
    )
    evaluation = Evaluation(
        model.classes_, held_out, model.sample_names_, subjects, method, model.member_seconds_, seed
    )
    evaluation.notes += [model.size_note_] if model.size_note_ else []
    return evaluation


def vote_importance(
    model: SVMEnsemble, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, random_state: int = 0
) -> pd.DataFrame | None:
    """Held-out importance from three folds of small ensembles, on a sample of a large table.

    None where a class is too small for folds inside folds.
    """
    rows = Resampler(np.asarray(y)).thinned(_IMPORTANCE_ROWS, stream(random_state))
    small = clone(model).set_params(n_members=2, n_bootstraps=20)
    X, y, groups, sample_weight = (take_rows(part, rows) for part in (X, y, groups, sample_weight))
    try:
        return evaluate(
            small, X, y, groups, 3, random_state, sample_weight=sample_weight, importance=True
        ).importance
    except SiftvoteError:
        return None
