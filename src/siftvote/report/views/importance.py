"""Held-out feature importance."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from siftvote.report import selection_plots
from siftvote.report.section import Plot, Section
from siftvote.report.selection_plots import MOST_FEATURES
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.report.run import Run
    from siftvote.validation.results import Evaluation


@view("Evaluation", 55, ["importance.csv"])
def importance(found: Evaluation, run: Run) -> Section | None:
    if (table := found.importance) is None or table.empty:
        return None
    caption = (
        "What the model loses on held-out samples when a feature is shuffled, with the standard deviation "
        "over folds. Correlated features share their importance."
    )
    loss = "the true class's probability" if len(found.classes) else "R²"
    draw = partial(selection_plots.plot_importance, table, loss=loss)
    plot = Plot.of_rows("importance", caption, draw, table["column"].head(MOST_FEATURES))
    return Section("Feature importance", plots=[plot], files={"importance.csv": table})
