"""Tests of association between groups of rows and the target.

A table has one row per group, and its last column is the group's size. The other columns are each class's
count; or, for a numeric target, the count, the sum of weights, and the sums of the target and of its square.
With survey weights or subjects there are more: see `effective`.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np

from siftvote.core.jit import kernel
from siftvote.learners.chaid.effective import COUNT, SQUARES, SUM, WEIGHT, effective_counts, effective_moments
from siftvote.learners.chaid.tails import log_chi2_tail, log_f_tail

PEARSON, LIKELIHOOD_RATIO, ROW_EFFECTS, ANOVA = range(4)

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
    weighted: bool

    def for_kernels(self) -> tuple:
        """The fields, with None for those that are not needed: their code is then not compiled."""
        ranks = None if self.test in (PEARSON, LIKELIHOOD_RATIO) else self.ranks
        resplit = self.resplit and not self.exhaustive
        return (*self[:2], ranks, *self[3:-2], resplit or None, self.weighted or None)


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
    """Pearson's or the likelihood-ratio statistic, and how many classes occur."""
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
def _row_effects_deviance(table: np.ndarray, n_classes: int, scores: np.ndarray) -> float:
    """The likelihood-ratio statistic of Goodman's row-effects model.

    It is fitted by iterative proportional fitting, with a Newton step toward each row's own mean score.
    """
    n_groups = len(table)
    expected = np.empty((n_groups, n_classes))
    for i in range(n_groups):
        for k in range(n_classes):
            expected[i, k] = table[i, -1]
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
def associate(
    table: np.ndarray, test: int, n_classes: int, ranks: np.ndarray | None, weighted: bool | None
) -> tuple[float, ...]:
    """(log p, statistic, degrees of freedom, and those within groups for F). Absent classes do not count."""
    df = len(table) - 1.0
    if df == 0:
        return 0.0, 0.0, 0.0, 0.0
    if ranks is not None and test == ANOVA:
        if weighted is not None:
            table = effective_moments(table)
        statistic, df_within = _anova(table)
        return log_f_tail(statistic, df, df_within), statistic, df, df_within
    if weighted is not None:
        table = effective_counts(table, n_classes)
    statistic, n_present = _independence(table, n_classes, test == PEARSON)
    if n_present < 2:
        return 0.0, 0.0, 0.0, 0.0
    # With two classes the row-effects model is the saturated one.
    if ranks is not None and test == ROW_EFFECTS and n_present > 2:
        statistic -= _row_effects_deviance(table, n_classes, ranks)
    else:
        df *= n_present - 1
    return log_chi2_tail(statistic, df), max(statistic, 0.0), df, 0.0
