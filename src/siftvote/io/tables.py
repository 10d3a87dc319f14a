"""Reading a table of samples, and new files in the same way."""

import re

import pandas as pd

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.text import listing
from siftvote.io.dataset import Dataset
from siftvote.io.formats.opening import source_name
from siftvote.io.joining import JoinedTable
from siftvote.io.layout.headers import mark_run_metadata
from siftvote.io.names import Names, as_list, comma_list
from siftvote.io.new_tables import read_new
from siftvote.io.reading import Source, TableReading
from siftvote.io.request import Request
from siftvote.io.roles import kinds
from siftvote.io.roles.assigning import Choices, assign_roles
from siftvote.io.roles.finding import (
    find_controls,
)
from siftvote.io.roles.kinds import Orders

__all__ = ["read_new", "read_table"]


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
    values: str | None = None,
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
    values : what the measurements are: "counts", "shares", "amounts", "log2", "log10", "ln", "logs" of
        unknown base, "ct" or "plain". By default the export's layout says, or else the table as a whole.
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
    named = {"target": target, "id": id, "groups": groups, "batch": batch, "order": order}
    for role, name in (named | {"weights": weights, "frequency": frequency}).items():
        if pd.api.types.is_list_like(name):
            raise SiftvoteError(f"{role} takes a column's name, not its values. Put those in the table.")
    for role, is_both in [
        ("groups", groups is not None and no_groups),
        ("batch", batch is not None and no_batch),
    ]:
        if is_both:
            raise SiftvoteError(f"The {role} and no_{role} options contradict each other. Give one of them.")
    request = Request(
        sheet=sheet,
        samples_in=samples_in,
        block=block,
        long=long,
        absent_as_zero=absent_as_zero,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header=header,
        target=None if target is None else str(target),
        names=as_list(id if target is None else target),
    )
    joined = JoinedTable(path, request, labels, id)
    _check_layout(joined, request)
    joined.adopt(asked_covariates := comma_list(covariates, joined.has))
    table = joined.table
    gaps = kinds.missing_option(missing, table)
    kinds.blank_codes(table, gaps)
    joined.id = joined.id or joined.claim(table.id if id is None else id)
    is_pattern = (
        groups is not None and not joined.has(groups) and bool(re.search(r"[\\^$(\[*+]", str(groups)))
    )
    reading = TableReading(
        features=[],
        target=joined.claim(table.target if target is None else target),
        numeric_target=numeric_target,
        groups=None if is_pattern else joined.claim(groups),
        groups_pattern=groups if is_pattern else None,
        groups_given=groups is not None,
        weights=joined.claim(weights),
        frequency=joined.claim(frequency),
        batch=joined.claim(batch),
        order=joined.claim(order),
        values=values,
        missing=gaps,
        missing_ranges=table.missing_ranges,
        codes=table.codes,
        variable_labels=table.variable_labels,
        header=header,
        style=table.style | ({} if header else {"width": len(table.names)}),
        absent_as_zero=absent_as_zero,
    )
    if labels is not None and reading.target is None:
        raise SiftvoteError("Name the sample sheet's class column with `target`.")
    if qc is not None:
        reading.qc, reading.qc_column = find_controls(joined, str(qc), reading.target)
    choices = Choices(
        classes=classes,
        exclude_classes=exclude_classes,
        columns=columns,
        drop=drop,
        keep=keep,
        nominal=nominal,
        ordinal=ordinal,
        covariates=asked_covariates,
        no_groups=no_groups,
        no_batch=no_batch,
    )
    return assign_roles(joined, reading, choices, source_name(path))


def _check_layout(joined: JoinedTable, request: Request) -> None:
    """Say what the layout leaves out, and refuse an export that has no classes."""
    table = joined.table
    is_export = table.style.get("samples_in") == "columns" and request.sample_sheet is None
    if is_export and request.target and not joined.has(request.target):
        error = unknown("column", request.target, table.names)
        raise SiftvoteError(
            f"The samples are in columns, and no row says which class each is of. {error} Or give a sample "
            "sheet with `labels`."
        )
    if request.block and not table.style.get("block"):
        raise SiftvoteError("Only an export with samples in columns has blocks. Leave out `block`.")
    if names := mark_run_metadata(table):
        joined.notes.append(
            f"These describe the run, and are not features: {listing(names, 8)}. `keep` brings one back."
        )
    if table.repeated:
        joined.notes.append(
            f"Column names repeat: {listing(sorted(table.repeated))}. Later ones are numbered from (2)."
        )
