"""A ridge penalty for any family."""

from collections.abc import Callable, Sequence

import numpy as np

from siftvote.core.errors import check_positive
from siftvote.core.seeds import Seed
from siftvote.data.table import Table
from siftvote.learners.linear.base import LinearModel, Log, Plane
from siftvote.learners.linear.families import Family
from siftvote.learners.linear.path import FINAL_TOLERANCE, PathFits
from siftvote.learners.linear.tuning import TuningFolds
from siftvote.preprocessing.step import take_columns

COSTS = np.logspace(-2, 5, 11)  # Values of C, times the columns' total variance.


def principal_components(rows: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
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


class RidgeModel(LinearModel):
    """`C` is the inverse of the penalty on the summed loss. By default, inner folds choose it."""

    #: The factor by which calibration multiplied the coefficients.
    sharpness_: float = 1.0
    takes_covariates = True
    costs = COSTS

    def __init__(
        self,
        C: float | None = None,
        *,
        covariates: Sequence[str] | None = None,
        scale: str = "unit",
        log: Log = False,
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.covariates = covariates
        self.scale = scale
        self.log = log
        self.random_state = random_state

    def _judge(self, fits: PathFits, folds: TuningFolds) -> tuple[float, float, np.ndarray]:
        """The folds' held-out loss, and the sharpness and offsets with which they have it."""
        return folds.loss(fits.scores), 1.0, np.zeros(1)

    def _fit_plane(self, table: Table, family: Family) -> Plane:
        is_free, weights = self._is_covariate, table.weights
        rotated, to_columns = principal_components(take_columns(table.values, np.flatnonzero(~is_free)))
        rows = np.hstack([rotated, table.values[:, is_free]]) if is_free.any() else rotated
        is_rotated = np.arange(rows.shape[1]) < rotated.shape[1]
        fit = PathFits(rows, family, weights[None], 0.0, is_rotated * 1.0)
        costs = self.costs / (rotated.var(axis=0).sum() or 1) / weights.mean()
        self.setting_ = float(costs[0]) if self.C is None else check_positive("C", self.C)
        self.sharpness_, offsets = 1.0, np.zeros(1)
        if self.C is None and (folds := TuningFolds.of(table, family, self.random_state)):
            fits = PathFits(rows[folds.used], folds.family, folds.training_weights, 0.0, fit.factors)
            # The whole path is tried: the loss can rise, and fall again once small differences count.
            trials = [
                (*self._judge(fits, folds), cost, fits.slopes.mean(axis=0), fits.scores.copy())
                for cost, _ in zip(costs.tolist(), fits.along(1 / (costs * folds.weights.sum())), strict=True)
            ]
            _, self.sharpness_, offsets, self.setting_, start, scores = min(trials, key=lambda one: one[0])
            self._keep_tuned(folds, scores)
            fit.start_from(start[None])
        fit.solve(1 / (self.setting_ * weights.sum()), FINAL_TOLERANCE)
        coefficients, intercepts = self._plane_of(fit.slopes[0])
        if family.has_classes:
            coefficients -= coefficients.mean(axis=1, keepdims=True)
        slopes = np.empty((len(is_free), len(intercepts)))
        slopes[~is_free], slopes[is_free] = to_columns(coefficients[is_rotated]), coefficients[~is_rotated]
        return self.sharpness_ * slopes, self.sharpness_ * intercepts + offsets

    def describe(self) -> str:
        how = "chosen" if self.sharpness_ == 1 else "chosen and calibrated"
        setting = f"C = {self.setting_:.3g}" + f", {how} by inner cross-validation" * (self.C is None)
        return f"{self.model_words} with an L2 penalty ({setting}){self._beside_covariates()}"
