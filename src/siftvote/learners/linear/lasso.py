"""Linear models with a lasso or elastic-net penalty."""

from collections.abc import Sequence

import numpy as np

from siftvote.core.errors import check_positive, check_share
from siftvote.core.labels import ClassWeight
from siftvote.core.seeds import Seed
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.table import Table
from siftvote.learners.linear.base import LinearClassifier, LinearModel, Log, Plane
from siftvote.learners.linear.families import Family, GaussianFamily
from siftvote.learners.linear.path import SATURATED, PathFits
from siftvote.learners.linear.tuning import TuningFolds

STEPS_PER_DECADE = 10
PATIENCE = 5
TOLERANCE = 1e-13  # The loss hardly tells how correlated columns share their coefficients.


def _falling(first: float, last: float) -> np.ndarray:
    return np.geomspace(first, last, max(2, 1 + round(STEPS_PER_DECADE * np.log10(first / last))))


class LassoModel(LinearModel):
    """The lasso or elastic net for any family."""

    takes_covariates = True

    def __init__(
        self,
        penalty: float | None = None,
        l1_ratio: float = 1.0,
        *,
        covariates: Sequence[str] | None = None,
        scale: str = "unit",
        log: Log = False,
        random_state: Seed = None,
    ) -> None:
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.covariates = covariates
        self.scale = scale
        self.log = log
        self.random_state = random_state

    def _fit_plane(self, table: Table, family: Family) -> Plane:
        check_share("l1_ratio", self.l1_ratio, may_be=(0, 1))
        rows, weights, units = table.values, table.weights, np.ones(table.shape[1])
        if self.scale == "unit" and (np.ptp(weights) or self.schema_.levels):
            shares = weights / weights.sum()
            spreads = np.sqrt(shares @ (rows - shares @ rows) ** 2)
            units = np.where(spreads > 1e-12, spreads, np.inf)
            rows = rows / units
        factors = 1.0 - self._is_covariate
        fit = PathFits(rows, family, weights[None], float(self.l1_ratio), factors)
        self.setting_ = first = fit.fit_unpenalised() * (1 + 1e-6)
        if self.penalty is not None:
            self.setting_ = check_positive("penalty", self.penalty)
            list(fit.along(_falling(max(first, self.setting_), self.setting_)))
        elif folds := TuningFolds.of(table, family, self.random_state):
            last = first * max(self.l1_ratio, 1e-3) * 1e-6
            usual_last = last * 100 * (100 if rows.shape[1] > len(rows) else 1)
            fits = PathFits(
                fit.columns.T[folds.used], folds.family, folds.training_weights, fit.l1_ratio, factors
            )
            self.setting_, start, scores = _tune(fits, folds, _falling(first, last), usual_last)
            self._keep_tuned(folds, scores)
            fit.start_from(start[None])
            fit.is_crowded = fits.is_crowded
        fit.solve(self.setting_, TOLERANCE)
        coefficients, intercepts = self._plane_of(fit.slopes[0])
        return coefficients / units[:, None], intercepts

    @property
    def selected_features_(self) -> np.ndarray:
        return self.schema_.names[
            np.unique(self.preparation_.source_columns_[self.coefficients_.any(axis=1)])
        ]

    def kept_columns(self) -> np.ndarray:
        return self.selected_features_

    def describe(self) -> str:
        kind = (
            "a lasso penalty"
            if self.l1_ratio == 1
            else f"an elastic-net penalty of L1 share {self.l1_ratio:g}"
        )
        chosen = ", chosen by inner cross-validation" if self.penalty is None else ""
        n_kept = len(set(self.selected_features_) - set(self._covariates))
        return (
            f"{self.model_words} with {kind} (lambda = {self.setting_:.3g}{chosen}), "
            f"which kept {count(n_kept, 'feature')}{self._beside_covariates()}"
        )


@storable
class Lasso(LinearClassifier, LassoModel):
    """Logistic regression with a lasso or elastic-net penalty, which leaves most features out.

    It minimises what glmnet does, for two or more classes: the mean log loss, plus `penalty` times the sum
    of `l1_ratio * |b| + (1 - l1_ratio) / 2 * b**2` over the coefficients `b` of the scaled columns.

    Parameters
    ----------
    penalty : float, optional
        glmnet's lambda. By default, it is the one with the least log loss in five folds by subject.
    l1_ratio : float, default=1.0
        glmnet's alpha: 1 is the lasso, and less keeps correlated features together.
    covariates : list of str, optional
        Columns that are always in the model, with no penalty and no log.
    class_weight : "balanced" or dict, optional
        How much the rows of each class count.
    scale : str, default="unit"
        How columns are scaled before the penalty applies, as in `Preparation`. As in glmnet, "unit" follows
        the rows' weights, and also scales the 0/1 columns of categories.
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
        The penalty that was used.
    selected_features_ : ndarray of str
        The columns that have a coefficient, covariates included.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> Lasso(0.2).fit(X, y).selected_features_.tolist()
    ['worst radius', 'worst perimeter', 'worst concave points']
    """

    def __init__(
        self,
        penalty: float | None = None,
        l1_ratio: float = 1.0,
        *,
        covariates: Sequence[str] | None = None,
        class_weight: ClassWeight = None,
        scale: str = "unit",
        log: Log = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            penalty, l1_ratio, covariates=covariates, scale=scale, log=log, random_state=random_state
        )
        self.class_weight = class_weight


def _tune(
    fits: PathFits, folds: TuningFolds, penalties: np.ndarray, usual_last: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The penalty with the least held-out loss, and the folds' mean slopes and their scores at it.

    Past `usual_last`, where glmnet stops, it goes on while each step clearly helps. A number's model goes on
    as long as it is small, too: on spectra the loss can rest for decades, and then fall as a band enters.
    """
    fits.fit_unpenalised()
    least, n_worse, training = np.inf, 0, [np.inf]
    for penalty in fits.along(penalties.tolist()):
        loss = folds.loss(fits.scores)
        size = np.count_nonzero(fits.slopes) / len(fits.slopes)
        is_early = isinstance(fits.family, GaussianFamily) and size < min(fits.columns.shape) / 2
        if penalty < 0.99 * usual_last and loss > 0.98 * least and not is_early:
            break
        n_worse = n_worse + 1 if loss >= least else 0
        if loss < least:
            least, best = loss, (penalty, fits.slopes.mean(axis=0), fits.scores.copy())
        training.append((fits.mean_losses / fits.null_losses.clip(min=1e-6)).mean())
        has_settled = len(training) > 2 * STEPS_PER_DECADE and training[-2] - training[-1] < 1e-4
        is_done = (has_settled or training[-1] < SATURATED) and not is_early
        if is_done or (n_worse >= PATIENCE and loss > 1.05 * least):
            break
    return best
