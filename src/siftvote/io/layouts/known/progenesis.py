"""Progenesis QI's compound measurements. One row above the header names blocks, and one the conditions."""

from siftvote.io.layouts.named import Layout

COMPOUNDS = Layout(
    "Progenesis QI's measurements",
    signs=("Compound", "m/z", r"Retention time \(min\)"),
    about=r"Neutral mass.*|Charge|Chromatographic peak width.*|Identifications|Isotope Distribution",
    values="amounts",
)
