"""A GEO series matrix. That of a sequencing study has no table, and serves as the sample sheet."""

from siftvote.io.layouts.named import Layout, without

SERIES = Layout(
    "a GEO series matrix",
    signs=("ID_REF",),
    also="!Sample_.*",
    opening=rb'(?i)\s*"?!series_',
    table_text=without(rb'(?i)(?<![^\r\n])"?!series_[^\r\n]*'),
)
