"""The samples on their first two principal components, before and after any correction."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.text import count, listing
from siftvote.data.table import Table
from siftvote.design.components import PrincipalComponents, shown_rows
from siftvote.design.findings import BatchFindings, Uncorrected
from siftvote.report.design_plots import LONGEST_KEY, MOST_KEYS, plot_components
from siftvote.report.section import Plot, Section, room_for

if TYPE_CHECKING:
    from siftvote.io.dataset import Dataset, Reading
    from siftvote.report.run import Run

# Components say little of a short table in which most columns are categories.
_FEW_COLUMNS = 200


def _sample(data: Dataset) -> tuple[Table, np.ndarray | None]:
    rows = shown_rows(len(data))
    table = (data.take(rows) if len(rows) < len(data) else data).to_table()
    y = np.where(data.y["event"], "event", "censored") if data.reading.events else data.y
    return table, None if y is None else np.asarray(y)[rows]


def _stages(data: Dataset, run: Run) -> dict[str, tuple[Table, np.ndarray | None]]:
    """The samples and their classes, by the words for their state."""
    uncorrected, batches = run.result(Uncorrected), run.result(BatchFindings)
    table, y = _sample(data)
    adjustment = batches.adjustment if batches else None
    if uncorrected is None and adjustment is None:
        return {"": (table, y)}
    after = adjustment.apply(table.features) if adjustment else table
    return {"before": _sample(uncorrected.data) if uncorrected else (table, y), "after": (after, y)}


def _plots(
    found: PrincipalComponents, table: Table, y: np.ndarray | None, reading: Reading, stage: str
) -> list[Plot]:
    is_numeric = reading.numeric_target
    colourings = {
        "target" if is_numeric else "class": (y, is_numeric),
        "batch": (table.roles.batch, False),
        "run order": (table.roles.order, True),
    }
    plots = []
    for by, (values, is_scale) in colourings.items():
        if values is not None:
            names = [] if is_scale or len(keys := pd.unique(values)) > MOST_KEYS else keys
            right = 0.75 if is_scale else 0.3 + room_for(names, LONGEST_KEY) if len(names) else 0.2
            name = "_".join(filter(None, ["pca", by.split()[-1], stage]))
            what = "whether the event was seen" if by == "class" and reading.events else by
            caption = f"{stage.capitalize()} correction, by {what}." if stage else f"The samples by {what}."
            draw = partial(plot_components, found, table.ids, values, is_scale)
            height = max(1.8, 0.19 * len(names))
            plots.append(Plot(name, caption, draw, 1.8, height, left=0.6, top=0.15, right=right))
    return plots


def _add_components(section: Section, data: Dataset, run: Run) -> None:
    for stage, (table, y) in _stages(data, run).items():
        if (components := PrincipalComponents.of(table)) is None:
            return
        found = components
        section.plots += _plots(found, table, y, data.reading, stage)
    sample = f"a random {len(table):,} of the samples" if len(table) < len(data) else "the samples"
    outliers = table.ids[found.outliers].astype(str)
    which = (
        f"Far from the others{' after correction' * bool(stage)}, and worth a look: {listing(outliers, 10)}."
        if len(outliers)
        else "No sample lies far from the others."
    )
    section.summary["outliers"] = outliers
    if run.evaluation and 2 * found.n_features < table.shape[1] < _FEW_COLUMNS:
        section.plots = [replace(plot, is_spare=True) for plot in section.plots]
        return
    section.text.append(
        f"These are the first two principal components of {sample}. They come from "
        f"{count(found.n_features, 'feature')}, standardised and logged where skewed, and no labels. {which}"
    )


def overview(data: Dataset, run: Run) -> Section:
    section = Section()
    if np.ndim(data.X) == 2 and data.frequency is None and not data.weights_are_counts:
        _add_components(section, data, run)
    return section
