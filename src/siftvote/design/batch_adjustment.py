"""Removing the effects of batches, known or new, from a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import tell, warn
from siftvote.core.storable import storable
from siftvote.core.text import count, listing, spelling_key
from siftvote.data.table import Table, as_table
from siftvote.design.batch_choice import choose_adjustment
from siftvote.design.batch_effects import (
    ADJUSTMENTS,
    FEWEST_ROWS,
    Batch,
    Effect,
    Reference,
    batches_of,
    effect_of,
    scored_batches,
    without_effect,
)
from siftvote.design.batch_mix import Mixes
from siftvote.design.failures import failed_rows
from siftvote.design.levels import Levels, moments
from siftvote.estimators.parts import Part
from siftvote.validation.samples import Samples

# The method for when no batch can be held out to choose one.
_UNTRIED = "combat"
# Rows this many deviations away from the training batch of their name are of another.
_ANOTHER_BATCH = 0.5
# The share of a batch's calls that may hang on its unknown mix, and how many reference samples settle that.
_MOST_DOUBT, _ENOUGH_REFERENCES = 1 / 6, 4
_FAILED = 4  # A row's mean square about the nearest class, in deviations.


@storable
@dataclass(eq=False)
class BatchAdjustment(Part):
    """The training batches' effects, and how to find those of a new batch.

    Attributes
    ----------
    class_gap : the largest mean squared distance of a class from the centre of the adjusted training rows.
    if_shifted : whether a new batch is left as it is unless it is shifted by a whole deviation.
    mixes : None if every batch is taken to have the training mix of samples.
    """

    method: str
    levels: Levels
    reference: Reference
    effects: dict[str, Effect]
    class_gap: float = 0.0
    if_shifted: bool = False
    mixes: Mixes | None = None

    @classmethod
    def learn(cls, table: Table, design: np.ndarray, method: str) -> "BatchAdjustment":
        """`design` is the outcome's `design` of the target."""
        levels = Levels.learn(table)
        reference, batches = scored_batches(levels.of(table), table, design)
        units = np.arange(len(table)) if table.roles.unit is None else table.roles.unit
        if (mixes := Mixes.learn(list(batches.values()), design, units)) is None:
            return cls(
                method, levels, reference, {name: effect_of(one, method) for name, one in batches.items()}
            )
        effects = {
            name: effect_of(one, method, mixes.due(one.weights, design[one.rows] - mixes.centre))
            for name, one in batches.items()
        }
        gap = ((mixes.kinds @ mixes.slopes) ** 2).mean(axis=1).max()
        return cls(method, levels, reference, effects, float(gap), mixes=mixes)

    def _is_shifted(self, scores: np.ndarray, by: float) -> bool:
        """Whether these rows lie `by` deviations further off than chance or any mix of classes explains."""
        counts, means, _ = moments(scores)
        distance = (means**2).sum() / max(np.count_nonzero(counts), 1)
        return bool(distance > by**2 + self.class_gap + 1 / len(scores))

    @cached_property
    def _by_key(self) -> dict[str, Effect]:
        return {spelling_key(name): effect for name, effect in self.effects.items()}

    def _effect(self, scores: np.ndarray, table: Table, rows: np.ndarray, name: str) -> tuple[Effect, float]:
        """The effect of the batch in these rows, and the doubt that `Mixes.estimate` leaves."""
        own = self._by_key.get(spelling_key(name))

        def is_own(values: np.ndarray) -> bool:  # A later study may use a training batch's name for another.
            return own is not None and not self._is_shifted(without_effect(values, own), _ANOTHER_BATCH)

        if own and (len(rows) < FEWEST_ROWS or is_own(scores[rows])):
            return own, 0.0
        batch = Batch.of(scores, table.weights, rows[~failed_rows(scores[rows])])
        if own and is_own(batch.values):
            return own, 0.0
        if own is None and self.if_shifted and not self._is_shifted(batch.values, 1.0):
            return (np.zeros(1), np.ones(1)), 0.0
        if self.mixes is None:
            return effect_of(batch, self.method), np.nan
        known = table.roles.known
        n_known = 0 if known is None else np.count_nonzero(~np.isnan(known[rows, 0]))
        # A batch that is labelled throughout is being tested, and its labels must have no say in its calls.
        shares, doubt = self.mixes.estimate(batch, known if n_known < len(rows) else None)
        effect = effect_of(batch, self.method, self.mixes.due(shares, self.mixes.kinds))
        return effect, 0.0 if _ENOUGH_REFERENCES <= n_known < len(rows) else doubt

    def apply(self, table: Table, small_batches: Sequence[str] = ()) -> Table:
        """Rows without a batch are taken as one new batch. Unlike `check`, this suits a fold."""
        scores = self.reference.scores(self.levels.of(table))
        may_be_few = {*self._by_key, *map(spelling_key, small_batches)}
        for name, rows in batches_of(table.roles, len(table)).items():
            if len(rows) < FEWEST_ROWS and spelling_key(name) not in may_be_few:
                which = f"The new batch {name!r} is" if name else "The new samples, taken as one batch, are"
                raise SiftvoteError(
                    f"{which} only {count(len(rows), 'row')}, and this model adjusts a new batch from at "
                    f"least {FEWEST_ROWS} of its own. Give the whole batch, or fit with `adjust='none'`."
                )
            scores[rows] = without_effect(scores[rows], self._effect(scores, table, rows, name)[0])
        return self.levels.with_zeros_of(table, self.levels.restored(table, self.reference.levels(scores)))

    def check(self, table: Table, *, force: bool = False) -> None:
        """Name the rows that failed. Stop, or with `force` warn, if a batch's shift and mix are tangled."""
        scores = self.reference.scores(self.levels.of(table))
        places = np.zeros(1) if self.mixes is None else self.mixes.kinds @ self.mixes.slopes
        for name, rows in batches_of(table.roles, len(table)).items():
            effect, doubt = self._effect(scores, table, rows, name)
            which, far = f"the batch {name!r}" if name else "this batch", rows[failed_rows(scores[rows])]
            # A lone case among controls is far from the rest too, but near its own kind.
            misses = [np.nan_to_num(without_effect(scores[far], effect) - one) ** 2 for one in places]
            if len(far := far[np.mean(misses, axis=2).min(axis=0) > _FAILED]):
                warn(f"Far from the rest of {which}, and given no say in it: {listing(table.ids[far])}.")
            tangled = (
                f"The shift of {which} cannot be told apart from its mix of samples. Fill in the target for "
                f"{_ENOUGH_REFERENCES} or more reference samples in it and leave the rest blank"
            )
            if doubt > _MOST_DOUBT and not force:
                raise SiftvoteError(f"{tangled}, or add `force=True` to take the best guess.")
            if doubt > _MOST_DOUBT:
                warn(f"{tangled}.")
            elif np.isnan(doubt) or doubt > _MOST_DOUBT / 3:
                tell(f"The calls lean on {which} having about the training mix of classes.")

    def actions(self) -> list[str]:
        scale = ", on the log scale for skewed amounts" * bool(len(self.levels.logged))
        new = "that was plainly shifted " * self.if_shifted
        mix = ", allowing for each batch's known or estimated mix of samples" * (self.mixes is not None)
        return [f"{ADJUSTMENTS[self.method]}{scale}, and a new batch {new}from its own unlabelled rows{mix}"]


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
    return BatchAdjustment.learn(table, samples.outcome.design(samples.target), chosen), scores
