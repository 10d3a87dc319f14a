import numpy as np
import pandas as pd
import pytest
from marker_designs import DESIGNS, confirmed_by_siftvote, run_order, three_taxa_rise
from scipy import stats
from sklearn.metrics import roc_auc_score
from support import mixed_table

import siftvote as sv
from siftvote.data.table import as_table
from siftvote.markers import finding
from siftvote.markers.regression import fit_columns


def by_column(X, *arguments, **options):
    table = sv.find_markers(X, *arguments, **options).table.set_index("feature")
    names = X.columns if isinstance(X, pd.DataFrame) else [f"x{j}" for j in range(X.shape[1])]
    return table.loc[[name for name in names if name in table.index]]


def test_amounts_with_blanks_get_the_ratio_of_their_geometric_means():
    rng, y = np.random.default_rng(0), np.repeat(["ill", "well"], 20)
    X = np.exp(rng.normal(5 + np.outer(y == "ill", np.linspace(-1, 1, 30))))
    X[:, ::2][rng.random((40, 15)) < 0.1] = np.nan
    table, ill, well = by_column(X, y, positive="ill"), np.log2(X[:20]), np.log2(X[20:])
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(table["p"]))
    np.testing.assert_allclose(table["effect"], np.nanmean(ill, axis=0) - np.nanmean(well, axis=0))
    np.testing.assert_allclose(table["fold_change"], 2 ** table["effect"])
    assert (table["higher_in"] == np.where(table["effect"] > 0, "ill", "well")).all()
    assert table["n"].tolist() == (~np.isnan(X)).sum(axis=0).tolist()


def test_aucs_agree_with_scikit_learn_with_ties_blanks_and_weights():
    rng, y = np.random.default_rng(0), np.arange(50) % 2
    X, weights = rng.normal(size=(50, 8)).round(), rng.random(50)
    X[rng.random(X.shape) < 0.1] = np.nan
    for column, row in zip(X.T, by_column(X, y, sample_weight=weights).itertuples(), strict=True):
        known = ~np.isnan(column)
        expected = roc_auc_score(y[known] == row.higher_in, column[known], sample_weight=weights[known])
        assert row.auc == pytest.approx(expected)


def test_several_classes_agree_with_anova():
    y = np.arange(60) % 3
    X = np.random.default_rng(1).uniform(-1, 1, (60, 10)) + np.array([0, 0.9, -0.6])[y, None]
    table = by_column(X, y)
    np.testing.assert_allclose(table["p"], stats.f_oneway(*(X[y == k] for k in range(3))).pvalue)
    assert set(table["higher_in"]) == {1} and set(table["lower_in"]) == {2}
    assert table["auc"].iloc[0] == pytest.approx(roc_auc_score(y[y > 0] == 1, X[y > 0, 0]))


def test_replicates_are_averaged_and_pairs_are_their_own_controls():
    rng, subjects = np.random.default_rng(0), np.arange(20).repeat(4)
    X = 3 * rng.normal(size=(20, 10))[subjects] + rng.normal(size=(80, 10))
    means = X.reshape(20, 4, 10).mean(axis=1)
    between = by_column(X, subjects % 2, subjects)
    np.testing.assert_allclose(between["p"], stats.ttest_ind(means[::2], means[1::2]).pvalue)

    X[:2, 0] = np.nan
    visits = X.reshape(20, 2, 2, 10).mean(axis=2)
    within = by_column(X, np.tile([0, 0, 1, 1], 20), subjects)
    np.testing.assert_allclose(
        within["p"], stats.ttest_rel(visits[:, 0], visits[:, 1], nan_policy="omit").pvalue
    )


def confounded(rng, n_columns):
    """Batch and age go with both the class and the features, and nothing else does."""
    batch = np.arange(60) % 3
    y = (rng.random(60) < np.array([0.2, 0.5, 0.8])[batch]).astype(int)
    age = rng.normal(50 + 8 * y, 8)
    X = rng.normal(size=(60, n_columns)) + rng.normal(size=(3, n_columns))[batch] + (age[:, None] - 50) / 10
    return pd.DataFrame(X).add_prefix("m").assign(age=age), y, batch


def test_batches_and_covariates_agree_with_limma():
    # From limma 3.54.1, lmFit(features, model.matrix(~ y + age + factor(batch))): slope / sigma, and p.
    expected = [
        [-0.12868039, -0.36366467, 0.89067127, -0.02829644],
        [0.708375585, 0.292743980, 0.009768885, 0.932529710],
    ]
    X, y, batch = confounded(np.random.default_rng(0), 12)
    X.iloc[:3, :4] = np.nan
    table = by_column(X, y, batch=batch, covariates=["age"])
    np.testing.assert_allclose(table["effect"][2:6], expected[0], rtol=1e-6)
    tested, design, _ = finding.plan_tests(
        as_table(X).with_covariates("age").with_roles(batch=batch), y[:, None] * 1.0, y, {}
    )
    fits = fit_columns(design, tested.values(np.arange(2, 6)))
    np.testing.assert_allclose(
        stats.f.sf(fits["signal"] / fits["variance"], 1, fits["df_rest"]), expected[1], rtol=1e-6
    )


def test_three_samples_a_class_agree_with_limmas_moderated_test():
    # From limma 3.54.1, eBayes(lmFit(features, cbind(1, y))).
    X, y, *_ = DESIGNS["3 and 3"](np.random.default_rng(0))
    expected = [0.00326685521, 0.00201591696, 0.00010911096, 0.76724740061]
    np.testing.assert_allclose(by_column(X, y)["p"].iloc[[0, 1, 2, 100]], expected, rtol=1e-6)


@pytest.mark.parametrize("name", [name for name in DESIGNS if "shares" not in name])
def test_false_discoveries_are_near_their_rate_and_markers_are_found(name):
    cases = [DESIGNS[name](np.random.default_rng(seed)) for seed in range(5)]
    found = np.array([confirmed_by_siftvote(case) for case in cases])
    n_false, n_true = found[:, cases[0].n_markers :].sum(), found[:, : cases[0].n_markers].sum()
    assert stats.binomtest(n_false, n_false + n_true, 0.12, "greater").pvalue > 0.01
    assert n_true > (0.05 if "rare" in name else 0.45) * 5 * cases[0].n_markers


@pytest.mark.parametrize("is_exact", [True, False])
@pytest.mark.parametrize("normalize", [None, "clr"])
def test_three_taxa_that_rise_do_not_confirm_the_rest(is_exact, normalize):
    X, y, *_ = three_taxa_rise(np.random.default_rng(0), is_exact=is_exact)
    found = sv.find_markers(np.column_stack([X, np.zeros((60, 5))]), y, prepare={"normalize": normalize})
    assert set(found.confirmed[:3]) == {"x0", "x1", "x2"} and len(found.confirmed) < 8
    assert (found.table["p"].tail(5) == 1).all()


def test_drift_alone_confirms_nothing_when_the_cases_were_run_last():
    cases = [run_order(np.random.default_rng(seed), 60, 3, cases_last=True, effect=0) for seed in range(10)]
    assert sum(confirmed_by_siftvote(case).any() for case in cases) <= 3
    assert confirmed_by_siftvote(cases[0]._replace(roles={})).mean() > 0.5


def test_each_plate_may_drift_in_its_own_way():
    order, n_confirmed = np.arange(64), 0
    for rng in map(np.random.default_rng, range(10)):
        X = rng.normal(size=(64, 100)) + (order % 16 / 8)[:, None] * rng.normal(size=(4, 100))[order // 16]
        n_confirmed += bool(sv.find_markers(X, order % 16 >= 8, batch=order // 16, order=order).confirmed)
    assert n_confirmed <= 3


@pytest.mark.parametrize(
    ("values", "unit"), [("log2", 1), ("log10", np.log10(2)), ("ln", np.log(2)), ("ct", -1), (None, 1)]
)
def test_logs_are_not_logged_again(values, unit):
    rng, y = np.random.default_rng(0), np.arange(80) % 4 == 0
    logs = rng.uniform(3, 10, 92) + rng.normal(0, 0.5, (80, 92)) + 2 * np.outer(y, np.arange(92) < 10)
    table = by_column(logs * unit + 40 * (unit < 0), y, values=values)
    np.testing.assert_allclose(table["effect"], logs[y].mean(axis=0) - logs[~y].mean(axis=0))
    assert table["effect_kind"].nunique() == 1 and table["fold_change"].isna().all() == (values is None)


def test_plain_columns_in_other_units_keep_their_p_values():
    rng, y = np.random.default_rng(0), np.arange(16) % 2
    X = rng.normal(size=(16, 100)) + 3 * np.outer(y, np.arange(100) < 10)
    table = by_column(X * 10.0 ** rng.integers(-4, 5, 100), y)
    np.testing.assert_allclose(table["p"], stats.ttest_ind(X[::2], X[1::2]).pvalue, rtol=1e-6)


def plain(rng):
    return {"X": rng.normal(size=(60, 200)), "y": np.arange(60) % 2}


def correlated(rng):
    return plain(rng) | {"X": rng.normal(size=(60, 200)) + 2 * rng.normal(size=(60, 10)).repeat(20, axis=1)}


def replicated(rng):
    subjects = np.arange(20).repeat(3)
    X = rng.normal(size=(20, 200))[subjects] + rng.normal(0, 0.3, (60, 200))
    return {"X": X, "y": subjects % 2, "groups": subjects}


def adjusted(rng):
    X, y, batch = confounded(rng, 200)
    return {"X": X, "y": y, "batch": batch, "covariates": ["age"]}


def sparse_with_a_small_class(rng):
    return {"X": rng.lognormal(size=(100, 200)) * (rng.random((100, 200)) < 0.04), "y": np.arange(100) < 10}


def weighted(rng):
    return plain(rng) | {"sample_weight": 1000 * rng.lognormal(size=60)}


@pytest.mark.parametrize(
    "table", [plain, correlated, replicated, adjusted, sparse_with_a_small_class, weighted]
)
def test_noise_is_seldom_confirmed(table):
    # At the true rate of 10%, more than 11 of 60 has a chance of 1.5%.
    assert (
        sum(bool(sv.find_markers(**table(np.random.default_rng(seed))).confirmed) for seed in range(60)) <= 11
    )


@pytest.mark.parametrize(("table", "role"), [(replicated, "groups"), (adjusted, "batch")])
def test_the_same_noise_is_confirmed_if_the_design_is_not_given(table, role):
    tables = [table(np.random.default_rng(seed)) | {role: None} for seed in range(10)]
    assert sum(bool(sv.find_markers(**one).confirmed) for one in tables) >= 6


def test_ten_shifted_columns_among_a_thousand_are_confirmed():
    X, y = np.random.default_rng(0).normal(size=(60, 1000)), np.arange(60) % 2
    X[:, :10] += 1.6 * y[:, None]
    confirmed = sv.find_markers(X, y).confirmed
    assert {f"x{j}" for j in range(10)} <= set(confirmed) and len(confirmed) <= 13


def test_nominal_constant_and_empty_columns():
    X, y = mixed_table(n_classes=3)
    table = by_column(X, y)
    assert sorted(sv.find_markers(X, y).confirmed) == ["colour", "signal"]
    colour = table.loc["colour"]
    assert colour["category"] == ["red", "green", "blue"][int(colour["higher_in"][-1])]
    shares = (X["colour"] == colour["category"])[X["colour"].notna()].groupby(y[X["colour"].notna()]).mean()
    assert colour["effect"] == pytest.approx(np.ptp(shares))
    assert table.loc[["constant", "empty"], "p"].tolist() == [1, 1]
    assert table.loc[["constant", "empty"], "higher_in"].isna().all()


def test_a_nominal_feature_of_two_categories_agrees_with_chi_square():
    rng, y = np.random.default_rng(0), np.arange(1000) % 2
    X = pd.DataFrame({"smokes": np.where(rng.random(1000) < 0.3 + 0.08 * y, "yes", "no")})
    expected = stats.chi2_contingency(pd.crosstab(X["smokes"], y), correction=False).pvalue
    assert by_column(X, y)["p"].item() == pytest.approx(expected, rel=0.05)


def test_classes_that_are_batches_cannot_be_tested():
    y = np.arange(40) % 2
    found = sv.find_markers(np.random.default_rng(0).normal(size=(40, 5)) + 5 * y[:, None], y, batch=y)
    assert not found.is_testable and not found.confirmed


def test_a_flag_that_matches_four_samples_is_no_proof():
    assert sv.find_markers([[0], [0], [1], [1]], list("aabb")).table["p"].item() > 0.1


def test_a_normalisation_comes_first():
    rng, y = np.random.default_rng(1), np.arange(40) % 2
    diluted = rng.lognormal(size=(40, 50)) * (1 + 9 * y[:, None])
    assert len(sv.find_markers(diluted, y).confirmed) == 50
    expected = by_column(diluted / diluted.sum(axis=1, keepdims=True), y, values="amounts")["p"]
    np.testing.assert_allclose(by_column(diluted, y, prepare={"normalize": "total"})["p"], expected)


def test_a_long_table_is_sampled_and_keeps_its_small_class(monkeypatch):
    monkeypatch.setattr(finding, "MAX_ROWS", 500)
    monkeypatch.setattr(finding, "LEAST_PER_CLASS", 50)
    y = np.arange(5000) < 30
    found = sv.find_markers(np.random.default_rng(0).normal(y[:, None] * [2, 0]), y)
    assert found.codes.sum() == 30 and len(found.codes) < 600 and found.confirmed[0] == "x0"


def test_counts_are_tested_as_the_cases_that_they_stand_for():
    cells = pd.DataFrame(
        {"class": list("aabb"), "smokes": ["no", "yes"] * 2, "n": [3e5, 2e5, 2.99e5, 2.01e5]}
    )
    run = sv.Study(cells, "class", frequency="n").fit("chaid", permutations=0, folds=2)
    expected = stats.chi2_contingency(cells["n"].to_numpy().reshape(2, 2), correction=False).pvalue
    assert run.tables["markers"]["p"].item() == pytest.approx(expected, rel=0.01)
