"""Plots of the tests of single features. Each returns its axes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.seeds import stream
from siftvote.markers.finding import FALSE_DISCOVERY_RATE, LOG_DIFFERENCE, LOG_FOLD, Markers
from siftvote.report.canvas import AS_TEXT, BLUE, COLOURS, GREY, ORANGE, axes, labels, legend, name_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOP_MARKERS, MAPPED_MARKERS, _MAPPED_SAMPLES = 8, 20, 300
_NAMED, _MOST_POINTS, LONGEST_KEY = 3, 150, 14


def key_names(markers: Markers) -> list[str]:
    """What the colours of `plot_markers` stand for."""
    return (
        labels(markers.classes, LONGEST_KEY)
        if len(markers.classes) <= len(COLOURS)
        else ["others", "highest class"]
    )


def _key_beside(ax: Axes, drawn: list, names: list[str]) -> None:
    legend(ax, drawn, names, inside="upper left").set_bbox_to_anchor((1, 1))


def volcano_unit(markers: Markers) -> str | None:
    """The unit that most effects share, unless they are standardised."""
    return next(
        (one for one in (LOG_FOLD, LOG_DIFFERENCE) if (markers.table["effect_kind"] == one).mean() > 0.5),
        None,
    )


def plot_volcano(markers: Markers, ax: Axes | None = None) -> Axes:
    """Each feature's effect against its p-value. The confirmed features are in colour.

    Standardised effects would only trace a curve, so they are drawn in the order of the table's columns.

    Parameters
    ----------
    markers : Markers
        What `find_markers` returned, or `run.result(Markers)`.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    ax, table = axes(ax), markers.table
    unit = volcano_unit(markers)
    effects = (
        table["effect"].where(table["effect_kind"] == unit) if unit else table["standardised_difference"]
    )
    x, y = (
        (effects, -np.log10(table["p"].clip(lower=1e-300)))
        if unit
        else (markers.tested.columns[markers.terms] + 1, effects)
    )
    points = pd.DataFrame({"x": x, "y": y, "name": table["feature"]})
    points["colour"] = np.where(table["q"] <= FALSE_DISCOVERY_RATE, np.where(effects > 0, ORANGE, BLUE), GREY)
    points = points[np.isfinite(effects)]
    # Points that would hide one another only make the file large.
    cells = (points[["x", "y"]] / points[["x", "y"]].abs().max().clip(lower=1e-300) * 80).round()
    for colour, some in points[~cells.duplicated()].groupby("colour"):
        ax.plot(
            some["x"],
            some["y"],
            ".",
            color=colour,
            markersize=4 if len(points) > 100 else 7,
            markeredgewidth=0,
        )
    confirmed = points[points["colour"] != GREY]
    if len(confirmed) or not unit:
        edge = max(-np.log10(FALSE_DISCOVERY_RATE * len(confirmed) / len(table)), 0) if unit else 0
        ax.axhline(edge, color=GREY, linestyle=":", linewidth=1)
    ax.margins(0.08)
    (left, right), top, height = ax.get_xlim(), np.ptp(ax.get_ylim()), np.inf
    named = confirmed.head(_NAMED).sort_values("y", ascending=False)
    for name, x, y in zip(labels(named["name"], 18), named["x"], named["y"], strict=True):
        is_right = x > (left + right) / 2
        height = min(y, height - 0.06 * top)
        place = (x + (right - left) * (-0.03 if is_right else 0.03), height)
        line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "relpos": (int(is_right), 0.5)}
        style = {"ha": "right" if is_right else "left", "va": "center", "fontsize": 7, **AS_TEXT}
        ax.annotate(name, (x, y), place, arrowprops=line, **style)
    names = labels(markers.classes, LONGEST_KEY)
    sides = (
        f"{names[markers.positive]} against {names[1 - markers.positive]}"
        if len(names) == 2
        else "highest class against lowest"
    )
    effect = f"{unit or 'Difference in standard deviations'},\n{sides}"
    ax.set_xlabel(effect if unit else "Place among the features", **AS_TEXT)
    ax.set_ylabel("-log10 p" if unit else effect, **AS_TEXT)
    ax.locator_params(nbins=5)
    return ax


def plot_markers(markers: Markers, ax: Axes | None = None, *, n_features: int = TOP_MARKERS) -> Axes:
    """The values of the top features by class, each on its own scale, with each class's mean.

    Parameters
    ----------
    markers : Markers
        What `find_markers` returned, or `run.result(Markers)`.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    n_features : int, default=8
        The number of features.

    Returns
    -------
    Axes
    """
    top, names, rng = markers.table.head(n_features), key_names(markers), stream(0)
    ax = axes(ax, 6, 1.5 + 0.4 * len(top))
    values = pd.DataFrame(markers.tested.values(markers.terms[:n_features]))
    scores = ((values - values.mean()) / values.std().replace(0, 1)).to_numpy()
    spreads = np.where(values.nunique() <= 2, 0.15, 0)  # Or a category's points would be one.
    groups = np.broadcast_to(markers.codes[:, None], scores.shape)
    if len(markers.classes) > len(COLOURS):
        groups = groups == pd.Index(markers.classes).get_indexer(top["higher_in"])
    lane, drawn = 0.8 / len(names), []
    for group, colour in enumerate(COLOURS[: len(names)]):
        own = pd.DataFrame(np.where(groups == group, scores, np.nan))
        middles = np.arange(len(top)) - 0.4 + lane * (group + 0.5)
        rows, features = np.nonzero(own.notna().to_numpy())
        shown = rng.permutation(len(rows))[: _MOST_POINTS * len(top) // len(names)]
        x = scores[rows, features][shown].clip(-5, 5) + rng.normal(0, spreads[features[shown]])
        y = middles[features[shown]] + lane * rng.uniform(-0.3, 0.3, len(shown))
        drawn += ax.plot(
            x,
            y,
            ".",
            color=colour,
            markersize=4,
            markeredgewidth=0,
            alpha=0.7,
        )
        ax.vlines(own.mean(), middles - lane / 2, middles + lane / 2, color="black", linewidth=1, zorder=3)
    name_rows(ax, marker_names(top))
    ax.set_xlabel("Standard deviations from the mean")
    _key_beside(ax, drawn, names)
    return ax


def plot_heat_map(markers: Markers, ax: Axes) -> None:
    """The top features in each sample. Samples are in the order of their classes, features of their peaks."""
    order = np.argsort(markers.codes, kind="stable")[:: 1 + (len(markers.codes) - 1) // _MAPPED_SAMPLES]
    values, codes = pd.DataFrame(markers.tested.values(markers.terms[:MAPPED_MARKERS])), markers.codes[order]
    scores = ((values - values.mean()) / values.std().replace(0, 1)).iloc[order]
    rows = np.argsort(scores.groupby(codes).mean().fillna(0).to_numpy().argmax(axis=0), kind="stable")
    image = ax.imshow(scores.T.iloc[rows], "RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto", interpolation="none")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.2, 0.03, 0.6)), ticks=[-2, 0, 2], label="SD")
    name_rows(ax, marker_names(markers.table.iloc[rows]))
    present, starts, sizes = np.unique(codes, return_index=True, return_counts=True)
    ax.vlines(starts[1:] - 0.5, -0.5, len(rows) - 0.5, color="black", linewidth=0.8)
    style = {"rotation": 90 * (len(present) > 2), **AS_TEXT}
    ax.set_xticks(starts + (sizes - 1) / 2, labels(markers.classes[present], LONGEST_KEY), **style)


def marker_names(table: pd.DataFrame) -> list[str]:
    categories = table.get("category", [None] * len(table))
    return [
        name if pd.isna(one) else f"{name} = {one}"
        for name, one in zip(table["feature"], categories, strict=True)
    ]


def along_axis(ax: Axes, axis: pd.Series, values: np.ndarray, colour: str) -> list:
    """A line that is broken at gaps in the axis."""
    steps = np.abs(np.diff(axis))
    gaps = 1 + np.flatnonzero(steps > 10 * np.median(steps))
    ax.set(xlim=(axis.iloc[0], axis.iloc[-1]), xlabel="Place on the axis")
    ax.locator_params(nbins=6)
    return ax.plot(
        np.insert(axis.to_numpy(), gaps, np.nan), np.insert(values, gaps, np.nan), color=colour, linewidth=0.9
    )


def plot_spectra(markers: Markers, ax: Axes) -> Axes:
    """The classes' mean spectra over their differences, with the confirmed bands shaded."""
    axis, table = markers.axis, markers.tested.table
    assert axis is not None
    means = pd.DataFrame(table.values, columns=table.schema.names).groupby(markers.codes).mean()[axis.index]
    colours = COLOURS if len(means) <= len(COLOURS) else [BLUE] * len(means)
    below = ax.inset_axes((0, -0.85, 1, 0.75))
    for own, lines, title in [(below, means - means.mean(), "Less their mean"), (ax, means, "Class means")]:
        drawn = [
            along_axis(own, axis, line, colour)[0]
            for line, colour in zip(lines.to_numpy(), colours, strict=False)
        ]
        own.set_ylabel(title)
        for features in (markers.confirmed, markers.confirmed[: len(axis) // 10]):
            edges = np.flatnonzero(np.diff(axis.index.isin(features), prepend=False, append=False))
            borders = np.interp(edges - 0.5, np.arange(len(axis)), axis).reshape(-1, 2)
            spans = [(start, stop - start) for start, stop in borders]
            own.broken_barh(spans, (0, 1), transform=own.get_xaxis_transform(), color=GREY, alpha=0.16, lw=0)
    ax.set(xlabel="", xticklabels=[])
    if colours is COLOURS:
        _key_beside(ax, drawn, key_names(markers))
    return ax
