import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris, make_blobs
from sklearn.ensemble import AdaBoostClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from support import mixed_table, reloaded

import siftvote as sv
from siftvote.ensembles import boosting_loop as loop

CODES = np.arange(10) % 2
both_boosters = pytest.mark.parametrize("booster", [sv.AdaBoostM1, sv.MultiBoost])


def scripted(*wrong_rows):
    """A `fit_round` whose members get these rows wrong, and the weights that it was given."""
    seen = []

    def fit_round(weights):
        if len(seen) == len(wrong_rows):
            return None
        seen.append(weights)
        return len(seen), CODES ^ np.isin(np.arange(10), wrong_rows[len(seen) - 1])

    return fit_round, seen


@given(
    st.lists(st.floats(1, 2), min_size=10, max_size=10), st.sets(st.integers(0, 9), min_size=1, max_size=3)
)
def test_a_round_moves_half_the_weight_to_its_errors(weights, wrong):
    fit_round, seen = scripted(list(wrong), list(wrong))
    committee = loop.boost(fit_round, CODES, np.array(weights), 5)
    assert seen[1].sum() == pytest.approx(sum(weights))
    assert seen[1][list(wrong)].sum() == pytest.approx(sum(weights) / 2)
    assert (committee.members, committee.stop_reason) == ([1], loop.TOO_WEAK)


@pytest.mark.parametrize(
    ("rounds", "options", "members", "reason"),
    [
        ([[0], [1], [2], [3]], {}, [1, 2, 3], loop.ALL_ROUNDS),
        ([[0], [], [2]], {}, [1, 2], loop.PERFECT),
        ([range(6), [0]], {}, [1], loop.TOO_WEAK),
        ([range(6), [0]], {"retry": lambda: True}, [2], loop.EXHAUSTED),
        ([range(8), range(6), range(7)], {"retry": lambda: True}, [2], loop.EXHAUSTED),
        ([[0], [1]], {"retry": lambda: True, "accept": lambda codes: codes[0] == 0}, [2], loop.EXHAUSTED),
        ([[], [], []], {"restart": lambda: np.ones(10)}, [1, 2, 3], loop.ALL_ROUNDS),
    ],
)
def test_which_rounds_are_kept(rounds, options, members, reason):
    committee = loop.boost(scripted(*rounds)[0], CODES, np.ones(10), 3, **options)
    assert (committee.members, committee.stop_reason) == (members, reason)
    assert np.isfinite(committee.votes).all() and (committee.votes > 0).all()


def test_samme_matches_scikit_learn():
    X, y = make_blobs(200, 5, centers=4, cluster_std=5, random_state=0)
    stump = DecisionTreeClassifier(max_depth=1)
    ours = sv.AdaBoostM1(stump, 6, algorithm="samme", random_state=0).fit(X, y)
    peer = AdaBoostClassifier(stump, n_estimators=6, random_state=0).fit(X, y)
    np.testing.assert_allclose(ours.estimator_weights_, peer.estimator_weights_)
    np.testing.assert_array_equal(ours.predict(X), peer.predict(X))


def test_multiboost_leaves_adaboost_after_its_first_subcommittee():
    X, y = load_iris(return_X_y=True)
    plain, multi = (
        booster(sv.NaiveBayes(), random_state=0).fit(X, y) for booster in (sv.AdaBoostM1, sv.MultiBoost)
    )
    assert (plain.estimator_weights_ == multi.estimator_weights_).tolist() == [True] * 4 + [False] * 6


def test_multiboost_gives_up_on_a_hopeless_learner():
    model = sv.MultiBoost(sv.C45(), random_state=0).fit(np.zeros((200, 1)), np.arange(200) % 10)
    assert (model.n_rounds_, model.stop_reason_) == (1, loop.TOO_WEAK)


@both_boosters
def test_mislabelled_rows_are_the_first_suspects(booster):
    X, y = make_blobs(300, centers=[[0, 0], [4, 4]], random_state=0)
    y[:6] = 1 - y[:6]
    model = booster(sv.MLP(n_epochs=20), random_state=0).fit(X, y)
    assert set(model.suspect_rows_[:6]) == set(range(6))


def test_a_learner_without_weights_gets_a_resample_with_every_class():
    X, y = load_iris(return_X_y=True)
    model = sv.AdaBoostM1(KNeighborsClassifier(), random_state=0).fit(X[:101], y[:101])
    assert all(len(member.classes_) == 3 for member in model.estimators_)
    assert model.score(X[:100], y[:100]) == 1


@both_boosters
@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_probabilities_are_graded_and_reload(booster, voting, tmp_path):
    model = booster(sv.C45(), voting=voting, random_state=0).fit(*mixed_table(n_classes=3))
    X, y = mixed_table(n_classes=3, seed=1)
    probabilities = model.predict_proba(X)
    assert model.score(X, y) > 0.85
    assert (probabilities.max(axis=1) < 0.99).mean() > 0.05
    np.testing.assert_array_equal(reloaded(model, tmp_path).predict_proba(X), probabilities)


def test_a_lower_rate_moves_the_weights_less():
    fit_round, seen = scripted([0], [1])
    loop.boost(fit_round, CODES, np.ones(10), 2, learning_rate=0.5)
    np.testing.assert_allclose(seen[1], np.array([3] + [1] * 9) * 10 / 12)
