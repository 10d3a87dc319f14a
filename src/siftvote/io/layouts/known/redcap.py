"""REDCap's raw records, which the first column names. Each form adds its own status and time."""

from siftvote.io.layouts.named import Layout

_OWN = r"redcap_\w+|\w+_(timestamp|complete)"

EVENTS = Layout("a REDCap export", signs=(r"redcap_\w+",), samples_in="rows", id=".+", about=_OWN)
RECORDS = Layout(
    "a REDCap export", signs=("record_id", r"\w+_complete"), samples_in="rows", id="record_id", about=_OWN
)
