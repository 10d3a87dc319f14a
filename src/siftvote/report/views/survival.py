"""Times to an event: the risk groups' curves, and calibration at the horizon."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from siftvote.core.text import capitalised
from siftvote.report.canvas import BLUE, COLOURS, GREY, as_percent, legend
from siftvote.report.section import PageTable, Plot, Section
from siftvote.report.views import view
from siftvote.report.views.performance import measured

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from siftvote.outcomes.survival.evaluation import SurvivalEvaluation
    from siftvote.report.run import Run

_COLOUR_OF = {"low": BLUE, "middle": GREY, "high": COLOURS[5]}
_MOST_STEPS, _MOST_TICKS = 1000, 300
_METHODS = (
    "Concordance is Harrell's, among pairs that were held out together. The measures at the horizon of {:g} "
    "were weighted by the inverse chance of being followed that long. The baseline hazard, and the thirds of "
    "risk that make the groups, were learnt from cross-validated risks of the training rows. Competing risks "
    "and covariates that change over time were not modelled."
)


def _plot_survival(evaluation: SurvivalEvaluation, ax: Axes) -> None:
    curves, lines = evaluation.curves, {}
    ax.set(xlim=(0, last := curves["time"].max()), ylim=(0, 1.02), xlabel="Time", ylabel="Free of the event")
    ax.axvline(evaluation.held_out.horizon, color=GREY, linestyle=":", linewidth=1)

    def write(text: str, time: float, line: int, **style: Any) -> None:
        place: Any = {"xycoords": ax.get_xaxis_transform(), "textcoords": "offset points"}
        ax.annotate(text, (time, 0), (-18 * (style["ha"] == "right"), -34 - 11 * line), **place, **style)

    write("At risk", 0, 0, ha="right")
    for line, (name, curve) in enumerate(curves.groupby("risk_group", sort=False), 1):
        colour, shown = _COLOUR_OF[name], curve.iloc[:: 1 + len(curve) // _MOST_STEPS]
        time, (free, low, high) = np.append(0, shown["time"]), np.vstack([[1] * 3, shown.iloc[:, -3:]]).T
        (lines[f"{name} risk"],) = ax.step(time, free, where="post", color=colour, linewidth=1.3)
        ax.fill_between(time, low, high, step="post", color=colour, alpha=0.13, linewidth=0)
        lost = curve[-np.diff(curve["at_risk"], append=0) > curve["events"] + 1e-9]
        if len(lost) <= _MOST_TICKS:
            ax.plot(lost["time"], lost["event_free"], "|", color=colour, markersize=4, markeredgewidth=0.7)
        write(name, 0, line, ha="right", color=colour)
        for tick in (tick for tick in ax.get_xticks() if tick <= last):
            at_risk = curve["at_risk"].where(curve["time"] >= tick, 0).max()
            write(f"{at_risk:,.0f}", tick, line, ha="center", color=colour)
    legend(ax, list(lines.values()), list(lines))
    as_percent(ax.yaxis)


def _plot_horizon(evaluation: SurvivalEvaluation, ax: Axes) -> None:
    bins = evaluation.calibration
    top = min(1.02, 1.1 * bins[["expected", "high"]].to_numpy().max())
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    ax.vlines(bins["expected"], bins["low"], bins["high"], color=BLUE, linewidth=0.8)
    ax.plot(bins["expected"], bins["observed"], "o", color=BLUE, markersize=4)
    ax.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted chance of the event", ylabel="Observed")
    as_percent(ax.xaxis, ax.yaxis)


@view("SurvivalEvaluation", "performance", ["survival_curves.csv", "risk_groups.csv", "calibration.csv"])
def forecasts(found: SurvivalEvaluation, run: Run) -> Section | None:
    if found is not run.evaluation:
        return None
    section, held_out = measured(found, run), found.held_out
    if not held_out.probabilities.size:
        return section
    groups, by = found.risk_groups, f"by the horizon of {held_out.horizon:g}"
    caption = "Kaplan-Meier curves of held-out risk groups, with 95% bands. The dotted line is the horizon."
    section.plots = [Plot("survival", caption, partial(_plot_survival, found), 3.4, bottom=1.05, left=0.85)]
    section.methods = [_METHODS.format(held_out.horizon)]
    section.summary = {"horizon": held_out.horizon, "risk_groups": groups.to_dict("records")}
    section.files = {"survival_curves.csv": found.curves, "risk_groups.csv": groups}
    if not held_out.reaches_horizon():
        section.cautions = [f"These samples show no event, or no survivor, {by}. Set another `horizon`."]
        return section
    shares = ", ".join(f"{row.observed:.0%} at {row.risk_group} risk" for row in groups.itertuples())
    section.answer = [f"{capitalised(by)} in {run.data.reading.time!r}, the event had come to {shares}."]
    rows = [
        [name, f"{n:,.0f}", f"{n_events:,.0f}", f"{expected:.1%}", "{:.1%} ({:.1%} to {:.1%})".format(*seen)]
        for name, n, n_events, expected, *seen in groups.itertuples(index=False)
    ]
    header = ["Risk", "Samples", "All events", "Predicted", "Observed (95% interval)"]
    section.tables.append(PageTable(f"The risk groups, and their share of events {by}.", header, rows))
    caption = f"Calibration {by}, with 95% intervals. Reliable chances lie on the diagonal."
    section.plots.append(Plot("calibration", caption, partial(_plot_horizon, found)))
    section.files["calibration.csv"] = found.calibration
    return section
