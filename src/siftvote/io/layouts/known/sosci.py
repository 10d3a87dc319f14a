"""SoSci Survey's data, with the interview's own variables before and after the answers."""

from siftvote.io.layouts.named import Layout

RESPONSES = Layout(
    "a SoSci Survey export",
    signs=("CASE", "QUESTNNR", "STARTED"),
    samples_in="rows",
    id="CASE",
    about=r"SERIAL|REF|QUESTNNR|MODE|STARTED|TIME(\d{3}|_SUM|_RSI)|MAILSENT|LASTDATA|FINISHED|Q_VIEWER"
    r"|(LAST|MAX)PAGE|MISSING|MISSREL|DEG_(MISS|TIME)|DEGRADE",
)
