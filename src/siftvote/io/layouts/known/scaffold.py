"""Scaffold's report of samples, which ends in a line of its own."""

from siftvote.io.layouts.named import Layout

SAMPLES = Layout(
    "a Scaffold report",
    signs=("Accession.Number", "Molecular.Weight", "Protein.Grouping.Ambiguity"),
    about="#|Molecular.Weight|Quantitative.Variance",
    dropped={"#": "END OF FILE"},
)
