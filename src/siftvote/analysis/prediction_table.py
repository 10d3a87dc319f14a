"""The table of predictions: the answers, and whatever the workflow's parts add or are asked for."""

import numpy as np
import pandas as pd

from siftvote.checks.columns import ColumnProfile
from siftvote.checks.explanations import explanations
from siftvote.core.errors import SiftvoteError, check_share
from siftvote.data.table import Table
from siftvote.estimators.parts import parts_of
from siftvote.io.dataset import Dataset
from siftvote.validation.outcome import Asked
from siftvote.workflow.workflow import Workflow


def _check_asked(model: Workflow, asked: Asked) -> None:
    for name in ("confidence", "prevalence"):
        if (share := getattr(asked, name)) is not None:
            check_share(f"The {name}", share)
    if asked.positive is not None and not asked.prevalence:
        raise SiftvoteError(
            "`positive` says which class a prevalence is of. Add `prevalence`, or leave it out."
        )
    served = {"positive"}.union(*(check.serves for check in model.checks_))
    for name in (name for name, value in vars(asked).items() if value and name not in served):
        if not model.checks_:
            raise SiftvoteError(f"`{name}` needs a model from `fit` or `Study.fit`. Fit this one again.")
        what = f"of a {model.outcome_.noun}" if "schema_" in vars(model) else "that takes images"
        raise SiftvoteError(f"`{name}` does not apply to this model {what}. Leave it out.")


def _spread(values: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """The kept rows' values, with blanks for the other rows."""
    if is_kept.all():
        return values
    spread = np.full(len(is_kept), np.nan if values.dtype.kind == "f" else None)
    spread[is_kept] = values
    return spread


def prediction_table(model: Workflow, data: Dataset, asked: Asked) -> pd.DataFrame:
    _check_asked(model, asked)
    rows, outcome, added = model.rows_of(data.to_rows()), model.outcome_, dict[str, np.ndarray]()
    if asked.confidence and isinstance(rows, Table) and rows.lacks_layer().all(axis=0).any():
        raise SiftvoteError("`confidence` holds for the layers of training. Give them all, or leave it out.")
    for part in [model, *model.checks_]:
        added |= part.extra_columns(rows)
    is_kept = ~added["unfamiliar"] if asked.reject else np.ones(len(rows), dtype=bool)
    kept = slice(None) if is_kept.all() else np.flatnonzero(is_kept)
    answers = given = outcome.ask(model, rows)
    own: dict[str, np.ndarray] = {}
    for check in model.checks_:  # A rejected row has no say in these, such as in its subject's decision.
        own |= check.columns(rows.take(kept), answers.take(kept), asked)
        answers = check.restated(answers, asked)
    if asked.explain:
        table, ask = model.row_by_row(rows)
        own["explanation"] = explanations(ask, table, parts_of(model, ColumnProfile)[0], outcome, given)[kept]
    columns = outcome.columns(answers)
    first = next(iter(columns))
    own = {first: columns[first][kept]} | own
    if not len(outcome.classes):
        own = {name: values[kept] for name, values in columns.items()} | own
    elif not hasattr(model, "predict_proba"):
        columns = {first: columns[first]}
    blanked = {name: _spread(values, is_kept) for name, values in own.items()}
    return pd.DataFrame({"id": data.ids} | columns | blanked | added | data.extra_columns)
