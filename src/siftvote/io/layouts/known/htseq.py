"""htseq-count's output for one sample: two columns with no header, which end in its own totals."""

from siftvote.io.layouts.named import Layout

COUNTS = Layout(
    "HTSeq's counts",
    opening=rb"[^\t\n]+\t\d+\r?\n(?s:.*)\n__no_feature\t",
    per_file=("gene", "count"),
    values="counts",
)
