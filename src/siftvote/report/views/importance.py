"""Held-out feature importance."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from siftvote.markers.finding import Markers
from siftvote.report import selection_plots
from siftvote.report.section import Plot, Section
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.report.run import Run
    from siftvote.validation.results import Evaluation

_MOST_ROWS = 12


@view("Evaluation", "features", ["importance.csv"])
def importance(found: Evaluation, run: Run) -> Section | None:
    if (table := found.importance) is None:
        return None
    section, markers = Section("Feature importance", files={"importance.csv": table}), run.result(Markers)
    named = table.assign(column=table["column"].map(run.data.reading.label))
    caption = "What the model loses on held-out samples when a feature is shuffled"
    if markers is not None and markers.axis is not None:
        draw = partial(selection_plots.plot_importance_along, table, markers.axis)
        section.plots = [Plot("importance", f"{caption}. A band shares its loss.", draw, 5.5, 1.4, left=0.9)]
    elif len(names := selection_plots.top_groups(named, _MOST_ROWS)["name"]):
        loss = found.outcome.merit_words
        draw = partial(selection_plots.plot_importance, named, n_features=_MOST_ROWS, loss=loss)
        caption += ", with the standard deviation over folds. "
        caption += (
            'A name with "+" stands for a group of correlated features.'
            if table["group"].duplicated().any()
            else "Correlated features share their importance."
        )
        section.plots = [Plot.of_rows("importance", caption, draw, names)]
    return section
