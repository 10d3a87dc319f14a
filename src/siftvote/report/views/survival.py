"""Times to an event: the risk groups' curves, and calibration at the horizon."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from siftvote.core.text import capitalised
from siftvote.report.section import PageTable, Plot, Section
from siftvote.report.survival_plots import plot_horizon, plot_survival
from siftvote.report.views import view
from siftvote.report.views.performance import measured

if TYPE_CHECKING:
    from siftvote.outcomes.survival.evaluation import SurvivalEvaluation
    from siftvote.report.run import Run

_METHODS = (
    "Concordance is Harrell's, among pairs that were held out together. The measures at the horizon of {:g} "
    "were weighted by the inverse chance of being followed that long. The baseline hazard, and the thirds of "
    "risk that make the groups, were learnt from cross-validated risks of the training rows. Competing risks "
    "and covariates that change over time were not modelled."
)


@view("SurvivalEvaluation", "performance", ["survival_curves.csv", "risk_groups.csv", "calibration.csv"])
def forecasts(found: SurvivalEvaluation, run: Run) -> Section | None:
    if found is not run.evaluation:
        return None
    section, held_out = measured(found, run), found.held_out
    if not held_out.probabilities.size:
        return section
    groups, by = found.risk_groups, f"by the horizon of {held_out.horizon:g}"
    caption = "Kaplan-Meier curves of held-out risk groups, with 95% bands. The dotted line is the horizon."
    section.plots = [Plot("survival", caption, partial(plot_survival, found), 3.4, bottom=1.05, left=0.85)]
    section.methods = [_METHODS.format(held_out.horizon)]
    section.summary = {"horizon": held_out.horizon, "risk_groups": groups.to_dict("records")}
    section.files = {"survival_curves.csv": found.curves, "risk_groups.csv": groups}
    if not held_out.reaches_horizon():
        section.cautions = [f"These samples show no event, or no survivor, {by}. Set another `horizon`."]
        return section
    shares = ", ".join(f"{row.observed:.0%} at {row.risk_group} risk" for row in groups.itertuples())
    section.answer = [f"{capitalised(by)} in {run.data.reading.time!r}, the event had come to {shares}."]
    rows = [
        [name, f"{n:,.0f}", f"{n_events:,.0f}", f"{expected:.1%}", "{:.1%} ({:.1%} to {:.1%})".format(*seen)]
        for name, n, n_events, expected, *seen in groups.itertuples(index=False)
    ]
    header = ["Risk", "Samples", "All events", "Predicted", "Observed (95% interval)"]
    section.tables.append(PageTable(f"The risk groups, and their share of events {by}.", header, rows))
    caption = f"Calibration {by}, with 95% intervals. Reliable chances lie on the diagonal."
    section.plots.append(Plot("calibration", caption, partial(plot_horizon, found)))
    section.files["calibration.csv"] = found.calibration
    return section
