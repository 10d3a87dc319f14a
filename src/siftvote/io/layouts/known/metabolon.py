"""Metabolon's workbooks. The unscaled sheet is read, as the others are scaled and filled over all samples."""

from siftvote.io.layouts.named import Layout

OLDER = Layout(
    "a Metabolon workbook",
    signs=("COMP.ID|BIOCHEMICAL", "PLATFORM|(SUPER.)?PATHWAY"),
    also="SAMPLE.NAME|CLIENT.IDENTIFIER",
    header_label=r"(.+?)\s+HMDB.*",
    sheets="OrigScale",
    values="amounts",
)
NEWER = Layout(
    "a Metabolon workbook",
    signs=("PARENT_SAMPLE_NAME",),
    unless="CLIENT_.*",  # The sheet that describes the samples.
    samples_in="rows",
    id="PARENT_SAMPLE_NAME",
    sheets="Peak Area Data",
    values="amounts",
)
LIPIDS = Layout(
    "Metabolon's complex lipid panel",
    signs=("Name", "Group Units"),
    also="CLIENT.IDENTIFIER",
    header_label="(Group) Units",
    sheets="Species Concentrations",
    values="amounts",
)
