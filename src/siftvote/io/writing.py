"""CSV files that are safe to open in a spreadsheet."""

import codecs
import csv
import io
from os import PathLike
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from siftvote.core.atomic import replacing
from siftvote.io.cells import text_array

_FORMULA = "^([\t\n]|[\\s\\p{Z}]*[-=+@\uff0b\uff0d\uff1d\uff20])"
_HARMLESS = r"^[-+]((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)?$"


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
