"""Fluidigm BioMark's table of results, with a row for each chamber. The second name is the assay's."""

from siftvote.io.layouts.named import Layout

RESULTS = Layout(
    "Fluidigm BioMark's results",
    signs=("ID", "rConc", "Value", "Call"),
    samples_in="rows",
    long=(("Name",), ("Name (2)",), ("Value",)),
    blank="999",
    values="ct",
)
