"""The one splitter, for outer and inner folds: whole batches where it can, and always whole subjects."""

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from siftvote.core.errors import SiftvoteError
from siftvote.core.resampling import Resampler, Split
from siftvote.core.tallies import class_counts_by
from siftvote.data.roles import Roles

_FEWEST_OF_A_CLASS, _FEWEST_ROWS = 3, 10
# Below this share of rows that differ from their batch's main class, class and batch count as one.
LEAST_OVERLAP = 0.05
# From this share on, knowing the batch says next to nothing of the class.
_WELL_MIXED = 0.75
_CROSSED_FOLDS = 3
# What is tuned on a smaller share of the rows would not suit them all.
_LEAST_TUNING_SHARE = 1 / 3


class ClassIsBatch(SiftvoteError):
    """No figure can be given, because the batches all but spell out the classes."""


class ClassIsOrder(ClassIsBatch):
    """Nor can one be given if the run order does."""


def _in_minority(counts: np.ndarray) -> np.ndarray:
    return counts.sum(axis=-1) - counts.max(axis=-1)


def _overlap_is_below(least: float, counts: np.ndarray) -> bool:
    return bool(_in_minority(counts).sum() < least * _in_minority(counts.sum(axis=0)))


def _codes(names: np.ndarray | None) -> np.ndarray | None:
    """None unless there are two names or more."""
    codes = None if names is None else pd.factorize(names, use_na_sentinel=False)[0]
    return codes if codes is not None and codes.any() else None


class Splitter:
    """Splits rows with these `roles`, and spreads their `strata` over the folds.

    If the strata `are_classes`, a model must learn each from enough subjects, and apart from the batch.
    Without batches, any stretches of the run are held out in their place.
    """

    def __init__(self, strata: np.ndarray, roles: Roles, *, are_classes: bool = True) -> None:
        self.resampler, self.has_subjects = Resampler(strata, roles.unit), roles.subject is not None
        self.classes = pd.factorize(strata)[0] if are_classes else np.zeros(len(strata), np.intp)
        self.n_classes = int(self.classes.max()) + 1
        self.stretches = _codes(roles.stretch)
        self.has_batches = (batches := _codes(roles.batch)) is not None
        self.batches = batches if self.has_batches else self.stretches

    def outer(self, n_folds: int, rng: np.random.Generator) -> list[Split]:
        """Each batch in turn, or `n_folds` groups of batches or subjects.

        Where subjects recur in most batches, batches and subjects are held out crosswise.
        """
        if self.batches is None:
            return self.resampler.splits(n_folds, rng)
        if self.has_batches:
            self._refuse_overlap_below(LEAST_OVERLAP)
        if self.stretches is not None and _overlap_is_below(LEAST_OVERLAP, self._strata_by(self.stretches)):
            raise ClassIsOrder(
                f"{'Class' if self.n_classes > 1 else 'The target'} and run order coincide, so these data "
                "cannot tell them apart: a model could score well by recognising drift alone. Run the "
                "samples in a random order."
            )
        splits = self._whole_batches(n_folds, 1, rng)
        if not self.has_batches:
            return splits or self.resampler.splits(n_folds, rng)
        if not splits and self.has_subjects:
            splits = self._whole_batches(min(n_folds, _CROSSED_FOLDS), _CROSSED_FOLDS, rng)
        return splits or self._within_main_batch(n_folds, rng)

    def inner(self, n_folds: int, rng: np.random.Generator) -> list[Split]:
        """As `outer`, for a training set, whose classes may be its batches where the study's are not."""
        try:
            return self.outer(n_folds, rng)
        except ClassIsBatch:
            return self.resampler.splits(n_folds, rng)

    def tuning(self, n_folds: int, rng: np.random.Generator) -> list[Split]:
        """Splits that each train on all other rows: whole batches, if that leaves enough of every class.

        Batches of unlike mixes are not held out. Each would punish a model for the mix of the others, and
        the tuning would choose one that says next to nothing.
        """
        if self.batches is not None and chi2_contingency(self._strata_by(self.batches)).pvalue > 0.05:
            splits, n_rows = self._whole_batches(n_folds, 1, rng), len(self.classes)
            if splits and all(
                len(train) + len(test) == n_rows
                and len(train) >= _LEAST_TUNING_SHARE * n_rows
                and len(pd.unique(self.classes[train])) == self.n_classes
                for train, test in splits
            ):
                return splits
        return self.resampler.splits(n_folds, rng)

    def folds(self, n_folds: int, rng: np.random.Generator) -> np.ndarray:
        """Each row's fold among the `tuning` splits."""
        if self.batches is None:
            return self.resampler.folds(n_folds, rng)
        folds = np.zeros(len(self.classes), np.intp)
        for number, (_, test) in enumerate(self.tuning(n_folds, rng)):
            folds[test] = number
        return folds

    def mixed(self, n_folds: int, rng: np.random.Generator) -> list[Split]:
        """Folds that mix the batches. Like those of whole batches, they do not learn a class of too few."""
        found = ((self._learnable(rest), rest, test) for rest, test in self.resampler.splits(n_folds, rng))
        return [(rest if train is None else train, test) for train, rest, test in found]

    def class_by_batch(self) -> np.ndarray:
        """Counts of rows as (batches, classes)."""
        batches = np.zeros_like(self.classes) if self.batches is None else self.batches
        return class_counts_by(batches, self.classes, self.n_classes)

    def _strata_by(self, blocks: np.ndarray) -> np.ndarray:
        strata = pd.factorize(self.resampler.labels)[0]
        return class_counts_by(blocks, strata, strata.max() + 1)

    def _refuse_overlap_below(self, least: float) -> None:
        if _overlap_is_below(least, self.class_by_batch()):
            raise ClassIsBatch(
                "Class and batch coincide, so these data cannot tell them apart: a model could score well by "
                "recognising the batch alone. Measure the classes side by side in the same batches."
            )

    def _learnable(self, train: np.ndarray) -> np.ndarray | None:
        """These rows without the classes that have too few; None if no model can be fitted on those."""
        if (k := self.n_classes) > 1:
            cases = pd.unique(self.resampler.subject_of_row[train] * k + self.classes[train])
            is_enough = np.bincount(cases % k, minlength=k) >= _FEWEST_OF_A_CLASS
            train = train[is_enough[self.classes[train]] & (is_enough.sum() > 1)]
        return train if len(train) >= _FEWEST_ROWS else None

    def _whole_batches(self, n_folds: int, n_parts: int, rng: np.random.Generator) -> list[Split]:
        """Each fold of batches is tested in `n_parts` groups of subjects, who are then left out of training.

        Empty if a model cannot be fitted on what one of them leaves.
        """
        subjects = self.resampler.subject_of_row if self.has_subjects else np.arange(len(self.classes))
        part, splits = self.resampler.folds(n_parts, rng), []
        for others, held_out in Resampler(self.resampler.labels, self.batches).splits(n_folds, rng):
            for test in (held_out[part[held_out] == k] for k in np.unique(part[held_out])):
                train = self._learnable(others[~np.isin(subjects[others], subjects[test])])
                if train is None or (n_parts == 1 and len(train) < len(others) / 2):
                    return []
                splits.append((train, test))
        return splits

    def _within_main_batch(self, n_folds: int, rng: np.random.Generator) -> list[Split]:
        """Folds of the one batch that cannot be spared. Testing others too would reward knowing the batch."""
        counts, splits = self.class_by_batch(), self.resampler.splits(n_folds, rng)
        sizes = _in_minority(counts) if self.n_classes > 1 else counts[:, 0]
        if sizes.max() < _FEWEST_OF_A_CLASS:  # No batch is worth testing alone.
            self._refuse_overlap_below(_WELL_MIXED)
            return splits
        is_main = np.asarray(self.batches) == sizes.argmax()
        return [(train, test[is_main[test]]) for train, test in splits if is_main[test].any()]
