"""CHAID under survey weights and with several rows per subject."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import mixed_table

from siftvote import CHAID, CHAIDRegressor
from siftvote.data.rows import as_rows
from siftvote.learners.chaid.subjects import NodeSubjects

N_RUNS, N_ROWS = 200, 400
MODELS = [CHAID(1), CHAID(1, ordinal_target=True), CHAIDRegressor(1)]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def share_that_splits(model, spread, n_subjects, effect=0.0):
    rng, subjects, n_split = np.random.default_rng(0), np.arange(N_ROWS) % n_subjects, 0
    for _ in range(N_RUNS):
        x = rng.integers(2, size=n_subjects)
        y = np.searchsorted([-0.3, 0.7], rng.normal(effect * x))
        weights = 1500 * rng.lognormal(0, spread, N_ROWS) if spread else None
        model.fit(x[subjects, None], y[subjects], groups=subjects, sample_weight=weights)
        n_split += len(model.tree_) > 1
    return n_split / N_RUNS


@each_model
@pytest.mark.parametrize(("spread", "n_subjects"), [(1, N_ROWS), (0, 40), (1, 80)])
def test_noise_splits_at_about_the_level(model, spread, n_subjects):
    assert share_that_splits(model, spread, n_subjects) <= 0.085  # 5%, and 2.3 standard errors.


@each_model
def test_a_real_effect_is_still_found(model):
    assert share_that_splits(model, 1, 80, effect=1.2) > 0.8


@each_model
def test_copies_of_a_subject_say_about_as_much_as_the_subject(model):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(300, 1))
    y, subjects = np.searchsorted([0, 1], rng.normal(0.4 * x[:, 0])), np.arange(3000) % 300
    once = model.fit(x, y).tree_.log_p[0]
    assert model.fit(x[subjects], y[subjects], groups=subjects).tree_.log_p[0] == pytest.approx(once, rel=0.1)
    assert "several rows per subject" in model.describe()


def test_a_comparison_within_subjects_is_the_paired_t_test():
    rng = np.random.default_rng(0)
    before = rng.normal(0, 1, 30)
    after = before + rng.normal(0.4, 0.6, 30)
    X, y = np.repeat([0, 1], 30)[:, None], np.r_[before, after]
    rows, paired = as_rows(X, groups=np.arange(60) % 30), stats.ttest_rel(before, after).pvalue
    grower = CHAIDRegressor().grower(rows, y)
    subjects = NodeSubjects(grower.root().rows, grower.target, grower.subjects, grower.criteria)
    assert np.exp(subjects.test(X[subjects.rows, 0])[0]) == pytest.approx(paired, rel=1e-4)
    with_subjects, without = (CHAIDRegressor().fit(one, y).nodes().p_adjusted[0] for one in (rows, X))
    assert paired <= with_subjects < without / 100


def test_weights_that_are_constant_within_groups_leave_the_test_alone():
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=600)
    y, model = rng.random(600) < 0.3 + 0.1 * x, CHAID(1, alpha_merge=1)
    plain = model.fit(x[:, None], y).tree_.statistic[0]
    assert model.fit(x[:, None], y, case_weight=1 + 5.5 * x).tree_.statistic[0] == pytest.approx(plain)


def test_the_chi_square_is_divided_by_kishs_design_effect():
    counts, weights = np.array([[30, 10], [15, 25]]), np.array([1.0, 1, 7])
    x, y = (np.repeat(codes.ravel(), 3 * counts.ravel()) for codes in np.indices((2, 2)))
    model = CHAID().fit(x[:, None], y, case_weight=np.resize(weights, len(x)))
    effect = np.mean(weights**2) / weights.mean() ** 2
    plain = stats.chi2_contingency(3 * counts, correction=False).statistic
    assert model.tree_.statistic[0] == pytest.approx(plain / effect)


@pytest.mark.parametrize("kind", [CHAID, CHAIDRegressor])
@pytest.mark.parametrize("decimals", [0, 2])
def test_population_weights_are_not_counts(kind, decimals):
    X, y = mixed_table(300)
    y, weights = pd.factorize(y)[0], np.random.default_rng(0).lognormal(7, 0.5, 300).round(decimals)
    model = kind().fit(X, y, sample_weight=weights)
    assert model.to_text() == kind().fit(X, y, case_weight=weights).to_text()
    assert (model.nodes().n[0], model.nodes().weighted_n[0]) == pytest.approx((300, weights.sum()))
    assert f"of {weights.sum():,.0f} weighted, n 300" in model.to_text()
    assert "corrected for survey weights" in model.describe()
    for counted in (
        kind(weights="frequency").fit(X, y, sample_weight=weights),
        kind(weights="case").fit(as_rows(X).with_roles(weight=weights, share=np.arange(300) % 20), y),
    ):
        assert counted.nodes().n[0] == pytest.approx(weights.sum())


@pytest.mark.parametrize("rate", [0.4, 0.002])
def test_a_table_of_large_counts_holds_counts(rate):
    rng, cells = np.random.default_rng(0), np.indices((6, 6, 6, 2)).reshape(4, -1).T
    counts = rng.poisson(200 * np.where(cells[:, 3], rate, 1))
    cells, counts = cells[counts > 0], counts[counts > 0]
    model = CHAID().fit(cells[:, :3], cells[:, 3], sample_weight=counts)
    assert (model.nodes().n[0], model.corrections_) == (counts.sum(), [])


def test_subjects_of_one_row_change_nothing():
    X, y = mixed_table(300, 3)
    assert CHAID().fit(X, y, groups=np.arange(300)).to_text() == CHAID().fit(X, y).to_text()


def test_one_subject_shows_nothing():
    assert len(CHAID().fit(*mixed_table(300), groups=np.zeros(300, int)).tree_) == 1
