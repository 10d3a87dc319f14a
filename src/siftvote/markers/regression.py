"""One linear model for each column, all solved together, and the F test of its classes."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from siftvote.markers.design import Design

# The F test is trusted if the classes are about equal, if the residuals pass Jarque and Bera's test of
# normality, or if the smallest class can expect many of the units that carry the variance.
EQUAL_SHARE, NORMAL, MANY_UNITS = 0.4, 10.0, 50.0
# A second test that is this sure confirms a feature in a table of any width, so the first may stand.
BEYOND_DOUBT = 1e-8
_WORTH_CHECKING = 0.1
_BATCH_CELLS = 1_000_000


class Tests(NamedTuple):
    """By column: p, the classes' adjusted `levels` (NaN for an absent class), and the residual `spread`."""

    p: np.ndarray
    levels: np.ndarray
    spread: np.ndarray
    has_contrast: np.ndarray


def class_tests(design: Design, values: np.ndarray) -> Tests:
    """Test each column of `values` on the rows where it is not blank."""
    units, n_columns = design.pooled(values), values.shape[1]
    has_blanks = np.isnan(units.sum(axis=0))
    levels = np.empty((n_columns, design.classes.shape[1]))
    found = Tests(np.empty(n_columns), levels, np.empty(n_columns), np.empty(n_columns, dtype=bool))

    def keep(columns: np.ndarray, tests: Tests) -> None:
        for whole, part in zip(found, tests, strict=True):
            whole[columns] = part

    if len(complete := np.flatnonzero(~has_blanks)):
        keep(
            complete,
            _tests(design, (units[:, complete] if has_blanks.any() else units)[None], design.weights[None]),
        )
    # A column with blanks has a model of its own.
    gappy, size = np.flatnonzero(has_blanks), 1 + _BATCH_CELLS // (design.classes.size + design.nuisance.size)
    for start in range(0, len(gappy), size):
        some = units.T[gappy[start : start + size]]
        keep(
            gappy[start : start + size],
            _tests(design, np.nan_to_num(some)[..., None], design.weights * ~np.isnan(some)),
        )
    return found


def _regress(
    terms: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shortest least-squares slopes, the residuals, and the rank of each model's terms."""
    weighted = (terms * weights[..., None]).mT
    strengths, axes = np.linalg.eigh(weighted @ terms)
    is_real = strengths > 1e-10 * weights.sum(axis=1, keepdims=True)
    slopes = axes @ (axes.mT @ (weighted @ values) / np.where(is_real, strengths, np.inf)[..., None])
    return slopes, values - terms @ slopes, is_real.sum(axis=1)


def _tests(design: Design, values: np.ndarray, weights: np.ndarray) -> Tests:
    """`values` is (models, units, columns) and `weights` (models, units)."""

    def total(cells: np.ndarray) -> np.ndarray:
        return (weights[:, None] @ cells)[:, 0]

    n_classes, n_cases, size = design.classes.shape[1], weights.sum(axis=1, keepdims=True), total(values**2)
    values, n_used = design.within_blocks(values, weights)
    terms = design.within_blocks(np.hstack([design.classes, design.nuisance])[None], weights)[0]
    classes, nuisance = terms[..., :n_classes], terms[..., n_classes:]
    if nuisance.size:
        classes, (_, values, rank) = (
            _regress(nuisance, classes, weights)[1],
            _regress(nuisance, values, weights),
        )
        n_used = n_used + rank
    levels, residuals, rank = _regress(classes, values, weights)
    squares = residuals**2
    before, after = total(values**2), total(squares)
    df_classes, df_rest = rank[:, None], n_cases - (n_used + rank)[:, None]
    is_testable = (df_classes > 0) & (df_rest >= 1) & (before > 1e-24 * size)
    shares = (design.classes - classes).clip(1e-6, 1)  # What the design alone makes of each unit's class.
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = after / df_rest
        p = fdtrc(df_classes, df_rest, np.maximum(before - after, 0) / df_classes / variance)
        # Values that repeat exactly within classes are no surer than the classes' falling that way by chance.
        by_chance = n_classes * np.exp(total(design.classes * np.log(shares)).sum(axis=1, keepdims=True))
        p = np.where(is_testable, np.where(after > 1e-20 * before, p, by_chance.clip(max=1)), 1.0)

        skewness = total(squares * residuals) * np.sqrt(n_cases) / after**1.5
        kurtosis = total(squares**2) * n_cases / after**2
        smallest = n_cases**-1 * total(np.where(shares > 1e-3, shares, 1).min(axis=2, keepdims=True))
        is_normal = n_cases * (skewness**2 / 6 + (kurtosis - 3) ** 2 / 24) < NORMAL
        is_trusted = (smallest >= EQUAL_SHARE) | is_normal | (smallest * n_cases / kurtosis > MANY_UNITS)
    doubted = np.argwhere(~is_trusted & (p < _WORTH_CHECKING))
    for some in np.array_split(doubted, 1 + len(doubted) * design.classes.size // _BATCH_CELLS):
        model, column = some.T
        scores = values[model, :, column][:, None] * levels[model, :, column][..., None]
        ratio = _likelihood_ratio(scores, design.classes.T, shares[model].mT, weights[model])
        second = chdtrc(rank[model], ratio)
        p[model, column] = np.maximum(p[model, column], second * (second > BEYOND_DOUBT))
    levels = np.where((weights @ design.classes > 0)[..., None], levels * is_testable[:, None], np.nan)
    spread = np.sqrt(np.where(is_testable, variance, np.nan))
    return Tests(p.ravel(), levels.mT.reshape(-1, n_classes), spread.ravel(), is_testable.ravel())


def _likelihood_ratio(
    scores: np.ndarray, classes: np.ndarray, shares: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Twice the gain in log-likelihood when the best multiple of `scores` is added to the log of `shares`.

    Both are (columns, classes, units). This takes the values as given and the classes as random, so a few
    large values that fall in a small class by chance do not look like proof, as they do to the F test.
    """
    shares = np.ascontiguousarray(shares / shares.sum(axis=1, keepdims=True))
    scores = scores - (shares * scores).sum(axis=1, keepdims=True)
    observed = np.vecdot((scores * classes).sum(axis=1), weights)

    def gain(multiple: np.ndarray) -> np.ndarray:
        odds = np.exp(np.minimum(multiple[:, None, None] * scores, 600))
        return multiple * observed - np.vecdot(np.log((shares * odds).sum(axis=1)), weights)

    best = observed / np.vecdot((shares * scores**2).sum(axis=1), weights)
    most = gain(best)
    for factor in (4, 2, 2**0.5):
        for trial in (best * factor, best / factor):
            best, most = np.where((new := gain(trial)) > most, trial, best), np.maximum(new, most)
    return 2 * np.maximum(most, 0)
