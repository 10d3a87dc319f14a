"""SPSS .sav files."""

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

# SPSS calls a variable nominal until told otherwise, so many unlabelled values outweigh that word.
_MOST_BARE_CODES = 24


def read_spss(content: bytes, encoding: str | None) -> Columns:
    import pyreadstat

    with TemporaryDirectory() as folder:
        path = Path(folder, "data.sav")
        path.write_bytes(content)
        try:
            frame, meta = pyreadstat.read_sav(str(path), encoding=encoding)
            about = pyreadstat.read_sav(str(path), encoding=encoding, metadataonly=True, user_missing=True)[1]
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise SiftvoteError(f"The SPSS file cannot be read ({error}). Save it again.") from error
    columns = Columns.from_frame(frame)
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
        if frame[name].dtype.kind != "f":
            is_categorical = True
        elif measure in {"nominal", "ordinal"}:
            is_categorical = len(bare) <= _MOST_BARE_CODES and not np.any(np.mod(bare, 1))
        else:
            is_categorical = measure != "scale" and not bare
        if is_categorical:
            columns.declared[j] = labelled[j]
    missing: dict[str, Any] = about.missing_ranges
    for name, ranges in missing.items():
        numeric = [[one["lo"], one["hi"]] for one in ranges if not isinstance(one["lo"], str)]
        columns.missing_ranges[tidy(name)] = np.clip(numeric, -1e300, 1e300).tolist()
    unlabelled_spelling = columns.spelling
    columns.spelling = lambda j: labelled[j] if j in labelled else unlabelled_spelling(j)
    columns.notes.insert(0, "Read as SPSS, with its value labels and measurement levels.")
    if about.missing_ranges:
        columns.notes.append(f"User-missing codes count as missing in {listing(about.missing_ranges)}.")
    return columns
