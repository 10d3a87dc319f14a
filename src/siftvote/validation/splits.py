"""The splits: which rows are held out together, and the words for that."""

from numbers import Integral
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.resampling import Split, shares_a_subject
from siftvote.core.seeds import stream
from siftvote.estimators.routing import checked_splits
from siftvote.validation.samples import Samples

if TYPE_CHECKING:
    from sklearn.model_selection import BaseCrossValidator

DEFAULT_FOLDS = 10
#: A number of folds, or a scikit-learn splitter.
Folds: TypeAlias = "int | BaseCrossValidator"
_SPLITS, _ENOUGH_ROWS = 0, 1000


def draw_splits(samples: Samples, cv: Folds, n_repeats: int, seed: int) -> list[Split]:
    """A number of folds holds out whole batches where the rows have them, and else whole subjects."""
    if isinstance(cv, Integral):
        n_folds = check_count("The number of folds", cv, 2)
        n_repeats = check_count("The number of repeats", n_repeats)
        splitter = samples.splitter()
        return [
            one
            for repeat in range(n_repeats)
            for one in splitter.outer(n_folds, stream(seed, _SPLITS, repeat))
        ]
    if not hasattr(cv, "split") or isinstance(cv, str):
        raise SiftvoteError(f"cv must be a number of folds or a scikit-learn splitter, not {cv!r}.")
    if n_repeats != 1:
        raise SiftvoteError("n_repeats goes with a number of folds. Give that, or a splitter that repeats.")
    return checked_splits(cv, samples.strata, samples.subjects)


def inner_splits(samples: Samples, n_folds: int, seed: int) -> list[Split]:
    """Whole batches where that is possible, and else whole subjects."""
    return samples.splitter().inner(n_folds, stream(seed, _SPLITS, 0))


def enough_of(splits: list[Split], samples: Samples) -> list[Split]:
    """The first splits, until so many rows of each stratum are held out that more would change little."""
    strata = samples.strata
    sizes = np.cumsum([np.bincount(strata[test], None, strata.max() + 1) for _, test in splits], axis=0)
    n_needed = 1 + np.count_nonzero(sizes.min(axis=1) < _ENOUGH_ROWS)
    return splits[:n_needed] if samples.batches is None else splits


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
