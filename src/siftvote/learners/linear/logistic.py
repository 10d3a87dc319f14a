"""Logistic regression with a ridge penalty."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import squared_errors
from siftvote.core.errors import check_positive
from siftvote.core.labels import ClassWeight
from siftvote.core.seeds import Seed
from siftvote.core.storable import storable
from siftvote.data.table import Table
from siftvote.learners.linear.base import LinearClassifier, Log, Plane, plane_of
from siftvote.learners.linear.families import LogisticFamily
from siftvote.learners.linear.path import FINAL_TOLERANCE, PathFits
from siftvote.learners.linear.tuning import TuningFolds
from siftvote.preprocessing.step import take_columns

COSTS = np.logspace(-2, 5, 11)  # Values of C, times the columns' total variance.


def _principal_components(rows: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """The rows along their principal axes, and the map of coefficients back to the columns.

    A ridge penalty is the same in any rotation, and coordinate descent is quickest on orthogonal columns.
    """
    if not rows.shape[1]:
        return rows, lambda slopes: slopes
    is_wide = rows.shape[1] > len(rows)
    strengths, axes = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    real = np.flatnonzero(strengths > max(strengths[-1], 0) * 1e-15)[::-1]
    axes, lengths = axes[:, real], np.sqrt(strengths[real])
    if is_wide:
        return axes * lengths, lambda slopes: rows.T @ (axes / lengths @ slopes)
    return (axes.T @ rows.T).T, lambda slopes: axes @ slopes


@storable
class Logistic(LinearClassifier):
    """Logistic regression with a ridge (L2) penalty, for two or more classes.

    Parameters
    ----------
    C : float, optional
        The inverse of the penalty, as in scikit-learn. By default, it is chosen among 11 values over seven
        decades by the Brier score in five folds by subject, and the fit is calibrated on those folds.
    covariates : list of str, optional
        Columns with no penalty and no log. With them the fit is not calibrated, which would stretch them.
    class_weight : "balanced" or dict, optional
        How much the rows of each class count.
    scale : str, default="unit"
        How columns are scaled before the penalty applies, as in `Preparation`.
    log : bool or "auto", default=False
        Whether to take logs first. "auto", the recipe's default, logs columns that are positive and skewed.
    random_state : int, optional
        The seed of the folds.

    Attributes
    ----------
    coef_, term_coefficients_ : ndarray of shape (1, n_terms) or (n_classes, n_terms)
        For the columns of X, unless logs or categories are in the way; and always for `term_names_`.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    setting_ : float
        The C that was used.
    sharpness_ : float
        The factor by which calibration multiplied the coefficients.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> Logistic(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    sharpness_: float = 1.0

    takes_covariates = True

    def __init__(
        self,
        C: float | None = None,
        *,
        covariates: Sequence[str] | None = None,
        class_weight: ClassWeight = None,
        scale: str = "unit",
        log: Log = False,
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.covariates = covariates
        self.class_weight = class_weight
        self.scale = scale
        self.log = log
        self.random_state = random_state

    def _fit_plane(self, table: Table, codes: np.ndarray) -> Plane:
        is_free, weights = self._is_covariate, table.weights
        rotated, to_columns = _principal_components(take_columns(table.values, np.flatnonzero(~is_free)))
        rows = np.hstack([rotated, table.values[:, is_free]]) if is_free.any() else rotated
        is_rotated = np.arange(rows.shape[1]) < rotated.shape[1]
        fit = PathFits(rows, LogisticFamily(codes), weights[None], 0.0, is_rotated * 1.0)
        costs = COSTS / (rotated.var(axis=0).sum() or 1) / weights.mean()
        self.setting_ = float(costs[0]) if self.C is None else check_positive("C", self.C)
        self.sharpness_, offsets = 1.0, np.zeros(1)
        if self.C is None and (folds := TuningFolds.of(table, codes, self.random_state)):
            self.setting_, start, self.sharpness_, offsets = _tune(
                rows[folds.used], fit.factors, folds, costs
            )
            fit.start_from(start[None])
        fit.solve(1 / (self.setting_ * weights.sum()), FINAL_TOLERANCE)
        coefficients, intercepts = plane_of(fit.slopes[0])
        coefficients -= coefficients.mean(axis=1, keepdims=True)
        slopes = np.empty((len(is_free), len(intercepts)))
        slopes[~is_free], slopes[is_free] = to_columns(coefficients[is_rotated]), coefficients[~is_rotated]
        return self.sharpness_ * slopes, self.sharpness_ * intercepts + offsets

    def describe(self) -> str:
        how = "chosen" if self._covariates else "chosen and calibrated"
        setting = f"C = {self.setting_:.3g}" + (
            f", {how} by inner cross-validation" if self.C is None else ""
        )
        return f"logistic regression with an L2 penalty ({setting}){self._beside_covariates()}"


def _tune(
    rows: np.ndarray, factors: np.ndarray, folds: TuningFolds, costs: np.ndarray
) -> tuple[float, np.ndarray, float, np.ndarray]:
    """The best C, the folds' mean slopes at it, and the sharpness and offsets that calibrate it."""
    fits = PathFits(rows, LogisticFamily(folds.codes), folds.training_weights, 0.0, factors)
    losses, trials = [], []
    # The whole path is tried: the loss can rise, and fall again once small differences of columns count.
    for cost, _ in zip(costs.tolist(), fits.along(1 / (costs * folds.weights.sum())), strict=True):
        scores = folds.held_out(fits.scores)
        scores = scores * [-0.5, 0.5] if scores.shape[1] == 1 else scores
        sharpness, offsets = folds.calibration(scores) if factors.all() else (1.0, np.zeros(1))
        probabilities = softmax(np.asfortranarray(sharpness * scores + offsets), axis=1)
        losses.append(folds.weights @ squared_errors(probabilities, folds.codes))
        trials.append((cost, fits.slopes.mean(axis=0), sharpness, offsets))
    return trials[np.argmin(losses)]
