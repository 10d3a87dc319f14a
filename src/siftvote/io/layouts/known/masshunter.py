"""MassHunter's batch table. Qualifier ions only confirm a compound, and internal standards are spiked in."""

from siftvote.io.layouts.named import Layout

BATCH = Layout(
    "a MassHunter batch table",
    also=r"(Qualifier \(.+\)|.+ \(ISTD\)) Results",
    samples_in="rows",
    id="Name|Data File",
    about=r"Qualifier \(.+|.+ \(ISTD\) .+",
)
