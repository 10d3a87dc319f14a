"""How a test set differs from the training samples."""

from __future__ import annotations

from typing import TYPE_CHECKING

from siftvote.core.text import count, listing
from siftvote.report.section import PageTable, Section, first_of
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.checks.shift import Shift
    from siftvote.report.run import Run

_MOST_COLUMNS = 8


@view("Shift", "checks", ["shift.csv"])
def shift(found: Shift, run: Run) -> Section:
    n_rows, n_odd = len(found.unfamiliar), int(found.unfamiliar.sum())
    lines = [f"{n_odd:,} of {count(n_rows, 'test sample')} are unfamiliar, where up to 5% is usual."]
    section = Section("Shift between the training and test samples", text=lines, cautions=[*found.faults])
    section.summary["shift"] = summary = {"n_unfamiliar": n_odd, "unfamiliar_share": n_odd / n_rows}
    if found.columns is not None and len(found.columns):
        outside = found.columns[found.columns["outside"]]
        names = f": {listing(outside['feature'], 3)}" if len(outside) else ""
        lines.append(
            f"In {len(outside):,} of {count(len(found.columns), 'numeric feature')} the test median is "
            f"outside the training range{names}."
        )
        summary["n_features_outside"] = len(outside)
        section.files["shift.csv"] = found.columns
        rows = [
            [
                str(row.feature),
                f"{row.training_lowest:.4g} to {row.training_highest:.4g}",
                f"{row.test_median:.4g}",
            ]
            for row in outside.head(_MOST_COLUMNS).itertuples()
        ]
        caption = f"The features that moved out of range.{first_of(_MOST_COLUMNS, len(outside))}"
        section.tables += [PageTable(caption, ["Feature", "Training range", "Test median"], rows)] * bool(
            rows
        )
    if found.is_plain:
        advice = (
            "Errors may come from that shift, so check the units and preparation before the labels. For "
            "another site or instrument, adapt the model to some of its samples with siftvote adapt."
        )
        section.cautions.append(
            " ".join(["The test samples are shifted from the training samples.", *lines, advice])
        )
    return section
