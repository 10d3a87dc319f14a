"""The random forest of a number."""

import numpy as np

from siftvote.core.errors import check_count
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.ensembles.forests.base import TreeModel
from siftvote.ensembles.forests.growth import RankedColumns, grow_trees
from siftvote.estimators.base import TableRegressor
from siftvote.learners.tree_arrays import TreeArrays


@storable
class ForestRegressor(TableRegressor, TreeModel):
    """A random forest whose trees each draw whole subjects.

    Parameters
    ----------
    n_trees : int, default=300
    min_leaf : int, default=3
        The least number of distinct rows in a leaf.
    n_jobs, random_state : int, optional
        The number of threads, where -1 is every core, and the seed.

    Attributes
    ----------
    out_of_bag_ : ndarray of shape (n_samples,)
        Each training row's prediction by the trees that did not draw it.

    Examples
    --------
    >>> ForestRegressor().fit([[0], [1]] * 20, [3, 7] * 20).predict([[1]]).round()
    array([7.])
    """

    range_: np.ndarray
    out_of_bag_: np.ndarray

    def __init__(
        self, n_trees: int = 300, *, min_leaf: int = 3, n_jobs: int | None = -1, random_state: Seed = None
    ) -> None:
        self.n_trees = n_trees
        self.min_leaf = min_leaf
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, table: Table, y: np.ndarray) -> None:
        rows, seed, weights = self._learn_rows(table), root_seed(self.random_state), table.weights
        # Each row stands in two classes, with shares that follow its number. Gini's index is then variance.
        self.range_ = y[weights > 0].mean() + np.array([-2, 2]) * (np.ptp(y[weights > 0]) or 1)
        shares = np.interp(y, self.range_, [0, 1])
        columns, codes = RankedColumns.of(rows).take(np.tile(np.arange(len(y)), 2)), np.repeat([0, 1], len(y))
        n_tried = int(np.clip(rows.shape[1] / 3, 1, 5 * rows.shape[1] ** 0.5))
        setting, used = (n_tried, 2 * check_count("min_leaf", self.min_leaf), False), np.flatnonzero(weights)
        resampler = Resampler(np.zeros(len(y)), table.roles.unit)

        def grow(number: int) -> tuple[TreeArrays, np.ndarray, np.ndarray]:
            rng, drawn, answers = stream(seed, number), np.zeros(len(y)), np.full(len(y), np.nan)
            drawn[used] = resampler.bootstraps(1, rng, used)[0] * weights[used]
            tree, gains = grow_trees(
                columns, codes, 2, (drawn * [1 - shares, shares]).reshape(1, -1), setting, rng
            )
            answers[drawn == 0] = tree.totals(rows)[drawn == 0, 1]
            return tree, gains, answers

        numbers = range(check_count("n_trees", self.n_trees))
        trees, gains, answers = zip(*parallel_map(grow, numbers, n_jobs=self.n_jobs), strict=True)
        self.trees_, means = TreeArrays.joined(trees), np.ma.masked_invalid(answers).mean(axis=0).filled(0.5)
        self.out_of_bag_ = np.interp(means, [0, 1], self.range_)
        self._keep_importances(np.sum(gains, axis=0))

    def predict(self, X: Data) -> np.ndarray:
        """The mean of the trees' numbers for each row of `X`."""
        return np.interp(self._totals(X)[:, 1] / len(self.trees_.roots), [0, 1], self.range_)

    def describe(self) -> str:
        return f"a random forest of {count(len(self.trees_.roots), 'regression tree')}"
