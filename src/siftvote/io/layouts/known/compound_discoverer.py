"""Compound Discoverer's table of compounds, with its usual or its R-friendly headings."""

from siftvote.io.layouts.named import Layout

COMPOUNDS = Layout(
    "Compound Discoverer's compounds",
    signs=(r"RT (\[min\]|in min)", r"Calc\.? MW|Molecular Weight"),
    blocks={"norm area": r"Norm\.? Area:? (.+?)\.?raw \(?F\d+\)?", "area": r"Area:? (.+?)\.?raw \(?F\d+\)?"},
    values="amounts",
)
