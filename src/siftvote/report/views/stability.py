"""A selection's stability, and accuracy by the number of features."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from siftvote.core.text import count
from siftvote.report import selection_plots
from siftvote.report.section import Plot, Section
from siftvote.report.views import view
from siftvote.report.views.panel import is_supported

if TYPE_CHECKING:
    from siftvote.report.run import Run
    from siftvote.validation.stability import Stability


def _answer(found: Stability, size: int, has_rule: bool) -> list[str]:
    everything, measures = found.panels.iloc[-1], found.evaluation.applying
    stated = [measures[name] for name in found.evaluation.by_group if name in everything]
    figures = ", ".join(f"{one.title} {one.format(everything[one.name])}" for one in stated)
    agreement = (
        "mostly agree"
        if found.index >= 0.75
        else "agree in part"
        if found.index >= 0.4
        else "largely disagree"
    )
    return [
        f"Each fold chose its own panel. All features together give {figures}."
        + " Sizes are compared without the threshold, by the most probable class." * has_rule,
        f"The choices on {found.n_resamples} resamples {agreement}: the stability index is "
        f"{found.index:.2f}, where 1 is full agreement and 0 is chance.",
        *[f"Over the folds, the shortest panel about as good as the best has {count(size, 'feature')}."]
        * bool(size),
    ]


@view("Stability", "features", ["feature_stability.csv", "panel_accuracy.csv"])
def stability(found: Stability, run: Run) -> Section:
    plots = [
        Plot.of_rows(
            "stability",
            "The features chosen most often on resamples.",
            partial(selection_plots.plot_stability, found),
            selection_plots.most_chosen(found)["feature"],
        ),
        Plot(
            "panels",
            "The held-out figure by panel size, with one standard error. Each fold made its own ranking.",
            partial(selection_plots.plot_panels, found),
        ),
    ]
    shown = (
        found.features.loc[found.features["chosen"], ["feature", "frequency"]],
        found.panels.loc[:, ~found.panels.columns.str.endswith("standard_error")],
    )
    size = found.suggested_size if is_supported(run) else 0
    return Section(
        "Stability and size",
        plots=plots,
        answer=_answer(found, size, bool(run.data.class_counts) and "scores" in found.evaluation.stages),
        printed=[line for one in shown for line in ("", one.round(3).to_string(index=False, max_rows=50))],
        methods=[
            f"The selection was repeated inside each fold, and on {found.n_resamples} resamples of two "
            "thirds of the data to measure its stability by the index of Nogueira, Sechidis and Brown."
        ],
        summary={
            "stability_index": found.index,
            "suggested_size": size,
            "panels": found.panels.to_dict("records"),
        },
        files={"feature_stability.csv": found.features, "panel_accuracy.csv": found.panels},
    )
