"""The splits: which rows are held out together, and the words for that."""

from numbers import Integral
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.resampling import Split, shares_a_subject
from siftvote.core.seeds import stream
from siftvote.estimators.routing import checked_splits
from siftvote.validation.batch_splits import ClassIsBatch, batch_splits
from siftvote.validation.samples import Samples

if TYPE_CHECKING:
    from sklearn.model_selection import BaseCrossValidator

DEFAULT_FOLDS = 10
#: A number of folds, or a scikit-learn splitter.
Folds: TypeAlias = "int | BaseCrossValidator"
_SPLITS = 0


def draw_splits(samples: Samples, cv: Folds, n_repeats: int, seed: int) -> list[Split]:
    """A number of folds holds out whole batches where the rows have them, and else whole subjects."""
    if isinstance(cv, Integral):
        n_folds, n_repeats = (
            check_count("The number of folds", cv, 2),
            check_count("The number of repeats", n_repeats),
        )
        if samples.batches is not None and len(pd.unique(samples.batches)) > 1:
            streams = (stream(seed, _SPLITS, repeat) for repeat in range(n_repeats))
            return [split for rng in streams for split in batch_splits(samples, n_folds, rng)]
        return samples.resampler().repeated_splits(n_folds, n_repeats, seed, _SPLITS)
    if not hasattr(cv, "split") or isinstance(cv, str):
        raise SiftvoteError(f"cv must be a number of folds or a scikit-learn splitter, not {cv!r}.")
    if n_repeats != 1:
        raise SiftvoteError("n_repeats goes with a number of folds. Give that, or a splitter that repeats.")
    return checked_splits(cv, samples.target, samples.subjects)


def inner_splits(samples: Samples, n_folds: int, seed: int) -> list[Split]:
    """Whole batches where that is possible, and else whole subjects."""
    try:
        return draw_splits(samples, n_folds, 1, seed)
    except ClassIsBatch:  # This may hold of one fold's training rows alone.
        return samples.resampler().splits(n_folds, stream(seed))


def by_subject(samples: Samples) -> str:
    return "" if samples.subjects is None else " by subject"


def holds_out_batches(samples: Samples, splits: list[Split]) -> bool:
    return samples.batches is not None and not shares_a_subject(splits, samples.batches)


def describe_splits(samples: Samples, splits: list[Split], n_repeats: int) -> str:
    repeated = f", repeated {n_repeats} times" if n_repeats > 1 else ""
    if samples.batches is not None and holds_out_batches(samples, splits):
        n_batches, n_folds = len(pd.unique(samples.batches)), len(splits) // n_repeats
        apart = "" if samples.subjects is None else ", with no subject on both sides"
        if all(len(pd.unique(samples.batches[test])) == 1 for _, test in splits):
            return f"holding out each of {n_batches} batches in turn{apart}"
        return f"holding out {n_batches:,} batches in {n_folds} folds{apart}{repeated}"
    if sum(len(test) for _, test in splits) != n_repeats * len(samples):
        return f"{len(splits)} hold-out splits{by_subject(samples)}"
    return f"{len(splits) // n_repeats}-fold cross-validation{by_subject(samples)}{repeated}"
