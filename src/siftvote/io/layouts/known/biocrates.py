"""Biocrates' MetIDQ and WebIDQ exports, with a colour legend beside the rows that describe metabolites."""

from dataclasses import replace

from siftvote.io.layouts.named import Layout

KIT = Layout(
    "a Biocrates export",
    signs=("Plate Bar Code",),
    samples_in="rows",
    id="Sample Identification|Sample Bar Code",
    about="(Plate|Sample|Well|Run|Injection|Measurement) .+|OP|Org. Info|Material|Species|.+ Status",
    blank="-?(∞|Infinity)",
    values="amounts",
    next_table="#MetIDQ.*",  # The same wells again, with their intensities, areas or retention times.
)
WITH_LIMITS = replace(KIT, also="Class", row_labels=r"Class|Bio ID|(LOD|[LU]LOQ|OP)\b.*")
