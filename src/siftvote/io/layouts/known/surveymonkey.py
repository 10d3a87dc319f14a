"""SurveyMonkey's responses. The second row holds the parts of each question."""

from siftvote.io.layouts.named import Layout

RESPONSES = Layout(
    "a SurveyMonkey export",
    signs=("Collector.?ID", "Respondent.?ID|Start.?Date"),
    samples_in="rows",
    id="Respondent.?ID",
    about=r"Collector.?ID|(Start|End).?Date|(IP|Email).Address|(First|Last).?Name|Custom.Data.*",
)
