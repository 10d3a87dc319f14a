"""Filling blanks from what the training rows hold."""

from dataclasses import dataclass, replace

import numpy as np

from siftvote.core.memory import by_columns
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.table import Table
from siftvote.data.value_kinds import LOGS, with_kind
from siftvote.preprocessing.formula import Formula
from siftvote.preprocessing.non_detects import beyond_limit, non_detect_fills
from siftvote.preprocessing.scaling import learn_scaling
from siftvote.preprocessing.step import ColumnStep, Step, Training, take_columns

IMPUTATIONS = {
    "median": "replaced by the feature's median",
    "half-minimum": "replaced by half of the feature's minimum",
    "knn": "imputed from the five nearest samples",
}
_NEIGHBOURS = 5


def _medians(values: np.ndarray) -> np.ndarray:
    """Medians past the blanks, 0 for an empty column. Many times quicker than `np.nanmedian`."""
    ordered = np.sort(values, axis=0)
    known = np.count_nonzero(~np.isnan(values), axis=0) if np.isnan(ordered[-1]).any() else len(values)
    columns = np.arange(values.shape[1])
    return np.nan_to_num(ordered[(known - 1) // 2, columns] / 2 + ordered[known // 2, columns] / 2)


def _half_minima(values: np.ndarray) -> np.ndarray:
    """Half of the smallest positive value; the minimum itself in a column with negative values."""
    smallest = np.where(values > 0, values, np.inf).min(axis=0)
    lowest = np.fmin.reduce(values, axis=0)
    return np.where(lowest < 0, lowest, np.where(np.isfinite(smallest), smallest / 2, 0))


@storable
@dataclass(eq=False)
class NonDetects(ColumnStep):
    """Blanks the zeros that stand for "not detected", so that the imputer fills them."""

    n_zeros: int

    @classmethod
    def learn(cls, training: Training) -> "NonDetects | None":
        options, columns = training.options, training.non_detects
        if not len(columns) or (options.impute is None and options.zeros == "auto"):
            return None
        training.may_be_blank = None
        return cls(columns, int(np.count_nonzero(take_columns(training.values, columns) == 0)))

    def change(self, values: np.ndarray) -> np.ndarray:
        return np.where(values == 0, np.nan, values)

    def kind_after(self, training: Training) -> None:
        return None

    def extend_changed(self, formula: Formula, place: int) -> Formula:
        return replace(formula, zero_is_blank=True)

    def actions(self) -> list[str]:
        return [f"zeros were taken as not detected, and so missing ({self.n_zeros:,} of them)"] * (
            self.n_zeros > 0
        )


@storable
@dataclass(eq=False)
class Imputer(Step):
    fills: np.ndarray
    donors: np.ndarray | None = None
    unit: np.ndarray | None = None
    method: str = "median"
    n_filled: int = 0
    n_undetected: int = 0

    @classmethod
    def learn(cls, training: Training) -> "Imputer | None":
        wanted, method = training.may_be_blank, training.options.impute or "median"
        if wanted is not None and not wanted.any():
            return None
        values = training.values
        fills, fill = np.zeros(values.shape[1]), _half_minima if method == "half-minimum" else _medians
        wanted = np.ones(len(fills), dtype=bool) if wanted is None else wanted
        fills[wanted] = by_columns(lambda some, own: fill(some[:, own]), values, wanted)
        if method == "half-minimum":  # An age or a date has no detection limit.
            others = np.setdiff1d(np.arange(len(fills)), training.measured, assume_unique=True)
            fills[others] = _medians(values[:, others])
            if training.given_kind in LOGS:
                fills[training.measured] = np.nan_to_num(
                    beyond_limit(values[:, training.measured], training.given_kind)
                )
        blanks, is_low = np.isnan(values).sum(axis=0), np.zeros(len(fills), dtype=bool)
        if blanks.any() and training.options.impute is None and not training.steps:
            low = non_detect_fills(
                Table(values, with_kind(training.table.schema.select(training.columns), training.given_kind))
            )
            fills = np.where(is_low := ~np.isnan(low), low, fills)
        imputer = cls(fills, None, None, method, int(blanks[~is_low].sum()), int(blanks[is_low].sum()))
        if method != "knn":
            return imputer
        factor = learn_scaling(imputer.apply(values), "unit")[1]
        return replace(imputer, donors=values.copy(), unit=np.where(factor > 0, factor, 1))

    @property
    def is_slow_to_start(self) -> bool:
        return self.donors is not None

    def apply(self, values: np.ndarray) -> np.ndarray:
        if not (blank := np.isnan(values)).any():
            return values
        if self.donors is None:
            return np.where(blank, self.fills, values)
        from sklearn.impute import KNNImputer

        neighbours = KNNImputer(n_neighbors=_NEIGHBOURS, keep_empty_features=True)
        estimates = neighbours.fit(self.donors * self.unit).transform(values * self.unit) / self.unit
        return np.where(blank, estimates, values)

    def kind_after(self, training: Training) -> None:
        return None

    def extend(self, formula: Formula, column: int) -> Formula:
        return replace(formula, fill=float(self.fills[column])) if self.donors is None else formula

    def actions(self) -> list[str]:
        low = "blanks that went with low intensity were taken as half of the least amount detected"
        said = {low: self.n_undetected, f"missing values were {IMPUTATIONS[self.method]}": self.n_filled}
        return [f"{words} ({count(n, 'cell')})" for words, n in said.items() if n]
