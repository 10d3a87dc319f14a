"""Any classifier, with the batches adjusted in front of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.seeds import Seed, root_seed
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.rows import Data, Rows, plain_values
from siftvote.data.table import Table
from siftvote.design.batch_choice import PLAIN_SHIFT, choose_adjustment
from siftvote.design.batch_effects import (
    ADJUSTMENTS,
    FEWEST_ROWS,
    Effect,
    Reference,
    effect_of,
    without_effect,
)
from siftvote.design.levels import Levels, batch_rows, measured_columns, moments, rows_by
from siftvote.design.wrapper import Wrapper
from siftvote.estimators.nesting import fit_nested, predict_nested, probabilities_nested
from siftvote.estimators.parts import Part, describe
from siftvote.validation.samples import Samples

METHODS = ("auto", "none", *ADJUSTMENTS)
# The method for when no batch can be held out to choose one.
_UNTRIED = "combat"
# Rows this many deviations away from the training batch of their name are of another.
_ANOTHER_BATCH = 0.5


@storable
@dataclass(eq=False)
class BatchAdjustment(Part):
    """The training batches' effects, and how to find those of a new batch.

    Attributes
    ----------
    class_gap : the largest mean squared distance of a class from the centre of the adjusted training rows.
    if_shifted : whether a new batch is left as it is unless it is plainly shifted.
    """

    method: str
    levels: Levels
    reference: Reference
    effects: dict[str, Effect]
    class_gap: float = 0.0
    if_shifted: bool = False

    @classmethod
    def learn(
        cls, table: Table, codes: np.ndarray, method: str, covariates: Sequence[str] | None
    ) -> "BatchAdjustment":
        levels, batches = Levels.learn(table, covariates), batch_rows(table.roles)
        values = levels.of(table)
        reference = Reference.learn([values[rows] for rows in batches.values()])
        scores, effects = reference.scores(values), {}
        for name, rows in batches.items():
            effects[name] = effect_of(scores[rows], method)
            scores[rows] = without_effect(scores[rows], effects[name])
        gap = max(np.mean(moments(scores[rows])[1] ** 2) for rows in rows_by(codes).values())
        return cls(method, levels, reference, effects, float(gap))

    def _is_shifted(self, scores: np.ndarray, by: float) -> bool:
        """Whether these rows lie `by` deviations further off than chance or any mix of classes explains."""
        counts, means, _ = moments(scores)
        distance = (means**2).sum() / max(np.count_nonzero(counts), 1)
        return bool(distance > by**2 + self.class_gap + 1 / len(scores))

    def _adjusted_batch(self, scores: np.ndarray, name: str, may_be_few: bool) -> np.ndarray:
        is_few = len(scores) < FEWEST_ROWS
        if name in self.effects:
            # A later study may use the name of a training batch for another.
            adjusted = without_effect(scores, self.effects[name])
            if is_few or not self._is_shifted(adjusted, _ANOTHER_BATCH):
                return adjusted
        elif is_few and not may_be_few:
            which = f"The new batch {name!r} is" if name else "The new samples, taken as one batch, are"
            raise SiftvoteError(
                f"{which} only {count(len(scores), 'row')}, and this model adjusts a new batch from at "
                f"least {FEWEST_ROWS} of its own. Give the whole batch, or fit a model with --adjust none."
            )
        elif self.if_shifted and not self._is_shifted(scores, PLAIN_SHIFT):
            return scores
        return without_effect(scores, effect_of(scores, self.method))

    def apply(self, table: Table, small_batches: Sequence[str] = ()) -> Table:
        """Rows without a batch are taken as one new batch."""
        scores = self.reference.scores(self.levels.of(table))
        for name, rows in batch_rows(table.roles).items():
            scores[rows] = self._adjusted_batch(scores[rows], name, name in small_batches)
        return self.levels.with_zeros_of(table, self.levels.restored(table, self.reference.levels(scores)))

    def actions(self) -> list[str]:
        scale = ", on the log scale for skewed amounts" * bool(len(self.levels.logged))
        new = "that was plainly shifted " * self.if_shifted
        return [f"{ADJUSTMENTS[self.method]}{scale}, and a new batch {new}from its own unlabelled rows"]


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
        method, self.scores_, self.adjustment_ = self.method, {}, None
        if table.roles.batch is None or not len(measured_columns(table.schema, self.covariates)):
            method = "none"
        if method == "auto":
            samples = Samples(table, self.classes_, codes)
            chosen, self.scores_ = choose_adjustment(samples, self.covariates, root_seed(self.random_state))
            method = chosen or _UNTRIED
        if method != "none":
            self.adjustment_ = BatchAdjustment.learn(table, codes, method, self.covariates)
            self.adjustment_.if_shifted = self.method == "auto" and not self.scores_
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
