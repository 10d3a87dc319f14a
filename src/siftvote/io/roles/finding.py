"""Finding the columns that hold the class, the weights, the subjects, the batches and the run order."""

import re

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.notices import setting
from siftvote.core.text import listing, spelling_key
from siftvote.io.cells import NUMBER, WORD, fold, has_fraction, parse_numbers, text_array
from siftvote.io.joining import JoinedTable
from siftvote.io.layouts.named import fitting
from siftvote.io.names import Names, as_list, name_words
from siftvote.io.reading import TableReading
from siftvote.io.roles.identifiers import SAMPLE_COLUMN, SUBJECT_COLUMN, names_subjects
from siftvote.io.roles.kinds import Features, missing_words
from siftvote.io.roles.labels import label_type, read_labels, unwanted_classes

_BATCH = re.compile(
    r"((analytical|analysis|sample|run|assay|ms) )?(batch|plate) ?(id|no|nr|num|number|name|#)?"
)
_ORDER = re.compile(r"((injection|inj|run|acquisition|analytical|analysis) ?)?order")
_SAMPLE_TYPE = re.compile(r"((sample|file|injection) ?)?(type|class|group)")
_UNIT = "(time|days?|weeks?|months?|mos?|years?|yrs?)"
_SPAN = "(surv|survival|os|pfs|pfi|dfs|dfi|dss|rfs|efs|dmfs|follow ?up|fup?|event|death|censor(ing)?|relapse)"
_FOLLOW_UP = re.compile(
    rf"(.* )?{_SPAN} ?(in )?{_UNIT}( .*)?"
    rf"|(.* )?{_UNIT} ?(of |to |until )?(last )?({_SPAN}|contact|recurrence|progression)( .*)?"
    r"|(os|pfs|dfs|dss|rfs|efs) ([dmy]|mths)|(.* )?(survival|follow ?up)|tte|ttp|lenfol|stime|rfstime"
)
_BARE_TIME = re.compile(rf"[a-z]?time( (in )?{_UNIT})?|days|weeks|months|years|duration|t?stop|surv|os")
_EVENT = re.compile(
    r"event|died|dead|death|deceased|alive|mortality|vital|cens\w*|surviv\w+|fustat|fstat|relapsed?|rec(ur\w*)?"
    r"|progress(ed|ion)|os|pfs|pfi|dfs|dss|rfs|efs|dmfs"
)
_OTHER_EVENT = re.compile(
    rf"({_SPAN}|(overall )?survival|vital|rec(urrence)?|progression)( status| event| 1)?|.*of death"
    r"|(final|x?\d+ ?(day|month|year)) (death|mortality|survival)"
)
_SPANS = {r"\brec\b|recur|relaps|progress": ("pfs", "dfs", "rfs"), "dea[dt]|died|vital": ("os",)}
_FEW_TIMES = 6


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


def find_repeats(joined: JoinedTable) -> list[str]:
    """The sheet's columns that name the sample, where it has a row for each of a sample's runs."""
    names = [name for name in joined.called(SAMPLE_COLUMN) if joined.column(name)[0] is joined.sheet]
    cells = {name: own[own != ""] for name in names for own in [joined.texts(name, missing_words(None))]}
    return [name for name, own in cells.items() if max(12, len(own) / 4) < len(set(own)) < 0.95 * len(own)]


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
            "If the table lies the other way round, set `samples_in`. Otherwise name another target."
        )
    if 1 < len(known) == n_labelled <= len(labels) / 2:
        raise SiftvoteError(
            f"Each of {listing(known)} stands once, as merged cells leave it. Fill in {reading.target!r}."
        )
    asked = [one for one in reading.classes if one.endswith("?") and " " in one]
    if len(asked) == 1 < len(known) - 1 and not as_list(classes):
        raise SiftvoteError(
            f"The class {asked[0]!r} reads like a heading. Set {setting(exclude_classes=asked[0])}, or name "
            "all that you want with `classes`."
        )
    if "QC" in reading.classes:
        joined.notes.append("'QC' counts as a class. If those are quality controls, set `qc='QC'`.")
    if others := fitting("blanks?|pool(ed)?", reading.classes):
        names = [reading.classes[k] for k in others]
        hint = setting(exclude_classes=",".join(names))
        joined.notes.append(f"The classes include {listing(names)}. If those are no samples, set {hint}.")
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


def leave_out_follow_up(
    joined: JoinedTable, reading: TableReading, features: Features, kept: list[str]
) -> list[str]:
    """A time of follow-up is known only once the class is. Returns the likeliest ones for the target."""
    target = name_words(str(reading.target))
    classes = {word for label in reading.classes for word in name_words(label).split()}
    is_coded = classes <= {"0", "1", "2", "true", "false", "yes", "no"}
    is_event = any(map(_EVENT.fullmatch, [*target.split(), *classes])) or (
        is_coded and bool(re.search("status|outcome|delta", target))
    )
    is_event |= reading.time is not None
    own = joined.called(re.compile(rf"{_UNIT} (to|until) {re.escape(target)}|{re.escape(target)} {_UNIT}"))
    bare = joined.called(_BARE_TIME) if is_event else []
    found = []
    for name in dict.fromkeys([*own, *joined.called(_FOLLOW_UP), *bare]):
        holder, j = joined.column(name)
        is_free = holder is not joined.table or (features.chosen[j] and j not in features.others)
        # A few values are the time points of a design.
        if is_free and name not in kept and len(pd.unique(holder.numbers[j, :5000])) > _FEW_TIMES:
            found.append(name)
    words = set(target.split())
    spans = {span for event, own in _SPANS.items() if re.search(event, target) for span in own}
    fits = {one: (len((words | spans) & {*name_words(one).split()}), one[0] == target[:1]) for one in found}
    likeliest = [one for one in found if fits[one] == max(fits.values()) and (is_event or own)]
    outcomes = "|".join(map(re.escape, sorted(word for word in words | classes if len(word) > 3))) or "$."
    dated = re.compile(rf"(date( of)?|{_UNIT} (to|until)) ({outcomes})( .*)?|({outcomes}) date")
    for name in joined.called(dated):
        holder, j = joined.column(name)
        found += [name] * bool(holder is joined.table and features.chosen[j] and name not in [*kept, *found])
    for name in joined.called(_OTHER_EVENT) if likeliest or reading.time else ():
        holder, j = joined.column(name)
        if holder is joined.table and features.chosen[j] and name not in kept:
            found += [name] * (len({*holder.texts(j)}) <= _FEW_TIMES)  # EFS is a gene too.
    if found := [name for name in found if joined.table.has(name)]:
        features.chosen[list(map(joined.table.require, found))] = False
        joined.notes.append(
            f"Left out of the features: {listing(found)} (follow-up, which is known only once the "
            "outcome is). `keep` brings a column back."
        )
    return [reading.time] if reading.time else likeliest


def class_order(joined: JoinedTable, reading: TableReading, orders: dict[int, list[str]]) -> list[str]:
    """The classes of an ordered target, lowest first. None of another."""
    holder, j = joined.column(target := str(reading.target))
    given = next((order for k, order in orders.items() if k == joined.table.find(target)), None)
    if given is None and not (j in holder.declared and holder.spelling(j).ordered):
        return []
    if given:
        place = {spelling_key(label): k for k, label in enumerate(given)}
        keys = np.array([place.get(spelling_key(label), np.nan) for label in reading.classes])
    elif j in holder.declared and (holder.spelling(j).ordered or holder.codes.get(target)):
        return reading.classes
    else:
        keys = parse_numbers(text_array(reading.classes), holder.decimal_mark(j))[0]
    if len(unplaced := np.array(reading.classes)[np.isnan(keys)]):
        raise SiftvoteError(
            f"The ordinal target has no place in its order for {listing(unplaced)}. "
            f"Give every class, lowest first, as in '{target}=low<middle<high'."
        )
    return [reading.classes[k] for k in np.argsort(keys, kind="stable")]
