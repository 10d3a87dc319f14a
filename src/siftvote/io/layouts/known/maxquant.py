"""MaxQuant's tables of protein groups, peptides and sites."""

from siftvote.io.layouts.named import Layout

TABLE = Layout(
    "a MaxQuant table",
    signs=(
        "Protein.IDs|Majority.protein.IDs|Leading.(razor.)?proteins?",
        "Peptide.counts.*|Razor...unique.peptides|Potential.contaminant|PEP",
    ),
    unless="Intensity.L",  # With SILAC each label is a block, which the general reading tells apart.
    blocks={
        "lfq intensity": "LFQ.?intensity.(.+)",
        "reporter intensity corrected": "Reporter.intensity.corrected.(.+)",
        "reporter intensity": r"Reporter.intensity.(\d.*)",
        "intensity": r"Intensity.(?!.*__\d$)(.+)",
        "ibaq": "iBAQ.(?!peptides$)(.+)",
    },
    dropped={r"Reverse|(Potential.)?contaminant|Only.identified.by.site": r"\+"},
    values="amounts",
)
