"""The counts of Subread's featureCounts."""

from siftvote.io.layouts.named import Layout

COUNTS = Layout("featureCounts' table", signs=("Geneid", "Chr", "Start", "End", "Strand"), values="counts")
