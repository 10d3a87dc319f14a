"""What MLP, C45, NaiveBayes, KNN and LinearSVM all promise, then the smaller ones each."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale
from support import mixed_table, reloaded

import siftvote as sv
from siftvote.learners.knn import KNN
from siftvote.learners.linear_svm import LinearSVM

every_learner = pytest.mark.parametrize(
    "learner", [sv.MLP(random_state=0), sv.C45(), sv.NaiveBayes(), KNN(), LinearSVM()], ids=repr
)


@every_learner
@pytest.mark.parametrize("n_classes", [2, 3])
def test_learns_a_raw_table_and_reloads(learner, n_classes, tmp_path):
    model = clone(learner).fit(*mixed_table(n_classes=n_classes))
    X, y = mixed_table(n_classes=n_classes, seed=1)
    X.loc[0, "colour"] = "never seen"
    X.loc[1] = np.nan
    probabilities = model.predict_proba(X)
    assert model.score(X, y) > 0.8
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.min() > 0
    np.testing.assert_array_equal(reloaded(model, tmp_path).predict_proba(X), probabilities)


@every_learner
def test_rows_without_weight_and_the_scale_of_shares_change_nothing(learner):
    X, y = mixed_table()
    weights = (np.arange(120) < 80) / 128
    weighted = clone(learner).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(weighted.predict_proba(X), clone(learner).fit(X[:80], y[:80]).predict_proba(X))


@every_learner
def test_weights_decide_between_equal_rows(learner):
    X, y = np.zeros((4, 1)), ["a", "a", "a", "b"]
    assert clone(learner).fit(X, y, sample_weight=[1, 1, 1, 30]).predict(X[:1]) == ["b"]


def test_naive_bayes_on_categories_matches_scikit_learn():
    codes = np.random.default_rng(0).integers(3, size=(90, 4))
    y, weights = np.arange(90) % 3, np.arange(90) // 3 + 1.0
    X = pd.DataFrame(codes).astype("category")
    peer = CategoricalNB(fit_prior=False).fit(codes, y, sample_weight=weights)
    np.testing.assert_allclose(
        sv.NaiveBayes().fit(X, y, sample_weight=weights).predict_proba(X), peer.predict_proba(codes)
    )


def test_naive_bayes_on_finely_measured_numbers_is_gaussian():
    y = np.arange(4000) % 2
    X = np.random.default_rng(0).normal(y[:, None], size=(4000, 3))
    expected = GaussianNB().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(sv.NaiveBayes().fit(X, y).predict_proba(X), expected, atol=0.005)


@pytest.mark.parametrize("pair", [(3, 5), (0.3, 0.5), (-1, 1), (1e-12, 2e-12)])
def test_naive_bayes_keeps_two_values_apart(pair):
    X, y = np.tile(pair, 10)[:, None], np.arange(20) % 2
    assert sv.NaiveBayes().fit(X, y).score(X, y) == 1


def test_naive_bayes_columns_add_up_to_the_model_on_any_subset():
    X, y = mixed_table(n_classes=3)
    model = sv.NaiveBayes().fit(X, y)
    summed = model.column_log_likelihoods(X)[[0, 2, 5]].sum(axis=0) + model.class_log_prior_
    subset = X.iloc[:, [0, 2, 5]]
    np.testing.assert_allclose(softmax(summed, axis=1), sv.NaiveBayes().fit(subset, y).predict_proba(subset))


def test_knn_matches_scikit_learn():
    X, y = load_wine(return_X_y=True)
    expected = KNeighborsClassifier().fit(minmax_scale(X), y).predict(minmax_scale(X))
    np.testing.assert_array_equal(KNN().fit(X, y).predict(X), expected)


def test_a_linear_svm_counts_weights_as_repeats():
    X, y = (part[::10] for part in load_iris(return_X_y=True))
    repeated, weighted = (
        sv.LinearSVM().fit(X.repeat(5, 0), y.repeat(5)),
        sv.LinearSVM().fit(X, y, sample_weight=np.full(15, 5)),
    )
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-3)
