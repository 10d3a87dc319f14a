"""What every selector of columns has in common."""

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from siftvote.data.rows import Data, Rows, plain_values
from siftvote.data.table import Table
from siftvote.estimators.base import Supervised, TableTransformer


class TableSelector(SelectorMixin, Supervised, TableTransformer):
    """A supervised selector. A subclass's `_fit` sets `chosen_`.

    `chosen_` holds the positions of the chosen columns, best first. `transform` keeps the table's own order.
    """

    chosen_: np.ndarray

    @property
    def support_(self) -> np.ndarray:
        """True for each chosen column."""
        support = np.zeros(self.n_features_in_, dtype=bool)
        support[self.chosen_] = True
        return support

    @property
    def order_(self) -> np.ndarray:
        """Every column that the selector can rank, best first. It begins with `chosen_`."""
        return self.chosen_

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def kept_columns(self) -> np.ndarray:
        return self.schema_.names[self.chosen_]

    def transform_table(self, table: Table) -> Table:
        return table.select(np.flatnonzero(self.get_support()))

    def transform(self, X: Data) -> np.ndarray | pd.DataFrame:
        """The chosen columns. A DataFrame keeps its index, dtypes and blanks."""
        X = X if isinstance(X, Rows) else plain_values(X)
        table = self._read_table(X)
        if isinstance(X, pd.DataFrame):
            frame = self.schema_.align(X).iloc[:, self.support_]
            has_other_names = not self.schema_.named and self.schema_.matches_by_name(X)
            return frame.set_axis(self.get_feature_names_out(), axis=1) if has_other_names else frame
        chosen = self.transform_table(table)
        return chosen.for_library() if isinstance(X, Table) or self.schema_.levels else chosen.values
