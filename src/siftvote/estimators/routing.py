"""Making the folds inside a library's estimator keep subjects together."""

from collections.abc import Iterator
from functools import lru_cache
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from siftvote.core.errors import SiftvoteError
from siftvote.core.resampling import Resampler, Split
from siftvote.core.seeds import root_seed, stream


class SubjectFolds:
    """`Resampler.splits` as a scikit-learn splitter. It uses the groups routed to it, or else its own."""

    def __init__(self, n_folds: int, groups: Any, random_state: Any) -> None:
        self.n_folds = n_folds
        self.groups = groups
        self.seed = root_seed(random_state)

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[Split]:
        if groups is None and self.groups is not None and len(self.groups) != len(y):
            raise SiftvoteError(
                "A nested scikit-learn estimator cannot be given groups for its folds. Nest less."
            )
        resampler = Resampler(np.asarray(y), self.groups if groups is None else groups)
        yield from resampler.splits(self.n_folds, stream(self.seed))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_folds if y is None else len(list(self.split(X, y, groups)))


@lru_cache(maxsize=256)
def _fit_parameters(estimator_class: Any) -> frozenset[str]:
    return frozenset(signature(estimator_class.fit).parameters)


def fit_takes(estimator: Any, parameter: str) -> bool:
    return parameter in _fit_parameters(estimator.__class__)


def _library_parts(estimator: Any, same_rows: bool = True) -> Iterator[tuple[Any, bool]]:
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


def split_by_subject(estimator: Any, groups: Any) -> bool:
    """Give a library's searches, stacks and calibrators folds by subject.

    True if a part that needs groups sees only some of the rows, so that the groups must be routed to it.
    """
    needs_routing = False
    for part, same_rows in _library_parts(estimator):
        if fit_takes(part, "groups"):
            needs_routing |= not same_rows
            continue
        cv = part.get_params(deep=False).get("cv", "absent")
        if cv is None or isinstance(cv, Integral) or hasattr(cv, "get_n_splits"):
            n_folds = (
                int(cv) if isinstance(cv, Integral) else getattr(cv, "n_splits", getattr(cv, "n_folds", 5))
            )
            part.set_params(cv=SubjectFolds(n_folds, groups, random_state=0))
            needs_routing |= not same_rows
    return needs_routing


def fit_with_routing(estimator: Any, X: Any, y: Any, groups: Any, sample_weight: Any) -> Any:
    given = {"groups": groups} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    for stack in [part for part, _ in _library_parts(estimator) if hasattr(part, "final_estimator")]:
        from sklearn.linear_model import LogisticRegression

        from siftvote.estimators.chain import Chain
        from siftvote.preprocessing.preparation import Preparation

        # A stack hands every argument to its last estimator, so that one must take groups too.
        last = LogisticRegression() if stack.final_estimator is None else stack.final_estimator
        stack.set_params(final_estimator=Chain(Preparation(scale="none"), last))
    with config_context(enable_metadata_routing=True):
        for part, _ in _library_parts(estimator):
            if wanted := {name: True for name in given if fit_takes(part, name)}:
                part.set_fit_request(**wanted)
            if hasattr(part, "set_score_request"):
                part.set_score_request(sample_weight=True)
        return estimator.fit(X, y, **given)
