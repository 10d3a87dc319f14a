"""Finding the columns that hold the class, the weights, the subjects, the batches and the run order."""

import re

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.text import listing
from siftvote.io.cells import NUMBER, WORD, fold, has_fraction
from siftvote.io.checks.twins import repeats_warning
from siftvote.io.joining import JoinedTable
from siftvote.io.names import Names, as_list
from siftvote.io.reading import TableReading
from siftvote.io.roles.kinds import missing_words
from siftvote.io.roles.labels import label_type, read_labels, unwanted_classes
from siftvote.io.roles.subjects import SUBJECT_COLUMN, names_subjects, subject_pattern

_BATCH = re.compile(
    r"((analytical|analysis|sample|run|assay|ms) )?(batch|plate) ?(id|no|nr|num|number|name|#)?"
)
_ORDER = re.compile(r"((injection|inj|run|acquisition|analytical|analysis) ?)?order")
_SAMPLE_TYPE = re.compile(r"((sample|file|injection) ?)?(type|class|group)")


def _find_batch(joined: JoinedTable, free: list[str]) -> str | None:
    """Claim the columns plainly called batch or plate, and return the first that has several batches."""
    found = None
    for name in joined.called(_BATCH):
        holder, j = joined.column(name)
        if name in free or has_fraction(holder.numbers[j]).any():
            continue
        joined.claim(name)
        n_batches = len(set(joined.texts(name, missing_words(None))) - {""})
        if found is None and 1 < n_batches <= holder.n_rows / 2:
            found = name
        else:
            joined.notes.append(f"The column {name!r} names a batch, so it is not a feature.")
    return found


def _find_order(joined: JoinedTable, free: list[str]) -> str | None:
    """Claim the numeric columns plainly called an order, and return the first."""
    found = []
    for name in joined.called(_ORDER):
        holder, j = joined.column(name)
        if name not in free and holder.kinds[j].min() == NUMBER and holder.kinds[j].max() < WORD:
            found.append(joined.claim(name))
            joined.notes.append(f"The column {name!r} is the order of the run, so it is not a feature.")
    return found[0] if found else None


def _find_subjects(joined: JoinedTable, labels: pd.Categorical | None, free: list[str]) -> list[str]:
    """The columns that plainly name subjects with several rows, from the fewest subjects to the most."""
    sizes = {}
    for name in joined.called(SUBJECT_COLUMN):
        holder, j = joined.column(name)
        if name not in free and names_subjects(name, holder.spelling(j), labels):
            subjects = joined.texts(name, missing_words(None))
            if (n_subjects := len(set(subjects) - {""})) < (subjects != "").sum():
                sizes[name] = n_subjects + (subjects == "").sum()
    return sorted(sizes, key=sizes.__getitem__)


def find_controls(joined: JoinedTable, qc: str, target: str | None) -> tuple[str, str]:
    """The quality controls' class as the file spells it, and its column: the target, or a sample type."""
    seen, found = list[str](), []
    for name in [*filter(None, [target]), *joined.called(_SAMPLE_TYPE)]:
        seen += (levels := pd.unique(joined.texts(name, set())).tolist())
        if near := [level for level in levels if fold(level) == fold(qc)]:
            found.append((qc if qc in near else near[0], str(joined.claim(name))))
    if not found:
        raise unknown("class", qc, filter(None, seen))
    return found[0]


def use_file_weights(joined: JoinedTable, reading: TableReading, kept: np.ndarray) -> None:
    """Weigh by the column that the file says to weigh by, unless the user gave it or another a role."""
    table = joined.table
    j = table.find(table.weight_column or table.frequency_column)
    if j is None or kept[j] or j in joined.claimed:
        return
    name = joined.claim(table.names[j])
    if not reading.weights and not reading.frequency:
        reading.weights, reading.frequency = table.weight_column, table.frequency_column
        meaning = "case weights" if reading.weights else "counts of cases"
        joined.notes.append(f"The file is weighted by {name!r}, which is taken as {meaning}.")


def read_classes(
    joined: JoinedTable, reading: TableReading, classes: Names, exclude_classes: Names, warnings: list[str]
) -> pd.Categorical | None:
    """Every row's label, if the target is a class. The reading learns which classes are wanted."""
    if reading.target is None or reading.numeric_target:
        if as_list(classes) or as_list(exclude_classes):
            raise SiftvoteError("Classes can only be chosen from a class column. Name it with `target`.")
        return None
    labels = read_labels(*joined.column(reading.target), reading.missing, warnings)
    known = labels.categories.tolist()
    unwanted = {*unwanted_classes(known, classes, exclude_classes), reading.qc}
    reading.classes = [label for label in known if label not in unwanted]
    reading.excluded_classes = [label for label in known if label in unwanted]
    reading.label_type = label_type(reading.classes)
    if (n_labelled := int((labels.codes >= 0).sum())) >= 8 and len(known) > 0.75 * n_labelled:
        raise SiftvoteError(
            f"{reading.target!r} has {len(known):,} different values in {n_labelled:,} rows, such as "
            f"{listing(known, 3)}, so it holds no classes. For a measurement, set `numeric_target=True`. "
            "If the table lies the other way round, set samples_in. Otherwise name another target."
        )
    if "QC" in reading.classes:
        joined.notes.append("'QC' counts as a class. If those are quality controls, set `qc='QC'`.")
    return labels


def find_roles(
    joined: JoinedTable, reading: TableReading, labels: pd.Categorical | None, kept: list[str], no_batch: bool
) -> list[str]:
    """Claim the columns whose names plainly give them a role. Returns those that name subjects."""
    given = (reading.target, reading.groups, reading.weights, reading.frequency, reading.batch, reading.order)
    taken = [*filter(None, given)]
    batch, order = _find_batch(joined, taken + kept), _find_order(joined, taken + kept)
    if batch and (no_batch or reading.batch):
        joined.notes.append(f"The column {batch!r} names a batch, so it is not a feature.")
    else:
        reading.batch = reading.batch or batch
    reading.order = reading.order or order
    subjects = _find_subjects(joined, labels, taken)
    if left_out := [joined.claim(name) for name in subjects if name not in kept and joined.table.has(name)]:
        joined.notes.append(f"Left out of the features: {listing(left_out)} (a subject's identifier).")
    return subjects


def choose_subjects(
    joined: JoinedTable, reading: TableReading, subjects: list[str], repeating: list[str], no_groups: bool
) -> str | None:
    """Give the reading the subjects that the data plainly name, or return a warning of those they may."""
    pattern = None
    if joined.id:
        ids = joined.ids()
        if len(repeated := pd.unique(ids[pd.Index(ids, dtype=object).duplicated()])):
            joined.notes.append(f"Ids repeat in {joined.id!r}: {listing(repeated)}.")
            if len(repeated) > 0.05 * len(pd.unique(ids)) and joined.id not in repeating:
                subjects = [*subjects, joined.id]
        pattern = subject_pattern(ids, len(reading.classes))
    if subjects and not no_groups:
        reading.groups = subjects[0]
    elif pattern and pattern[1] and not no_groups:
        reading.groups_pattern = pattern[0]
    elif subjects or repeating or pattern:
        return repeats_warning(next(iter(subjects + repeating), None), pattern[0] if pattern else None)
    return None
