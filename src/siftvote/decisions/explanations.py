"""Which columns pushed each prediction most."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier

from siftvote.data.rows import Rows
from siftvote.data.table import Table, as_table
from siftvote.decisions.columns import ColumnProfile
from siftvote.decisions.familiarity import leading_names
from siftvote.design.batches import BatchAdjusted
from siftvote.estimators.nesting import predict_nested, probabilities_nested
from siftvote.estimators.parts import without_rule

_BATCH_CELLS = 4_000_000
_DOUBT = 1e-6


def outputs(model: BaseEstimator, rows: Rows) -> np.ndarray:
    """A classifier's probabilities, or a regressor's predictions as one column."""
    if is_classifier(model):
        return probabilities_nested(model, rows, model.classes_)
    return predict_nested(model, rows)[:, None]


def pushes(model: BaseEstimator, rows: Rows, profile: ColumnProfile, called: np.ndarray | None) -> np.ndarray:
    """(rows, leading columns): the fall in the log odds of the `called` class, were that cell typical.

    With no classes, it is how far the prediction would move either way.
    """
    model, table = without_rule(model), as_table(rows, profile.schema)
    if isinstance(model, BatchAdjusted):  # In a shifted batch, a typical training value would be an odd one.
        adjusted = model.inner_rows(table)
        model = model.estimator_
        table = adjusted.select(pd.Index(adjusted.schema.names).get_indexer(table.schema.names))
    n_rows, n_trials = len(table), len(profile.background)
    everyone = np.arange(n_rows)

    def support(copies: np.ndarray) -> np.ndarray:
        entries = np.tile(everyone, len(copies))
        stacked = Table(copies.reshape(len(entries), -1), table.schema, roles=table.roles.take(entries))
        found = outputs(model, stacked)
        if called is not None:
            own = found[np.arange(len(entries)), called[entries]]
            found = np.log((own + _DOUBT) / (1 - own + _DOUBT))
        return found.reshape(len(copies), n_rows)

    trials, results = (
        list(np.ndindex(len(profile.leading), n_trials)),
        np.zeros((len(profile.leading), n_rows)),
    )
    size = max(1, _BATCH_CELLS // table.values.size)
    for start in range(0, len(trials), size):
        batch = trials[start : start + size]
        copies = np.repeat(table.values[None], len(batch), axis=0)
        for copy, (place, trial) in zip(copies, batch, strict=True):
            copy[:, profile.leading[place]] = profile.background[trial, place]
        for (place, _), found in zip(batch, support(copies), strict=True):
            results[place] += found / n_trials
    falls = (support(table.values[None]) - results).T.round(9)
    return np.abs(falls) if called is None else falls


def explanations(
    model: BaseEstimator, rows: Rows, profile: ColumnProfile, called: np.ndarray | None
) -> np.ndarray:
    return leading_names(profile.schema.names[profile.leading], pushes(model, rows, profile, called))
