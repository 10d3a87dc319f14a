import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_blobs, make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import mixed_table, reloaded

import siftvote as sv
from siftvote.data.rows import as_rows
from siftvote.ensembles.adaboost_svm import rounds as adaboost_svm_rounds
from siftvote.ensembles.adaboost_svm import tuning as adaboost_svm_tuning


def test_within_a_point_of_a_tuned_svm_on_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    grid = {"svc__C": [1, 10, 100], "svc__gamma": [0.003, 0.01, 0.03]}
    tuned = cross_val_score(GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=3), X, y).mean()
    for diverse in (False, True):
        assert cross_val_score(sv.AdaBoostSVM(diverse=diverse, random_state=0), X, y).mean() > tuned - 0.01


def test_the_first_member_is_an_ordinary_svm():
    X, y = make_moons(200, noise=0.3, random_state=0)
    model = sv.AdaBoostSVM(1, C=3, scale="none", random_state=0).fit(X, y)
    assert np.mean(model.predict(X) == SVC(C=3, gamma=model.gammas_[0]).fit(X, y).predict(X)) > 0.99


def test_boosting_lifts_weak_svms_and_narrows_the_kernel():
    X = np.random.default_rng(0).random((800, 2))
    y = (3 * X).astype(int).sum(axis=1) % 2
    one, many = (
        sv.AdaBoostSVM(n_rounds, C=1, early_stopping=False, random_state=0).fit(X[:400], y[:400])
        for n_rounds in (1, 60)
    )
    assert many.score(X[400:], y[400:]) > one.score(X[400:], y[400:]) + 0.2
    assert (np.diff(many.gammas_) >= 0).all()
    assert many.gammas_[-1] > many.gammas_[0]
    assert (many.estimator_errors_ < 0.5).all()


def test_diverse_members_disagree_with_the_committee():
    X, y = make_moons(300, noise=0.35, random_state=0)
    rounds = adaboost_svm_rounds.Rounds(X - X.mean(axis=0), y, np.ones(300), 2, "hinge")

    def keeps_the_rule(committee):
        ballots = 2 * np.array([member.predict(rounds.distances) for member in committee.members]) - 1
        so_far = np.sign(np.cumsum(committee.votes[:, None] * ballots, axis=0))
        dissent = (ballots[1:] != so_far[:-1]).mean(axis=1)
        return len(dissent) > 1 and (dissent >= 0.7 * np.maximum.accumulate(dissent)).all()

    assert keeps_the_rule(rounds.boost(1.0, 0, 25, diversity=0.7))
    assert not keeps_the_rule(rounds.boost(1.0, 0, 25, diversity=0))


def test_a_least_squares_member_is_kernel_ridge_regression():
    X, y = make_blobs(90, centers=3, cluster_std=4, random_state=0)
    weights = np.random.default_rng(0).uniform(0.5, 2, 90)
    rounds = adaboost_svm_rounds.Rounds(X, y, weights, 3, "squared")
    committee = rounds.boost(7.0, 2, 1, diversity=0)
    similarities = rbf_kernel(X, gamma=rounds.gammas[2]) + 1
    peer = KernelRidge(1 / 7, kernel="precomputed").fit(similarities, np.eye(3)[y], rounds.weights)
    outputs, margins = committee.members[0].tally(rounds.distances)
    assert np.allclose(outputs, peer.predict(similarities))
    assert np.array_equal(margins > 0, np.eye(3)[outputs.argmax(axis=1)])
    assert committee.errors[0] == pytest.approx(np.average(outputs.argmax(axis=1) != y, weights=weights))
    with pytest.raises(sv.SiftvoteError, match="at most 3,000 rows"):
        sv.AdaBoostSVM(loss="squared").fit(np.ones((3001, 1)), np.arange(3001) % 2)


def test_40_classes_and_a_first_round_with_no_error():
    X, y = make_blobs(480, n_features=30, centers=40, random_state=0, shuffle=False)
    model = sv.AdaBoostSVM(random_state=0).fit(X[::2], y[::2])
    assert model.estimator_errors_.tolist() == [0]
    assert np.isfinite(model.estimator_weights_).all()
    assert model.predict_proba(X[1::2])[np.arange(240), y[1::2]].min() > 0.8


def test_rows_give_the_same_model_as_shared_distances(monkeypatch):
    X, y = make_moons(150, noise=0.3, random_state=0)
    model = sv.AdaBoostSVM(3, C=10, early_stopping=False, random_state=0)
    shared = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(adaboost_svm_rounds, "worth_a_base", lambda n_rows: False)
    assert np.allclose(model.fit(X, y).predict_proba(X), shared, atol=0.02)


def test_repeated_measurements_do_not_make_it_sure():
    rng = np.random.default_rng(0)
    subjects = np.arange(240) // 4
    X = rng.normal(size=(60, 20))[subjects] + 0.01 * rng.normal(size=(240, 20))
    model = sv.AdaBoostSVM(random_state=0)
    assert model.fit(X, subjects % 2, groups=subjects).sharpness_ < model.fit(X, subjects % 2).sharpness_ / 2


def test_tuning_takes_a_bounded_sample_and_keeps_subjects_apart():
    subjects = np.arange(9000) // 3
    splits = adaboost_svm_tuning.tuning_splits(as_rows(np.ones((9000, 1)), groups=subjects), subjects % 2, 0)
    assert len(splits) == 3
    for training, held_out in splits:
        assert 1000 < len(training) + len(held_out) <= adaboost_svm_tuning.MAX_TUNING_ROWS
        assert not set(subjects[training]) & set(subjects[held_out])


@pytest.mark.parametrize("X", [np.eye(2), np.ones((6, 2))])
def test_too_little_to_tune_on(X):
    probabilities = sv.AdaBoostSVM().fit(X, np.arange(len(X)) % 2).predict_proba(X)
    assert np.allclose(probabilities.sum(axis=1), 1)


def test_a_raw_table_threads_and_saving(tmp_path):
    X, y = mixed_table(n_classes=3)
    one, two = (sv.AdaBoostSVM(n_jobs=n_jobs, random_state=0).fit(X, y) for n_jobs in (1, 2))
    assert np.array_equal(reloaded(one, tmp_path).predict_proba(X), two.predict_proba(X))
    assert one.score(*mixed_table(n_classes=3, seed=1)) > 0.85
