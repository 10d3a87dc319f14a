"""Tests for rows that come several to a subject.

Categories are merged at their effective sizes, under a design effect for each predictor. It is large for a
predictor that is constant within subjects, and below 1 for one that compares each subject with itself. That
assumes one correlation for any two rows of a subject, so a split must also pass a test that does not: Rao and
Scott's second-order F, from the subjects' own totals.
"""

from math import sqrt

import numpy as np

from siftvote.core.jit import kernel
from siftvote.learners.chaid.association import ANOVA, ROW_EFFECTS, Criteria
from siftvote.learners.chaid.effective import WEIGHT, WEIGHT_2
from siftvote.learners.chaid.packing import code_at
from siftvote.learners.chaid.splitting import Target
from siftvote.learners.chaid.tails import log_f_tail

# Nearer to 0, an estimated design effect is mostly error.
_LEAST_EFFECT = 0.05
_CELLS_AT_ONCE = 2**20


@kernel
def _squared_totals(
    words: np.ndarray,
    rows: np.ndarray,
    fields: np.ndarray,
    starts: np.ndarray,
    subjects: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """For every code of every field, the sum over subjects of the square of their weight in it."""
    squares, running, owner = np.zeros(starts[-1]), np.zeros(starts[-1]), np.zeros(starts[-1], np.int64)
    for i in range(len(rows)):
        for j in range(len(fields)):
            cell = np.uintp(starts[j] + code_at(words, rows[i], fields, j))
            before = running[cell] if owner[cell] == subjects[i] else 0.0
            squares[cell] += weights[i] * (2 * before + weights[i])
            running[cell], owner[cell] = before + weights[i], subjects[i]
    return squares


class NodeSubjects:
    """A node's rows, which must be in order of subject and then of class.

    A row's residual is a vector: its `score` at the position `axis`, less `centre`. Nominal classes have an
    axis each, scaled as in Pearson's statistic. An ordinal or numeric target has one.
    """

    def __init__(self, rows: np.ndarray, target: Target, subjects: np.ndarray, criteria: Criteria) -> None:
        self.rows, self.criteria = rows, criteria
        is_first = np.diff(subjects[rows], prepend=-1) != 0
        self.subject, self.bounds = is_first.cumsum() - 1, np.append(np.flatnonzero(is_first), len(rows))
        self.weights = target.case[rows] * (target.frequency[rows] if len(target.frequency) else 1)
        self.squared_weights = self.weights * target.case[rows]
        if criteria.test in (ANOVA, ROW_EFFECTS):
            values = target.values[rows] if criteria.test == ANOVA else criteria.ranks[target.labels[rows]]
            self.score = values - np.average(values, weights=self.weights)
            self.axis, self.centre = np.zeros(len(rows), np.intp), np.zeros(1)
        else:
            labels = target.labels[rows]
            self.axis = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
            self.centre = np.sqrt(np.bincount(self.axis, self.weights) / self.weights.sum())
            self.score = 1 / self.centre[self.axis]

    def _correlation(self, squared_total: float) -> float:
        """The mean correlation between the residuals of two rows of one subject."""
        n_pairs = squared_total - self.squared_weights.sum()
        if n_pairs <= 1e-9 * squared_total:
            return 0.0
        offset = self.centre @ self.centre
        runs = np.flatnonzero(np.diff(self.subject * len(self.centre) + self.axis, prepend=-1))
        totals, squares = np.add.reduceat(self.weights * self.score, runs), self.score**2 - offset
        products = np.square(totals).sum() - offset * squared_total - (self.squared_weights * squares).sum()
        return min(products / n_pairs / np.average(squares, weights=self.weights), 1.0)

    def discount(self, sums: np.ndarray, words: np.ndarray, fields: np.ndarray, starts: np.ndarray) -> None:
        """Divide each field's effective sizes in `sums`, the node's tally, by its design effect."""
        if self.criteria.test == ANOVA:
            of_squares, weight, squares = sums[:, WEIGHT_2:], sums[:, WEIGHT], sums[:, WEIGHT_2]
        else:
            _, of_weights, of_squares = np.hsplit(sums, 3)
            weight, squares = of_weights.sum(axis=1), of_squares.sum(axis=1)

        def variance(by_code: np.ndarray, in_all: float) -> np.ndarray:
            """That of the contrasts between a field's codes, given the squared weights of its units."""
            parts = np.divide(by_code, weight, out=np.zeros(len(weight)), where=weight > 0)
            return np.add.reduceat(parts, starts[:-1]) - in_all / self.weights.sum()

        squared_total = np.square(np.bincount(self.subject, self.weights)).sum()
        by_subject = _squared_totals(words, self.rows, fields, starts, self.subject, self.weights)
        together, apart = variance(by_subject, squared_total), variance(squares, self.squared_weights.sum())
        ratio = np.divide(together, apart, out=np.ones(len(apart)), where=apart > 0)
        effects = np.maximum(1 + self._correlation(squared_total) * (ratio - 1), _LEAST_EFFECT)
        of_squares *= np.repeat(effects, np.diff(starts))[:, None]

    def test(self, groups: np.ndarray) -> tuple[float, float, float, float]:
        """(log p, F, and its two degrees of freedom) for the rows in these groups, numbered from 0."""
        n_subjects, n_axes = len(self.bounds) - 1, len(self.centre)
        if n_subjects < 2:
            return 0.0, 0.0, 0.0, 0.0
        shares = (np.bincount(groups, self.weights) / self.weights.sum())[:, None]
        n_groups = len(shares)
        total = np.zeros((n_groups, n_axes))
        by_group, by_axis = np.zeros((n_groups, n_groups)), np.zeros((n_axes, n_axes))
        step = max(_CELLS_AT_ONCE // total.size, 1)
        for first in range(0, n_subjects, step):
            n = min(step, n_subjects - first)
            some = slice(self.bounds[first], self.bounds[first + n])
            cells, weights = groups[some] * n + self.subject[some] - first, self.weights[some]
            sums: np.ndarray = np.bincount(
                cells * n_axes + self.axis[some], weights * self.score[some], n * total.size
            )
            sums -= np.outer(np.bincount(cells, weights, n * n_groups), self.centre).ravel()
            sums = sums.reshape(n_groups, -1)
            contrasts = (sums - shares * sums.sum(axis=0)) / np.sqrt(shares)
            total += contrasts.reshape(n_groups, n, n_axes).sum(axis=1)
            by_group += contrasts @ contrasts.T
            by_axis += contrasts.reshape(-1, n_axes).T @ contrasts.reshape(-1, n_axes)
        # The ridge leaves some spread where all subjects agree exactly.
        mean = total * sqrt((1 - 1e-9) / n_subjects)
        by_group, by_axis = by_group - mean @ mean.T, by_axis - mean.T @ mean
        if not (spread := np.trace(by_group)) > 0:
            return 0.0, 0.0, 0.0, 0.0
        statistic = np.square(total).sum() / spread * (n_subjects - 1) / n_subjects
        # Satterthwaite's degrees of freedom, as those between groups times those between classes.
        df = 1 / np.square(by_group / spread).sum() / np.square(by_axis / spread).sum()
        return log_f_tail(statistic, df, df * (n_subjects - 1)), statistic, df, df * (n_subjects - 1)
