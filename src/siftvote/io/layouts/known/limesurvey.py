"""LimeSurvey's responses, headed by codes, by full texts, or by both, as in "id. Response ID"."""

from siftvote.io.columns import Columns
from siftvote.io.layouts.named import Layout, fitting

_CODE = r"(\w+\.\W)?"


def _timings(columns: Columns, rows: list[list[str]]) -> int:
    """They come last. Before them, such a code is a question's."""
    for first in fitting("interviewtime", rows[0]):
        columns.metadata.update(j for j in fitting(r"\w+Time", rows[0]) if j > first)
    return 0


RESPONSES = Layout(
    "a LimeSurvey export",
    signs=(f"submitdate|{_CODE}Date.submitted", f"{_CODE}(last.?page|start.?language)"),
    samples_in="rows",
    id=f"id|{_CODE}Response.ID",
    about=rf"{_CODE}((submit|start)date|Date.(submitted|started|last.action)|last.?page|start.?language|seed"
    r"|datestamp|token|ipaddr|IP.address|ref(errer.)?url|(total|interview).?time|(group|question).?time.*)",
    below=_timings,
)
