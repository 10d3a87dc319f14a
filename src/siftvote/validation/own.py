"""A learner's own held-out answers as an evaluation. They cost no further fit."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from siftvote.core.parallel import parallel_map
from siftvote.core.seeds import stream
from siftvote.data.table import Table
from siftvote.estimators.answers import Answers
from siftvote.estimators.parts import as_part, model_sentences
from siftvote.validation.importance import ColumnGroups, column_losses, importance_table
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import by_subject


def own_evaluation(fitted: BaseEstimator, samples: Samples, seed: int = 0) -> Evaluation:
    """For a learner that `has_held_out`, and was fitted on these very `samples`."""
    own, outcome = as_part(fitted).held_out(), samples.outcome
    held_out = outcome.predictions_type.of(samples, own.rows, outcome.adopt(fitted, own.answers))
    about: dict[str, Any] = {"is_corrected": own.is_corrected, "notes": [*own.notes]}
    about["stages"] = {
        name: held_out.with_answers(outcome.adopt(fitted, one)) for name, one in own.stages.items()
    }
    method, text = own.method + by_subject(samples), model_sentences(fitted)
    return outcome.evaluation_type(
        outcome, held_out, samples.rows.roles, method, own.seconds, seed, text, **about
    )


def own_importance(fitted: BaseEstimator, samples: Samples, seed: int) -> pd.DataFrame | None:
    """The importance of the columns to the learner's held-out answers, if it can give those anew."""
    if len(samples.rows.shape) != 2:
        return None
    groups, everything = ColumnGroups.of(samples, seed), np.arange(len(samples))  # Before models take memory.
    if (models := as_part(fitted).held_out_models(samples.rows)) is None:
        return None

    def answer(table: Table, rows: np.ndarray) -> Answers:
        return samples.outcome.adopt(fitted, models.answer(table, rows))

    def losses(fold: int) -> np.ndarray:
        split = np.delete(everything, models.folds[fold]), models.folds[fold]
        return column_losses(answer, samples, split, groups, np.sort(groups.order), stream(seed, fold))

    return importance_table(groups, list(parallel_map(losses, range(len(models.folds)), n_jobs=-1)))
