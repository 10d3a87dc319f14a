"""SomaLogic's ADAT files. Features are named by SeqId, since several may have one target."""

from siftvote.io.layouts.named import Layout, without

ADAT = Layout(
    "a SomaScan ADAT file",
    signs=("PlateId", "SampleId"),
    samples_in="rows",
    also="SeqId",
    row_labels=".+",
    id="SampleId",
    dropped={"Type": "Hybridization Control.*|Spuriomer|Non-(Biotin|Human|cleavable)"},
    values="amounts",
    opening=rb"(!Checksum.*\s+)?\^HEADER",
    table_text=without(rb"(?s)\A.*?\^TABLE_BEGIN[^\r\n]*"),
)
