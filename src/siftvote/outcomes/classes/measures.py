"""The measures of classes."""

from collections.abc import Callable

import numpy as np

from siftvote.outcomes.classes.bootstrap import ClassBootstrap
from siftvote.outcomes.classes.predictions import Calls, agreement, class_aucs
from siftvote.validation.measures import Measure
from siftvote.validation.predictions import ratio


def _hits(held_out: Calls) -> np.ndarray:
    return held_out.weights * (held_out.truth == held_out.predicted) / held_out.weights.sum()


def _balanced_hits(held_out: Calls) -> np.ndarray:
    sizes = held_out.class_sizes
    return ratio(_hits(held_out) * sizes[sizes > 0].mean(), sizes[held_out.truth])


def _from_confusion(name: str, title: str, hits: Callable[[Calls], np.ndarray] | None = None) -> Measure:
    def value(held_out: Calls) -> float:
        counts = held_out.confusion()
        return float(agreement(counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0))[name])

    return Measure(
        name, title, value, lambda drawn: drawn.agreement[name], is_share=bool(hits), sign=1, terms=hits
    )


def _auc(held_out: Calls) -> float:
    sizes = held_out.class_sizes
    return float(np.average(class_aucs(held_out)[sizes > 0], weights=sizes[sizes > 0]))


def _weighted_kappa(held_out: Calls) -> float:
    """With quadratic weights, so that a call two classes off counts four times as much as one next door."""
    counts, places = held_out.confusion(), np.arange(held_out.n_classes)
    distances, by_chance = (places[:, None] - places) ** 2, np.outer(counts.sum(axis=1), counts.sum(axis=0))
    return float(1 - ratio((distances * counts).sum() * counts.sum(), (distances * by_chance).sum()))


def _mae(held_out: Calls) -> float:
    return held_out.mean(np.abs(held_out.errors()).mean(axis=1))


def _rmse(held_out: Calls) -> float:
    return held_out.mean((held_out.errors() ** 2).mean(axis=1)) ** 0.5


def _costs(held_out: Calls) -> np.ndarray:
    assert held_out.costs is not None
    return held_out.costs[held_out.truth, held_out.predicted]


def _aside(name: str, title: str, value: Callable[[Calls], float]) -> Measure:
    return Measure(name, title, value, has_interval=False)


ACCURACY = _from_confusion("accuracy", "accuracy", _hits)
MEASURES = [
    ACCURACY,
    _from_confusion("balanced_accuracy", "balanced accuracy", _balanced_hits),
    Measure("auc", "AUC", _auc, ClassBootstrap.auc, sign=1),
    _from_confusion("kappa", "Cohen's kappa"),
    _from_confusion("mcc", "Matthews' correlation"),
    Measure("weighted_kappa", "weighted kappa", _weighted_kappa, sign=1, applies=lambda one: one.is_ordered),
    Measure(
        "brier",
        "Brier score",
        lambda held_out: held_out.mean(held_out.losses()),
        lambda drawn: drawn.mean(drawn.held_out.losses(), 1 if drawn.held_out.n_classes == 2 else 2),
        sign=-1,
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
]
