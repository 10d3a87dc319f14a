"""What every selector of columns has in common."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from siftvote.core.labels import check_weights, encode_labels, require_two_classes
from siftvote.data.table import Table
from siftvote.estimators.base import TableEstimator


class TableSelector(SelectorMixin, TableEstimator):
    """A supervised selector. A subclass's `fit` calls `_learn`, then sets `chosen_`.

    `chosen_` holds the positions of the chosen columns, best first. `transform` keeps the table's own order.
    """

    chosen_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _learn(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Table, np.ndarray, np.ndarray]:
        """Check the training data, and return the table, class codes and row weights."""
        table = self._learn_table(X)
        classes, codes = encode_labels(y, len(table))
        require_two_classes(classes)
        return table, codes, check_weights(sample_weight, len(table))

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

    def transform_table(self, table: Table) -> Table:
        return table.select(np.flatnonzero(self.get_support()))

    def transform(self, X: Any) -> Any:
        """The chosen columns. A DataFrame keeps its index, dtypes and blanks."""
        table = self._read_table(X)
        if isinstance(X, pd.DataFrame):
            return self.schema_.align(X).iloc[:, self.support_]
        chosen = self.transform_table(table)
        return chosen.for_library() if isinstance(X, Table) or self.schema_.levels else chosen.values
