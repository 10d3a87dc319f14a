"""A selection's stability, and accuracy by the number of features."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from siftvote.core.text import count, listing
from siftvote.estimators.parts import describe
from siftvote.report import selection_plots
from siftvote.report.section import PageTable, Plot, Section, first_of
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.report.run import Run
    from siftvote.validation.stability import Stability


def _answer(found: Stability, run: Run) -> list[str]:
    panels = found.panels.set_index("panel")
    margin = 1.96 * panels.loc["chosen", "standard_error"]
    largest = max(run.data.class_counts.values(), default=0) / len(run.data)
    agreement = (
        "mostly agree"
        if found.index >= 0.75
        else "agree in part"
        if found.index >= 0.4
        else "largely disagree"
    )
    return [
        f"{len(found.chosen):,} of {count(len(found.features), 'feature')} chosen: {listing(found.chosen)}.",
        f"Selecting inside each fold gives a held-out accuracy of {found.accuracy:.1%} (about "
        f"{max(found.accuracy - margin, 0):.1%} to {min(found.accuracy + margin, 1):.1%}), against "
        f"{panels.loc['all', 'accuracy']:.1%} with all features and a baseline of {largest:.1%}.",
        f"The choices on {found.n_resamples} resamples {agreement}: the stability index is "
        f"{found.index:.2f}, where 1 is full agreement and 0 is chance.",
        f"The shortest panel about as good as the best has {count(found.suggested_size, 'feature')}.",
    ]


@view("Stability", 35, ["selected_features.csv", "feature_stability.csv", "panel_accuracy.csv"])
def selection(found: Stability, run: Run) -> Section:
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
    table = PageTable(
        f"Chosen on all samples, best first.{first_of(100, len(chosen))}",
        ["Feature", "Resamples that chose it"],
        rows,
    )
    shown = (
        chosen[["feature", "frequency"]],
        found.panels[["panel", "n_features", "accuracy", "balanced_accuracy"]],
    )
    return Section(
        "Selected features",
        plots=plots,
        tables=[table],
        answer=_answer(found, run),
        printed=[line for one in shown for line in ("", one.round(3).to_string(index=False, max_rows=50))],
        methods=[
            f"Features were selected by {describe(found.selector)}. The selection was repeated inside each "
            f"cross-validation fold to measure accuracy, and on {found.n_resamples} resamples of two thirds "
            "of the data to measure stability, by the index of Nogueira, Sechidis and Brown."
        ],
        summary={
            "selected_features": found.chosen,
            "stability_index": found.index,
            "suggested_size": found.suggested_size,
            "accuracy": found.accuracy,
            "balanced_accuracy": found.balanced_accuracy,
            "panels": found.panels.to_dict("records"),
        },
        files={
            "selected_features.csv": pd.DataFrame({"feature": found.chosen}),
            "feature_stability.csv": found.features,
            "panel_accuracy.csv": found.panels,
        },
    )
