"""Biocrates' MetIDQ and WebIDQ exports, with a colour legend beside the rows that describe metabolites."""

from siftvote.io.layouts.named import Layout

CONCENTRATIONS = Layout(
    "a Biocrates export",
    signs=("Plate Bar Code",),
    samples_in="rows",
    also="Class",
    row_labels=r"Class|Bio ID|(LOD|[LU]LOQ|OP)\b.*",
    id="Sample Identification|Sample Bar Code",
    about=".+ Status",
    blank="-?(∞|Infinity)",
    values="amounts",
)
