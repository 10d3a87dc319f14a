"""Plots of a study's design: the samples' principal components, and the spread of the quality controls."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from siftvote.report.canvas import AS_TEXT, BLUE, COLOURS, GREY, ORANGE, as_percent, labels, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from siftvote.design.components import PrincipalComponents
    from siftvote.design.drift import DriftCorrection

MOST_KEYS, LONGEST_KEY, MOST_NAMED = 14, 16, 5
_MARKERS = "o^sDv"


def plot_components(
    found: PrincipalComponents, ids: np.ndarray, colours: np.ndarray, is_scale: bool, ax: Axes
) -> None:
    """`colours` holds each row's group, or its value if it `is_scale`."""
    x, y = found.scores.T
    size = float(np.clip(1500 / len(x), 3, 14))
    if is_scale:
        points = ax.scatter(x, y, size, colours, cmap="viridis", linewidths=0)
        ax.figure.colorbar(points, cax=ax.inset_axes((1.04, 0.1, 0.04, 0.8))).outline.set_visible(False)
    else:
        codes, names = pd.factorize(colours, sort=True)
        styles = np.arange(min(len(names), len(COLOURS) * len(_MARKERS)))
        handles = [
            ax.plot(
                *found.scores[codes % len(styles) == k].T,
                _MARKERS[k // len(COLOURS)],
                color=COLOURS[k % len(COLOURS)],
                markersize=size**0.5,
                markeredgewidth=0,
                alpha=0.75,
            )[0]
            for k in styles
        ]
        if len(names) <= MOST_KEYS:
            key: Any = legend(ax, handles, labels(names, LONGEST_KEY), "upper left")
            key.set_bbox_to_anchor((0.97, 1.08))
            for handle in key.legend_handles:
                handle.set(markersize=5)
    named = found.outliers[:MOST_NAMED]
    ax.plot(x[named], y[named], "o", markersize=7, color="black", markerfacecolor="none", markeredgewidth=0.6)
    placed: list[np.ndarray] = []
    for row, name in zip(named, labels(ids[named], LONGEST_KEY), strict=True):
        place = (found.scores[row] - found.scores.min(axis=0)) / (np.ptp(found.scores, axis=0) + 1e-12)
        if not any((np.abs(place - other) < (0.5, 0.06)).all() for other in placed):  # They would overlap.
            placed.append(place)
            offset, side = ((-5, 0), "right") if place[0] > 0.5 else ((5, 0), "left")
            style: dict[str, Any] = {"ha": side, "va": "center", "fontsize": 7, "textcoords": "offset points"}
            ax.annotate(name, found.scores[row], offset, **style, **AS_TEXT)
    ax.set(xlabel=f"PC 1 ({found.shares[0]:.0%})", ylabel=f"PC 2 ({found.shares[1]:.0%})")
    ax.locator_params(nbins=4)


def plot_spreads(found: DriftCorrection, ax: Axes) -> None:
    """The share of features whose controls agree within each relative standard deviation."""
    limits, judged = np.linspace(0, max(0.6, 2 * min(found.max_rsd, 1)), 120), ~np.isnan(found.after)
    lines = [
        ax.plot(limits, np.searchsorted(np.sort(spreads[judged]), limits) / judged.sum(), color=colour)[0]
        for spreads, colour in ((found.before, ORANGE), (found.after, BLUE))
    ]
    ax.axvline(found.max_rsd, color=GREY, linestyle=":")
    ax.set(
        xlabel="Spread of the controls (RSD)",
        ylabel="Features within it",
        xlim=limits[[0, -1]],
        ylim=(0, 1.02),
    )
    as_percent(ax.xaxis, ax.yaxis)
    legend(ax, lines, ["Before", "After"])
