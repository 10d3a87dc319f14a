"""The kernels of CHAID against SciPy and slow, obvious twins."""

from itertools import combinations, pairwise
from math import comb, log

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from siftvote import CHAID, CHAIDRegressor
from siftvote.learners.chaid.tails import log_chi2_tail, log_f_tail, log_multiplier

seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("df", [1.0, 2.0, 3.0, 4.0, 9.0, 50.0, 2500.0])
def test_tails_match_scipy(df):
    for x in df * np.array([1e-6, 0.3, 0.99, 1.0, 1.05, 1.5]), df + np.array([2.0, 10, 100, 1000]):
        assert [log_chi2_tail(value, df) for value in x] == pytest.approx(stats.chi2.logsf(x, df), abs=1e-9)
    for within in (1.0, 2.0, 7.5, 600.0, 5e6):
        x = np.array([1e-4, 0.5, 1.0, 1.1, 2.0])
        expected = stats.f.logsf(x, df, within)
        assert [log_f_tail(value, df, within) for value in x] == pytest.approx(expected, abs=1e-6)


def test_tails_go_on_where_floats_underflow():
    assert log_chi2_tail(1e6, 1.0) == pytest.approx(log(2) + special.log_ndtr(-1000), rel=1e-12)
    assert log_chi2_tail(1e6, 4.0) == pytest.approx(-5e5 + log(1 + 5e5), rel=1e-12)
    assert log_f_tail(1e6, 2.0, 1e5) == pytest.approx(-5e4 * log(1 + 20), rel=1e-9)


@given(st.integers(2, 400), st.integers(2, 256))
def test_multipliers_match_exact_arithmetic(n, r):
    r = min(n, r)
    stirling = special.stirling2(n, r, exact=True)
    assert log_multiplier(n, r, False, False, False) == pytest.approx(log(stirling), abs=1e-8)
    assert log_multiplier(n, r, True, False, False) == pytest.approx(log(comb(n - 1, r - 1)), abs=1e-8)
    floating = comb(n - 2, r - 2) + r * comb(n - 2, r - 1)
    assert log_multiplier(n, r, True, True, False) == pytest.approx(log(floating), abs=1e-8)


def test_exhaustive_multipliers():
    assert np.exp(log_multiplier(5, 3, True, True, True)) == pytest.approx(10)
    assert np.exp(log_multiplier(10, 4, False, False, True)) == pytest.approx(495)
    assert np.exp(log_multiplier(20, 2, False, False, True)) == pytest.approx(2**19 - 1)


def fit_counts(counts, *, ordered=False, blank=False, **options):
    """A one-split tree on a table of categories by classes. With `blank`, the last category is missing."""
    category, label = np.indices(counts.shape).reshape(2, -1)
    X = np.where(blank & (category == len(counts) - 1), np.nan, category)[:, None]
    options = {"min_child": 1, "alpha_split": 1, "ordinal" if ordered else "nominal": [0]} | options
    return CHAID(1, 1, weights="frequency", **options).fit(X, label, sample_weight=counts.ravel())


def groups_of(model, n_categories, blank=False):
    values = np.append(np.arange(n_categories - 1), np.nan if blank else n_categories - 1)
    leaves = model.apply(values[:, None])
    return sorted(np.flatnonzero(leaves == leaf).tolist() for leaf in set(leaves))


def slow_p(counts, groups):
    table = np.array([counts[group].sum(axis=0) for group in groups])
    return stats.chi2_contingency(table, correction=False).pvalue


def slow_stages(counts, ordered):
    """Each grouping on the way down to two, with the p-value of the pair that is merged next."""
    groups = [[i] for i in range(len(counts))]
    while True:
        pairs = pairwise(groups) if ordered else combinations(groups, 2)
        a, b = max(pairs, key=lambda pair: slow_p(counts, pair))
        yield groups, slow_p(counts, [a, b])
        if len(groups) == 2:
            return
        groups = sorted([sorted(a + b), *(group for group in groups if group not in (a, b))])


def random_counts(seed, most=7):
    rng = np.random.default_rng(seed)
    return rng.uniform(10, 40, size=(rng.integers(3, most + 1), rng.integers(2, 5)))


@given(seeds, st.booleans(), st.booleans())
def test_merging_matches_a_slow_twin(seed, ordered, exhaustive):
    counts = random_counts(seed)
    stages = list(slow_stages(counts, ordered))
    if exhaustive:
        expected = min((groups for groups, _ in stages), key=lambda groups: slow_p(counts, groups))
    else:
        expected = next(groups for groups, p in stages if p <= 0.05 or len(groups) == 2)
    model = fit_counts(counts, ordered=ordered, exhaustive=exhaustive, bonferroni=False)
    assert groups_of(model, len(counts)) == expected
    assert model.nodes().p_adjusted[0] == pytest.approx(slow_p(counts, expected))


@given(seeds, st.booleans(), st.booleans(), st.booleans(), st.integers(1, 150))
def test_children_are_large_enough_and_ordinal_ones_are_runs(seed, blank, exhaustive, resplit, least):
    counts = random_counts(seed, most=12)
    model = fit_counts(
        counts, ordered=True, blank=blank, exhaustive=exhaustive, resplit=resplit, min_child=least
    )
    assert (model.tree_.sizes[1:] >= least).all()
    for group in groups_of(model, len(counts), blank):
        assert (np.diff([i for i in group if i < len(counts) - blank]) == 1).all()


@given(seeds, st.booleans(), st.booleans(), st.sampled_from([1, 30]), st.sampled_from([0.05, 1]))
def test_the_best_predictor_is_the_best_of_those_tried_alone(seed, exhaustive, bonferroni, least, alpha):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=300)
    X = rng.integers(rng.integers(2, 20, 12) + y[:, None] * (rng.random(12) < 0.5)).astype(float)
    X[:, ::2][rng.random((300, 6)) < 0.1] = np.nan
    model = CHAID(1, 2, least, exhaustive, alpha_merge=alpha, bonferroni=bonferroni, nominal=range(3, 9))
    together = model.fit(X, y).tree_.log_p[0]
    alone = [model.set_params(predictors=j).fit(X, y).tree_.log_p[0] for j in range(12)]
    assert together == pytest.approx(np.nanmin(alone))


@pytest.mark.parametrize("ordered", [False, True])
def test_resplitting_undoes_some_merges_and_mostly_for_the_better(ordered):
    gains = []
    for seed in range(200):
        counts = np.random.default_rng(seed).uniform(10, 60, size=(14, 3))
        plain, again = (
            fit_counts(counts, ordered=ordered, resplit=flag, bonferroni=False) for flag in (0, 1)
        )
        gains.append(plain.tree_.log_p[0] - again.tree_.log_p[0])
    gains = np.array(gains)
    assert np.sum(gains > 1e-6) > 2 * np.sum(gains < -1e-6)


@given(seeds)
def test_likelihood_ratio_matches_scipy(seed):
    counts = random_counts(seed)
    root = fit_counts(counts, alpha_merge=1, statistic="likelihood_ratio").nodes().loc[0]
    expected = stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood")
    assert (root.statistic, root.df, root.p_adjusted) == pytest.approx(
        (expected.statistic, expected.dof, expected.pvalue)
    )


def poisson_fit(counts, scores=None):
    """Expected counts by a general optimiser: rows, columns and perhaps a slope per row."""
    row, column = np.indices(counts.shape).reshape(2, -1)
    terms = [np.eye(len(counts))[row], np.eye(counts.shape[1])[column, 1:]]
    if scores is not None:
        terms.append(terms[0][:, 1:] * scores[column, None])
    design, seen = np.hstack(terms), counts.ravel()

    def mean(beta):
        return np.exp(design @ beta)

    fit = optimize.minimize(
        lambda beta: mean(beta).sum() - seen @ (design @ beta),
        np.zeros(design.shape[1]),
        jac=lambda beta: design.T @ (mean(beta) - seen),
        hess=lambda beta: design.T * mean(beta) @ design,
        method="trust-exact",
        options={"gtol": 1e-9},
    )
    return mean(fit.x).reshape(counts.shape)


@given(seeds, st.sampled_from([0, 2]))
def test_ordinal_target_uses_the_row_effects_model(seed, trend):
    rng = np.random.default_rng(seed)
    scores = np.arange(5.0)
    counts = rng.uniform(2, 40, (4, 5)) * np.exp(-trend * (np.arange(4)[:, None] - scores) ** 2 / 2)
    full, independent = poisson_fit(counts, scores), poisson_fit(counts)
    model = fit_counts(counts, alpha_merge=1, ordinal_target=True)
    assert model.tree_.statistic[0] == pytest.approx(2 * (full * np.log(full / independent)).sum(), rel=1e-4)
    assert model.tree_.df[0] == 3


@given(seeds, st.sampled_from([0, 1e9]))
def test_numeric_target_uses_anova(seed, offset):
    rng = np.random.default_rng(seed)
    category = np.arange(80) % 4
    y = rng.normal(category / 2)
    model = CHAIDRegressor(1, alpha_merge=1, alpha_split=1).fit(
        pd.DataFrame({"q": category.astype(str)}), y + offset
    )
    expected, nodes = stats.f_oneway(*(y[category == k] for k in range(4))), model.nodes()
    assert (nodes.statistic[0], nodes.p_adjusted[0]) == pytest.approx(tuple(expected), rel=1e-4)
    assert (nodes.df[0], nodes.df_within[0]) == (3, 76)
    assert nodes.sd[1] == pytest.approx(y[category == 0].std(ddof=1), rel=1e-5)


def test_case_weights_give_weighted_means():
    rng = np.random.default_rng(0)
    x, weight = np.arange(60) % 2, rng.uniform(0.2, 5, 60)
    y = rng.normal(2.0 * x)
    model = CHAIDRegressor(1).fit(x[:, None], y, case_weight=weight)
    means = np.array([np.average(y[x == k], weights=weight[x == k]) for k in (0, 1)])
    assert model.predict([[0], [1]]) == pytest.approx(means)


@given(seeds, st.integers(2, 30), st.sampled_from([2, 9]))
def test_a_bin_is_spss_ceiling_of_the_weighted_share(seed, n_bins, decimals):
    rng = np.random.default_rng(seed)
    x, weight = rng.normal(size=400).round(decimals), rng.integers(1, 4, 400)
    model = CHAID(1, 1, 1, n_bins=n_bins, alpha_merge=1, alpha_split=1).fit(
        x[:, None], np.arange(400) % 2, sample_weight=weight
    )
    bins = -(-n_bins * ((x <= x[:, None]) @ weight) // weight.sum())
    cuts = pd.Series(x).groupby(bins).max().to_numpy()[:-1]
    assert model.coding_.cuts.tolist() == cuts.tolist()
    assert (model.apply(x[:, None]) == 1 + np.searchsorted(cuts, x)).all()


@pytest.mark.parametrize(
    ("values", "cuts"),
    [
        ([0] * 3 + [1] * 97, [0]),
        ([*range(-12, 0), *[0] * 200, *range(1, 13)], [-1, 0]),
        ([*range(12), *[99] * 200], [11]),
    ],
)
def test_a_common_value_does_not_swallow_its_neighbours(values, cuts):
    model = CHAID().fit(np.array(values)[:, None], np.arange(len(values)) % 2)
    assert model.coding_.cuts.tolist() == cuts
