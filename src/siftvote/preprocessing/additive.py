"""The scale on which effects add up: which columns need a log to get there, and that log."""

from typing import NamedTuple

import numpy as np

from siftvote.core.memory import by_columns
from siftvote.data.table import Table
from siftvote.data.value_kinds import AMOUNTS, LOGS, filled, kind_of
from siftvote.preprocessing.profile import ColumnShapes, column_shapes


class LogPlan(NamedTuple):
    """The columns to log, and what keeps their zeros finite.

    Half of a column's least positive value is its `offset` if it has zeros, and else its `floor`, which
    stands for a zero in a new row.
    """

    columns: np.ndarray
    floor: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, shapes: ColumnShapes, measured: np.ndarray, kind: str) -> "LogPlan":
        """All amounts but 0/1 flags, no logs, and those plain columns that are skewed and never negative."""
        is_flag = (shapes.least_positive == 1) & (shapes.highest == 1) & (kind != "counts")
        is_amount = (shapes.lowest >= 0) & (shapes.highest > 0) & ~is_flag
        is_logged = is_amount if kind in AMOUNTS else shapes.call_for_log & (kind not in LOGS)
        columns = measured[is_logged[measured]]
        half, has_zeros = shapes.least_positive[columns] / 2, shapes.lowest[columns] == 0
        return cls(columns, half * ~has_zeros, half * has_zeros)


def plan_logs(table: Table, also: np.ndarray | bool = False) -> LogPlan:
    """`also` is true for the columns that count as skewed whatever their shape."""
    shapes = ColumnShapes(*by_columns(lambda some: np.array(column_shapes(filled(some))), table.values))
    shapes.skewness[also] = np.inf
    return LogPlan.of(shapes, np.flatnonzero(table.schema.is_measured), kind_of(table))


def logs_of(values: np.ndarray, floor: np.ndarray | float, offset: np.ndarray | float) -> np.ndarray:
    """The natural log of max(values, floor) + offset, as a new array. Blanks stay blank."""
    raised = np.maximum(values, floor)
    if np.any(offset):
        raised += offset
    return np.log(raised, out=raised)
