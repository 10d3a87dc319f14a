import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import mixed_table, reloaded

import siftvote as sv
from siftvote.selection.stumps import search as stumps_search
from siftvote.selection.stumps.kernels import MISSING, stump_edges
from siftvote.selection.stumps.search import quantile_bins


def slow_edge(values, signed, nominal):
    known = ~np.isnan(values)
    levels = np.unique(values[known])
    if nominal:
        edge = sum(abs(signed[values == level].sum()) for level in levels)
    else:
        edge = max(
            (abs(signed[values <= cut].sum() - signed[values > cut].sum()) for cut in levels), default=0
        )
    return edge + abs(signed[~known].sum())


@given(st.integers(0, 10**6), st.integers(1, 63), st.integers(1, 70))
def test_edges_match_trying_every_threshold(seed, n_rows, n_features):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_features, n_rows)).round(1)
    values[rng.random(values.shape) < 0.1] = np.nan
    signed = rng.integers(-(2**24), 2**24, n_rows, dtype=np.int32)
    nominal, order = rng.random(n_features) < 0.3, rng.permutation(n_features)
    edges = stump_edges(quantile_bins(values), nominal, signed, order)
    assert edges.tolist() == [slow_edge(values[j], signed, nominal[j]) for j in order]


def test_bins_keep_order_and_rare_values():
    values = np.vstack([1e15 + np.arange(1000), np.arange(1000) > 0, np.arange(1000) > 998])
    bins = quantile_bins(values).astype(int)
    assert (np.diff(bins) >= 0).all()
    assert [len(set(row)) for row in bins] == [MISSING, 2, 2]


def test_a_column_that_adds_something_beats_a_copy():
    X = np.random.default_rng(0).normal(size=(400, 30))
    X[:, 1:10] = X[:, :1]
    selector = sv.BoostedStumpSelector(2).fit(X, 1.5 * X[:, 0] + X[:, 20] > 0)
    assert selector.chosen_.tolist() == [0, 20]
    assert (selector.errors_ < 0.35).all()


def test_each_of_40_classes_gets_its_column():
    y = np.arange(400) % 40
    X = np.random.default_rng(0).normal(size=(400, 200))
    X[np.arange(400), 100 + y] += 6
    assert sv.BoostedStumpSelector(40).fit(X, y).chosen_.tolist() == list(range(100, 140))


def test_nominal_missing_constant_and_identifier_columns(tmp_path):
    X, y = mixed_table(60)
    X.insert(0, "name", [f"row {k}" for k in range(60)])
    X["gaps"] = np.where(y == "class 0", np.nan, 1.0)
    selector = reloaded(sv.BoostedStumpSelector().fit(X, y), tmp_path)
    assert X.columns[selector.chosen_[0]] == "gaps"
    assert not {"name", "empty"} & set(selector.get_feature_names_out())
    pair = sv.BoostedStumpSelector(2).fit(X.drop(columns="gaps"), y)
    pd.testing.assert_frame_equal(pair.transform(X), X[["signal", "colour"]])


def test_rows_without_weight_have_no_say():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 40)), rng.integers(3, size=200)
    weighted = sv.BoostedStumpSelector(9).fit(X, y, sample_weight=np.arange(200) < 100)
    assert np.array_equal(weighted.chosen_, sv.BoostedStumpSelector(9).fit(X[:100], y[:100]).chosen_)
    with pytest.raises(sv.SiftvoteError, match="one class"):
        sv.BoostedStumpSelector().fit(X, y, sample_weight=y == 0)


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(stumps_search, "THREADED_VALUES", 0)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 300)), rng.integers(2, size=50)
    one, three = (sv.BoostedStumpSelector(8, 100, n_jobs, random_state=0).fit(X, y) for n_jobs in (1, 3))
    assert np.array_equal(one.chosen_, three.chosen_)
