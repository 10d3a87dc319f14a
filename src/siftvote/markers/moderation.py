"""From each column's model to p-values and false discovery rates, borrowing from the other columns."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, fdtr, fdtrc, polygamma
from scipy.stats import false_discovery_control, rankdata

from siftvote.markers.regression import Figures

_FEWEST_COLUMNS, _FEWEST_PLAIN, _COLUMNS_PER_BEND, _MOST_DF = 4, 50, 100, 1000.0
# How many null variances away a column's own inflation begins to count, whatever the others' are.
_OUTLYING = 4.0
# A trend that explains less of the log variances than this finds no more markers.
_PLAIN_TREND = 0.2


def _prior(variance: np.ndarray, df: np.ndarray, level: np.ndarray | None) -> tuple[np.ndarray, float]:
    """Smyth's (2004) prior variance, which may follow the columns' `level`, and its degrees of freedom."""
    logs = np.log(np.maximum(variance, 1e-5 * np.median(variance) + 1e-300))
    logs += np.log(df / 2) - digamma(df / 2)
    trend = np.full(len(logs), logs.mean())
    if level is not None and (degree := min(len(logs) // _COLUMNS_PER_BEND, 3)):
        powers = np.polynomial.legendre.legvander(2 * rankdata(level) / len(logs) - 1, degree)
        curve = powers @ np.linalg.lstsq(powers, logs)[0]
        trend = curve if curve.var() > _PLAIN_TREND * logs.var() else trend
    beyond_chance = np.var(logs - trend, ddof=1) - polygamma(1, df / 2).mean()
    # The columns cannot know more of the prior than they know of themselves.
    most = min(_MOST_DF, df.sum() / 4)
    if beyond_chance > polygamma(1, most / 2):
        most = brentq(lambda own: polygamma(1, own / 2) - beyond_chance, 1e-3, most)
    return np.exp(trend + digamma(most / 2) - np.log(most / 2)), most


def _moderated(own: Figures, has_one_unit: bool) -> tuple[np.ndarray, np.ndarray]:
    """The variances and their degrees of freedom. A column that is plainly unlike the rest keeps its own."""
    variance, df = own["variance"], own["df_rest"]
    prior, prior_df = _prior(variance, df, own["level"] if has_one_unit else None)
    is_high = fdtrc(df, prior_df, variance / prior) < 0.1 / len(df)
    is_low = (fdtr(df, prior_df, variance / prior) < 1e-3 / len(df)) & ((df >= 10) | (not has_one_unit))
    borrowed = np.where(is_high | is_low, 0, prior_df * (has_one_unit or prior_df > 2))
    return (df * variance + borrowed * prior) / (df + borrowed), df + borrowed


def _unequal_spread(own: Figures) -> tuple[np.ndarray, np.ndarray]:
    """What each effect's variance is multiplied by, and what that adds to 1 / degrees of freedom.

    Taken wholly from the column itself this would be Welch's test, which costs a small class much power. So
    it is the table's, and the column's own only as far as the columns differ by more than chance.
    """
    inflation = np.nan_to_num(own["inflation"])
    by_chance = own["imbalance"] * np.fmax(own["scatter"], 2) + 1e-12
    common = np.average(inflation, weights=1 / (by_chance + by_chance.mean()))
    surprise = (inflation - common) ** 2 / by_chance
    trust = 1 - 1 / np.maximum(surprise / _OUTLYING, max(surprise.mean(), 1))
    trust = np.maximum(trust, 1 / len(trust))
    # A small class whose few values happen to agree is no evidence.
    factor = 1 + np.maximum(common + trust * (inflation - common), min(common, 0) * (1 - trust))
    return np.maximum(factor, 0.2), trust * own["imbalance"]


def p_values(figures: Figures, is_number: np.ndarray, is_assay: np.ndarray, has_one_unit: bool) -> np.ndarray:
    """F tests. Categories keep the pooled variance, and only an assay's columns borrow from each other."""
    variance, df = figures["variance"].copy(), figures["df_rest"].copy()

    def among(chosen: np.ndarray) -> Figures:
        return {name: values[chosen] for name, values in figures.items()}

    if (alike := figures["is_testable"] & is_assay).sum() >= (
        _FEWEST_COLUMNS if has_one_unit else _FEWEST_PLAIN
    ):
        variance[alike], df[alike] = _moderated(among(alike), has_one_unit)
    if (numbers := figures["is_testable"] & is_number).any():
        factor, doubt = _unequal_spread(among(numbers))
        variance[numbers], df[numbers] = variance[numbers] * factor, 1 / (1 / df[numbers] + doubt)
    with np.errstate(divide="ignore", invalid="ignore"):
        p = fdtrc(figures["df_terms"], df, figures["signal"] / variance)
    return np.where(figures["is_testable"], p, 1.0)


def q_values(p: np.ndarray, is_tested: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's, to which a feature that could not be tested adds nothing."""
    q = np.ones(len(p))
    q[is_tested] = false_discovery_control(p[is_tested]) if is_tested.any() else 1
    return q
