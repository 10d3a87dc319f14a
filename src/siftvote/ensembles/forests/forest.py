"""The random forest."""

from numbers import Integral, Real
from typing import Literal, TypeAlias

import numpy as np

from siftvote.core.calibration import squared_errors
from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.labels import ClassWeight, with_class_weights
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.roles import Roles
from siftvote.data.rows import Data
from siftvote.data.splitting import Splitter
from siftvote.data.table import Table
from siftvote.ensembles.forests.base import TreeModel
from siftvote.ensembles.forests.growth import RankedColumns, grow_trees
from siftvote.estimators.base import TableClassifier
from siftvote.learners.tree_arrays import TreeArrays

TUNING_TREES = 30
MAX_TUNING_ROWS = 3000
MAX_ROWS_PER_TREE = 50_000
MaxFeatures: TypeAlias = Literal["tuned", "sqrt", "log2"] | int | float | None


def _columns_per_split(max_features: MaxFeatures, n_columns: int) -> int:
    by_name = {
        "tuned": np.sqrt(n_columns),
        "sqrt": np.sqrt(n_columns),
        "log2": np.log2(n_columns),
        None: n_columns,
    }
    if isinstance(max_features, Integral):
        return min(check_count("max_features", max_features), n_columns)
    if isinstance(max_features, Real) and 0 < max_features <= 1:
        return max(1, int(float(max_features) * n_columns))
    if isinstance(max_features, str | None) and max_features in by_name:
        return max(1, int(by_name[max_features]))
    raise SiftvoteError(
        f"max_features is 'tuned', 'sqrt', 'log2', a count or a share up to 1, not {max_features!r}."
    )


@storable
class Forest(TableClassifier, TreeModel):
    """A random forest, or extremely randomised trees.

    Parameters
    ----------
    n_trees : int, optional
        By default 500, or 200 if tuning chose more columns per split: such trees are slower and more
        alike, so further ones add less.
    max_features : "tuned", "sqrt", "log2", int, float or None, default="tuned"
        The columns tried per split: a rule, a count, a share or all. "tuned" compares the square root,
        three times that, and five times the leaf size, by the Brier score in three folds by subject.
    min_leaf : int, default=1
        The least number of distinct rows in a leaf.
    extra : bool, default=False
        Cut each tried column at random, and give every tree all rows.
    class_weight : "balanced" or dict, optional
        How much the rows of each class count. Rows are drawn in proportion to their weights.
    n_jobs : int, default=-1
        The number of threads; -1 is every core.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the fall in Gini impurity. It is a training figure, and favours columns with
        many values.
    setting_ : tuple of int
        The columns per split and the leaf size that were used.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> X.columns[Forest(random_state=0).fit(X, y).feature_importances_ > 0.3].tolist()
    ['petal length (cm)', 'petal width (cm)']
    """

    setting_: tuple[int, int]

    def __init__(
        self,
        n_trees: int | None = None,
        max_features: MaxFeatures = "tuned",
        *,
        min_leaf: int = 1,
        extra: bool = False,
        class_weight: ClassWeight = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_trees = n_trees
        self.max_features = max_features
        self.min_leaf = min_leaf
        self.extra = extra
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        rows = self._learn_rows(table)
        weights = with_class_weights(table.weights, self.class_weight, self.classes_, codes)
        columns, seed = RankedColumns.of(rows), root_seed(self.random_state)
        given = (_columns_per_split(self.max_features, rows.shape[1]), check_count("min_leaf", self.min_leaf))
        self.setting_ = given
        if self.max_features == "tuned":
            self.setting_ = self._tune(rows, columns, codes, weights, table.roles, seed)
        n_trees = 200 if self.setting_[0] > given[0] else 500
        n_trees = n_trees if self.n_trees is None else check_count("n_trees", self.n_trees)
        self.trees_, gains = self._grow(columns, codes, weights, self.setting_, n_trees, seed)
        self._keep_importances(gains)

    def _grow(
        self,
        columns: RankedColumns,
        codes: np.ndarray,
        weights: np.ndarray,
        setting: tuple[int, int],
        n_trees: int,
        seed: int,
    ) -> tuple[TreeArrays, np.ndarray]:
        chances, n_drawn = weights / weights.sum(), min(int(np.count_nonzero(weights)), MAX_ROWS_PER_TREE)
        batch = int(np.clip(30_000 // len(codes), 1, 50))

        def grow(first: int) -> tuple[TreeArrays, np.ndarray]:
            rng, size = stream(seed, first), min(batch, n_trees - first)
            if self.extra and n_drawn < MAX_ROWS_PER_TREE:
                draws = np.tile(chances * n_drawn, (size, 1))
            else:  # Drawing by weight, unlike weighing a plain draw, moves the votes of fully grown trees.
                draws = rng.multinomial(n_drawn, chances, size).astype(float)
            return grow_trees(columns, codes, len(self.classes_), draws, (*setting, bool(self.extra)), rng)

        trees, gains = zip(*parallel_map(grow, range(0, n_trees, batch), n_jobs=self.n_jobs), strict=True)
        return TreeArrays.joined(trees), np.sum(gains, axis=0)

    def _tune(
        self,
        rows: np.ndarray,
        columns: RankedColumns,
        codes: np.ndarray,
        weights: np.ndarray,
        roles: Roles,
        seed: int,
    ) -> tuple[int, int]:
        root, leaf = self.setting_
        settings = [(root, leaf), (min(3 * root, rows.shape[1]), leaf), (root, 5 * leaf)]
        used = Resampler(codes).thinned(MAX_TUNING_ROWS, stream(seed))
        splitter = Splitter(codes[used], roles.take(used))
        losses = np.zeros(len(settings))
        for train, test in splitter.tuning(3, stream(seed)) if splitter.resampler.n_subjects > 1 else []:
            train, test = used[train], used[test]
            training, held_out = (columns.take(train), codes[train], weights[train]), rows[test]
            for k, setting in enumerate(settings if weights[train].any() else []):
                votes = self._grow(*training, setting, TUNING_TREES, seed)[0].totals(held_out)
                losses[k] += weights[test] @ squared_errors(votes / TUNING_TREES, codes[test])
        return settings[losses.argmin()]

    def predict_proba(self, X: Data) -> np.ndarray:
        """Each row's share of the trees' votes for each of `classes_`."""
        return self._totals(X) / len(self.trees_.roots)

    def describe(self) -> str:
        n_trees = len(self.trees_.roots)
        trees = f"{n_trees:,} extremely randomised trees" if self.extra else count(n_trees, "tree")
        if self.max_features != "tuned":
            return f"a random forest of {trees}"
        return (
            f"a random forest of {trees}, with {count(self.setting_[0], 'feature')} tried per split and at "
            f"least {count(self.setting_[1], 'row')} per leaf, chosen by inner cross-validation"
        )
