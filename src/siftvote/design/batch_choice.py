"""Choosing an adjustment, or none, by how well a quick classifier then does on held-out batches."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from siftvote.core.resampling import Split
from siftvote.core.seeds import stream
from siftvote.design.batch_effects import ADJUSTMENTS, Reference, effect_of, without_effect
from siftvote.design.levels import Levels, measured_columns, moments, rows_by
from siftvote.validation.batch_splits import ClassIsBatch
from siftvote.validation.samples import Samples
from siftvote.validation.splits import draw_splits, holds_out_batches

_MOST_ROWS, _MOST_COLUMNS, _MOST_FOLDS = 800, 2000, 5
_RIDGE = 1.0  # Times the number of columns.
_SOFTNESS = 0.2
# An adjustment makes every new sample depend on its batch, so it has to earn its place.
MARGIN = 0.01


def _held_out_score(values: np.ndarray, codes: np.ndarray, splits: list[Split]) -> float:
    """The balanced accuracy of ridge regression on the classes. Close calls count in part, to steady it."""
    counts, means, squares = moments(values)
    spread = np.sqrt(squares / np.maximum(counts, 1))
    scaled = np.nan_to_num((values - means) / np.where(spread > 1e-9, spread, np.inf))
    similarity = scaled @ scaled.T / scaled.shape[1] + 10  # The constant acts as an intercept.
    right, targets = np.zeros(len(codes)), np.eye(codes.max() + 1)[codes]
    for train, test in splits:
        sizes = np.bincount(codes[train])
        penalties = _RIDGE * sizes[codes[train]] / sizes[sizes > 0].mean()
        duals = np.linalg.solve(similarity[np.ix_(train, train)] + np.diag(penalties), targets[train])
        scores = similarity[np.ix_(test, train)] @ duals
        unit = _SOFTNESS * np.sqrt(scores.var(axis=0).sum()) or 1.0
        right[test] = softmax(scores / unit, axis=1)[np.arange(len(test)), codes[test]]
    return float(pd.Series(right).groupby(codes).mean().mean())


def adjustment_scores(samples: Samples, covariates: Sequence[str] | None, seed: int) -> dict[str, float]:
    """The score of "none" and of each adjustment. Empty if no batch can be held out."""
    samples = samples.take(samples.resampler().thinned(_MOST_ROWS, stream(seed)))
    try:
        splits = draw_splits(samples, _MOST_FOLDS, 1, seed)
    except ClassIsBatch:
        return {}
    if not holds_out_batches(samples, splits):
        return {}
    columns = stream(seed).permutation(measured_columns(samples.rows.schema, covariates))
    table = samples.rows.select(np.sort(columns[:_MOST_COLUMNS]))
    levels, batches = Levels.learn(table, None).of(table), rows_by(samples.batches).values()
    scores = Reference.learn([levels[rows] for rows in batches]).scores(levels)
    found = {"none": _held_out_score(scores, samples.target, splits)}
    for method in ADJUSTMENTS:
        adjusted = np.empty_like(scores)
        for rows in batches:
            adjusted[rows] = without_effect(scores[rows], effect_of(scores[rows], method))
        found[method] = _held_out_score(adjusted, samples.target, splits)
    return found


def best_adjustment(scores: dict[str, float]) -> str:
    return max(scores, key=lambda method: scores[method] + MARGIN * (method == "none"))
