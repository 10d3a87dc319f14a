"""Batch adjustment as a step."""

from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags

from siftvote.core.errors import check_choice
from siftvote.core.seeds import Seed, root_seed
from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows
from siftvote.data.table import Table, as_table
from siftvote.design.batch_adjustment import BatchAdjustment, learn_adjustment
from siftvote.design.batch_effects import ADJUSTMENTS
from siftvote.estimators.base import TableTransformer
from siftvote.validation.outcome import outcome_type
from siftvote.validation.samples import Samples

METHODS = ("auto", "none", *ADJUSTMENTS)


@storable
class BatchStep(TableTransformer):
    """Takes each batch's effect off its rows.

    With the `method` "auto", batches that are held out from the training rows choose among the others, and
    `scores_` has their scores. `study_batches` are adjusted however few of their rows are given, as happens
    in a study's own folds.
    """

    adjustment_: BatchAdjustment | None
    scores_: dict[str, float]
    step_attributes = ("adjustment_",)
    looks_across_rows = True

    def __init__(
        self,
        method: str = "auto",
        outcome: str = "classes",
        study_batches: Sequence[str] = (),
        random_state: Seed = None,
    ) -> None:
        self.method = method
        self.outcome = outcome
        self.study_batches = study_batches
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Data, y: ArrayLike) -> Self:
        check_choice("adjustment", self.method, METHODS)
        table = self._learn_table(X)
        samples = Samples(table, *outcome_type(self.outcome).parse(y, len(table)))
        self.adjustment_, self.scores_ = learn_adjustment(samples, self.method, root_seed(self.random_state))
        return self

    def transform_table(self, table: Table) -> Table:
        return table if self.adjustment_ is None else self.adjustment_.apply(table, self.study_batches)

    def check_new(self, rows: Rows, *, force: bool = False) -> None:
        if self.adjustment_ is not None:
            self.adjustment_.check(as_table(rows, self.schema_), force=force)

    def settled(self) -> dict[str, Any]:
        if not self.scores_:
            return {}
        return {"method": self.adjustment_.method if self.adjustment_ else "none"}
