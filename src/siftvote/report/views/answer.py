"""An evaluation in plain words and figures, and its held-out predictions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.text import capitalised, count, listing
from siftvote.report.section import Section
from siftvote.report.views import view
from siftvote.validation.measures import Measure

if TYPE_CHECKING:
    from siftvote.report.run import Run
    from siftvote.validation.results import Evaluation


def with_interval(found: Evaluation, measure: Measure) -> str:
    low, high = map(measure.format, found.intervals[measure.name])
    return f"{measure.format(found.measures[measure.name])} (95% interval {low} to {high})"


def measures_table(found: Evaluation, run: Run) -> pd.DataFrame:
    rows = [
        (cohort, name, one.measures[name], *ends)
        for cohort, one in (run.cohorts or {"Held out": found}).items()
        for name, ends in one.intervals.items()
    ]
    return pd.DataFrame(rows, columns=["samples", "measure", "value", "low", "high"]).dropna(subset="value")


def _against_baseline(found: Evaluation, measure: Measure) -> str:
    """The measure with its interval, beside what one answer for every row would score."""
    return f"{measure.title} is {with_interval(found, measure)}, against {found.baseline_words(measure)}."


def beats_chance(found: Evaluation) -> bool:
    gap = found.against_baseline
    is_better = gap.p_value <= 0.05 and gap.value * found.leading_measure.sign > 0
    return is_better or found.intervals.get("auc", (0, 1))[0] > 0.5


def _verdict(found: Evaluation) -> str:
    gap = found.against_baseline
    if gap.p_value <= 0.05:
        return "" if gap.value * found.leading_measure.sign > 0 else " That is worse than the baseline."
    if found.intervals.get("auc", (0, 1))[0] > 0.5:
        return " Its calls are not shown to beat that, but by AUC it ranks samples better than chance."
    return " Compared on the same rows, these data do not show that the model beats it."


def _answer(found: Evaluation) -> list[str]:
    leading = found.leading_measure
    others = [found.applying[name] for name in found.also_stated if name in found.applying]
    lines = [f"Held-out {_against_baseline(found, leading)}{_verdict(found)}"]
    lines += [capitalised(_against_baseline(found, one)) for one in others if one is not leading]
    if leading.name != "auc" and not np.isnan(found.measures.get("auc", np.nan)):
        lines[0 if leading.name == "balanced_accuracy" else -1] += (
            f" AUC is {with_interval(found, found.metric('auc'))}."
        )
    return [*lines, f"Measured by {found.method}.", *_within_blocks(found)]


def _within_blocks(found: Evaluation) -> list[str]:
    if not np.ptp((held_out := found.held_out).blocks):
        return []
    block = "batch" if found.roles.stretch is None else "stretch of the run"
    weights = held_out.compared().weights
    lines = ["The target goes with the run order, so drift could pass for it."] * (block != "batch")
    lines.append(found.block_words.format(block))
    if not np.allclose(weights, held_out.weights):
        lines.append("The figures weight each of those to one mix of classes, and are not plain counts.")
    if n_lone := len(np.unique(held_out.rows[(weights == 0) & (held_out.weights > 0)])):
        lines.append(f"That leaves out {count(n_lone, 'sample')} with no other class beside them.")
    return [" ".join(lines)]


def _methods(found: Evaluation) -> list[str]:
    unit = found.held_out_by.replace("rows", "samples")
    fairness = f"No model was tested on {unit} that it had been prepared, tuned or fitted on."
    if found.is_corrected:
        fairness = (
            f"The blend was judged on {unit} that had no part in fitting its members or in choosing "
            f"their weights, but all {unit} served to calibrate each member."
        )
    widened = "" if found.is_test_set else ", widened because the training sets overlap"
    return [
        *_costs(found),
        f"Performance was measured by {found.method}.",
        *_within_blocks(found),
        fairness,
        f"The 95% intervals come from a Bayesian bootstrap of {found.intervals_cover}{widened}.",
    ]


def _costs(found: Evaluation) -> list[str]:
    if (costs := found.held_out.costs) is None:
        return []
    special = np.argwhere(costs != 1 - np.eye(len(costs)))
    names = [listing([label]) for label in found.classes]
    clauses = [f"Taking {names[i]} for {names[j]} cost {costs[i, j]:g}." for i, j in special]
    return [*clauses, f"Any {'other ' * bool(clauses)}error cost 1."]


@view("Evaluation", "performance", ["held_out_predictions.csv", "performance.csv"])
def answer(found: Evaluation, run: Run) -> Section | None:
    if found is not run.evaluation:
        return None
    gap = found.against_baseline
    summary = found.measures | {
        "intervals": found.intervals,
        "against_baseline": {
            "measure": found.leading_measure.name,
            "difference": gap.value,
            "interval": (gap.low, gap.high),
            "p_value": gap.p_value,
        },
        "outcome": found.outcome.name,
        "method": found.method,
        "held_out_by": found.held_out_by,
        "intervals_cover": found.intervals_cover,
        "build_seconds": found.build_seconds,
        "notes": run.data.notes + found.notes,
    }
    if found.is_test_set:
        summary["n_test_samples"] = len(found.held_out.truth)
        summary |= {"notes": run.data.notes}
    return Section(
        answer=_answer(found),
        cautions=found.notes,
        methods=_methods(found),
        summary=summary,
        files={
            "held_out_predictions.csv": lambda: found.predictions,
            "performance.csv": measures_table(found, run),
        },
    )


@view("Evaluation", "performance")
def other_evaluation(found: Evaluation, run: Run) -> Section | None:
    """A run that was both cross-validated and tested leads with the test, and gives the other in a line."""
    if found is run.evaluation:
        return None
    line = f"On the training samples, by {found.method}, {found.leading_measure.title} is"
    return Section(
        answer=[f"{line} {with_interval(found, found.leading_measure)}."],
        summary={"cross_validation": found.measures | {"intervals": found.intervals, "method": found.method}},
    )
