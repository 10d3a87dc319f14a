"""The flat workflow: its parts work together, and share their held-out answers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from support import command, reloaded

import siftvote as sv
from siftvote.core.notices import Notice, as_flags, setting, worded
from siftvote.core.options import COMMANDS, OPTIONS, options_among
from siftvote.data.roles import Roles
from siftvote.data.splitting import Splitter

QUICK = {"permutations": 0, "jobs": 1}


def clinic(n=120, n_plates=4, seed=0):
    rng, ill = np.random.default_rng(seed), np.arange(n) % 2
    values = np.exp(rng.normal(3, 0.5, (n, 20)) + 0.4 * ill[:, None] * (np.arange(20) < 4))
    table = pd.DataFrame(values).add_prefix("f").assign(age=rng.normal(50 + 6 * ill, 8))
    return table.assign(plate=np.arange(n) * n_plates // n, state=np.where(ill, "ill", "well"))


def test_a_study_with_every_part_is_one_flat_list_and_shares_its_inner_fits(monkeypatch, tmp_path):
    fits, fit = [], sv.PLSDA._fit
    monkeypatch.setattr(sv.PLSDA, "_fit", lambda *given: (fits.append(1), fit(*given))[1])
    study = sv.Study(table := clinic(200, 10), "state", covariates="age", positive="ill")
    options = {"select": "anova", "max_features": 6, "log": True, "specificity": 0.8, "adjust": "centre"}
    model = study.fit("pls-da", **options, **QUICK).model
    parts = [type(part).__name__ for part in [*model.before_, model.learner_, *model.after_]]
    assert parts == ["BatchStep", "Preparation", "TopColumns", "PLSDA", "JoinedCovariates", "Rule"]
    assert len(fits) <= 113
    np.testing.assert_array_equal(
        reloaded(model, tmp_path).predict(table), sv.predict(model, table)["predicted"]
    )


@pytest.mark.parametrize("recipe", ["logistic", "lasso"])
def test_a_covariate_stays_in_the_equation_after_a_selector(recipe):
    study = sv.Study(clinic().drop(columns="plate"), "state", covariates="age", positive="ill")
    runs = [
        study.fit(recipe, folds=2, **more, **QUICK) for more in ({}, {"select": "anova", "max_features": 4})
    ]
    plain, selected = (run.tables["equation"].set_index("feature").loc["age", "odds_ratio"] for run in runs)
    assert selected == pytest.approx(plain, rel=0.05)
    assert selected > 1.03
    assert runs[1].summary["equation_stands_alone"]


@pytest.mark.parametrize("recipe", ["svm-ensemble", "logistic", "chaid"])
def test_an_ordered_target_keeps_its_order_and_gets_a_weighted_kappa(recipe):
    rng, order = np.random.default_rng(0), ["mild", "bad", "grave"]
    stage = np.arange(90) % 3
    table = pd.DataFrame(rng.normal(stage[:, None], 1, (90, 4))).add_prefix("f")
    sheet = pd.DataFrame({"id": [f"s{row}" for row in range(90)], "stage": np.array(order)[stage]})
    study = sv.Study(table.assign(id=sheet["id"]), "stage", labels=sheet, ordinal="stage=mild<bad<grave")
    run = study.fit(recipe, **{"members": 6} if recipe == "svm-ensemble" else {}, **QUICK)
    assert (run.summary["outcome"], run.summary["classes"]) == ("ordered", order)
    assert list(run.summary["class_counts"]) == run.tables["per_class"]["class"].tolist() == order
    calls, new = run.tables["held_out_predictions"], sv.predict(run.model, table)
    assert list(new.filter(regex="^p_")) == [f"p_{name}" for name in order]
    assert (new["predicted"] == new.filter(regex="^p_").idxmax(axis=1).str[2:]).all()
    expected = cohen_kappa_score(calls["true"], calls["predicted"], labels=order, weights="quadratic")
    assert run.summary["weighted_kappa"] == pytest.approx(expected)
    assert expected > 0.5


def test_tuning_folds_hold_out_whole_batches_unless_a_class_would_go():
    codes, batch, rng = np.arange(60) % 2, np.arange(60) // 20, np.random.default_rng(0)
    folds = Splitter(codes, Roles(batch=batch)).folds(5, rng)
    assert len(set(zip(folds, batch, strict=True))) == 3
    codes[:4] = 2
    assert Splitter(codes, Roles(batch=batch)).folds(5, rng).max() == 4


def test_a_blank_row_gets_the_training_shares_and_a_blank_covariate_is_refused():
    table = clinic().drop(columns=["plate", "age"])[
        lambda rows: (rows["state"] == "well") | (rows.index < 60)
    ]
    model = sv.Study(table, "state").fit(members=6, **QUICK).model
    assert model.predict_proba(table[:1].drop(columns="state") * np.nan)[0, 0] == pytest.approx(
        1 / 3, abs=0.01
    )
    with pytest.raises(sv.SiftvoteError, match="'age' is blank in every row"):
        sv.Study(table.assign(age=np.nan), "state", covariates="age").fit("logistic")


def test_a_frames_index_survives_the_quality_controls():
    rng, kind = np.random.default_rng(0), np.array(["QC", "well", "ill", "well", "ill"] * 12)
    logs = rng.normal(size=(60, 8)) * np.where(kind == "QC", 0.03, 0.3)[:, None] + (kind == "ill")[:, None]
    table = (
        pd.DataFrame(np.exp(8 + logs), np.arange(60)[::-1]).add_prefix("f").assign(kind=kind, run=range(60))
    )
    model = sv.Study(table, "kind", qc="QC", order="run").fit("logistic", folds=2, **QUICK).model
    table["call"] = sv.predict(model, table)["predicted"]
    assert table["call"].fillna("QC").tolist() == kind.tolist()


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("compare", {"prevalence": 0.1}, "changes no call"),
        ("permute", {"specificity": 0.9}, "has no part"),
        ("evaluate", {"dialect": "postgres"}, "for a tree's SQL"),
        ("evaluate", {"cost": "ill:ill=2"}, "rightly has a cost"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(method, options, message):
    with pytest.raises(sv.SiftvoteError, match=message):
        getattr(sv.Study(clinic(), "state", positive="ill"), method)(**options)


def test_the_metric_leads_and_every_warning_reaches_the_summary():
    run = sv.Study(clinic(), "state").evaluate("logistic", metric="auc", sensitivity=0.8, jobs=1)
    assert run.answer[0].startswith("Held-out AUC")
    assert any("--positive names another" in line for line in run.summary["warnings"])
    assert any("`positive` names another" in line for line in run.cautions)
    assert [{"positive": ...}] in [notice.answers for notice in run.notices]


@pytest.mark.parametrize("name", ["Raw", "it's `here`, x=1", 'a "b" \\', "5"])
def test_a_notice_carries_any_value_to_each_front_end(name):
    text = f"Set {setting(sheet=name, paired=True)}, not `fit`."
    assert Notice(text).answers == [{"sheet": name, "paired": True}]
    assert name in worded(text, as_flags)
    assert worded(text, as_flags).endswith(" --paired, not `fit`.")


def test_every_declared_option_is_a_flag_of_some_command():
    taken = {name for groups in COMMANDS.values() for name in options_among(*groups)}
    assert taken == OPTIONS.keys()
    assert "--max-rsd" in command("fit", "--help").out


def test_a_killed_runs_draft_goes_with_the_next_run(tmp_path):
    (tmp_path / ".draft-0123abcd").mkdir()
    sv.Study(clinic(), "state").evaluate("chaid", out=tmp_path)
    assert not list(tmp_path.glob(".draft-*"))
