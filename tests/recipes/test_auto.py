import json

import numpy as np
import pytest
from sklearn.datasets import make_classification
from support import command, mixed_table, reloaded, replicated_noise, write_table

import siftvote as sv
from siftvote.data.rows import as_rows
from siftvote.recipes.auto import budget, race
from siftvote.recipes.auto.blend import bagged_blend
from siftvote.recipes.auto.candidates import Candidate
from siftvote.recipes.auto.menu import LEARNERS, STEPS, Cost, Learner


@pytest.fixture(autouse=True)
def _one_repeat_and_no_clock(monkeypatch):
    monkeypatch.setattr(race, "MAX_REPEATS", 1)
    monkeypatch.setattr(budget, "SAFETY_SECONDS", 1e6)


def test_a_plan_repeats_the_model_exactly(tmp_path):
    X, y = mixed_table(n_classes=3)
    model = sv.recipe("auto", time_budget=0.5, random_state=0).fit(X, y)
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
    X -= X.min()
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
    monkeypatch.setitem(LEARNERS, "logistic 30", Learner(lambda *_: sv.Lasso(l1_ratio=7), Cost(1)))
    X, y = mixed_table()
    y[:3] = ["single", "pair", "pair"]
    board = sv.recipe("auto", time_budget=0.3).fit(X, y).leaderboard_.set_index("candidate")
    assert board.loc["log if skewed > soft clip > logistic 30", "outcome"].startswith("failed: l1_ratio")


def test_choosing_among_many_coin_flippers_earns_no_credit():
    rng, truth = np.random.default_rng(0), np.arange(100) % 2
    guesses = rng.dirichlet([1, 1], (60, 100))
    weights, corrected = bagged_blend(guesses, truth, np.ones(100), np.arange(100), rng)
    assert (np.tensordot(weights, guesses, 1).argmax(axis=1) == truth).mean() > 0.65  # Three standard errors.
    assert (corrected.argmax(axis=1) == truth).mean() < 0.58


def test_a_foreign_plan_is_refused():
    with pytest.raises(sv.SiftvoteError, match="not a plan"):
        sv.recipe("auto", plan=plan_of(([], "oracle"))).fit(*mixed_table())


def test_a_seed_gives_one_model_on_any_threads_even_when_work_is_short():
    X, y = mixed_table(300)
    one, two = (sv.Auto(time_budget=0.3, n_jobs=n, random_state=3).fit(X, y) for n in (1, 2))
    assert "beyond the budget" in set(one.leaderboard_["outcome"])
    assert one.plan_ == two.plan_
    assert not one.stopped_by_clock_
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))


def test_the_safety_stop_leaves_a_model_and_says_so(monkeypatch):
    monkeypatch.setattr(budget, "SAFETY_SECONDS", -1e6)
    X, y = mixed_table()
    run = sv.Study(X.assign(label=y), target="label").fit("auto", time_budget=5)
    assert len(run.model.plan_["members"]) == 1
    assert run.model.score(X, y) > 0.8
    assert any("the clock cut the search short" in caution for caution in run.cautions)


def test_every_candidate_takes_row_weights():
    X, y = mixed_table()
    model = sv.Auto(time_budget=1, random_state=0).fit(X, y, sample_weight=np.arange(len(y)) % 3)
    assert not model.leaderboard_["outcome"].str.startswith("failed").any()


def test_shared_steps_are_paid_for_once():
    work = budget.Work(100, 100, 50_000, 2)
    first, second = (Candidate(("standard", "row space"), name) for name in ("logistic 30", "lda 0.1"))
    stranger, alone = Candidate(("log if skewed", "row space"), "lda 0.1"), work.affordable([first], 0)[1]
    assert work.affordable([first, stranger, second], 1.1 * alone)[0] == [first, second]


def test_replicates_of_noise_earn_no_credit():
    X, y, subjects = replicated_noise(40, 30)
    assert sv.Auto(time_budget=0.3, random_state=0).fit(X, y, subjects).score_ < 0.7


def test_the_race_holds_out_whole_batches():
    rng, batch = np.random.default_rng(0), np.arange(240) // 12
    y = (rng.random(240) < np.where(batch % 2, 0.85, 0.15)).astype(int)
    X = rng.normal(size=(240, 20)) + 3 * rng.normal(size=(20, 20))[batch]  # The columns tell only the batch.
    model = sv.Auto(time_budget=0.3, random_state=0)
    by_batch = model.fit(as_rows(X).with_roles(batch=batch), y).score_
    assert by_batch < 0.65 < 0.75 < model.fit(X, y).score_


def test_the_command_writes_a_plan_that_it_can_follow(tmp_path):
    given = ["fit", write_table(tmp_path), "--target", "class", "--recipe", "auto", "--json", "--out"]
    raced = json.loads(command(*given, tmp_path / "a", "--time-budget", 0.3).out)
    followed = json.loads(
        command(*given, tmp_path / "b", "--plan", tmp_path / "a/plan.json", "--folds", 2).out
    )
    assert raced["plan"] == followed["plan"]
    assert "leaderboard.csv" in raced["files"]
    assert raced["balanced_accuracy"] > 0.8


def test_it_starts_from_the_default_and_more_budget_changes_nothing():
    X, y = mixed_table()
    enough, more = (sv.Auto(time_budget=seconds, random_state=0).fit(X, y) for seconds in (10, 1000))
    assert enough.plan_ == more.plan_
    assert enough.leaderboard_.set_index("candidate").loc["svm-ensemble", "weight"] >= 1 / 6


def test_the_default_stands_in_for_what_an_earlier_plan_names_and_auto_has_lost(caplog):
    X, y = mixed_table()
    plan = plan_of((["ranks"], "lda 0.1"), ([], "chaid"), (["standard"], "rbf svm -2 4"), ([], "extra trees"))
    model = sv.Auto(plan=plan).fit(X, y)
    assert "no longer has" in caplog.text
    assert model.leaderboard_[["candidate", "weight"]].to_numpy().tolist() == [
        ["svm-ensemble", 0.75],
        ["extra trees", 0.25],
    ]
    assert model.score(X, y) > 0.9
