import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from support import mixed_table

import siftvote as sv
from siftvote.recipes.comparison import holm


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.9])), [0.09, 0.04, 0.09, 0.9])


class Column(ClassifierMixin, BaseEstimator):
    """Predicts the class that one column holds."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, self.column]


def test_three_rows_are_no_evidence_however_they_fall_into_folds():
    y = np.arange(150) % 3
    for seed in range(5):
        worse = y.copy()
        worse[np.random.default_rng(seed).choice(150, 3, replace=False)] += 1
        X = np.column_stack([y, worse % 3])
        found = sv.compare([Column(0), Column(1)], X, y, cv=3, metric="accuracy", baselines=False)
        assert found.pairs["p_value"][0] == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("metric", ["auc", "kappa", "mcc", "accuracy"])
def test_a_perfect_model_beats_a_coin_though_each_fold_has_one_class(metric):
    groups = np.arange(200) // 20
    X = np.column_stack([groups % 2, np.random.default_rng(0).integers(2, size=200)])
    found = sv.compare([Column(0), Column(1)], X, groups % 2, groups, metric=metric, baselines=False)
    assert found.pairs["p_value"][0] < 0.03


def test_models_share_folds_and_a_failure_is_reported():
    X, y = mixed_table()
    y[:2] = "pair"
    found = sv.compare([sv.Lasso(l1_ratio=7), sv.NaiveBayes(), DummyClassifier()], X, y, cv=3)
    table = found.table.set_index("model")
    assert set(table.index) == {
        "Lasso",
        "NaiveBayes",
        "DummyClassifier",
        "logistic",
        "pls-da",
        "forest",
    }
    assert "l1_ratio" in table.loc["Lasso", "error"]
    assert table.loc["DummyClassifier", "p_value"] < 0.5 < table.loc[found.winner, "score"]
    assert table.loc["NaiveBayes", "score"] == sv.evaluate(sv.NaiveBayes(), X, y, cv=3).balanced_accuracy
    assert len(found.pairs) == 10


def test_the_winner_among_coin_flippers_is_corrected_to_chance():
    models = {seed: DummyClassifier(strategy="uniform", random_state=seed) for seed in range(30)}
    rng, picked, corrected = np.random.default_rng(0), [], []
    for _ in range(3):
        found = sv.compare(models, np.zeros((80, 1)), rng.permutation(80) % 2, cv=2, baselines=False)
        picked.append(found.table["score"][0])
        corrected.append(found.corrected_score)
    assert np.mean(picked) > 0.58
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.04)
