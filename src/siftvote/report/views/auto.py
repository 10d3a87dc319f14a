"""The race behind the recipe `auto`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from siftvote.core.text import as_json
from siftvote.report.section import PageTable, Section, first_of
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.recipes.auto.estimator import Auto
    from siftvote.report.run import Run


_MOST_CANDIDATES = 25
_STOPPED = (
    "The machine was too slow or busy for the time budget, so the clock cut the search short. The seed may "
    "not repeat this model, but plan.json does."
)


@view("Auto", "machinery", ["plan.json", "leaderboard.csv"])
def race(model: Auto, run: Run) -> Section:
    table = model.leaderboard_
    rows = [
        [
            row.candidate,
            row.outcome,
            f"{row.weight:.0%}",
            str(row.folds),
            "" if np.isnan(row.brier) else f"{row.brier:.3f}",
        ]
        for row in table.head(_MOST_CANDIDATES).itertuples()
    ]
    caption = "A lower Brier score is better. These scores chose the blend, so none is one to report."
    header = ["Candidate", "Outcome", "Weight", "Folds", "Brier score"]
    return Section(
        "The race",
        tables=[PageTable(caption + first_of(_MOST_CANDIDATES, len(table)), header, rows, 2)],
        answer=[model.explain()],
        cautions=[_STOPPED] if model.stopped_by_clock_ else [],
        summary={"plan": model.plan_, "stopped_by_clock": model.stopped_by_clock_},
        files={"plan.json": as_json(model.plan_), "leaderboard.csv": table},
    )
