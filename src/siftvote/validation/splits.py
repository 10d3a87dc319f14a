"""The outer splits: which rows are held out together, and the words for that."""

from numbers import Integral
from typing import TYPE_CHECKING, TypeAlias

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.resampling import Split
from siftvote.estimators.routing import checked_splits
from siftvote.validation.samples import Samples

if TYPE_CHECKING:
    from sklearn.model_selection import BaseCrossValidator

DEFAULT_FOLDS = 10
#: A number of folds, or a scikit-learn splitter.
Folds: TypeAlias = "int | BaseCrossValidator"
_SPLITS = 0


def draw_splits(samples: Samples, cv: Folds, n_repeats: int, seed: int) -> list[Split]:
    if isinstance(cv, Integral):
        n_folds, n_repeats = (
            check_count("The number of folds", cv, 2),
            check_count("The number of repeats", n_repeats),
        )
        return samples.resampler().repeated_splits(n_folds, n_repeats, seed, _SPLITS)
    if not hasattr(cv, "split") or isinstance(cv, str):
        raise SiftvoteError(f"cv must be a number of folds or a scikit-learn splitter, not {cv!r}.")
    if n_repeats != 1:
        raise SiftvoteError("n_repeats goes with a number of folds. Give that, or a splitter that repeats.")
    return checked_splits(cv, samples.target, samples.subjects)


def by_subject(samples: Samples) -> str:
    return "" if samples.subjects is None else " by subject"


def describe_splits(samples: Samples, splits: list[Split], n_repeats: int) -> str:
    if sum(len(test) for _, test in splits) != n_repeats * len(samples):
        return f"{len(splits)} hold-out splits{by_subject(samples)}"
    repeated = f", repeated {n_repeats} times" if n_repeats > 1 else ""
    return f"{len(splits) // n_repeats}-fold cross-validation{by_subject(samples)}{repeated}"
