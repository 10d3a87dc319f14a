"""NanoString's RCC files, one for each lane. The positive and negative probes watch the run."""

from siftvote.io.layouts.named import Layout, without

LANE = Layout(
    "NanoString's RCC files",
    signs=("CodeClass", "Count"),
    opening=rb"<(Header|Sample_Attributes)>",
    table_text=without(rb"(?s)\A.*?<Code_Summary>[^\r\n]*|</Code_Summary>.*"),
    per_file=("Name", "CodeClass", "Accession", "Count"),
    dropped={"CodeClass": "Positive|Negative|Ligation|SpikeIn|Binding|Purification"},
    values="counts",
)
