"""Plots of which features matter. Each returns its axes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.estimators.parts import fitted_part
from siftvote.report.canvas import (
    BLUE,
    GREY,
    ORANGE,
    ROW_INCHES,
    as_percent,
    axes,
    legend,
    name_rows,
    whole_ticks,
)
from siftvote.report.marker_plots import along_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from sklearn.base import BaseEstimator

    from siftvote.validation.stability import Stability

MOST_FEATURES = 20


def top_groups(importance: pd.DataFrame, most: int = MOST_FEATURES) -> pd.DataFrame:
    """The groups that made any difference, each with a `name` from its first column and its size."""
    used = importance[(importance["importance"] != 0) | (importance["sd"] != 0)]
    top = used.drop_duplicates("group").nlargest(most, "group_importance")
    sizes = used["group"].value_counts()[top["group"]]
    return top.assign(
        name=[name + f" +{size - 1}" * (size > 1) for name, size in zip(top["column"], sizes, strict=True)]
    )


def plot_importance(
    importance: pd.DataFrame,
    ax: Axes | None = None,
    *,
    n_features: int = MOST_FEATURES,
    loss: str = "the true class's probability",
) -> Axes:
    """The most important features, or groups of them, with the standard deviation over folds.

    Parameters
    ----------
    importance : DataFrame
        The `importance` of an `Evaluation`.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    n_features : int, default=20
        The most features to show.
    loss : str, default="the true class's probability"
        What falls, for the label of the axis.

    Returns
    -------
    Axes
    """
    top = top_groups(importance, n_features)
    ax = axes(ax, 6, 2 + len(top) * ROW_INCHES)
    spread = {"xerr": top["group_sd"], "error_kw": {"ecolor": "black", "elinewidth": 0.7}}
    ax.barh(np.arange(len(top)), top["group_importance"], 0.7, color=BLUE, **spread)
    ax.axvline(0, color=GREY, linewidth=0.8)
    name_rows(ax, top["name"])
    ax.set_xlabel(f"Fall in {loss}")
    ax.locator_params(axis="x", nbins=4)
    return ax


def plot_importance_along(importance: pd.DataFrame, axis: pd.Series, ax: Axes) -> Axes:
    """The importance of a spectrum's points."""
    ax.axhline(0, color=GREY, linewidth=0.8)
    along_axis(ax, axis, importance.set_index("column")["importance"][axis.index].to_numpy(), BLUE)
    ax.set_ylabel("Importance")
    return ax


def most_chosen(stability: Stability, n_features: int = MOST_FEATURES) -> pd.DataFrame:
    features = stability.features[(stability.features["frequency"] > 0) | stability.features["chosen"]]
    return features.sort_values("frequency", ascending=False, kind="stable").head(n_features)


def plot_stability(stability: Stability, ax: Axes | None = None, *, n_features: int = MOST_FEATURES) -> Axes:
    """The features that resamples chose most often.

    Parameters
    ----------
    stability : Stability
        What `selection_stability` returned, or `run.result(Stability)`.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    n_features : int, default=20
        The most features to show.

    Returns
    -------
    Axes
    """
    top = most_chosen(stability, n_features)
    ax = axes(ax, 6, 2 + len(top) * ROW_INCHES)
    drawn, names, chosen = [], [], top["chosen"].to_numpy()
    for rows, colour, name in [(chosen, BLUE, "chosen on all samples"), (~chosen, ORANGE, "not")]:
        if rows.any():
            drawn.append(ax.barh(np.flatnonzero(rows), top["frequency"][rows], 0.7, color=colour))
            names.append(name)
    name_rows(ax, top["feature"])
    ax.set(xlim=(0, 1), xlabel="Resamples that chose it")
    as_percent(ax.xaxis)
    legend(ax, drawn, names)
    return ax


def plot_panels(stability: Stability, ax: Axes | None = None) -> Axes:
    """The held-out measure by the number of top features, with one standard error.

    Parameters
    ----------
    stability : Stability
        What `selection_stability` returned, or `run.result(Stability)`.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    ax, panels, measure = axes(ax), stability.panels, stability.measure
    top, chosen, everything = (panels[panels["panel"] == name] for name in ("top", "chosen", "all"))
    sizes, scores, errors = top["n_features"], top[measure.name], top[stability.evaluation.error_name]
    highs = np.minimum(scores + errors, 1 if measure.sign > 0 else np.inf)
    ax.fill_between(sizes, scores - errors, highs, color=BLUE, alpha=0.2, linewidth=0)
    drawn = ax.plot(sizes, scores, "o-", color=BLUE, markersize=3)
    drawn += ax.plot(chosen["n_features"], chosen[measure.name], "D", color=ORANGE)
    drawn.append(ax.axhline(everything[measure.name].iloc[0], color=GREY, linestyle="--"))
    ax.set(xscale="log", xlabel="Features", ylabel=f"Held-out {measure.title}")
    ticks = [size for size in (1, 2, 5, 10, 20, 50, 100, 1000) if size <= ax.get_xlim()[1]]
    ax.set_xticks(ticks, [str(size) for size in ticks])
    ax.minorticks_off()
    if measure.is_share:
        as_percent(ax.yaxis)
    legend(ax, drawn, ["top", "chosen", "all"])
    return ax


def plot_search(model: BaseEstimator, ax: Axes | None = None) -> Axes:
    """The progress of a genetic search. Its scores are training figures.

    Parameters
    ----------
    model : estimator
        A fitted `GeneticSelector`, or a model that holds one.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    from siftvote.selection.genetic import GeneticSelector

    selector = fitted_part(model, GeneticSelector)
    ax, history = axes(ax), selector.history_.replace(-np.inf, np.nan)
    drawn = ax.plot(history["n_evaluations"], history["best_score"], ".-", color=BLUE, markersize=4)
    drawn += ax.plot(history["n_evaluations"], history["median_score"], "--", color=ORANGE)
    ax.set(xlabel="Subsets scored", ylabel="Score on training samples")
    whole_ticks(ax.xaxis)
    ax.locator_params(axis="y", nbins=5)
    ax.ticklabel_format(axis="y", useOffset=False)
    legend(ax, drawn, ["best", "median"])
    return ax
