"""Logs: of every measurement, or only of the columns that call for one."""

from dataclasses import dataclass, replace

import numpy as np

from siftvote.core.storable import storable
from siftvote.data.value_kinds import AMOUNTS
from siftvote.preprocessing.additive import LogPlan, logs_of
from siftvote.preprocessing.formula import Formula
from siftvote.preprocessing.profile import column_shapes
from siftvote.preprocessing.step import ColumnStep, Training, take_columns


def _is_wanted(training: Training, value: bool | str) -> bool:
    # Log-ratios are logs already.
    return training.options.log == value and training.options.normalize != "clr"


@storable
@dataclass(eq=False)
class GeneralisedLog(ColumnStep):
    """log10((x + sqrt(x² + floor²)) / 2): log10 for measured values, and finite at and below zero."""

    floor: float

    @classmethod
    def learn(cls, training: Training) -> "GeneralisedLog | None":
        if not _is_wanted(training, True) or not len(columns := training.measured):
            return None
        values = take_columns(training.values, columns)
        sizes = np.abs(values[values != 0])
        return cls(columns, float(sizes.min() / 10) if len(sizes) else 1.0)

    def change(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh(values / self.floor) / np.log(10) + np.log10(self.floor / 2)

    def kind_after(self, training: Training) -> str:
        return "log10"

    def extend_changed(self, formula: Formula, place: int) -> Formula:
        return replace(formula, template=f"log10(({{x}} + sqrt({{x}}^2 + {self.floor**2:.6g})) / 2)")

    def actions(self) -> list[str]:
        return ["values were log-transformed"]


@storable
@dataclass(eq=False)
class SkewedLog(ColumnStep):
    """log10(max(x, floor) + offset) of the columns that a `LogPlan` names."""

    floor: np.ndarray
    offset: np.ndarray

    @classmethod
    def learn(cls, training: Training) -> "SkewedLog | None":
        if not _is_wanted(training, "auto") or not len(measured := training.measured):
            return None
        plan = LogPlan.of(
            column_shapes(*training.uncopied()), measured, training.kind() or training.given_kind
        )
        return cls(*plan) if len(plan.columns) else None

    def change(self, values: np.ndarray) -> np.ndarray:
        logs = logs_of(values, self.floor, self.offset)
        logs *= 1 / np.log(10)
        return logs

    def kind_after(self, training: Training) -> str:
        return "log10" if training.given_kind in AMOUNTS else "plain"

    def extend_changed(self, formula: Formula, place: int) -> Formula:
        offset = f" + {self.offset[place]:.6g}" if self.offset[place] else ""
        return replace(formula, template=f"log10(max({{x}}, {self.floor[place]:.6g}){offset})")

    def actions(self) -> list[str]:
        zeros = ", after adding half of the smallest positive value to those with zeros" * bool(
            self.offset.any()
        )
        return [f"amounts or skewed features ({len(self.columns):,} of them) were log-transformed{zeros}"]
