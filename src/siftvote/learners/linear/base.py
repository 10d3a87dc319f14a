"""What the linear models share: preparation in front, and one plane per class or other output."""

from collections.abc import Sequence
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from scipy.special import softmax

from siftvote.core.labels import ClassWeight, with_class_weights
from siftvote.core.parallel import one_blas_thread
from siftvote.core.text import listing
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.estimators.base import Supervised, TableClassifier
from siftvote.estimators.parts import parts_of
from siftvote.io.names import as_list
from siftvote.learners.linear.families import Family, LogisticFamily
from siftvote.learners.linear.tuning import TuningFolds
from siftvote.learners.weights import rows_with_weight
from siftvote.preprocessing.imputation import Imputer
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.scaling import Scaling

ABSENT = -1e3  # The score of a class that had no weight in training.
#: Coefficients (columns, classes) and intercepts.
Plane: TypeAlias = tuple[np.ndarray, np.ndarray]
Log: TypeAlias = bool | Literal["auto"]


class HasCoefficients:
    """`coef_` and `intercept_` in the data's own units, for a model that is linear after its preparation."""

    preparation_: Preparation

    def _prepared_slopes(self) -> np.ndarray:
        """A new array (outputs, terms + 1) with the intercept last, where two classes have one output."""
        raise NotImplementedError

    def _in_own_units(self) -> np.ndarray:
        slopes = self._prepared_slopes()
        for scaling in parts_of(self.preparation_, Scaling):
            slopes[..., : len(scaling.factor)] *= scaling.factor
            slopes[..., -1] -= slopes[..., : len(scaling.factor)] @ scaling.centre
        return slopes

    @property
    def coef_(self) -> np.ndarray:
        """As in scikit-learn, `X @ coef_.T + intercept_` is the decision function. Else there is none."""
        step = self.preparation_
        if step.schema_.levels or not all(isinstance(one, Imputer | Scaling) for one in step.steps_):
            raise AttributeError(
                "This model has no coef_, since it is linear in logs or categories and not in the columns of "
                "X. Use term_coefficients_, with term_names_."
            )
        return self.term_coefficients_

    @property
    def term_coefficients_(self) -> np.ndarray:
        return self._in_own_units()[..., :-1]

    @property
    def intercept_(self) -> np.ndarray:
        return self._in_own_units()[..., -1]

    @property
    def term_names_(self) -> np.ndarray:
        """What each coefficient multiplies: the numeric columns or their logs, then the categories."""
        terms = zip(self.preparation_.formulas(), self.preparation_.output_.names, strict=True)
        return np.array([one.term if one else f"{name}, prepared" for one, name in terms], dtype=object)


class LinearModel(HasCoefficients, Supervised):
    """A method writes `_fit_plane`, and an outcome `_family`. The plane applies to the prepared columns."""

    setting_: float
    coefficients_: np.ndarray
    intercepts_: np.ndarray
    step_attributes = ("preparation_",)
    #: The words for the model, and the name of what one step of a feature does in its equation. A name that
    #: ends in "ratio" is the exponential of the coefficient.
    model_words: ClassVar[str]
    effect_name: ClassVar[str]

    scale: str
    log: Log
    covariates: Sequence[str] | None = None

    def _family(self, target: np.ndarray) -> Family:
        raise NotImplementedError

    def _fit_plane(self, table: Table, family: Family) -> Plane:
        """Fit prepared rows, and set `setting_`. Every row has weight, and every class occurs."""
        raise NotImplementedError

    def _keep_tuned(self, folds: TuningFolds, scores: np.ndarray) -> None:
        """Each tuning fold's `scores` at the chosen setting, for an outcome that has a use for them."""

    def _plane_of(self, slopes: np.ndarray) -> Plane:
        """From the solver's (outputs, columns + 1), with the intercept last."""
        return slopes[:, :-1].T, slopes[:, -1]

    @property
    def _covariates(self) -> list[str]:
        return self.schema_.covariate_names or as_list(self.covariates)

    @property
    def _is_covariate(self) -> np.ndarray:
        """For each prepared column."""
        return self.schema_.is_covariate[self.preparation_.source_columns_]

    def _beside_covariates(self) -> str:
        return f" beside the unpenalised {listing(self._covariates)}" if self._covariates else ""

    def _preparation(self, table: Table) -> Preparation:
        return Preparation(log=self.log, scale="centre" if self.scale == "none" else self.scale)

    def _prepared(self, table: Table, target: np.ndarray) -> tuple[Table, np.ndarray]:
        table, target = rows_with_weight(table.with_covariates(self.covariates), target)
        self.schema_, self.preparation_ = table.schema, self._preparation(table).fit_table(table)
        return self.preparation_.transform_table(table), target

    def _fit(self, table: Table, target: np.ndarray) -> None:
        table, target = self._prepared(table, target)
        with one_blas_thread():
            self.coefficients_, self.intercepts_ = self._fit_plane(table, self._family(target))
        self._centre_free_categories(table)

    def _centre_free_categories(self, table: Table) -> None:
        """Without a penalty, a column's categories fit as well at any common level. Make a blank average."""
        for j in (j for j in self.schema_.levels if self.schema_.names[j] in self._covariates):
            terms = self.preparation_.source_columns_ == j
            if (table.values[:, terms].sum(axis=1) == 1).all():
                level = np.average(table.values[:, terms], 0, table.weights) @ self.coefficients_[terms]
                self.coefficients_[terms] -= level
                self.intercepts_ += level

    def _prepared_slopes(self) -> np.ndarray:
        return np.append(self.coefficients_, self.intercepts_)

    def link(self, X: Data) -> np.ndarray:
        """The linear scores, as (rows, outputs)."""
        table = self._read_table(X)
        return self.preparation_.transform_table(table).values @ self.coefficients_ + self.intercepts_

    def predict(self, X: Data) -> np.ndarray:
        """Each row's number, or its risk."""
        return self.link(X)[:, 0]


class LinearClassifier(TableClassifier, LinearModel):
    model_words, effect_name = "logistic regression", "odds_ratio"
    class_weight: ClassWeight

    def _plane_of(self, slopes: np.ndarray) -> Plane:
        """The solver has one output for two classes."""
        return super()._plane_of(np.outer([-0.5, 0.5], slopes[0]) if len(slopes) == 1 else slopes)

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        weights = with_class_weights(table.weights, self.class_weight, self.classes_, codes)
        table, codes = self._prepared(table.with_roles(weight=weights), codes)
        is_present = np.bincount(codes, minlength=len(self.classes_)) > 0
        self.coefficients_ = np.zeros((table.shape[1], len(self.classes_)))
        self.intercepts_, self.setting_ = np.where(is_present, 0.0, ABSENT), 0.0
        if is_present.sum() > 1:
            with one_blas_thread():
                plane = self._fit_plane(table, LogisticFamily((is_present.cumsum() - 1)[codes]))
            self.coefficients_[:, is_present], self.intercepts_[is_present] = plane
            self._centre_free_categories(table)

    def _prepared_slopes(self) -> np.ndarray:
        slopes = np.vstack([self.coefficients_, self.intercepts_]).T
        return np.diff(slopes, axis=0) if len(slopes) == 2 else slopes

    def class_scores(self, X: Data) -> np.ndarray:
        """Log-probabilities up to a constant per row, as (rows, classes)."""
        return self.link(X)

    def decision_function(self, X: Data) -> np.ndarray:
        """The log odds of the second of two classes; with more classes, a score for each."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Data) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        return softmax(self.class_scores(X), axis=1)
