import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from support import assert_contract, mixed_table, reloaded

import siftvote as sv
from siftvote.data.table import as_table

OPTIONS = [
    {},
    {"impute": "knn", "scale": "pareto"},
    {"impute": "half-minimum", "log": True, "normalize": "quotient"},
    {"normalize": "snv", "derivative": 1, "window": 3},
    {"normalize": "total", "max_missing": 0.5, "one_hot": False},
]


def unscaled(X, **options):
    return sv.Preparation(scale="none", **options).fit_transform(np.array(X, dtype=float))


@given(st.integers(0, 1000), st.sampled_from([("unit", StandardScaler), ("range", MinMaxScaler)]))
def test_agrees_with_scikit_learn(seed, scaling):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random((40, 5)) < 0.2, np.nan, rng.lognormal(size=(40, 5)) + 1e4)
    peer = make_pipeline(SimpleImputer(strategy="median"), scaling[1]()).fit(X[:25])
    ours = sv.Preparation(scale=scaling[0]).fit(X[:25])
    np.testing.assert_allclose(ours.transform(X), peer.transform(X), atol=1e-8)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_row_does_not_depend_on_its_batch_or_on_saving(options, tmp_path):
    X, _ = mixed_table()
    prepared = sv.Preparation(**options).fit(X[:80])
    whole = pd.DataFrame(prepared.transform(X[80:]))
    pd.testing.assert_frame_equal(pd.DataFrame(reloaded(prepared, tmp_path).transform(X[80:81])), whole[:1])
    assert whole.shape[1] == len(prepared.get_feature_names_out())
    assert np.isfinite(whole.select_dtypes("number")).all(axis=None)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("columns", [slice(None), ["noise", "constant", "signal"]])
def test_fitting_on_some_rows_of_a_table_is_fitting_on_a_copy_of_them(options, columns):
    table, rows = (
        as_table(mixed_table()[0].fillna({"noise": 0.5, "constant": 1, "signal": 0}).loc[:, columns]),
        np.arange(5, 90),
    )
    quick, slow = (
        sv.Preparation(**options).fit_table(table, rows),
        sv.Preparation(**options).fit(table.take(rows)),
    )
    np.testing.assert_array_equal(quick.transform_table(table).values, slow.transform_table(table).values)


def test_imputations():
    assert unscaled([[4, -3], [np.nan, np.nan], [0, 2]], impute="half-minimum")[1].tolist() == [2, -3]
    clusters = [[0, 1]] * 5 + [[9, 50]] * 7 + [[0.1, np.nan]]
    assert unscaled(clusters, impute="knn")[-1, 1] == pytest.approx(1)
    assert unscaled([[1, np.nan], [2, np.nan], [3, 1]], max_missing=0.5).shape == (3, 1)


def test_row_corrections():
    spectrum = np.random.default_rng(0).uniform(1, 9, 21)
    diluted = np.outer([1, 2, 5], spectrum)
    np.testing.assert_allclose(unscaled(diluted, normalize="total"), [spectrum / spectrum.sum()] * 3)
    np.testing.assert_allclose(unscaled(diluted + 3, normalize="snv").std(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(unscaled(diluted, derivative=2), savgol_filter(diluted, 11, 2, deriv=2))
    np.testing.assert_allclose(unscaled(diluted, log=True), np.log10(diluted), atol=2e-3)
    diluted[2, 0] *= 100  # One huge peak misleads the total, but not the quotient.
    np.testing.assert_allclose(unscaled(diluted, normalize="quotient")[:, 1:].std(axis=0), 0, atol=1e-12)


def test_constant_columns_never_count():
    prepared = sv.Preparation().fit(np.array([[0.1, np.nan]] * 7))
    assert prepared.transform([[5.0, 5.0]]).tolist() == [[0, 0]]


def test_contract():
    assert_contract(sv.Preparation())
