"""Partial least squares, of numbers or of classes."""

import numpy as np

from siftvote.core.errors import check_count
from siftvote.core.labels import ClassWeight
from siftvote.core.seeds import Seed
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.rows import Data, Rows
from siftvote.data.table import Table
from siftvote.learners.linear.base import LinearClassifier, LinearModel, Log, Plane
from siftvote.learners.linear.components import Components
from siftvote.learners.linear.families import Family
from siftvote.learners.linear.tuning import TuningFolds

SCORE_COLUMNS = ("component_1", "component_2")


class PLSModel(LinearModel):
    x_centre_: np.ndarray
    x_rotations_: np.ndarray
    x_loadings_: np.ndarray
    vip_: np.ndarray
    r2x_: np.ndarray
    r2y_: np.ndarray
    q2_: np.ndarray | None = None

    most_components = 20

    def __init__(
        self,
        n_components: int | None = None,
        *,
        scale: str = "unit",
        log: Log = False,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.log = log
        self.random_state = random_state

    def _calibrated(self, slopes: np.ndarray, predicted: np.ndarray, folds: TuningFolds | None) -> Plane:
        """From (targets, columns + 1), and the folds' held-out answers."""
        return self._plane_of(slopes)

    @property
    def n_components_(self) -> int:
        return int(self.setting_)

    def _fit_plane(self, table: Table, family: Family) -> Plane:
        targets, most, folds = family.targets, 1, None
        if self.n_components is not None:
            most = check_count("n_components", self.n_components)
        elif folds := TuningFolds.of(table, family, self.random_state, max_rows=np.inf):
            most = self.most_components
        most = min(most, *table.shape)
        fold = folds.fold if folds else np.full(len(table), -1)
        fits = Components(table.values, targets, table.weights, fold, max(most, 2))
        total = ((targets - fits.means[-1, :, None]) ** 2 @ fits.shares[-1]).sum() or 1.0
        self.setting_, self.q2_, predicted = most, None, np.empty(targets.shape)
        if folds:
            errors, scores = _held_out_errors(fits, targets, fold)
            self.q2_ = 1 - errors[:most] / total
            self.setting_ = n = int(self.q2_.round(9).argmax()) + 1
            for k, some in enumerate(scores):
                predicted[:, fold == k] = fits.target_loadings[k, :n].T @ some[:n] + fits.means[k, :, None]
        self._keep_components(fits, table.values, total)
        slopes = fits.target_loadings[-1, : self.n_components_].T @ self.x_rotations_.T[: self.n_components_]
        return self._calibrated(
            np.column_stack([slopes, fits.means[-1] - slopes @ self.x_centre_]), predicted, folds
        )

    def _keep_components(self, fits: Components, rows: np.ndarray, total: float) -> None:
        n, shares = max(self.n_components_, 2), fits.shares[-1]
        stacked = np.vstack([fits.weights[-1, :n], fits.rotations[-1, :n], fits.loadings[-1, :n]])
        weights, rotations, loadings = fits.in_columns(stacked).reshape(3, n, -1)
        self.x_centre_, self.x_rotations_, self.x_loadings_ = shares @ rows, rotations.T, loadings.T
        variances, spread = fits.variances[-1, :n], shares @ np.vecdot(rows, rows) - (self.x_centre_**2).sum()
        explained = variances * (fits.target_loadings[-1, :n] ** 2).sum(axis=1)
        self.r2x_ = (variances * np.vecdot(loadings, loadings)).cumsum() / (spread or 1)
        self.r2y_ = explained.cumsum() / total
        explained[self.n_components_ :] = 0
        self.vip_ = np.sqrt(rows.shape[1] * explained / (explained.sum() or 1) @ weights**2)

    def component_scores(self, X: Data) -> np.ndarray:
        """The rows' scores, as (rows, components). Training rows separate even on pure noise."""
        table = self._read_table(X)
        return (self.preparation_.transform_table(table).values - self.x_centre_) @ self.x_rotations_

    @property
    def has_components(self) -> bool:
        """False before `fit`, and for a file of format 1, which held only the coefficients."""
        return "x_rotations_" in vars(self)

    def extra_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        if not self.has_components:
            return {}
        return dict(zip(SCORE_COLUMNS, self.component_scores(rows).T, strict=False))

    def describe(self) -> str:
        chosen = ", chosen by inner cross-validation" if self.n_components is None else ""
        components = count(self.n_components_, "component")
        return f"{self.model_words} with {components}{chosen}"


@storable
class PLSDA(LinearClassifier, PLSModel):
    """Partial least squares on class indicators, with tuned components and calibrated probabilities.

    Parameters
    ----------
    n_components : int, optional
        By default, the number up to 20 with the highest Q² in five folds by subject. The probabilities are
        then calibrated on those folds.
    class_weight : "balanced" or dict, optional
        How much the rows of each class count.
    scale : str, default="unit"
        How columns are scaled, as in `Preparation`.
    log : bool or "auto", default=False
        Whether to take logs first. "auto", the recipe's default, logs columns that are positive and skewed.
    random_state : int, optional
        The seed of the folds.

    Attributes
    ----------
    n_components_ : int
        The number of components that it predicts with. The arrays below have at least two, for plots.
    x_rotations_, x_loadings_ : ndarray of shape (n_terms, n_components)
        From the scaled columns to the scores, and back. `term_names_` names their rows.
    vip_ : ndarray of shape (n_terms,)
        Variable importance in projection. Its mean square is 1.
    r2x_, r2y_ : ndarray of shape (n_components,)
        The share of the columns' and of the classes' variance that the first 1, 2, ... components fit.
    q2_ : ndarray or None
        As `r2y_`, for held-out rows and every number that was tried. None if `n_components` was given.
    coef_, term_coefficients_ : ndarray of shape (1, n_terms) or (n_classes, n_terms)
        For the columns of X, unless logs or categories are in the way; and always for `term_names_`.
    intercept_ : ndarray of shape (1,) or (n_classes,)

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = PLSDA(2).fit(X, y)
    >>> X.columns[model.vip_.argmax()], model.component_scores(X).shape
    ('alcohol', (178, 2))
    """

    model_words = "partial least squares discriminant analysis (PLS-DA)"

    def __init__(
        self,
        n_components: int | None = None,
        *,
        class_weight: ClassWeight = None,
        scale: str = "unit",
        log: Log = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_components, scale=scale, log=log, random_state=random_state)
        self.class_weight = class_weight

    def _calibrated(self, slopes: np.ndarray, predicted: np.ndarray, folds: TuningFolds | None) -> Plane:
        sharpness, offsets = folds.calibration(_per_class(predicted, 1).T) if folds else (1.0, np.zeros(1))
        return sharpness * _per_class(slopes[:, :-1], 0).T, sharpness * _per_class(slopes[:, -1], 1) + offsets


def _per_class(outputs: np.ndarray, total: float) -> np.ndarray:
    """Two classes have one output, and the first class has the rest of `total`."""
    return np.concatenate([total - outputs, outputs]) if len(outputs) == 1 else outputs


def _held_out_errors(
    fits: Components, targets: np.ndarray, fold: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The mean squared error with 1, 2, ... components, and each fold's held-out scores."""
    errors, all_scores = np.zeros(fits.variances.shape[1]), []
    for k in range(fold.max() + 1):
        test = np.flatnonzero(fold == k)
        scores, loadings, shares = fits.scores(k, test), fits.target_loadings[k], fits.shares[-1, test]
        centred, weighted = targets[:, test] - fits.means[k, :, None], scores * shares
        # The square of (centred - loadings.T @ scores), multiplied out so that no count needs its own pass.
        fitted = (weighted @ scores.T * (loadings @ loadings.T)).cumsum(axis=0).cumsum(axis=1).diagonal()
        errors += (
            (centred**2 @ shares).sum() - 2 * np.vecdot(weighted @ centred.T, loadings).cumsum() + fitted
        )
        all_scores.append(scores)
    return errors, all_scores
