"""A numeric target: its held-out estimates, the samples to check, and the blend."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.notices import setting
from siftvote.core.text import capitalised, count, listing
from siftvote.report.canvas import BLUE, GREY
from siftvote.report.evaluation_plots import plot_predicted
from siftvote.report.section import PageTable, Plot, Section, first_of
from siftvote.report.views import view
from siftvote.report.views.performance import measured

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from siftvote.ensembles.numeric.ensemble import SVMEnsembleRegressor
    from siftvote.outcomes.classes.evaluation import ClassEvaluation
    from siftvote.outcomes.numeric.evaluation import NumberEvaluation
    from siftvote.report.run import Run

_MOST_ROWS, _MOST_POINTS = 15, 2000


def _plot_residuals(found: NumberEvaluation, ax: Axes) -> None:
    shown = found.held_out.take(np.arange(0, n := len(found.held_out.rows), 1 + n // _MOST_POINTS))
    ax.plot(shown.predicted, shown.residuals, "o", color=BLUE, alpha=0.4, markersize=3, mew=0)
    ax.axhline(0, color=GREY, linestyle=":", linewidth=1)
    ax.set(xlabel="Held-out prediction", ylabel="Predicted less measured")
    ax.locator_params(nbins=5)


@view("NumberEvaluation", "performance")
def estimates(found: NumberEvaluation, run: Run) -> Section | None:
    if found is not run.evaluation:
        return None
    section = measured(found, run)
    section.plots = [
        Plot("predicted", "Held-out predictions. The diagonal is ideal.", partial(plot_predicted, found)),
        Plot("residuals", "Held-out errors. A bend shows what is missed.", partial(_plot_residuals, found)),
    ]
    table = section.tables[0]
    table.caption += " RPD and RPIQ are the standard deviation and the interquartile range over RMSE."
    return section


@view("NumberEvaluation", "data", ["doubtful_references.csv"])
def doubtful_references(found: NumberEvaluation, run: Run) -> Section | None:
    if found is not run.evaluation:
        return None
    table = found.doubtful_references()
    names = table["id"].astype(str).tolist()
    section = Section(
        "Doubtful reference values",
        summary={"doubtful_references": names},
        files={"doubtful_references.csv": table},
    )
    if names:
        rows = [
            [str(name), *(f"{one:.4g}" for one in rest)]
            for name, *rest in table.head(_MOST_ROWS).itertuples(index=False)
        ]
        caption = f"Check these for a wrong value or a bad measurement.{first_of(_MOST_ROWS, len(names))}"
        section.tables = [PageTable(caption, ["Sample", "Measured", "Predicted", "Deviations off"], rows)]
        section.answer = [f"Check the reference value of {count(len(names), 'sample')}: {listing(names)}."]
    return section


@view("SVMEnsembleRegressor", "machinery", ["blend.csv"])
def blend(model: SVMEnsembleRegressor, run: Run) -> Section:
    used = model.blend_.query("share > 0").itertuples()
    rows = [[capitalised(one.preparation), one.model, f"{one.share:.0%}", f"{one.rmse:.3g}"] for one in used]
    caption = "Each member's error is at the penalty that suits it best, which flatters it a little."
    table = PageTable(caption, ["Preparation", "Model", "Share", "RMSE"], rows, 2)
    return Section("The blend", tables=[table], files={"blend.csv": model.blend_})


@view("ClassEvaluation", "performance")
def other_readings(found: ClassEvaluation, run: Run) -> Section | None:
    """Numbered classes whose errors fall on their neighbours, more than the calls' shares explain."""
    numbers = pd.to_numeric(pd.Series(found.classes), errors="coerce")
    if found is not run.evaluation or found.outcome.name != "classes" or len(numbers) < 3 or numbers.hasnans:
        return None
    places, counts = numbers.rank().to_numpy(), found.confusion_matrix.to_numpy()
    steps = np.abs(places[:, None] - places)
    wrong, chances = counts * (steps > 0), counts.sum(axis=0) * (steps > 0) + 1e-12
    means, squares = ((chances * steps**power).sum(axis=1) / chances.sum(axis=1) for power in (1, 2))
    if wrong.sum(axis=1) @ means - (wrong * steps).sum() <= 2 * np.sqrt(
        wrong.sum(axis=1) @ np.abs(squares - means**2)
    ):
        return None
    offers = f"set {setting(ordinal=str(run.data.target))}, or for a measurement `numeric_target=True`"
    return Section(answer=[f"Errors fall along the classes' order. If they have one, {offers}."], n_opening=0)
