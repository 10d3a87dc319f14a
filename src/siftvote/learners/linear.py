"""scikit-learn's linear classifiers, tuned by subject and kept as plain arrays."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn import config_context

from siftvote.core.calibration import calibrate, squared_errors
from siftvote.core.errors import check_count, check_positive
from siftvote.core.labels import with_class_weights
from siftvote.core.parallel import check_stop, one_blas_thread
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import root_seed, stream
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.row_space import row_basis

N_FOLDS = 5
MAX_TUNING_ROWS = 20_000
MAX_COMPONENTS = 20
ABSENT = -1e3  # The score of a class that a fit never saw.
# Coefficients (columns, classes) and intercepts.
Plane = tuple[np.ndarray, np.ndarray]


class LinearClassifier(TableClassifier):
    """Fits a path of ever more flexible planes, and keeps the one with the least held-out Brier score."""

    preparation_: Preparation
    setting_: float
    coefficients_: np.ndarray
    intercepts_: np.ndarray
    step_attributes = ("preparation_",)

    class_weight: Any
    scale: str
    random_state: Any

    def _settings(self, rows: np.ndarray) -> list[Any]:
        raise NotImplementedError

    def _planes(
        self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray, settings: list[Any]
    ) -> Iterator[Plane]:
        """One plane per setting. Every class from 0 up is present, and `rows` may be overwritten."""
        raise NotImplementedError

    def _path(
        self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray, settings: list[Any], train: np.ndarray
    ) -> Iterator[Plane]:
        used = train[weights[train] > 0]
        present, compact = np.unique(codes[used], return_inverse=True)
        nothing = (np.zeros((rows.shape[1], len(present))), np.zeros(len(present)))
        learnable = len(present) > 1 and np.ptp(rows[used], axis=0).any()
        planes = (
            self._planes(rows[used], compact, weights[used], settings)
            if learnable
            else [nothing] * len(settings)
        )
        for slopes, heights in planes:
            check_stop()
            coefficients, intercepts = (
                np.zeros((rows.shape[1], len(self.classes_))),
                np.full(len(self.classes_), ABSENT),
            )
            coefficients[:, present], intercepts[present] = slopes, heights
            yield coefficients, intercepts

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        weights, groups = table.weights, table.roles.subject
        weights = with_class_weights(weights, self.class_weight, self.classes_, codes)
        self.preparation_ = Preparation(scale="centre" if self.scale == "none" else self.scale).fit_table(
            table
        )
        rows = self.preparation_.transform_table(table).values
        with one_blas_thread():
            basis = row_basis(rows) if rows.shape[1] > len(rows) else None
            rows = rows if basis is None else rows @ basis
            settings = self._settings(rows)
            best, sharpness, offsets = 0, 1.0, np.zeros(len(self.classes_))
            if len(settings) > 1 and Resampler(codes, groups).n_subjects > 1:
                best, sharpness, offsets = self._tune(rows, codes, weights, groups, settings)
            coefficients, intercepts = next(
                self._path(rows, codes, weights, [settings[best]], np.arange(len(rows)))
            )
            self.setting_ = settings[best]
            self.coefficients_ = sharpness * (coefficients if basis is None else basis @ coefficients)
        self.intercepts_ = np.where(intercepts == ABSENT, ABSENT, sharpness * intercepts + offsets)

    def _tune(
        self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray, groups: Any, settings: list[Any]
    ) -> tuple[int, float, np.ndarray]:
        """The best setting's position, and the sharpness and class offsets that calibrate it."""
        rng = stream(root_seed(self.random_state))
        sizes = np.bincount(codes)
        mean_weights = np.bincount(codes, weights) / sizes
        # The direction in which calibration may move the threshold.
        leaning = np.log(mean_weights + 1e-9 if np.ptp(mean_weights) > 1e-9 else sizes / len(codes))
        used = Resampler(codes).thinned(MAX_TUNING_ROWS, rng)
        rows, codes, weights = rows[used], codes[used], weights[used]
        resampler = Resampler(codes, None if groups is None else groups[used])
        # The whole path is tried: the loss can rise, and fall again once small differences of columns count.
        scores = np.empty((len(settings), len(rows), len(self.classes_)))
        for train, test in resampler.splits(N_FOLDS, rng):
            path, new = self._path(rows, codes, weights, settings, train), rows[test]
            for held_out, (coefficients, intercepts) in zip(scores, path, strict=True):
                held_out[test] = (new @ coefficients + intercepts).clip(min=ABSENT / 20)
        factors = [calibrate(held_out, codes, weights, leaning) for held_out in scores]
        losses = [
            weights @ squared_errors(softmax(sharpness * held_out + shift * leaning, axis=1), codes)
            for held_out, (sharpness, shift) in zip(scores, factors, strict=True)
        ]
        best = int(np.argmin(losses))
        return best, factors[best][0], factors[best][1] * leaning

    def class_scores(self, X: Any) -> np.ndarray:
        """Log-probabilities up to a constant per row."""
        table = self._read_table(X)
        return self.preparation_.transform_table(table).values @ self.coefficients_ + self.intercepts_

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self.class_scores(X), axis=1)


def _quiet_when_exact() -> None:
    """An exact fit leaves PLS nothing to explain, which is no fault. `catch_warnings` is not thread-safe."""
    warnings.filterwarnings("ignore", "y residual is constant", module="sklearn.cross_decomposition")


def _plane_of(model: Any) -> Plane:
    if len(model.classes_) > 2:
        return model.coef_.T, model.intercept_
    return np.outer(model.coef_[0], [-0.5, 0.5]), model.intercept_[0] * np.array([-0.5, 0.5])


@storable
class Logistic(LinearClassifier):
    """L2 logistic regression. With `C=None`, C is tuned over seven decades; `setting_` is the one chosen."""

    def __init__(
        self,
        C: float | None = None,
        *,
        class_weight: Any = None,
        scale: str = "unit",
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.class_weight = class_weight
        self.scale = scale
        self.random_state = random_state

    def _settings(self, rows: np.ndarray) -> list[Any]:
        if self.C is not None:
            return [check_positive("C", self.C)]
        return (np.logspace(-2, 5, 11) / (rows.var(axis=0).sum() or 1)).tolist()

    def _planes(
        self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray, settings: list[Any]
    ) -> Iterator[Plane]:
        from sklearn.linear_model import LogisticRegression

        # The solver's tolerance is absolute, so it gets rows of unit variance and C to match.
        unit = np.sqrt(rows.var(axis=0).mean())
        rows /= unit
        model = LogisticRegression(solver="newton-cg", warm_start=True, max_iter=300)
        for cost in settings:
            # C multiplies the rows' losses. As a weight, it suits every version of scikit-learn.
            with config_context(assume_finite=True, skip_parameter_validation=True):
                slopes, heights = _plane_of(model.fit(rows, codes, weights * (cost * unit**2)))
            yield slopes / unit, heights

    def describe(self) -> str:
        return f"logistic regression with an L2 penalty (C = {self.setting_:.3g})"


@storable
class PLSDA(LinearClassifier):
    """Partial least squares on class indicators, with tuned components and calibrated probabilities."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
        class_weight: Any = None,
        scale: str = "unit",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.class_weight = class_weight
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:  # type: ignore[override]
        return super().fit(X, y, groups)

    def _settings(self, rows: np.ndarray) -> list[Any]:
        if self.n_components is not None:
            return [check_count("n_components", self.n_components)]
        return list(range(1, min(MAX_COMPONENTS, rows.shape[1]) + 1))

    def _planes(
        self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray, settings: list[Any]
    ) -> Iterator[Plane]:
        from sklearn.cross_decomposition import PLSRegression

        centre = rows.mean(axis=0)
        indicators = (codes[:, None] == np.arange(codes.max() + 1)).astype(float)
        rows -= centre
        unit = rows.std()
        rows /= unit
        # A few random mixtures of the columns have the same rank, up to their number, and cost far less.
        mixtures = rows @ stream(0).normal(size=(rows.shape[1], max(settings) + 5))
        most = min(max(settings), np.linalg.matrix_rank(mixtures, rtol=1e-7))
        _quiet_when_exact()
        model = PLSRegression(most, scale=False, max_iter=5000, tol=1e-5, copy=False).fit(
            rows, indicators.copy()
        )
        for n in settings:  # Components are nested, so one fit serves every count.
            slopes = model.x_rotations_[:, :n] @ model.y_loadings_[:, :n].T / unit
            yield slopes, indicators.mean(axis=0) - centre @ slopes

    def describe(self) -> str:
        components = count(int(self.setting_), "component")
        return f"partial least squares discriminant analysis (PLS-DA) with {components}"


@storable
class ShrunkLDA(LinearClassifier):
    """Linear discriminant analysis, with the covariance shrunk by a fixed share towards a sphere."""

    def __init__(self, shrinkage: float = 0.1, *, scale: str = "unit") -> None:
        self.shrinkage = shrinkage
        self.scale = scale

    class_weight = random_state = None

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        return super().fit(X, y)

    def _settings(self, rows: np.ndarray) -> list[Any]:
        return [self.shrinkage]

    def _planes(
        self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray, settings: list[Any]
    ) -> Iterator[Plane]:
        from sklearn.covariance import shrunk_covariance

        sizes = np.bincount(codes)
        means = (codes == np.arange(len(sizes))[:, None]) @ rows / sizes[:, None]
        within = rows - means[codes]
        for shrinkage in settings:
            covariance = shrunk_covariance(within.T @ within / len(rows), shrinkage)
            slopes = np.linalg.solve(covariance + 1e-10 * rows.var() * np.eye(len(covariance)), means.T)
            yield slopes, np.log(sizes / len(rows)) - np.einsum("kp,pk->k", means, slopes) / 2
