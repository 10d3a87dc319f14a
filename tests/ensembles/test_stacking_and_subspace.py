import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import SelectKBest

import siftvote as sv
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import stream
from siftvote.ensembles.stacking import Stacking
from siftvote.learners.knn import KNN


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_stacking_predicts_as_the_library_does(load):
    X, y = load(return_X_y=True)
    ours = Stacking([sv.C45(), KNN()], sv.NaiveBayes(), random_state=0).fit(X, y)
    folds = Resampler(y).splits(5, stream(0))
    peer = StackingClassifier([("tree", sv.C45()), ("knn", KNN())], sv.NaiveBayes(), cv=folds).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X))


def test_groups_stop_the_meta_learner_from_trusting_a_memory():
    X = np.random.default_rng(0).normal(size=(100, 5)).repeat(3, axis=0)
    groups = np.arange(300) // 3
    stack = Stacking([KNN(1)], sv.C45(), random_state=0)
    assert stack.fit(X, groups % 2).predict_proba(X).max(axis=1).mean() > 0.9
    assert stack.fit(X, groups % 2, groups=groups).predict_proba(X).max(axis=1).mean() < 0.7


def test_stacking_takes_a_class_of_one_row_unless_a_fold_is_left_with_one_class():
    X, stack = np.arange(10.0)[:, None], Stacking([sv.NaiveBayes()], sv.NaiveBayes(), random_state=0)
    assert stack.fit(X, [0] * 5 + [1] * 4 + [2]).predict(X[:1]) == [0]
    with pytest.raises(sv.SiftvoteError, match="two subjects"):
        stack.fit(X, [0] * 9 + [1])


def test_subspace_members_differ_and_are_averaged():
    X, y = load_wine(return_X_y=True)
    model = sv.SubspaceEnsemble(sv.MLP(), SelectKBest(k=3), 6, vary={"n_hidden": [4, 8]}, random_state=0).fit(
        X, y
    )
    assert len({tuple(columns) for columns in model.subsets_}) > 1
    assert [len(member.hidden_bias_) for member in model.estimators_] == [4, 8] * 3
    assert model.selection_frequency_.sum() == pytest.approx(3)
    members = zip(model.estimators_, model.subsets_, strict=True)
    expected = np.mean([member.predict_proba(X[:, columns]) for member, columns in members], axis=0)
    np.testing.assert_allclose(model.predict_proba(X), expected)
