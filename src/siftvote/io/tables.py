"""Reading a table of samples, and new files in the same way."""

import re
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.notices import setting
from siftvote.core.options import options_among
from siftvote.core.text import fold, listing
from siftvote.io.axis import axis_of, is_spectrum
from siftvote.io.dataset import Dataset
from siftvote.io.formats.opening import source_name
from siftvote.io.joining import JoinedTable
from siftvote.io.layouts.doubts import check_features, check_rows
from siftvote.io.layouts.finishing import place_of
from siftvote.io.layouts.named import fitting
from siftvote.io.names import Names, Source, as_list, comma_list
from siftvote.io.new_tables import TableReader, read_new
from siftvote.io.request import Request, given_options
from siftvote.io.roles import kinds
from siftvote.io.roles.assigning import assign_roles
from siftvote.io.roles.finding import find_controls

__all__ = ["read_new", "read_table"]

TABLE_OPTIONS = options_among("File", "Data").keys() - {"positive"}


def read_table(
    path: Source,
    target: str | None = None,
    id: str | None = None,
    groups: str | None = None,
    drop: Names = (),
    *,
    header: bool = True,
    **options: Any,
) -> Dataset:
    """Read a table of samples. The result's `notes` say how.

    Where an option takes a list, one name will do, or several with commas between them.

    Parameters
    ----------
    path : a file, a folder with a file for each sample, or a data frame.
    target : the class column. By default the one that the format gives that role, if any.
    id : the column that names the rows. By default the likeliest identifier.
    groups : the column of subjects, or a regular expression that finds the subject in each id.
        By default, the subjects that the data plainly name.
    drop : columns to leave out: names, ranges such as "M1:M20", or patterns such as "QC*".
    header : False if there are no column names. Columns are then named "1", "2" and so on.
    **options : the other flags of `siftvote inspect`, with underscores, such as `labels`, `classes`, `sheet`
        or `layout`. `labels` may be a data frame, and `ordinal` a dict such as {"size": ["S", "M", "L"]}.

    Examples
    --------
    >>> frame = pd.DataFrame({"class": ["ill", "well", "well"], "glucose": ["7.2", "<1", "4.9"]})
    >>> read_table(frame, target="class").X["glucose"].tolist()
    [7.2, 0.5, 4.9]
    """
    options |= {"target": target, "id": id, "groups": groups, "drop": drop}
    return read_requested(path, table_request({"no_header": not header} | options))


def read_requested(path: Source, request: Request) -> Dataset:
    target, id, groups = request.target, request.id, request.groups
    joined = JoinedTable(path, request)
    if target and not joined.has(target):  # A survey's column may be given by its question.
        asked = {fold(label): name for name, label in joined.table.variable_labels.items()}
        asked |= {fold(target): target[1:]} if target[0] == "!" else {}  # As GEO marks its rows.
        request.options["target"] = target = asked.get(fold(target), target)
    _check_layout(joined, request)
    check_rows(joined.table, request)
    joined.adopt(comma_list(request.covariates, joined.has))
    table = joined.table
    gaps = kinds.missing_option(request.missing, table)
    kinds.blank_codes(table, gaps)
    joined.id = joined.id or joined.claim(table.id if id is None else id)
    is_pattern = (
        groups is not None and not joined.has(groups) and bool(re.search(r"[\\^$(\[*+]", str(groups)))
    )
    reading = TableReader(
        features=[],
        target=joined.claim(table.target if target is None else target),
        numeric_target=bool(request.numeric_target),
        groups=None if is_pattern else joined.claim(groups),
        groups_pattern=groups if is_pattern else None,
        groups_given=groups is not None,
        weights=joined.claim(request.weights),
        frequency=joined.claim(request.frequency),
        batch=joined.claim(request.batch),
        order=joined.claim(request.order),
        time=",".join(str(joined.claim(name)) for name in comma_list(request.time, joined.has)) or None,
        values=request.values or table.values,
        missing=gaps,
        missing_ranges=table.missing_ranges,
        codes=table.codes,
        variable_labels=table.variable_labels,
        header=not request.no_header,
        style=table.style | ({"width": len(table.names)} if request.no_header else {}),
        absent_as_zero=bool(request.absent_as_zero),
    )
    if request.labels is not None and reading.target is None:
        raise SiftvoteError("Say which column of the sample sheet is to be predicted, with `target`.")
    if request.qc is not None:
        reading.qc, reading.qc_column = find_controls(joined, str(request.qc), reading.target)
    data = assign_roles(joined, reading, request, source_name(path))
    check_features(table, reading, request)
    return data


def table_request(options: dict[str, Any]) -> Request:
    """The options for a training table, once they are known to go together."""
    given = given_options(options, TABLE_OPTIONS)
    for role in ("target", "time", "id", "groups", "batch", "order", "weights", "frequency"):
        if pd.api.types.is_list_like(given.get(role)):
            raise SiftvoteError(f"{role} takes a column's name, not its values. Put those in the table.")
        if {role, f"no_{role}"} <= given.keys():
            raise SiftvoteError(f"The {role} and no_{role} options contradict each other. Give one of them.")
    if "target" in given:
        given["target"] = str(given["target"])
    return Request(given, as_list(given.get("target", given.get("id"))))


def _check_layout(joined: JoinedTable, request: Request) -> None:
    """Say what the layout leaves out, and refuse an export that has no classes."""
    table = joined.table
    if request.target and request.sample_sheet is None and not joined.has(request.target):
        side = [row[0] for row in place.grid.head()[:10]] if (place := place_of(request)) else []
        side = get_close_matches(request.target, side, cutoff=0.75)  # It may head a row of labels.
        error, axis = unknown("column", request.target, [*table.names, *side]), axis_of(table.names)
        unnamed = fitting(r"(?-i:column|row) \d+", table.names[:10])
        likely = [j for j in unnamed if 1 < len(table.spelling(j).categories) < table.n_rows]
        if likely and not get_close_matches(request.target, table.names, cutoff=0.75):
            cells, name = table.spelling(likely[0]).categories, table.names[likely[0]]
            raise SiftvoteError(
                f"There is no column {request.target!r}. If it is the one without a name, which has "
                f"{listing(cells, 3)}, set {setting(target=name)}."
            )
        if table.style.get("samples_in") == "columns":
            raise SiftvoteError(
                f"The samples are in columns, and no row says which class each is of. {error} Or give a "
                "sample sheet with `labels`."
            )
        is_number = np.isfinite(axis) & bool(place and not request.no_header)
        if is_number.mean() > 0.3 and not is_spectrum(axis[is_number]):
            raise SiftvoteError(f"{error} If the first row is a sample, set `no_header=True`.")
        raise error
    if request.block and not table.style.get("block"):
        raise SiftvoteError("The table has no blocks to choose from. Leave out `block`.")
    if table.repeated:
        joined.notes.append(
            f"Column names repeat: {listing(sorted(table.repeated))}. Later ones are numbered from (2)."
        )
