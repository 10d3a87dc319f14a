"""A matrix of Perseus, whose headings mark the numeric, categorical and text columns that are no samples."""

from siftvote.io.layouts.named import Layout

MATRIX = Layout(
    "a Perseus matrix",
    signs=("(?-i:T): .+",),
    about="[NCTM]: .+",
    dropped={"C: (Reverse|Potential contaminant|Only identified by site)": r"\+"},
)
