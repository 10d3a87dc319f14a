"""A panel: its features, whether the data support it, and the substitutes for each."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from siftvote.core.text import count, listing
from siftvote.design.findings import LayerMarkers
from siftvote.estimators.parts import describe
from siftvote.markers.finding import Markers
from siftvote.markers.substitutes import substitutes
from siftvote.report.section import PageTable, Section, first_of
from siftvote.report.views import view
from siftvote.report.views.markers import RATE, marker_cells, marker_header

if TYPE_CHECKING:
    from siftvote.report.run import Run
    from siftvote.selection.panel.base import BasePanel
    from siftvote.validation.results import Evaluation

_MOST_ROWS = 50


def is_supported(run: Run) -> bool:
    found = run.result(Markers) or run.result(LayerMarkers)
    return found is not None and bool(found.confirmed)


def _beats_chance(found: Evaluation) -> bool:
    measure = found.metric(found.outcome.ranking_metric)
    return found.intervals[measure.name][0] > measure.of(found.held_out.baseline())


def _answer(panel: BasePanel, found: Markers | LayerMarkers, run: Run) -> list[str]:
    members, n_columns = panel.features_, len(panel.schema_.names)
    size = f"{len(members):,} of {count(len(found.table), 'feature')}"
    if not is_supported(run):
        beats_chance = run.evaluation is not None and _beats_chance(run.evaluation)
        advice = (
            "Held-out answers beat chance, so they may work together, but test them on new samples first."
            if beats_chance
            else "They may well be noise."
        )
        return [f"No feature passes {RATE}, so no panel is supported. The search kept {size}. {advice}"]
    confirmed = set(found.confirmed)
    doubted = [name for name in members if name not in confirmed]
    beside = panel.selected_features_[len(members) :]
    needs = f"New samples need only these{f' and {listing(beside)}' * bool(len(beside))}."
    if panel.needed_ is None:
        whole = "the whole of their layers" if len(panel.schema_.layers) > 1 else f"all {n_columns:,} columns"
        needs = f"The preparation works across features, so new samples still need {whole}."
    return [
        f"The panel has {size}: {listing(members, 10)}. {needs}",
        *[f"Not confirmed on their own: {listing(doubted, 10)}."] * bool(doubted),
        f"Its model is {describe(panel.learner_)}.",
    ]


@view("BasePanel", "result", ["selected_features.csv", "stand_ins.csv"])
def panel(panel: BasePanel, run: Run) -> Section | None:
    if (found := run.result(Markers) or run.result(LayerMarkers)) is None:
        return None
    members = panel.features_.tolist()
    by_layer = found.markers.values() if isinstance(found, LayerMarkers) else [found]
    others = pd.concat([substitutes(one, members, panel.check_columns(panel.schema_)[1]) for one in by_layer])
    by_member = others.groupby("feature")["stand_in"].agg(lambda names: listing(names, 3))
    shown = found.table.set_index("feature", drop=False).reindex(members[:_MOST_ROWS])
    rows = [
        [name, by_member.get(name, ""), *cells]
        for name, cells in zip(shown.index, marker_cells(shown), strict=True)
    ]
    caption = (
        "The features in the order of their choice, each with its own test. A substitute is a feature that "
        f"correlates closely with it.{first_of(_MOST_ROWS, len(members))}"
    )
    about = {
        "is_supported": is_supported(run),
        "method": panel.method_,
        "classifier": describe(panel.learner_),
        "needs_all_columns": panel.needed_ is None,
        "stand_ins": {name: others["stand_in"][others["feature"] == name].tolist() for name in members},
    }
    return Section(
        "The panel",
        [f"The features were chosen by {panel.method_}."],
        tables=[PageTable(caption, ["Feature", "Substitutes", *marker_header(shown)], rows, 3)],
        answer=_answer(panel, found, run),
        summary={"selected_features": members, "panel": about},
        files={"selected_features.csv": pd.DataFrame({"feature": members}), "stand_ins.csv": others},
    )
