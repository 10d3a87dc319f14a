"""Several models compared."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from siftvote.core.text import capitalised
from siftvote.report.comparison_plot import plot_comparison
from siftvote.report.section import PageTable, Plot, Section
from siftvote.report.views import view
from siftvote.validation.outcome import metric_named

if TYPE_CHECKING:
    from siftvote.recipes.comparison import Comparison
    from siftvote.report.run import Run


@view("Comparison", "result", ["comparison.csv", "paired_tests.csv"])
def comparison(found: Comparison, run: Run) -> Section:
    shown, failed = metric_named(found.metric).format, found.table["error"] != ""
    table, name = found.table[~failed], metric_named(found.metric).title
    rows = [
        [
            row.model,
            shown(row.score),
            f"{shown(row.low)} to {shown(row.high)}",
            "" if np.isnan(row.p_value) else f"{row.p_value:.2g}",
            f"{row.features:,.0f}",
            f"{row.seconds:,.2f}",
        ]
        for row in table.itertuples()
    ]
    header = [
        "Model",
        capitalised(name),
        "95% interval",
        "p against the best",
        "Features",
        "Seconds per fit",
    ]
    caption = "Scores on the same folds, with 95% intervals. The best is flattered by having been picked."
    section = Section(
        "The models compared",
        plots=[Plot.of_rows("comparison", caption, partial(plot_comparison, found), table["model"])],
        tables=[PageTable("Held-out scores, best first.", header, rows)],
        items=[f"{row.model} failed. {row.error}" for row in found.table[failed].itertuples()],
    )
    section.answer = [found.verdict()]
    section.printed = [
        "",
        table.drop(columns="error").round(3).to_string(index=False, na_rep=""),
        *section.items,
    ]
    section.files = {"comparison.csv": found.table, "paired_tests.csv": found.pairs}
    section.summary = {
        "metric": found.metric,
        "winner": found.winner,
        "corrected_score": found.corrected_score,
        "held_out_by": found.evaluations[found.winner].held_out_by,
        "models": found.table.to_dict("records"),
    }
    section.methods = [
        f"The models ({', '.join(found.table['model'])}) were compared on the same splits, by {name} in "
        f"{found.evaluations[found.winner].method}. Pairs were tested by swapping the two models' results "
        "subject by subject, widened because the training sets overlap, with Holm's adjustment. The best "
        "model's score was corrected for its selection by a bootstrap of the held-out predictions "
        "(Tsamardinos).",
        *(f"For {model}: {one.model_text}" for model, one in found.evaluations.items()),
    ]
    if len(found.pairs) > 1:
        pairs = [
            [row.first, row.second, shown(row.difference), f"{row.p_value:.2g}"]
            for row in found.pairs.itertuples()
        ]
        section.tables.append(
            PageTable(
                "Paired tests, with Holm's adjustment.", ["Better", "Worse", "Difference", "p"], pairs, 2
            )
        )
    return section
