"""Each feature's correlation with a numeric target."""

from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from siftvote.data.table import Table
from siftvote.markers.design import Design
from siftvote.markers.features import Tested
from siftvote.markers.finding import Markers, in_chunks, marker_table, plan_tests
from siftvote.markers.regression import Figures, fit_columns

_SIDES = np.array(["lower half", "upper half"])


class NumberMarkers(Markers):
    """For plots, the rows are split at the target's median."""

    relation = "to go with the target"
    test_words = "a linear model on the target's normal scores"


def _figures(tested: Tested, design: Design, terms: np.ndarray) -> Figures:
    values = tested.values(terms)
    found = fit_columns(design, values, lambda _, models: {"gap": models.slopes[:, 0]})
    return found | {"n": (~np.isnan(values)).sum(axis=0)}


def number_markers(table: Table, y: np.ndarray, halves: np.ndarray, prepare: dict[str, Any]) -> Markers:
    """With the target's own values, one sample that is extreme in both would confirm a feature."""
    scores = ndtri((rankdata(y) - 0.5) / len(y))
    tested, design, adjusted_for = plan_tests(table, (scores / scores.std())[:, None], halves, prepare)
    figures = in_chunks(_figures, tested, design)
    found, terms = marker_table(tested, figures, 0 * figures["n"], figures["n"] < 3)
    with np.errstate(invalid="ignore"):
        explained = figures["signal"] / (figures["signal"] + figures["variance"] * figures["df_rest"])
    found.insert(1, "correlation", np.sign(found["effect"]) * np.sqrt(explained[terms]))
    found.insert(3, "effect_kind", found.pop("effect_kind"))
    is_testable = bool(figures["is_testable"].any())
    return NumberMarkers(found, _SIDES, 1, design.unit, adjusted_for, is_testable, tested, terms, halves)
