"""Progenesis QI's compounds or peptides. One row above the header names blocks, and one the conditions."""

from siftvote.io.layouts.named import Layout

COMPOUNDS = Layout(
    "Progenesis QI's measurements",
    signs=("Compound|Sequence", "m/z", r"Retention time \(min\)"),
    about=r"Neutral mass.*|Charge|Chromatographic peak width.*|Identifications|Isotope Distribution"
    r"|#|Measured mass|Mass error.*|Score|Max fold change|Anova.*|M(ax|in)imum CV.*",
    values="amounts",
)
