"""What forests and boosted trees share."""

import numpy as np

from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.estimators.base import Supervised
from siftvote.learners.tree_arrays import TreeArrays, as_tree_input
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.scaling import Scaling


class TreeModel(Supervised):
    trees_: TreeArrays
    preparation_: Preparation
    feature_importances_: np.ndarray

    def steps(self) -> list[object]:
        """Scaling is left out, since it changes no split."""
        return [step for step in self.preparation_.steps() if not isinstance(step, Scaling)]

    def _learn_rows(self, table: Table) -> np.ndarray:
        # Trees compare in single precision, where an offset or one huge code would merge ordinary values.
        self.preparation_ = Preparation(scale="robust").fit_table(table)
        return as_tree_input(self.preparation_.transform_table(table).values)

    def _keep_importances(self, gains: np.ndarray) -> None:
        """A nominal column gets the gains of all its indicators."""
        totals = np.bincount(self.preparation_.source_columns_, gains, self.n_features_in_)
        self.feature_importances_ = totals / (totals.sum() or 1)

    def _totals(self, X: Data) -> np.ndarray:
        table = self._read_table(X)
        return self.trees_.totals(self.preparation_.transform_table(table).values)
