"""What comes before any fold: corrections, and a word on options that find nothing to do."""

from dataclasses import replace
from typing import Any

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.design.corrections import Correction, corrected
from siftvote.design.drift import MAX_RSD, DriftCorrection
from siftvote.design.pairs import PairCentring
from siftvote.estimators.parts import parts_of
from siftvote.io.dataset import Dataset
from siftvote.preprocessing.columns import BlankFilter
from siftvote.preprocessing.imputation import Imputer, NonDetects
from siftvote.preprocessing.preparation import Preparation


def with_corrections(data: Dataset, max_rsd: float | None, paired: bool) -> tuple[Dataset, list[Correction]]:
    """The samples as the whole job is to see them. Corrections need no target and no other subject."""
    found: list[Correction] = []
    if data.controls is not None:
        found.append(DriftCorrection.learn(data, MAX_RSD if max_rsd is None else max_rsd))
        data = corrected(data, found[-1])
    elif max_rsd is not None:
        raise SiftvoteError("`max_rsd` is about the quality controls. Name their class with `qc`.")
    if paired:
        if np.ndim(data.X) != 2 or not data.class_counts:
            raise SiftvoteError("A paired analysis takes a table with classes. Leave `paired` out.")
        found.append(PairCentring.learn(data))
        data = corrected(data, found[-1])
    return data, found


def with_idle_options_said(data: Dataset, prepare: dict[str, Any]) -> Dataset:
    given = {name: prepare[name] for name in ("max_missing", "impute", "zeros") if name in prepare}
    if not given.keys() - {"zeros"} or np.ndim(data.X) != 2:
        return data
    table, idle = data.to_table(), []
    tried = Preparation(**given, scale="none", one_hot=False).fit_table(table)
    if "max_missing" in given and not any(one.actions() for one in parts_of(tried, BlankFilter)):
        idle.append("`max_missing` did nothing, since no feature is missing that often.")
    if "impute" in given and not any(one.actions() for one in parts_of(tried, Imputer)):
        idle.append("`impute` did nothing, since no value is missing.")
    counts_zeros = parts_of(tried, NonDetects) or (tried.filter_ and tried.filter_.counts_zeros)
    if idle and not counts_zeros and (table.values == 0).any(axis=0)[table.schema.is_measured].any():
        idle.append("Zeros were taken as values. If they mean 'not detected', add `zeros='missing'`.")
    return replace(data, warnings=[*data.warnings, " ".join(idle)]) if idle else data
