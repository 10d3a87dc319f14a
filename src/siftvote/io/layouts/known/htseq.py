"""htseq-count's output for one sample. It has no header, may have attributes, and ends in its own totals."""

from siftvote.io.layouts.named import Layout

COUNTS = Layout(
    "HTSeq's counts",
    opening=rb"[^\t\n]+(\t[^\t\n]*){0,9}\t[\d.]+(?=\r?\n)(?s:.*)\n(__)?no_feature\t+\d+\r?(\n|$)",
    per_file=("gene", "count"),
    dropped={"gene": "no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"},  # Up to 0.5.4.
    values="counts",
)
