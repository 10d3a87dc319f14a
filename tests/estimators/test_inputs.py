"""What a caller may hand an estimator, and what must not pass in silence."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, RepeatedStratifiedKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import mixed_table

import siftvote as sv
from siftvote.data.rows import as_rows
from siftvote.estimators.nesting import fit_nested


def test_a_polars_frame_is_matched_by_name_with_its_text_and_enum_columns():
    X, y = mixed_table()
    frame = pl.from_pandas(X.astype({"size": object})).cast({"size": pl.Enum(["S", "M", "L"])})
    expected = sv.NaiveBayes().fit(X, y).predict_proba(X)
    model = sv.NaiveBayes().fit(frame, pl.Series(list(y)))
    assert model.feature_names_in_.tolist() == frame.columns
    np.testing.assert_allclose(model.predict_proba(frame.select(frame.columns[::-1])), expected)


@pytest.mark.parametrize("shuffled", ["y", "groups", "sample_weight"])
def test_a_series_in_another_order_is_refused(shuffled):
    X, y = load_iris(return_X_y=True, as_frame=True)
    given = {"y": y, "groups": pd.Series(X.index // 2), "sample_weight": y + 1.0}
    given[shuffled] = given[shuffled].sample(frac=1, random_state=0)
    for call in (sv.Logistic().fit, lambda X, **given: sv.evaluate(sv.SVM(), X, **given)):
        with pytest.raises(sv.SiftvoteError, match=f"{shuffled} has X's index in another order"):
            call(X, **given)


def test_guesses_about_new_rows_are_said():
    X, y = mixed_table()
    model = sv.NaiveBayes().fit(X, y)
    with pytest.warns(UserWarning, match="'mauve' in 'colour'"):
        model.predict(X.assign(colour="mauve"))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X.to_numpy())


def test_numbers_held_as_strings_are_numbers():
    X, y = load_iris(return_X_y=True, as_frame=True)
    expected = sv.NaiveBayes().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(sv.NaiveBayes().fit(X.astype(str), y).predict_proba(X), expected)


def test_subjects_can_never_become_weights():
    for name in sv.__all__:
        if isinstance(public := getattr(sv, name), type) and issubclass(public, BaseEstimator):
            parameters = list(inspect.signature(public.fit).parameters.values())[3:4]
            assert [one.name for one in parameters if one.kind == one.POSITIONAL_OR_KEYWORD] in (
                [],
                ["groups"],
            ), name


def test_a_sparse_table_gives_the_dense_result_within_the_limit(monkeypatch):
    X, y = load_iris(return_X_y=True)
    expected = sv.evaluate(sv.SVM(), X, y, cv=3).auc
    assert sv.evaluate(sv.SVM(), sparse.csc_array(X), y, cv=3).auc == expected
    monkeypatch.setattr("siftvote.data.table.MAX_CELLS", 100)
    with pytest.raises(sv.SiftvoteError, match="600 cells and the limit is 100"):
        sv.SVM().fit(sparse.csr_array(X), y)


def searched(cv, **roles):
    X, y = np.random.default_rng(0).normal(size=(48, 3)), np.arange(48) % 2
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [1.0]}, cv=cv, error_score="raise")
    return fit_nested(search, as_rows(X, y, **roles), y)


@pytest.mark.parametrize(("cv", "n_splits"), [(LeaveOneGroupOut(), 12), (TimeSeriesSplit(3), 3)])
def test_an_inner_splitter_that_keeps_subjects_apart_is_obeyed(cv, n_splits):
    assert searched(cv, groups=np.arange(48) // 4).n_splits_ == n_splits


@pytest.mark.parametrize("cv", [RepeatedStratifiedKFold(n_splits=2, n_repeats=2), TimeSeriesSplit(4)])
def test_an_inner_splitter_that_cuts_through_subjects_is_refused(cv):
    with pytest.raises(sv.SiftvoteError, match=f"{type(cv).__name__} puts a subject on both sides"):
        searched(cv, groups=np.arange(48) // 4)


@pytest.mark.parametrize("groups", [None, np.arange(48) // 4])
def test_weights_reach_a_pipeline_inside_a_search(groups):
    search = searched(3, groups=groups, sample_weight=1 + 99.0 * (np.arange(48) % 2))
    assert search.predict(np.zeros((1, 3))) == 1
    assert search.predict_proba(np.zeros((1, 3)))[0, 1] > 0.95


def test_shap_explains_a_model_on_a_frame():
    shap = pytest.importorskip("shap")
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = sv.recipe("pls-da").fit(X, y)
    explainer = shap.KernelExplainer(model.predict_proba, X[::30])
    values = explainer.shap_values(X[:1], silent=True)
    np.testing.assert_allclose(values.sum(axis=1) + explainer.expected_value, model.predict_proba(X[:1]))
    assert model.feature_names_in_.tolist() == X.columns.tolist()
