"""Reading a new file as the training file was read."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import count, listing
from siftvote.io import kinds
from siftvote.io.cells import MISSING_SPELLINGS, WORD, categorical, loose, parse_numbers, spell, text_array
from siftvote.io.columns import Columns, Names, as_list
from siftvote.io.dataset import Dataset
from siftvote.io.grid import Request
from siftvote.io.identifiers import find_identifiers
from siftvote.io.kinds import Features
from siftvote.io.labels import typed_labels
from siftvote.io.notes import stray_notes
from siftvote.io.roles import FilePath, Sources, labelled_rows


def reading_of_columns(features: list[str], categories: dict[str, list[str]]) -> dict[str, Any]:
    """A `reading` for a model that was fitted in Python, and knows only its columns.

    `read_new` then takes its ids from the likeliest of the file's other columns, and finds dates itself.
    """
    unset = ("target", "id", "groups", "groups_pattern", "weights", "frequency", "missing")
    empty = ("ordinal", "dates", "classes", "excluded_classes", "stray_words")
    known = {"features": features, "categories": categories, "columns_only": True}
    return (
        dict.fromkeys(unset)
        | {key: [] for key in empty}
        | known
        | {"target_type": "text", "header": True, "style": {}, "codes": {}, "missing_ranges": {}}
    )


def read_new(
    path: FilePath,
    reading: dict[str, Any],
    *,
    labelled: bool = False,
    id: str | None = None,
    labels: FilePath | None = None,
    missing: Names = None,
    sheet: str | int | None = None,
    samples_in: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read the features that `reading`, from a training file's Dataset, lists. Nothing is guessed anew.

    Every row is kept, and `y`, if the file has the target, holds None where a label is blank.
    With `labelled`, as for a test file, the target is required, and rows are left out as in training:
    those without a label and those of excluded classes. The other options are `read_table`'s.
    """
    reading = reading | {"missing": reading["missing"] if missing is None else as_list(missing)}
    request = Request(
        sheet,
        samples_in,
        separator,
        decimal,
        encoding,
        reading["header"],
        reading["features"],
        [],
        reading["style"],
    )
    parts = Sources(path, request, labels, reading["target"], id or reading["id"])
    source = parts.source
    if parts.id is None and (id or parts.has(reading["id"])):
        parts.id = parts.claim(id or reading["id"])
    if parts.id is None and (reading["id"] or reading.get("columns_only")):
        parts.id = _spare_identifier(source, [*reading["features"], *filter(None, [reading["target"]])])
        if reading["id"]:
            instead = "are numbered" if parts.id is None else f"are named by {parts.id!r}"
            source.notes.append(f"There is no column {reading['id']!r}, so the rows {instead}.")
    kinds.blank_codes(source, reading["missing"])
    warnings: list[str] = []
    X = _features(source, reading, path, source.notes, warnings)
    data = Dataset(
        X, ids=parts.ids(), notes=source.notes, warnings=warnings, checksum=parts.checksum, reading=reading
    )
    if (is_empty := X.isna().to_numpy().all(axis=1)).any():
        warnings.append(
            f"The rows {listing(data.ids[is_empty])} have no value in any feature. Ignore their predictions."
        )
    if reading["target"] is not None and (labelled or parts.has(reading["target"])):
        data.target = parts.claim(reading["target"])
    found = _labels(parts, data) if data.target and reading["target_type"] != "number" else None
    if labelled:
        return labelled_rows(data, parts, found)[0]
    if found is not None and (known := found.codes >= 0).any():
        data.y = typed_labels(found[known], reading["target_type"])
        if not known.all():
            data.y, filled = np.full(len(known), None), data.y
            data.y[known] = filled
    elif found is None and data.target:
        holder, j = parts.column(data.target)
        data.y = holder.numbers[j].copy()
    return data


def _spare_identifier(source: Columns, features: list[str]) -> str | None:
    spare = np.ones(len(source.names), dtype=bool)
    spare[[j for name in features if (j := source.find(name)) is not None]] = False
    # Read as categories, a spare column cannot be refused for its numbers.
    typed = kinds.type_features(source, spare, source.kinds.max(axis=1) == WORD, {}, None)
    best = max(find_identifiers(typed), key=lambda one: one.merit, default=None)
    return source.names[best.column] if best and best.merit else None


def _features(
    source: Columns, reading: dict[str, Any], path: FilePath, notes: list[str], warnings: list[str]
) -> pd.DataFrame:
    names, categories = reading["features"], reading["categories"]
    if source.sparse:
        source = _with_zeros(
            source, [name for name in names if name.isdecimal() and source.find(name) is None]
        )
    positions = [source.find(name) for name in names]
    # Of "Age" and "AGE", one column cannot stand for both.
    uses = Counter(positions)
    absent = [
        name
        for name, j in zip(names, positions, strict=True)
        if j is None or (uses[j] > 1 and source.names[j] != name)
    ]
    if absent:
        raise SiftvoteError(
            f"{path} lacks {count(len(absent), 'column')} that the model needs: {listing(absent, 10)}."
        )
    order = np.array(positions)
    features = Features(source, np.isin(np.arange(len(source.names)), order))
    gaps = kinds.missing_words(reading["missing"])
    strays, dates, ordinal = (
        gaps | set(reading["stray_words"]),
        set(reading["dates"]),
        set(reading["ordinal"]),
    )
    has_words = (source.kinds.max(axis=1) == WORD).tolist()
    unseen = {}
    for name, j in zip(names, order.tolist(), strict=True):
        if name in categories:
            column = _respelt(_as_labelled(source, j, name, reading), categories[name], gaps)
            known = np.where(column.codes < len(categories[name]), column.codes, -1)
            features.others[j] = categorical(known, categories[name], name in ordinal)
            if len(column.categories) > len(categories[name]):
                unseen[name] = column.categories[len(categories[name])]
        elif name in dates or (
            reading.get("columns_only")
            and (has_words[j] or j in source.declared)
            and _has_dates(source, j, gaps)
        ):
            features.others[j] = _dates(source, j, gaps)
        elif has_words[j] or j in source.declared:
            limits = kinds.limits(source, j)
            kinds.read_upper_limits(features, j, limits - strays)
            source.numbers[j] = source.strict_numbers(j, strays | limits)
        if name in reading["missing_ranges"] and name not in categories:
            source.numbers[j, _user_missing(source.numbers[j], reading["missing_ranges"][name])] = np.nan
    kinds.refuse_infinity(features, features.numeric)
    notes += stray_notes(features)
    if unseen:
        examples = ", ".join(f"{value!r} in {name!r}" for name, value in list(unseen.items())[:5])
        warnings.append(f"Categories that training never saw count as missing, such as {examples}.")
    return features.frame(order, names)


def _user_missing(numbers: np.ndarray, ranges: list[list[float]]) -> np.ndarray:
    lows, highs = np.reshape(ranges, (-1, 2)).T
    return ((lows <= numbers[:, None]) & (numbers[:, None] <= highs)).any(axis=1)


def _as_labelled(source: Columns, j: int, name: str, reading: dict[str, Any]) -> pd.Categorical:
    """A column's cells. Those that are codes of the SPSS file trained on become their value labels."""
    column, labels = source.spelling(j), reading["codes"].get(name, {})
    if not labels and name not in reading["missing_ranges"]:
        return column
    cells = column.categories.tolist()
    numbers = parse_numbers(text_array(cells), source.style.get("decimal", "."))[0]
    codes = [cell if np.isnan(number) else spell(number) for cell, number in zip(cells, numbers, strict=True)]
    # Labels may be numbers themselves, so the cells are codes only if some cell is a code and no label.
    if not source.codes and set(codes) & labels.keys() and set(cells) - set(labels.values()):
        cells = [labels.get(code, cell) for code, cell in zip(codes, cells, strict=True)]
    is_gap = _user_missing(numbers, reading["missing_ranges"].get(name, []))
    return categorical(column.codes, [None if gap else cell for cell, gap in zip(cells, is_gap, strict=True)])


def _with_zeros(source: Columns, names: list[str]) -> Columns:
    numbers = np.vstack([source.numbers, np.zeros((len(names), source.n_rows))])
    return Columns.typed([*source.names, *names], numbers, source.declared)


def _respelt(column: pd.Categorical, known: list[str], gaps: set[str]) -> pd.Categorical:
    """A column whose categories are the `known` ones, even if spelt "TRUE" for "True", then others."""
    exact, near = set(known), dict[str, str | None]()
    levels = column.remove_unused_categories().categories.tolist()
    if not exact.issuperset(levels):
        for level in known:
            near[loose(level)] = None if loose(level) in near else level
    meant = {
        level: level if level in exact else None if level in gaps else near.get(loose(level)) or level
        for level in levels
    }
    codes = np.where(column.codes < 0, -1, column.codes.astype(np.int64) + len(known))
    return categorical(codes, [*known, *map(meant.get, column.categories)])


def _has_dates(source: Columns, j: int, gaps: set[str]) -> bool:
    return kinds.as_dates(kinds.without(source.spelling(j), gaps)) is not None


def _dates(source: Columns, j: int, gaps: set[str]) -> Any:
    column = kinds.without(source.spelling(j), gaps)
    if not len(column.categories):
        return pd.DatetimeIndex([pd.NaT] * len(column))
    if (dates := kinds.as_dates(column)) is None:
        raise SiftvoteError(
            f"Column {source.names[j]!r} held dates in training, but has {listing(column.categories, 2)}. "
            "Write every date as year-month-day."
        )
    return dates


def _labels(parts: Sources, data: Dataset) -> pd.Categorical:
    reading = data.reading
    holder, j = parts.column(reading["target"])
    known = [*reading["classes"], *reading["excluded_classes"]]
    labels = _respelt(
        _as_labelled(holder, j, reading["target"], reading),
        known,
        {*MISSING_SPELLINGS, *(reading["missing"] or ())},
    )
    if len(new := labels.categories[len(known) :]):
        data.notes.append(f"The model was not trained on the classes {listing(new)}.")
    return labels
