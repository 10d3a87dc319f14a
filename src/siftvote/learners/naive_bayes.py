"""Naive Bayes on nominal and numeric columns."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr, softmax

from siftvote.core.errors import check_positive
from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.schema import NUMERIC
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier, WithoutGroups
from siftvote.learners.weights import counted_rows

# No single cell may rule a class out.
LEAST_LIKELIHOOD = 1e-75
CELLS_PER_BLOCK = 2**18


def _grid_steps(values: np.ndarray) -> np.ndarray:
    """Each column's mean gap between distinct values; 0 where there are fewer than two."""
    ordered = np.sort(values, axis=0)
    n_gaps = (ordered[1:] > ordered[:-1]).sum(axis=0)
    return np.nan_to_num(np.fmax.reduce(ordered) - ordered[0]) / np.maximum(n_gaps, 1)


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weighted mean and standard deviation of each column's known values; NaN where there are none."""
    known = ~np.isnan(values)
    total = weights @ known
    total[total == 0] = np.nan
    mean = weights @ np.where(known, values, 0) / total
    return mean, np.sqrt(weights @ np.where(known, values - mean, 0) ** 2 / total)


@storable
class NaiveBayes(WithoutGroups, TableClassifier):
    """Naive Bayes with smoothed counts for categories and a normal curve for each numeric column.

    Numbers are rounded to their column's mean gap between distinct values, and a value's likelihood is the
    curve's area over its step, so a column that is constant in one class does not dominate. A missing cell
    is left out. Row weights count as repeats.

    Parameters
    ----------
    alpha : float, default=1.0
        What is added to every count.

    Examples
    --------
    >>> NaiveBayes().fit([[1.0], [2.0], [8.0], [9.0]], ["low", "low", "high", "high"]).predict([[7.0]])
    array(['high'], dtype='<U4')
    """

    class_log_prior_: np.ndarray
    numeric_columns_: np.ndarray
    steps_: np.ndarray
    shifts_: np.ndarray
    means_: np.ndarray
    deviations_: np.ndarray
    nominal_columns_: np.ndarray
    first_category_: np.ndarray
    category_log_likelihood_: np.ndarray

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def _learn_blanks(self, table: Table, target: np.ndarray) -> None:
        """A blank row has no evidence, so it gets the prior as it is."""

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        alpha = check_positive("alpha", self.alpha)
        table, codes, weights = counted_rows(table, codes)
        totals = np.bincount(codes, weights, len(self.classes_))
        prior = (totals + alpha) / (totals[totals > 0] + alpha).sum()
        self.class_log_prior_ = np.where(totals > 0, np.log(prior), -np.inf)
        self._fit_numbers(table, codes, weights)
        self._fit_categories(table, codes, weights, alpha)

    def _fit_numbers(self, table: Table, codes: np.ndarray, weights: np.ndarray) -> None:
        numeric = np.flatnonzero(table.schema.kinds == NUMERIC)
        steps = _grid_steps(table.values[:, numeric])
        self.numeric_columns_, self.steps_ = numeric[steps > 0], steps[steps > 0]
        # Where every value lies midway between grid points, rounding would merge 3 with 5: shift the grid.
        fractions = table.values[:, self.numeric_columns_] / self.steps_ % 1
        self.shifts_ = np.where((np.abs(fractions - 0.5) > 1e-6).any(axis=0), 0, 0.5)
        values = self._in_steps(table.values)
        by_class = np.array(
            [_moments(values[codes == k], weights[codes == k]) for k in range(len(self.classes_))]
        )
        if np.isnan(by_class).any():
            by_class = np.where(np.isnan(by_class), _moments(values, weights), by_class)
        self.means_, self.deviations_ = by_class[:, 0].copy(), np.maximum(by_class[:, 1], 1 / 6)

    def _fit_categories(self, table: Table, codes: np.ndarray, weights: np.ndarray, alpha: float) -> None:
        n_classes = len(self.classes_)
        blocks = [np.zeros((1, n_classes))]  # Row 0 stands for a missing cell.
        for j, levels in sorted(table.schema.levels.items()):
            known = ~np.isnan(table.values[:, j])
            cells = table.values[known, j].astype(np.intp) * n_classes + codes[known]
            counts = (
                np.bincount(cells, weights[known], len(levels) * n_classes).reshape(-1, n_classes) + alpha
            )
            blocks.append(np.log(counts / counts.sum(axis=0)))
        self.nominal_columns_ = np.flatnonzero(table.schema.kinds != NUMERIC)
        self.first_category_ = np.cumsum([len(block) for block in blocks])[:-1]
        self.category_log_likelihood_ = np.concatenate(blocks)

    def _in_steps(self, values: np.ndarray) -> np.ndarray:
        return np.rint(values[:, self.numeric_columns_] / self.steps_ + self.shifts_)

    def _log_likelihoods_by_class(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """For each class, the log-likelihood of every cell."""
        numbers = self._in_steps(values)
        categories = np.nan_to_num(values[:, self.nominal_columns_] + self.first_category_).astype(np.intp)
        for k, (mean, deviation) in enumerate(zip(self.means_, self.deviations_, strict=True)):
            # In the left tail, where the difference of two areas keeps its digits.
            centre = -np.abs(numbers - mean)
            area = ndtr((centre + 0.5) / deviation) - ndtr((centre - 0.5) / deviation)
            cells = np.zeros(values.shape)
            cells[:, self.numeric_columns_] = np.log(np.fmin(np.maximum(area, LEAST_LIKELIHOOD), 1))
            cells[:, self.nominal_columns_] = self.category_log_likelihood_[categories, k]
            yield cells

    def column_log_likelihoods(self, X: Data) -> np.ndarray:
        """Each column's evidence, as (columns, rows, classes).

        The sum over any subset of columns, plus `class_log_prior_`, is the model fitted on that subset.
        """
        by_class = self._log_likelihoods_by_class(self._read_table(X).values)
        return np.ascontiguousarray(np.stack([cells.T for cells in by_class], axis=2))

    def predict_proba(self, X: Data) -> np.ndarray:
        values = self._read_table(X).values
        blocks = np.array_split(values, min(len(values), 1 + values.size // CELLS_PER_BLOCK))
        evidence = [
            np.column_stack([cells.sum(axis=1) for cells in self._log_likelihoods_by_class(block)])
            for block in blocks
        ]
        return softmax(np.concatenate(evidence) + self.class_log_prior_, axis=1)

    def describe(self) -> str:
        return "naive Bayes"
