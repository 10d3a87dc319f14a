"""Spectronaut's reports. A heading's prefix is its level: R for the run, PG for the protein group."""

from siftvote.io.layouts.named import Layout

REPORT = Layout(
    "a Spectronaut report",
    signs=("R.FileName", "PG.Quantity"),
    samples_in="rows",
    long=(("R.FileName",), ("PG.ProteinGroups", "PG.ProteinAccessions", "PG.Genes"), ("PG.Quantity",)),
    dropped={"EG.IsDecoy": "True"},
    values="amounts",
)
PIVOT = Layout(
    "a Spectronaut pivot report",
    signs=("PG.(ProteinGroups|ProteinAccessions|Genes)",),
    blocks={"pg quantity": r"(?:\[\d+\] )?(.+).PG.Quantity"},
    values="amounts",
)
