import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter
from scipy.stats import gmean, skew
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import estimator_checks
from support import assert_contract, mixed_table, reloaded

import siftvote as sv
from siftvote.data.table import as_table
from siftvote.estimators.parts import model_sentences
from siftvote.preprocessing.axis import stretches
from siftvote.preprocessing.profile import Profile, column_shapes

OPTIONS = [
    {},
    {"impute": "knn", "scale": "pareto"},
    {"impute": "half-minimum", "log": True, "normalize": "quotient"},
    {"normalize": "snv", "derivative": 1, "window": 3},
    {"normalize": "total", "max_missing": 0.5, "one_hot": False},
    {"log": "auto", "rank": True, "covariates": ["noise"]},
    {"baseline": "snip", "normalize": "msc", "zeros": "missing"},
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


@pytest.mark.parametrize(
    "check",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_set_output_transform_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_feature_names(check):
    getattr(estimator_checks, check)("Preparation", sv.Preparation())


def peaks(n_rows=60, n_columns=20):
    """Skewed intensities in which whatever is below 1 was written as 0, and the last column mostly is."""
    values = np.random.default_rng(0).lognormal(np.r_[[1.5] * (n_columns - 1), -1], 1, (n_rows, n_columns))
    return pd.DataFrame(np.where(values < 1, 0, values)).add_prefix("peak ")


def test_the_methods_text_has_what_happened_in_its_order():
    X = peaks() + 1
    text = model_sentences(sv.Preparation(max_missing=0.5, impute="knn", normalize="snv", log=True).fit(X))
    assert text.index("log-transformed") < text.index("normal variate") < text.index("unit variance")
    assert "missing" not in text
    X.iloc[:40, 0] = X.iloc[:2, 1] = np.nan
    text = model_sentences(sv.Preparation(max_missing=0.5).fit(X))
    assert "dropped (1 of them)" in text
    assert "median (2 cells)" in text


def test_missing_value_options_reach_non_detects():
    X = peaks().assign(smoker=np.arange(60) % 5 // 4)
    np.testing.assert_array_equal(unscaled(X), X)
    np.testing.assert_array_equal(unscaled(X, max_missing=0.5), X.drop(columns="peak 19"))
    filled = X.mask(X == 0).fillna(X[X > 0].min() / 2).assign(smoker=X["smoker"])
    np.testing.assert_array_equal(unscaled(X, impute="half-minimum"), filled)
    np.testing.assert_array_equal(unscaled(X, impute="half-minimum", max_missing=0.5, zeros="values"), X)
    answers = np.random.default_rng(0).poisson(0.7, (60, 20))
    np.testing.assert_array_equal(unscaled(answers, impute="knn", max_missing=0.3), answers)


def test_the_automatic_log_takes_only_skewed_amounts():
    rng = np.random.default_rng(0)
    amount = rng.lognormal(size=200)
    X = np.c_[amount, amount.round(), amount - 1, rng.normal(50, 5, 200), amount > 3]
    expected = np.c_[np.log10(amount), np.log10(amount.round() + 0.5), X[:, 2:]]
    np.testing.assert_allclose(unscaled(X, log="auto"), expected)
    assert np.isfinite(sv.Preparation(log="auto").fit(X).transform([[0, -4, 0, 0, 0]])).all()
    np.testing.assert_allclose(column_shapes(X).skewness, [*skew(X[:, :-1]), 0])


@pytest.mark.parametrize("log", [False, True, "auto"])
def test_formulas_give_the_prepared_values(log):
    X = pd.concat([mixed_table(60)[0], peaks(60, 2)], axis=1)
    step = sv.Preparation(log=log).fit(X)
    functions = {"log10": np.log10, "sqrt": np.sqrt, "max": np.maximum}
    for formula, prepared in zip(step.formulas(), step.transform(X).T, strict=True):
        x = X[formula.column]
        if formula.category:
            term = x.fillna("(blank)") == formula.category
        else:
            x = (x.cat.codes.mask(x.isna()) if formula.levels else x).fillna(formula.fill)
            term = eval(formula.template.format(x="x").replace("^", "**"), functions | {"x": x})
        np.testing.assert_allclose((term - formula.centre) * formula.factor, prepared, atol=1e-4)
    assert sv.Preparation(normalize="total").fit(X).formulas([0]) == [None]


def test_covariates_are_left_alone():
    X = peaks().assign(age=np.geomspace(1, 90, 60))
    step = sv.Preparation(normalize="total", log=True, rank=True, scale="none", covariates=["age"])
    np.testing.assert_array_equal(step.fit_transform(X)[:, -1], X["age"])
    np.testing.assert_array_equal(step.transform(X)[:, :-1], step.fit_transform(peaks()))


def test_log_ratios_and_scatter():
    counts = peaks().round().to_numpy() * 100  # Too coarse for reads, which would be thinned.
    ratios = np.log((counts + 50) / gmean(counts + 50, axis=1, keepdims=True))
    np.testing.assert_allclose(unscaled(counts, normalize="clr"), ratios, atol=1e-12)
    with pytest.raises(sv.SiftvoteError, match="negative"):
        unscaled(counts - 1, normalize="clr")
    lines = [np.polyfit(counts.mean(axis=0), row, 1) for row in counts]
    expected = [(row - shift) / slope for row, (slope, shift) in zip(counts, lines, strict=True)]
    np.testing.assert_allclose(unscaled(counts, normalize="msc"), expected, atol=1e-8)


@pytest.mark.parametrize("name", ["{}", "X{}", "{} cm-1"])
def test_a_derivative_stops_at_gaps(name):
    axis = np.r_[1000:900:-2, 600:592:-2, 300:200:-2]
    X = pd.DataFrame(np.outer([1, 2], axis), columns=[name.format(at) for at in axis]).assign(age=[30, 40])
    derived = sv.Preparation(derivative=1, scale="none").fit_transform(X)
    np.testing.assert_allclose(derived, np.c_[np.outer([-2, -4], np.ones(len(axis))), [30, 40]])


def test_uneven_axes_and_plain_names_have_no_gaps():
    for names in (np.linspace(50, 200, 300) ** 2, (np.arange(300) * 1.3).round(), ["a", "b", "c7", "d"]):
        assert stretches(tuple(map(str, names))) == ((0, len(names)),)


@pytest.mark.parametrize("method", ["arpls", "asls", "snip"])
@pytest.mark.parametrize("n_points", [300, 3000])
def test_baselines_go_and_peaks_stay(method, n_points):
    x = np.linspace(0, 1, n_points)
    bands = np.exp(-(((x - 0.3) / 0.01) ** 2)) + np.exp(-(((x - 0.7) / 0.01) ** 2))
    X = bands + np.outer([1, 3], 2 + x + x**2 / 2) + np.random.default_rng(0).normal(0, 0.003, (2, n_points))
    np.testing.assert_allclose(unscaled(X, baseline=method), [bands] * 2, atol=0.08)


def test_profiles():
    rng = np.random.default_rng(0)
    tables = {
        (True, False): peaks(),
        (False, True): rng.normal(size=(40, 5000)).cumsum(axis=1),
        (False, False): pd.DataFrame({"word": ["a", "b"]}),
    }
    for expected, X in tables.items():
        profile = Profile(as_table(X))
        assert (profile.is_skewed, profile.is_spectrum) == expected


def test_noisy_spectra_have_a_smooth_mean_and_taxa_sorted_by_size_do_not():
    rng, axis = np.random.default_rng(0), np.arange(200)
    spectra = np.exp(-(((axis - 80) / 6) ** 2)) + rng.normal(0, 0.05, (40, 200))
    taxa = rng.poisson(1000 * 0.97**axis, (40, 200))
    assert [Profile(as_table(one)).has_smooth_mean for one in (spectra, taxa)] == [True, False]
