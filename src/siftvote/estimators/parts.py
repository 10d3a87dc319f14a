"""What a model says of itself, and the one walk over its parts."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from siftvote.core.errors import SiftvoteError
from siftvote.data.rows import Rows

T = TypeVar("T")


class DecisionRule(Protocol):
    """A threshold or costs on top of a classifier. Its probabilities come as (rows, classes)."""

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The position of each row's class."""

    def restate(self, probabilities: np.ndarray) -> np.ndarray:
        """The probabilities that the user is given."""


class Part:
    """A fitted model or one of its steps. Every method has a default, so a part says only what it has."""

    #: The attributes that hold its fitted steps, in the order in which rows pass through them. The members
    #: of an ensemble are not steps.
    step_attributes: ClassVar[tuple[str, ...]] = ()

    def steps(self) -> list[object]:
        found = [vars(self).get(name) for name in self.step_attributes]
        flat = [step for one in found for step in (one if isinstance(one, list) else [one])]
        return [step for step in flat if step is not None]

    def describe(self) -> str | None:
        """A classifier or selector as a noun phrase for the methods text, with what its tuning chose."""
        return None

    def actions(self) -> list[str]:
        """What a preparation step did to the training rows, as clauses. Nothing if it changed nothing."""
        return []

    def kept_columns(self) -> np.ndarray | None:
        """The names of the only input columns that it passes on or depends on; None if it takes them all."""
        return None

    def error_costs(self) -> np.ndarray | None:
        """The cost of each (true, predicted) pair of `classes_`, if its calls are made to keep that low."""
        return None

    def scoring_model(self) -> BaseEstimator | None:
        """If it only puts a threshold or costs on another model's scores, that model."""
        return None

    def follow(self, rule: DecisionRule) -> None:
        """Learn of the rule that makes the model's calls, so that exported rules and SQL agree with them."""

    def extra_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        """More columns for the table of predictions."""
        return {}

    def columns_from_calls(
        self, rows: Rows, predicted: np.ndarray, probabilities: np.ndarray
    ) -> dict[str, np.ndarray]:
        """For a model's companion: more columns, made from the model's predictions of these rows."""
        return {}

    def lighter(self, share: float) -> dict[str, Any]:
        """Parameters with which a fit like this one takes about `share` of the time, at a small loss."""
        return {}

    def settled(self) -> dict[str, Any]:
        """Parameters that repeat a choice of this fit's, which a fit on fewer rows could not make again."""
        return {}


def walk(model: object) -> Iterator[object]:
    """A model, then each of its steps and theirs."""
    yield model
    if isinstance(model, Part | Pipeline):
        for step in model.steps() if isinstance(model, Part) else model:
            yield from walk(step)


def parts_of(model: object, kind: type[T]) -> list[T]:
    return [part for part in walk(model) if isinstance(part, kind)]


def companions(model: object) -> list[Part]:
    """What a Study kept beside the model."""
    return getattr(model, "companions_", [])


def companion(model: object, kind: type[T]) -> T | None:
    return next((one for one in companions(model) if isinstance(one, kind)), None)


def is_fitted(model: object) -> bool:
    return any(name.endswith("_") for name in getattr(model, "__dict__", ()))


def fitted_part(model: object, kind: type[T]) -> T:
    """The outermost part of this kind."""
    if not (found := [part for part in parts_of(model, kind) if is_fitted(part)]):
        raise SiftvoteError(f"There is no fitted {kind.__name__} in this {type(model).__name__}.")
    return found[0]


def lighter_clone(fitted: BaseEstimator, share: float, *, settled: bool = False) -> BaseEstimator:
    """An unfitted copy whose parts have their `lighter` parameters.

    If `settled`, they keep their choices too. Its scores are then like the model's, but not fit to judge it.
    """
    copy, parts = clone(fitted), filter(is_fitted, parts_of(fitted, Part))
    changes = {type(part): part.lighter(share) | (part.settled() if settled else {}) for part in parts}
    for part in [copy, *copy.get_params().values()]:
        if changes.get(type(part)):
            part.set_params(**changes[type(part)])
    return copy


def without_rule(model: BaseEstimator) -> BaseEstimator:
    """The model that gives the scores."""
    inner = model.scoring_model() if isinstance(model, Part) else None
    return model if inner is None else inner


def describe(model: object) -> str:
    """Any fitted classifier or selector as a noun phrase."""
    words = model.describe() if isinstance(model, Part) else None
    return words or type(model[-1] if isinstance(model, Pipeline) else model).__name__


def model_sentences(model: object) -> str:
    """What was done to the training rows, and what was fitted on them."""
    actions = dict.fromkeys(action for part in parts_of(model, Part) for action in part.actions())
    prepared = f"Within each training set, {'; '.join(actions)}. " if actions else ""
    return f"{prepared}The model was {describe(model)}."


def _last_choice(model: object) -> Iterable[str]:
    if not isinstance(model, Part):
        return ()
    if (own := model.kept_columns()) is not None:
        return own.tolist()
    return next(filter(None, map(_last_choice, reversed(model.steps()))), ())


def used_columns(model: object, names: np.ndarray) -> np.ndarray:
    """Positions among `names`, the model's input: all of them, unless a part of the model selects."""
    kept = set(_last_choice(model))
    return np.flatnonzero([name in kept for name in names]) if kept & set(names) else np.arange(len(names))
