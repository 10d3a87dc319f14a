import json

import numpy as np
import pytest
from sklearn.datasets import make_classification
from support import assert_contract, mixed_table, reloaded

import siftvote as sv
from siftvote.data.table import as_table
from siftvote.recipes.auto import race
from siftvote.recipes.auto.blend import bagged_blend
from siftvote.recipes.auto.candidates import LEARNERS, STEPS, Learner, candidates_for


@pytest.fixture(autouse=True)
def _one_repeat(monkeypatch):
    monkeypatch.setattr(race, "MAX_REPEATS", 1)


def test_a_plan_repeats_the_model_exactly(tmp_path):
    X, y = mixed_table(n_classes=3)
    model = sv.recipe("auto", time_budget=4, random_state=0).fit(X, y)
    again = sv.recipe("auto", plan=json.loads(json.dumps(model.plan_)), n_jobs=1).fit(X, y)
    np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(reloaded(model, tmp_path).predict_proba(X), model.predict_proba(X))
    assert model.score_ > 0.8
    assert model.leaderboard_["weight"].sum() == pytest.approx(1)
    assert model.leaderboard_["candidate"][0] in model.explain()


def plan_of(*candidates, metric="accuracy"):
    members = [
        {"steps": steps, "learner": learner, "weight": 1, "sharpness": 1, "shift": 0}
        for steps, learner in candidates
    ]
    return {"metric": metric, "seed": 0, "members": members}


def test_every_step_and_learner_fits_and_saves(tmp_path):
    X, y = make_classification(80, 30, class_sep=2, random_state=0)
    plan = plan_of(
        *((["standard"], name) for name in LEARNERS), *(([name, "standard"], "lda 0.1") for name in STEPS)
    )
    assert reloaded(sv.recipe("auto", plan=plan).fit(X, y), tmp_path).score(X, y) > 0.9


def test_a_tiny_budget_on_a_wide_table_still_learns():
    y = np.arange(160) % 2
    X = np.random.default_rng(0).normal(size=(160, 5000)) + 0.2 * y[:, None]
    assert sv.recipe("auto", time_budget=0.01).fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.9


def test_the_metric_moves_the_threshold():
    X, y = make_classification(2400, 5, weights=[0.92], class_sep=0.4, flip_y=0.05, random_state=0)
    plain, balanced = (
        sv.recipe("auto", metric=metric, time_budget=1, random_state=0)
        .fit(X[:400], y[:400])
        .predict(X[400:])
        .mean()
        for metric in ("accuracy", "balanced_accuracy")
    )
    assert balanced > plain + 0.05


def test_a_failing_candidate_is_reported_and_tiny_classes_work(monkeypatch):
    monkeypatch.setitem(LEARNERS, "logistic 30", Learner("logistic", lambda *_: sv.SVMEnsemble()))
    X, y = mixed_table()
    y[:3] = ["single", "pair", "pair"]
    board = sv.recipe("auto", time_budget=3).fit(X, y).leaderboard_.set_index("candidate")
    assert board.loc["standard > logistic 30", "outcome"].startswith("failed: The SVM ensemble needs 3 rows")


def test_choosing_among_many_coin_flippers_earns_no_credit():
    rng, truth = np.random.default_rng(0), np.arange(100) % 2
    guesses = rng.dirichlet([1, 1], (60, 100))
    weights, corrected = bagged_blend(guesses, truth, np.ones(100), np.arange(100), rng)
    assert (np.tensordot(weights, guesses, 1).argmax(axis=1) == truth).mean() > 0.65  # Three standard errors.
    assert (corrected.argmax(axis=1) == truth).mean() < 0.58


def test_a_foreign_plan_is_refused():
    with pytest.raises(sv.SiftvoteError, match="not a plan"):
        sv.recipe("auto", plan=plan_of(([], "oracle"))).fit(*mixed_table())


def test_contract():
    plan = plan_of((["standard"], "logistic 30"), ([], "naive bayes"))
    assert_contract(
        sv.recipe("auto", plan=plan),
        {"check_sample_weight_equivalence_on_dense_data": "scaling ignores weights"},
    )


def test_only_a_long_race_has_the_learners_that_are_slow_to_compile():
    table = as_table(mixed_table()[0])
    short, long = (set(candidates_for(table, is_long)) for is_long in (False, True))
    assert {candidate.learner for candidate in long - short} == {"chaid", "svm-ensemble"}
    model = sv.recipe("auto", time_budget=120, random_state=0).fit(
        *make_classification(40, 4, random_state=0)
    )
    assert model.leaderboard_.set_index("candidate").loc["chaid", "folds"] > 0
