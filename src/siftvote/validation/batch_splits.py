"""Splits that hold out whole batches, and still keep each subject on one side."""

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.resampling import Resampler, Split
from siftvote.core.tallies import class_counts_by
from siftvote.validation.samples import Samples

_FEWEST_OF_A_CLASS, _FEWEST_ROWS = 3, 10
# Below this share of rows that differ from their batch's main class, class and batch count as one.
_LEAST_OVERLAP = 0.05
# From this share on, knowing the batch says next to nothing of the class.
_WELL_MIXED = 0.75
_CROSSED_FOLDS = 3


class ClassIsBatch(SiftvoteError):
    """No figure can be given, because the batches all but spell out the classes."""


def class_by_batch(samples: Samples) -> np.ndarray:
    """Counts of rows as (batches, classes), the batches in the order in which they first appear."""
    return class_counts_by(np.asarray(samples.batches), samples.target, len(samples.classes))


def _in_minority(counts: np.ndarray) -> np.ndarray:
    return counts.sum(axis=-1) - counts.max(axis=-1)


def _overlap(counts: np.ndarray) -> float:
    return float(_in_minority(counts).sum() / max(_in_minority(counts.sum(axis=0)), 1))


def _class_is_batch() -> ClassIsBatch:
    return ClassIsBatch(
        "Class and batch coincide, so these data cannot tell them apart: a model could score well by "
        "recognising the batch alone. Measure the classes side by side in the same batches."
    )


def refuse_class_as_batch(samples: Samples) -> None:
    if samples.has_classes and samples.batches is not None:
        counts = class_by_batch(samples)
        if len(counts) > 1 and _overlap(counts) < _LEAST_OVERLAP:
            raise _class_is_batch()


def _learnable(samples: Samples, subjects: np.ndarray, train: np.ndarray) -> np.ndarray | None:
    """These rows without the classes that have too few of them; None if no model can be fitted on those."""
    if samples.has_classes:
        n_classes, codes = len(samples.classes), samples.target[train]
        sizes = np.bincount(pd.unique(subjects[train] * n_classes + codes) % n_classes, minlength=n_classes)
        is_enough = sizes >= _FEWEST_OF_A_CLASS
        train = train[is_enough[codes] & (is_enough.sum() > 1)]
    return train if len(train) >= _FEWEST_ROWS else None


def mixed_splits(samples: Samples, n_folds: int, rng: np.random.Generator) -> list[Split]:
    """Folds that mix the batches. Like those of whole batches, they do not learn a class of too few."""
    resampler, splits = samples.resampler(), []
    for others, test in resampler.splits(n_folds, rng):
        train = _learnable(samples, resampler.subject_of_row, others)
        splits.append((others if train is None else train, test))
    return splits


def _whole_batches(samples: Samples, n_folds: int, n_parts: int, rng: np.random.Generator) -> list[Split]:
    """Each fold of batches is tested in `n_parts` groups of subjects, who are then left out of training.

    Empty if a model cannot be fitted on what one of them leaves.
    """
    resampler = Resampler(samples.resampler().labels, samples.subjects)
    subjects, part = resampler.subject_of_row, resampler.folds(n_parts, rng)
    splits = []
    for others, held_out in Resampler(resampler.labels, samples.batches).splits(n_folds, rng):
        for test in (held_out[part[held_out] == k] for k in np.unique(part[held_out])):
            train = _learnable(samples, subjects, others[~np.isin(subjects[others], subjects[test])])
            if train is None or (n_parts == 1 and len(train) < len(others) / 2):
                return []
            splits.append((train, test))
    return splits


def _within_main_batch(samples: Samples, n_folds: int, rng: np.random.Generator) -> list[Split]:
    """Folds of the one batch that cannot be spared. Testing the others too would reward knowing the batch."""
    batch = pd.factorize(samples.batches)[0]
    sizes = _in_minority(class_by_batch(samples)) if samples.has_classes else np.bincount(batch)
    splits = samples.resampler().splits(n_folds, rng)
    if sizes.max() < _FEWEST_OF_A_CLASS:  # No batch is worth testing alone.
        if samples.has_classes and _overlap(class_by_batch(samples)) < _WELL_MIXED:
            raise _class_is_batch()
        return splits
    tests = [test[batch[test] == sizes.argmax()] for _, test in splits]
    return [(train, test) for (train, _), test in zip(splits, tests, strict=True) if len(test)]


def batch_splits(samples: Samples, n_folds: int, rng: np.random.Generator) -> list[Split]:
    """Each batch in turn, or `n_folds` groups of batches if there are more.

    Where subjects recur in most batches, batches and subjects are held out crosswise.
    """
    refuse_class_as_batch(samples)
    splits = _whole_batches(samples, n_folds, 1, rng)
    if not splits and samples.subjects is not None:
        splits = _whole_batches(samples, min(n_folds, _CROSSED_FOLDS), _CROSSED_FOLDS, rng)
    return splits or _within_main_batch(samples, n_folds, rng)
