"""The plots of an evaluation of times to an event."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from siftvote.report.canvas import BLUE, COLOURS, GREY, as_percent, axes, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from siftvote.outcomes.survival.evaluation import SurvivalEvaluation

_COLOUR_OF = {"low": BLUE, "middle": GREY, "high": COLOURS[5]}
_MOST_STEPS, _MOST_TICKS = 1000, 300


def plot_survival(evaluation: SurvivalEvaluation, ax: Axes | None = None) -> Axes:
    """The Kaplan-Meier curves of the held-out risk groups, with 95% bands and the numbers at risk.

    Parameters
    ----------
    evaluation : Evaluation
        The `evaluation` of a run on times to an event.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    ax, curves, lines = axes(ax, 5.5, 4.5), evaluation.curves, {}
    ax.set(xlim=(0, last := curves["time"].max()), ylim=(0, 1.02), xlabel="Time", ylabel="Free of the event")
    ax.axvline(evaluation.held_out.horizon, color=GREY, linestyle=":", linewidth=1)

    def write(text: str, time: float, line: int, **style: object) -> None:
        place = {"xycoords": ax.get_xaxis_transform(), "textcoords": "offset points"}
        ax.annotate(text, (time, 0), (-18 * (style["ha"] == "right"), -34 - 11 * line), **place, **style)  # type: ignore[arg-type]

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
    return ax


def plot_horizon(evaluation: SurvivalEvaluation, ax: Axes) -> None:
    bins = evaluation.calibration
    top = min(1.02, 1.1 * bins[["expected", "high"]].to_numpy().max())
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    ax.vlines(bins["expected"], bins["low"], bins["high"], color=BLUE, linewidth=0.8)
    ax.plot(bins["expected"], bins["observed"], "o", color=BLUE, markersize=4)
    ax.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted chance of the event", ylabel="Observed")
    as_percent(ax.xaxis, ax.yaxis)
