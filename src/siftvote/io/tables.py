"""Reading a table of samples, and new files in the same way."""

import re

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.io import design, kinds, limits, roles
from siftvote.io.dataset import Dataset
from siftvote.io.formats.opening import source_name
from siftvote.io.grid import Request
from siftvote.io.identifiers import find_identifiers
from siftvote.io.kinds import Features, Orders
from siftvote.io.labels import label_type, read_labels, unwanted_classes
from siftvote.io.leaks import LeakSearch
from siftvote.io.names import Names, as_list, comma_list, name_words
from siftvote.io.new_tables import read_new
from siftvote.io.notes import category_notes, stray_notes
from siftvote.io.reading import Source, TableReading
from siftvote.io.repeats import twin_rows
from siftvote.io.sources import Sources
from siftvote.io.subjects import subject_pattern

__all__ = ["read_new", "read_table"]

_REPEATED_SAMPLE = re.compile(r"id|(sample|specimen|case) ?(id|no|nr|number|name|code)?")


def read_table(
    path: Source,
    target: str | None = None,
    id: str | None = None,
    groups: str | None = None,
    drop: Names = (),
    *,
    columns: Names = None,
    keep: Names = (),
    nominal: Names = (),
    ordinal: Orders = (),
    labels: Source | None = None,
    classes: Names = None,
    exclude_classes: Names = (),
    numeric_target: bool = False,
    no_groups: bool = False,
    batch: str | None = None,
    no_batch: bool = False,
    order: str | None = None,
    qc: str | None = None,
    covariates: Names = (),
    weights: str | None = None,
    frequency: str | None = None,
    missing: Names = None,
    sheet: str | int | None = None,
    samples_in: str | None = None,
    block: str | None = None,
    long: Names = None,
    absent_as_zero: bool = False,
    header: bool = True,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a table of samples. The result's `notes` say how.

    Where an option takes a list, one name will do, or several with commas between them.

    Parameters
    ----------
    path : a CSV, Excel, Parquet, SPSS, Stata, ARFF or svmlight file, a folder of spectra, or a data frame.
    target : the class column. By default an ARFF's last attribute or svmlight's label, else none.
    id : the column that names the rows. By default the likeliest identifier.
    groups : the column of subjects, or a regular expression that finds the subject in each id.
        By default, the subjects that the data plainly name.
    drop : columns to leave out: names, ranges such as "M1:M20", or patterns such as "QC*".
    columns : the only columns to use as features, given in the same ways.
    keep : columns to use although they look like identifiers, free text or the class.
    nominal : columns whose numbers are codes.
    ordinal : ordered columns. Text needs its order: "size=S<M<L", or {"size": ["S", "M", "L"]}.
    labels : a sample sheet, as a file or a data frame, which is joined by the samples' names.
    classes : the only classes to read.
    exclude_classes : classes to leave out, such as blanks.
    numeric_target : whether the target is a measurement and not a class.
    no_groups : True to look for no subjects.
    batch : the column of plates, sites or cohorts. By default a column called batch or plate.
    no_batch : True to look for no batches.
    order : the column with each sample's place in the run. By default one called injection or run order.
    qc : the class of the quality controls, which go to `controls`.
    covariates : columns of the table or the sheet, such as age, that stand beside the features in X.
    weights : the column of case weights. By default an SPSS file's weight variable.
    frequency : the column that says how many cases each row stands for.
    missing : the spellings of a missing value. Among labels and categories they replace the usual ones.
    sheet : a workbook's sheet, by name or from 1. By default the first visible one that has the target.
    samples_in : "rows" or "columns". By default, told from where the target or the samples are named.
    block : which of an export's blocks of samples to read, such as "iBAQ" or "Raw abundance".
    long : the sample, feature and value columns of a long table.
    absent_as_zero : whether features that a new file lacks will count as 0.
    header : False if there are no column names. Columns are then named "1", "2" and so on.
    separator : the character between cells.
    decimal : "." or ",".
    encoding : the text's encoding, such as "cp1252".

    Examples
    --------
    >>> frame = pd.DataFrame({"class": ["ill", "well", "well"], "glucose": ["7.2", "<1", "4.9"]})
    >>> read_table(frame, target="class").X["glucose"].tolist()
    [7.2, 0.5, 4.9]
    """
    for role, is_both in [
        ("groups", groups is not None and no_groups),
        ("batch", batch is not None and no_batch),
    ]:
        if is_both:
            raise SiftvoteError(f"The {role} and no_{role} options contradict each other. Give one of them.")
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
    parts.adopt(asked_covariates := comma_list(covariates, parts.has))
    table, notes, warnings = parts.table, parts.notes, list[str]()
    gaps = kinds.missing_option(missing, table)
    kinds.blank_codes(table, gaps)
    parts.id = parts.id or parts.claim(table.id if id is None else id)
    is_pattern = groups is not None and not parts.has(groups) and bool(re.search(r"[\\^$(\[*+]", str(groups)))
    reading = TableReading(
        features=[],
        target=parts.claim(table.target if target is None else target),
        numeric_target=numeric_target,
        groups=None if is_pattern else parts.claim(groups),
        groups_pattern=groups if is_pattern else None,
        groups_given=groups is not None,
        weights=parts.claim(weights),
        frequency=parts.claim(frequency),
        batch=parts.claim(batch),
        order=parts.claim(order),
        missing=gaps,
        missing_ranges=table.missing_ranges,
        codes=table.codes,
        variable_labels=table.variable_labels,
        header=header,
        style=table.style,
        absent_as_zero=absent_as_zero,
    )
    if labels is not None and reading.target is None:
        raise SiftvoteError("Name the sample sheet's class column with the target option.")
    if qc is not None:
        reading.qc, reading.qc_column = roles.find_controls(parts, str(qc), reading.target)
    found = _read_classes(parts, reading, classes, exclude_classes, warnings)

    # A column that the user asked for by its very name is wanted as a feature.
    orders, is_covariate = kinds.parse_orders(table, ordinal), table.choose(asked_covariates)
    asked = map(table.find, comma_list([*as_list(columns), *as_list(nominal)], table.has))
    kept = table.choose(keep) | is_covariate
    kept[[*orders, *(j for j in asked if j is not None)]] = True
    subjects = _find_roles(parts, reading, found, [table.names[j] for j in np.flatnonzero(kept)], no_batch)
    chosen = table.choose(columns) if as_list(columns) else np.ones(len(table.names), dtype=bool)
    chosen[[j for j in table.metadata if not kept[j]]] = False
    chosen = (chosen & ~table.choose(drop)) | is_covariate
    chosen[list(parts.claimed)] = False
    if len(clash := np.flatnonzero(is_covariate & ~chosen)):
        raise SiftvoteError(f"{table.names[clash[0]]!r} has another role, so it cannot be a covariate too.")
    features = kinds.type_features(table, chosen, table.choose(nominal), orders, gaps)
    more_subjects, repeating = _leave_out_identifiers(features, kept, parts)
    leaks = None
    if found is not None:
        leaks = LeakSearch(features, found, np.flatnonzero(found.codes >= 0))
        more_subjects += _leave_out_copies(leaks, kept, warnings)
        if (j := table.find(reading.target)) is not None:
            is_ordered = j in orders or (j in table.declared and table.spelling(j).ordered)
            reading.ordinal_target = is_ordered and (
                orders.get(j) or j not in table.declared or reading.classes
            )
    if not features.chosen.any():
        raise SiftvoteError(f"{source_name(path)} has no column left to use as a feature. {' '.join(notes)}")
    if is_pattern and parts.id is None:
        raise SiftvoteError(f"There is no column {groups!r}, and no ids to match it to. Set the id option.")
    reading.id, reading.covariates = parts.id, [table.names[j] for j in np.flatnonzero(is_covariate)]
    X = _fix_features(features, reading)
    doubt = None
    if groups is None:
        doubt = _choose_subjects(parts, reading, [*subjects, *more_subjects], repeating, no_groups)

    data = Dataset(
        X,
        target=reading.target,
        notes=notes,
        warnings=warnings,
        checksum=parts.checksum,
        reading=reading,
        roles=roles.roles_of(parts, reading),
    )
    data, rows = roles.labelled_rows(data, parts, reading, found)
    design.settle_subjects(data, reading, no_groups)
    design.settle_batches(data, reading, is_given=batch is not None)
    if leaks is not None:
        if len(rows) < len(leaks.all_rows):  # A column may tell just the chosen classes apart.
            leaks = LeakSearch(features, leaks.labels, rows)
        data.warnings += leaks.warnings()
        design.check_sites(data, parts, reading, rows)
    is_ungrouped = data.groups is None or len(pd.unique(data.groups)) == len(data)
    if is_ungrouped and (warning := doubt or twin_rows(table.numbers, features.numeric, rows)):
        data.warnings.append(warning)
    return data


def _read_classes(
    parts: Sources, reading: TableReading, classes: Names, exclude_classes: Names, warnings: list[str]
) -> pd.Categorical | None:
    """Every row's label, if the target is a class. The reading learns which classes are wanted."""
    if reading.target is None or reading.numeric_target:
        if as_list(classes) or as_list(exclude_classes):
            raise SiftvoteError(
                "Classes can only be chosen from a class column. Name it with the target option."
            )
        return None
    labels = read_labels(*parts.column(reading.target), reading.missing, warnings)
    known = labels.categories.tolist()
    unwanted = {*unwanted_classes(known, classes, exclude_classes), reading.qc}
    reading.classes = [label for label in known if label not in unwanted]
    reading.excluded_classes = [label for label in known if label in unwanted]
    reading.label_type = label_type(reading.classes)
    if "QC" in reading.classes:
        parts.notes.append(
            "'QC' counts as a class. If those are quality controls, set the qc option to 'QC'."
        )
    return labels


def _find_roles(
    parts: Sources, reading: TableReading, labels: pd.Categorical | None, kept: list[str], no_batch: bool
) -> list[str]:
    """Claim the columns whose names plainly give them a role. Returns those that name subjects."""
    given = (reading.target, reading.groups, reading.weights, reading.frequency, reading.batch, reading.order)
    taken = [*filter(None, given)]
    batch, order = roles.find_batch(parts, taken + kept), roles.find_order(parts, taken + kept)
    if batch and (no_batch or reading.batch):
        parts.notes.append(f"The column {batch!r} names a batch, so it is not a feature.")
    else:
        reading.batch = reading.batch or batch
    reading.order = reading.order or order
    subjects = roles.find_subjects(parts, labels, taken)
    if left_out := [parts.claim(name) for name in subjects if name not in kept and parts.table.has(name)]:
        parts.notes.append(f"Left out of the features: {listing(left_out)} (a subject's identifier).")
    return subjects


def _choose_subjects(
    parts: Sources, reading: TableReading, subjects: list[str], repeating: list[str], no_groups: bool
) -> str | None:
    """Give the reading the subjects that the data plainly name, or return a warning of those they may."""
    pattern = None
    if parts.id:
        ids = parts.ids()
        if len(repeated := pd.unique(ids[pd.Index(ids, dtype=object).duplicated()])):
            parts.notes.append(f"Ids repeat in {parts.id!r}: {listing(repeated)}.")
            if len(repeated) > 0.05 * len(pd.unique(ids)) and parts.id not in repeating:
                subjects = [*subjects, parts.id]
        pattern = subject_pattern(ids, len(reading.classes))
    if subjects and not no_groups:
        reading.groups = subjects[0]
    elif pattern and pattern[1] and not no_groups:
        reading.groups_pattern = pattern[0]
    elif subjects or repeating or pattern:
        return design.repeats_warning(next(iter(subjects + repeating), None), pattern[0] if pattern else None)
    return None


def _fix_features(features: Features, reading: TableReading) -> pd.DataFrame:
    """The chosen columns as X. The reading learns what they are."""
    table, order, numeric = features.columns, np.flatnonzero(features.chosen), features.numeric
    kinds.refuse_infinity(features, numeric)
    ranges = limits.measured_range(table)
    table.notes += limits.place_beyond_range(table, numeric, ranges[numeric])
    table.notes += stray_notes(features) + category_notes(features)
    reading.features = [table.names[j] for j in order.tolist()]
    reading.measured_range = ranges[order]
    reading.categories = {table.names[j]: one.categories.tolist() for j, one in features.nominal.items()}
    reading.ordinal = [table.names[j] for j, one in features.nominal.items() if one.ordered]
    reading.dates = [
        table.names[j] for j in features.others.keys() - features.nominal.keys() if features.chosen[j]
    ]
    reading.stray_words = sorted(features.stray_words)
    reading.annotations = table.annotations.select(reading.features)
    return features.frame(order, reading.features)


def _leave_out(features: Features, reasons: dict[int, str]) -> str:
    features.chosen[list(reasons)] = False
    names = features.columns.names
    parts = [
        f"{listing((names[j] for j in reasons if reasons[j] == reason), 10)} ({reason})"
        for reason in dict.fromkeys(reasons.values())
    ]
    return f"Left out of the features: {'; '.join(parts)}. The keep option brings a column back."


def _leave_out_identifiers(
    features: Features, kept: np.ndarray, parts: Sources
) -> tuple[list[str], list[str]]:
    """Returns the identifiers that repeat: those that name subjects, and those that may.

    The best identifier names the rows, if none does yet.
    """
    names = features.columns.names
    found = [one for one in find_identifiers(features) if not kept[one.column]]
    if not found:
        return [], []
    best = max(found, key=lambda one: one.merit)
    if parts.id is None and best.merit:
        parts.id = names[best.column]
        parts.notes.append(f"The column {parts.id!r} names the rows.")
    parts.notes.append(_leave_out(features, {one.column: one.reason for one in found}))
    repeating = {names[one.column]: one.reason for one in found if one.repeats}
    sure = [
        name
        for name, why in repeating.items()
        if "subjects" in why or _REPEATED_SAMPLE.fullmatch(name_words(name))
    ]
    return sure, [name for name in repeating if name not in sure]


def _leave_out_copies(leaks: LeakSearch, kept: np.ndarray, warnings: list[str]) -> list[str]:
    """Returns the names of those that turn out to identify subjects."""
    features = leaks.features
    copies = {j: reason for j, reason in leaks.copies().items() if not kept[j]}
    if not copies or len(copies) == features.chosen.sum():
        return []
    warnings.append(f"Some columns give the class away. {_leave_out(features, copies)}")
    return [features.columns.names[j] for j, reason in copies.items() if "subject" in reason]
