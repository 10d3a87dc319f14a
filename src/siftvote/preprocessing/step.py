"""What a step of `Preparation` is, and what it learns from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Self

import numpy as np

from siftvote.core.jit import kernel
from siftvote.core.memory import blocks, by_rows
from siftvote.data.table import Table
from siftvote.data.value_kinds import kind_of
from siftvote.estimators.parts import Part
from siftvote.preprocessing.formula import Formula

if TYPE_CHECKING:
    from siftvote.preprocessing.preparation import Preparation


def take_columns(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`columns` are ascending positions. All of them need no copy."""
    return values if len(columns) == values.shape[1] else values.take(columns, axis=1)


@kernel(boundscheck=True)
def _with_columns(values: np.ndarray, columns: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Several times quicker than NumPy, which assigns a column at a time."""
    changed = values.copy()
    for i in range(len(values)):
        for k in range(len(columns)):
            changed[i, columns[k]] = new[i, k]
    return changed


def with_columns(values: np.ndarray, columns: np.ndarray, new: np.ndarray) -> np.ndarray:
    if len(columns) == values.shape[1]:
        return new
    return _with_columns(np.ascontiguousarray(values), columns, np.ascontiguousarray(new))


def after_steps(steps: list["Step"], values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """A few rows at a time go through all the steps, so that no step copies the whole table."""
    if not steps:
        return values
    applied = partial(reduce, lambda rows, step: step.apply(rows), steps)
    if any(step.is_slow_to_start for step in steps) or (out is None and len(blocks(*values.shape)) == 1):
        return applied(values)
    return by_rows(applied, values, np.empty(values.shape) if out is None else out)


class Training:
    """The training rows of the numeric `columns`, after the steps so far. Nothing is copied until asked."""

    def __init__(self, table: Table, rows: np.ndarray | None, columns: np.ndarray, options: "Preparation"):
        self.table, self.columns, self.options = table, columns, options
        self.steps: list[Step] = []
        #: True for each column that may have a blank to fill; None if the steps will meet other tables.
        self.may_be_blank = None if rows is None else table.has_blanks[columns]
        #: The rows' classes or numbers, if they were given.
        self.target: np.ndarray | None = None
        #: The columns whose zeros stand for missing values.
        self.non_detects = columns[:0]
        self._values, self._rows, self._n_applied = take_columns(table.values, columns), rows, 0

    @property
    def values(self) -> np.ndarray:
        if self._rows is not None:
            self._values, self._rows = self._values[self._rows], None
        spare = None if self._values is self.table.values else self._values
        self._values = after_steps(self.steps[self._n_applied :], self._values, spare)
        self._n_applied = len(self.steps)
        return self._values

    @cached_property
    def given_kind(self) -> str:
        return kind_of(self.table)

    def kind(self) -> str | None:
        """What the measurements are after the steps so far; None if they are as given."""
        return next((kind for step in reversed(self.steps) if (kind := step.kind_after(self))), None)

    def uncopied(self) -> tuple[np.ndarray, np.ndarray | None]:
        """`values`, or else a larger array and the training rows' positions in it."""
        return (self.values, None) if self.steps else (self._values, self._rows)

    @property
    def measured(self) -> np.ndarray:
        """Positions of the measurements: not ranks of categories, dates or covariates."""
        return np.flatnonzero(self.table.schema.is_measured[self.columns])

    @property
    def names(self) -> np.ndarray:
        return self.table.schema.names[self.columns]


class Step(Part):
    """One job on the numeric columns. A subclass is a storable dataclass, listed in `preparation.STEPS`."""

    @property
    def is_slow_to_start(self) -> bool:
        """Whether a few rows cost nearly as much as many."""
        return False

    @classmethod
    def learn(cls, training: Training) -> Self | None:
        """The fitted step, or None if `training.options` or the data give it nothing to do."""
        raise NotImplementedError

    @classmethod
    def learn_each(cls, training: Training) -> Iterator[Self]:
        """That step, or several for a job that is done layer by layer."""
        if (step := cls.learn(training)) is not None:
            yield step

    def apply(self, values: np.ndarray) -> np.ndarray:
        """New values of the same shape. It never writes to `values`."""
        raise NotImplementedError

    def kind_after(self, training: Training) -> str | None:
        """What kind of values the step leaves; None if the kind that it was given."""
        return "plain"

    def extend(self, formula: Formula, column: int) -> Formula | None:
        """The formula of a column after this step; None if it has none in that column alone."""
        return None


@dataclass(eq=False)
class ColumnStep(Step):
    """A step that changes only `columns`."""

    columns: np.ndarray

    def change(self, values: np.ndarray) -> np.ndarray:
        """`apply`, for those columns alone."""
        raise NotImplementedError

    def apply(self, values: np.ndarray) -> np.ndarray:
        return with_columns(values, self.columns, self.change(take_columns(values, self.columns)))

    def extend(self, formula: Formula, column: int) -> Formula | None:
        place = int(np.searchsorted(self.columns, column))
        is_changed = place < len(self.columns) and self.columns[place] == column
        return self.extend_changed(formula, place) if is_changed else formula

    def extend_changed(self, formula: Formula, place: int) -> Formula | None:
        """`extend`, for the column at this place among `columns`."""
        return None
