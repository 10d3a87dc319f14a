"""The linear models of a number, and its panel."""

from functools import partial

import numpy as np
from scipy.linalg import orth

from siftvote.core.errors import check_positive
from siftvote.core.storable import storable
from siftvote.data.table import Table
from siftvote.estimators.base import TableRegressor
from siftvote.learners.linear.base import LinearModel, Plane
from siftvote.learners.linear.families import Family, GaussianFamily
from siftvote.learners.linear.lasso import LassoModel
from siftvote.learners.linear.pls import PLSModel
from siftvote.learners.linear.ridge import RidgeModel, principal_components
from siftvote.learners.linear.smoother import PENALTIES, ridge_paths
from siftvote.learners.linear.tuning import TuningFolds, held_out_units
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.profile import Profile
from siftvote.preprocessing.step import take_columns
from siftvote.selection.panel.base import BasePanel
from siftvote.selection.panel.methods import Learner


class LinearRegressor(TableRegressor, LinearModel):
    model_words, effect_name = "linear regression", "difference"

    def _family(self, target: np.ndarray) -> GaussianFamily:
        return GaussianFamily(target)

    def _preparation(self, table: Table) -> Preparation:
        """Spectra follow concentrations as they are, so "auto" takes no logs of them."""
        step = super()._preparation(table)
        is_spectrum = "auto" in (self.log, self.scale) and Profile(table).is_spectrum
        step.log = False if is_spectrum and self.log == "auto" else self.log
        step.scale = step.scale.replace("auto", "centre" if is_spectrum else "unit")
        return step


@storable
class RidgeRegressor(LinearRegressor, RidgeModel):
    """Ridge regression, tuned by the exact error of holding out each subject in turn.

    Parameters
    ----------
    C : float, optional
        The inverse of scikit-learn's alpha. By default it is chosen, and kept as `setting_`.
    covariates, scale, log, random_state
        As for `Lasso`.

    Examples
    --------
    >>> RidgeRegressor().fit([[0], [1], [2], [3]], [1, 3, 5, 7]).coef_.round(3)
    array([2.])
    """

    def _fit_plane(self, table: Table, family: Family) -> Plane:
        is_free, roots = self._is_covariate, np.sqrt(table.weights)[:, None]
        rows, target = table.values * roots, family.targets * roots.T
        free = orth(terms := np.hstack([rows[:, is_free], roots]))
        own = take_columns(rows, np.flatnonzero(~is_free))
        rotated, to_columns = principal_components(own - free @ (free.T @ own))
        penalties, units = PENALTIES * (np.einsum("ij,ij", rotated, rotated) or 1), np.arange(len(rows))
        if self.C is not None:
            penalties = np.array([1 / check_positive("C", self.C)])
        elif folds := TuningFolds.of(table, family, self.random_state, np.inf):
            units = held_out_units(table, folds.fold)
        slopes, residuals = ridge_paths(rotated, free, target, units, penalties, table)
        best = (residuals[0] ** 2).sum(axis=0).argmin()
        self.setting_, plane = float(1 / penalties[best]), np.zeros((1, len(is_free) + 1))
        plane[0, :-1][~is_free] = to_columns(slopes[0, :, best])
        plane[0, np.append(is_free, True)] = np.linalg.lstsq(terms, target[0] - rows @ plane[0, :-1])[0]
        return self._plane_of(plane)


@storable
class LassoRegressor(LinearRegressor, LassoModel):
    """Linear regression with a lasso or elastic-net penalty, which leaves most features out.

    Parameters
    ----------
    penalty, l1_ratio, covariates, scale, log, random_state
        As for `Lasso`, whose attributes it has too. The loss is half the mean squared error.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 20))
    >>> LassoRegressor(0.5).fit(X, 2 * X[:, 3]).selected_features_.tolist()
    ['x3']
    """


@storable
class PLSRegressor(LinearRegressor, PLSModel):
    """Partial least squares regression, with up to 30 components chosen in five folds by subject.

    Parameters
    ----------
    n_components, scale, log, random_state
        As for `PLSDA`, whose attributes it has too. The recipe's `scale="auto"` only centres spectra.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 20))
    >>> int(PLSRegressor(2).fit(X, X[:, 3]).vip_.argmax())
    3
    """

    model_words, most_components = "partial least squares (PLS) regression", 30


@storable
class PanelRegressor(TableRegressor, BasePanel):
    """Chooses a few features, and predicts a number from them by ridge regression.

    Parameters
    ----------
    max_features, select, include, avoid, covariates, prepare, other_sizes, random_state
        As for `Panel`, whose attributes it has too. The fitted regression is `learner_`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 20))
    >>> PanelRegressor(2).fit(X, 2 * X[:, 3] - X[:, 8]).features_.tolist()
    ['x3', 'x8']
    """

    def _family(self, y: np.ndarray) -> GaussianFamily:
        return GaussianFamily(y)

    def _learners(self) -> list[Learner]:
        return [ridge(random_state=0)] * 3


# The recipes log skewed columns, as an analyst would.
ridge, lasso = partial(RidgeRegressor, log="auto"), partial(LassoRegressor, log="auto")
pls = partial(PLSRegressor, log="auto", scale="auto")
