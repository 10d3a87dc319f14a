"""FragPipe's combined_protein.tsv."""

from siftvote.io.layouts.named import Layout

PROTEINS = Layout(
    "FragPipe's combined proteins",
    signs=("Protein.ID", "Protein.Probability|Indistinguishable.Proteins"),
    blocks={
        "maxlfq intensity": "(.+).MaxLFQ.Intensity",
        "razor intensity": "(.+).Razor.Intensity",
        "intensity": "(.+)(?<!Unique|.Total).Intensity",
        "spectral count": "(?!Combined|Summarized)(.+)(?<!Unique|.Total).Spectral.Count",
    },
    values="amounts",
)
