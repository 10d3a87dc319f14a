"""Any classifier, with the batches adjusted in front of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from siftvote.core.errors import check_choice
from siftvote.core.seeds import Seed, root_seed
from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows, plain_values
from siftvote.data.table import Table
from siftvote.design.batch_adjustment import BatchAdjustment, learn_adjustment
from siftvote.design.batch_effects import (
    ADJUSTMENTS,
)
from siftvote.design.wrapper import Wrapper
from siftvote.estimators.nesting import fit_nested, predict_nested, probabilities_nested
from siftvote.estimators.parts import describe
from siftvote.validation.samples import Samples

METHODS = ("auto", "none", *ADJUSTMENTS)


@storable
class BatchAdjusted(Wrapper):
    """A classifier whose rows are first adjusted for their batch. A `Study` puts it around any recipe.

    Parameters
    ----------
    estimator : classifier
        What learns from the adjusted rows.
    method : {"auto", "none", "centre", "combat", "standardise"}, default="auto"
        With "auto", batches that are held out from the training rows choose among the others.
    column : str, optional
        The column that names the batches in a data frame to be predicted.
    covariates : list of str, optional
        Columns that are left as they are.
    study_batches : list of str, optional
        Batches that are adjusted however few of their rows are given, as happens in a study's own folds.
    random_state : int, optional
        The seed of the choice.

    Attributes
    ----------
    adjustment_ : BatchAdjustment or None
    scores_ : dict
        Each method's score on the inner held-out batches, if those chose.
    """

    adjustment_: BatchAdjustment | None
    scores_: dict[str, float]
    step_attributes = ("adjustment_", "estimator_")

    def __init__(
        self,
        estimator: BaseEstimator,
        method: str = "auto",
        *,
        column: str | None = None,
        covariates: Sequence[str] | None = None,
        study_batches: Sequence[str] = (),
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.column = column
        self.covariates = covariates
        self.study_batches = study_batches
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        check_choice("adjustment", self.method, METHODS)
        samples = Samples(table.with_covariates(self.covariates), self.classes_, codes)
        self.adjustment_, self.scores_ = learn_adjustment(samples, self.method, root_seed(self.random_state))
        if self.adjustment_ is not None:
            table = self.adjustment_.apply(table)
        self.estimator_ = fit_nested(clone(self.estimator), table, self.classes_[codes])

    def settled(self) -> dict[str, Any]:
        if not self.scores_:
            return {}
        return {"method": self.adjustment_.method if self.adjustment_ else "none"}

    def inner_rows(self, X: Data) -> Table:
        table = self._read_table(X)
        if self.adjustment_ is None:
            return table
        frame = None if isinstance(X, Rows) else plain_values(X)
        if isinstance(frame, pd.DataFrame) and self.column in frame:
            table = table.with_roles(batch=frame[self.column].to_numpy())
        return self.adjustment_.apply(table, self.study_batches)

    def predict(self, X: Data) -> np.ndarray:
        """The class of each row of `X`."""
        table = self.inner_rows(X)
        return predict_nested(self.estimator_, table)

    def predict_proba(self, X: Data) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        table = self.inner_rows(X)
        return probabilities_nested(self.estimator_, table, self.classes_)

    def describe(self) -> str:
        return describe(self.estimator_)
