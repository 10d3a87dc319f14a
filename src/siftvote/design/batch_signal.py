"""What the target does to the features within batches. The target is the columns of a design matrix."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from siftvote.core.resampling import Resampler
from siftvote.core.seeds import stream

_FOLDS, _MOST_FEATURES, _PRIOR_FEATURES, _PRIOR_ROUNDS = 5, 200, 2000, 25
_PRIOR_VARIANCES = np.array([0, 1, 3, 10, 30, 100, 1000])  # Of true slopes, in squared standard errors.
_RIDGE = 0.5  # Times the number of features for each row.
_CHANCE = 2  # Standard errors of held-out separation that count as none.


def design_matrix(target: np.ndarray, n_classes: int) -> np.ndarray:
    """A column for each class, or the numbers if there are no classes."""
    return np.eye(n_classes)[target] if n_classes else target.reshape(len(target), -1).astype(np.float64)


def known_design(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The `design_matrix` of new rows' labels, with NaN for a row that has none of the sorted `classes`."""
    if not len(classes):
        return design_matrix(y, 0)
    codes = pd.Index(np.sort(classes), dtype=object).get_indexer(y.astype(object))
    return np.where(codes[:, None] < 0, np.nan, design_matrix(codes, len(classes)))


def _trust(slopes: np.ndarray, n_units: float) -> np.ndarray:
    """The share of each feature's slopes that is real, under a prior that is fitted to all features."""
    explained = (slopes**2).sum(axis=0)
    squares, variances = n_units * explained / np.maximum(1 - explained, 0.05), 1 + _PRIOR_VARIANCES
    fits = softmax(-(squares[:, None] / variances + len(slopes) * np.log(variances)) / 2, axis=1)
    prior, some = np.full(len(variances), 1 / len(variances)), fits[:: 1 + len(fits) // _PRIOR_FEATURES]
    for _ in range(_PRIOR_ROUNDS):
        prior = prior * (1 / (some @ prior) @ some) / len(some) + 1e-9
    return fits @ (prior * (1 - 1 / variances)) / (fits @ prior)


def _discriminants(values: np.ndarray, design: np.ndarray, n_units: float) -> np.ndarray:
    """Ridge regression of the design on the likeliest features, each penalised less the likelier it is."""
    slopes = design.T @ values / len(values)
    sizes = _trust(slopes, n_units) * np.linalg.norm(slopes, axis=0)
    best = np.argsort(-sizes)[:_MOST_FEATURES]
    sizes = sizes[best] / max(sizes.max(), 1e-300)
    scaled, axes = values[:, best] * sizes, np.zeros(slopes.T.shape)
    penalty = (_RIDGE * (sizes**2).sum() + 1) * len(values) / n_units + 0.1 * len(values)
    gram = scaled.T @ scaled + penalty * np.eye(len(best))
    axes[best] = sizes[:, None] * np.linalg.solve(gram, scaled.T @ design)
    return axes


def learn_signal(
    values: np.ndarray, design: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """From rows that are centred within batches: the features' slopes, axes that show them, and theirs.

    Slopes that were fitted to noise would move a batch towards its own labels. So they are shrunk until they
    claim no more than held-out rows show. Along the axes, the noise of a held-out row has unit variance.
    None if the features show nothing.
    """
    variances, turn = np.linalg.eigh(design.T @ design / len(design))
    is_seen = variances > 1e-9 * variances.max()
    whiten, resampler = turn[:, is_seen] / np.sqrt(variances[is_seen]), Resampler(design.argmax(1), units)
    if not is_seen.any() or (n_units := resampler.n_subjects) < _FOLDS:
        return None
    design = design @ whiten
    held_out, axes = np.empty_like(design), np.zeros((values.shape[1], design.shape[1]))
    for train, test in resampler.splits(_FOLDS, stream(0)):
        own = _discriminants(values[train], design[train], n_units * len(train) / len(values))
        held_out[test], axes = values[test] @ own, axes + own / _FOLDS
    agreement = np.bincount(resampler.subject_of_row, (held_out * design).sum(axis=1))
    if agreement.mean() <= (error := _CHANCE * agreement.std() / np.sqrt(n_units)):
        return None
    shown = design.T @ held_out / len(design) * (1 - (error / agreement.mean()) ** 2)
    slopes = design.T @ values / len(values)
    trust = _trust(slopes, n_units)
    slopes *= np.minimum(trust * np.trace(shown) / np.trace(slopes * trust @ axes), 1)
    noise = held_out - design @ shown
    variances, turn = np.linalg.eigh(noise.T @ noise / len(noise))
    unit = turn / np.sqrt(variances + 1e-4 * held_out.var())
    return whiten @ slopes, axes @ unit, whiten @ shown @ unit
