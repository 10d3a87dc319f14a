"""Held-out feature importance: how much a fitted model loses when one column is shuffled."""

from typing import Any

import numpy as np
import pandas as pd

from siftvote.data.table import Table, as_table
from siftvote.estimators.nesting import predict_nested, probabilities_nested
from siftvote.estimators.parts import used_columns
from siftvote.selection.univariate import relevance
from siftvote.validation.samples import Samples

MAX_COLUMNS = 25
MAX_ROWS = 100
_SCREENING_ROWS = 2000
_BATCH_CELLS = 4_000_000


def fold_importance(
    model: Any, samples: Samples, train: np.ndarray, test: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Column names, and the fall in the true class's probability, or in R², on `test` when each is shuffled.

    Of the columns that the model uses, the 25 most relevant on the training rows are tried.
    """
    train, test = rng.permutation(train)[:_SCREENING_ROWS], rng.permutation(test)[:MAX_ROWS]
    both = as_table(samples.rows.take(np.concatenate([train, test])))
    seen, held_out = both.take(slice(len(train))), both.take(slice(len(train), None))
    columns = used_columns(model, both.schema.names)
    if len(columns) > MAX_COLUMNS:
        known = samples.target[train]
        codes = known if samples.has_classes else known > np.median(known)
        shares = relevance(seen.select(columns), codes, np.ones(len(train)))
        columns = columns[np.argsort(-shares, kind="stable")[:MAX_COLUMNS]]

    def belief(copies: np.ndarray) -> np.ndarray:
        entries = np.tile(np.arange(len(test)), len(copies))
        stacked = Table(copies.reshape(-1, copies.shape[2]), both.schema, roles=held_out.roles.take(entries))
        truth = samples.target[test][entries]
        if samples.has_classes:
            fits = probabilities_nested(model, stacked, samples.classes)[np.arange(len(truth)), truth]
        else:
            fits = -((predict_nested(model, stacked) - truth) ** 2) / samples.target.var()
        return fits.reshape(len(copies), -1).mean(axis=1)

    # Values come from training rows: a fold may hold too few rows to shuffle among.
    donors = rng.integers(len(train), size=len(test))
    intact, losses = belief(held_out.values[None]), np.empty(len(columns))
    size = max(1, _BATCH_CELLS // held_out.values.size)
    for start in range(0, len(columns), size):
        batch = columns[start : start + size]
        copies = np.repeat(held_out.values[None], len(batch), axis=0)
        copies[np.arange(len(batch)), :, batch] = seen.values[np.ix_(donors, batch)].T
        losses[start : start + size] = intact - belief(copies)
    return both.schema.names[columns], losses


def importance_table(folds: list[tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame:
    """`column`, `importance`, and its `sd` over folds."""
    losses = pd.DataFrame([dict(zip(names, values, strict=True)) for names, values in folds], dtype=float)
    table = pd.DataFrame(
        {
            "importance": losses.fillna(0).mean(),
            "sd": losses.fillna(0).std(ddof=0),
        }
    )
    return table.sort_values("importance", ascending=False).rename_axis("column").reset_index()
