"""Plots of an SVM ensemble's members and of a permutation test. Each returns its axes."""

from __future__ import annotations

from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import capitalised
from siftvote.estimators.parts import fitted_part, walk
from siftvote.report.canvas import BLUE, GREY, ORANGE, as_percent, axes, legend, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from sklearn.base import BaseEstimator

    from siftvote.ensembles.svm.ensemble import SVMEnsemble
    from siftvote.validation.permutation import PermutationResult

_MOST_BINS = 20


def _ensemble_in(model: BaseEstimator) -> SVMEnsemble:
    from siftvote.ensembles.svm.ensemble import SVMEnsemble

    return fitted_part(model, SVMEnsemble)


def has_step_in_front(model: object, ensemble: SVMEnsemble) -> bool:
    """If so, that step was fitted on all rows, and the members' hold-outs were not held out from it."""
    in_front = takewhile(lambda part: part is not ensemble, walk(model))
    return not all(hasattr(part, "predict") for part in in_front)


def _held_out_accuracies(model: BaseEstimator) -> np.ndarray:
    if has_step_in_front(model, ensemble := _ensemble_in(model)):
        raise SiftvoteError("This plot needs a fitted SVMEnsemble, with no step in front of it.")
    return ensemble.test_accuracy_


def _bins(values: np.ndarray) -> np.ndarray:
    """Edges that hold equally many possible scores: those of a small sample come in steps."""
    distinct = np.unique(values.round(9))
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else 0.01
    width = step * max(1, np.ceil(np.ptp(distinct) / step / _MOST_BINS))
    return distinct[0] - step / 2 + width * np.arange((np.ptp(distinct) + step / 2) // width + 2)


def _histogram(ax: Axes, values: np.ndarray, edges: np.ndarray, colour: str, total: int = 1) -> Any:
    return ax.stairs(np.histogram(values, edges)[0] / total, edges, fill=True, color=colour, alpha=0.75)


def plot_running_accuracy(model: BaseEstimator, ax: Axes | None = None) -> Axes:
    """The members' mean held-out accuracy as they are added. It should level off.

    Parameters
    ----------
    model : estimator
        A fitted `SVMEnsemble`, or a model with one in it.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    accuracies, ax = _held_out_accuracies(model), axes(ax)
    sizes = np.arange(1, len(accuracies) + 1)
    drawn = ax.plot(sizes, accuracies, ".", color=GREY, markersize=3)
    drawn += ax.plot(sizes, accuracies.cumsum() / sizes, color=BLUE)
    ax.set(xlabel="Members", ylabel="Held-out accuracy")
    whole_ticks(ax.xaxis)
    as_percent(ax.yaxis)
    legend(ax, drawn, ["each member", "mean so far"])
    return ax


def plot_accuracy_histogram(model: BaseEstimator, ax: Axes | None = None) -> Axes:
    """The spread of the members' held-out accuracies.

    Parameters
    ----------
    model : estimator
        A fitted `SVMEnsemble`, or a model with one in it.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    accuracies, ax = _held_out_accuracies(model), axes(ax)
    _histogram(ax, accuracies, _bins(accuracies), BLUE)
    legend(
        ax, [ax.axvline(accuracies.mean(), color="black", linestyle="--")], [f"mean, {accuracies.mean():.1%}"]
    )
    ax.set(xlabel="Held-out accuracy", ylabel="Members")
    whole_ticks(ax.yaxis)
    as_percent(ax.xaxis)
    return ax


def plot_tuning(model: BaseEstimator, ax: Axes | None = None) -> Axes:
    """The gamma and C that each member chose.

    Parameters
    ----------
    model : estimator
        A fitted `SVMEnsemble`, or a model with one in it.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    ensemble, ax = _ensemble_in(model), axes(ax)
    ax.plot(
        np.log2(ensemble.gamma_),
        np.log2(ensemble.cost_),
        "o",
        color=BLUE,
        alpha=0.55,
        markersize=4,
        markeredgewidth=0,
    )
    ax.set(xlabel="log₂ gamma", ylabel="log₂ C")
    ax.locator_params(nbins=5)
    return ax


def plot_null(result: PermutationResult, ax: Axes | None = None) -> Axes:
    """The scores on shuffled labels, and the score on the true ones.

    Parameters
    ----------
    result : PermutationResult
        What `permutation_test` returned.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    ax, scores = axes(ax), result.null_scores[np.isfinite(result.null_scores)]
    drawn = [_histogram(ax, scores, _bins(scores), ORANGE), ax.axvline(result.score, color=BLUE, linewidth=2)]
    legend(ax, drawn, ["shuffled", f"true labels, p = {result.p_value:.2g}"])
    whose = "the stand-in" if result.is_stand_in else "the test's folds"
    ax.set(xlabel=f"{capitalised(result.measure.title)} of {whose}", ylabel="Shuffles")
    whole_ticks(ax.yaxis)
    if result.measure.is_share:
        as_percent(ax.xaxis)
    return ax


def plot_null_and_members(result: PermutationResult, model: BaseEstimator, ax: Axes | None = None) -> Axes:
    """The members' held-out accuracies beside the accuracies on shuffled labels.

    Parameters
    ----------
    result : PermutationResult
        What `permutation_test` returned.
    model : estimator
        A fitted `SVMEnsemble`, or a model with one in it.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    accuracies = _held_out_accuracies(model)
    if result.metric != "accuracy":
        raise SiftvoteError(
            f"Members are scored by accuracy, and this test by {result.metric}. Use plot_null."
        )
    ax = axes(ax)
    drawn = [
        _histogram(ax, scores, _bins(scores), colour, len(scores))
        for scores, colour in [(result.null_scores, ORANGE), (accuracies, BLUE)]
    ]
    legend(ax, drawn, ["shuffled labels", "members"])
    ax.set(xlabel="Held-out accuracy", ylabel="Share")
    as_percent(ax.xaxis, ax.yaxis)
    return ax
