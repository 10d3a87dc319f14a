"""Random forests from scikit-learn and boosted trees from LightGBM, kept as plain arrays."""

from typing import Any

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import squared_errors
from siftvote.core.errors import check_count
from siftvote.core.labels import with_class_weights
from siftvote.core.parallel import check_stop, parallel_map
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import root_seed, stream
from siftvote.core.storable import storable
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier, WithoutGroups
from siftvote.learners.tree_arrays import TreeArrays, as_tree_input
from siftvote.preprocessing.preparation import Preparation

TUNING_TREES = 30
MAX_TUNING_ROWS = 3000
MAX_ROWS_PER_TREE = 50_000
_BATCH = 10


class _TreeModel(TableClassifier):
    class_weight: Any
    trees_: TreeArrays
    preparation_: Preparation

    def _learn_rows(self, table: Table, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # Trees compare in single precision, where an offset or one huge code would merge ordinary values.
        self.preparation_ = Preparation(scale="robust").fit_table(table)
        weights = with_class_weights(table.weights, self.class_weight, self.classes_, codes)
        return as_tree_input(self.preparation_.transform_table(table).values), codes, weights

    def _totals(self, X: Any) -> np.ndarray:
        table = self._read_table(X)
        return self.trees_.totals(self.preparation_.transform_table(table).values)


@storable
class Forest(_TreeModel):
    """A random forest, or with `extra` extremely randomised trees.

    With `max_features="tuned"`, the columns tried per split and the leaf size are chosen in three folds by
    Brier score. `setting_` holds the two. By default there are 500 trees, or 200 if tuning chose more
    columns: such trees are slower and more alike, so further ones add less.
    """

    setting_: tuple[Any, int]

    def __init__(
        self,
        n_trees: int | None = None,
        max_features: Any = "tuned",
        *,
        min_leaf: int = 1,
        extra: bool = False,
        class_weight: Any = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.n_trees = n_trees
        self.max_features = max_features
        self.min_leaf = min_leaf
        self.extra = extra
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        data, seed = self._learn_rows(table, codes), root_seed(self.random_state)
        self.setting_ = (self.max_features, check_count("min_leaf", self.min_leaf))
        n_trees = 500
        if self.max_features == "tuned":
            self.setting_ = self._tune(*data, table.roles.subject, seed)
            n_trees = 200 if self.setting_[0] ** 2 > data[0].shape[1] else n_trees
        n_trees = n_trees if self.n_trees is None else check_count("n_trees", self.n_trees)
        self.trees_ = self._grow(*data, self.setting_, n_trees, seed)

    def _grow(
        self,
        rows: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray,
        setting: tuple[Any, int],
        n_trees: int,
        seed: int,
    ) -> TreeArrays:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

        tree_class = ExtraTreeClassifier if self.extra else DecisionTreeClassifier
        chances, n_drawn = weights / weights.sum(), min(len(rows), MAX_ROWS_PER_TREE)

        def grow(first: int) -> list[Any]:
            rng = stream(seed, first)
            trees: list[Any] = []
            for _ in range(min(_BATCH, n_trees - first)):
                check_stop()
                # Drawing by weight, unlike weighing a plain draw, moves the votes of fully grown trees.
                drawn = (
                    weights
                    if self.extra and n_drawn == len(rows)
                    else rng.multinomial(n_drawn, chances).astype(float)
                )
                tree = tree_class(
                    max_features=setting[0], min_samples_leaf=setting[1], random_state=root_seed(rng)
                )
                with config_context(skip_parameter_validation=bool(trees)):
                    trees.append(tree.fit(rows, codes, drawn, check_input=False))
            return trees

        batches = parallel_map(grow, range(0, n_trees, _BATCH), n_jobs=self.n_jobs)
        return TreeArrays.from_scikit_learn([tree for batch in batches for tree in batch], len(self.classes_))

    def _tune(
        self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray, groups: Any, seed: int
    ) -> tuple[Any, int]:
        root = max(1, int(np.sqrt(rows.shape[1])))
        settings = [
            (root, self.min_leaf),
            (min(3 * root, rows.shape[1]), self.min_leaf),
            (root, 5 * self.min_leaf),
        ]
        used = Resampler(codes).thinned(MAX_TUNING_ROWS, stream(seed))
        resampler = Resampler(codes[used], None if groups is None else np.asarray(groups)[used])
        losses = np.zeros(len(settings))
        for train, test in resampler.splits(3, stream(seed)) if resampler.n_subjects > 1 else []:
            # Every row stays in, so that every class does; held-out rows weigh nothing.
            inside, test = weights[used] * np.isin(np.arange(len(used)), train), used[test]
            for k, setting in enumerate(settings if inside.any() else []):
                trees = self._grow(rows[used], codes[used], inside, setting, TUNING_TREES, seed)
                losses[k] += weights[test] @ squared_errors(
                    trees.totals(rows[test]) / TUNING_TREES, codes[test]
                )
        return settings[losses.argmin()]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._totals(X) / len(self.trees_.roots)

    def describe(self) -> str:
        return f"a random forest of {len(self.trees_.roots):,} trees"


@storable
class BoostedTrees(WithoutGroups, _TreeModel):
    """LightGBM's gradient-boosted trees, on one thread, with rows and columns sampled."""

    def __init__(
        self,
        n_rounds: int = 150,
        n_leaves: int = 15,
        learning_rate: float = 0.05,
        *,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_rounds = n_rounds
        self.n_leaves = n_leaves
        self.learning_rate = learning_rate
        self.class_weight = class_weight
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        self.trees_ = TreeArrays.from_lightgbm(
            self._booster(*self._learn_rows(table, codes)), len(self.classes_)
        )

    def _booster(self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> Any:
        import lightgbm

        n_classes = len(self.classes_)
        options = {
            "objective": "binary" if n_classes == 2 else "multiclass",
            "num_class": 1 if n_classes == 2 else n_classes,
            "num_leaves": self.n_leaves,
            "learning_rate": self.learning_rate,
            "min_data_in_leaf": int(np.clip(len(rows) // 30, 2, 20)),
            "feature_fraction_bynode": max(0.1, min(0.6, 3 / np.sqrt(rows.shape[1]))),
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "lambda_l2": 1.0,
            "max_bin": 63 if len(rows) < 2000 else 255,
            "seed": root_seed(self.random_state),
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,
            "verbosity": -1,
        }
        data = lightgbm.Dataset(rows, codes, weight=weights / weights.mean())
        return lightgbm.train(
            options, data, self.n_rounds, callbacks=[lambda _: check_stop()], keep_training_booster=True
        )

    def class_scores(self, X: Any) -> np.ndarray:
        """Log-probabilities up to a constant per row."""
        return self._totals(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self._totals(X), axis=1)

    def describe(self) -> str:
        return "gradient-boosted trees (LightGBM)"
