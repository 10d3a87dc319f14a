"""Making the folds inside a library's estimator keep subjects together."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from siftvote.core.errors import SiftvoteError
from siftvote.core.resampling import Resampler, Split, shares_a_subject
from siftvote.core.seeds import Seed, root_seed, stream


class SubjectFolds:
    """A scikit-learn splitter that keeps subjects apart: those routed to it, or else its own.

    `cv` is a number of folds, or a caller's splitter, which is obeyed or refused.
    """

    def __init__(self, cv: Any, groups: np.ndarray | None, random_state: Seed) -> None:
        self.cv = cv
        self.groups = groups
        self.seed = root_seed(random_state)

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[Split]:
        groups = self.groups if groups is None else groups
        if groups is not None and len(groups) != len(y):
            raise SiftvoteError(
                "An estimator with folds of its own lies too deep inside others to be told the subjects. "
                "Put it directly in a Pipeline or a search."
            )
        if isinstance(self.cv, Integral):
            return iter(Resampler(np.asarray(y), groups).splits(int(self.cv), stream(self.seed)))
        return iter(checked_splits(self.cv, y, groups))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if y is None:
            return int(self.cv) if isinstance(self.cv, Integral) else self.cv.get_n_splits(groups=self.groups)
        return len(list(self.split(X, y, groups)))


def checked_splits(splitter: Any, y: Any, subjects: np.ndarray | None) -> list[Split]:
    """A caller's splits, unless one has a subject on both sides."""
    takes_groups = "groups" in splitter.get_metadata_routing().split.requests if _routes(splitter) else True
    splits = list(splitter.split(np.zeros((len(y), 1)), y, subjects if takes_groups else None))
    if subjects is not None and shares_a_subject(splits, subjects):
        raise SiftvoteError(
            f"{type(splitter).__name__} puts a subject on both sides of a split. Give cv a number of "
            "folds, or a splitter that keeps groups apart."
        )
    return splits


def _routes(splitter: Any) -> bool:
    return type(splitter).__module__.startswith("sklearn.") and hasattr(splitter, "get_metadata_routing")


def is_search(estimator: BaseEstimator) -> bool:
    return hasattr(estimator, "refit") and hasattr(estimator, "estimator")


@lru_cache(maxsize=256)
def _fit_parameters(estimator_class: Any) -> frozenset[str]:
    return frozenset(signature(estimator_class.fit).parameters)


def fit_takes(estimator: BaseEstimator, parameter: str) -> bool:
    return parameter in _fit_parameters(estimator.__class__)


def _library_parts(estimator: BaseEstimator, same_rows: bool = True) -> Iterator[tuple[Any, bool]]:
    """An estimator and those inside it, each with whether it is fitted on the very rows of the outermost."""
    yield estimator, same_rows
    if not fit_takes(estimator, "groups"):  # One that takes groups looks after its own parts.
        for value in estimator.get_params(deep=False).values():
            named = (
                [item[1] for item in value if isinstance(item, tuple) and len(item) > 1]
                if isinstance(value, list)
                else [value]
            )
            for part in named:
                if hasattr(part, "get_params") and hasattr(part, "fit") and not isinstance(part, type):
                    yield from _library_parts(part, same_rows and isinstance(estimator, Pipeline))


def split_by_subject(estimator: BaseEstimator, groups: np.ndarray) -> None:
    """Give a library's searches, stacks and calibrators folds that keep subjects apart."""
    from sklearn.model_selection import KFold, StratifiedKFold, check_cv

    for part, _ in _library_parts(estimator):
        cv = part.get_params(deep=False).get("cv", "absent")
        if fit_takes(part, "groups") or isinstance(cv, str):
            continue
        if isinstance(cv, SubjectFolds):
            cv = cv.cv
        elif type(cv) in (KFold, StratifiedKFold):  # These ask for nothing but a number of folds.
            cv = cv.n_splits
        elif not isinstance(cv, Integral):
            cv = 5 if cv is None else check_cv(cv)
        part.set_params(cv=SubjectFolds(cv, groups, random_state=0))


def needs_routing(estimator: BaseEstimator, given: dict[str, np.ndarray]) -> bool:
    """Whether a part that sees only some of the rows needs what is `given`, and would not be handed it."""
    inner = [part for part, same_rows in _library_parts(estimator) if not same_rows]
    if "sample_weight" in given and any(isinstance(part, Pipeline) for part in inner):
        return True
    return "groups" in given and any(
        fit_takes(part, "groups") or isinstance(getattr(part, "cv", None), SubjectFolds) for part in inner
    )


def fit_with_routing(
    estimator: BaseEstimator,
    X: Any,
    y: np.ndarray,
    given: dict[str, np.ndarray],
    taking_groups: Callable[[BaseEstimator], BaseEstimator],
) -> BaseEstimator:
    for stack in [part for part, _ in _library_parts(estimator) if hasattr(part, "final_estimator")]:
        from sklearn.linear_model import LogisticRegression

        last = LogisticRegression() if stack.final_estimator is None else stack.final_estimator
        stack.set_params(final_estimator=taking_groups(last))
    with config_context(enable_metadata_routing=True):
        for part, _ in _library_parts(estimator):
            if wanted := {name: True for name in given if fit_takes(part, name)}:
                part.set_fit_request(**wanted)
            if hasattr(part, "set_score_request"):
                part.set_score_request(sample_weight=True)
        return estimator.fit(X, y, **given)
