"""Finding the columns that name samples or subjects, and so are not features."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.io.cells import MISSING_SPELLINGS, WORD, count_measured, has_fraction
from siftvote.io.names import name_words
from siftvote.io.roles.id_parts import are_words
from siftvote.io.roles.kinds import Features

# The first are subjects even if they are few. The others may be kinds, as in animal = cat.
_SURE_SUBJECT = "subject|subj|patient|participant|donor|volunteer|mouse|rat|animal|individual|indiv"
_SUBJECT = f"{_SURE_SUBJECT}|person|respondent|customer|user"
_NUMBERED = "pig|piglet|cow|calf|sheep|goat|horse|dog|bird|fish|infant|child|mother|family|household"
_SAMPLE = "sample|specimen|case|record|row|obs|observation|instance|serial|passenger|run|injection"
_SUFFIX = " ?(id|no|nr|num|number|name|code|index|order|identifier|barcode|#)"
SUBJECT_WORD = re.compile(rf"(?i)(?<![a-z])({_SUBJECT})(?![a-z])")
SUBJECT_COLUMN = re.compile(
    rf"(\w+ )?({_SUBJECT}|pat|pt)( external)? ?(id|identifier)|id (of )?({_SUBJECT})"
    rf"|(?P<bare>{_SUBJECT}|source name)|({_SUBJECT}){_SUFFIX}|usubjid"
    rf"|({_NUMBERED}) ?(id|identifier)|(pig|cow|calf|horse|dog) ?(no|nr|num|number)"
    r"|bio(logical)? ?rep(licate)?( id| full)?"
)
SAMPLE_COLUMN = re.compile(r"[ps]?id|(sample|specimen|case) ?(id|no|nr|number|name|code)?")
_PERSONAL = re.compile(
    rf"(\w+ )?((sur|last |first |family |given |full |nach|vor)name|(tele)?phone (number|no)|mrn|ssn)"
    r"|e ?mail( address)?|ip address"
    rf"|(collector|interviewer|enumerator|technician|operator|observer|rater){_SUFFIX}|interviewer|enumerator"
    r"|(\w+ )?initials"
)
_REMARK = re.compile(
    r"(.* )?(comments?|notes|remarks?|commentaires?|comentarios?|observaciones|bemerkung(en)?|kommentare?)"
    r"|(comments|notes|remarks) \w+|.*\d text"
    r"|(.* )?time ?stamp|marca temporal|zeitstempel|horodat\w+|carimbo de data hora"
    r"|(survey|interview)? ?(start|end|submit|submission|completion) ?date|fecha (de )?(inicio|fin)"
)
_OF_THE_RUN = re.compile(
    r"((tech(nical)?|bio(l|logical)?|sample|pseudo) ?)?rep(licate)?( no| number| name| id)?|lane( id)?"
    r"|replicate (on|in|within) .*|well (id|position)|run id"
    r"|(\w+ )?(extraction|pcr|seq(uencing)?|library|prep|collection) (batch|plate|run)"
)
_UNIT = re.compile(r"(plot|tank|cage|nest)( no| number| id| 2)?")
_BIRTH = re.compile("birth|born|dob")
_ROUTINE = re.compile("admi|discharg|present|sampl|collect|analys|measur|exam|interview|survey|enrol|extract")
_SURVEY_WEIGHT = re.compile(r"w( .*)?|(.* )?(weight|wg?t)s?( ?\d+| .*)?")
_FILE = "hospital|chart|file|account|accession|registration|registry|admission|nhs|study|lab|medical record"
_NUMBER_SIGN = "序号|编号|編號|番号|번호|номер"
# Names by how surely they mean an identifier: at any size, with many values, or only if each row differs.
_SURE_NAME = re.compile(rf"({_SUBJECT}){_SUFFIX}|id|s[lr]? no|{_NUMBER_SIGN}")
_LIKELY_NAME = re.compile(
    rf"{_SUBJECT}|sample|specimen|({_SAMPLE}|{_FILE}){_SUFFIX}|(.* )?(id|uid|uuid|barcode|caseid\d?)"
    r"|id [a-z ]+|#|[a-z]*[b-df-hj-np-tv-z]{2}id"  # As hospid and objid end, and hardly a word does.
)
_POSSIBLE_NAME = re.compile(
    rf"{_SAMPLE}|[ps]id|file|code|idx|index|no|nr|#|name|column 1|unnamed 0|index level \d"
)
_WORTH_A_LOOK = re.compile(
    rf"(?i){_SUBJECT}|{_SAMPLE}|id|index|no|nr|num|#|name|code|file|rep|lane|well|batch|plate|er$|or$"
    r"|plot|tank|cage|nest|_complete$|mrn|ssn|initials|^(column|unnamed:) \d+$"
    r"|^w|weight|^_merge$|^filter_|^qc$|^blank$"
    rf"|^({_NUMBER_SIGN})$"
)
# Shorter runs of rising numbers occur by chance, and many such columns are ranks or counts.
_SHORTEST_RUN, _SHORTEST_UNEVEN_RUN, _MOST_COUNTERS = 8, 20, 3
_TIES, _FRACTION = 20, re.compile(r"-?\d*[.,]\d*[1-9]\d*")
_MEASURE = re.compile(r"\b(age|weight|height|dose|score|bmi)\b")
TIME_NAME = re.compile(
    r"\b(time\w*|date|minute|hour|day|week|month|quarter|year|visit|period|wave|session)s?\b"
)
#: Columns whose repeated values are a state or a place, and no subject.
CONDITION_NAME = re.compile(
    rf"({TIME_NAME.pattern}|\b(age|weight|height|bmi|score|dose|conc\w*|temp\w*|batch|row|col(umn)?|plate|run"
    r"|well|site|cent(re|er)|cohort|hospital|study|region|rep(licate)?)s?)( id| no| name| num)?$"
)
NUMBERING = re.compile(r"\b(id|no|nr|num|number|numero)\b")
_LONGEST_NAME, _MANY_MEASURES = 50, 10
_HEAD_ROWS, _CODE_DIGITS, _FEW_KINDS, _MARGIN = 32, 9, 20, 100


@dataclass
class Identifier:
    """A column to leave out. `merit` ranks it as the rows' names, and is 0 if it cannot serve."""

    column: int
    reason: str
    merit: int = 0
    repeats: bool = False


def names_subjects(name: str, column: pd.Categorical, labels: pd.Categorical | None) -> bool:
    """Whether a column with a subject's name holds subjects, and not a few kinds such as yes and no."""
    found = SUBJECT_COLUMN.fullmatch(name_words(name))
    known = (column.codes >= 0) & ~column.isin(MISSING_SPELLINGS)
    values = column[known].unique().tolist()
    # An id may read as 4.2, for the second mouse of the fourth cage.
    if (
        not found
        or len(values) < 3
        or (not name.lower().endswith("id") and any(map(_FRACTION.fullmatch, values[:99])))
    ):
        return False
    if labels is not None and np.array_equal(pd.factorize(column[known])[0], pd.factorize(labels[known])[0]):
        return False
    if not found["bare"] or np.mean([bool(re.search(r"\D\d|\d\D", value)) for value in values[:99]]) > 0.8:
        return True
    is_count = "0" in values and (column == "0").sum() > 2 * known.sum() / len(values)
    is_sure = all(map(str.isdecimal, values)) and re.fullmatch(_SURE_SUBJECT, found["bare"]) and not is_count
    return bool(is_sure) or len(values) > (_FEW_KINDS if found["bare"] in {"subject", "animal"} else 7)


def find_identifiers(features: Features) -> list[Identifier]:
    names, nominal = features.columns.names, features.nominal
    # Among an assay's measurements, a name such as PPID is a gene's.
    ends = [*range(len(names))[:_MARGIN], *range(len(names))[-_MARGIN:]]
    ends = [j for j in ends if not (features.columns.annotations and names[j].isalnum())]
    named = (j for j in ends if _WORTH_A_LOOK.search(names[j]))
    words = {j: name_words(names[j]) for j in (*named, *features.others) if features.chosen[j]}
    found = {j: one for j in {*words, *nominal} if (one := _by_content(features, j, words.get(j, "")))}
    for j, name in words.items() if features.columns.n_rows >= _SHORTEST_RUN else ():
        if _is_remark(features, j, name):
            found[j] = Identifier(j, "remarks or a time stamp")
        elif _OF_THE_RUN.fullmatch(name) and has_fraction(features.columns.numbers[j]).mean() < 0.2:
            found.setdefault(j, Identifier(j, "a place in the run"))
        elif _UNIT.fullmatch(name) and _are_labels(features, j):
            found.setdefault(j, Identifier(j, "a unit of the experiment"))
        elif _SURVEY_WEIGHT.fullmatch(name) and _averages_one(features.columns.numbers[j]):
            found[j] = Identifier(j, "a survey's weight, which `weights` would use")
        elif name in {"qc", "blank", "sample"} and set(features.columns.numbers[j]) == {0, 1}:
            found[j] = Identifier(j, "a flag for a kind of sample")
        elif names[j] in {"_merge", "filter_$"}:
            found[j] = Identifier(j, "a mark that Stata or SPSS left")
        elif _PERSONAL.fullmatch(name) and not ("mail" in name and len(set(features.columns.texts(j))) < 3):
            found.setdefault(j, Identifier(j, "a person's name or number"))
    for j in _long_codes(features):
        found.setdefault(j, Identifier(j, "long numbers of one length, as of records or phones"))
    for j in (j for j in words if words[j].endswith(" complete") and j not in features.others):
        if np.nanmax(features.columns.numbers[j], initial=0) == 2:  # REDCap's code for a finished form.
            found[j] = Identifier(j, "the status of a form")
    for j in _counters(features):
        if (steps := np.diff(features.columns.numbers[j])).all():
            found[j] = Identifier(j, "a running number", 2 + (j in found))
        elif np.mean(steps == 0) > 0.4:
            if CONDITION_NAME.search(name_words(names[j])):
                continue
            found[j] = Identifier(j, "a running number of subjects", repeats=True)
        found.setdefault(j, Identifier(j, "a running number"))
    for j in _dates_of_steps(features, words):
        found.setdefault(j, Identifier(j, "the date of a step in the study"))
    for j in features.unclear_dates:
        found[j] = Identifier(j, "dates not written as year-month-day")
    return [found[j] for j in sorted(found)]


def _dates_of_steps(features: Features, words: dict[int, str]) -> list[int]:
    """Those that are called so or, beside many measurements, any but that of birth."""
    dates = words.keys() & features.others.keys() - features.nominal.keys()
    is_measured = bool(dates) and count_measured(features.columns.numbers) >= _MANY_MEASURES
    return [j for j in dates if not _BIRTH.search(words[j]) and (is_measured or _ROUTINE.search(words[j]))]


def _are_labels(features: Features, j: int) -> bool:
    """Whether a column numbers several things, and neither measures nor describes them."""
    cells, numbers = features.columns.spelling(j).categories, features.columns.numbers[j]
    if len(cells) <= 3:
        return False
    if j in features.others:
        return not are_words(cells.to_numpy())
    first = features.columns.numbers[features.numeric, 0]
    is_among_counts = len(first) > _MARGIN / 2 and has_fraction(first).mean() < 0.5  # There, TANK is a gene.
    if is_among_counts or has_fraction(numbers).any():
        return False
    sizes = np.unique(numbers, return_counts=True)[1]
    return bool(0 < np.nanmin(numbers) % 100 < 10 or np.bincount(sizes).max() >= 0.9 * len(sizes))


def _averages_one(numbers: np.ndarray) -> bool:
    known = numbers[np.isfinite(numbers)]
    return bool(has_fraction(known).any() and known.min() > 0 and abs(known.mean() - 1) < 0.005 < known.var())


def _is_remark(features: Features, j: int, name: str) -> bool:
    """Text that is called so, or that few rows have and hardly two share. So are scraps without a heading."""
    table, column = features.columns, features.others.get(j)
    n_filled = int(pd.notna(table.numbers[j] if column is None else column).sum())
    if re.fullmatch(r"(column|unnamed) \d+", name) and 5 * n_filled < table.n_rows:
        return True
    if column is None or table.names[j] in table.codes:
        return False
    if isinstance(column, pd.DatetimeIndex) and np.mean(column.second > 0) > 0.25:
        return True
    is_varied = isinstance(column, pd.Categorical) and len(column.categories) > max(3, 0.6 * n_filled)
    is_rare, is_named = 2 * n_filled < table.n_rows, bool(_REMARK.fullmatch(name))
    return (is_named and len(column.unique()) > 2) or (is_rare and (is_named or is_varied))


def _by_content(features: Features, j: int, name: str) -> Identifier | None:
    """Text is an identifier if few rows share it. Whole numbers are only if the name says so too."""
    n_rows, column = features.columns.n_rows, features.others.get(j)
    is_text = isinstance(column, pd.Categorical)
    is_sure, is_likely = bool(_SURE_NAME.fullmatch(name)), bool(_LIKELY_NAME.fullmatch(name))
    is_possible = is_sure or is_likely or bool(_POSSIBLE_NAME.fullmatch(name))
    if column is None:
        values = features.columns.numbers[j][np.isfinite(features.columns.numbers[j])]
        if not is_possible or np.count_nonzero(values % 1) > (name == "id") * len(values) / 5:
            return None
        is_long = np.abs(values).max(initial=0) > 2**53  # Floats cannot tell such numbers apart.
        n_distinct = len(features.columns.spelling(j).categories if is_long else np.unique(values))
    elif isinstance(column, pd.Categorical) and (is_possible or len(column.categories) > min(20, n_rows / 2)):
        values = column.codes[column.codes >= 0]
        n_distinct = int(np.count_nonzero(np.bincount(values)))
    else:
        return None
    is_each = n_distinct > 0.9 * n_rows
    enough = 3 if is_sure else min(15, max(5, n_rows / 20)) if is_likely else np.inf
    is_named = n_distinct >= enough or (is_possible and is_each and (is_text or n_distinct == len(values)))
    is_scattered = is_text and (n_distinct > max(20, len(values) / 2) or (is_each and n_rows > 5))
    if not is_named and not is_scattered:
        return None
    if column is not None and np.mean([len(one) for one in column.categories[:100]]) > _LONGEST_NAME:
        return Identifier(j, "free text")
    cell_kinds = features.columns.kinds[j]
    if (
        not is_named
        and has_fraction(features.columns.numbers[j]).mean() > 0.25
        and (cell_kinds == WORD).any()
    ):
        example = features.columns.texts(j)[np.argmax(cell_kinds == WORD)]
        return Identifier(j, f"measurements mixed with text such as {example!r}")
    if is_each:
        return Identifier(j, "an identifier", 2 + 2 * is_text + is_named)
    if is_named:
        return Identifier(j, "an identifier", int(len(values) == n_rows), n_distinct < 0.95 * len(values))
    return Identifier(j, "an identifier or free text", repeats=is_possible)


def _whole_heads(features: Features) -> tuple[np.ndarray, np.ndarray]:
    """The columns that start with whole numbers, and those numbers."""
    numeric = features.numeric
    head = features.columns.numbers[numeric, :_HEAD_ROWS]
    whole = ((head == np.floor(head)) & np.isfinite(head)).all(axis=1)
    return numeric[whole], head[whole]


def _long_codes(features: Features) -> list[int]:
    """The few columns whose numbers all have as many digits, more than a measurement is given to."""
    columns, head = _whole_heads(features)
    is_long = (head >= 10 ** (_CODE_DIGITS - 1)).all(axis=1) & (head % 10 > 0).any(axis=1)
    if features.columns.n_rows < _SHORTEST_UNEVEN_RUN or (head.max(axis=1) >= 1e6).sum() > _MOST_COUNTERS:
        return []
    return [
        j for j in columns[is_long].tolist() if np.ptp(np.log10(features.columns.numbers[j, :999]) // 1) == 0
    ]


def _counters(features: Features) -> list[int]:
    """Columns that number the rows or the subjects: in the file's order, with small gaps, or shuffled."""
    n_rows = features.columns.n_rows
    if n_rows < _SHORTEST_RUN:
        return []
    columns, head = _whole_heads(features)
    is_long, is_varied = n_rows >= _SHORTEST_UNEVEN_RUN, (np.diff(np.sort(head)) > 0).mean(axis=1) > 0.6
    even, uneven, shuffled = [], [], []
    for j in columns[is_varied | (np.isin(np.diff(head), (0, 1)).all(axis=1) & (np.ptp(head, axis=1) > 1))]:
        values = features.columns.numbers[j]
        if _MEASURE.search(name_words(features.columns.names[j])):
            continue
        size = int((values == values[0]).sum())  # Subjects go 1, 1, 2, 2 and so on.
        steps = np.diff(values) * (1 if values[-1] > values[0] else -1)
        is_even = n_rows >= 15 * size and (values == values[0] + np.arange(n_rows) // size).all()
        if is_even or (steps[0] and (steps == steps[0]).all()):
            even.append(j)
        elif is_long and (steps >= 0).all() and np.median(steps) <= 2 and not (steps % 1).any():
            # What is left of a numbering starts near 1 or has few gaps. Sorted measurements do neither.
            uneven += [j] if (values.min() <= 10 and steps.all()) or np.mean(steps == 1) >= 0.75 else []
        # So many measurements in so small a range would be equal somewhere.
        if (
            is_long
            and j not in even + uneven
            and n_rows**2 > _TIES * np.ptp(values)
            and pd.Index(values).is_unique
            and (np.ptp(values) < n_rows or not CONDITION_NAME.search(name_words(features.columns.names[j])))
        ):
            shuffled.append(j)
    return [int(j) for found in (even, uneven, shuffled) if len(found) <= _MOST_COUNTERS for j in found]
