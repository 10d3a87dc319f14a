"""The columns that are not features: which has each role, and what they say of each row."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.text import count, listing
from siftvote.data.roles import Roles
from siftvote.io.cells import NUMBER, WORD, fold
from siftvote.io.dataset import Dataset, ids_as_text
from siftvote.io.kinds import missing_words
from siftvote.io.labels import typed_labels
from siftvote.io.reading import TableReading
from siftvote.io.repeats import groups_from_ids, merged_subjects
from siftvote.io.sources import Sources
from siftvote.io.subjects import SUBJECT_COLUMN, names_subjects

_BATCH = re.compile(
    r"((analytical|analysis|sample|run|assay|ms) )?(batch|plate) ?(id|no|nr|num|number|name|#)?"
)
_ORDER = re.compile(r"((injection|inj|run|acquisition|analytical|analysis) ?)?order")
_SAMPLE_TYPE = re.compile(r"((sample|file|injection) ?)?(type|class|group)")
NO_BATCH = "unknown"


def find_batch(parts: Sources, free: list[str]) -> str | None:
    """Claim the columns plainly called batch or plate, and return the first that has several batches."""
    found = None
    for name in parts.called(_BATCH):
        holder, j = parts.column(name)
        if name in free or (holder.numbers[j] % 1 > 0).any():
            continue
        parts.claim(name)
        n_batches = len(set(parts.texts(name, missing_words(None))) - {""})
        if found is None and 1 < n_batches <= holder.n_rows / 2:
            found = name
        else:
            parts.notes.append(f"The column {name!r} names a batch, so it is not a feature.")
    return found


def find_order(parts: Sources, free: list[str]) -> str | None:
    """Claim the numeric columns plainly called an order, and return the first."""
    found = []
    for name in parts.called(_ORDER):
        holder, j = parts.column(name)
        if name not in free and holder.kinds[j].min() == NUMBER and holder.kinds[j].max() < WORD:
            found.append(parts.claim(name))
            parts.notes.append(f"The column {name!r} is the order of the run, so it is not a feature.")
    return found[0] if found else None


def find_subjects(parts: Sources, labels: pd.Categorical | None, free: list[str]) -> list[str]:
    """The columns that plainly name subjects with several rows, from the fewest subjects to the most."""
    sizes = {}
    for name in parts.called(SUBJECT_COLUMN):
        holder, j = parts.column(name)
        if name not in free and names_subjects(name, holder.spelling(j), labels):
            subjects = parts.texts(name, missing_words(None))
            if (n_subjects := len(set(subjects) - {""})) < (subjects != "").sum():
                sizes[name] = n_subjects + (subjects == "").sum()
    return sorted(sizes, key=sizes.__getitem__)


def find_controls(parts: Sources, qc: str, target: str | None) -> tuple[str, str]:
    """The quality controls' class as the file spells it, and its column: the target, or a sample type."""
    seen: list[str] = []
    for name in [*filter(None, [target]), *parts.called(_SAMPLE_TYPE)]:
        seen = [*seen, *(levels := pd.unique(parts.texts(name, set())).tolist())]
        if near := [level for level in levels if fold(level) == fold(qc)]:
            return qc if qc in near else near[0], str(parts.claim(name))
    raise unknown("class", qc, filter(None, seen))


def roles_of(parts: Sources, reading: TableReading) -> Roles:
    """What the columns say of every row, apart from its weight. A subject that is not known is ""."""
    gaps, ids = missing_words(None) | set(reading.missing or ()), parts.ids()
    subject = batch = order = qc = None
    if reading.groups_pattern and parts.id:
        subject = groups_from_ids(reading.groups_pattern, ids)
    elif reading.groups and parts.has(reading.groups):
        subject = parts.texts(reading.groups, gaps)
    if subject is not None:
        subject = merged_subjects(subject, parts.notes)
    if reading.batch and parts.has(reading.batch):
        batch = merged_subjects(parts.texts(reading.batch, gaps), parts.notes, "Batches")
        batch[batch == ""] = NO_BATCH
    if reading.order and parts.has(reading.order):
        order = parts.numbers(reading.order, reading.missing)
    if reading.qc and reading.qc_column and parts.has(reading.qc_column):
        codes, levels = pd.factorize(parts.texts(reading.qc_column, set()))
        qc = np.array([fold(level) == fold(reading.qc) for level in levels])[codes]
    return Roles(id=ids, subject=subject, batch=batch, order=order, qc=qc)


def with_own_subjects(data: Dataset) -> Dataset:
    """Makes each row whose subject is not known a subject by itself."""
    if data.groups is not None and (unknown := data.groups == "").any():
        data.groups = data.groups.copy()
        data.groups[unknown] = [f"sample {name}" for name in data.ids[unknown]]
    return data


def labelled_rows(
    data: Dataset, parts: Sources, reading: TableReading, labels: pd.Categorical | None
) -> tuple[Dataset, np.ndarray]:
    """The rows to learn from or test on, with their target and weights, and their positions.

    Rows without a target go to `unlabelled`, and quality controls to `controls`. Those of excluded classes,
    or without weight, are left out.
    """
    notes, names = data.notes, np.asarray(data.roles.id)
    is_control = np.zeros(len(data), dtype=bool) if data.roles.qc is None else data.roles.qc
    wanted, has_target = ~is_control, np.ones(len(data), dtype=bool)
    if labels is not None:
        has_target = labels.codes >= 0
        if reading.excluded_classes and (excluded := labels.isin(reading.excluded_classes) & wanted).any():
            shown = listing(labels[excluded].unique())
            notes.append(f"Left out {count(int(excluded.sum()), 'row')} of the classes {shown}.")
            wanted &= ~excluded
    elif data.target is not None:
        data.y = parts.numbers(data.target, reading.missing)
        has_target = ~np.isnan(data.y)
    if len(unlabelled := np.flatnonzero(~has_target & ~is_control)):
        shown = listing(ids_as_text(names[unlabelled]))
        notes.append(f"Left out {count(len(unlabelled), 'row')} without a label: {shown}.")
    wanted &= has_target
    others = Dataset(data.X, roles=data.roles, checksum=data.checksum, reading=reading)

    data.weights = parts.table.weights
    for role, name in [("weights", reading.weights), ("frequency", reading.frequency)]:
        if name and parts.has(name):
            setattr(data, role, parts.numbers(name, reading.missing))
        if (amounts := getattr(data, role)) is not None and (idle := wanted & ~(amounts > 0)).any():
            notes.append(f"Left out {count(int(idle.sum()), 'row')} with missing, zero or negative {role}.")
            wanted &= ~idle
    if not len(rows := np.flatnonzero(wanted)):
        raise SiftvoteError(
            f"No row is left with a label in {data.target!r}. Check the target and the chosen classes."
        )
    if reading.groups_given and data.groups is not None and (blank := wanted & (data.groups == "")).any():
        raise SiftvoteError(
            f"The groups pattern {reading.groups_pattern!r} does not match the ids {listing(names[blank])}. "
            "Give a column, or a pattern such as '^(.+)_'."
            if reading.groups_pattern
            else f"Row {blank.argmax() + 1} has no group in {reading.groups!r}. Give every row a group."
        )
    if len(rows) < len(data):
        data = data.take(rows)
    if labels is not None:
        data.y = typed_labels(labels if len(rows) == len(labels) else labels[rows], reading.label_type)
    if len(unlabelled):
        data.unlabelled = with_own_subjects(others.take(unlabelled))
    if n_controls := int(is_control.sum()):
        controls = with_own_subjects(others.take(np.flatnonzero(is_control)))
        data.controls = replace(controls, y=np.full(n_controls, reading.qc, object), target=data.target)
        data.notes.append(f"Set aside {count(n_controls, 'quality control')} of the class {reading.qc!r}.")
    return with_own_subjects(data), rows
