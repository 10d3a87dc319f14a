"""What a model says of itself, and the one walk over its parts."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Protocol, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from siftvote.core.errors import SiftvoteError
from siftvote.core.labels import ClassWeight
from siftvote.data.rows import Data, Rows
from siftvote.estimators.answers import Answers, HeldOut, HeldOutModels, StandIn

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
    #: Whether a learner gives covariates their due itself. Any other is shown the features alone.
    takes_covariates: ClassVar[bool] = False
    #: Whether a learner takes a blank for a value. Any other has nothing to say of a wholly blank row.
    learns_from_blanks: ClassVar[bool] = False
    #: Whether a step changes a row by the rows beside it. Such steps come first, and keep every column.
    looks_across_rows: ClassVar[bool] = False
    #: Whether a learner does without a layer that new rows lack. Any other would take it for blanks.
    can_lack_layers: ClassVar[bool] = False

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

    def needed_columns(self) -> np.ndarray | None:
        """The names of the only columns that new rows must have; None if it needs all."""
        return None

    def class_weighting(self) -> ClassWeight:
        """How its fit weighed the classes."""
        given = vars(self).get("class_weight")
        return None if isinstance(given, str) and given == "auto" else given

    def decision_rule(self) -> DecisionRule | None:
        """The threshold or costs that it puts on another part's scores."""
        return None

    def check_new(self, rows: Rows, *, force: bool = False) -> None:
        """Warn of new rows that it can do little with, or refuse them unless `force` says to go on."""

    def at_one_site(self) -> Self:
        """Itself, or a copy without its steps that look across rows, which can predict one sample."""
        return self

    def extra_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        """More columns for the table of predictions."""
        return {}

    def stages(self, X: Data, *, ranks_only: bool = False) -> dict[str, Answers]:
        """Its "final" answers, with any that it finds on the way, such as a workflow's "scores"."""
        return {}

    @property
    def has_held_out(self) -> bool:
        """Whether a fit will have `held_out` answers of its own, and so needs no folds to be judged."""
        return False

    def held_out(self) -> HeldOut:
        """The last fit's answers for its training rows, each given without the row's subject."""
        raise NotImplementedError

    def tuning_answers(self) -> Answers | None:
        """Those of the last fit's tuning folds: too kind to judge it by, but they spare after-steps folds."""
        return None

    def fit_held_out(self, rows: Rows, y: np.ndarray) -> Self:
        """As much of a fit as `held_out` needs."""
        return cast(Any, self).fit(rows, y)

    def held_out_models(self, rows: Rows) -> HeldOutModels | None:
        """A way to get `held_out` answers for altered copies of the training `rows`."""
        return None

    def stand_in(self, rows: Rows, *, unasked: bool = False) -> StandIn | None:
        """What takes an unfitted learner's place in a permutation test of these rows, if anything does."""
        return None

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


def as_part(model: object) -> Part:
    """A library's estimator gets the defaults."""
    return model if isinstance(model, Part) else Part()


def first_said(model: object, question: Callable[[Part], T | None]) -> T | None:
    """The answer of the first of a model's parts that has one."""
    return next((said for said in map(question, parts_of(model, Part)) if said is not None), None)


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


def describe(model: object) -> str:
    """Any fitted classifier or selector as a noun phrase."""
    words = model.describe() if isinstance(model, Part) else None
    return words or type(model[-1] if isinstance(model, Pipeline) else model).__name__


def model_sentences(model: object) -> str:
    """What was done to the training rows, and what was fitted on them."""
    actions = dict.fromkeys(action for part in parts_of(model, Part) for action in part.actions())
    prepared = f"Within each training set, {'; '.join(actions)}. " if actions else ""
    return f"{prepared}The model was {describe(model)}."


def last_choice(model: object) -> list[str]:
    """The columns that the last part to choose any has kept."""
    if not isinstance(model, Part):
        return []
    if (own := model.kept_columns()) is not None:
        return own.tolist()
    return next(filter(None, map(last_choice, reversed(model.steps()))), [])


def used_columns(model: object, names: np.ndarray) -> np.ndarray:
    """Positions among `names`, the model's input: all of them, unless a part of the model selects."""
    kept = set(last_choice(model))
    return np.flatnonzero([name in kept for name in names]) if kept & set(names) else np.arange(len(names))
