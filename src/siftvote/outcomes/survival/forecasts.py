"""Held-out risks, and their measures."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from siftvote.core.events import events_of, kaplan_meier, risk_sets
from siftvote.core.jit import kernel
from siftvote.validation.measures import Measure
from siftvote.validation.predictions import Predictions, ratio

#: A measure that has done its sorting, as a function of the entries' weights.
OfWeights = Callable[[np.ndarray], float]
_FEWEST_TOGETHER = 3


class Forecasts(Predictions):
    """`predicted` is the risk. After a `Baseline`, `scores` also hold the risk group and the horizon."""

    @property
    def horizon(self) -> float:
        return float(self.scores[0, 2]) if self.probabilities.size else np.nan

    def at_horizon(self) -> tuple[np.ndarray, np.ndarray]:
        """Which entries had the event by the horizon, and which are known not to have had it."""
        is_case = self.truth["event"] & (self.truth["time"] <= self.horizon)
        return is_case, ~is_case & (self.truth["time"] >= self.horizon)

    def reaches_horizon(self) -> bool:
        return all(map(np.any, self.at_horizon()))

    def censoring_weights(self) -> np.ndarray:
        """For each entry whose state at the horizon is known, the inverse of the chance that it would be."""
        time, is_known = self.truth["time"], np.any(self.at_horizon(), axis=0)
        times, ended, at_risk = risk_sets(self.truth, self.weights)
        lost = np.bincount(places := np.searchsorted(times, time), self.weights * ~is_known)
        return ratio(is_known, np.cumprod(1 - ratio(lost, at_risk - ended))[places])

    def baseline(self) -> Self:
        """One risk for all, and the Kaplan-Meier estimate."""
        share = 1 - kaplan_meier(self.truth, self.weights, self.horizon)
        return replace(self, predicted=0 * self.predicted, probabilities=0 * self.probabilities + share)


@kernel
def _ordered_pairs(
    ranks: np.ndarray,
    groups: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    as_first: np.ndarray,
    weights: np.ndarray,
    tree: np.ndarray,
) -> float:
    """Rows come by group from the latest on, and enter a Fenwick tree once they are known to outlast one."""
    right = pairs = entered = in_other_groups = 0.0
    j = 0
    for i in range(len(ranks)):
        while j < i and (groups[j] != groups[i] or time[j] > time[i] or not event[j]):
            node, entered = ranks[j] + 1, entered + weights[j]
            while node < len(tree):
                tree[node] += weights[j]
                node += node & -node
            in_other_groups = entered if groups[j] != groups[i] else in_other_groups
            j += 1
        if event[i]:
            lower = 0.0
            for node in (ranks[i], ranks[i] + 1):  # Ties count half.
                while node:
                    lower += tree[node] / 2
                    node -= node & -node
            right += as_first[i] * weights[i] * (lower - in_other_groups)
            pairs += as_first[i] * weights[i] * (entered - in_other_groups)
    return right / pairs


def concordance(risks: np.ndarray, y: np.ndarray, groups: np.ndarray, as_first: np.ndarray) -> OfWeights:
    """Of the pairs in one group whose order is known, the share in which the higher risk came first.

    `as_first` multiplies a row's weight where it is the one that came first.
    """
    order, ranks = np.lexsort((y["event"], -y["time"], groups)), np.unique(risks, return_inverse=True)[1]
    ranks = np.unique(groups * len(y) + ranks, return_inverse=True)[1]
    rows = [one[order] for one in (ranks, groups, y["time"], y["event"], as_first)]
    return lambda weights: _ordered_pairs(*rows, weights[order], np.zeros(len(y) + 1))


def _within_folds(held_out: Forecasts, y: np.ndarray, as_first: np.ndarray) -> OfWeights:
    """The risks of two folds' models are not on one scale. Folds of a row or two leave no choice."""
    together = held_out.together
    groups = together if len(together) >= _FEWEST_TOGETHER * (together.max() + 1) else held_out.blocks
    return concordance(held_out.predicted, y, groups, as_first)


def _harrell(held_out: Forecasts) -> OfWeights:
    return _within_folds(held_out, held_out.truth, np.ones(len(held_out.truth)))


def _uno(held_out: Forecasts) -> OfWeights:
    is_early = held_out.truth["time"] < held_out.horizon
    return _within_folds(held_out, held_out.truth, is_early * held_out.censoring_weights() ** 2)


def _auc(held_out: Forecasts) -> OfWeights:
    is_case, is_control = held_out.at_horizon()
    y = events_of(is_case, np.select([is_case, is_control], [1, 2]))
    return _within_folds(held_out, y, held_out.censoring_weights())


def _brier(held_out: Forecasts) -> OfWeights:
    losses = held_out.censoring_weights() * (held_out.at_horizon()[0] - held_out.probabilities[:, 0]) ** 2
    return lambda weights: losses @ weights / weights.sum()


def _observed_to_expected(held_out: Forecasts) -> OfWeights:
    is_case, known = held_out.at_horizon()[0], held_out.censoring_weights()
    expected = held_out.probabilities[:, 0]
    return lambda w: (known * is_case) @ w / (known @ w) / max(expected @ w / w.sum(), 1e-12)


def _measure(name: str, title: str, prepared: Callable[[Forecasts], OfWeights], **about: Any) -> Measure:
    def draws(bootstrap: Any) -> Any:
        of_weights = prepared(bootstrap.held_out)
        found = bootstrap.of_any(lambda one: of_weights(one.weights))[0]
        if about.get("sign") != 1 or 1e-9 < np.median(found) < 1 - 1e-9:
            return found, found
        # No reweighting moves a perfect ranking, so one imaginary event is ranked wrongly, or rightly.
        more, held_out = bootstrap.imaginary[: len(found), 0], bootstrap.held_out
        n_events = len(np.unique(held_out.rows[held_out.truth["event"]]))
        return found * n_events / (n_events + more), (found * n_events + more) / (n_events + more)

    return Measure(name, title, lambda one: prepared(one)(one.weights), draws, **about)


_at_horizon = partial(_measure, applies=Forecasts.reaches_horizon)
MEASURES = [
    _measure("concordance", "concordance", _harrell, sign=1),
    _at_horizon("uno_concordance", "Uno's concordance up to the horizon", _uno, sign=1),
    _at_horizon("horizon_auc", "AUC at the horizon", _auc, sign=1),
    _at_horizon("horizon_brier", "Brier score at the horizon", _brier, sign=-1),
    _at_horizon("observed_to_expected", "observed over expected events", _observed_to_expected),
]
