import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from support import mixed_table

import siftvote as sv
from siftvote.markers import finding


def by_column(X, *arguments, **options):
    table = sv.find_markers(X, *arguments, **options).table.set_index("feature")
    names = X.columns if isinstance(X, pd.DataFrame) else [f"x{j}" for j in range(X.shape[1])]
    return table.loc[[name for name in names if name in table.index]]


def test_two_classes_agree_with_scipy_on_amounts_with_blanks():
    rng, y = np.random.default_rng(0), np.repeat(["ill", "well"], 20)
    X = np.exp(rng.normal(5 + np.outer(y == "ill", np.linspace(-1, 1, 30))))
    X[:, ::2][rng.random((40, 15)) < 0.1] = np.nan
    table, ill, well = by_column(X, y, positive="ill"), np.log2(X[:20]), np.log2(X[20:])
    p = stats.ttest_ind(ill, well, nan_policy="omit").pvalue
    np.testing.assert_allclose(table["p"], p)
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(p))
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
    np.testing.assert_allclose(table[["effect", "p"]][2:6].T, expected, rtol=1e-6)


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
    expected = by_column(diluted / diluted.sum(axis=1, keepdims=True), y)["p"]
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
