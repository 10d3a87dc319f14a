"""The data, as they were understood."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.text import count, listing
from siftvote.report.overview import overview
from siftvote.report.participants import participants
from siftvote.report.section import PageTable, Section, first_of
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.io.dataset import Dataset
    from siftvote.report.run import Run


@dataclass(eq=False)
class Inspection:
    """The result of `inspect`: the data in more detail."""

    data: Dataset


@dataclass(eq=False)
class Unlabelled:
    """Predictions for the training file's rows that had no label."""

    predictions: pd.DataFrame


_MOST_CLASSES_IN_METHODS, _MOST_PRINTED_CLASSES = 8, 50
_MOST_LINES = 30
COHORTS = ("Discovery", "Validation")


def _n_samples(data: Dataset) -> int:
    return int(np.sum(data.weights)) if data.weights is not None and data.weights_are_counts else len(data)


def data_sentence(data: Dataset, role: str = "data") -> str:
    counts, shape = data.class_counts, np.shape(data.X)
    what = f"{count(_n_samples(data), 'sample')} with {count(shape[1], 'feature')}"
    if len(shape) > 2:
        what = f"{count(len(data), 'image')} of {shape[2]} by {shape[1]} pixels"
    if data.groups is not None:
        what += f", from {count(len(pd.unique(data.groups)), 'subject')}"
    if counts:
        sizes = ", ".join(f"{label}: {size:,}" for label, size in counts.items())
        if len(counts) > _MOST_CLASSES_IN_METHODS:
            sizes = f"the smallest of {min(counts.values()):,} and the largest of {max(counts.values()):,}"
        what += f", in {len(counts)} classes ({sizes})"
    if data.reading.events:
        what += f", of which {data.y['event'].sum():,} had the event"
    is_weighted = data.weights is not None and not data.weights_are_counts
    return f"The {role} were {what}.{' Samples were weighted.' * is_weighted}"


@view("Dataset", "data", ["participants.csv"])
def participants_table(found: Dataset, run: Run) -> Section:
    cohorts = {"": found}
    if run.test is not None and run.test is not found:
        cohorts = {f"{name}: ": one for name, one in zip(COHORTS, (found, run.test), strict=True)}
    table = participants(cohorts)
    caption = "Not weighted." * (found.weights is not None and not found.weights_are_counts)
    caption += first_of(_MOST_LINES, len(table))
    shown = PageTable(caption, list(table), table.head(_MOST_LINES).to_numpy().tolist())
    return Section("Participants", tables=[shown], files={"participants.csv": table})


@view("Dataset", "data")
def data(found: Dataset, run: Run) -> Section:
    section = replace(
        overview(found, run), title="The data", items=list(found.notes), cautions=found.warnings
    )
    section.summary |= {
        "n_samples": _n_samples(found),
        "n_features": int(np.prod(np.shape(found.X)[1:])),
        "class_counts": found.class_counts,
        "n_groups": None if found.groups is None else len(pd.unique(found.groups)),
        "n_unlabelled": 0 if found.unlabelled is None else len(found.unlabelled),
        "target": found.target,
        "values": found.reading.values,
        "layout": found.reading.layout,
        "checksum": found.checksum,
    } | ({} if run.evaluation else {"notes": section.items})
    return section


@view("Inspection", "result")
def inspection(found: Inspection, run: Run) -> Section:
    data, summary = found.data, {}
    lines = [f"{len(data):,} samples and {np.prod(np.shape(data.X)[1:]):,} features."]
    if data.reading.layout:
        lines.append(f"Layout: {data.reading.layout}.")
    if kinds := data.columns_by_kind:
        n_missing = int(data.X.isna().to_numpy().sum())
        summary = {"id": data.reading.id, "columns": kinds, "n_missing": n_missing}
        lines += [f"{len(names):,} {kind}: {listing(names, 8)}." for kind, names in kinds.items() if names]
        lines.append(f"{n_missing:,} missing values.")
    if counts := data.class_counts:
        shown = ", ".join(f"{label} {size:,}" for label, size in list(counts.items())[:_MOST_PRINTED_CLASSES])
        lines.append(f"{len(counts):,} classes in {data.target!r}: {shown}.")
    elif data.reading.events:
        lines.append(f"{data.y['event'].sum():,} events, in times up to {data.y['time'].max():g}.")
    elif data.y is None:
        lines.append("No class column was named. Give it with `target`.")
    if data.groups is not None:
        lines.append(f"{len(pd.unique(data.groups)):,} subjects.")
    if data.roles.batch is not None:
        lines.append(f"{len(pd.unique(data.roles.batch)):,} batches.")
    if data.reading.covariates:
        lines.append(f"Covariates: {listing(data.reading.covariates, 8)}.")
    corner = data.corner()
    cells = [list(map(str, row)) for row in corner.itertuples(index=False)]
    return Section(
        "A corner of the table",
        tables=[
            PageTable("The first samples, as understood.", list(map(str, corner)), cells, corner.shape[1])
        ],
        answer=lines,
        n_opening=len(lines),
        printed=[*list(data.notes), "", corner.to_string(index=False, max_colwidth=24)],
        summary=summary,
    )


@view("Unlabelled", "data", ["unlabelled_predictions.csv"])
def unlabelled(found: Unlabelled, run: Run) -> Section:
    return Section(files={"unlabelled_predictions.csv": found.predictions})
