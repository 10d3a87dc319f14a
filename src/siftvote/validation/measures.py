"""One record for each measure of held-out predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from siftvote.core.errors import check_choice
from siftvote.validation.intervals import Draws, SubjectBootstrap
from siftvote.validation.predictions import Predictions, agreement, class_aucs, ratio


@dataclass(frozen=True)
class Measure:
    """A figure in `Evaluation.measures` and summary.json.

    Attributes
    ----------
    name, title : the key, and the words for it inside a sentence.
    value : the figure, from weighted predictions.
    draws : bootstrap draws for the interval's two ends, if calling `value` on each will not do.
    has_interval : whether it gets an interval and a row in the report.
    is_share : whether it is shown as a percentage.
    sign : 1 if higher is better and -1 if lower is; 0 if models are not to be judged by it.
    applies : whether such predictions have it.
    terms : each entry's part of it, if it is a plain sum of those. Paired tests are then exact.
    """

    name: str
    title: str
    value: Callable[[Predictions], float]
    draws: Callable[[SubjectBootstrap], Draws] | None = None
    has_interval: bool = True
    is_share: bool = False
    sign: int = 0
    applies: Callable[[Predictions], bool] = lambda held_out: held_out.n_classes > 0
    terms: Callable[[Predictions], np.ndarray] | None = None

    def of(self, held_out: Predictions) -> float:
        return float(self.value(held_out)) if held_out.weights.any() else np.nan

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "undefined"
        if self.is_share:
            return f"{value:.1%}"
        return (
            f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3{'f' if 0.01 < abs(value) < 10 else 'g'}}"
        )


def _hits(held_out: Predictions) -> np.ndarray:
    return held_out.weights * (held_out.truth == held_out.predicted) / held_out.weights.sum()


def _balanced_hits(held_out: Predictions) -> np.ndarray:
    sizes = held_out.class_sizes
    return ratio(_hits(held_out) * sizes[sizes > 0].mean(), sizes[held_out.truth])


def _from_confusion(
    name: str, title: str, hits: Callable[[Predictions], np.ndarray] | None = None
) -> Measure:
    def value(held_out: Predictions) -> float:
        counts = held_out.confusion()
        return float(agreement(counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0))[name])

    return Measure(
        name, title, value, lambda drawn: drawn.agreement[name], is_share=bool(hits), sign=1, terms=hits
    )


def _auc(held_out: Predictions) -> float:
    sizes = held_out.class_sizes
    return float(np.average(class_aucs(held_out)[sizes > 0], weights=sizes[sizes > 0]))


def _mae(held_out: Predictions) -> float:
    return held_out.mean(np.abs(held_out.errors()).mean(axis=1))


def _rmse(held_out: Predictions) -> float:
    return held_out.mean((held_out.errors() ** 2).mean(axis=1)) ** 0.5


def _r2(held_out: Predictions) -> float:
    spread = _rmse(held_out.baseline())
    return 1 - (_rmse(held_out) / spread) ** 2 if spread else np.nan


def _costs(held_out: Predictions) -> np.ndarray:
    assert held_out.costs is not None
    return held_out.costs[held_out.truth, held_out.predicted]


def _is_numeric(held_out: Predictions) -> bool:
    return not held_out.n_classes


def _aside(name: str, title: str, value: Callable[[Predictions], float]) -> Measure:
    return Measure(name, title, value, has_interval=False)


ACCURACY = _from_confusion("accuracy", "accuracy", _hits)
MEASURES = [
    ACCURACY,
    _from_confusion("balanced_accuracy", "balanced accuracy", _balanced_hits),
    Measure("auc", "AUC", _auc, SubjectBootstrap.auc, sign=1),
    _from_confusion("kappa", "Cohen's kappa"),
    _from_confusion("mcc", "Matthews' correlation"),
    Measure(
        "brier",
        "Brier score",
        lambda held_out: held_out.mean(held_out.losses()),
        lambda drawn: drawn.mean(drawn.held_out.losses(), 1 if drawn.held_out.n_classes == 2 else 2),
    ),
    Measure(
        "cost",
        "mean cost",
        lambda held_out: held_out.mean(_costs(held_out)),
        lambda drawn: drawn.mean(_costs(drawn.held_out), _costs(drawn.held_out).max() or 1),
        sign=-1,
        applies=lambda held_out: held_out.costs is not None,
        terms=lambda held_out: _costs(held_out) * held_out.weights / held_out.weights.sum(),
    ),
    _aside("error_rate", "error rate", lambda held_out: 1 - ACCURACY.of(held_out)),
    _aside("baseline", "largest class's share", lambda one: one.class_sizes.max() / one.weights.sum()),
    _aside("mae", "mean absolute error", _mae),
    _aside("rmse", "root mean squared error", _rmse),
    _aside("rae", "relative absolute error", lambda one: _mae(one) / _mae(one.baseline())),
    _aside("rrse", "root relative squared error", lambda one: _rmse(one) / _rmse(one.baseline())),
    Measure("r2", "R²", _r2, sign=1, applies=_is_numeric),
    Measure("rmse", "root mean squared error", _rmse, sign=-1, applies=_is_numeric),
    Measure("mae", "mean absolute error", _mae, sign=-1, applies=_is_numeric),
    Measure("baseline_rmse", "spread", lambda one: _rmse(one.baseline()), None, False, applies=_is_numeric),
]
#: The measures that models can be judged by.
METRICS = {measure.name: measure for measure in MEASURES if measure.sign}
# A class is rare below this part of an equal share.
_RARE = 0.5


def measures_of(held_out: Predictions) -> dict[str, Measure]:
    return {measure.name: measure for measure in MEASURES if measure.applies(held_out)}


def metric_for(held_out: Predictions, name: str) -> Measure:
    """The measure to judge by, if these predictions have it."""
    check_choice("metric", name, [one.name for one in METRICS.values() if one.applies(held_out)])
    return METRICS[name]


def leading_measure(held_out: Predictions) -> Measure:
    """What suits the task: cost where costs are given, and balanced accuracy where a class is rare."""
    if not held_out.n_classes or held_out.costs is not None:
        return METRICS["cost" if held_out.n_classes else "r2"]
    sizes = held_out.class_sizes[held_out.class_sizes > 0]
    return METRICS["balanced_accuracy" if sizes.min() < _RARE * sizes.mean() else "accuracy"]
