"""Plots of held-out predictions. Each draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from siftvote.core.positive import positive_position
from siftvote.report.canvas import (
    AS_TEXT,
    BLUE,
    COLOURS,
    GREY,
    ORANGE,
    ROW_INCHES,
    as_percent,
    axes,
    labels,
    legend,
    name_rows,
)
from siftvote.validation.intervals import TAIL
from siftvote.validation.results import Evaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CLASSES = 50
LONGEST_KEY = 22
_MOST_WITH_ZEROS = 12
_MOST_FLAT_LETTERS = 36


def names_lie_flat(classes: np.ndarray) -> bool:
    """Whether the class names fit side by side under a confusion matrix."""
    return max(map(len, labels(classes))) * len(classes) <= _MOST_FLAT_LETTERS


def plot_confusion(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """Counts of true against predicted class, shaded by their share of the true class.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned, or a run's `evaluation`.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    counts, k = evaluation.confusion_matrix.to_numpy(dtype=float), len(evaluation.classes)
    side = 4 + min(k, MOST_CLASSES) * ROW_INCHES
    ax = axes(ax, side, side)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    ax.imshow(
        np.where(counts > 0, shares, np.nan),
        cmap="Blues",
        vmin=-0.15,
        vmax=1,
        interpolation="none",
        aspect="auto",
    )
    ax.set(xlabel="Predicted class", ylabel="True class")
    if k > MOST_CLASSES:
        ax.set(xlabel="Predicted class, by position", ylabel="True class, by position")
        return ax
    name_rows(ax, evaluation.classes)
    turn = 0 if names_lie_flat(evaluation.classes) else 90
    ax.set_xticks(range(k), labels(evaluation.classes), rotation=turn, **AS_TEXT)
    ax.tick_params(length=0)
    cell_points = 72 * ax.bbox.width / ax.figure.dpi / k
    size = min(10, 0.7 * cell_points, 1.4 * cell_points / len(_amount(counts.max())))
    for i, j in np.argwhere((counts > 0) | (k <= _MOST_WITH_ZEROS)):
        colour = "white" if shares[i, j] > 0.55 else "black"
        ax.text(j, i, _amount(counts[i, j]), ha="center", va="center", color=colour, fontsize=size)
    return ax


def _amount(count: float) -> str:
    return f"{count:.0f}" if count >= 10 or count == round(count) else f"{count:.1f}"


def plot_class_predictions(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """The share of each class that was predicted rightly and wrongly. Of very many, the 50 worst.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned, or a run's `evaluation`.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    table = evaluation.per_class[evaluation.per_class["support"] > 0]
    if len(table) > MOST_CLASSES:
        table = table.nsmallest(MOST_CLASSES, "tp_rate")
    ax = axes(ax, 6, 2 + len(table) * ROW_INCHES)
    rows, right = np.arange(len(table)), table["tp_rate"].to_numpy()
    bars = [ax.barh(rows, right, 0.7, color=BLUE), ax.barh(rows, 1 - right, 0.7, left=right, color=ORANGE)]
    name_rows(ax, table.index)
    ax.set(xlim=(0, 1), xlabel="Held-out samples of the class")
    as_percent(ax.xaxis)
    legend(ax, bars, ["right", "wrong"])
    return ax


def plot_roc(evaluation: Evaluation, ax: Axes | None = None, *, positive: object = None) -> Axes:
    """ROC curves with pointwise 95% bands: of the `positive` class, or of each class against the rest.

    Beyond seven classes, only the one with the lowest AUC gets a colour and a band.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned, or a run's `evaluation`.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    positive : optional
        The class of interest.

    Returns
    -------
    Axes
    """
    compared = replace(evaluation, held_out=evaluation.held_out.compared())  # As the AUC and the band are.
    ax, classes, aucs = axes(ax, 4.4, 4), evaluation.classes, evaluation.per_class["auc"].to_numpy()
    shown = np.flatnonzero(~np.isnan(aucs))
    if positive is not None or len(classes) == 2:
        shown = shown[shown == positive_position(classes, positive)]
    elif len(shown) > len(COLOURS):
        shown = shown[np.argsort(aucs[shown], kind="stable")]
        for k in shown[1:MOST_CLASSES]:
            curve = compared.roc_curve(classes[k])
            ax.plot(curve["fpr"], curve["tpr"], color=GREY, linewidth=0.5, alpha=0.5)
        shown = shown[:1]
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    lines = []
    for k, colour in zip(shown, COLOURS, strict=False):
        curve, band = compared.roc_curve(classes[k]), evaluation.roc_band(classes[k])
        ax.fill_between(
            band["fpr"], band["low"], band["high"], color=colour, alpha=0.2 / len(shown) ** 0.5, linewidth=0
        )
        lines += ax.plot(curve["fpr"], curve["tpr"], color=colour)
    names = labels(classes, LONGEST_KEY)
    keys = [f"{names[k]}, AUC {aucs[k]:.3f}" for k in shown]
    if len(classes) == 2 and keys:
        keys[0] += "\n(95% interval {:.3f} to {:.3f})".format(*evaluation.intervals["auc"])
    return _roc_axes(ax, lines, keys)


def _roc_axes(ax: Axes, lines: list[Any], keys: list[str]) -> Axes:
    if lines:
        legend(ax, lines, keys, inside="lower right", fontsize=8)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="False positive rate", ylabel="True positive rate")
    as_percent(ax.xaxis, ax.yaxis)
    return ax


def plot_rocs(evaluations: dict[str, Any], positive: object, ax: Axes) -> Axes:
    """One curve for each. Those of several classes are averaged as their AUCs are."""
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    lines, keys, grid = [], [], np.linspace(0, 1, 401)
    for (name, found), colour in zip(evaluations.items(), COLOURS, strict=False):
        if not np.isnan(found.auc):
            compared, classes = replace(found, held_out=found.held_out.compared()), found.classes
            sizes = compared.held_out.class_sizes
            shown = [positive_position(classes, positive)] if len(classes) == 2 else np.flatnonzero(sizes)
            curves = [
                np.interp(grid, one["fpr"], one["tpr"]) for one in map(compared.roc_curve, classes[shown])
            ]
            lines += ax.plot([0, *grid], [0, *np.average(curves, 0, sizes[shown])], color=colour)
            keys.append("{} {:.3f} ({:.2f} to {:.2f})".format(name, found.auc, *found.intervals["auc"]))
    return _roc_axes(ax, lines, keys)


def plot_calibration(evaluation: Evaluation, ax: Axes | None = None, *, positive: object = None) -> Axes:
    """How often a class came true against the probability given to it, in equal bins with 95% intervals.

    With two classes or a `positive` one, the class is the positive; otherwise it is the predicted one.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned, or a run's `evaluation`.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    positive : optional
        The class of interest.

    Returns
    -------
    Axes
    """
    ax, held_out = axes(ax, 4.4, 4), evaluation.held_out
    if positive is not None or len(evaluation.classes) == 2:
        code = positive_position(evaluation.classes, positive)
        asked, name = np.full(len(held_out.truth), code), labels(evaluation.classes, LONGEST_KEY)[code]
    else:
        asked, name = held_out.predicted, "the predicted class"
    given = held_out.probabilities[np.arange(len(asked)), asked]
    n_bins = int(np.clip(len(np.unique(held_out.rows)) // 15, 3, 10))
    bins = np.searchsorted(np.quantile(given, np.arange(1, n_bins) / n_bins), given, side="right")
    weight, expected, observed = (
        np.bincount(bins, held_out.weights * amounts) for amounts in (1, given, held_out.truth == asked)
    )
    used = weight > 0
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    pooled = replace(evaluation, held_out=held_out.pooled()) if held_out.blocks.any() else evaluation
    drawn = pooled.bootstrap
    hits, total = (drawn.totals(bins, len(used), one)[:, used] for one in (held_out.truth == asked, 1.0))
    low = np.quantile(hits / (total + drawn.imaginary), TAIL, axis=0)
    high = np.quantile((hits + drawn.imaginary) / (total + drawn.imaginary), 1 - TAIL, axis=0)
    ax.vlines(expected[used] / weight[used], low, high, color=BLUE, linewidth=0.8)
    ax.plot(expected[used] / weight[used], observed[used] / weight[used], "o-", color=BLUE, markersize=4)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), ylabel="How often it was true")
    ax.set_xlabel(f"Probability of {name}", **AS_TEXT)
    as_percent(ax.xaxis, ax.yaxis)
    return ax


def plot_predicted(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """Held-out predictions of a numeric target against its values, for at most 2,000 rows.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned, or a run's `evaluation`.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    ax, held_out = axes(ax, 4.4, 4), evaluation.held_out
    shown = slice(None, None, 1 + len(held_out.truth) // 2000)
    ax.plot(held_out.predicted[shown], held_out.truth[shown], "o", color=BLUE, alpha=0.4, markersize=3, mew=0)
    ax.axline((held_out.truth[0],) * 2, slope=1, color=GREY, linestyle=":", linewidth=1)
    ax.set(xlabel="Held-out prediction", ylabel="Observed value")
    ax.locator_params(nbins=5)
    return ax
