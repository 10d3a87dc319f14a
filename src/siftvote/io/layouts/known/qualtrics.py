"""Qualtrics' responses. The rows below the header hold each question's text and its import id."""

from siftvote.io.layouts.named import Layout

_OWN = (
    r"(Start|End|Recorded).?Date|Status|IP.?Address|Progress|Duration.+in.seconds.?|Finished|Response.?(Id|Set)"
    r"|Recipient.*|External.?(Data.?)?Reference|Location.?(Latitude|Longitude|Accuracy)|Distribution.?Channel"
    r"|User.?Language|Q_(Recaptcha|Relevant).*|.*(First.Click|Last.Click|Page.Submit|Click.Count)"
)

RESPONSES = Layout(
    "a Qualtrics export",
    signs=(
        "Response.?Id|Duration.+in.seconds.?|Recorded.?Date",
        "Start.?Date|Progress|Finished|User.?Language",
    ),
    samples_in="rows",
    id="Response.?Id",
    about=_OWN,
)
LEGACY = Layout(
    "a Qualtrics export",
    signs=("V1", "V10"),
    second_row="ResponseID",
    samples_in="rows",
    id="V1",
    about=rf"V\d|V10|{_OWN}",
)
