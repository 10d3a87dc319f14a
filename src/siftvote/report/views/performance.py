"""An evaluation's plots and tables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from siftvote.checks.shift import Shift
from siftvote.core.text import capitalised
from siftvote.design.findings import AddedValue
from siftvote.report import evaluation_plots
from siftvote.report.canvas import COLOURS, ROW_INCHES
from siftvote.report.evaluation_plots import LONGEST_KEY, MOST_CLASSES
from siftvote.report.section import PageTable, Plot, Section, first_of, room_for
from siftvote.report.views import view
from siftvote.report.views.answer import measures_table
from siftvote.validation.outcome import metric_named

if TYPE_CHECKING:
    from siftvote.outcomes.classes.evaluation import ClassEvaluation
    from siftvote.report.run import Run
    from siftvote.validation.results import Evaluation


_MOST_PRINTED_CLASSES, _MOST_CURVE_POINTS, _MOST_HARD_ROWS = 12, 1000, 15


def _confusion(found: ClassEvaluation) -> Plot:
    k = len(found.classes)
    side = float(np.clip(k * (0.3 if k < 20 else ROW_INCHES * 0.8), 2.1, MOST_CLASSES * ROW_INCHES * 0.8))
    names = room_for(found.classes) + 0.25 if k <= MOST_CLASSES else 0.75
    is_flat = evaluation_plots.names_lie_flat(found.classes)
    caption = "Held-out predictions, shaded by their share of the true class."
    if found.held_out.repeats.max():
        caption += " Counts are means over the repeats."
    draw = partial(evaluation_plots.plot_confusion, found)
    return Plot("confusion", caption, draw, max(side, 2.45), side, names, 0.5 if is_flat else names)


def _compared(found: ClassEvaluation, run: Run) -> list[Plot]:
    """ROC curves in one plot: of the covariates, the features and both, or of the two cohorts."""
    sets = [("roc_cohorts", "ROC of the held-out training samples and of the test set.", run.cohorts)]
    if added := run.result(AddedValue):
        where = " in the training samples" * bool(run.cohorts)
        curves = {"Covariates": added.covariates, "Features": added.features, "Both": added.both}
        sets.append(("roc_added_value", f"Held-out ROC of each source and of both{where}.", curves))
    ending = " Each is a mean over the classes." * (len(found.classes) > 2) + " AUCs have 95% intervals."
    return [
        Plot(name, caption + ending, partial(evaluation_plots.plot_rocs, curves, run.positive), 2.7, 2.4)
        for name, caption, curves in sets
        if curves
    ]


def _class_plots(found: ClassEvaluation, run: Run) -> list[Plot]:
    k, positive, plots = len(found.classes), run.positive, [_confusion(found)]
    if not np.isnan(found.auc):
        caption = "ROC, with a pointwise 95% band."
        if positive is None and k > len(COLOURS):
            caption = "ROC of each class against the rest. The weakest is coloured, with its 95% band."
        elif positive is None and k > 2:
            caption = "ROC of each class against the rest, with pointwise 95% bands."
        draw = partial(evaluation_plots.plot_roc, found, positive=positive)
        roc = Plot("roc", caption, draw, max(2.45, 1.35 + room_for(found.classes, LONGEST_KEY)))
        plots = _compared(found, run) + ([*plots, roc] if 2 < k <= _MOST_PRINTED_CLASSES else [roc, *plots])
    draw = partial(evaluation_plots.plot_calibration, found, positive=positive)
    plots.append(Plot("calibration", "Calibration, with 95% intervals. The diagonal is ideal.", draw))
    worst = found.per_class.nsmallest(MOST_CLASSES, "tp_rate").index
    caption = "Right and wrong predictions by class."
    caption += f" The {MOST_CLASSES} worst." if k > MOST_CLASSES else ""
    draw = partial(evaluation_plots.plot_class_predictions, found)
    return [*plots, replace(Plot.of_rows("class_predictions", caption, draw, worst), is_spare=True)]


def _class_table(found: ClassEvaluation) -> PageTable:
    by_class = [
        [
            str(row.Index),
            f"{row.support:,.0f}",
            f"{row.tp_rate:.1%}",
            f"{1 - row.fp_rate:.1%}",
            f"{row.precision:.1%}",
            f"{row.f_measure:.3f}",
            metric_named("auc").format(row.auc),
        ]
        for row in found.per_class[found.per_class["support"] > 0].itertuples()
    ]
    are_weighted = found.roles.weight is not None and found.roles.share is None
    header = [
        "Class",
        "Weighted base" if are_weighted else "Samples",
        "Sensitivity",
        "Specificity",
        "Precision",
        "F",
        "AUC",
    ]
    return PageTable("Each class against the rest.", header, by_class)


def _curves(classes: np.ndarray, curve_of: Callable[[Any], pd.DataFrame]) -> pd.DataFrame:
    curves = {str(label): curve_of(label) for label in classes}
    thinned = {
        label: curve.iloc[np.linspace(0, len(curve) - 1, min(len(curve), _MOST_CURVE_POINTS)).astype(int)]
        for label, curve in curves.items()
    }
    return pd.concat(thinned, names=["class"]).reset_index("class")


def measured(found: Evaluation, run: Run) -> Section:
    """The section that each outcome's view starts from. Discovery and validation stand side by side."""
    rows: dict[str, dict[str, str]] = {}
    for row in measures_table(found, run).itertuples():
        if measure := found.applying.get(row.measure):
            cell = "{} ({} to {})".format(*map(measure.format, (row.value, row.low, row.high)))
            rows.setdefault(capitalised(measure.title), {})[row.samples] = cell
    header = list(run.cohorts or ["Held out"])
    cells = [[title, *(row.get(name, "") for name in header)] for title, row in rows.items()]
    caption = "With 95% intervals." + " Discovery is the training samples, held out." * bool(run.cohorts)
    return Section("Held-out performance", tables=[PageTable(caption, ["Measure", *header], cells)])


@view(
    "ClassEvaluation",
    "performance",
    ["confusion_matrix.csv", "per_class.csv", "roc_curves.csv", "precision_recall_curves.csv"],
)
def calls(found: ClassEvaluation, run: Run) -> Section | None:
    if found is not run.evaluation:
        return None
    section = measured(found, run)
    section.plots, confusion = _class_plots(found, run), found.confusion_matrix
    section.tables.append(_class_table(found))
    section.summary = {"classes": list(map(str, found.classes)), "confusion_matrix": confusion.to_numpy()}
    section.files = {
        "confusion_matrix.csv": confusion.reset_index(allow_duplicates=True),
        "per_class.csv": found.per_class.reset_index(),
    }
    if len(tested := found.classes[found.per_class["auc"].notna()]):
        section.files["roc_curves.csv"] = partial(_curves, tested, found.roc_curve)
        section.files["precision_recall_curves.csv"] = partial(_curves, tested, found.precision_recall_curve)
    if len(found.classes) <= _MOST_PRINTED_CLASSES:
        section.printed = ["", confusion.round(1).to_string()]
        section.printed += ["Counts are means over the repeats."] if found.held_out.repeats.any() else []
    return section


@view("ClassEvaluation", "data", ["hardest_samples.csv"])
def hardest_samples(found: ClassEvaluation, run: Run) -> Section | None:
    if found is not run.evaluation:
        return None
    table = found.hardest_samples()
    section = Section("Samples most often wrong", files={"hardest_samples.csv": table})
    rows = [
        [
            str(row.id),
            str(row.true),
            str(row.mistaken_for),
            f"{row.share_wrong * row.times_held_out:.0f} of {row.times_held_out}",
        ]
        for row in table.head(_MOST_HARD_ROWS).itertuples()
    ]
    caption = "Check these for a wrong label or a bad measurement."
    if (shift := run.result(Shift)) and shift.is_plain:
        caption = "The shift between the two sets may explain these."
    caption += first_of(_MOST_HARD_ROWS, len(table))
    header = ["Sample", "Class", "Mistaken for", "Wrong when held out"]
    section.tables += [PageTable(caption, header, rows, 3)] if rows else []
    return section
