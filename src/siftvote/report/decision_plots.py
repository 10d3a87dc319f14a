"""Plots of what a decision is worth."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from siftvote.report.canvas import AS_TEXT, BLUE, GREY, ORANGE, as_percent, labels, legend
from siftvote.report.evaluation_plots import LONGEST_KEY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from siftvote.outcomes.classes.usefulness import Usefulness


def plot_gains(found: Usefulness, ax: Axes) -> None:
    gains = found.gains
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    ax.plot(np.append(0, gains["top"]), np.append(0, gains["gain"]), color=BLUE)
    marked = gains[gains["top"].isin([0.1, 0.3, 0.5])]
    ax.plot(marked["top"], marked["gain"], "o", color=BLUE, markersize=4)
    for row in marked.itertuples():
        ax.annotate(f"lift {row.lift:.1f}", (row.top, row.gain), (4, -9), textcoords="offset points", size=8)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="Samples, from the highest score")
    ax.set_ylabel(f"Share of {labels([found.positive], LONGEST_KEY)[0]} found", **AS_TEXT)
    as_percent(ax.xaxis, ax.yaxis)


def plot_decision_curve(found: Usefulness, ax: Axes) -> None:
    curve = found.decision_curve
    lines = [
        *ax.plot(curve["threshold"], curve["net_benefit"], color=BLUE),
        *ax.plot(curve["threshold"], curve["net_benefit_of_all"], color=ORANGE, linewidth=1),
        ax.axhline(0, color=GREY, linestyle=":", linewidth=1),
    ]
    top = max(curve["net_benefit"].max(), curve["net_benefit_of_all"].max(), 1e-3)
    ax.set(xlim=(0, 1), ylim=(-0.15 * top, 1.05 * top), xlabel="Threshold probability", ylabel="Net benefit")
    ax.locator_params(axis="y", nbins=5)
    as_percent(ax.xaxis)
    legend(ax, lines, ["model", "all", "none"])
