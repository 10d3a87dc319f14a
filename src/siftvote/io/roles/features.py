"""Which of the remaining columns are features, and what the reading learns of them."""

import re

import numpy as np
import pandas as pd

from siftvote.core.text import listing
from siftvote.data.value_kinds import are_spectra, of_assay
from siftvote.io.axis import axis_of, is_spectrum, usual_step
from siftvote.io.cells import categorical, look_alikes
from siftvote.io.checks.derived import DerivedSearch
from siftvote.io.checks.leaks import LeakSearch
from siftvote.io.checks.restating import restating_columns
from siftvote.io.joining import JoinedTable
from siftvote.io.names import name_words
from siftvote.io.reading import TableReading
from siftvote.io.roles import limits
from siftvote.io.roles.identifiers import SAMPLE_COLUMN, find_identifiers
from siftvote.io.roles.kinds import Features
from siftvote.io.roles.notes import category_notes, stray_notes

_POINT, _FEWEST_POINTS = re.compile(r"[-.]?\d[\d.,]*([eE][-+.]?\d+)?"), 80
_FEWEST_ROWS, _LONGEST_FORM, _FEWEST_SCORES = 20, 2000, 4
_TERMS = "terms of a formula that gives the target"
_GENOTYPE = re.compile(r"(?i)(([a-z])/?\2)+")  # Aa is not AA.


def leave_out(features: Features, reasons: dict[int, str]) -> str:
    features.chosen[list(reasons)] = False
    names = features.columns.names
    joined = [
        f"{listing((names[j] for j in reasons if reasons[j] == reason), 10)} ({reason})"
        for reason in dict.fromkeys(reasons.values())
    ]
    return f"Left out of the features: {'; '.join(joined)}. `keep` brings a column back."


def leave_out_identifiers(features: Features, kept: np.ndarray, joined: JoinedTable) -> list[str]:
    """Returns those that name samples and repeat. The best identifier names the rows, if none does yet."""
    names = features.columns.names
    found = [one for one in find_identifiers(features) if not kept[one.column]]
    if not found:
        return []
    features.identifiers = [one.column for one in found if one.repeats or not one.merit]
    best = max(found, key=lambda one: one.merit * (names[one.column] not in joined.table.repeated))
    if joined.id is None and best.merit and names[best.column] not in joined.table.repeated:
        joined.id = names[best.column]
        joined.notes.append(f"The column {joined.id!r} names the rows.")
    joined.notes.append(leave_out(features, {one.column: one.reason for one in found}))
    repeating = {names[one.column]: one.reason for one in found if one.repeats}
    return [
        name
        for name, why in repeating.items()
        if "subjects" in why or SAMPLE_COLUMN.fullmatch(name_words(name))
    ]


def merge_spellings(features: Features) -> None:
    """Make one category of "F" and "f", under the commoner spelling."""
    merged = []
    for j, column in features.nominal.items():
        if column.ordered or len(column.categories) > 1000:
            continue
        if sets := [one for one in look_alikes(column.categories) if not _GENOTYPE.fullmatch(one[0])]:
            sizes = column.value_counts()
            meant = {one: sizes[alike].idxmax() for alike in sets for one in alike}
            features.others[j] = categorical(column.codes, (meant.get(one, one) for one in column.categories))
            merged.append(f"{listing(sets[0])} in {features.columns.names[j]!r}")
    if merged:
        features.columns.notes.append(
            f"Categories spelt alike count as one, such as {'; '.join(merged[:5])}."
        )


def leave_out_copies(leaks: LeakSearch, target: str, kept: np.ndarray, warnings: list[str]) -> list[str]:
    """Returns the names of those that turn out to identify subjects."""
    features = leaks.features
    copies, scores = restating_columns(leaks, target), axis_of(leaks.labels.categories.tolist())
    if len(scores) >= _FEWEST_SCORES and np.isfinite(scores).all():  # The total of a short scale, say.
        search = DerivedSearch(features, np.append(scores, np.nan)[leaks.labels.codes], target)
        copies |= dict.fromkeys(search.terms([*copies]), _TERMS)
    copies = {j: reason for j, reason in copies.items() if not kept[j]}
    if not copies or len(copies) == features.chosen.sum():
        return []
    warnings.append(f"Some columns give the class away. {leave_out(features, copies)}")
    return [features.columns.names[j] for j, reason in copies.items() if "subject" in reason]


def leave_out_restated(
    features: Features, target: np.ndarray, name: str, kept: np.ndarray, warnings: list[str]
) -> None:
    """What restates a numeric target is no feature. What comes close to it may be a marker."""
    search = DerivedSearch(features, target, name)
    found = {j: is_exact for j, is_exact in search.restatements().items() if not kept[j]}
    copies = dict.fromkeys(search.summaries(), "a summary of the target")
    copies |= {j: "the target on another scale" for j in found if found[j]}
    copies |= dict.fromkeys(search.terms([*copies]), _TERMS)
    copies = {j: reason for j, reason in copies.items() if not kept[j]}
    if 0 < len(copies) < features.chosen.sum():
        warnings.append(f"Some columns give the target away. {leave_out(features, copies)}")
    elif copies.keys() - found.keys():
        warnings.append("The target can be worked out from the features, so the accuracy says nothing new.")
    if near := [features.columns.names[j] for j in found if features.chosen[j]]:
        warnings.append(
            f"The target follows {listing(near)} almost exactly. If that is worked out from the target, "
            "drop it: the accuracy would not hold on new samples."
        )


def leave_out_constants(features: Features, rows: np.ndarray, kept: np.ndarray, notes: list[str]) -> None:
    """Text that all of the `rows` share tells nothing, nor does such an answer in a survey.

    A matrix of numbers keeps its shape, as does a format that declares its columns.
    """
    table, found = features.columns, []
    if table.target or len(rows) < _FEWEST_ROWS:
        return
    is_survey = table.variable_labels and features.chosen.sum() <= _LONGEST_FORM
    for j in np.flatnonzero(features.chosen).tolist() if is_survey else features.nominal:
        cells = features.others.get(j, table.numbers[j])
        is_constant = all(len(pd.unique(cells[some])) == 1 for some in (rows[:_FEWEST_ROWS], rows))
        found += [j] * (is_constant and not kept[j])
    if 0 < len(found) < features.chosen.sum():
        notes.append(leave_out(features, dict.fromkeys(found, "empty or the same in every row")))


def leave_out_beside_spectra(features: Features, kept: np.ndarray, notes: list[str]) -> None:
    """Other reference values, and the factors of a design, do not come with a new sample's spectrum."""
    table, chosen = features.columns, np.flatnonzero(features.chosen)
    if len(chosen) < _FEWEST_POINTS or not are_spectra(table.numbers.T, features.numeric):
        return
    forms = pd.Series([_POINT.sub("0", table.names[j]) for j in chosen.tolist()])
    is_point = (forms.map(forms.value_counts()) >= _FEWEST_POINTS / 8).to_numpy()
    is_beside = ~(is_point.cumsum() * is_point[::-1].cumsum()[::-1]).astype(bool)
    if is_point.mean() > 0.8 and is_point[~is_beside].all():
        beside = chosen[is_beside & ~kept[chosen]]
        if others := beside[of_assay(table.names[j] for j in beside)].tolist():
            notes.append(leave_out(features, dict.fromkeys(others, "no part of the spectrum")))


def fix_features(features: Features, reading: TableReading) -> pd.DataFrame:
    """The chosen columns as X. The reading learns what they are."""
    table, order, numeric = features.columns, np.flatnonzero(features.chosen), features.numeric
    ranges = limits.measured_range(table, numeric)
    measured = numeric[~np.isin(numeric, np.array([table.find(name) for name in reading.covariates]))]
    reading.values = limits.settle_values(table, measured, reading.values)
    if reading.values == "ct":  # Every gene's run ends at the same cycle.
        genes = measured[of_assay(table.names[j] for j in measured)]
        ranges[genes, 1] = np.fmax.reduce(ranges[genes, 1], initial=0)
    table.notes += limits.place_beyond_range(table, numeric, ranges[numeric], reading.values)
    table.notes += stray_notes(features) + category_notes(features)
    reading.features = [table.names[j] for j in order.tolist()]
    reading.measured_range = ranges[order]
    reading.categories = {table.names[j]: one.categories.tolist() for j, one in features.nominal.items()}
    reading.ordinal = [table.names[j] for j, one in features.nominal.items() if one.ordered]
    reading.dates = [
        table.names[j] for j in features.others.keys() - features.nominal.keys() if features.chosen[j]
    ]
    reading.repeated = (
        [name for name in reading.features if table.is_repeated(name)] if table.repeated else []
    )
    axis = axis_of(reading.features)
    if reading.header and not table.sparse and is_spectrum(axis := axis[~np.isnan(axis)]):
        reading.style["step"] = usual_step(axis)
    reading.stray_words = sorted(features.stray_words)
    reading.annotations = table.annotations.select(reading.features)
    return features.frame(order, reading.features)
