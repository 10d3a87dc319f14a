"""Gradient-boosted trees from LightGBM."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from siftvote.core.labels import ClassWeight, with_class_weights
from siftvote.core.parallel import check_stop
from siftvote.core.seeds import Seed, root_seed
from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.ensembles.forests.base import TreeModel
from siftvote.estimators.base import TableClassifier, WithoutGroups
from siftvote.learners.tree_arrays import TreeArrays

if TYPE_CHECKING:
    from lightgbm import Booster


@storable
class BoostedTrees(WithoutGroups, TableClassifier, TreeModel):
    """LightGBM's gradient-boosted trees, on one thread, with rows and columns sampled.

    Parameters
    ----------
    n_rounds : int, default=150
        The number of trees; with more than two classes, the number for each class.
    n_leaves : int, default=15
        The most leaves in a tree.
    learning_rate : float, default=0.05
        The share of each tree's step that is taken.
    class_weight : "balanced" or dict, optional
        How much the rows of each class count.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the fall in training loss.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> BoostedTrees(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        n_rounds: int = 150,
        n_leaves: int = 15,
        learning_rate: float = 0.05,
        *,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
    ) -> None:
        self.n_rounds = n_rounds
        self.n_leaves = n_leaves
        self.learning_rate = learning_rate
        self.class_weight = class_weight
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        rows = self._learn_rows(table)
        weights = with_class_weights(table.weights, self.class_weight, self.classes_, codes)
        booster = self._booster(rows, codes, weights)
        self.trees_ = TreeArrays.from_lightgbm(booster.model_to_string(), len(self.classes_))
        self._keep_importances(booster.feature_importance("gain"))

    def _booster(self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> "Booster":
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

    def class_scores(self, X: Data) -> np.ndarray:
        """Log-probabilities up to a constant per row."""
        return self._totals(X)

    def predict_proba(self, X: Data) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        return softmax(self._totals(X), axis=1)

    def describe(self) -> str:
        return (
            f"gradient-boosted trees (LightGBM; {self.n_rounds:,} rounds, up to {self.n_leaves} leaves each)"
        )
