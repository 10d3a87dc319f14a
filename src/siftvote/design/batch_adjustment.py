"""Removing the effects of batches, known or new, from a table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.table import Table, as_table
from siftvote.design.batch_choice import PLAIN_SHIFT, choose_adjustment
from siftvote.design.batch_effects import (
    ADJUSTMENTS,
    FEWEST_ROWS,
    Effect,
    Reference,
    effect_of,
    without_effect,
)
from siftvote.design.levels import Levels, batch_rows, moments, rows_by
from siftvote.estimators.parts import Part
from siftvote.validation.samples import Samples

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
    def learn(cls, table: Table, codes: np.ndarray, method: str) -> "BatchAdjustment":
        levels, batches = Levels.learn(table), batch_rows(table.roles)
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
                f"least {FEWEST_ROWS} of its own. Give the whole batch, or fit a model with `adjust='none'`."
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


def learn_adjustment(
    samples: Samples, method: str, seed: int
) -> tuple[BatchAdjustment | None, dict[str, float]]:
    """The adjustment of these training rows, if any, and each method's score if "auto" tried them."""
    table, scores, chosen = as_table(samples.rows), dict[str, float](), method
    if method == "none" or table.roles.batch is None or not table.schema.is_measured.any():
        return None, scores
    if method == "auto":
        best, scores = choose_adjustment(samples, seed)
        chosen = best or _UNTRIED
    if chosen == "none":
        return None, scores
    adjustment = BatchAdjustment.learn(table, samples.target, chosen)
    adjustment.if_shifted = method == "auto" and not scores
    return adjustment, scores
