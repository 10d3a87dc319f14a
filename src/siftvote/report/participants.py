"""A paper's first table: the samples by class and cohort, with their subjects, batches and covariates."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from siftvote.design.findings import is_grouping, level_names
from siftvote.io.dataset import Dataset

_MOST_CLASSES = 8


def _cells(name: str, values: pd.Series, cases: pd.Series, is_group: bool) -> Iterator[tuple[str, str]]:
    if is_group:
        for level, size in cases.groupby(level_names(values)).sum().items():
            yield f"{name}: {level}", f"{size:,.0f} ({size / cases.sum():.0%})"
    elif values.dtype.kind in "iuf":
        if len(known := values.dropna()):
            plain = {"method": "inverted_cdf", "weights": cases[known.index]} if cases.max() > 1 else {}
            quartiles = np.quantile(known, [0.5, 0.25, 0.75], **plain)
            yield f"{name}: median (quartiles)", "{:,.4g} ({:,.4g} to {:,.4g})".format(*quartiles)
        if n_blank := cases[values.isna()].sum():
            yield f"{name}: blank", f"{n_blank:,.0f}"


def _columns(data: Dataset) -> dict[str, dict[str, str]]:
    """By class, and for all. Many classes are lines, and so is a target that is no class."""
    classes, target = data.class_counts, data.reading.label(data.target or "Target")
    described = {data.reading.label(name): data.X[name].array for name in data.reading.covariates}
    if data.y is not None and not 0 < len(classes) <= _MOST_CLASSES:
        parts = pd.DataFrame(data.y)
        if data.reading.events:
            parts["event"] = pd.Categorical(np.where(parts["event"], "event", "censored"))
        names = [target, "Time of the event or of censoring"][: parts.shape[1]]
        described = dict(parts.set_axis(names, axis=1)) | described
    frame = pd.DataFrame(described | ({} if data.roles.batch is None else {"Batch": data.roles.batch}))
    is_group = {name: is_grouping(frame[name]) or name in ("Batch", classes and target) for name in frame}
    cases, rows = pd.Series(data.weights if data.weights_are_counts else np.ones(len(data))), {}
    if 0 < len(classes) <= _MOST_CLASSES:
        codes, found = pd.factorize(data.y)
        rows = dict.fromkeys(classes) | {str(label): codes == k for k, label in enumerate(found.tolist())}
    columns = {}
    for heading, own in (rows | {"All samples": slice(None)}).items():
        columns[heading] = cells = {"Samples": f"{cases[own].sum():,.0f}"}
        if data.groups is not None:
            cells["Subjects"] = f"{len(pd.unique(data.groups[own])):,}"
        for name, values in frame.items():
            cells.update(_cells(name, values[own], cases[own], is_group[name]))
    return columns


def participants(cohorts: dict[str, Dataset]) -> pd.DataFrame:
    """Text cells, with a line for each characteristic. The keys of `cohorts` begin the headings."""
    columns = {
        f"{cohort}{heading}": cells
        for cohort, data in cohorts.items()
        for heading, cells in _columns(data).items()
    }
    lines = dict.fromkeys(line for cells in reversed(columns.values()) for line in cells)
    return pd.DataFrame(columns, list(lines)).fillna("").reset_index(names="Characteristic")
