"""Choosing an adjustment, or none, by how well a quick classifier then does on held-out batches."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from siftvote.core.resampling import Split
from siftvote.core.seeds import stream
from siftvote.data.table import as_table
from siftvote.design.batch_effects import ADJUSTMENTS, Reference, effect_of, without_effect
from siftvote.design.levels import Levels, batch_rows, moments
from siftvote.validation.batch_splits import ClassIsBatch, class_by_batch
from siftvote.validation.samples import Samples
from siftvote.validation.splits import draw_splits, holds_out_batches

_MOST_ROWS, _MOST_COLUMNS, _MOST_FOLDS = 800, 2000, 5
_RIDGE = 1.0  # Times the number of columns.
_SOFTNESS = 0.2
#: A shift between batches, in deviations within them, beyond which adjusting is the better guess. Below
#: it, the loss from removing a batch's mix of classes with its shift tends to be the greater.
PLAIN_SHIFT = 1.0
_LIKE_MIXES = 0.1  # The share of rows that would have to change class for all batches to be alike.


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


def _lead_of_adjusting(shift: float, counts: np.ndarray) -> float:
    """Scores on a few batches are noisy, so the better guess gets a head start.

    Adjusting does its harm where batches differ in their mix of classes.
    """
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    if np.abs(counts - expected).sum() / 2 < _LIKE_MIXES * counts.sum() and shift > PLAIN_SHIFT / 2:
        return 0.03
    return 0.01 if shift > PLAIN_SHIFT else -0.01


def choose_adjustment(samples: Samples, seed: int) -> tuple[str | None, dict[str, float]]:
    """The best of "none" and the adjustments, and the score of each. None if no batch can be held out."""
    samples = samples.take(samples.resampler().thinned(_MOST_ROWS, stream(seed)))
    try:
        splits = draw_splits(samples, _MOST_FOLDS, 1, seed)
    except ClassIsBatch:
        return None, {}
    if not holds_out_batches(samples, splits):
        return None, {}
    table = as_table(samples.rows)
    columns = stream(seed).permutation(np.flatnonzero(table.schema.is_measured))
    table = table.select(np.sort(columns[:_MOST_COLUMNS]))
    levels, batches = Levels.learn(table).of(table), batch_rows(table.roles).values()
    scores = Reference.learn([levels[rows] for rows in batches]).scores(levels)
    found = {"none": _held_out_score(scores, samples.target, splits)}
    for method in ADJUSTMENTS:
        adjusted = np.empty_like(scores)
        for rows in batches:
            adjusted[rows] = without_effect(scores[rows], effect_of(scores[rows], method))
        found[method] = _held_out_score(adjusted, samples.target, splits)
    shift = np.sqrt(2 * np.var([moments(scores[rows])[1] for rows in batches], axis=0, ddof=1).mean())
    lead = _lead_of_adjusting(shift, class_by_batch(samples))
    return max(found, key=lambda method: found[method] + lead * (method != "none")), found
