"""Looking inside a fitted model: its steps, and the input columns that it depends on."""

from typing import Any

import numpy as np

from siftvote.data.schema import Schema


def _inner_parts(model: Any) -> list[Any]:
    """The steps fitted inside a model. Members of ensembles are not steps."""
    named = [getattr(model, name, None) for name in ("transformer_", "selector_", "estimator_")]
    steps = getattr(model, "steps_", None)
    return [part for part in named + (steps if isinstance(steps, list) else []) if part is not None]


def part_with(model: Any, attribute: str) -> Any:
    """The outermost part of a model that has this fitted attribute, or None."""
    if hasattr(model, attribute):
        return model
    found = (part_with(part, attribute) for part in _inner_parts(model))
    return next((part for part in found if part is not None), None)


def used_columns(model: Any, schema: Schema) -> np.ndarray:
    """Positions in `schema`, the model's input: all of them, unless a part of the model selects."""
    names = _kept_names(model)
    if names is None or not (used := np.array([name in names for name in schema.names])).any():
        return np.arange(len(schema.names))
    return np.flatnonzero(used)


def _kept_names(model: Any) -> set[str] | None:
    if not hasattr(model, "schema_"):
        return None
    if hasattr(model, "chosen_"):
        return set(model.schema_.names[model.chosen_])
    if hasattr(model, "subsets_"):
        return set(model.schema_.names[np.concatenate(model.subsets_)])
    if hasattr(model, "coding_"):
        return set(model.schema_.names[model.tree_.used_columns])
    kept = [names for part in _inner_parts(model) if (names := _kept_names(part)) is not None]
    return kept[-1] if kept else None
