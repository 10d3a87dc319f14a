"""Each feature's score test, and its hazard ratio."""

from typing import Any

import numpy as np
import pandas as pd

from siftvote.data.table import Table
from siftvote.learners.linear.hazards import CoxFamily
from siftvote.markers.design import Design
from siftvote.markers.features import Tested
from siftvote.markers.finding import Markers, in_chunks, marker_table, plan_tests
from siftvote.markers.regression import Figures, fit_columns
from siftvote.outcomes.survival.models import Cox
from siftvote.preprocessing.preparation import Preparation

_SIDES, _NEWTON_STEPS = np.array(["late or none", "early event"]), 6


class HazardMarkers(Markers):
    """For plots, the rows are split by whether the event came sooner than the covariates suggest."""

    relation = "to go with the time to the event"
    test_words = "Cox's score, as a regression on martingale residuals"


def _figures(
    tested: Tested,
    design: Design,
    family: CoxFamily,
    beside: np.ndarray,
    risks: np.ndarray,
    terms: np.ndarray,
) -> Figures:
    """The covariates keep their coefficients, and each feature gets one for what they leave of it."""
    values, weights = tested.values(terms), tested.table.weights
    found = fit_columns(design, values, lambda _, models: {"gap": models.slopes[:, 0]})
    frame = pd.DataFrame(values)
    spread = frame.std().where(found["is_testable"])
    x = ((frame - frame.mean()) / spread).fillna(0).to_numpy()
    x = (x - beside @ np.linalg.lstsq(beside, x)[0]).T
    slopes, shares = np.zeros((len(x), 1)), weights * frame.notna().to_numpy().T
    for _ in range(_NEWTON_STEPS):
        means = shares * family.judge((risks + slopes * x)[:, None], shares)[1][:, 0]
        first, total = np.vecdot(means, x), means.sum(axis=1) + 1e-12
        curvature = np.vecdot(means, x * x) - first**2 / total + 1e-12
        slopes[:, 0] += ((np.vecdot(shares * family.targets, x) - first) / curvature).clip(-1, 1)
    return found | {"n": frame.count().to_numpy(), "slope": slopes[:, 0], "spread": spread.to_numpy()}


def hazard_markers(table: Table, family: CoxFamily, prepare: dict[str, Any]) -> Markers:
    beside, risks = np.ones((len(table), 1)), np.zeros(len(table))
    if (covariates := table.covariates).shape[1]:
        beside = np.hstack([beside, Preparation().fit_transform(covariates)])
        risks = Cox(1.0).fit(covariates, family.y).predict(covariates)
    residuals = (family.targets - family.judge(risks[None, None], table.weights[None])[1][0]).T
    tested, design, adjusted_for = plan_tests(table, residuals, family.strata, prepare)
    figures = in_chunks(_figures, tested, design, family, beside, risks)
    found, terms = marker_table(tested, figures, 0 * figures["n"], figures["n"] < 3)
    slopes, spreads = figures["slope"][terms], figures["spread"][terms]
    found = found.drop(columns=["fold_change"]).assign(
        effect=slopes + 0 * spreads, effect_kind="log hazard ratio per SD"
    )
    with np.errstate(over="ignore"):
        found.insert(1, "hazard_ratio", np.exp(slopes / spreads))
    found.insert(2, "hazard_ratio_for", np.where(tested.is_in_doublings[terms], "twice as much", "1 more"))
    found.insert(3, "hazard_ratio_per_sd", np.exp(found["effect"]))
    is_testable, sides = bool(figures["is_testable"].any()), 1 * (residuals[:, 0] > 0)
    return HazardMarkers(found, _SIDES, 1, design.unit, adjusted_for, is_testable, tested, terms, sides)
