"""What a survey's labels say of its numbers: which are codes, which are no answer, and which are weights."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from siftvote.core.notices import setting
from siftvote.core.text import listing
from siftvote.io.cells import BLANK, MISSING, NUMBER, categorical, parse_numbers, spell, text_array, tidy
from siftvote.io.columns import Columns

# Where every variable is nominal, nobody chose the levels, and many unlabelled values outweigh that word.
_MOST_BARE_CODES = 24
_NO_ANSWER = re.compile(
    r"(?i)[-\d\W]*((do ?n.?t|do not|can.?t|cannot) (know|say|remember|recall|choose)|refus(ed|al)|declined to"
    r"|prefer not|no (answer|response)|not (asked|applicable|answered|ascertained|stated|available)"
    r"|inap(plicable)?|(skipped|missing( data)?|unknown|dk|n/?a|iap)(?= ?($|[/,;(])))\b"
)
_RESERVED_CODE = re.compile(r"-\d+|([6-9])\1+|9+\d")
_END_OF_SCALE = re.compile(r"(?i)[-\d\W]*(strongly|very|extremely|completely|not at all|never|always)\b")
_WEIGHT = re.compile(r"(?i)weight|gewicht|pond[eé]ra")
_OF_SURVEY = re.compile(r"(?i)\b(sampling|survey|design|post-?stratif\w*|raking|raked|population size) ")
_OF_BODY = re.compile(r"(?i)\b([km]?g|lbs?|(kilo)?grams?|pounds|body|birth|ratio|gain|loss|relative)\b")


class Variable(NamedTuple):
    """What a file's dictionary says of a column. `measure` is SPSS's nominal, ordinal or scale."""

    label: str | None
    value_labels: Mapping[Any, str]
    measure: str | None = None


def non_answers(labels: Mapping[Any, str], values: list[Any]) -> list[float]:
    """The codes such as 9999, "Don't know": by their words, or in any language by lying off the scale."""
    codes = [code for code in labels if not isinstance(code, str) and code == code]
    found = {code for code in codes if _NO_ANSWER.match(labels[code])}
    reserved = {code for code in codes if _RESERVED_CODE.fullmatch(spell(code))}
    reserved -= {code for code in reserved if re.search(r"\d ?(\+|or |and )", labels[code])}  # "99 or more"
    if scale := [one for one in {*values, *codes} - found - reserved if not isinstance(one, str)]:
        low, high = min(scale), max(scale)
        # A scale from -3 to 3 is as long below 0 as above.
        is_signed = low < 0 or (low == 0 and min(reserved, default=0) == -high)
        found |= {code for code in reserved if code > 1.5 * high + 2 or (code < 0 and not is_signed)}
    return sorted(map(float, found))


def _kind(variable: Variable, answers: list[Any], most_bare: float) -> str | None:
    """Nominal, ordinal, or None for a quantity. Scale is SPSS's default, so the labels outweigh it."""
    labels = variable.value_labels
    bare = [value for value in answers if value not in labels]
    if answers and isinstance(answers[0], str):
        return "ordinal" if variable.measure == "ordinal" else "nominal"
    if np.any(np.mod(bare, 1)):
        return None
    if variable.measure in {"nominal", "ordinal"}:
        return variable.measure if len(bare) <= most_bare else None
    words = [labels[one] for one in answers if one in labels and tidy(labels[one]) != spell(one)]
    if len(words) <= 0.6 * len(answers):
        return None
    is_banded = all(re.search(r"\d", word) for word in words)
    is_rating = all(map(_END_OF_SCALE.match, [words[0], words[-1]]))
    return "ordinal" if len(answers) > 2 and (is_banded or is_rating) else "nominal"


def _shown(values: list[Any], labels: Mapping[Any, str]) -> list[str]:
    """Each value's label, with its code where two would look alike."""
    uses = Counter([*map(tidy, labels.values()), *(spell(one) for one in values if one not in labels)])
    shown = [tidy(labels.get(value) or spell(value)) for value in values]
    return [
        f"{text} ({spell(value)})" if text and uses[text] > 1 else text
        for value, text in zip(values, shown, strict=True)
    ]


def apply_labels(
    columns: Columns, frame: pd.DataFrame, variables: Mapping[str, Variable], is_new: bool
) -> None:
    """Give `columns`, made from `frame`, their labels. In a new file, the model says what is missing."""
    has_scales = any(one.measure == "scale" for one in variables.values())
    most_bare = max(_MOST_BARE_CODES, has_scales * len(frame) / 5)
    labelled, blanked = dict[int, pd.Categorical](), list[str]()
    for name, variable in variables.items():
        if variable.label and variable.label != name:
            columns.variable_labels[tidy(name)] = tidy(variable.label)
        labels = variable.value_labels
        if not (labels or variable.measure in {"nominal", "ordinal"}):
            continue
        if (j := columns.find(name)) is None or isinstance(columns.declared.get(j), pd.DatetimeIndex):
            continue
        codes, distinct = pd.factorize(frame[name], sort=True)
        if (values := distinct.tolist()) and not isinstance(values[0], str | int | float):
            continue  # Times of day.
        shown = _shown(values, labels)
        if labels:
            columns.codes[columns.names[j]] = dict(zip(map(spell, values), shown, strict=True))
        gaps = [] if is_new else non_answers(labels, values)
        kind = _kind(variable, [value for value in values if value not in gaps], most_bare)
        is_gap = np.isin(columns.numbers[j], gaps)
        columns.numbers[j, is_gap], columns.kinds[j, is_gap] = np.nan, BLANK
        if gaps and kind != "nominal":  # Among unordered answers, "Don't know" is one more.
            shown = ["" if value in gaps else text for value, text in zip(values, shown, strict=True)]
            columns.missing_ranges.setdefault(columns.names[j], []).extend([gap, gap] for gap in gaps)
            blanked += [name] * bool(is_gap.any())
        labelled[j] = categorical(codes, shown, kind == "ordinal")
        if kind:
            columns.declared[j] = labelled[j]
    unlabelled_spelling = columns.spelling
    columns.spelling = lambda j: labelled[j] if j in labelled else unlabelled_spelling(j)
    if blanked:
        columns.notes.append(
            f'Codes for no answer, such as "Don\'t know", are missing in {listing(blanked)}.'
        )
    if not is_new:
        _find_weights(columns)


def codes_by_label(labels: Mapping[str, str]) -> dict[str, float]:
    """The other way round from a column's entry in `Columns.codes`, and NaN for a code that is text."""
    return dict(zip(labels.values(), parse_numbers(text_array(labels))[0].tolist(), strict=True))


def in_ranges(numbers: np.ndarray, ranges: list[list[float]]) -> np.ndarray:
    lows, highs = np.reshape(ranges, (-1, 2)).T
    return ((lows <= numbers[:, None]) & (numbers[:, None] <= highs)).any(axis=1)


def restore_codes(table: Columns, j: int, labels: Mapping[str, str], gaps: list[list[float]]) -> None:
    """In a new file's column of quantities, make labels numbers again, and blank what training blanked."""
    if labels and (table.kinds[j].max() >= MISSING or np.isnan(table.numbers[j]).all()):
        known = pd.Series(table.texts(j)).map(codes_by_label(labels)).to_numpy(dtype=float)
        is_label = ~np.isnan(known) & np.isnan(table.numbers[j])
        table.numbers[j, is_label], table.kinds[j, is_label] = known[is_label], NUMBER
    table.numbers[j, in_ranges(table.numbers[j], gaps)] = np.nan


def without_non_answers(columns: Columns, j: int, column: pd.Categorical) -> pd.Categorical:
    """For a column that the user has made ordinal or numeric, where "Don't know" has no place."""
    named = codes_by_label(columns.codes.get(columns.names[j], {}))
    gaps = non_answers(
        {code: label for label, code in named.items() if label != spell(code)}, [*named.values()]
    )
    if not gaps:
        return column
    columns.missing_ranges.setdefault(columns.names[j], []).extend([gap, gap] for gap in gaps)
    return categorical(column.codes, (None if named.get(one) in gaps else one for one in column.categories))


def _find_weights(columns: Columns) -> None:
    """A survey's weight says so in its label, or is labelled a weight and averages 1, as no body's does."""
    found = []
    for name, label in columns.variable_labels.items():
        if _WEIGHT.search(label) and (j := columns.find(name)) is not None and j not in columns.declared:
            known = columns.numbers[j][~np.isnan(columns.numbers[j])]
            is_scaled = (known % 1).any() and 0.7 < known.mean() < 1.3 and not _OF_BODY.search(label)
            if len(known) and known.min() >= 0 and (is_scaled or _OF_SURVEY.search(label)):
                found.append(name)
    chosen = columns.weight_column or columns.frequency_column
    if len(found) == 1 and not chosen:
        columns.weight_column = found[0]
    elif others := [name for name in found if name != chosen]:
        columns.metadata |= set(map(columns.require, others))
        choices = " or ".join(setting(weights=name) for name in others[:5])
        columns.notes.append(f"Weights are not features: {listing(others)}. To weigh by one, set {choices}.")
