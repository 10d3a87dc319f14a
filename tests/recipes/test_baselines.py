import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_wine, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import QuantileTransformer, scale
from sklearn.tree import DecisionTreeClassifier
from support import mixed_table

import siftvote as sv
from siftvote.data.rows import as_rows
from siftvote.data.table import as_table
from siftvote.ensembles.forests import BoostedTrees, Forest
from siftvote.ensembles.forests.growth import RankedColumns, grow_trees
from siftvote.learners.linear import PLSDA, Logistic, ShrunkLDA
from siftvote.learners.svm.kernels import squared_distances
from siftvote.preprocessing.row_space import RowSpace
from siftvote.selection.univariate import TopColumns


def data(n_columns, n_classes):
    X, y = make_classification(90, n_columns, n_informative=5, n_classes=n_classes, random_state=0)
    return scale(X), y


@pytest.mark.parametrize("shape", [(10, 2), (10, 3), (300, 2), (300, 3)])
def test_linear_models_are_scikit_learns_also_in_the_row_space(shape):
    X, y = data(*shape)
    logistic = LogisticRegression(C=0.3, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(Logistic(0.3).fit(X, y).predict_proba(X), logistic.predict_proba(X), atol=5e-3)
    pls = PLSRegression(3, scale=False).fit(X, np.eye(shape[1])[y])
    np.testing.assert_allclose(PLSDA(3).fit(X, y).class_scores(X), pls.predict(X), atol=0.02)


def test_lda_with_next_to_no_shrinkage_is_scikit_learns():
    X, y = load_wine(return_X_y=True)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(ShrunkLDA(1e-9).fit(X, y).predict_proba(X), expected, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_exported_boosted_trees_predict_as_the_library(n_classes):
    X, y = data(10, n_classes)
    model = BoostedTrees(20, random_state=0)
    table, codes = model._learn(as_rows(X), y)
    rows = model._learn_rows(table)
    expected = model._booster(rows, codes, table.weights).predict(rows)
    np.testing.assert_allclose(model.fit(X, y).predict_proba(X)[:, -1], expected.reshape(len(X), -1)[:, -1])


def test_row_space_keeps_distances_to_training_rows():
    X, _ = data(300, 2)
    small = RowSpace().fit(X[:50]).transform_table(as_table(X)).values
    assert small.shape[1] == 51
    np.testing.assert_allclose(squared_distances(small, small[:50]), squared_distances(X, X[:50]), atol=1e-8)


def test_top_columns_follow_the_f_statistic():
    X, y = data(40, 3)
    np.testing.assert_array_equal(TopColumns(6).fit(X, y).chosen_, np.argsort(-f_classif(X, y)[0])[:6])


def test_ranks_agree_with_scikit_learn():
    X = np.random.default_rng(0).lognormal(size=(90, 3)).round(1)
    expected = QuantileTransformer(n_quantiles=41).fit(X[:41]).transform(X + 0.03)
    np.testing.assert_allclose(
        sv.Preparation(rank=True, scale="none").fit(X[:41]).transform(X + 0.03), expected
    )


@pytest.mark.parametrize("min_leaf", [1, 8])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_tree_with_all_rows_and_columns_makes_scikit_learns_splits(n_classes, min_leaf):
    X, y = (part[:60] for part in data(10, n_classes))  # Up to 64 rows, every cut is tried.
    rows, weights = X.astype(np.float32), np.random.default_rng(0).uniform(0.5, 2, (1, 60))
    setting, rng = (10, min_leaf, False), np.random.default_rng(0)
    tree, gains = grow_trees(RankedColumns.of(rows), y, n_classes, weights, setting, rng)
    peer = DecisionTreeClassifier(min_samples_leaf=min_leaf, random_state=0).fit(rows, y, weights[0])
    np.testing.assert_allclose(tree.totals(rows), peer.predict_proba(rows))
    assert (tree.links[0, 0], tree.numbers[0]) == pytest.approx(
        (peer.tree_.feature[0], peer.tree_.threshold[0])
    )
    if min_leaf > 1:  # Smaller leaves have ties.
        np.testing.assert_allclose(gains / gains.sum(), peer.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("model", [Forest(60), Forest(60, extra=True), BoostedTrees(20)], ids=str)
def test_importances_are_by_input_column(model):
    X, y = mixed_table(300)
    shares = dict(zip(X, model.set_params(random_state=0).fit(X, y).feature_importances_, strict=True))
    assert sum(shares.values()) == pytest.approx(1)
    assert min(shares["signal"], shares["colour"]) > shares["noise"] >= shares["constant"] == 0


def test_a_forest_is_the_same_on_any_threads():
    X, y = make_classification(2000, 6, random_state=0)
    one, two = (Forest(40, n_jobs=n, random_state=0).fit(X, y).predict_proba(X) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_logistic_finds_a_signal_that_only_a_weak_penalty_lets_through():
    rng, y = np.random.default_rng(6), np.arange(1000) % 2
    X = (rng.normal(size=1000) + y)[:, None] + 0.3 * rng.normal(size=(1000, 20))
    X[:, 19] = X[:, 18] + 0.01 * (rng.normal(size=1000) + 3 * y)
    assert sv.recipe("logistic", random_state=0).fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.85
