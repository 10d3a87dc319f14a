"""What the columns with a role say of each row, and which rows are left to learn from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import count, listing
from siftvote.data.roles import Roles
from siftvote.io.cells import fold
from siftvote.io.dataset import Dataset, ids_as_text
from siftvote.io.joining import JoinedTable
from siftvote.io.reading import TableReading
from siftvote.io.roles.copies import copied_rows, merged_subjects, subjects_with_copies
from siftvote.io.roles.events import read_events
from siftvote.io.roles.id_parts import groups_from_ids
from siftvote.io.roles.kinds import missing_words
from siftvote.io.roles.labels import typed_labels

NO_BATCH = "unknown"
_UNDO = "`no_groups=True` undoes that."


def subjects_of(joined: JoinedTable, reading: TableReading) -> np.ndarray | None:
    """Each row's subject, or "" where it is not known."""
    if reading.groups_pattern and joined.id:
        return merged_subjects(groups_from_ids(reading.groups_pattern, joined.ids()), joined.notes)
    if reading.groups and joined.has(reading.groups):
        gaps = missing_words(None) | set(reading.missing or ())
        return merged_subjects(joined.texts(reading.groups, gaps), joined.notes)
    return None


def roles_of(joined: JoinedTable, reading: TableReading) -> Roles:
    """What the columns say of every row, apart from its weight."""
    gaps, ids = missing_words(None) | set(reading.missing or ()), joined.ids()
    batch = order = qc = None
    if reading.batch and joined.has(reading.batch):
        batch = merged_subjects(joined.texts(reading.batch, gaps), joined.notes, "Batches")
        batch[batch == ""] = NO_BATCH
    if reading.order and joined.has(reading.order):
        order = joined.numbers(reading.order, reading.missing)
    if reading.qc and reading.qc_column and joined.has(reading.qc_column):
        codes, levels = pd.factorize(joined.texts(reading.qc_column, set()))
        qc = np.array([fold(level) == fold(reading.qc) for level in levels])[codes]
    return Roles(id=ids, subject=subjects_of(joined, reading), batch=batch, order=order, qc=qc)


def target_gaps(joined: JoinedTable, reading: TableReading) -> list[str]:
    """The words that may stand among a target's numbers: those for a blank, and for a quality control."""
    words = pd.unique(joined.texts(str(reading.target), set())) if reading.qc else []
    return [*(reading.missing or ()), *(word for word in words if fold(word) == fold(str(reading.qc)))]


def with_own_subjects(data: Dataset) -> Dataset:
    """Makes each row whose subject is not known a subject by itself."""
    if data.groups is not None and (unknown := data.groups == "").any():
        data.groups = data.groups.copy()
        data.groups[unknown] = [f"sample {name}" for name in data.ids[unknown]]
    return data


def labelled_rows(
    data: Dataset, joined: JoinedTable, reading: TableReading, labels: pd.Categorical | None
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
        data.y = joined.numbers(data.target, target_gaps(joined, reading))
        has_target = ~np.isnan(data.y)
    if len(unlabelled := np.flatnonzero(~has_target & ~is_control)):
        shown = listing(ids_as_text(names[unlabelled]))
        notes.append(f"Left out {count(len(unlabelled), 'row')} without a label: {shown}.")
    if labels is not None and reading.events:
        data.y, labels = read_events(joined, reading, labels), None
        has_target &= ~np.isnan(data.y["time"])
        unlabelled = np.flatnonzero(~has_target & ~is_control)
    wanted &= has_target
    others = Dataset(data.X, roles=data.roles, checksum=data.checksum, reading=reading)

    data.weights = joined.table.weights
    for role, name in [("weights", reading.weights), ("frequency", reading.frequency)]:
        if name and joined.has(name):
            setattr(data, role, joined.numbers(name, reading.missing))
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


def _is_one_per_class(data: Dataset) -> bool:
    if data.y is None or data.reading.outcome != "classes":
        return False
    return bool((pd.Series(data.groups).groupby(data.y).nunique() == 1).mean() > 0.5)


def settle_subjects(data: Dataset, reading: TableReading, no_groups: bool, sign: str) -> None:
    """Keep copies of a row together, and say which subjects were found unasked."""
    if data.groups is not None:
        n_subjects = len(pd.unique(data.groups))
        if n_subjects == len(data) and reading.groups_given:
            data.notes.append("Every group has a single row, which is the same as giving no groups.")
        elif not reading.groups_given and n_subjects in {1, len(data)}:
            data.groups = reading.groups = reading.groups_pattern = None
        elif not reading.groups_given and _is_one_per_class(data):
            data.groups = reading.groups = reading.groups_pattern = None
            data.warnings.append(
                "Most classes seem to be repeats of a single subject, which cannot be held out. The accuracy "
                "says how well those subjects are told apart, and nothing about new ones."
            )
        elif not reading.groups_given:
            alike = data.ids[data.groups == pd.Series(data.groups).mode()[0]][:2]
            where = (
                f"The column {reading.groups!r} names"
                if reading.groups
                else f"Ids such as {listing(alike)} name"
            )
            data.notes.append(
                f"{f'{sign} show' if sign else where} {n_subjects:,} subjects, whose rows are held out "
                f"together. {_UNDO}"
            )
    if no_groups or data.frequency is not None or (first := copied_rows(data.X)) is None:
        return
    if data.groups is None or (data.groups != data.groups[first]).any():
        merged = subjects_with_copies(first, data.ids, data.groups)
        if data.groups is not None and 2 * len(set(merged)) < len(set(data.groups)):
            return  # Most subjects share a row, as where all have the same visits.
        n_copies, data.groups = int((first != np.arange(len(data))).sum()), merged
        data.notes.append(
            f"{count(n_copies, 'row')} of measurements repeat an earlier row exactly. Copies are held out "
            f"together, as one subject. {_UNDO}"
        )


def settle_batches(data: Dataset, reading: TableReading, is_given: bool) -> None:
    """Say which batches there are. A single batch is no role."""
    if (batches := data.roles.batch) is None:
        return
    if (n_batches := len(pd.unique(batches))) < 2:
        data.notes.append(f"All samples are of one batch in {reading.batch!r}.")
        reading.batch = None
        for part in filter(None, [data, data.unlabelled, data.controls]):
            part.roles = replace(part.roles, batch=None)
        return
    if not is_given:
        data.notes.append(
            f"The column {reading.batch!r} names {n_batches:,} batches, so it is not a feature. "
            "`no_batch=True` ignores them."
        )
    if n_blank := int((batches == NO_BATCH).sum()):
        data.notes.append(f"The batch {NO_BATCH!r} holds the {count(n_blank, 'row')} without one.")
