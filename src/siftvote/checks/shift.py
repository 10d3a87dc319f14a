"""How a test set differs from the training rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc
from sklearn.base import BaseEstimator

from siftvote.checks.column_faults import column_faults, spread_sample
from siftvote.checks.columns import ColumnProfile
from siftvote.checks.familiarity import Familiarity
from siftvote.data.rows import Rows
from siftvote.data.table import as_table

# In a smaller test set a median is little more than one value, and often outside the range by chance.
_FEWEST_ROWS = 10


@dataclass(eq=False)
class Shift:
    """Which test rows are `unfamiliar`, and for a table each numeric column's move and any `faults`."""

    unfamiliar: np.ndarray
    columns: pd.DataFrame | None
    faults: list[str]

    @property
    def is_plain(self) -> bool:
        """Whether more rows are unfamiliar, or more medians out of range, than chance would explain."""
        n_rows, n_odd = len(self.unfamiliar), int(self.unfamiliar.sum())
        has_moved = self.columns is not None and self.columns["outside"].mean() > 0.01
        is_odd = n_odd > 0.15 * n_rows and bdtrc(n_odd - 1, n_rows, 0.05) < 0.01
        return bool(is_odd or (has_moved and n_rows >= _FEWEST_ROWS))

    @classmethod
    def of(
        cls, model: BaseEstimator, rows: Rows, familiarity: Familiarity, profile: ColumnProfile | None
    ) -> "Shift":
        unfamiliar = familiarity.strangeness(rows) > 1
        if profile is None:
            return cls(unfamiliar, None, [])
        columns = profile.shift(as_table(spread_sample(rows), profile.schema))
        return cls(unfamiliar, columns, column_faults(model, rows, profile, familiarity))
