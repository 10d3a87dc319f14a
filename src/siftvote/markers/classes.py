"""What is particular to classes in a test of markers: their levels, and two checks on the F test."""

import numpy as np
from scipy.special import chdtrc

from siftvote.markers.design import Design
from siftvote.markers.features import Tested
from siftvote.markers.ranks import column_aucs
from siftvote.markers.regression import Figures, Models

# The F test is trusted if the classes are about equal, if the residuals pass Jarque and Bera's test of
# normality, or if the smallest class can expect many of the units that carry the variance.
EQUAL_SHARE, NORMAL, MANY_UNITS = 0.4, 10.0, 50.0
# A second test that is this sure confirms a feature in a table of any width, so the first may stand.
BEYOND_DOUBT = 1e-8
_WORTH_CHECKING, _HOPELESS, _FEW_DETECTED, _BATCH_CELLS = 1.5, 0.01, 5, 1_000_000


def class_figures(design: Design, models: Models) -> Figures:
    """The classes' adjusted `levels`, NaN for an absent class, and two floors for the p-value.

    `by_chance` is the chance that the classes fall just as they do. `second` is a likelihood-ratio test's.
    """
    total, weights, own, classes = models.total, models.weights, models.figures, design.terms
    precision, n_cases = np.reshape(design.precision, (-1, 1)), weights.sum(axis=1, keepdims=True)
    squares = (residuals := models.residuals * np.sqrt(precision)) ** 2
    shares = (classes - models.terms).clip(1e-6, 1)  # What the design alone makes of each unit's class.
    by_chance = classes.shape[1] * np.exp(total(classes * np.log(shares)).sum(axis=1, keepdims=True))
    with np.errstate(divide="ignore", invalid="ignore"):
        skewness = (
            total(squares * residuals / precision) * np.sqrt(n_cases) / total(squares / precision) ** 1.5
        )
        kurtosis = total(squares**2 / precision) * n_cases / total(squares / precision) ** 2
        smallest = total(np.where(shares > 1e-3, shares, 1).min(axis=2, keepdims=True)) / n_cases
        is_normal = n_cases * (skewness**2 / 6 + (kurtosis - 3) ** 2 / 24) < NORMAL
        is_trusted = (smallest >= EQUAL_SHARE) | is_normal | (smallest * n_cases / kurtosis > MANY_UNITS)
    doubted = np.argwhere(
        ~is_trusted & own["is_testable"] & (own["signal"] > _WORTH_CHECKING * own["variance"])
    )
    second = np.zeros(is_trusted.shape)
    for some in np.array_split(doubted, 1 + len(doubted) * classes.size // _BATCH_CELLS):
        model, column = some.T
        scores = models.values[model, :, column][:, None] * models.slopes[model, :, column][..., None]
        ratio = _likelihood_ratio(scores, classes.T, shares[model].mT, weights[model])
        second[model, column] = chdtrc(own["df_terms"][model, 0], ratio)
    levels = np.where(
        (weights @ classes > 0)[:, None], models.slopes.mT * own["is_testable"][..., None], np.nan
    )
    return {"levels": levels, "by_chance": by_chance.clip(max=1), "second": second * (second > BEYOND_DOUBT)}


def least_p_values(tested: Tested, figures: Figures, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A floor for each term's p-value, and whether it was detected too seldom ever to be confirmed.

    Values that repeat exactly are no surer than the classes' falling that way by chance. Non-detects repeat
    too, but they tell more in a table whose other features, where they reach as high, seldom have any.
    """
    is_filled = ~np.isnan(tested.fills)
    n_detected = np.where(tested.offsets >= 0, figures["n_detected"], figures["n"])
    has_ties = (np.where(is_filled, len(codes), figures["n"]) - n_detected > 1) & tested.is_assay
    order, usual = np.argsort(-np.nan_to_num(figures["highest"], nan=-np.inf)), np.empty(len(has_ties))
    usual[order] = has_ties[order].cumsum() / np.arange(1, len(order) + 1)
    floor = figures["by_chance"] * np.where(
        figures["variance"] <= 1e-20 * figures["signal"], 1, usual * has_ties
    )
    is_hopeless = has_ties & (
        (floor > _HOPELESS) | (n_detected < min(_FEW_DETECTED, np.bincount(codes).min()))
    )
    return np.maximum(figures["second"], floor), is_hopeless


def contrasts(
    levels: np.ndarray, values: np.ndarray, codes: np.ndarray, weights: np.ndarray, side: int
) -> Figures:
    """The highest class against the lowest. Of two, a `gap` is positive if `side` is the higher."""
    high = np.nan_to_num(levels, nan=-np.inf).argmax(axis=1)
    low = np.nan_to_num(levels, nan=np.inf).argmin(axis=1)
    gaps = np.fmax.reduce(levels, axis=1) - np.fmin.reduce(levels, axis=1)
    low = np.where(low == high, (high + 1) % levels.shape[1], low)
    sides = ((codes == code[:, None]) * weights for code in (high, low))
    return {
        "high": high,
        "low": low,
        "gap": np.where((high == side) | (levels.shape[1] > 2), gaps, -gaps),
        "auc": column_aucs(np.ascontiguousarray(values.T), *sides),
    }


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
