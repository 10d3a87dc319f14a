"""Proteome Discoverer's table of proteins, with its usual or its R-friendly headings."""

from siftvote.io.layouts.named import Layout

PROTEINS = Layout(
    "Proteome Discoverer's proteins",
    signs=("Accession", "(#|Number of) PSMs"),
    blocks={
        "abundances normalized": r"Abundances \(?Normalized\)?:? (.+)",
        "abundance": "Abundance:? (?!Ratio)(.+)",
        "abundances scaled": r"Abundances \(?Scaled\)?:? (.+)",
    },
    dropped={"Contaminant": "True"},
    values="amounts",
)
