"""Steps from a raw table to centred numbers, which each member or fold learns anew."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin

from siftvote.core.errors import check_choice
from siftvote.core.seeds import seeded_clone
from siftvote.data.table import Table
from siftvote.data.value_kinds import COMPOSITIONS, kind_of, with_kind
from siftvote.estimators.nesting import fit_nested, transform_nested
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


def with_even_depth(table: Table, steps: list[Any]) -> tuple[Table, list[Any]]:
    """The table with its kind of values settled, and the steps, after one for depth if it has any."""
    depth = Preparation(normalize="depth", scale="none", one_hot=False)
    table = table.with_values(table.values, with_kind(table.schema, kind := kind_of(table)))
    return table, [*[depth] * (kind in COMPOSITIONS), *steps]


def fit_steps(
    steps: list[Any],
    table: Table,
    train: np.ndarray,
    labels: np.ndarray,
    rng: np.random.Generator,
) -> tuple[list[Any], Table]:
    """Fit on the rows `train`, whose classes are `labels`, and transform every row."""
    fitted = []
    for step in steps:
        if isinstance(step, Preparation):
            # A fit on every row is the one that will meet new rows.
            step = copy(step).fit_table(table, train if len(train) < len(table) else None)
        else:
            step = fit_nested(seeded_clone(step, rng), table.take(train), labels)
        table = transform_nested(step, table)
        fitted.append(step)
    return fitted, table
