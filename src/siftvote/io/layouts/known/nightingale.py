"""Nightingale Health's workbook of results. The columns before the samples' ids are quality flags."""

from siftvote.io.layouts.named import Layout

RESULTS = Layout(
    "a Nightingale workbook",
    signs=("Sample ?id",),
    samples_in="rows",
    also="Success %",
    row_labels="Unit|Success %|(Sub)?group",
    id="Sample ?id",
    sheets="Results",
    values="amounts",
)
