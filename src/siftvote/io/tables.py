"""Reading a table of samples, and new files in the same way."""

import re

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.io import kinds
from siftvote.io.columns import Names, as_list
from siftvote.io.dataset import Dataset
from siftvote.io.grid import Request
from siftvote.io.identifiers import find_identifiers
from siftvote.io.kinds import Features, Orders
from siftvote.io.labels import label_type, read_labels, unwanted_classes
from siftvote.io.leaks import LeakSearch
from siftvote.io.new_tables import read_new
from siftvote.io.notes import category_notes, stray_notes
from siftvote.io.repeats import CONSEQUENCE, replicate_ids, twin_rows
from siftvote.io.roles import FilePath, Sources, labelled_rows

__all__ = ["read_new", "read_table"]


def read_table(
    path: FilePath,
    target: str | None = None,
    id: str | None = None,
    groups: str | None = None,
    drop: Names = (),
    *,
    columns: Names = None,
    keep: Names = (),
    nominal: Names = (),
    ordinal: Orders = (),
    labels: FilePath | None = None,
    classes: Names = None,
    exclude_classes: Names = (),
    numeric_target: bool = False,
    weights: str | None = None,
    frequency: str | None = None,
    missing: Names = None,
    sheet: str | int | None = None,
    samples_in: str | None = None,
    header: bool = True,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a CSV, Excel, Parquet, SPSS, ARFF or svmlight file. The result's `notes` say how.

    Args:
        target: the class column. By default an ARFF's last attribute or svmlight's label, else none.
        id: the column that names the rows. By default the likeliest identifier.
        groups: the column of subjects, or a regular expression that finds the subject in each id.
        drop: columns to leave out: names, ranges such as "M1:M20", or patterns such as "QC*".
        columns: the only columns to use as features, given in the same ways.
        keep: columns to use although they look like identifiers, free text or the class.
        nominal: columns whose numbers are codes.
        ordinal: ordered columns. Text needs its order: "size=S<M<L", or {"size": ["S", "M", "L"]}.
        labels: a second file that holds the target, joined by id.
        classes: the only classes to read.
        exclude_classes: classes to leave out, such as quality controls.
        numeric_target: whether the target is a measurement and not a class.
        weights: the column of case weights.
        frequency: the column that says how many cases each row stands for.
        missing: the spellings of a missing value. Among labels and categories they replace the usual ones.
        sheet: a workbook's sheet, by name or from 1. By default the first that has the target.
        samples_in: "rows" or "columns". By default, told from where the target's name stands.
        header: False if there are no column names. Columns are then named "1", "2" and so on.
        separator: the character between cells.
        decimal: "." or ",".
        encoding: the text's encoding, such as "cp1252".
    """
    gaps = None if missing is None else as_list(missing)
    request = Request(
        sheet,
        samples_in,
        separator,
        decimal,
        encoding,
        header,
        names=as_list(id if target is None else target),
    )
    parts = Sources(path, request, labels, target, id)
    source, notes = parts.source, parts.source.notes
    kinds.blank_codes(source, gaps)
    parts.id = parts.id or parts.claim(id)
    target = parts.claim(source.target if target is None else target)
    weights, frequency = parts.claim(weights), parts.claim(frequency)
    is_pattern = groups is not None and not parts.has(groups) and bool(re.search(r"[\\^$(\[*+]", str(groups)))
    group_column = None if is_pattern else parts.claim(groups)
    if labels is not None and target is None:
        raise SiftvoteError("Name the labels file's class column with the target option.")

    chosen = source.choose(columns) if as_list(columns) else np.ones(len(source.names), dtype=bool)
    chosen &= ~source.choose(drop) & ~parts.claimed
    orders, marked = kinds.parse_orders(source, ordinal), source.choose(nominal)
    features = kinds.type_features(source, chosen, marked, orders, gaps)
    # A column that the user asked for by its very name is wanted as a feature.
    asked = [source.find(name) for name in (*as_list(columns), *as_list(nominal))]
    kept = source.choose(keep)
    kept[[*orders, *(j for j in asked if j is not None)]] = True
    subjects = _leave_out_identifiers(features, kept, parts)

    if is_pattern and parts.id is None:
        raise SiftvoteError(f"There is no column {groups!r}, and no ids to match it to. Set the id option.")
    warnings: list[str] = []
    found, leaks, unwanted = None, None, []
    if target is not None and not numeric_target:
        found = read_labels(*parts.column(target), gaps, warnings)
        unwanted = unwanted_classes(found.categories.tolist(), classes, exclude_classes)
        leaks = LeakSearch(features, found, np.flatnonzero(found.codes >= 0))
        subjects += _leave_out_copies(leaks, kept, warnings)
    elif as_list(classes) or as_list(exclude_classes):
        raise SiftvoteError("Classes can only be chosen from a class column. Name it with the target option.")
    order = np.flatnonzero(features.chosen)
    if not len(order):
        raise SiftvoteError(f"{path} has no column left to use as a feature. {' '.join(notes)}")
    kinds.refuse_infinity(features, features.numeric)
    notes += stray_notes(features) + category_notes(features)
    names = [source.names[j] for j in order.tolist()]
    data = Dataset(
        features.frame(order, names),
        ids=parts.ids(),
        target=target,
        notes=notes,
        warnings=warnings,
        checksum=parts.checksum,
    )
    wanted = [] if found is None else [label for label in found.categories if label not in unwanted]
    data.reading = {
        "features": names,
        "categories": {source.names[j]: one.categories.tolist() for j, one in features.nominal.items()},
        "ordinal": [source.names[j] for j, one in features.nominal.items() if one.ordered],
        "dates": [
            source.names[j]
            for j, one in features.others.items()
            if chosen[j] and isinstance(one, pd.DatetimeIndex)
        ],
        "target": target,
        "target_type": "number" if numeric_target else label_type(wanted),
        "classes": wanted,
        "excluded_classes": unwanted,
        "id": parts.id,
        "groups": group_column,
        "groups_pattern": groups if is_pattern else None,
        "weights": weights,
        "frequency": frequency,
        "missing": gaps,
        "stray_words": sorted(features.stray_words),
        "header": header,
        "style": source.style,
        "codes": source.codes,
        "missing_ranges": source.missing_ranges,
    }
    if found is not None and (j := source.find(target)) in orders:
        data.reading["ordinal_target"] = orders[j] or True
    data, rows = labelled_rows(data, parts, found)
    _warn(data, features, leaks, rows, subjects)
    return data


def _leave_out(features: Features, reasons: dict[int, str]) -> str:
    features.chosen[list(reasons)] = False
    names = features.columns.names
    parts = [
        f"{listing((names[j] for j in reasons if reasons[j] == reason), 10)} ({reason})"
        for reason in dict.fromkeys(reasons.values())
    ]
    return f"Left out of the features: {'; '.join(parts)}. The keep option brings a column back."


def _leave_out_identifiers(features: Features, kept: np.ndarray, parts: Sources) -> list[str]:
    """Returns the names of identifiers that repeat. The best identifier names the rows, if none does yet."""
    source = features.columns
    found = [one for one in find_identifiers(features) if not kept[one.column]]
    if not found:
        return []
    best = max(found, key=lambda one: one.merit)
    if parts.id is None and best.merit:
        parts.id = source.names[best.column]
        source.notes.append(f"The column {parts.id!r} names the rows.")
    source.notes.append(_leave_out(features, {one.column: one.reason for one in found}))
    return [source.names[one.column] for one in found if one.repeats]


def _leave_out_copies(leaks: LeakSearch, kept: np.ndarray, warnings: list[str]) -> list[str]:
    """Returns the names of those that turn out to identify subjects."""
    features = leaks.features
    copies = {j: reason for j, reason in leaks.copies().items() if not kept[j]}
    if copies and len(copies) < features.chosen.sum():
        warnings.append(f"Some columns give the class away. {_leave_out(features, copies)}")
    return [features.columns.names[j] for j, reason in copies.items() if "subject" in reason]


def _warn(
    data: Dataset, features: Features, leaks: LeakSearch | None, rows: np.ndarray, subjects: list[str]
) -> None:
    if leaks is not None:
        if len(rows) < len(leaks.all_rows):  # A column may tell just the chosen classes apart.
            leaks = LeakSearch(features, leaks.labels, rows)
        data.warnings += leaks.warnings()
    id_name, ids = data.reading["id"], data.ids
    if id_name and len(repeated := pd.unique(ids[pd.Index(ids, dtype=object).duplicated()])):
        data.notes.append(f"Ids repeat in {id_name!r}: {listing(repeated)}.")
        if len(repeated) > 0.05 * len(pd.unique(ids)):
            subjects = [*subjects, id_name]
    if data.groups is not None:
        if len(pd.unique(data.groups)) < len(data):
            return
        data.notes.append("Every group has a single row, which is the same as giving no groups.")
        id_name, ids = data.reading["groups"] or id_name, data.groups.astype(str)
    if subjects:
        warning: str | None = (
            f"Values of {subjects[0]!r} repeat, which suggests repeated measures, and no groups were given. "
            f"{CONSEQUENCE} Set the groups option to {subjects[0]!r}."
        )
    else:
        warning = replicate_ids(ids, len(data.reading["classes"])) if id_name else None
    if warning := warning or twin_rows(features.columns.numbers, features.numeric, rows):
        data.warnings.append(warning)
