"""The report's sections on results, and the order of all. Each gives None where it does not apply."""

from collections.abc import Callable
from functools import partial

import numpy as np

from siftvote.report import ensemble_plots, evaluation_plots, selection_plots
from siftvote.report.canvas import COLOURS, ROW_INCHES
from siftvote.report.comparison import comparison, leaderboard
from siftvote.report.evaluation_plots import LONGEST_KEY, MOST_CLASSES
from siftvote.report.methods import class_counts
from siftvote.report.model_sections import filters, members, search, tree
from siftvote.report.parts import Plot, Section, Table, first_of, room_for
from siftvote.report.run import Run
from siftvote.report.selection_plots import MOST_FEATURES
from siftvote.report.wording import score
from siftvote.validation.results import Evaluation

_MOST_ROWS = 15
_MEASURES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "kappa": "Cohen's kappa",
    "mcc": "Matthews' correlation",
    "brier": "Brier score",
}


def _confusion(found: Evaluation) -> Plot:
    k = len(found.classes)
    side = float(np.clip(k * (0.3 if k < 20 else ROW_INCHES * 0.8), 2.1, MOST_CLASSES * ROW_INCHES * 0.8))
    names = room_for(found.classes) + 0.25 if k <= MOST_CLASSES else 0.75
    is_flat = evaluation_plots.names_lie_flat(found.classes)
    caption = "Held-out predictions, shaded by their share of the true class."
    if found.held_out.repeats.max():
        caption += " Counts are means over the repeats."
    draw = partial(evaluation_plots.plot_confusion, found)
    return Plot("confusion", caption, draw, max(side, 2.45), side, names, 0.5 if is_flat else names)


def performance(run: Run) -> Section | None:
    if (found := run.evaluation) is None:
        return None
    per_class, k = found.per_class, len(found.classes)
    plots = [_confusion(found)]
    if not np.isnan(found.auc):
        caption = "ROC, with a pointwise 95% band."
        if run.positive is None and k > len(COLOURS):
            caption = "ROC of each class against the rest. The weakest is coloured, with its 95% band."
        elif run.positive is None and k > 2:
            caption = "ROC of each class against the rest, with pointwise 95% bands."
        draw = partial(evaluation_plots.plot_roc, found, positive=run.positive)
        plots.append(Plot("roc", caption, draw, max(2.45, 1.35 + room_for(found.classes, LONGEST_KEY))))
    draw = partial(evaluation_plots.plot_calibration, found, positive=run.positive)
    plots.append(Plot("calibration", "Calibration: reliable probabilities lie on the diagonal.", draw))
    worst = per_class.nsmallest(MOST_CLASSES, "tp_rate").index
    caption = "Right and wrong predictions by class."
    caption += f" The {MOST_CLASSES} worst." if k > MOST_CLASSES else ""
    draw = partial(evaluation_plots.plot_class_predictions, found)
    plots.append(Plot.of_rows("class_predictions", caption, draw, worst))
    overall = [
        [
            title,
            score(name, found.measures[name]),
            " to ".join(score(name, end) for end in found.intervals[name]),
        ]
        for name, title in _MEASURES.items()
        if not np.isnan(found.measures[name])
    ]
    by_class = [
        [
            str(row.Index),
            f"{row.support:,.0f}",
            f"{row.tp_rate:.1%}",
            f"{1 - row.fp_rate:.1%}",
            f"{row.precision:.1%}",
            f"{row.f_measure:.3f}",
            score("auc", row.auc),
        ]
        for row in per_class[per_class["support"] > 0].itertuples()
    ]
    tables = [
        Table("All classes.", ["Measure", "Held out", "95% interval"], overall),
        Table(
            "Each class against the rest.",
            ["Class", "Samples", "Sensitivity", "Specificity", "Precision", "F", "AUC"],
            by_class,
        ),
    ]
    return Section("Held-out performance", plots=plots, tables=tables)


def permutation(run: Run) -> Section | None:
    if (found := run.permutation) is None:
        return None
    caption = "The whole analysis repeated on shuffled labels, against the true ones."
    plots = [Plot("null", caption, partial(ensemble_plots.plot_null, found))]
    if hasattr(run.model, "test_accuracy_") and found.metric == "accuracy":
        draw = partial(ensemble_plots.plot_null_and_members, found, run.model)
        plots.append(
            Plot("null_and_members", "Single members on the true labels, beside the shuffles.", draw)
        )
    header = [name.replace("_", " ").capitalize() for name in found.five_numbers]
    summary = [score(found.metric, value) for value in found.five_numbers.values()]
    return Section(
        "Permutation test", plots=plots, tables=[Table("Scores on shuffled labels.", header, [summary], 0)]
    )


def selection(run: Run) -> Section | None:
    if (found := run.selection) is None:
        return None
    often = selection_plots.most_chosen(found)["feature"]
    plots = [
        Plot.of_rows(
            "stability",
            "The features chosen most often on resamples.",
            partial(selection_plots.plot_stability, found),
            often,
        ),
        Plot(
            "panels",
            "Accuracy by panel size, with one standard error. Each fold made its own ranking.",
            partial(selection_plots.plot_panels, found),
        ),
    ]
    chosen = found.features[found.features["chosen"]]
    rows = [[str(row.feature), f"{row.frequency:.0%}"] for row in chosen.head(100).itertuples()]
    table = Table(
        f"Chosen on all samples, best first.{first_of(100, len(chosen))}",
        ["Feature", "Resamples that chose it"],
        rows,
    )
    return Section("Selected features", plots=plots, tables=[table])


def importance(run: Run) -> Section | None:
    table = run.evaluation.importance if run.importance is None and run.evaluation else run.importance
    if table is None or table.empty:
        return None
    top = table.head(MOST_FEATURES)
    caption = (
        "What the model loses on held-out samples when a feature is shuffled, with the standard deviation "
        "over folds. Correlated features share their importance."
    )
    rows = [
        [str(row.column), f"{row.importance:.2%}", f"{row.stability:.0%}"]
        for row in top.head(10).itertuples()
    ]
    return Section(
        "Feature importance",
        plots=[
            Plot.of_rows(
                "importance", caption, partial(selection_plots.plot_importance, table), top["column"]
            )
        ],
        tables=[
            Table(
                "Stability is the share of folds that shortlisted the feature.",
                ["Feature", "Importance", "Stability"],
                rows,
            )
        ],
    )


def hardest_samples(run: Run) -> Section | None:
    by_members = hasattr(run.model, "test_accuracy_") and not (run.evaluation and run.evaluation.is_test_set)
    if (source := run.model if by_members else run.evaluation) is None:
        return None
    if (table := source.hardest_samples()).empty:
        return None
    rows = [
        [
            str(row.id),
            str(row.true),
            str(row.mistaken_for),
            f"{row.share_wrong * row.times_held_out:.0f} of {row.times_held_out}",
        ]
        for row in table.head(_MOST_ROWS).itertuples()
    ]
    caption = f"Check these for a wrong label or a bad measurement.{first_of(_MOST_ROWS, len(table))}"
    header = ["Sample", "Class", "Mistaken for", "Wrong when held out"]
    return Section("Samples most often wrong", tables=[Table(caption, header, rows, 3)])


def data(run: Run) -> Section:
    section = Section("The data", items=list(run.data.notes))
    # With an evaluation, the classes have been listed already.
    if (counts := class_counts(run)) and (run.evaluation is None or run.evaluation.is_test_set):
        rows = [[label, f"{size:,}"] for label, size in counts.items()]
        section.tables.append(Table("Samples to learn from.", ["Class", "Samples"], rows))
    return section


SECTIONS: list[Callable[[Run], Section | None]] = [
    comparison,
    performance,
    permutation,
    selection,
    members,
    leaderboard,
    importance,
    search,
    tree,
    filters,
    hardest_samples,
    data,
]
