"""htseq-count's output for one sample. It has no header, may have attributes, and ends in its own totals."""

from siftvote.io.layouts.named import Layout

COUNTS = Layout(
    "HTSeq's counts",
    opening=rb'[^\t,\r\n][^\r\n]{0,300}[\t,]"?\d[\d.eE+]*"?(?=[\r\n])'
    rb'(?s:.*)no_feature[\t,"]+\d[\d.eE+]*"?([\r\n]|$)',
    per_file=("gene", "count"),
    dropped={"gene": "no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"},  # Up to 0.5.4.
    values="counts",
)
