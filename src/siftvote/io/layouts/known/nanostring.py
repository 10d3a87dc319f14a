"""NanoString's RCC files, one for each lane, and their collected table. Some probes only watch the run."""

from siftvote.io.layouts.named import Layout, without

_CONTROLS = {"Code.?Class|File.?Name": "Positive|Negative|Ligation|SpikeIn|Binding|Purification"}

LANE = Layout(
    "NanoString's RCC files",
    signs=("CodeClass", "Count"),
    opening=rb"<(Header|Sample_Attributes)>",
    table_text=without(rb"(?s)\A.*?<Code_Summary>[^\r\n]*|</Code_Summary>.*"),
    per_file=("Name", "CodeClass", "Accession", "Count"),
    dropped=_CONTROLS,
    values="counts",
)
TABLE = Layout(
    "a NanoString table", signs=("Code.?Class", "Name", "Accession"), dropped=_CONTROLS, values="counts"
)
COLLECTED = Layout(
    "nSolver's collected lanes",
    signs=("File.?Name",),
    also="FOV.?Counted",
    dropped=_CONTROLS,
    values="counts",
)
