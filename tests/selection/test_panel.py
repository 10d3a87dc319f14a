import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from support import mixed_table, reloaded, replicated_noise

import siftvote as sv
from siftvote.data.table import as_table
from siftvote.learners.linear.families import LogisticFamily
from siftvote.selection.panel import ranking
from siftvote.selection.panel.classifier import BUMPS, GAMMA, PLANE, KernelDiscriminant

NONE = np.empty(0, dtype=int)


def planted(n_rows=80, n_columns=60):
    """Amounts, of which m0, m1 and m2 tell the class."""
    y = np.arange(n_rows) % 2
    logs = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    logs[:, :3] += 1.6 * y[:, None]
    return pd.DataFrame(np.exp(logs)).add_prefix("m"), y


def fitted(X, y, **options):
    return sv.recipe("panel", random_state=0, **options).fit(X, y)


def test_forward_selection_agrees_with_refitting_every_candidate():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X, weights = rng.normal(size=(60, 12)) @ rng.normal(size=(12, 12)) + y[:, None], rng.random(60)
    terms, chosen = ranking.Terms.logged(as_table(X)), []
    ridge = ranking.RIDGE * np.log(13) / (120 * (1 - ((np.bincount(y, weights) / weights.sum()) ** 2).sum()))

    def loss(columns):
        fit = Ridge(ridge * weights.sum()).fit(terms.values[:, columns], y, weights)
        return weights @ (y - fit.predict(terms.values[:, columns])) ** 2 + fit.alpha * fit.coef_ @ fit.coef_

    for _ in range(5):
        chosen.append(min(set(range(12)) - set(chosen), key=lambda j: loss([*chosen, j])))
    assert terms.forward(LogisticFamily(y), weights, 5, NONE).tolist() == chosen


def test_the_kernel_discriminant_agrees_with_the_dual_solution():
    X, y = planted(40, 4)
    model = KernelDiscriminant().fit(X, y)
    points = model.landmarks_
    distances = ((points[:, None] - points) ** 2).sum(axis=2)
    kernel = 1e6 + PLANE * points @ points.T + BUMPS * np.exp(-GAMMA * distances)
    expected = 2 * kernel @ np.linalg.solve(kernel + np.eye(40), np.eye(2)[y])
    np.testing.assert_allclose(model.class_scores(X), expected, atol=1e-4)


def test_a_panel_predicts_from_its_own_columns_also_once_saved(tmp_path):
    X, y = planted()
    panel = fitted(X, y, max_features=3)
    assert sorted(panel.selected_features_) == ["m0", "m1", "m2"]
    own, expected = X[panel.selected_features_[::-1]], panel.predict_proba(X)
    np.testing.assert_array_equal(panel.predict_proba(own), expected)
    np.testing.assert_array_equal(reloaded(panel, tmp_path).predict_proba(own), expected)
    own.to_csv(tmp_path / "new.csv", index=False)
    np.testing.assert_allclose(sv.predict(tmp_path, tmp_path / "new.csv")["p_1"], expected[:, 1])
    with pytest.raises(sv.SiftvoteError, match="lacks: 'm0'"):
        panel.predict(X.drop(columns="m0"))


def test_the_size_is_chosen_unless_it_is_given():
    X, y = planted(200)
    assert 3 <= len(fitted(X, y).features_) <= 5
    assert len(fitted(X, y, max_features=8).features_) == 8
    assert len(fitted(X.iloc[:, :4], y, max_features=8).features_) == 4


@pytest.mark.parametrize(
    "select", [None, "cfs", "consistency", "both", "wrapper", "filtered", "stumps", "anova"]
)
def test_include_avoid_and_covariates_with_every_selector(select):
    X, y = planted(60, 12)
    panel = fitted(X, y, max_features=3, select=select, include="m9", avoid="m0, m5", covariates=["m11"])
    assert panel.features_[0] == "m9" and 2 <= len(panel.features_) <= 3
    assert {"m1", "m2"} & set(panel.features_) and not {"m0", "m5", "m11"} & set(panel.features_)
    assert panel.selected_features_.tolist() == [*panel.features_, "m11"]
    assert panel.score(X[panel.selected_features_], y) > 0.7


def test_features_are_chosen_for_what_they_add_to_the_covariates():
    X, y = planted(200, 10)
    X = X.assign(age=np.random.default_rng(1).normal(50 + 25 * y, 10)).eval("grey_hair = age / 100")
    assert fitted(X.drop(columns="age"), y, max_features=1).features_.tolist() == ["grey_hair"]
    assert "grey_hair" not in fitted(X, y, max_features=3, covariates=["age"]).features_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": ["M1"]}, "Did you mean 'm1'"),
        ({"include": ["m1"], "avoid": ["m1"]}, "both in the panel and avoided"),
        ({"include": ["m1", "m2"], "max_features": 1}, "Raise max_features"),
        ({"max_features": 0}, "max_features"),
        ({"avoid": "m0,m1,m2,m3"}, "Every column is avoided"),
        ({"classifier": "tree"}, "no classifier 'tree'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(sv.SiftvoteError, match=message):
        fitted(*planted(20, 4), **options)


def test_only_a_preparation_across_columns_needs_them_all():
    X, y = planted()
    alone = fitted(X, y, max_features=3, prepare={"log": True, "impute": "half-minimum", "rank": True})
    np.testing.assert_array_equal(alone.predict_proba(X[alone.needed_]), alone.predict_proba(X))
    across = fitted(X, y, max_features=3, prepare={"normalize": "total"})
    assert across.needed_ is None
    with pytest.raises(sv.SiftvoteError, match="needs columns"):
        across.predict(X[across.selected_features_])


def test_inner_folds_find_a_faint_difference_of_two_columns():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(size=(200, 1)) + rng.normal(0, 0.01, (200, 20))
    X[:, 7] += 0.04 * y
    assert sv.Panel(2, random_state=0).fit(X[:140], y[:140]).score(X[140:], y[140:]) > 0.85


def test_a_class_that_is_both_high_and_low_is_found():
    X = np.random.default_rng(0).normal(size=(300, 30))
    y = np.abs(X[:, 4]) > 0.7
    assert sv.Panel(1, random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.85


@pytest.mark.parametrize("select", [None, sv.TopColumns(5)])
def test_noise_gets_no_confident_probabilities_and_scores_at_chance(select):
    X, y, subjects = replicated_noise(40, 300)
    found = sv.evaluate(sv.Panel(5, select=select), X, y, subjects, cv=3, n_jobs=1)
    assert found.auc < 0.7 and found.brier < 0.29


def test_several_classes_with_nominal_columns_and_blanks():
    X, y = mixed_table(n_classes=3)
    panel = fitted(X, y, max_features=2)
    assert sorted(panel.features_) == ["colour", "signal"] and panel.score(X[["colour", "signal"]], y) > 0.9
