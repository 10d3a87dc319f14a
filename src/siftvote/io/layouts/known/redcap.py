"""REDCap's raw records. Each form adds its own status and time."""

from siftvote.io.layouts.named import Layout

RECORDS = Layout(
    "a REDCap export", signs=(r"redcap_\w+",), samples_in="rows", about=r"redcap_\w+|\w+_(timestamp|complete)"
)
