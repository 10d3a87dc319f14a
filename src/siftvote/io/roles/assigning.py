"""Giving each column and row of a table its role."""

from dataclasses import replace

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import setting
from siftvote.data.roles import Roles
from siftvote.io.checks.leaks import LeakSearch
from siftvote.io.checks.overlap import CONSEQUENCE
from siftvote.io.checks.sites import check_sites
from siftvote.io.dataset import Dataset
from siftvote.io.joining import JoinedTable
from siftvote.io.names import as_list, comma_list
from siftvote.io.reading import TableReading
from siftvote.io.request import Request
from siftvote.io.roles import kinds, limits
from siftvote.io.roles.events import settle_events
from siftvote.io.roles.features import (
    fix_features,
    leave_out,
    leave_out_beside_spectra,
    leave_out_constants,
    leave_out_copies,
    leave_out_identifiers,
    leave_out_restated,
    merge_spellings,
)
from siftvote.io.roles.finding import (
    class_order,
    find_repeats,
    find_roles,
    leave_out_follow_up,
    read_classes,
    use_file_weights,
)
from siftvote.io.roles.kinds import Features
from siftvote.io.roles.labels import is_measurement
from siftvote.io.roles.rows import (
    labelled_rows,
    roles_of,
    settle_batches,
    settle_subjects,
    subjects_of,
    target_gaps,
)
from siftvote.io.roles.subjects import Grouping, SubjectSearch


def assign_roles(joined: JoinedTable, reading: TableReading, choices: Request, source: str) -> Dataset:
    """The samples of a table. The reading comes with the roles that the user gave, and learns the rest."""
    if reading.target and as_list(choices.ordinal) + as_list(
        choices.nominal
    ):  # The target may be among them, and in the sheet.
        joined.adopt([reading.target])
        joined.claim(reading.target)
    table, notes, warnings = joined.table, joined.notes, list[str]()
    is_batch_given = reading.batch is not None
    if reading.target and not reading.numeric_target and _is_measured(joined, reading, choices):
        reading.numeric_target = True
        hint = setting(nominal=reading.target)
        notes.append(f"{reading.target!r} is taken as a measurement. If its numbers are classes, set {hint}.")
    found = read_classes(joined, reading, choices.classes, choices.exclude_classes, warnings)

    # A column that the user asked for by its very name is wanted as a feature.
    orders, is_covariate = kinds.parse_orders(table, choices.ordinal), table.choose(choices.covariates)
    asked = map(table.find, comma_list([*as_list(choices.columns), *as_list(choices.nominal)], table.has))
    kept = table.choose(choices.keep) | is_covariate
    kept[[*orders, *(j for j in asked if j is not None)]] = True
    use_file_weights(joined, reading, kept)
    kept_names = [table.names[j] for j in np.flatnonzero(kept)]
    subjects = find_roles(joined, reading, found, kept_names, choices.no_batch)
    dropped = comma_list(choices.drop, joined.has)
    if reading.order in dropped:  # It may be in the sheet.
        reading.order, dropped = None, [name for name in dropped if name != reading.order]
    chosen = (
        table.choose(choices.columns) if as_list(choices.columns) else np.ones(len(table.names), dtype=bool)
    )
    chosen[[j for j in table.metadata if not kept[j]]] = False
    chosen = (chosen & ~table.choose(dropped)) | is_covariate
    chosen[list(joined.claimed)] = False
    if len(clash := np.flatnonzero(is_covariate & ~chosen)):
        raise SiftvoteError(f"{table.names[clash[0]]!r} has another role, so it cannot be a covariate too.")
    nominal, numeric = table.choose(choices.nominal), table.choose(choices.numeric)
    features = kinds.type_features(table, chosen, nominal, orders, reading.missing, numeric)
    limits.mark_infinity(table, features.numeric)
    merge_spellings(features)
    repeating = leave_out_identifiers(features, kept, joined) + joined.subject_keys + find_repeats(joined)
    leaks, times = None, []
    if found is not None:
        times = leave_out_follow_up(joined, reading, features, kept_names)
        leaks = LeakSearch(features, found, np.flatnonzero(found.codes >= 0))
        repeating += leave_out_copies(leaks, str(reading.target), kept, warnings)
        reading.ordinal_target = class_order(joined, reading, orders) or False
    if choices.time or choices.event or (times and not (choices.no_time or reading.ordinal_target)):
        settle_events(joined, reading, times, choices.event)
    if not (choices.layout or as_list(choices.columns)):
        leave_out_beside_spectra(features, kept, notes)
    if found is not None:
        leave_out_constants(features, np.flatnonzero(found.codes >= 0), kept, notes)
    elif reading.target:
        values = joined.numbers(reading.target, target_gaps(joined, reading))
        leave_out_constants(features, np.flatnonzero(~np.isnan(values)), kept, notes)
        leave_out_restated(features, values, reading.target, kept, warnings)
    roles, sign = roles_of(joined, reading), ""
    are_apart = reading.groups_given and roles.subject is not None and pd.Index(roles.subject).is_unique
    if (are_apart or not reading.groups_given) and (
        search := _search(joined, reading, features, roles, found)
    ):
        taken = {reading.target, reading.batch, reading.order, reading.weights, reading.frequency}
        taken.update(kept_names)
        is_named = subjects and not are_apart
        grouping = search.named(subjects[0], taken) if is_named else search.best(repeating, taken)
        if grouping and (choices.no_groups or are_apart):
            name = grouping.column or grouping.pattern
            advice = f"set {setting(groups=name)}" if name else "leave out `groups` and `no_groups`"
            warnings.append(f"The rows seem to be repeated measures. {CONSEQUENCE} If so, {advice}.")
        elif grouping:
            roles, sign = _with_subjects(search, grouping, roles, reading, kept), grouping.sign
    if not features.chosen.any():
        raise SiftvoteError(f"{source} has no column left to use as a feature. {' '.join(notes)}")
    if reading.groups_pattern and joined.id is None:
        raise SiftvoteError(
            f"There is no column {reading.groups_pattern!r}, and no ids to match it to. Set `id`."
        )
    reading.id, reading.covariates = joined.id, [table.names[j] for j in np.flatnonzero(is_covariate)]
    X = fix_features(features, reading)
    data = Dataset(
        X,
        target=reading.target,
        notes=notes,
        warnings=warnings,
        checksum=joined.checksum,
        reading=reading,
        roles=roles,
    )
    data, rows = labelled_rows(data, joined, reading, found)
    settle_subjects(data, reading, choices.no_groups, sign)
    settle_batches(data, reading, is_batch_given)
    if leaks is not None:
        if len(rows) < len(leaks.all_rows):  # A column may tell just the chosen classes apart.
            leaks = LeakSearch(features, leaks.labels, rows)
        data.warnings += leaks.warnings()
        check_sites(data, joined, reading, rows)
    return data


def _is_measured(joined: JoinedTable, reading: TableReading, choices: Request) -> bool:
    target = str(reading.target)
    named = comma_list([*as_list(choices.nominal), *as_list(choices.ordinal)], joined.has)
    if choices.classes or choices.exclude_classes or any(one.partition("=")[0] == target for one in named):
        return False
    return is_measurement(*joined.column(target), target_gaps(joined, reading))


def _search(
    joined: JoinedTable,
    reading: TableReading,
    features: Features,
    roles: Roles,
    labels: pd.Categorical | None,
) -> SubjectSearch | None:
    """A search among the rows that will be learnt from, if there are any."""
    target, wanted = np.zeros(joined.table.n_rows, np.int8), np.ones(joined.table.n_rows, bool)
    if labels is not None:
        target, wanted = labels.codes, np.append(labels.categories.isin(reading.classes), False)[labels.codes]
    elif reading.target:
        wanted = ~np.isnan(target := joined.numbers(reading.target, target_gaps(joined, reading)))
    rows = np.flatnonzero(wanted if roles.qc is None else wanted & ~roles.qc)
    return SubjectSearch(joined, features, roles, target, rows) if len(rows) else None


def _with_subjects(
    search: SubjectSearch, found: Grouping, roles: Roles, reading: TableReading, kept: np.ndarray
) -> Roles:
    """Subjects that a column or the ids give are found in new files too."""
    if not found.sign:
        reading.groups, reading.groups_pattern = found.column, found.pattern
        if names := [j for j in search.namesakes(found) if not kept[j]]:
            reasons = dict.fromkeys(names, "a subject's identifier")
            search.joined.notes.append(leave_out(search.features, reasons))
        return replace(roles, subject=subjects_of(search.joined, reading))
    if not search.is_whole:
        raise SiftvoteError(
            f"{found.sign} suggest repeated measures, and nothing names their subjects. {CONSEQUENCE} Name "
            "them with `groups`, or set `no_groups=True` if the rows are independent."
        )
    subject = np.full(search.joined.table.n_rows, "", object)
    subject[search.rows] = [f"subject {part + 1}" for part in found.parts]
    return replace(roles, subject=subject)
