"""Microsoft Forms' responses. A quiz adds the teacher's feedback, and points, which are kept."""

from siftvote.io.layouts.named import Layout

RESPONSES = Layout(
    "a Microsoft Forms export",
    signs=("Completion.time", "Start.time"),
    samples_in="rows",
    id="ID",
    about="(Start|Completion|Last.modified).time|Email|Name|Quiz.feedback|Feedback.[-.]..+",
)
