"""Saying so when an option on missing values finds nothing to do."""

from dataclasses import replace

import numpy as np

from siftvote.analysis.additions import Addition
from siftvote.estimators.parts import parts_of
from siftvote.io.dataset import Dataset
from siftvote.preprocessing.columns import BlankFilter
from siftvote.preprocessing.imputation import Imputer, NonDetects
from siftvote.preprocessing.preparation import Preparation


class IdleOptions(Addition):
    place = 1  # After the corrections, which may drop features.

    def correct(self, data: Dataset) -> Dataset:
        prepare = self.job.model_options.prepare
        given = {name: prepare[name] for name in ("max_missing", "impute", "zeros") if name in prepare}
        if not given.keys() - {"zeros"} or np.ndim(data.X) != 2:
            return data
        table, covariates = data.to_table(), data.reading.covariates
        tried = Preparation(**given, scale="none", one_hot=False, covariates=covariates).fit_table(table)
        idle = []
        if "max_missing" in given and not any(one.actions() for one in parts_of(tried, BlankFilter)):
            idle.append("`max_missing` did nothing, since no feature is missing that often.")
        if "impute" in given and not any(one.actions() for one in parts_of(tried, Imputer)):
            idle.append("`impute` did nothing, since no value is missing.")
        counts_zeros = parts_of(tried, NonDetects) or (tried.filter_ and tried.filter_.counts_zeros)
        has_zeros = (table.values == 0).any(axis=0)[np.flatnonzero(table.schema.is_measured)].any()
        if idle and has_zeros and not counts_zeros:
            idle.append("Zeros were taken as values. If they mean 'not detected', add `zeros='missing'`.")
        return replace(data, warnings=[*data.warnings, " ".join(idle)]) if idle else data
