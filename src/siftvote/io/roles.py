"""The columns that are not features: ids, target, groups and weights, from one file or two."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, infinite_cell, unknown
from siftvote.core.text import count, listing
from siftvote.io.cells import MISSING_SPELLINGS
from siftvote.io.columns import Columns
from siftvote.io.dataset import Dataset
from siftvote.io.formats.opening import open_columns
from siftvote.io.grid import Request
from siftvote.io.labels import join_labels, typed_labels
from siftvote.io.repeats import groups_from_ids, merged_subjects

FilePath = str | PathLike[str]


class Sources:
    """A data file's columns and, row for row beside them, those of its labels file.

    `claimed` marks the data file's columns that have been given a role.
    """

    def __init__(
        self, path: FilePath, request: Request, labels: FilePath | None, target: str | None, id: str | None
    ) -> None:
        self.joined: Columns | None = None
        if labels is not None:
            sheet, _ = open_columns(labels, Request(names=[] if target is None else [str(target)]))
            named = sheet.find(id)
            key = int(sheet.find(target) == 0 and len(sheet.names) > 1) if named is None else named
            samples = sheet.texts(key)[:5000].tolist()
            request = replace(request, names=[*request.names, sheet.names[key]], samples=samples)
        self.source, self.checksum = open_columns(path, request)
        self.claimed = np.zeros(len(self.source.names), dtype=bool)
        self.id: str | None = None
        if labels is not None:
            shared = (self.source.find(name) for name in (id, sheet.names[key]))
            self.id = self.claim(self.source.names[next((j for j in shared if j is not None), 0)])
            self.joined = join_labels(sheet, key, self.ids(), self.source.notes)
            self.source.notes.append(f"Labels come from a second file, joined by {self.id!r}.")

    def has(self, name: str | None) -> bool:
        return any(one is not None and one.find(name) is not None for one in (self.joined, self.source))

    def column(self, name: str) -> tuple[Columns, int]:
        """Where a column is: in the labels file if that has it."""
        for holder in (self.joined, self.source):
            if holder is not None and holder.find(name) is not None:
                return holder, holder.require(name)
        raise unknown("column", name, [*(self.joined.names if self.joined else ()), *self.source.names])

    def claim(self, name: str | None) -> str | None:
        """Keep a column out of the features, and give its name as the file spells it."""
        if name is None:
            return None
        holder, j = self.column(name)
        if (position := self.source.find(name)) is not None:
            self.claimed[position] = True
        return holder.names[j]

    def ids(self) -> Any:
        """The rows' names, or None if no column gives them."""
        if self.id is None:
            return None
        ids = self.source.texts(self.source.require(self.id))
        blank = np.flatnonzero(ids == "")
        ids[blank] = [f"row {row + 1}" for row in blank.tolist()]
        return ids

    def numbers(self, name: str, missing: list[str] | None) -> np.ndarray:
        holder, j = self.column(name)
        values = holder.strict_numbers(j, missing or ())
        if np.isinf(values).any():
            raise infinite_cell(name, np.isinf(values).argmax())
        return values.copy()


def labelled_rows(data: Dataset, parts: Sources, labels: pd.Categorical | None) -> tuple[Dataset, np.ndarray]:
    """The rows to learn from or test on, with their target, groups and weights, and their positions.

    Rows without a target go to `unlabelled`. Those of excluded classes, or without weight, are left out.
    """
    reading, notes = data.reading, data.notes
    wanted, has_target = np.ones(len(data), dtype=bool), np.ones(len(data), dtype=bool)
    if labels is not None:
        has_target, wanted = labels.codes >= 0, ~labels.isin(reading["excluded_classes"])
        if not wanted.all():
            excluded = listing(labels[~wanted].unique())
            notes.append(f"Left out {count(int((~wanted).sum()), 'row')} of the classes {excluded}.")
    elif data.target is not None:
        data.y = parts.numbers(data.target, reading["missing"])
        has_target = ~np.isnan(data.y)
    data.weights = parts.source.weights
    for role in ("weights", "frequency"):
        if parts.has(reading[role]):
            setattr(data, role, parts.numbers(reading[role], reading["missing"]))
        if (amounts := getattr(data, role)) is not None and (
            idle := wanted & has_target & ~(amounts > 0)
        ).any():
            notes.append(f"Left out {count(int(idle.sum()), 'row')} with missing, zero or negative {role}.")
            wanted &= ~idle
    rows = np.flatnonzero(wanted & has_target)
    if not len(rows):
        raise SiftvoteError(
            f"No row is left with a label in {data.target!r}. Check the target and the chosen classes."
        )
    unlabelled = None
    if not has_target.all():
        names = data.ids[~has_target]
        notes.append(f"Left out {count(len(names), 'row')} without a label: {listing(names)}.")
        unlabelled = Dataset(data.X, ids=data.ids, checksum=data.checksum, reading=reading).take(
            np.flatnonzero(~has_target)
        )
    if len(rows) < len(data):
        data = data.take(rows)
    data.unlabelled = unlabelled
    if labels is not None:
        data.y = typed_labels(labels[rows], reading["target_type"])
    if reading["groups_pattern"] and parts.id:
        data.groups = merged_subjects(groups_from_ids(reading["groups_pattern"], data.ids), data.notes)
    elif parts.has(reading["groups"]):
        data.groups = merged_subjects(_groups(parts, reading["groups"], rows), data.notes)
    return data, rows


def _groups(parts: Sources, name: str, rows: np.ndarray) -> np.ndarray:
    holder, j = parts.column(name)
    column = holder.spelling(j)[rows]
    if (blank := (column.codes < 0) | column.isin(MISSING_SPELLINGS)).any():
        raise SiftvoteError(
            f"Row {rows[blank.argmax()] + 1} has no group in {name!r}. Give every row a group."
        )
    return column.categories.to_numpy(dtype=object)[column.codes]
