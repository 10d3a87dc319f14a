"""SurveyMonkey's responses. The second row holds the parts of each question."""

from dataclasses import replace

from siftvote.io.columns import Columns
from siftvote.io.layouts.named import Layout, spread

_KINDS = {"Response", "Open-Ended Response"}


def _parts_of_questions(columns: Columns, rows: list[list[str]]) -> int:
    """A question heads the first of the columns that answer it."""
    headings, parts, *answers = rows
    is_own = sum(part in _KINDS for part in parts) > 2 and all(map(_KINDS.isdisjoint, answers))
    if not is_own and (parts[0] or (_KINDS.isdisjoint(parts) and all(headings))):
        return 0
    pairs = zip(spread(headings), parts, strict=True)
    columns.rename([name if part in {"", *_KINDS} else f"{name} - {part}" for name, part in pairs])
    return 1


RESPONSES = Layout(
    "a SurveyMonkey export",
    signs=("Collector.?ID", "Respondent.?ID|Start.?Date"),
    samples_in="rows",
    id="Respondent.?ID",
    about=r"Collector.?ID|(Start|End).?Date|(IP|Email).Address|(First|Last).?Name|Custom.Data.*"
    r"|date_(created|modified)|custom_\d+",
    below=_parts_of_questions,
)
# With few of its own columns left. "Response" may be a class, but then its row has numbers.
TRIMMED = replace(
    RESPONSES,
    signs=("Response|Open-Ended Response",),
    unless=r"[\d.]{2,}",
    also=r"Respondent.?ID|.*\?",
    header_offset=-1,
)
