"""Tests of association between groups of rows and the target.

A table has one row per group, and its last column is the group's size. The other columns are, for classes,
each class's count and then, if there are case weights, each class's sum of weights; for a numeric target,
the count, the sum of weights, and the weighted sums of the target and of its square.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np

from siftvote.core.jit import kernel
from siftvote.learners.chaid.tails import log_chi2_tail, log_f_tail

PEARSON, LIKELIHOOD_RATIO, ROW_EFFECTS, ANOVA = range(4)
COUNT, WEIGHT, SUM, SQUARES = range(4)

_MAX_ROUNDS = 500
_SETTLED = 1e-10
# A sum of squares below this share of the total is rounding error.
_NEGLIGIBLE = 1e-13


class Criteria(NamedTuple):
    """How to test, merge and split. `ranks` space the classes over 0 to 1. Numbers are one class."""

    test: int
    n_classes: int
    ranks: np.ndarray
    log_alpha_merge: float
    log_alpha_split: float
    min_child: float
    exhaustive: bool
    bonferroni: bool
    resplit: bool

    def for_kernels(self, weighted: bool) -> tuple:
        """The fields, with None for ranks and re-splitting where unneeded: their code is not compiled."""
        plain = self.test in (PEARSON, LIKELIHOOD_RATIO) and not weighted
        resplit = True if self.resplit and not self.exhaustive else None
        return (*self[:2], None if plain else self.ranks, *self[3:-1], resplit)


@kernel
def _anova(table: np.ndarray) -> tuple[float, float]:
    count = weight = total = squares = 0.0
    for i in range(len(table)):
        count += table[i, COUNT]
        weight += table[i, WEIGHT]
        total += table[i, SUM]
        squares += table[i, SQUARES]
    between = within = 0.0
    for i in range(len(table)):
        mean = table[i, SUM] / table[i, WEIGHT]
        gap = mean - total / weight
        between += table[i, WEIGHT] * gap * gap
        within += table[i, SQUARES] - mean * table[i, SUM]
    df_within = count - len(table)
    if df_within <= 0 or between <= _NEGLIGIBLE * squares:
        return 0.0, max(df_within, 0.0)
    return between / (len(table) - 1) / (max(within, _NEGLIGIBLE * squares) / df_within), df_within


@kernel
def _independence(table: np.ndarray, n_classes: int, pearson: bool) -> tuple[float, int]:
    """Pearson's or the likelihood-ratio statistic without case weights, and how many classes occur."""
    total = statistic = 0.0
    for i in range(len(table)):
        total += table[i, -1]
    n_present = 0
    for k in range(n_classes):
        share = 0.0
        for i in range(len(table)):
            share += table[i, k]
        if share > 0:
            n_present += 1
            share /= total
            for i in range(len(table)):
                seen, expected = table[i, k], table[i, -1] * share
                if pearson:
                    statistic += (seen - expected) * (seen - expected) / expected
                elif seen > 0:
                    statistic += 2 * seen * log(seen / expected)
    return statistic, n_present


@kernel
def _fit_margins(table: np.ndarray, expected: np.ndarray, scores: np.ndarray, slopes: bool) -> float:
    """Iterative proportional fitting in place. Returns the likelihood-ratio statistic of the fit.

    With `slopes`, each row also takes a Newton step toward its own mean score: the row-effects model.
    """
    n_groups, n_classes = expected.shape
    deviance = np.inf
    for _ in range(_MAX_ROUNDS):
        for k in range(n_classes):
            seen = fitted = 0.0
            for i in range(n_groups):
                seen += table[i, k]
                fitted += expected[i, k]
            for i in range(n_groups):
                expected[i, k] *= seen / fitted if fitted > 0 else 0.0
        before, deviance = deviance, 0.0
        for i in range(n_groups):
            step = 0.0
            if slopes:
                seen = fitted = first = second = 0.0
                for k in range(n_classes):
                    seen += table[i, k] * scores[k]
                    fitted += expected[i, k]
                    first += expected[i, k] * scores[k]
                    second += expected[i, k] * scores[k] * scores[k]
                mean = first / fitted
                variance = max(second / fitted - mean * mean, 1e-12)
                step = min(2.0, max(-2.0, (seen / table[i, -1] - mean) / variance))
            fitted = 0.0
            for k in range(n_classes):
                expected[i, k] *= exp(step * scores[k])
                fitted += expected[i, k]
            for k in range(n_classes):
                expected[i, k] *= table[i, -1] / fitted
                if table[i, k] > 0:
                    deviance += 2 * table[i, k] * log(table[i, k] / expected[i, k])
        if abs(before - deviance) <= _SETTLED * (1 + deviance):
            break
    return deviance


@kernel
def _log_linear(table: np.ndarray, n_classes: int, ranks: np.ndarray, test: int) -> float:
    """The statistic where expected counts have no closed form: case weights, or an ordinal target."""
    expected = np.empty((len(table), n_classes))
    weighted = n_classes if table.shape[1] > n_classes + 1 else 0
    for k in range(n_classes):
        count = weight = 0.0
        for i in range(len(table)):
            count += table[i, k]
            weight += table[i, weighted + k]
        for i in range(len(table)):
            # Start at 1 over the cell's mean weight. An empty cell takes that of its class.
            if table[i, k] > 0:
                expected[i, k] = table[i, k] / table[i, weighted + k]
            else:
                expected[i, k] = count / weight if count > 0 else 0.0
    statistic = _fit_margins(table, expected, ranks, np.bool_(False))
    if test == ROW_EFFECTS:
        return statistic - _fit_margins(table, expected, ranks, np.bool_(True))
    if test == PEARSON:
        statistic = 0.0
        for i in range(len(table)):
            for k in range(n_classes):
                if expected[i, k] > 0:
                    gap = table[i, k] - expected[i, k]
                    statistic += gap * gap / expected[i, k]
    return statistic


@kernel
def associate(table: np.ndarray, test: int, n_classes: int, ranks: np.ndarray | None) -> tuple[float, ...]:
    """(log p, statistic, degrees of freedom, and those within groups for F). Absent classes do not count."""
    df = len(table) - 1.0
    if df == 0:
        return 0.0, 0.0, 0.0, 0.0
    if ranks is not None and test == ANOVA:
        statistic, df_within = _anova(table)
        return log_f_tail(statistic, df, df_within), statistic, df, df_within
    statistic, n_present = _independence(table, n_classes, test == PEARSON)
    if n_present < 2:
        return 0.0, 0.0, 0.0, 0.0
    if test == ROW_EFFECTS and n_present == 2:
        test = LIKELIHOOD_RATIO  # With two classes the row-effects model is the saturated one.
    if ranks is not None and (test == ROW_EFFECTS or table.shape[1] > n_classes + 1):
        statistic = _log_linear(table, n_classes, ranks, test)
    if test != ROW_EFFECTS:
        df *= n_present - 1
    return log_chi2_tail(statistic, df), max(statistic, 0.0), df, 0.0
