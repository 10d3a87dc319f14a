"""Olink's NPX files. The control assays watch the run, and measure nothing in the sample."""

from siftvote.io.layouts.named import Layout

_CONTROLS = {"AssayType": ".+_ctrl", "Assay": "(Inc|Det|Ext|Amp)\\w* (Ctrl|control).*"}

LONG = Layout(
    "Olink's NPX data",
    signs=("OlinkID", "SampleID", "NPX"),
    samples_in="rows",
    long=(("SampleID",), ("OlinkID",), ("NPX",)),
    dropped=_CONTROLS,
    values="log2",
)
WIDE = Layout(
    "Olink's NPX data",
    signs=("Assay",),
    second_row="Uniprot ID|OlinkID",
    samples_in="rows",
    also="OlinkID",
    row_labels=r"Panel|Assay|Uniprot ID|OlinkID|.*\bLOD|Missing Data freq.|Normalization|Assay warning",
    id="Assay",
    about="Plate ID.*|QC (Warning|Deviation).*",
    dropped=_CONTROLS,
    values="log2",
)
