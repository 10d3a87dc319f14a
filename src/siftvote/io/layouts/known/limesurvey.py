"""LimeSurvey's responses, headed by codes or by full texts."""

from siftvote.io.layouts.named import Layout

RESPONSES = Layout(
    "a LimeSurvey export",
    signs=("submitdate|Date.submitted", "last.?page|start.?language"),
    samples_in="rows",
    id="id|Response.ID",
    about=r"(submit|start)date|Date.(submitted|started|last.action)|last.?page|start.?language|seed|datestamp"
    r"|ipaddr|IP.address|refurl|(total|interview).?time|(group|question).?time.*",
)
