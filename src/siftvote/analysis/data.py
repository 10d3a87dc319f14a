"""From what was read to rows that a model can learn from or be tested on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.notices import tell, warn
from siftvote.core.options import options_among
from siftvote.design.corrections import Correction
from siftvote.io.dataset import Dataset, Reading
from siftvote.io.names import Source

#: The options of reading that a test file shares with the training file.
FILE_OPTIONS = tuple(options_among("File"))
_MANY = Mapping | list | tuple


def paths_among(*sources: object) -> list[Path]:
    inner = (one.values() if isinstance(one, Mapping) else one for one in sources if isinstance(one, _MANY))
    own = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    return own + [path for some in inner for path in paths_among(*some)]


def to_learn_from(data: Dataset, positive: object) -> Dataset:
    """The cases, once they are known to have what a study needs."""
    if data.y is None:
        raise SiftvoteError("Say which column is to be predicted, with `target`.")
    if data.reading.events and positive is not None and str(positive) not in data.reading.events:
        raise SiftvoteError("`positive` is for classes. Name the event with `event`, or set `no_time=True`.")
    if positive is not None and str(positive) not in (data.reading.events or data.class_counts):
        raise unknown("class", positive, data.class_counts)
    if data.groups is not None and len(pd.unique(data.groups)) < 2:
        raise SiftvoteError("`groups` finds only 1 subject. Check the column or the pattern.")
    return data.as_cases()


def read_new(
    reading: Reading, corrections: Sequence[Correction], sources: Source | Sequence[Source], **options: Any
) -> Dataset:
    """New samples, corrected as the training samples were, with what was found said aloud.

    Their extra column "row" has each one's place before a correction left some out.
    """
    data = reading.read_new(
        sources, **{name: one for name, one in options.items() if one is not None and one is not False}
    )
    data.extra_columns["row"] = np.arange(len(data))
    for correction in corrections:
        data = correction.apply(data, labelled=options.get("labelled", False))
    for note in data.notes:
        tell(note)
    for warning in data.warnings:
        warn(warning)
    return data


def read_test_set(
    source: Source, training: Dataset, corrections: Sequence[Correction], options: dict[str, Any]
) -> Dataset:
    """The test set. What it seems to share with the training set goes into its warnings."""
    from siftvote.io.checks.overlap import overlap_warnings

    shared = {name: options[name] for name in FILE_OPTIONS if name in options and name != "cells"}
    data = read_new(training.reading, corrections, source, labelled=True, **shared).as_cases()
    if data.checksum and data.checksum == training.checksum:
        raise SiftvoteError("The test set is the training set. Give other samples, or leave `test` out.")
    return replace(data, warnings=[*overlap_warnings(training, data), *data.warnings])
