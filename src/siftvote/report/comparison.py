"""The report's sections on several models: a comparison, and the race behind the recipe `auto`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from siftvote.estimators.parts import part_with
from siftvote.report.canvas import BLUE, GREY, ROW_INCHES, as_percent, axes, name_rows
from siftvote.report.parts import Plot, Section, Table, first_of
from siftvote.report.run import Run
from siftvote.report.wording import METRIC_NAMES, is_share, score

if TYPE_CHECKING:
    from siftvote.recipes.comparison import Comparison

_MOST_CANDIDATES = 25


def plot_comparison(comparison: "Comparison", ax: Axes | None = None) -> Axes:
    """Each model's held-out score with its 95% interval, best first. Returns the axes."""
    table = comparison.table[comparison.table["error"] == ""]
    ax, rows = axes(ax, 6, 2 + len(table) * ROW_INCHES), np.arange(len(table))
    ax.hlines(rows, table["low"], table["high"], color=GREY)
    ax.plot(table["score"], rows, "o", color=BLUE)
    name_rows(ax, table["model"])
    ax.set_xlabel(f"Held-out {METRIC_NAMES[comparison.metric]}")
    ax.locator_params(axis="x", nbins=5)
    if is_share(comparison.metric):
        as_percent(ax.xaxis)
    return ax


def comparison(run: Run) -> Section | None:
    if (found := run.comparison) is None:
        return None
    shown, failed = partial(score, found.metric), found.table["error"] != ""
    table, name = found.table[~failed], METRIC_NAMES[found.metric]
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
        name[0].upper() + name[1:],
        "95% interval",
        "p against the best",
        "Features",
        "Seconds per fit",
    ]
    caption = "Scores on the same folds, with 95% intervals. The best is flattered by having been picked."
    section = Section(
        "The models compared",
        plots=[Plot.of_rows("comparison", caption, partial(plot_comparison, found), table["model"])],
        tables=[Table("Held-out scores, best first.", header, rows)],
        items=[f"{row.model} failed. {row.error}" for row in found.table[failed].itertuples()],
    )
    if len(found.pairs) > 1:
        pairs = [
            [row.first, row.second, shown(row.difference), f"{row.p_value:.2g}"]
            for row in found.pairs.itertuples()
        ]
        section.tables.append(
            Table("Paired tests, with Holm's adjustment.", ["Better", "Worse", "Difference", "p"], pairs, 2)
        )
    return section


def leaderboard(run: Run) -> Section | None:
    if (model := part_with(run.model, "entrants_")) is None:
        return None
    table = model.leaderboard_
    rows = [
        [row.candidate, row.outcome, f"{row.weight:.0%}", str(row.folds), score("brier", row.brier)]
        for row in table.head(_MOST_CANDIDATES).itertuples()
    ]
    caption = (
        "A lower Brier score is better. These scores chose the blend, so none is one to report."
        + first_of(_MOST_CANDIDATES, len(table))
    )
    header = ["Candidate", "Outcome", "Weight", "Folds", "Brier score"]
    text = [] if model.explain() in run.findings else [model.explain()]
    return Section("The race", text, tables=[Table(caption, header, rows, 2)])
