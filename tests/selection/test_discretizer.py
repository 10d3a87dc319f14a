import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from support import assert_contract, mixed_table, reloaded

import siftvote as sv


def slow_cuts(values, labels, weights):
    def bits(rows):
        return entropy(np.bincount(labels[rows], weights[rows]), base=2)

    def cuts_within(rows):
        distinct = np.unique(values[rows])
        if len(distinct) < 2:
            return []
        candidates = (distinct[1:] + distinct[:-1]) / 2
        sides = [(rows & (values <= cut), rows & (values > cut)) for cut in candidates]
        total = weights[rows].sum()
        after = [sum(weights[side].sum() * bits(side) for side in pair) / total for pair in sides]
        best = np.argmin(np.round(after, 10))
        k, k_left, k_right = (len(set(labels[part])) for part in (rows, *sides[best]))
        left, right = sides[best]
        cost = np.log2(3**k - 2) - k * bits(rows) + k_left * bits(left) + k_right * bits(right)
        gain = bits(rows) - after[best]
        if gain < 1e-10 or gain * total <= np.log2(len(candidates)) + cost:
            return []
        return [*cuts_within(left), candidates[best], *cuts_within(right)]

    return cuts_within(~np.isnan(values))


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from(["none", "whole", "fractional"]))
def test_cuts_match_the_slow_twin(seed, n_classes, weighting):
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=60)
    values = rng.normal(2.0 * labels).round(1)
    values[rng.random(60) < 0.1] = np.nan
    weights = {"none": np.ones(60), "whole": rng.integers(1, 4, 60), "fractional": rng.random(60)}[weighting]
    counts = weights / weights.mean() if weighting == "fractional" else weights
    found = sv.MDLDiscretizer().fit(values[:, None], labels, sample_weight=weights).cut_points_[0]
    assert found == pytest.approx(slow_cuts(values, labels, counts))


@pytest.mark.parametrize("name", ["iris", "labor", "ionosphere", "glass", "diabetes", "vehicle"])
def test_cuts_match_weka(shared, name):
    reference = json.loads((shared / "reference" / "weka.json").read_text())["datasets"][name]
    data = sv.read_table(shared / ("reference" if name == "vehicle" else "data/tables") / f"{name}.arff")
    found = sv.MDLDiscretizer().fit(data.X, data.y).cut_points_
    for column, cuts in reference["mdl_cut_points"].items():
        assert found[int(column)] == pytest.approx(cuts)


def test_a_value_on_a_cut_goes_down_and_a_blank_stays():
    model = sv.MDLDiscretizer().fit([[1], [2], [3], [7], [8], [9]], list("aaabbb"))
    np.testing.assert_array_equal(model.transform([[5], [5.01], [np.nan], [-99]]).ravel(), [0, 1, np.nan, 0])


@pytest.mark.parametrize("low", [1 + 2.0**-52, 1.7e308, -5e-324])
def test_neighbouring_floats_are_told_apart(low):
    X = np.repeat([low, np.nextafter(low, np.inf)], 10)[:, None]
    y = np.repeat([0, 1], 10)
    np.testing.assert_array_equal(sv.MDLDiscretizer().fit_transform(X, y).ravel(), y)


def test_bins_stop_at_the_limit():
    y = np.arange(300).repeat(30)
    assert len(sv.MDLDiscretizer().fit(y[:, None], y).cut_points_[0]) == 254


def test_a_frame_gets_ordered_intervals_and_keeps_the_rest(tmp_path):
    X, y = mixed_table()
    X.index += 100
    model = sv.MDLDiscretizer().fit(X, y)
    binned = model.transform(X)
    assert binned["signal"].cat.ordered and binned["signal"].cat.categories[0].startswith("(-inf, ")
    assert binned["noise"].cat.categories.tolist() == ["(-inf, inf]"]
    assert binned["colour"].dropna().tolist() == X["colour"].dropna().tolist()
    pd.testing.assert_frame_equal(binned.isna(), X.isna())
    pd.testing.assert_frame_equal(reloaded(model, tmp_path).transform(X), binned)
    assert sv.Chain(sv.MDLDiscretizer(), sv.NaiveBayes()).fit(X, y).score(X, y) > 0.85


def test_contract():
    assert_contract(sv.MDLDiscretizer())
