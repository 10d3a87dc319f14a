"""An SVM ensemble's own held-out vote, as an evaluation. It costs no further fit."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from siftvote.core.parallel import parallel_map
from siftvote.core.seeds import stream
from siftvote.data.table import Table
from siftvote.ensembles.svm.ensemble import SVMEnsemble
from siftvote.ensembles.svm.training import N_FOLDS
from siftvote.ensembles.svm.voting import VoteCount
from siftvote.validation.importance import ColumnGroups, column_losses, importance_table
from siftvote.validation.predictions import Predictions
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import by_subject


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


def _vote_importance(model: SVMEnsemble, samples: Samples, seed: int) -> pd.DataFrame:
    """The importance of the columns to the held-out vote of a tenth of the members, in whole splits."""
    n_asked = N_FOLDS * int(np.clip(len(model.members_) // (10 * N_FOLDS), 1, 3))
    numbers = range(min(n_asked, len(model.members_)))
    members = list(parallel_map(model.held_out_models(samples.rows), numbers, n_jobs=model.n_jobs))
    groups, everything = ColumnGroups.of(samples, seed), np.arange(len(samples))

    def vote(table: Table, rows: np.ndarray) -> np.ndarray:
        count = VoteCount.empty(len(rows), len(samples.classes), model.margin_offsets_)
        for member in members:
            if len(own := np.flatnonzero(np.isin(rows, member.held_out))):
                count.add(own, *member.judge(table.take(own)))
        return count.probabilities(model.sharpness_)

    def losses(fold: int) -> np.ndarray:
        split = np.delete(everything, members[fold].held_out), members[fold].held_out
        return column_losses(vote, samples, split, groups, np.sort(groups.order), stream(seed, fold))

    return importance_table(groups, list(parallel_map(losses, numbers[:N_FOLDS], n_jobs=model.n_jobs)))
