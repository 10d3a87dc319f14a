"""How a test set differs from the training rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from siftvote.data.rows import Rows
from siftvote.data.table import as_table
from siftvote.decisions.column_faults import column_faults, spread_sample
from siftvote.decisions.columns import ColumnProfile
from siftvote.decisions.familiarity import Familiarity


@dataclass(eq=False)
class Shift:
    """Which test rows are `unfamiliar`, and for a table each numeric column's move and any `faults`."""

    unfamiliar: np.ndarray
    columns: pd.DataFrame | None
    faults: list[str]

    @classmethod
    def of(
        cls, model: BaseEstimator, rows: Rows, familiarity: Familiarity, profile: ColumnProfile | None
    ) -> "Shift":
        unfamiliar = familiarity.strangeness(rows) > 1
        if profile is None:
            return cls(unfamiliar, None, [])
        columns = profile.shift(as_table(spread_sample(rows), profile.schema))
        return cls(unfamiliar, columns, column_faults(model, rows, profile, familiarity))
