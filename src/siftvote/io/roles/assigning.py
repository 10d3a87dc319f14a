"""Giving each column and row of a table its role."""

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.io.checks.leaks import LeakSearch
from siftvote.io.checks.sites import check_sites
from siftvote.io.checks.twins import twin_rows
from siftvote.io.dataset import Dataset
from siftvote.io.joining import JoinedTable
from siftvote.io.names import as_list, comma_list
from siftvote.io.reading import TableReading
from siftvote.io.request import Request
from siftvote.io.roles import kinds
from siftvote.io.roles.features import fix_features, leave_out_copies, leave_out_identifiers
from siftvote.io.roles.finding import (
    choose_subjects,
    find_roles,
    read_classes,
    use_file_weights,
)
from siftvote.io.roles.rows import labelled_rows, roles_of, settle_batches, settle_subjects
from siftvote.io.roles.subjects import subject_pattern


def assign_roles(joined: JoinedTable, reading: TableReading, choices: Request, source: str) -> Dataset:
    """The samples of a table. The reading comes with the roles that the user gave, and learns the rest."""
    table, notes, warnings = joined.table, joined.notes, list[str]()
    is_batch_given = reading.batch is not None
    found = read_classes(joined, reading, choices.classes, choices.exclude_classes, warnings)

    # A column that the user asked for by its very name is wanted as a feature.
    orders, is_covariate = kinds.parse_orders(table, choices.ordinal), table.choose(choices.covariates)
    asked = map(table.find, comma_list([*as_list(choices.columns), *as_list(choices.nominal)], table.has))
    kept = table.choose(choices.keep) | is_covariate
    kept[[*orders, *(j for j in asked if j is not None)]] = True
    use_file_weights(joined, reading, kept)
    subjects = find_roles(
        joined, reading, found, [table.names[j] for j in np.flatnonzero(kept)], choices.no_batch
    )
    chosen = (
        table.choose(choices.columns) if as_list(choices.columns) else np.ones(len(table.names), dtype=bool)
    )
    chosen[[j for j in table.metadata if not kept[j]]] = False
    chosen = (chosen & ~table.choose(choices.drop)) | is_covariate
    chosen[list(joined.claimed)] = False
    if len(clash := np.flatnonzero(is_covariate & ~chosen)):
        raise SiftvoteError(f"{table.names[clash[0]]!r} has another role, so it cannot be a covariate too.")
    features = kinds.type_features(table, chosen, table.choose(choices.nominal), orders, reading.missing)
    more_subjects, repeating = leave_out_identifiers(features, kept, joined)
    leaks = None
    if found is not None:
        leaks = LeakSearch(features, found, np.flatnonzero(found.codes >= 0))
        more_subjects += leave_out_copies(leaks, kept, warnings)
        if (j := table.find(reading.target)) is not None:
            is_ordered = j in orders or (j in table.declared and table.spelling(j).ordered)
            reading.ordinal_target = is_ordered and (
                orders.get(j) or j not in table.declared or reading.classes
            )
    if not features.chosen.any():
        raise SiftvoteError(f"{source} has no column left to use as a feature. {' '.join(notes)}")
    if reading.groups_pattern and joined.id is None:
        raise SiftvoteError(
            f"There is no column {reading.groups_pattern!r}, and no ids to match it to. Set `id`."
        )
    reading.id, reading.covariates = joined.id, [table.names[j] for j in np.flatnonzero(is_covariate)]
    X = fix_features(features, reading)
    doubt = None
    if not reading.groups_given:
        doubt = choose_subjects(joined, reading, [*subjects, *more_subjects], repeating, choices.no_groups)

    data = Dataset(
        X,
        target=reading.target,
        notes=notes,
        warnings=warnings,
        checksum=joined.checksum,
        reading=reading,
        roles=roles_of(joined, reading),
    )
    data, rows = labelled_rows(data, joined, reading, found)
    settle_subjects(data, reading, choices.no_groups)
    settle_batches(data, reading, is_batch_given)
    if leaks is not None:
        if len(rows) < len(leaks.all_rows):  # A column may tell just the chosen classes apart.
            leaks = LeakSearch(features, leaks.labels, rows)
        data.warnings += leaks.warnings()
        check_sites(data, joined, reading, rows)
    is_ungrouped = data.groups is None or len(pd.unique(data.groups)) == len(data)
    if is_ungrouped and data.groups is not None and subject_pattern(data.groups, len(reading.classes)):
        doubt = (
            "Each group is one row, but their names begin alike, which suggests repeated measures. "
            "Leave out `groups`, or give it a pattern that finds the subject in the ids."
        )
    if is_ungrouped and (warning := doubt or twin_rows(table.numbers, features.numeric, rows)):
        data.warnings.append(warning)
    return data
