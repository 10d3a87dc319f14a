"""Choosing an adjustment, or none, by how well a quick model then ranks the samples of a held-out batch."""

import numpy as np
import pandas as pd

from siftvote.core.resampling import Split
from siftvote.core.seeds import stream
from siftvote.data.splitting import ClassIsBatch
from siftvote.data.table import as_table
from siftvote.design.batch_effects import ADJUSTMENTS, effect_of, scored_batches, shift_size, without_effect
from siftvote.design.levels import Levels, moments
from siftvote.validation.samples import Samples
from siftvote.validation.splits import draw_splits, holds_out_batches

_MOST_ROWS, _MOST_COLUMNS, _MOST_FOLDS = 800, 2000, 5
_RIDGE, _PENALTIES = 1.0, np.logspace(-6, 2, 17)  # Times the number of columns.
# Ranks do not show that a shift moves every call one way. So adjusting gets a head start of this much for
# each deviation by which batches differ beyond chance, from a handicap that keeps unshifted ones as they are.
_LEAD, _HANDICAP, _NO_SHIFT, _LEAD_IN_ERRORS = 0.1, 0.02, 0.12, 5


def _similarity(values: np.ndarray) -> np.ndarray:
    counts, means, squares = moments(values)
    spread = np.sqrt(squares / np.maximum(counts, 1))
    scaled = np.nan_to_num((values - means) / np.where(spread > 1e-9, spread, np.inf))
    return scaled @ scaled.T / scaled.shape[1] + 10  # The constant acts as an intercept.


def _explained(
    values: np.ndarray, design: np.ndarray, weights: np.ndarray, batch: np.ndarray, splits: list[Split]
) -> float:
    """The held-out R² of ridge regression at its best penalty. Unlike an order, it shows a wrong level."""
    similarity, y, errors = _similarity(values), design[:, 0] - design.mean(), np.zeros(len(_PENALTIES))
    for train, test in splits:
        strengths, axes = np.linalg.eigh(similarity[np.ix_(train, train)])
        duals = axes @ ((y[train] @ axes)[:, None] / (strengths[:, None] + _PENALTIES))
        errors += weights[test] @ (similarity[np.ix_(test, train)] @ duals - y[test, None]) ** 2
    return float(1 - errors.min() / (sum(weights[test] @ y[test] ** 2 for _, test in splits) or 1))


def _concordance(
    values: np.ndarray, design: np.ndarray, weights: np.ndarray, batch: np.ndarray, splits: list[Split]
) -> float:
    """The share of pairs within a held-out batch that ridge regression puts in order: for classes, an AUC."""
    similarity = _similarity(values)
    agreed, total = 0.0, 1e-12
    for train, test in splits:
        penalties = np.diag(_RIDGE * weights.mean() / weights[train])
        duals = np.linalg.solve(similarity[np.ix_(train, train)] + penalties, design[train])
        scores = similarity[np.ix_(test, train)] @ duals
        pairs = (batch[test, None] == batch[test]) * np.outer(weights[test], weights[test])
        for score, truth in zip(scores.T, design[test].T, strict=True):
            ahead = pairs * (truth[:, None] > truth)
            agreed += (ahead * np.sign(score[:, None] - score)).sum()
            total += ahead.sum()
    return float(1 + agreed / total) / 2


def choose_adjustment(samples: Samples, seed: int) -> tuple[str | None, dict[str, float]]:
    """The best of "none" and the adjustments, and the score of each. None if no batch can be held out."""
    samples = samples.take(samples.resampler().thinned(_MOST_ROWS, stream(seed)))
    table, design = as_table(samples.rows), samples.outcome.design(samples.target)
    columns = stream(seed).permutation(np.flatnonzero(table.schema.is_measured))
    table = table.select(np.sort(columns[:_MOST_COLUMNS]))
    batches = list(scored_batches(Levels.learn(table).of(table), table, design)[1].values())
    rows, shift = np.concatenate([one.rows for one in batches]), shift_size(batches, design)
    samples, design = samples.take(rows), design[rows]
    try:
        splits = draw_splits(samples, _MOST_FOLDS, 1, seed)
    except ClassIsBatch:
        return None, {}
    if not holds_out_batches(samples, splits):
        return None, {}
    weights, batch = np.concatenate([one.weights for one in batches]), pd.factorize(samples.batches)[0]
    score = _explained if samples.outcome.needs_level else _concordance
    found = {"none": score(np.vstack([one.values for one in batches]), design, weights, batch, splits)}
    for method in ADJUSTMENTS:
        adjusted = np.vstack([without_effect(one.values, effect_of(one, method)) for one in batches])
        found[method] = score(adjusted, design, weights, batch, splits)
    lead = _LEAD * min(shift, 1) - _HANDICAP * (1 + 2 * (shift < _NO_SHIFT))
    if samples.outcome.needs_level:  # A good calibration leaves little unexplained, so the lead is a share.
        lead *= _LEAD_IN_ERRORS * (1 - found["none"])
    return max(found, key=lambda method: found[method] + lead * (method != "none")), found
