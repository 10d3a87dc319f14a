"""Microsoft Forms' responses."""

from siftvote.io.layouts.named import Layout

RESPONSES = Layout(
    "a Microsoft Forms export",
    signs=("Completion.time", "Start.time"),
    samples_in="rows",
    about="(Start|Completion|Last.modified).time|Email|Name",
)
