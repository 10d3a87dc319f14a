"""Which features differ between the classes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.text import capitalised, count, listing
from siftvote.data.value_kinds import COMPOSITIONS
from siftvote.markers.finding import FALSE_DISCOVERY_RATE, LOG_DIFFERENCE, LOG_FOLD, SHARES, Markers
from siftvote.report import marker_plots
from siftvote.report.canvas import essence
from siftvote.report.marker_plots import LONGEST_KEY, MAPPED_MARKERS, TOP_MARKERS, key_names, marker_names
from siftvote.report.section import PageTable, Plot, Section, first_of, room_for
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.report.run import Run

RATE = f"a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}"
_UNITS = {
    "samples": "",
    "subjects": ", on each subject's mean",
    "pairs": ", within subjects",
}


def marker_header(table: pd.DataFrame) -> list[str]:
    if "higher_in" in table:
        return ["Higher in", "Effect", "AUC", "q"]
    return [capitalised(name.replace("_", " ").replace(" sd", " SD")) for name in table.columns[1:4]] + ["q"]


def marker_cells(table: pd.DataFrame) -> list[list[str]]:
    """For rows of markers.csv. Without classes, they are its first three columns after the feature, and q."""
    if "higher_in" not in table:
        shown = table.iloc[:, 1:4].assign(q=table["q"])
        return shown.map(lambda cell: cell if isinstance(cell, str) else f"{cell:.3g}").to_numpy().tolist()

    def effect(size: float, kind: str) -> str:
        units = {LOG_DIFFERENCE: "in logs", SHARES: "in share"}.get(kind, "SD")
        return f"{2**size:.3g}-fold" if kind == LOG_FOLD else f"{size:.2f} {units}"

    return [
        ["", "", "", ""]
        if pd.isna(row.higher_in)
        else [
            f"{row.higher_in} than {row.lower_in}",
            effect(abs(row.effect), row.effect_kind),
            f"{row.auc:.3f}",
            f"{row.q:.2g}",
        ]
        for row in table.itertuples()
    ]


def _adjusted(found: Markers) -> str:
    return _UNITS[found.unit] + f", adjusted for {listing(found.adjusted_for)}" * bool(found.adjusted_for)


def _answer(found: Markers) -> str:
    if not found.is_testable:
        return "No feature could be tested: all are constant, or the design alone gives the target away."
    if not (confirmed := found.confirmed):
        return f"No single feature is confirmed {found.relation}, at {RATE}{_adjusted(found)}."
    return (
        f"At {RATE}{_adjusted(found)}, {len(confirmed):,} of {count(len(found.table), 'feature')} "
        f"{'is' if len(confirmed) == 1 else 'are'} confirmed {found.relation}: "
        f"{listing(map(essence, confirmed), 3)}."
    )


def _methods(found: Markers, run: Run) -> str:
    n_logged = np.isfinite(found.tested.offsets[found.terms]).sum()
    n_rows = len(found.codes)
    tested = found.tested
    logs = f" ({n_logged:,} of them after a log)" * bool(n_logged)
    sizes = " Samples were first brought to one size and depth." * (tested.kind in COMPOSITIONS)
    blanks = " Features with non-detects were also tested with those as low values." * bool(
        np.isfinite(tested.fills).any()
    )
    sample = f", in a sample of {n_rows:,} rows" * (n_rows < (run.data.roles.weight is None) * len(run.data))
    categories = " Each category of a nominal feature was tested, and Simes's rule gave one p-value."
    by_class = (
        " They were allowed to differ by class. Where classes were unequal and a feature was far from "
        "normal, a likelihood-ratio test had to agree."
    ) * ("higher_in" in found.table)
    return (
        f"Each feature{logs} was tested by {found.test_words}{_adjusted(found)}{sample}.{sizes} "
        f"Variances were moderated by empirical Bayes where features were alike.{by_class}{blanks}"
        f"{categories * ('category' in found.table)} False discovery rates are Benjamini and Hochberg's."
    )


def _plots(found: Markers) -> list[Plot]:
    key, top = 0.45 + room_for(key_names(found)), marker_names(found.table.head(TOP_MARKERS))
    height = max(1.2, len(top) * max(0.27, 0.08 * len(key_names(found))))
    has_unit = marker_plots.volcano_unit(found) is not None
    mapped = marker_names(found.table.head(MAPPED_MARKERS))
    is_mapped = len(found.table) / 2 > MAPPED_MARKERS >= len(found.classes) and bool(found.confirmed)
    caption = "The top features in each sample, not adjusted. Having been picked flatters their pattern."
    draw, below = partial(marker_plots.plot_heat_map, found), room_for(found.classes, LONGEST_KEY)
    below = below if len(found.classes) > 2 else 0.3
    heat_map = replace(Plot.of_rows("heat_map", caption, draw, mapped), width=3.4, right=0.8, bottom=below)
    plots = [
        Plot(
            "volcano",
            f"Each feature's effect{' and p-value' * has_unit}. Those in colour pass {RATE}.",
            partial(marker_plots.plot_volcano, found),
            bottom=0.65,
            left=0.6 if has_unit else 0.8,
            right=0.3,
            is_spare=not has_unit,
        ),
        replace(heat_map, is_spare=not is_mapped),
        Plot(
            "markers",
            "The top features by class, with each class's mean. Values are as tested, but not adjusted.",
            partial(marker_plots.plot_markers, found),
            height=height,
            left=room_for(top),
            right=key,
            is_spare=is_mapped,
        ),
    ]
    if found.axis is not None:
        caption = "The classes' mean spectra. Confirmed bands are shaded, and the strongest are darker."
        plots.append(
            Plot(
                "spectra",
                caption,
                partial(marker_plots.plot_spectra, found),
                5.5,
                1.5,
                bottom=1.8,
                left=0.9,
                right=key,
            )
        )
    return plots


@view("Markers", "features", ["markers.csv"])
def markers(found: Markers, run: Run) -> Section:
    named, reading = found, run.data.reading
    if reading.variable_labels:
        named = replace(found, table=found.table.assign(feature=found.table["feature"].map(reading.label)))
    section = Section(
        "Markers",
        answer=[_answer(named)],
        methods=[_methods(found, run)],
        summary={"confirmed_features": found.confirmed},
        files={"markers.csv": found.table},
    )
    if found.is_testable:
        top = named.table.head(TOP_MARKERS)
        rows = [[name, *cells] for name, cells in zip(marker_names(top), marker_cells(top), strict=True)]
        caption = (
            "Each feature on its own, on all samples. The figures of those that came first are "
            f"flattered by that.{first_of(len(top), len(found.table))}"
        )
        section.plots = _plots(named)
        section.tables = [PageTable(caption, ["Feature", *marker_header(top)], rows, 2)]
    return section
