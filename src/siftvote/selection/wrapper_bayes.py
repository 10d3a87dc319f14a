"""The wrapper's scores for naive Bayes, without refitting."""

import numpy as np
from sklearn.base import BaseEstimator, clone

from siftvote.core.jit import kernel
from siftvote.core.parallel import check_stop
from siftvote.core.resampling import Split
from siftvote.learners.naive_bayes import NaiveBayes
from siftvote.selection.evaluator import BatchScorer, TrainingRows

# 2 GB of columns x classes x rows. Past it, naive Bayes is refitted for each subset like any classifier.
MAX_EVIDENCE_CELLS = 2**28
ROWS_PER_PASS = 1024


@kernel(fastmath={"reassoc"})
def _credit_of(winners: np.ndarray, labels: np.ndarray, credit: np.ndarray) -> float:
    total = 0.0
    for row in range(len(labels)):
        total += credit[row] * (winners[row] == labels[row])
    return total


@kernel
def _earned_credit(
    evidence: np.ndarray,
    priors: np.ndarray,
    labels: np.ndarray,
    credit: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """For each subset, the credit of the rows whose own class has the most evidence."""
    n_classes, n_rows = priors.shape
    earned = np.zeros(len(starts) - 1)
    total, best, winners = np.empty(ROWS_PER_PASS), np.empty(ROWS_PER_PASS), np.empty(ROWS_PER_PASS, np.int64)
    # A block of rows stays in the cache while every subset visits it.
    for first in range(0, n_rows, ROWS_PER_PASS):
        last = min(first + ROWS_PER_PASS, n_rows)
        for subset in range(len(earned)):
            for row in range(last - first):
                best[row], winners[row] = -np.inf, 0
            for c in range(n_classes):
                prior = priors[c, first:last]
                for row in range(last - first):
                    total[row] = prior[row]
                for i in range(starts[subset], starts[subset + 1]):
                    column = evidence[columns[i], c, first:last]
                    for row in range(last - first):
                        total[row] += column[row]
                for row in range(last - first):
                    winners[row] = c if total[row] > best[row] else winners[row]
                    best[row] = max(best[row], total[row])
            earned[subset] += _credit_of(winners, labels[first:last], credit[first:last])
    return earned


class NaiveBayesScorer(BatchScorer):
    """The same scores from one fit per fold: naive Bayes on a subset is a sum over its columns."""

    @staticmethod
    def suits(estimator: BaseEstimator, rows: TrainingRows) -> bool:
        return type(estimator) is NaiveBayes and rows.table.values.size * rows.n_classes <= MAX_EVIDENCE_CELLS

    def __init__(
        self, rows: TrainingRows, estimator: BaseEstimator, splits: list[Split], credit: np.ndarray
    ) -> None:
        super().__init__(rows)
        n_rows, n_columns = rows.table.shape
        self.evidence = np.zeros((n_columns, rows.n_classes, n_rows))
        self.priors = np.full((rows.n_classes, n_rows), -np.inf)
        held_out = np.concatenate([test for _, test in splits])
        self.labels, self.credit = rows.labels[held_out], credit[held_out]
        stop = 0
        for train, test in splits:
            check_stop()
            start, stop = stop, stop + len(test)
            if np.ptp(rows.labels[train]) == 0:
                self.priors[rows.labels[train[0]], start:stop] = 0
                continue
            model = clone(estimator).fit(
                rows.table.take(train), rows.labels[train], sample_weight=rows.weights[train]
            )
            evidence = model.column_log_likelihoods(rows.table.take(test))
            self.evidence[:, model.classes_, start:stop] = evidence.transpose(0, 2, 1)
            self.priors[model.classes_, start:stop] = model.class_log_prior_[:, None]

    def score_many(self, columns: np.ndarray, starts: np.ndarray) -> np.ndarray:
        earned = _earned_credit(self.evidence, self.priors, self.labels, self.credit, columns, starts)
        return earned / self.credit.sum()
