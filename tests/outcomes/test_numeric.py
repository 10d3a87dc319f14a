import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Lasso, LassoLars, Ridge
from studies import Design, observe, simulate
from support import reloaded

import siftvote as sv
from siftvote.ensembles.numeric import members
from siftvote.learners.linear.families import GaussianFamily
from siftvote.learners.linear.path import PathFits
from siftvote.learners.linear.ridge import principal_components
from siftvote.learners.linear.smoother import ridge_paths
from siftvote.outcomes.numeric.evaluation import Estimates
from siftvote.validation.outcome import metric_named

QUICK = {"jobs": 1, "permutations": 0}


def spectra(n, seed=0):
    """Bands under scatter, with a reference that is noisier at high values."""
    rng, axis = np.random.default_rng(seed), np.arange(1100, 1340, 4)
    amounts, bands = rng.uniform(5, 15, (n, 3)), np.exp(-(((axis - np.c_[[1160, 1200, 1280]]) / 30) ** 2))
    values = rng.lognormal(0, 0.1, (n, 1)) * (20 + amounts @ bands) + rng.normal(0, 0.02, (n, len(axis)))
    return pd.DataFrame(values, columns=axis.astype(str)).assign(y=amounts[:, 0] * rng.normal(1, 0.02, n))


def planted(n=120, width=20, seed=0):
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(n, width + 1))).add_prefix("g")
    return X.iloc[:, :-1].assign(y=2 * X["g0"] - X["g1"] + 0.5 * X.iloc[:, -1])


@pytest.mark.parametrize("width", [3, 40])
def test_held_out_residuals_agree_with_refitting(width):
    rng, units = np.random.default_rng(0), np.repeat(np.arange(7), [1, 1, 2, 2, 3, 9, 1])
    X, y, free = rng.normal(size=(19, width)), rng.normal(size=19), np.full((19, 1), 19**-0.5)
    found = ridge_paths(
        principal_components(X - X.mean(axis=0))[0], free, y[None], units, np.array([0.1, 5])
    )[1]
    for own in units == np.c_[:7]:
        for k, alpha in enumerate([0.1, 5]):
            expected = y[own] - Ridge(alpha).fit(X[~own], y[~own]).predict(X[own])
            np.testing.assert_allclose(found[0, own, k], expected, atol=1e-6)


def test_linear_models_agree_with_scikit_learn():
    X = planted(40, 60)
    y, weights = X.pop("y"), np.linspace(0.5, 2, 40)
    for ours, peer in [
        (sv.RidgeRegressor(0.5, scale="none"), Ridge(2)),
        (sv.LassoRegressor(0.1, scale="none"), Lasso(0.1, tol=1e-10)),
    ]:
        ours.fit(X, y, sample_weight=weights)
        np.testing.assert_allclose(ours.coef_, peer.fit(X, y, weights).coef_, atol=1e-4)
    expected = PLSRegression(3, scale=False).fit(X, y).predict(X)
    np.testing.assert_allclose(sv.recipe("ridge").fit(X, y).coef_, sv.RidgeRegressor().fit(X, y).coef_)
    np.testing.assert_allclose(sv.PLSRegressor(3, scale="none").fit(X, y).predict(X), expected, atol=1e-6)


def test_pls_agrees_with_r(tmp_path):
    (X := spectra(40)).to_csv(path := tmp_path / "x.csv", index=False)
    code = f'f <- pls::plsr(y ~ ., 4, data = read.csv("{path}")); cat(coef(f), f$loadings[, 2])'
    done = shutil.which("Rscript") and subprocess.run(["Rscript", "-e", code], capture_output=True)
    if not done or done.returncode:
        pytest.skip("R's pls is not installed")
    coefficients, loadings = np.array(done.stdout.split(), float).reshape(2, -1)
    model = sv.recipe("pls", n_components=4).fit(X.drop(columns="y"), X["y"])
    np.testing.assert_allclose(model.coef_, coefficients, atol=1e-5)
    np.testing.assert_allclose(abs(model.x_loadings_[:, 1]), abs(loadings), atol=1e-5)


@pytest.mark.parametrize(
    ("values", "options", "outcome"),
    [
        (np.linspace(1, 2, 12), {}, "numeric"),
        (np.arange(20, 80, 4), {}, "numeric"),
        (np.arange(20, 80, 4), {"nominal": "y"}, "classes"),
        (np.arange(20, 80, 4), {"ordinal": "y"}, "classes"),
        (np.arange(1, 31), {}, "classes"),
        ([0, 5, 10, 50], {}, "classes"),
        ([0.5, 1, 2], {}, "classes"),
    ],
)
def test_a_measurement_is_told_from_classes(values, options, outcome):
    assert (
        sv.read_table(planted().assign(y=np.resize(values, 120)), "y", **options).reading.outcome == outcome
    )


def test_numbered_classes_are_offered_other_readings():
    table = planted(200, 5)
    codes = pd.qcut(table["y"], 4, labels=False)
    for y, is_offered in ((codes, True), (np.random.default_rng(0).permutation(codes), False)):
        run = sv.Study(table.assign(y=y), "y").evaluate("pls-da", folds=3, jobs=1)
        assert ("numeric_target" in str(run)) == is_offered


def test_a_calibration_is_honest_about_new_samples(tmp_path):
    table, new = spectra(300), spectra(1500, seed=1)
    table.loc[17, "y"] += 3
    run = sv.Study(table, "y").fit(**QUICK)
    doubted = run.summary["doubtful_references"]
    assert "fold" not in run.summary["method"] and doubted[0] == "18" and len(doubted) < 3
    assert run.summary["rpd"] == pytest.approx((1 - run.summary["r2"]) ** -0.5)
    found = sv.predict(reloaded(run.model, tmp_path), new, confidence=0.9)
    truth, widths = new["y"].to_numpy(), found["high"] - found["low"]
    assert run.summary["mae"] == pytest.approx((found["predicted"] - truth).abs().mean(), rel=0.12)
    assert 0.87 < ((found["low"] < truth) & (truth < found["high"])).mean() < 0.94
    assert widths[truth > 13].median() > 1.3 * widths[truth < 7].median()
    odd = sv.predict(run.model, new[:1] + 30 * (new.columns == "1160"), confidence=0.9, force=True)
    assert (odd["high"] - odd["low"]).item() > 3 * widths[0]
    assert (found["outside_range"] == ~found["predicted"].between(table["y"].min(), table["y"].max())).all()


def test_replicates_of_noise_explain_nothing():
    rng, subjects = np.random.default_rng(0), np.arange(110).repeat(2)
    X, y = (
        rng.normal(size=(110, 30))[subjects] + rng.normal(0, 0.1, (220, 30)),
        rng.normal(size=110)[subjects],
    )
    summary = sv.Study(pd.DataFrame(X).add_prefix("g").assign(y=y), "y").fit(jobs=1).summary
    assert abs(summary["r2"]) < 0.1 and summary["p_value"] > 0.05 and summary["n_groups"] == 110


def test_long_and_wide_tables_lose_little(monkeypatch):
    X, new = spectra(500), spectra(300, seed=1)
    y, truth = X.pop("y"), new.pop("y")
    long = sv.SVMEnsembleRegressor(max_support=120, n_jobs=1, random_state=0).fit(X, y)
    assert len(long.support_) <= 120 and long.score(new, truth) > 0.99 and len(long.held_out().rows) == 500
    monkeypatch.setattr(members, "BLOCK_COLUMNS", 70)
    X = planted(100, 300)
    y = X.pop("y")
    one, two = (sv.SVMEnsembleRegressor(n_jobs=n, random_state=0).fit(X[:70], y[:70]) for n in (1, 2))
    assert one.score(X[70:], y[70:]) > 0.8 and (one.predict(X) == two.predict(X)).all()


@pytest.mark.parametrize("recipe", ["svm-ensemble", "ridge", "lasso", "pls", "forest", "panel"])
def test_each_recipe_takes_covariates_weights_and_blanks(recipe, tmp_path):
    table = planted().assign(w=np.linspace(0, 2, 120), colour=["a", "b", "c"] * 40)
    table.loc[::9, "g4"] = np.nan
    run = sv.Study(table, "y", covariates="g1", weights="w").fit(recipe, folds=2, **QUICK)
    assert run.summary["r2"] > 0.6 and run.summary["added_value"]["interval"][0] > 0
    assert run.summary["confirmed_features"][0] == "g0"
    np.testing.assert_array_equal(
        *(sv.predict(one, table)["predicted"] for one in (run.model, reloaded(run.model, tmp_path)))
    )


def test_markers_and_anova_follow_the_correlation():
    run = sv.Study(table := planted(), "y").fit("ridge", select="anova", max_features=2, folds=2, **QUICK)
    top = run.result(sv.Markers).table[:2]
    assert top["feature"].tolist() == sorted(run.model.kept_columns()) == ["g0", "g1"]
    np.testing.assert_allclose(top["correlation"], table.corr()["y"][:2], atol=0.02)


@pytest.mark.parametrize("is_shifted", [False, True])
def test_batches_are_adjusted_only_for_a_shift(is_shifted):
    """Batches that differ in their amounts alone must keep their level."""
    table = spectra(160) if is_shifted else spectra(160).sort_values("y", ignore_index=True)
    batch = np.arange(160) // 40
    table.iloc[:, :-1] += is_shifted * np.random.default_rng(0).normal(size=(4, 60))[batch]
    summary = sv.Study(table.assign(batch=batch), "y").evaluate("ridge", jobs=1).summary
    assert (summary["adjustment"] != "none") == is_shifted and summary["rmse"] < 0.9


def test_the_default_finds_a_narrow_band_among_interferents():
    rng, axis = np.random.default_rng(0), np.arange(300)
    amounts, bands = rng.normal(size=(260, 100)), np.exp(-(((axis - np.c_[0:300:3]) / 4) ** 2))
    X, y = 10 + amounts @ bands + rng.normal(0, 0.001, (260, 300)), amounts[:, 49:52] @ bands[49:52, 150]
    model = sv.SVMEnsembleRegressor(random_state=0, n_jobs=1).fit(X[:30], y[:30])
    assert "bands" in model.blend_["model"][0] and model.score(X[30:], y[30:]) > 0.95


def test_batches_that_differ_in_the_target_neither_earn_nor_cost():
    batch = np.arange(160) // 40
    noise = planted(160).assign(y=2 * batch + np.random.default_rng(1).normal(size=160), batch=batch)
    found = sv.Study(noise, "y").evaluate("lasso", jobs=1).evaluation
    assert abs(found.measures["r2"]) < 0.2
    exact, r2 = found.held_out.truth, found.metric("r2").of
    assert r2(replace(found.held_out, predicted=exact)) == pytest.approx(1)
    assert r2(replace(found.held_out, predicted=exact + 5)) < 0


@pytest.mark.parametrize("column", ["y", "sample_type"])
def test_controls_remove_drift_under_a_numeric_target(column):
    table, order = planted(150), np.arange(150)
    y, is_control = table.pop("y"), (order % 5 == 0) | (order == 149)
    table[is_control] *= 0.02
    drift = np.outer(order / 50, np.random.default_rng(1).normal(size=20))
    table = (1000 * np.exp(0.2 * table + drift)).assign(y=y.mask(is_control), injection=order)
    table[column] = table.get(column, pd.Series("sample", order)).astype(object).mask(is_control, "QC")
    run = sv.Study(table, "y", qc="QC", order="injection").fit("ridge", **QUICK)
    assert run.summary["r2"] > 0.85 and run.tables["quality_controls"]["rsd_after"].max() < 0.02


def test_drift_that_goes_with_the_target_is_charged_as_on_new_samples():
    """Predictions are half the target, plus drift of a variance of 1/4 that here mends the other half."""
    rng, blocks, zeros = np.random.default_rng(0), np.arange(4000) // 1000, np.zeros(4000, np.intp)
    drift = np.array([-0.5, -0.5, 0.5, 0.5])[blocks]
    y = 2 * drift + rng.normal(size=4000)
    guess, rest = y / 2 + drift, (np.zeros((1, 1)), np.ones(4000), blocks)
    found = Estimates(np.arange(4000), zeros, zeros, y, guess, guess, guess, *rest)
    assert metric_named("rmse").of(found.pooled()) == pytest.approx(0.5, abs=0.02)
    assert metric_named("rmse").of(found) == pytest.approx((2 / 4 + 1 / 4) ** 0.5, abs=0.02)
    assert metric_named("r2").of(found) == pytest.approx(1 - 0.75 / 2, abs=0.02)


def test_ranges_hold_under_a_run_order_that_goes_with_the_target():
    design = Design("numeric", order="tied")
    seen = pd.DataFrame(observe(design, seed, "ridge", permutations=0) for seed in range(6))
    assert seen["covered"].mean() > 0.87 and seen["headline held"].mean() > 0.8 and not seen["beats"].any()


def test_the_lasso_goes_on_where_its_loss_rests_and_solves_nearly_equal_columns():
    rng, band = np.random.default_rng(1), np.exp(-((np.linspace(-5, 5, 100)) ** 2))
    y = rng.normal(size=90)
    X = rng.normal(0, 1, (90, 1)) + 0.003 * np.outer(y, band) + rng.normal(0, 1e-4, (90, 100))
    assert sv.LassoRegressor(random_state=0).fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.99
    exact = LassoLars(1e-4).fit(X, y).predict(X)
    assert sv.LassoRegressor(1e-4, scale="none").fit(X, y).predict(X) == pytest.approx(exact, abs=0.01)


def test_a_report_calls_spectra_spectra():
    curves = pd.DataFrame(np.outer(np.linspace(0.3, 0.9, 40), np.hanning(60) + 0.1)).add_prefix("x")
    tables = curves.assign(y=planted(40)["y"]), planted(40)
    said = (sv.Study(one, "y").inspect().summary["notes"] for one in tables)
    assert ["taken as spectra" in " ".join(notes) for notes in said] == [True, False]


def test_the_lasso_finds_a_faint_band_under_a_strong_baseline():
    rng, axis = np.random.default_rng(0), np.linspace(0, 1, 100)
    y = rng.normal(size=90)
    X = rng.normal(0, 1, (90, 1)) + 0.02 * np.outer(y, np.exp(-(((axis - 0.5) / 0.1) ** 2)))
    X += 0.5 * y[:, None] + rng.normal(0, 1e-4, X.shape)
    assert sv.LassoRegressor(random_state=0).fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.9


@pytest.mark.parametrize("recipe", ["svm-ensemble", "ridge"])
def test_centred_batches_do_not_give_a_held_out_row_away(recipe):
    design = Design("numeric", 1.0, 60, 100, batches="tied")
    for seed in range(2):
        model = simulate(design, seed).study().fit(recipe, adjust="centre", **QUICK).model
        assert simulate(design, seed, new=True).scored(model)["r2"] > 0.15


def test_the_interval_of_r2_on_noise_reaches_zero_though_the_model_predicts_the_mean():
    highs = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        found = sv.evaluate(sv.RidgeRegressor(), rng.normal(size=(100, 30)), rng.normal(size=100))
        highs.append(found.intervals["r2"][1])
    assert sum(high > 0 for high in highs) >= 10 and np.median(highs) < 0.1


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_the_exact_lasso_steps_meet_the_conditions_of_an_optimum(l1_ratio):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 1)) + 0.05 * rng.normal(size=(40, 60)).cumsum(axis=1)
    X = np.column_stack([X, X[:, :5], np.zeros(40)])
    y = X[:, 40] - X[:, 30] + rng.normal(0, 0.01, 40)
    fits = PathFits(X, GaussianFamily(y), np.arange(40.0)[None] % 3, l1_ratio, np.ones(66))
    fits.is_crowded = True
    for penalty in fits.along([1e-1, 1e-3, 1e-5]):
        slopes, errors = fits.slopes[0, 0, :-1], fits.shares[0] * (y - fits.scores[0, 0])
        pulls = (errors @ X - penalty * (1 - l1_ratio) * slopes) / (penalty * l1_ratio)
        assert np.abs(pulls).max() < 1.001 and errors.sum() == pytest.approx(0)
        assert pulls[slopes != 0] == pytest.approx(np.sign(slopes[slopes != 0]), abs=1e-3)
    assert np.count_nonzero(slopes) > 5
