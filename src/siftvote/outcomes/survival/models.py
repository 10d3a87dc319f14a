"""Cox regression with a ridge or lasso penalty, and its panel."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from siftvote.core.errors import check_choice
from siftvote.core.events import as_events
from siftvote.core.seeds import Seed
from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.data.table import Table
from siftvote.estimators.answers import Answers
from siftvote.estimators.base import Supervised
from siftvote.learners.linear.base import LinearModel, Log, Plane
from siftvote.learners.linear.hazards import CoxFamily
from siftvote.learners.linear.lasso import LassoModel
from siftvote.learners.linear.ridge import RidgeModel
from siftvote.learners.linear.tuning import TuningFolds
from siftvote.outcomes.survival.forecasts import concordance
from siftvote.selection.panel.base import BasePanel
from siftvote.selection.panel.methods import Learner, Method, PanelTrials, Trial


class LearnsEvents(Supervised):
    _tuned_risks: np.ndarray | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "survival"
        return tags

    def _learn(self, rows: Rows, y: ArrayLike) -> tuple[Table, np.ndarray]:
        table, self._tuned_risks = self._learn_table(rows), None
        return table, as_events(y, len(table))

    def tuning_answers(self) -> Answers | None:
        return None if self._tuned_risks is None else Answers.of_numbers(self._tuned_risks)

    def score(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Harrell's concordance of the risks of the rows `X` with their events and times `y`."""
        n = len(weights := as_rows(X, y, None, sample_weight).weights)
        return concordance(self.predict(X), as_events(y, n), np.zeros(n, np.intp), np.ones(n))(weights)


class CoxModel(LearnsEvents, LinearModel):
    model_words, effect_name = "Cox regression", "hazard_ratio"
    ties: str

    def _family(self, target: np.ndarray) -> CoxFamily:
        check_choice("ties", self.ties, ("efron", "breslow"))
        return CoxFamily(target, ties=self.ties)

    def describe(self) -> str:
        return f"{super().describe()}, with {self.ties.title()}'s rule for ties"

    def _keep_tuned(self, folds: TuningFolds, scores: np.ndarray) -> None:
        risks = scores[:, 0] - np.average(scores[:, 0], 1, folds.training_weights, keepdims=True)
        self._tuned_risks = folds.held_out(risks).round(12)

    def _fit_plane(self, table: Table, family: Any) -> Plane:
        """Each batch has its own baseline hazard, and the average row has a risk of 0."""
        if (batches := table.roles.batch) is not None:
            family = CoxFamily(family.y, pd.factorize(batches, use_na_sentinel=False)[0], self.ties)
        coefficients = super()._fit_plane(table, family)[0]
        return coefficients, -table.weights @ table.values @ coefficients / table.weights.sum()


@storable
class Cox(CoxModel, RidgeModel):
    """Cox regression with a ridge penalty. `predict` gives the risk: a log hazard ratio to the average row.

    `y` is a structured array as in scikit-survival, or a frame of two columns: the event and the time.

    Parameters
    ----------
    C : float, optional
        The inverse of the penalty on the summed loss. By default, five folds by subject choose it.
    ties : {"efron", "breslow"}, default="efron"
        The rule for equal times. R's `coxph` has Efron's, and glmnet 4 Breslow's.
    covariates, scale, log, random_state
        As in `Logistic`, whose attributes it has too.

    Examples
    --------
    >>> X = pd.DataFrame({"dose": [5.0, 4, 2, 3, 1, 0]})
    >>> y = pd.DataFrame({"died": [1, 1, 1, 0, 1, 0], "months": [2, 3, 5, 7, 11, 13]})
    >>> Cox().fit(X, y).score(X, y) > 0.9
    True
    """

    costs = np.logspace(-2, 2, 13)

    def __init__(
        self,
        C: float | None = None,
        *,
        ties: str = "efron",
        covariates: Sequence[str] | None = None,
        scale: str = "unit",
        log: Log = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(C, covariates=covariates, scale=scale, log=log, random_state=random_state)
        self.ties = ties


@storable
class CoxLasso(CoxModel, LassoModel):
    """`Cox` with a lasso or elastic-net penalty, which leaves most features out.

    Parameters
    ----------
    penalty, l1_ratio, covariates, scale, log, random_state
        As in `Lasso`, whose attributes it has too.
    ties : {"efron", "breslow"}, default="efron"
        As in `Cox`.
    """

    def __init__(
        self,
        penalty: float | None = None,
        l1_ratio: float = 1.0,
        *,
        ties: str = "efron",
        covariates: Sequence[str] | None = None,
        scale: str = "unit",
        log: Log = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            penalty, l1_ratio, covariates=covariates, scale=scale, log=log, random_state=random_state
        )
        self.ties = ties


class _Trials(PanelTrials):
    def _try(self, method: Method, orders: dict[int, np.ndarray], size: int) -> Trial:
        """Chosen features overstate their worth, so a panel is judged per event, at its best slope."""
        risks, folds = np.zeros(len(self.table)), self.folds
        for fitted, rows, test in self._fits(method, orders, size):
            risks[test] = fitted.predict(rows)
        slope, losses = CoxFamily(self.target, folds.fold).best_slope(risks, folds.weights)
        return Trial(
            method, size, losses / max(self.target["event"].mean(), 1e-9), slope, answers=slope * risks
        )


@storable
class CoxPanel(LearnsEvents, BasePanel):
    def _family(self, y: np.ndarray) -> CoxFamily:
        return CoxFamily(y)

    def _learners(self) -> list[Learner]:
        return [Cox(0.03, log="auto")] * 3

    def _trials(self, table: Table, y: np.ndarray, folds: TuningFolds, fixed: np.ndarray) -> PanelTrials:
        return _Trials(table, y, folds, fixed)

    def _choose(self, *args: Any) -> tuple[np.ndarray, int, Trial]:
        order, size, trial = super()._choose(*args)
        self._tuned_risks = trial.answers
        return order, size, trial


# The recipes log skewed columns, as an analyst would.
cox, lasso = partial(Cox, log="auto"), partial(CoxLasso, log="auto")
