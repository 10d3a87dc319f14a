"""Reading a new file as the training file was read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.options import options_among
from siftvote.core.storable import storable
from siftvote.core.text import listing, spelling_key
from siftvote.data.schema import ORDINAL, Schema
from siftvote.io.cells import (
    MISSING_SPELLINGS,
    WORD,
    categorical,
    parse_numbers,
    spell,
    text_array,
)
from siftvote.io.columns import Columns
from siftvote.io.dataset import Dataset, Reading, concatenate
from siftvote.io.format_1 import reread_as_format_1
from siftvote.io.formats.opening import source_name
from siftvote.io.formats.value_labels import codes_by_label, in_ranges, restore_codes
from siftvote.io.joining import JoinedTable
from siftvote.io.names import Source
from siftvote.io.new_columns import check_unnamed, find_features, on_training_axis, positions_of
from siftvote.io.reading import TableReading
from siftvote.io.request import Request, given_options
from siftvote.io.roles import kinds, limits
from siftvote.io.roles.identifiers import find_identifiers
from siftvote.io.roles.kinds import Features
from siftvote.io.roles.labels import NO_LABEL, typed_labels
from siftvote.io.roles.notes import stray_notes
from siftvote.io.roles.rows import labelled_rows, roles_of, with_own_subjects


@storable(tag="TableReading")
@dataclass(eq=False, kw_only=True)
class TableReader(TableReading):
    """The reading of a table, which reads new ones in the same way.

    Attributes
    ----------
    format_1 : whether the model was trained by the rules of format 1.
    """

    format_1: bool = False

    def read_new(
        self, sources: Source | Sequence[Source], *, labelled: bool = False, **file_options: Any
    ) -> Dataset:
        for name in ("every_face", "embedding"):
            if file_options.pop(name, False):
                raise SiftvoteError(f"`{name}` is for images, and this model was fitted on a table.")
        listed = sources if isinstance(sources, list | tuple) else [sources]
        if not listed:
            raise SiftvoteError("No new samples were given. Give a file or a data frame.")
        return concatenate([read_new(one, self, labelled=labelled, **file_options) for one in listed])

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame's training columns, understood as in training, with its index kept.

        Absent columns and unseen categories are left for the model to speak of. A frame that has none of
        the training names comes back as it is.
        """
        if not len(frame) or isinstance(frame.columns, pd.RangeIndex):
            return frame
        table = self.by_own_rules(Columns.from_frame(frame))
        if not all(map(table.has, self.features)):
            table = on_training_axis(table, self)
        positions = positions_of(table, self.features)
        if not (is_found := positions >= 0).any():
            return frame
        reading = self if is_found.all() else self.select(compress(self.features, is_found))
        kinds.blank_codes(table, self.missing)
        return _features(table, positions[is_found], reading, []).set_axis(frame.index)

    def by_own_rules(self, table: Columns) -> Columns:
        """The table with its cells meaning what they did when the model was trained."""
        if self.format_1:
            reread_as_format_1(table, self.features)
        for name in {*self.codes, *self.missing_ranges} - {*self.categories}:
            if (j := table.find(name)) is not None:
                restore_codes(table, j, self.codes.get(name, {}), self.missing_ranges.get(name, []))
        return table


def reading_of_schema(schema: Schema) -> TableReader:
    """The reading of a model that was fitted in Python, and knows only its columns.

    New files then take their ids from the likeliest of their other columns.
    """
    if not schema.named:
        raise SiftvoteError(
            "Only a classifier fitted on named columns can read a file. Fit one on a DataFrame."
        )
    names = schema.names.tolist()
    return TableReader(
        features=names,
        categories={names[j]: list(map(spell, levels)) for j, levels in schema.levels.items()},
        ordinal=[names[j] for j in np.flatnonzero(schema.kinds == ORDINAL)],
        dates=[names[j] for j in schema.dates],
        columns_only=True,
    )


def read_new(path: Source, reading: Reading, *, labelled: bool = False, **options: Any) -> Dataset:
    """Read new samples as the training samples were read. Nothing is guessed anew.

    Every row is kept, and `y`, if the file has the target, holds None where a label is blank.

    Parameters
    ----------
    path : a file, a folder of spectra or a data frame.
    reading : the `reading` of the training file's Dataset.
    labelled : True for a test set. The target is then required, and rows are left out as in training:
        those without a label, those of excluded classes and the quality controls.
    **options : the flags with which `siftvote predict` opens a file, such as `labels`, `sheet` or
        `absent_as_zero`.

    Examples
    --------
    >>> from siftvote.io.tables import read_table
    >>> data = read_table(pd.DataFrame({"class": ["ill", "well"], "glucose": [7.2, 4.0]}), "class")
    >>> read_new(pd.DataFrame({"Glucose": ["<LOD", "5"]}), data.reading).X["glucose"].tolist()
    [2.0, 5.0]
    """
    if not isinstance(reading, TableReader):
        return reading.read_new(path, labelled=labelled)
    trained: dict[str, Any] = {
        "target": reading.target,
        "no_header": not reading.header,
        "absent_as_zero": reading.absent_as_zero,
    }
    trained["layout"] = "general" if reading.format_1 else reading.style.get("given_layout")
    style = reading.style | {"fills_merged": not reading.format_1}
    request = Request(
        trained | given_options(options, options_among("File")), reading.features, is_new=True, style=style
    )
    joined = JoinedTable(path, request)
    if "width" in reading.style:
        check_unnamed(joined.table, reading, source_name(path))
    joined.adopt(reading.covariates)
    table, notes, warnings = reading.by_own_rules(joined.table), joined.notes, list[str]()
    if request.missing is not None:
        reading = replace(reading, missing=kinds.missing_option(request.missing, table))
    if joined.id is None:
        joined.id = joined.claim(request.id or (reading.id if joined.has(reading.id) else table.id))
    if joined.id is None and (reading.id or reading.columns_only):
        joined.id = _spare_identifier(table, [*reading.features, *filter(None, [reading.target])])
        if reading.id:
            instead = "are numbered" if joined.id is None else f"are named by {joined.id!r}"
            notes.append(f"There is no column {reading.id!r}, so the rows {instead}.")
    kinds.blank_codes(table, reading.missing)
    table, positions = find_features(table, reading, request.absent_as_zero, source_name(path), warnings)
    X = _features(table, positions, reading, notes)
    _blank_unseen(X, reading, warnings)
    data = Dataset(
        X,
        notes=notes,
        warnings=warnings,
        checksum=joined.checksum,
        reading=reading,
        roles=roles_of(joined, reading),
    )
    if (is_empty := X.isna().to_numpy().all(axis=1)).any():
        warnings.append(
            f"The rows {listing(data.ids[is_empty])} have no value in any feature. Their calls rest on that."
        )
    if reading.target is not None and (labelled or joined.has(reading.target)):
        data.target = joined.claim(reading.target)
    found = _labels(joined, reading, data.target) if data.target and not reading.numeric_target else None
    if labelled:
        return labelled_rows(data, joined, reading, found)[0]
    if found is not None and (known := found.codes >= 0).any():
        data.y = typed_labels(found[known], reading.label_type)
        if not known.all():
            data.y, filled = np.full(len(known), None), data.y
            data.y[known] = filled
    elif found is None and data.target:
        holder, j = joined.column(data.target)
        data.y = holder.numbers[j].copy()
    return with_own_subjects(data)


def _spare_identifier(source: Columns, features: list[str]) -> str | None:
    spare = np.ones(len(source.names), dtype=bool)
    spare[[j for name in features if (j := source.find(name)) is not None]] = False
    # Read as categories, a spare column cannot be refused for its numbers.
    typed = kinds.type_features(source, spare, source.kinds.max(axis=1) == WORD, {}, None)
    best = max(find_identifiers(typed), key=lambda one: one.merit, default=None)
    return source.names[best.column] if best and best.merit else None


def _features(table: Columns, order: np.ndarray, reading: TableReading, notes: list[str]) -> pd.DataFrame:
    """The columns at `order` with their training types. Unseen categories follow the known ones."""
    features = Features(table, np.isin(np.arange(len(table.names)), order))
    gaps = kinds.missing_words(reading.missing)
    strays, dates, ordinal = gaps | set(reading.stray_words), set(reading.dates), set(reading.ordinal)
    is_text = (table.kinds.max(axis=1) == WORD).tolist()
    for name, j in zip(reading.features, order.tolist(), strict=True):
        has_text = is_text[j] or j in table.declared
        if name in reading.categories:
            column = _respelt(_as_labelled(table, j, name, reading), reading.categories[name], gaps)
            features.others[j] = column.as_ordered() if name in ordinal else column
            continue
        if name in dates or (reading.columns_only and has_text and _has_dates(table, j, gaps)):
            features.others[j] = _dates(table, j, gaps)
        elif has_text:
            bounds = limits.bounds_in(table, j)
            features.bounds[j] = limits.read_bounds(table, j, bounds - strays)
            table.numbers[j] = table.strict_numbers(j, strays | bounds)
    limits.mark_infinity(table, features.numeric)
    own_ranges = limits.measured_range(table, features.numeric)
    ranges = reading.measured_range
    if ranges is None:  # Without the training range, "<LOD" is 0 unless that would not be low.
        ranges = own_ranges[order]
        ranges[:, 0] = np.fmin(ranges[:, 0], 0)
    is_numeric = ~np.isin(order, list(features.others))
    notes += limits.place_beyond_range(table, order[is_numeric], ranges[is_numeric], reading.values)
    notes += stray_notes(features)
    return features.frame(order, reading.features)


def _blank_unseen(X: pd.DataFrame, reading: TableReading, warnings: list[str]) -> None:
    unseen = []
    for name, known in reading.categories.items():
        if len(levels := X[name].cat.categories) > len(known):
            unseen.append(f"{levels[len(known)]!r} in {name!r}")
            X[name] = X[name].cat.set_categories(levels[: len(known)])
    if unseen:
        warnings.append(
            f"Categories that training never saw count as missing, such as {', '.join(unseen[:5])}."
        )


def _as_labelled(source: Columns, j: int, name: str, reading: TableReading) -> pd.Categorical:
    """A column's cells. Those that are codes of the SPSS file trained on become their value labels."""
    column, labels = source.spelling(j), reading.codes.get(name, {})
    if not labels and name not in reading.missing_ranges:
        return column
    cells = column.categories.tolist()
    numbers = parse_numbers(text_array(cells), source.style.get("decimal", "."))[0]
    codes = [cell if np.isnan(number) else spell(number) for cell, number in zip(cells, numbers, strict=True)]
    # Labels may be numbers themselves, so the cells are codes only if some cell is a code and no label.
    if not source.codes and set(codes) & labels.keys() and set(cells) - set(labels.values()):
        cells = [labels.get(code, cell) for code, cell in zip(codes, cells, strict=True)]
    numbers = np.array([*map(codes_by_label(labels).get, cells, numbers)], dtype=float)
    is_gap = in_ranges(numbers, reading.missing_ranges.get(name, []))
    return categorical(column.codes, [None if gap else cell for cell, gap in zip(cells, is_gap, strict=True)])


def _respelt(column: pd.Categorical, known: list[str], gaps: set[str]) -> pd.Categorical:
    """A column whose categories are the `known` ones, even if spelt "TRUE" for "True", then others."""
    exact, near = set(known), dict[str, str | None]()
    levels = column.remove_unused_categories().categories.tolist()
    if not exact.issuperset(levels):
        for level in known:
            near[spelling_key(level)] = None if spelling_key(level) in near else level
    meant = {
        level: level if level in exact else None if level in gaps else near.get(spelling_key(level)) or level
        for level in levels
    }
    codes = np.where(column.codes < 0, -1, column.codes.astype(np.int64) + len(known))
    return categorical(codes, [*known, *map(meant.get, column.categories)])


def _has_dates(source: Columns, j: int, gaps: set[str]) -> bool:
    return kinds.as_dates(kinds.without(source.spelling(j), gaps)) is not None


def _dates(source: Columns, j: int, gaps: set[str]) -> pd.DatetimeIndex:
    column = kinds.without(source.spelling(j), gaps)
    if not len(column.categories):
        return pd.DatetimeIndex([pd.NaT] * len(column))
    if (dates := kinds.as_dates(column)) is None:
        raise SiftvoteError(
            f"Column {source.names[j]!r} held dates in training, but has {listing(column.categories, 2)}. "
            "Write every date as year-month-day."
        )
    return dates


def _labels(joined: JoinedTable, reading: TableReading, target: str) -> pd.Categorical:
    known = [*reading.classes, *reading.excluded_classes]
    cells = _as_labelled(*joined.column(target), target, reading)
    gaps = {*MISSING_SPELLINGS, *(reading.missing or ()), *filter(NO_LABEL.fullmatch, cells.categories)}
    labels = _respelt(cells, known, gaps)
    if len(new := labels.categories[len(known) :]) and not reading.events:
        joined.notes.append(f"The model was not trained on the classes {listing(new)}.")
    return labels
