"""Times to an event. The reference figures are from R's survival and glmnet 4.1, and scikit-survival 0.28."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import siftvote as sv
from siftvote.core.events import as_events, events_of
from siftvote.data.rows import Rows, as_rows
from siftvote.data.table import as_table
from siftvote.estimators.answers import Answers
from siftvote.learners.linear.hazards import CoxFamily
from siftvote.outcomes.survival.forecasts import concordance
from siftvote.outcomes.survival.outcome import Survival
from siftvote.validation.samples import Samples


def tied(n=120):
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.normal(size=(n, 5)) * [1, 2, 10, 1, 0.1] + 3).add_prefix("f")
    time = np.ceil(10 * rng.exponential(np.exp(-(X["f0"] - 3 - 0.05 * X["f2"]))))
    lost = np.ceil(rng.uniform(0, 30, n))
    return X, pd.DataFrame({"event": time <= lost, "time": np.minimum(time, lost)}), rng.uniform(0.5, 2, n)


def cohort(n, seed, signal=1.0, width=20):
    """A row's hazard is `exp(signal * (f0 - f1) + age) / 30`, and follow-up ends by 60."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, width))).add_prefix("f").assign(age=rng.normal(0, 0.5, n))
    time = rng.exponential(30 / np.exp(signal * (frame["f0"] - frame["f1"]) + frame["age"]))
    lost = rng.uniform(0, 100, n).clip(max=60)
    return frame.assign(died=1 * (time <= lost), months=np.minimum(time, lost))


X, Y, WEIGHTS = tied()
FREE = {"covariates": list(X)}


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (sv.Cox(**FREE), [0.91616205, -0.08206519, -0.04933317, 0.06261259, -2.38844259]),
        (sv.Cox(1e9, ties="breslow"), [0.83991830, -0.07936941, -0.04460715, 0.05696650, -2.16309213]),
        (sv.CoxLasso(0.05, ties="breslow"), [0.71330308, -0.04530762, -0.03555502, 0, -1.37496360]),
        (sv.CoxLasso(0.05, 0.3, ties="breslow"), [0.739765, -0.06589437, -0.03950211, 0.02419213, -1.82987]),
    ],
)
def test_coefficients_are_those_of_coxph_and_glmnet(model, expected):
    assert_allclose(model.fit(X, Y).coef_, expected, rtol=2e-4)


def test_batches_are_strata_and_weights_count():
    rows = as_rows(X, sample_weight=WEIGHTS).with_roles(batch=np.tile(["a", "b"], 60))
    expected = [0.95461039, -0.07833824, -0.05676646, 0.05907318, -2.25424922]
    assert_allclose(sv.Cox(**FREE).fit(rows, Y).coef_, expected, rtol=2e-4)


def test_wide_ridge_through_the_gram_matrix_is_the_elastic_nets():
    frame = cohort(40, 0, width=90)
    wide, y = frame.iloc[:, :-2], frame[["months", "died"]]
    assert_allclose(sv.Cox(0.05).fit(wide, y).coef_, sv.CoxLasso(0.5, 0.0).fit(wide, y).coef_, atol=1e-4)


@pytest.mark.parametrize("model", [sv.Cox(random_state=0), sv.CoxLasso(random_state=0)])
def test_bare_models_take_any_form_of_target(model, tmp_path):
    records = Y.rename(columns={"event": "Status", "time": "days"}).to_records(index=False)
    risks = model.fit(X, Y).predict(X)
    for y in (records, Y[["time", "event"]], Y.to_numpy(float)):
        assert_allclose(clone(model).fit(X, y).predict(X), risks)
    sv.save(model, tmp_path / "model")
    assert_allclose(sv.predict(tmp_path / "model", X)["risk"], risks)
    assert (
        min(cross_val_score(model, X, records, cv=2).mean(), sv.evaluate(model, X, Y, cv=3).concordance) > 0.7
    )
    for y in (Y["time"], Y.assign(event=2), Y.assign(time=-1.0)):
        with pytest.raises(sv.SiftvoteError, match="two columns|negative"):
            model.fit(X, y)


def test_measures_and_curves_are_those_of_the_peers():
    risks, samples = (X["f0"] - 3).round(1).to_numpy(), Samples(Rows(X), Survival(), as_events(Y, 120))
    scores = np.column_stack([risks, np.ones(120), np.full(120, 7.5)])
    answers = Answers(risks, scores, 1 / (1 + np.exp(-risks[:, None])))
    held_out = Survival.predictions_type.of(samples, np.arange(120), answers)
    found = Survival.evaluation_type(Survival(), held_out, samples.rows.roles, "", np.zeros(1), 0)
    assert_allclose(list(found.measures.values())[:4], [0.7184349, 0.7166865, 0.7727121, 0.1993995], 1e-6)
    seen = found.risk_groups.loc[0, ["observed", "high", "low"]].astype(float)
    assert_allclose(1 - seen, [0.426142, 0.3300661, 0.5187226], 1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_concordance_is_its_slow_twins(seed):
    rng = np.random.default_rng(seed)
    (risks, time, groups), (weights, first) = rng.integers(4, size=(3, 60)), rng.random((2, 60))
    event = rng.random(60) < 0.6
    is_first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    pairs = is_first * (groups[:, None] == groups) * np.outer(weights * first, weights)
    expected = np.average(0.5 + np.sign(risks[:, None] - risks) / 2, weights=pairs)
    assert concordance(risks, events_of(event, time), groups, first)(weights) == pytest.approx(expected)


@pytest.fixture(scope="module")
def run():
    return sv.Study(cohort(300, 1), "died", covariates="age").fit(horizon=24, permutations=0, jobs=1)


def test_a_study_says_what_the_features_add(run, tmp_path):
    summary, held_out = run.summary, run.tables["held_out_predictions"]
    assert (summary["outcome"], summary["recipe"], summary["horizon"]) == ("survival", "cox", 24)
    assert summary["added_value"]["interval"][0] > 0.1
    assert list(held_out)[3:] == ["event", "time", "risk", "risk_group", "p_event"]
    assert run.tables["risk_groups"]["observed"].is_monotonic_increasing
    assert 1.3 < run.tables["equation"].set_index("feature").loc["age", "hazard_ratio"] < 4
    assert "Kaplan-Meier" in run.write(tmp_path).read_text(encoding="utf-8")
    assert sv.predict(tmp_path, new := cohort(9, 5)).equals(sv.predict(run.model, new))


@pytest.mark.parametrize("horizon", [None, 60])
def test_chances_and_groups_hold_on_new_samples(run, horizon):
    new = cohort(1500, 2)
    found = sv.predict(run.model, new, horizon=horizon)
    true = -np.expm1(-(horizon or 24) / 30 * np.exp(new["f0"] - new["f1"] + new["age"]))
    assert (found["p_event"] - true).abs().mean() < 0.09
    assert found["risk_group"].value_counts(normalize=True).between(0.25, 0.42).all()
    locked = sv.evaluate_model(run.model, new, horizon=horizon).summary
    assert locked["horizon"] == (horizon or 24)
    assert locked["observed_to_expected"] == pytest.approx(1, abs=0.1)


def test_a_horizon_beyond_follow_up_is_refused(run):
    with pytest.raises(sv.SiftvoteError, match="end of follow-up at 60"):
        sv.Study(cohort(60, 1), "died").fit(horizon=61)
    with pytest.raises(sv.SiftvoteError, match="end of follow-up at 60"):
        sv.predict(run.model, cohort(5, 1), horizon=1825)


@pytest.mark.parametrize("recipe", ["cox", "lasso"])
def test_noise_gives_a_concordance_of_one_half(recipe):
    frames = (cohort(60, seed, 0, 100).drop(columns="age") for seed in range(12))
    model = sv.recipe(recipe, outcome="survival")
    found = [
        sv.evaluate(model, one.iloc[:, :-2], one.iloc[:, -2:], cv=5, n_jobs=1).concordance for one in frames
    ]
    assert np.mean(found) == pytest.approx(0.5, abs=0.04)


def test_a_panel_needs_only_its_features():
    run = sv.Study(cohort(200, 3), "died", covariates="age").select(resamples=2, folds=2, jobs=1)
    assert {*run.model.learner_.features_[:2]} == {"f0", "f1"}
    assert "p_event" in sv.predict(run.model, cohort(5, 4)[run.model.learner_.selected_features_])


def test_layers_get_chances_too():
    frame = cohort(150, 4).rename(index="P{}".format).reset_index(names="sample")
    layers = {"a": frame[["sample", "f0", "f2"]], "b": frame[["sample", "f1", "f3"]]}
    run = sv.Study(layers, "died", labels=frame[["sample", "died", "months"]]).fit(folds=3, permutations=0)
    assert (run.tables["layers"]["adds"] > 0).all()
    assert sv.predict(run.model, {"a": layers["a"]})["p_event"].std() > 0.05


def markers(X, y, covariates=(), **roles):
    table = as_table(as_rows(X)).with_covariates(covariates).with_roles(**roles)
    return Survival().markers(Samples(table, Survival(), as_events(y, len(y))), None, {}).table


def test_markers_have_coxphs_hazard_ratios():
    found = markers(X, Y).set_index("feature").loc[list(X)]
    assert_allclose(found["hazard_ratio_per_sd"], [2.469242, 0.8669662, 0.5958859, 1.062893, 0.7407973], 1e-4)
    assert_allclose(np.log(found["p"]), np.log([3.86e-10, 0.2453, 2.53e-5, 0.6056, 0.01593]), 0.1)


@pytest.mark.parametrize("role", ["covariate", "batch", "subject"])
def test_markers_allow_for_the_design(role):
    rng, site = np.random.default_rng(0), np.arange(120) // 4 if role == "subject" else np.arange(120) % 4
    level, n = rng.normal(size=120)[site] if role == "subject" else site - 1.5, len(site)
    y = events_of(rng.random(n) < 0.7, rng.exponential(np.exp(-level)))
    y = y[4 * site] if role == "subject" else y
    shared = rng.normal(size=(n, 400))[site] if role == "subject" else level[:, None]
    features = pd.DataFrame(rng.normal(size=(n, 400)) + shared).add_prefix("f")
    assert (markers(features, y)["p"] < 0.05).mean() > 0.15
    given = (
        {"X": features.assign(age=level), "covariates": ["age"]}
        if role == "covariate"
        else {"X": features, role: site}
    )
    assert (markers(y=y, **given)["p"] < 0.05).mean() < 0.08


@pytest.mark.parametrize("model", [sv.Cox(1.0), sv.CoxLasso(0.05), sv.Logistic(1.0)])
def test_a_category_without_events_gets_a_finite_ratio(model):
    frame = cohort(150, 0, width=3)
    frame["stage"] = pd.Categorical(np.where(frame.index % 2, "I", "II"), ["I", "II", "rare"])
    frame.loc[frame.index[frame["died"] == 0][:4], "stage"] = "rare"
    X, y = frame.drop(columns=["died", "months"]), frame[["died", "months"]]
    model = clone(model).set_params(covariates=["stage"])
    model.fit(X, y["died"] if isinstance(model, sv.Logistic) else y)
    usual, rare = (model.link(X.assign(stage=stage))[0, -1] for stage in ("I", "rare"))
    assert 0.2 < usual - rare < 4


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_tiny_subgroup_has_a_wide_interval_and_the_participants_are_in_words():
    frame = cohort(60, 0, width=3)
    pair = frame.index[frame["died"] == 1][:2]
    frame["stage"] = np.where(frame.index.isin(pair), "rare", "usual")
    run = sv.Study(frame, "died", covariates="stage").fit(folds=3, permutations=0, jobs=1)
    rare = run.tables["subgroups"].set_index("group").loc["rare"]
    assert rare["concordance_high"] - rare["concordance_low"] > 0.5
    assert "died: censored" in set(run.tables["participants"]["Characteristic"])


def test_each_penalty_takes_a_few_newton_steps(monkeypatch):
    rng, judge, calls = np.random.default_rng(0), CoxFamily.judge, []
    wide, y = rng.normal(size=(80, 200)), pd.DataFrame({"died": rng.random(80) < 0.7, "days": range(1, 81)})
    monkeypatch.setattr(CoxFamily, "judge", lambda *given: calls.append(1) or judge(*given))
    sv.Cox(random_state=0).fit(wide, y)
    assert len(calls) < 7 * len(sv.Cox.costs)


def test_the_components_are_coloured_by_the_event(run):
    assert run.plots["pca_class"].caption == "The samples by whether the event was seen."
