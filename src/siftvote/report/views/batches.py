"""Batches: the figure on new ones beside the others, the adjustment, and classes that are batches."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.notices import setting
from siftvote.core.text import capitalised, listing
from siftvote.data.splitting import ClassIsBatch, ClassIsOrder
from siftvote.design.findings import by_group
from siftvote.report.section import PageTable, Section, first_of
from siftvote.report.views import view
from siftvote.report.views.answer import with_interval
from siftvote.validation.outcome import metric_named
from siftvote.validation.results import ENOUGH_BATCHES

if TYPE_CHECKING:
    from siftvote.design.findings import BatchFindings
    from siftvote.report.run import Run
    from siftvote.validation.results import Evaluation

_MOST_LINES, _MOST_IN_A_SENTENCE = 30, 6


def group_table(caption: str, heading: str, table: pd.DataFrame) -> PageTable:
    """A table of `by_group` for the page."""

    def cell(row: pd.Series, name: str) -> str:
        value, low, high = (row.get(key, np.nan) for key in (name, f"{name}_low", f"{name}_high"))
        shown = metric_named(name).format
        return shown(value) + ("" if np.isnan(low) else f" ({shown(low)} to {shown(high)})")

    names = [
        name
        for name in table
        if name not in ("group", "n_samples", "covariate") and not name.endswith(("_low", "_high"))
    ]
    rows = [
        [row["group"], f"{row['n_samples']:,}", *(cell(row, name) for name in names)]
        for _, row in table.head(_MOST_LINES).iterrows()
    ]
    header = [heading, "Samples", *(capitalised(metric_named(name).title) for name in names)]
    return PageTable(caption + first_of(_MOST_LINES, len(table)), header, rows)


def _each_batch(found: Evaluation, table: pd.DataFrame) -> str:
    measure = found.metric(next(name for name in reversed(found.by_group[:2]) if found.metric(name).sign > 0))
    scores = table.set_index("group")[measure.name].dropna()
    if len(scores) > 1 and not np.ptp(scores):
        each = f"{measure.format(scores.min())} in each"
    elif len(scores) > _MOST_IN_A_SENTENCE:
        each = f"from {measure.format(scores.min())} to {measure.format(scores.max())}"
    else:
        each = ", ".join(f"{measure.format(score)} in {name!r}" for name, score in scores.items())
    return f"Batch by batch, {measure.title} is {each}." if len(scores) else ""


def _coverage(found: Evaluation) -> str:
    if found.intervals_cover == "batches":
        return "The intervals cover new batches."
    return (
        f"The intervals cover new {found.intervals_cover} in batches such as these. To cover how new batches "
        f"differ takes {ENOUGH_BATCHES} of them."
    )


def _adjustment(found: BatchFindings, run: Run, section: Section) -> None:
    adjustment = found.adjustment
    section.summary["adjustment"] = adjustment.method if adjustment else "none"
    what = capitalised(adjustment.actions()[0]) if adjustment else "The batches were not adjusted"
    raw = " Any rules or equation apply to the adjusted values." * bool(adjustment)
    section.text.append(f"{what}.{raw}")
    if found.scores:
        section.text.append(
            "To choose, a quick model was tried on held-out batches. Its "
            + ("R² was " if found.held_out.outcome.needs_level else "concordance within them was ")
            + ", ".join(f"{score:.1%} with {method!r}" for method, score in found.scores.items())
            + ". Close calls go by the size of the shifts. Each fold chose anew."
        )
        section.methods.append(
            "In each training set, ridge regression on inner held-out batches chose among no batch "
            "adjustment, centring, ComBat and standardising. On all samples it chose "
            f"{section.summary['adjustment']!r}."
        )
        if len(pd.unique(run.data.roles.batch)) == 2:
            section.methods.append(
                "A fold had only one batch to learn from, so it adjusted the other by ComBat."
            )
        section.summary["adjustment_scores"] = found.scores


@view("BatchFindings", "checks", ["batches.csv"])
def batches(found: BatchFindings, run: Run) -> Section:
    held_out, section = found.held_out, Section("Batches")
    if (names := held_out.roles.batch) is not None:
        table = by_group(held_out, names, intervals=len(pd.unique(names)) <= _MOST_LINES)
        section.tables.append(group_table("Each batch's held-out samples.", "Batch", table))
        section.files["batches.csv"] = named = table.rename(columns={"group": "batch"})
        section.summary["by_batch"] = named.to_dict("records")
        if (within := found.within) is not None:
            measure = held_out.leading_measure
            section.answer += [
                f"Within the batches that the model has seen, {measure.title} is "
                f"{with_interval(within, measure)}.",
                f"{_each_batch(held_out, table)} {_coverage(held_out)}".strip(),
            ]
            section.methods.append("The figure within batches comes from 3 folds that mixed the batches.")
            section.summary["within_batches"] = within.measures | {"intervals": within.intervals}
        elif not held_out.is_test_set:
            which = "No batch can" if len(table) > 1 else f"The batch {listing(table['group'])} cannot"
            section.cautions.append(
                f"{which} be held out, since too little would be left to learn from. The figures "
                f"{'are for its samples alone, and ' * (len(table) == 1)}say nothing of a new batch."
            )
    _adjustment(found, run, section)
    return section


@view("ClassIsBatch", "result")
def class_is_batch(found: ClassIsBatch, run: Run) -> Section:
    advice = (
        "No model was built. If the column is no batch, add `no_batch=True`. If the batches are many and "
        "were given to the classes at random, add that and name the column with `groups`."
    )
    if is_order := isinstance(found, ClassIsOrder):
        advice = (
            "No model was built. Quality controls can correct the drift: name their class with `qc`. If the "
            f"column is no run order, add {setting(drop=str(run.data.reading.order))}."
        )
    summary = {"class_is_batch": True, "class_is_order": is_order, "held_out_by": None}
    return Section(answer=[str(found), advice], n_opening=2, summary=summary)
