"""SPSS's .sav files and Stata's .dta files."""

import math
import re
import struct
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.io.cells import categorical, spell, tidy
from siftvote.io.columns import Columns

# Where every variable is nominal, nobody chose the levels, and many unlabelled values outweigh that word.
_MOST_BARE_CODES = 24


def is_statistical(content: bytes) -> bool:
    return bool(re.match(rb"\$FL[23]|<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00", content))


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


def read_statistical(content: bytes, encoding: str | None) -> Columns:
    import pyreadstat

    is_spss = content.startswith(b"$FL")
    program, read = ("SPSS", pyreadstat.read_sav) if is_spss else ("Stata", pyreadstat.read_dta)
    with TemporaryDirectory() as folder:
        path = Path(folder, "data")
        path.write_bytes(content)
        try:
            frame, meta = read(str(path), encoding=encoding)
            about = read(str(path), encoding=encoding, metadataonly=True, user_missing=True)[1]
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise SiftvoteError(f"The {program} file cannot be read ({error}). Save it again.") from error
    columns = Columns.from_frame(frame)
    if is_spss and (position := _weight_position(content)) is not None:
        numeric = [name for name in frame.columns if meta.readstat_variable_types[name] != "string"]
        _set_weight(columns, frame, numeric[position])
    described = zip(columns.names, meta.column_labels, strict=True)
    columns.variable_labels = {name: tidy(label) for name, label in described if label and label != name}
    most_bare = len(frame) if "scale" in meta.variable_measure.values() else _MOST_BARE_CODES
    labelled: dict[int, pd.Categorical] = {}
    for j, name in enumerate(frame.columns):
        labels, measure = meta.variable_value_labels.get(name, {}), meta.variable_measure.get(name)
        if isinstance(columns.declared.get(j), pd.DatetimeIndex):
            continue
        if not labels and measure not in {"nominal", "ordinal"}:
            continue
        codes, distinct = pd.factorize(frame[name], sort=True)
        values = distinct.tolist()
        shown = [tidy(labels.get(value) or spell(value)) for value in values]
        uses = Counter(
            [
                *labels.values(),
                *(text for value, text in zip(values, shown, strict=True) if value not in labels),
            ]
        )
        shown = [
            f"{text} ({spell(value)})" if text and uses[text] > 1 else text
            for value, text in zip(values, shown, strict=True)
        ]
        labelled[j] = categorical(codes, shown, measure == "ordinal")
        if labels:
            columns.codes[columns.names[j]] = dict(zip(map(spell, values), shown, strict=True))
        bare = [value for value in values if value not in labels]
        if meta.readstat_variable_types[name] == "string":
            is_categorical = True
        elif measure in {"nominal", "ordinal"}:
            is_categorical = len(bare) <= max(
                _MOST_BARE_CODES, min(most_bare, len(frame) / 5)
            ) and not np.any(np.mod(bare, 1))
        else:
            is_categorical = measure != "scale" and not bare
        if is_categorical:
            columns.declared[j] = labelled[j]
    missing: dict[str, Any] = about.missing_ranges
    for name, ranges in missing.items():
        bounds = [[one["lo"], one["hi"]] for one in ranges if not isinstance(one["lo"], str)]
        columns.missing_ranges[tidy(name)] = np.clip(bounds, -1e300, 1e300).tolist()
    unlabelled_spelling = columns.spelling
    columns.spelling = lambda j: labelled[j] if j in labelled else unlabelled_spelling(j)
    columns.notes.insert(0, f"Read as {program}, with its value labels{' and measurement levels' * is_spss}.")
    if about.missing_ranges:
        columns.notes.append(f"User-missing codes count as missing in {listing(about.missing_ranges)}.")
    return columns
