import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy
from support import mixed_table

import siftvote as sv
from siftvote.learners.c45.pruning import pessimistic_errors


def bits(weights):
    return (xlogy(sum(weights), sum(weights)) - xlogy(weights, weights).sum()) / np.log(2)


def plain_best_cut(column, y, weights):
    """(gain, gain ratio, last value on the left), by trying every cut."""
    known = ~np.isnan(column)
    least = max(2, 0.1 * weights[known].sum() / 3)
    cuts = []
    for value in np.unique(column[known])[:-1]:
        sides = np.array([np.bincount(y, weights * side, 3) for side in (column <= value, column > value)])
        if sides.sum(axis=1).min() >= least:
            gain = bits(sides.sum(axis=0)) - bits(sides[0]) - bits(sides[1])
            cuts.append((gain, bits(np.array([*sides.sum(axis=1), weights[~known].sum()])), value))
    gain, split_bits, value = max(cuts)
    gain -= np.log2(len(cuts))
    return gain / weights.sum(), gain / split_bits, value


@given(st.integers(0, 1000))
def test_root_matches_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    y, weights = np.arange(90) % 3, rng.uniform(1, 3, 90)
    X = rng.normal(2 * y[:, None], size=(90, 4)).round(1)
    X[rng.random(X.shape) < 0.1] = np.nan
    gains, ratios, values = np.array([plain_best_cut(column, y, weights) for column in X.T]).T
    best = np.argmax(ratios * (gains >= gains.mean() - 1e-3))
    model = sv.C45(None, max_depth=1).fit(X, y, sample_weight=weights)
    assert (model.column_[0], model.threshold_[0]) == (best, values[best])


@given(st.integers(0, 1000), st.sampled_from([None, 0.25]))
def test_leaves_share_out_every_row_and_weights_are_repeats(seed, confidence):
    X, y = mixed_table(n_classes=4, seed=seed)
    X = X.mask(np.random.default_rng(seed).random(X.shape) < 0.2)
    model = sv.C45(confidence).fit(X, y, sample_weight=np.full(120, 2))
    np.testing.assert_allclose(model.counts_[model.n_children_ == 0].sum(axis=0), 60, atol=1e-3)
    # Only on categories: a numeric cut also asks for enough distinct rows.
    X = X.round().astype("category").drop(columns="size")
    model = sv.C45(confidence).fit(X, y, sample_weight=np.full(120, 2))
    repeated = sv.C45(confidence).fit(pd.concat([X, X]), np.tile(y, 2))
    np.testing.assert_allclose(model.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


def test_pruning_shrinks_a_tree_on_noisy_labels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(600, 8))).astype(bool)
    y = X[0] ^ (rng.random(600) < 0.15)
    assert sv.C45().fit(X, y).n_leaves_ == 2 < sv.C45(None).fit(X, y).n_leaves_


def test_a_faultless_leaf_is_charged_the_binomial_limit():
    assert (1 - pessimistic_errors(6.0, 0.0, 0.25, 0.6745) / 6) ** 6 == pytest.approx(0.25)


def test_prints_ordinal_cuts_and_empty_branches():
    size = pd.Categorical(list("SSMMLL"), ["S", "M", "L"], ordered=True)
    tree = sv.C45().fit(pd.DataFrame({"size": size}), list("aaaabb"))
    assert tree.to_text() == "size <= M: a (4)\nsize > M: b (2)"
    site = pd.Categorical(list("xxyyy"), ["x", "y", "z"])
    tree = sv.C45().fit(pd.DataFrame({"site": site}), list("aabbb"))
    assert tree.to_text() == "site = x: a (2)\nsite = y: b (3)\nsite = z: b (0)"
    assert tree.predict(pd.DataFrame({"site": ["z", "new", "x"]})).tolist() == ["b", "b", "a"]


@pytest.mark.parametrize("pair", [(1e-12, 2e-12), (1.0, np.nextafter(1.0, 2))])
def test_cuts_between_close_values(pair):
    X, y = np.tile(pair, 10)[:, None], np.arange(20) % 2
    assert sv.C45().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("field", ["column_", "n_children_"])
def test_a_damaged_tree_raises(field):
    X, y = mixed_table()
    model = sv.C45().fit(X, y)
    getattr(model, field)[:] = 10**9
    with pytest.raises(IndexError):
        model.predict(X)
