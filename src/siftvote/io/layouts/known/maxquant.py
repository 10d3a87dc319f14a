"""MaxQuant's proteinGroups.txt."""

from siftvote.io.layouts.named import Layout

PROTEINS = Layout(
    "MaxQuant's protein groups",
    signs=(
        "Protein.IDs|Majority.protein.IDs",
        "Peptide.counts.*|Razor...unique.peptides|Potential.contaminant",
    ),
    unless="Intensity.L",  # With SILAC each label is a block, which the general reading tells apart.
    blocks={
        "lfq intensity": "LFQ.?intensity.(.+)",
        "reporter intensity corrected": "Reporter.intensity.corrected.(.+)",
        "reporter intensity": r"Reporter.intensity.(\d.*)",
        "intensity": "Intensity.(.+)",
        "ibaq": "iBAQ.(?!peptides$)(.+)",
    },
    dropped={r"Reverse|(Potential.)?contaminant|Only.identified.by.site": r"\+"},
    values="amounts",
)
