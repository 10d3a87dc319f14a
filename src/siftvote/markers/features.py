"""The numbers that are tested: measurements on their additive scale, and one 0/1 term for each category."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from siftvote.core.memory import by_columns
from siftvote.data.schema import NOMINAL
from siftvote.data.table import Table
from siftvote.data.value_kinds import COMPOSITIONS, DOUBLINGS, kind_of, of_assay, with_kind
from siftvote.markers.compositions import PSEUDO_COUNT, comparable
from siftvote.preprocessing.additive import logs_of, plan_logs
from siftvote.preprocessing.non_detects import non_detect_fills
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.step import take_columns, with_columns

MAX_CATEGORIES = 30
_HIGHEST_CODE = 10
# They would change the effects' units. Logs are taken here.
_UNWANTED_STEPS = ("log", "rank", "scale", "one_hot", "covariates")
_OF_SIZES = (None, "depth", "total", "quotient", "clr")


@dataclass(eq=False)
class Tested:
    """The terms of a table, whose measurements are of one `kind`.

    Attributes
    ----------
    columns, categories : each term's column, and its category or -1.
    fills : what stands for a blank, or NaN. A column of non-detects has one term with it and one without.
    offsets : what is added before a log, or NaN for no log.
    is_assay : whether the term is a measurement of that kind, unlike a flag or an age among them.
    """

    table: Table
    kind: str
    columns: np.ndarray
    categories: np.ndarray
    fills: np.ndarray
    offsets: np.ndarray
    is_assay: np.ndarray

    @classmethod
    def of(cls, table: Table, prepare: dict[str, Any], strata: np.ndarray) -> "Tested":
        """`prepare` holds options of `Preparation`."""
        kind, method, log = kind_of(table), prepare.get("normalize"), prepare.get("log", "auto")
        kind = "amounts" if log is True and kind in ("plain", "logs") else kind
        is_evened = method in _OF_SIZES and (kind in COMPOSITIONS or (kind, method) == ("amounts", "clr"))
        left_out = (*_UNWANTED_STEPS, *["normalize"] * is_evened)
        options = {name: value for name, value in prepare.items() if name not in left_out}
        table = _prepared(table.with_values(table.values, with_kind(table.schema, kind)), options)
        is_assay = table.schema.is_measured & of_assay(table.schema.names)
        if is_evened and len(parts := np.flatnonzero(is_assay)):
            evened = comparable(take_columns(table.values, parts), kind, method, strata)
            table = table.with_values(with_columns(table.values, parts, evened))
        else:
            kind, highest = kind_of(table), np.fmax.reduce(table.values)
            small = np.flatnonzero(highest <= (_HIGHEST_CODE if kind == "plain" else 1))
            is_assay[small] &= by_columns(_has_fractions, table.values[:200])[small]  # Not flags or codes.
        offsets, plan = np.full(table.shape[1], np.nan), plan_logs(table)
        offsets[plan.columns] = plan.offset
        offsets = np.where(is_assay & bool(log), PSEUDO_COUNT if is_evened else offsets, np.nan)

        fills = non_detect_fills(table)
        columns, categories = _terms(table)
        again = np.flatnonzero(~np.isnan(fills) & table.has_blanks & is_assay)
        fills = np.append(np.full(len(columns), np.nan), fills[again])
        columns, categories = np.append(columns, again), np.append(categories, np.full(len(again), -1))
        return cls(table, kind, columns, categories, fills, offsets[columns], is_assay[columns])

    @property
    def is_in_doublings(self) -> np.ndarray:
        """True for each term whose differences are log2 fold changes."""
        return ~np.isnan(self.offsets) | (self.is_assay & (self.kind in DOUBLINGS))

    def values(self, terms: np.ndarray) -> np.ndarray:
        """As (rows, terms), with blanks. Logs are to base 2, if their base is known."""
        values = self.table.values.take(self.columns[terms], axis=1)
        categories, offsets, fills = self.categories[terms], self.offsets[terms], self.fills[terms]
        if not np.isnan(fills).all():
            np.copyto(values, fills, where=np.isnan(values))
        if len(logged := np.flatnonzero(~np.isnan(offsets))):
            logs = logs_of(take_columns(values, logged), 0.0, offsets[logged]) * DOUBLINGS["ln"]
            values = with_columns(values, logged, logs)
        elif self.kind in DOUBLINGS:
            values *= np.where(self.is_assay[terms], DOUBLINGS[self.kind], 1)
        if (categories >= 0).any():
            np.copyto(values, values == categories, where=(categories >= 0) & ~np.isnan(values))
        return values


def _has_fractions(values: np.ndarray) -> np.ndarray:
    return (values > np.floor(values)).any(axis=0)


def _terms(table: Table) -> tuple[np.ndarray, np.ndarray]:
    is_nominal = table.schema.kinds == NOMINAL
    columns, categories = [np.flatnonzero(~is_nominal)], [np.full((~is_nominal).sum(), -1)]
    for j in np.flatnonzero(is_nominal):
        sizes = np.bincount(np.nan_to_num(table.values[:, j] + 1).astype(np.intp), minlength=2)[1:]
        n_seen = np.count_nonzero(sizes)
        commonest = np.sort(np.argsort(-sizes, kind="stable")[: np.clip(n_seen, 1, MAX_CATEGORIES)])
        categories.append(commonest[1:] if n_seen == 2 else commonest)
        columns.append(np.full(len(categories[-1]), j))
    return np.concatenate(columns), np.concatenate(categories)


def _prepared(table: Table, options: dict[str, Any]) -> Table:
    if not options:
        return table
    step = Preparation(**options, scale="none", one_hot=False).fit_table(table)
    prepared = step.transform_table(table)
    if step.impute:
        return prepared
    return prepared.with_values(
        np.where(np.isnan(table.values)[:, step.source_columns_], np.nan, prepared.values)
    )
