"""MS-DIAL's alignment result. The rows above its header give each sample's class, type and order."""

from siftvote.io.layouts.named import Layout

ALIGNMENT = Layout(
    "an MS-DIAL alignment",
    signs=("Alignment.ID", "Average.Mz|Quant.mass"),
    about="Average|Stdev|Annotation.tag.*",
    values="amounts",
)
