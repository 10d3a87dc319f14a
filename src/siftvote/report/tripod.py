"""Which items of the reporting guideline TRIPOD+AI (Collins and others, BMJ 2024) a run supplies."""

from typing import TYPE_CHECKING

from siftvote.report.section import PageTable

if TYPE_CHECKING:
    from siftvote.report.run import Run

#: The items, what they ask for, where it is, and the key of summary.json that shows the run to have it.
_ITEMS = [
    ("7, 12b", "Preparing the predictors", "Methods", "intervals"),
    ("12a, 12c", "The splits, the model and its validation", "Methods", "intervals"),
    ("12e, 23a", "Measures, with intervals", "performance.csv", "intervals"),
    ("12d, 23b", "Differences between centres", "batches.csv", "by_batch"),
    ("12f, 24", "Updating the model", "Methods, and the answer", "adaptation"),
    ("15", "The model's output and threshold", "held_out_predictions.csv, summary.json", "operating_point"),
    ("18f", "The code of the analysis", "The command and versions below", "intervals"),
    ("20b, 21", "The participants, and their number", "participants.csv", "intervals"),
    ("20c", "Validation data beside discovery data", "participants.csv, shift.csv", "cross_validation"),
    ("23a", "Performance in subgroups", "subgroups.csv", "subgroups"),
]
_REST = "The other items are yours to write, such as the setting, eligibility, sample size and ethics."


def checklist(run: "Run") -> PageTable:
    rows = [cells for *cells, key in _ITEMS if key in run.summary]
    if rows and run.model is not None:
        rows.append(["22", "The whole model", "model.siftvote"])
    return PageTable(_REST, ["Items", "Subject", "Where"], rows, 3)
