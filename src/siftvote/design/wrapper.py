"""What the wrappers of a design share."""

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.data.rows import Data, Rows
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.parts import Part


class Wrapper(TableClassifier):
    """A classifier around another, `estimator_`, which sees the rows as `inner_rows` leaves them."""

    estimator_: BaseEstimator | None

    def inner_rows(self, X: Data) -> Table:
        raise NotImplementedError

    def extra_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        inner = self.estimator_
        return inner.extra_columns(self.inner_rows(rows)) if isinstance(inner, Part) else {}
