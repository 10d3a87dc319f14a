"""Qualtrics' responses. The rows below the header hold each question's text and its import id."""

import re
from dataclasses import replace

from siftvote.io.columns import Columns
from siftvote.io.layouts.named import Layout, fitting, label_variables

_OWN = (
    r"(Start|End|Recorded).?Date|Status|IP.?Address|Progress|Duration.+in.seconds.?|Finished|Response.?(Id|Set)"
    r"|Recipient.*|External.?(Data.?)?Reference|Location.?(Latitude|Longitude|Accuracy)|Distribution.?Channel"
    r"|User.?Language|Q_(Recaptcha|Relevant).*|.*(First.Click|Last.Click|Page.Submit|Click.Count)"
    r"|.*.-.(Parent.)?Topics"
)
_IMPORT_ID = r'\{"ImportId".*'


def _questions(columns: Columns, rows: list[list[str]]) -> int:
    has_questions = len(fitting(_OWN, rows[1])) > 1  # A workbook has no row of import ids.
    n_rows = next((i for i, row in enumerate(rows) if fitting(_IMPORT_ID, row)), int(has_questions))
    if n_rows > 1 or has_questions:
        label_variables(columns, rows[1])
    for browser in (columns.names[j] for j in fitting(".+_Browser", columns.names)):
        parts = f"{re.escape(browser[:-7])}(Browser|Version|Operating.System|Resolution)"
        columns.metadata.update(own if len(own := fitting(parts, columns.names)) > 2 else ())
    return n_rows


RESPONSES = Layout(
    "a Qualtrics export",
    signs=(
        "Response.?Id|Duration.+in.seconds.?|Recorded.?Date",
        "Start.?Date|Progress|Finished|User.?Language",
    ),
    samples_in="rows",
    id="Response.?Id",
    about=_OWN,
    below=_questions,
)
TRIMMED = replace(RESPONSES, signs=(_IMPORT_ID,), header_offset=-2)
LEGACY = Layout(
    "a Qualtrics export",
    signs=("V1", "V10"),
    second_row="ResponseID",
    samples_in="rows",
    id="V1",
    about=rf"V\d|V10|{_OWN}",
    below=_questions,
)
