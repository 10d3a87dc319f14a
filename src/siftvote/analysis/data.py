"""From what was read to rows that a model can learn from or be tested on."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.notices import tell, warn
from siftvote.core.options import options_among
from siftvote.data.rows import Rows
from siftvote.io.dataset import Dataset
from siftvote.io.reading import Reading, Source

#: The options of reading that a test file shares with the training file.
FILE_OPTIONS = tuple(options_among("File"))
_MANY_NUMBERS = 20


def rows_of(data: Dataset) -> Rows:
    return Rows(data.X, roles=replace(data.roles, share=data.shares))


def paths_among(*sources: object) -> list[Path]:
    return [Path(source) for source in sources if isinstance(source, str | PathLike)]


def to_learn_from(data: Dataset, positive: object) -> Dataset:
    """The cases, once they are known to have what a study needs."""
    if data.y is None:
        raise SiftvoteError("Say which column holds the class, with `target`.")
    if positive is not None and str(positive) not in data.class_counts:
        raise unknown("class", positive, data.class_counts)
    if data.groups is not None and len(pd.unique(data.groups)) < 2:
        raise SiftvoteError("`groups` finds only 1 subject. Check the column or the pattern.")
    is_numbered = np.asarray(data.y).dtype.kind in "iuf" and not data.reading.numeric_target
    if is_numbered and (n_classes := len(data.class_counts)) > _MANY_NUMBERS:
        data.notes.append(
            f"The target has {n_classes:,} numbers. If it is a measurement, add `numeric_target=True`."
        )
    return data.as_cases()


def read_new(reading: Reading, sources: Source | Sequence[Source], **options: Any) -> Dataset:
    """New samples, with what the reader found said aloud."""
    data = reading.read_new(
        sources, **{name: one for name, one in options.items() if one is not None and one is not False}
    )
    for note in data.notes:
        tell(note)
    for warning in data.warnings:
        warn(warning)
    return data


def read_test_set(source: Source, training: Dataset, options: dict[str, Any]) -> Dataset:
    """The test set. What it seems to share with the training set goes into its warnings."""
    from siftvote.io.checks.overlap import overlap_warnings

    shared = {name: options[name] for name in FILE_OPTIONS if name in options and name != "cells"}
    data = read_new(training.reading, source, labelled=True, **shared).as_cases()
    if data.checksum and data.checksum == training.checksum:
        raise SiftvoteError("The test set is the training set. Give other samples, or leave `test` out.")
    return replace(data, warnings=[*overlap_warnings(training, data), *data.warnings])
