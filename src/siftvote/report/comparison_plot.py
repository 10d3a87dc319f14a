"""The plot of several models' scores."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from siftvote.report.canvas import BLUE, GREY, ROW_INCHES, as_percent, axes, name_rows
from siftvote.validation.outcome import metric_named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from siftvote.recipes.comparison import Comparison


def plot_comparison(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Each model's held-out score with its 95% interval, best first.

    Parameters
    ----------
    comparison : Comparison
        What `compare` returned.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    table = comparison.table[comparison.table["error"] == ""]
    ax, rows = axes(ax, 6, 2 + len(table) * ROW_INCHES), np.arange(len(table))
    ax.hlines(rows, table["low"], table["high"], color=GREY)
    ax.plot(table["score"], rows, "o", color=BLUE)
    name_rows(ax, table["model"])
    ax.set_xlabel(f"Held-out {metric_named(comparison.metric).title}")
    ax.locator_params(axis="x", nbins=5)
    if metric_named(comparison.metric).is_share:
        as_percent(ax.xaxis)
    return ax
