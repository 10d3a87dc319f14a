"""The opening of a report's data section: principal components, and the classes by batch and covariate."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.text import capitalised, count, listing
from siftvote.data.table import Table
from siftvote.design.components import Components, shown_rows
from siftvote.design.findings import BatchFindings, Uncorrected, is_grouping, level_names
from siftvote.report.design_plots import LONGEST_KEY, MOST_KEYS, plot_components
from siftvote.report.section import PageTable, Plot, Section, first_of, room_for

if TYPE_CHECKING:
    from siftvote.io.dataset import Dataset
    from siftvote.report.run import Run

_MOST_CLASSES, _MOST_LINES = 8, 30


def _sample(data: Dataset) -> tuple[Table, np.ndarray | None]:
    rows = shown_rows(len(data))
    table = data.take(rows).to_table()
    return table, None if data.y is None else np.asarray(data.y)[rows]


def _stages(data: Dataset, run: Run) -> dict[str, tuple[Table, np.ndarray | None]]:
    """The samples and their classes, by the words for their state."""
    uncorrected, batches = run.result(Uncorrected), run.result(BatchFindings)
    table, y = _sample(data)
    adjustment = batches.adjustment if batches else None
    if uncorrected is None and adjustment is None:
        return {"": (table, y)}
    after = adjustment.apply(table.features) if adjustment else table
    return {"before": _sample(uncorrected.data) if uncorrected else (table, y), "after": (after, y)}


def _plots(found: Components, table: Table, y: np.ndarray | None, is_numeric: bool, stage: str) -> list[Plot]:
    colourings = {
        "target" if is_numeric else "class": (y, is_numeric),
        "batch": (table.roles.batch, False),
        "run order": (table.roles.order, True),
    }
    plots = []
    for by, (values, is_scale) in colourings.items():
        if values is not None:
            names = [] if is_scale or len(keys := pd.unique(values)) > MOST_KEYS else keys
            right = 0.65 if is_scale else 0.3 + room_for(names, LONGEST_KEY) if len(names) else 0.2
            name = "_".join(filter(None, ["pca", by.split()[-1], stage]))
            caption = f"{stage.capitalize()} correction, by {by}." if stage else f"The samples by {by}."
            draw = partial(plot_components, found, table.ids, values, is_scale)
            height = max(1.8, 0.19 * len(names))
            plots.append(Plot(name, caption, draw, 1.8, height, left=0.3, bottom=0.3, top=0.15, right=right))
    return plots


def _add_components(section: Section, data: Dataset, run: Run) -> None:
    for stage, (table, y) in _stages(data, run).items():
        if (components := Components.of(table)) is None:
            return
        found = components
        section.plots += _plots(found, table, y, not data.class_counts, stage)
    sample = f"a random {len(table):,} of the samples" if len(table) < len(data) else "the samples"
    outliers = table.ids[found.outliers].astype(str)
    which = (
        f"Far from the others{' after correction' * bool(stage)}, and worth a look: {listing(outliers, 10)}."
        if len(outliers)
        else "No sample lies far from the others."
    )
    section.text.append(
        f"These are the first two principal components of {sample}. They come from "
        f"{count(found.n_features, 'feature')}, standardised and logged where skewed, and no labels. {which}"
    )
    section.summary["outliers"] = outliers


def _class_by(name: str, groups: np.ndarray, data: Dataset) -> pd.DataFrame:
    weights = data.weights if data.weights_are_counts else np.ones(len(data))
    counts = pd.Series(weights).groupby([groups, np.asarray(data.y)]).sum().unstack(fill_value=0)
    return counts.map("{:,.0f}".format).set_axis([f"{name} {group}" for group in counts.index])


def _class_by_numbers(name: str, values: pd.Series, data: Dataset) -> pd.DataFrame:
    quartiles = values.groupby(np.asarray(data.y)).quantile([0.5, 0.25, 0.75]).unstack()[[0.5, 0.25, 0.75]]
    cells = {label: "{:.4g} ({:.4g} to {:.4g})".format(*row) for label, row in quartiles.iterrows()}
    return pd.DataFrame([cells], index=[f"{name}: median (quartiles)"])


def _design_table(data: Dataset) -> list[PageTable]:
    parts = [] if data.roles.batch is None else [_class_by("batch", data.roles.batch, data)]
    for name in data.reading.covariates:
        if is_grouping(column := data.X[name]):
            parts.append(_class_by(f"{name}:", level_names(column), data))
        elif column.dtype.kind in "iuf":
            parts.append(_class_by_numbers(name, column, data))
    if not parts:
        return []
    table = pd.concat(parts[::-1] if len(parts[0]) > _MOST_LINES / 2 else parts)
    rows = [
        [capitalised(name), *cells] for name, *cells in table.iloc[:_MOST_LINES, :_MOST_CLASSES].itertuples()
    ]
    caption = f"The classes by batch and covariate.{first_of(_MOST_LINES, len(table))}"
    caption += f" Only the first {_MOST_CLASSES} classes." * (table.shape[1] > _MOST_CLASSES)
    return [PageTable(caption, ["", *map(str, table.columns[:_MOST_CLASSES])], rows)]


def overview(data: Dataset, run: Run) -> Section:
    section = Section()
    if np.ndim(data.X) == 2 and data.frequency is None and not data.weights_are_counts:
        _add_components(section, data, run)
    if data.class_counts:
        section.tables += _design_table(data)
    return section
