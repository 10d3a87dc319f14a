"""DIA-NN's main report, and its matrices of protein groups, genes and precursors."""

from siftvote.io.layouts.named import Layout

REPORT = Layout(
    "DIA-NN's main report",
    signs=("Precursor.Id", "Protein.Group", "Run|File.Name"),
    samples_in="rows",
    long=(("Run", "File.Name"), ("Protein.Group",), ("PG.MaxLFQ", "PG.Normalised", "PG.Quantity")),
    dropped={"Decoy": "1"},
    values="amounts",
)
MATRIX = Layout(
    "a DIA-NN matrix",
    signs=("Protein.Group", "First.Protein.Description"),
    about=r"N.(Proteotypic.)?Sequences|Proteotypic|Precursor.Charge",
    values="amounts",
)
