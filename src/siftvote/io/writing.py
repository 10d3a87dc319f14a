"""Tables as CSV, Excel or SPSS files, written whole or not at all, in which text stays text."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from siftvote.core.atomic import replacing
from siftvote.core.errors import SiftvoteError
from siftvote.io.cells import text_array

_FORMULA = "^([\t\n]|[\\s\\p{Z}]*[-=+@\uff0b\uff0d\uff1d\uff20])"
_HARMLESS = r"^[-+]((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)?$"
_NOT_WRITTEN = {
    ".xls",
    ".xlsm",
    ".ods",
    ".dta",
    ".parquet",
    ".json",
    ".tsv",
    ".rds",
    ".gz",
    ".zip",
    ".siftvote",
}
_EXCEL_ROWS, _EXCEL_COLUMNS, _LONGEST_TEXT = 1_048_575, 16_384, 32_767
_SPSS_KEYWORD = "(?i:all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with)"


def _as_text(cells: pa.Array) -> pa.Array:
    # Some readers take a lone carriage return, even in quotes, for the end of a row.
    cells = pc.replace_substring(pc.replace_substring(cells, "\r\n", "\n"), "\r", "\n")
    is_formula = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _HARMLESS)
    )
    return pc.if_else(is_formula, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def _column(values: pd.Series) -> pa.Array:
    return (
        pa.array(values)
        if values.dtype.kind in "iuf"
        else _as_text(pa.array(values.astype("string[pyarrow]")))
    )


def write_csv(frame: pd.DataFrame, path_or_stream: str | PathLike[str] | TextIO) -> None:
    """Write a table without its index, in UTF-8. A file is written whole or not at all.

    A file with any letter beyond ASCII gets a byte-order mark, without which Excel would garble it.
    Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers do not.

    >>> import sys
    >>> write_csv(pd.DataFrame({"predicted": ["=1+1", "+1", "-1"]}), sys.stdout)
    predicted
    '=1+1
    +1
    -1
    """
    header, rows = io.StringIO(), io.BytesIO()
    csv.writer(header, lineterminator="\n").writerow(
        _as_text(text_array(map(str, frame.columns))).to_pylist()
    )
    columns = [_column(values) for _, values in frame.items()]
    texts = [column for column in columns if not pa.types.is_primitive(column.type)]
    # Arrow quotes either all text or none.
    needs_quotes = any(pc.any(pc.match_substring_regex(column, '[",\n]')).as_py() for column in texts)
    options = arrow_csv.WriteOptions(include_header=False, quoting_style="needed" if needs_quotes else "none")
    arrow_csv.write_csv(pa.table(columns, names=[""] * len(columns)), rows, options)
    if isinstance(path_or_stream, str | PathLike):
        with replacing(Path(path_or_stream)) as draft:
            content = header.getvalue().encode() + rows.getvalue()
            draft.write_bytes(content if content.isascii() else codecs.BOM_UTF8 + content)
    else:
        path_or_stream.write(header.getvalue() + rows.getvalue().decode())


def check_ending(path: str | PathLike[str]) -> None:
    """Refuse a name that promises a format which is not written. It can be called before the work is done."""
    if Path(path).suffix.lower() in _NOT_WRITTEN:
        raise SiftvoteError(f"{path} names a format that is not written. End it in .csv, .xlsx or .sav.")


def write_table(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table without its index. The endings .xlsx and .sav choose those formats, and others CSV."""
    check_ending(path := Path(path))
    if path.suffix.lower() == ".xlsx":
        write_workbook({path.stem: table}, path)
    elif path.suffix.lower() == ".sav":
        _write_sav(table, path)
    else:
        write_csv(table, path)


def write_workbook(tables: Mapping[str, pd.DataFrame], path: str | PathLike[str]) -> None:
    """Write each table on a sheet of its name, as far as Excel allows that name. No cell is a formula."""
    from xlsxwriter import Workbook

    for name, table in tables.items():
        _check_limits(name, table, _EXCEL_ROWS, _EXCEL_COLUMNS, "Excel")
    titles = _distinct((re.sub(r"[][:*?/\\'\0-\x1f]", "_", name) or "table" for name in tables), 31)
    storage = "in_memory" if sum(table.size for table in tables.values()) < 500_000 else "constant_memory"
    options = {storage: True, "default_date_format": "yyyy-mm-dd hh:mm", "remove_timezone": True}
    with Workbook(content := io.BytesIO(), options | {"use_zip64": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # One seed gives one file.
        bold = book.add_format({"bold": True})
        for title, table in zip(titles, tables.values(), strict=True):
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            sheet.set_row(0, None, bold)
            for j, heading in enumerate(map(str, table.columns)):
                sheet.set_column(j, j, min(max(len(heading) + 2, 16), 40))
                _write_cell(sheet, 0, j, heading)
            for i, row in enumerate(table.astype(object).where(table.notna(), None).to_numpy(), 1):
                for j, cell in enumerate(row):
                    _write_cell(sheet, i, j, cell)
    with replacing(Path(path)) as draft:
        draft.write_bytes(content.getvalue())


def _write_cell(sheet: Any, i: int, j: int, cell: Any) -> None:
    """Excel has no infinity and keeps 15 digits, so these and longer whole numbers are written as text."""
    is_number = (
        math.isfinite(cell) if pd.api.types.is_float(cell) else isinstance(cell, int) and abs(cell) < 1e15
    )
    if is_number and not isinstance(cell, bool):
        sheet.write_number(i, j, cell)
    elif cell is None or isinstance(cell, bool | datetime):
        sheet.write(i, j, cell)
    elif (text := str(cell)).startswith("<r>"):  # XlsxWriter would take this for its own markup.
        sheet.write_rich_string(i, j, text[0], text[1], text[2:])
    else:
        sheet.write_string(i, j, text)


def _write_sav(table: pd.DataFrame, path: Path) -> None:
    """SPSS allows few signs in a name, so each column's own name is its label."""
    import pyreadstat

    _check_limits(path.stem, table, 2**31 - 1, 2**31 - 1, "SPSS")
    labels = list(map(str, table.columns))
    plain = (re.sub(r"\W+", "_", label).strip("_") for label in labels)
    names = _distinct((re.sub(rf"^(?=\d|{_SPSS_KEYWORD}?$)", "v", name) for name in plain), 64)
    columns = {}
    for name, (_, values) in zip(names, table.items(), strict=True):
        is_number = values.dtype.kind in "fb" or (
            values.dtype.kind in "iu" and not values.abs().gt(1e15).any()
        )
        as_text = values.astype("string").fillna("").astype(object)
        columns[name] = values.astype(float) if is_number else values if values.dtype.kind == "M" else as_text
    measures = {name: "nominal" if one.dtype == object else "scale" for name, one in columns.items()}
    with replacing(path) as draft:
        try:
            pyreadstat.write_sav(
                pd.DataFrame(columns),
                draft,
                column_labels=[*labels],
                variable_measure=measures,
                row_compress=True,
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise SiftvoteError(f"{path} cannot be written ({error}). Write CSV instead.") from error


def _check_limits(name: str, table: pd.DataFrame, rows: int, columns: int, program: str) -> None:
    if len(table) > rows or table.shape[1] > columns:
        raise SiftvoteError(
            f"The table {name!r} has {len(table):,} rows and {table.shape[1]:,} columns, and {program} holds "
            f"{rows:,} and {columns:,}. Write CSV instead."
        )
    for heading, values in table.items():
        texts = [heading, *(values.unique() if values.dtype.kind == "O" else ())]
        if max(len(str(text)) for text in texts) > _LONGEST_TEXT:
            raise SiftvoteError(
                f"The column {str(heading)[:40]!r} of {name!r} has a text longer than the {_LONGEST_TEXT:,} "
                f"characters that {program} holds. Write CSV instead."
            )


def _distinct(names: Iterable[str], most_bytes: int) -> list[str]:
    """The names cut to a length, and numbered where they then differ only in case."""
    taken: dict[str, str] = {}
    for name in names:
        for k in range(1, len(taken) + 2):
            ending = f"_{k}" if k > 1 else ""
            short = name.encode()[: most_bytes - len(ending)].decode(errors="ignore") + ending
            if short.casefold() not in taken:
                break
        taken[short.casefold()] = short
    return list(taken.values())
