"""SPSS's .sav files and Stata's .dta files."""

import math
import re
import struct

import numpy as np
import pandas as pd

from siftvote.core.text import listing
from siftvote.io.cells import tidy
from siftvote.io.columns import Columns
from siftvote.io.formats.libraries import library, on_disk
from siftvote.io.formats.value_labels import Variable, apply_labels
from siftvote.io.request import Request


def is_statistical(content: bytes) -> bool:
    return bool(re.match(rb"\$FL[23]|<stata_dta>|[\x68-\x73][\x01\x02]\x01", content))


def _weight_position(content: bytes) -> int | None:
    """The weight variable's place among an SPSS file's numeric variables. pyreadstat does not report it."""
    order = "<" if content[64] else ">"
    (index,) = struct.unpack_from(f"{order}i", content, 76)
    offset, n_numeric, width = 176, 0, None
    for _ in range(index):  # The index counts records, of which a long text variable has several.
        record, width, has_label, n_missing = struct.unpack_from(f"{order}4i", content, offset)
        if record != 2:
            return None
        offset, n_numeric = offset + 32, n_numeric + (width == 0)
        if has_label:
            offset += 4 + 4 * math.ceil(struct.unpack_from(f"{order}i", content, offset)[0] / 4)
        offset += 8 * abs(n_missing)
    return n_numeric - 1 if width == 0 else None


def _set_weight(columns: Columns, frame: pd.DataFrame, name: str) -> None:
    """Whole numbers count cases if the rows are the cells of a cross table. Otherwise they weigh people."""
    others = frame.drop(columns=name)
    is_cross_table = not others.duplicated().any() and math.prod(others.nunique().tolist()) <= 4 * len(frame)
    if is_cross_table and not (frame[name] % 1 > 0).any():
        columns.frequency_column = tidy(name)
    else:
        columns.weight_column = tidy(name)


def read_statistical(content: bytes, request: Request) -> Columns:
    program = "SPSS" if (is_spss := content.startswith(b"$FL")) else "Stata"
    with library("pyreadstat", program) as pyreadstat, on_disk(content) as path:
        read = pyreadstat.read_sav if is_spss else pyreadstat.read_dta
        frame, meta = read(path, encoding=request.encoding)
        about = read(path, encoding=request.encoding, metadataonly=True, user_missing=True)[1]
    columns = Columns.from_frame(frame)
    if is_spss and (position := _weight_position(content)) is not None:
        numeric = [name for name in frame.columns if meta.readstat_variable_types[name] != "string"]
        _set_weight(columns, frame, numeric[position])
    for name, ranges in about.missing_ranges.items():
        bounds = [[one["lo"], one["hi"]] for one in ranges if isinstance(one["lo"], float)]
        columns.missing_ranges[tidy(name)] = np.clip(bounds, -1e300, 1e300).tolist()
    variables = {
        name: Variable(label, meta.variable_value_labels.get(name, {}), meta.variable_measure.get(name))
        for name, label in zip(frame.columns, meta.column_labels, strict=True)
    }
    apply_labels(columns, frame, variables, request.is_new)
    columns.notes.insert(0, f"Read as {program}, with its value labels{' and measurement levels' * is_spss}.")
    if about.missing_ranges:
        columns.notes.append(f"User-missing codes count as missing in {listing(about.missing_ranges)}.")
    return columns
