"""Several layers: each alone, all together, what each adds, and each one's markers."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from siftvote.core.text import capitalised
from siftvote.report.section import PageTable, Section
from siftvote.report.views import all_views, view

if TYPE_CHECKING:
    from siftvote.design.findings import ByLayer, LayerMarkers
    from siftvote.report.run import Run


@view("ByLayer", "checks", ["layers.csv"])
def layers(found: ByLayer, run: Run) -> Section:
    table, shown, title = found.table, found.measure.format, found.measure.title
    rows = [
        [
            row.layer,
            f"{row.n_samples:,}",
            f"{row.n_features:,}",
            f"{shown(row.alone)} ({shown(row.alone_low)} to {shown(row.alone_high)})",
            f"{row.adds:+.3f} ({row.adds_low:+.3f} to {row.adds_high:+.3f})",
        ]
        for row in table.itertuples()
    ]
    alone = ", ".join(f"{shown(row.alone)} for {row.layer!r}" for row in table.itertuples())
    adding = " and ".join(map(repr, table["layer"][table["adds_low"] > 0]))
    verdict = f"Leaving out {adding} loses more than chance explains." if adding else ""
    bare = ", still without the covariates," * bool(run.data.reading.covariates)
    caption = (
        f"{capitalised(title)}, with 95% intervals, on the samples that have the layer. What a layer adds is "
        "the fall when it is left out and the others are weighed anew."
    )
    return Section(
        "The layers",
        tables=[PageTable(caption, ["Layer", "Samples", "Features", "Alone", "Adds to the others"], rows)],
        answer=[
            f"With each layer alone, {title} is {alone}; with all together{bare} it is "
            f"{shown(found.together)}. " + (verdict or "No one layer is shown to add to the others.")
        ],
        methods=["Each layer was measured alone and left out, on the same folds, with paired intervals."],
        summary={"layers": {row.pop("layer"): row for row in table.to_dict("records")}},
        files={"layers.csv": table},
    )


@view("LayerMarkers", "features", ["markers.csv"])
def layer_markers(found: LayerMarkers, run: Run) -> Section:
    """Each layer's own section, in one."""
    own = {
        name: next(filter(None, (one.show(markers, run) for one in all_views() if one.suits(markers))))
        for name, markers in found.markers.items()
    }
    return Section(
        "Markers",
        plots=[
            replace(plot, name=f"{plot.name}_{number}", caption=f"{name}. {plot.caption}")
            for number, (name, one) in enumerate(own.items(), 1)
            for plot in one.plots
        ],
        tables=[
            replace(table, caption=f"{name}. {table.caption}")
            for name, one in own.items()
            for table in one.tables
        ],
        answer=[f"{name}: {line}" for name, one in own.items() for line in one.answer],
        n_opening=0,
        methods=[
            "The false discovery rate was controlled within each layer.",
            *next(iter(own.values())).methods,
        ],
        summary={"confirmed_features": found.confirmed},
        files={"markers.csv": found.table},
    )
