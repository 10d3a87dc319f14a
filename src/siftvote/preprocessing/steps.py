"""Steps from a raw table to centred numbers, which each member or fold learns anew."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin

from siftvote.core.errors import check_choice
from siftvote.core.seeds import seeded_clone
from siftvote.data.table import Table
from siftvote.data.value_kinds import COMPOSITIONS, kind_of, layer_kinds, with_kind
from siftvote.estimators.nesting import fit_nested, transform_nested
from siftvote.preprocessing.non_detects import non_detect_fills
from siftvote.preprocessing.preparation import Preparation

_SCALE_OF = {"standard": "unit", "pareto": "pareto", "range": "range", "none": "centre", None: "centre"}


def plan_steps(preprocess: Any) -> list[Any]:
    """Unfitted steps, the last being a `Preparation` that leaves complete, centred numbers."""
    if preprocess is None or isinstance(preprocess, str):
        check_choice("preprocess", preprocess, _SCALE_OF)
        return [Preparation(scale=_SCALE_OF[preprocess])]
    steps = list(preprocess) if isinstance(preprocess, list | tuple) else [preprocess]
    last = steps[-1] if steps else None
    if isinstance(last, Preparation) and last.one_hot and last.scale != "none":
        return steps
    only_selects = all(isinstance(step, SelectorMixin) for step in steps)
    return [*steps, Preparation(scale="unit" if only_selects else "centre")]


def implied_options(table: Table) -> dict[str, Any]:
    """Options of a first `Preparation`, for what only the whole table shows: depth, and non-detects."""
    if {kind_of(table), *layer_kinds(table.schema).values()} & {*COMPOSITIONS}:
        return {"normalize": "depth"}
    return {"impute": None} if (table.has_blanks & ~np.isnan(non_detect_fills(table))).any() else {}


def with_implied(table: Table, steps: list[Any]) -> tuple[Table, list[Any]]:
    """The table with its kind of values settled, and the steps with `implied_options` in the first."""
    table = table.with_values(table.values, with_kind(table.schema, kind_of(table)))
    if not (implied := implied_options(table)):
        return table, steps
    if not isinstance(first := steps[0], Preparation):
        return table, [Preparation(**implied, scale="none", one_hot=False), *steps]
    return table, [copy(first).set_params(normalize=first.normalize or implied.get("normalize")), *steps[1:]]


def fit_steps(
    steps: list[Any],
    table: Table,
    train: np.ndarray,
    labels: np.ndarray,
    rng: np.random.Generator,
    *,
    is_single: bool = False,
) -> tuple[list[Any], Table]:
    """Fit on the rows `train`, whose classes are `labels`, and transform every row.

    With `is_single`, a last step that changes anything leaves single precision.
    """
    fitted = []
    for place, step in enumerate(steps, 1):
        if isinstance(step, Preparation):
            # A fit on every row is the one that will meet new rows.
            step = copy(step).fit_table(table, train if len(train) < len(table) else None, labels)
        else:
            step = fit_nested(seeded_clone(step, rng), table.take(train), labels)
        is_rounded = is_single and place == len(steps)
        table = step.transform_table(table, is_single=True) if is_rounded else transform_nested(step, table)
        fitted.append(step)
    return fitted, table
