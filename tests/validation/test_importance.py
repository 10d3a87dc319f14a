import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import siftvote as sv


def hidden_columns(n_rows):
    """The class follows x100 XOR x400, and x200 once the noise x300 is taken off it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 500))
    y = (2 * np.sign(X[:, 100] * X[:, 400]) + 2 * X[:, 200]) > 0
    X[:, 200] += X[:, 300]
    return X, y


class Knowing(ClassifierMixin, BaseEstimator):
    """Uses four columns, and does not say which."""

    def fit(self, X, y):
        self.inner_ = QuadraticDiscriminantAnalysis().fit(X[:, 100::100], y)
        self.classes_ = self.inner_.classes_
        return self

    def predict_proba(self, X):
        return self.inner_.predict_proba(X[:, 100::100])

    def predict(self, X):
        return self.inner_.predict(X[:, 100::100])


def test_a_suppressor_and_an_xor_pair_are_found_among_500_columns():
    table = sv.evaluate(Knowing(), *hidden_columns(600), cv=3, importance=True, n_jobs=1).importance
    assert len(table) == 500 and set(table["column"][:4]) == {"x100", "x200", "x300", "x400"}
    assert table["importance"][3] > 0.02 > 10 * table["importance"][4]


def test_a_linear_model_that_learnt_a_suppressor_shows_it():
    X, y = hidden_columns(1500)
    y = X[:, 200] > X[:, 300]
    table = sv.evaluate(sv.Logistic(0.1), X, y, cv=3, importance=True, n_jobs=1).importance
    assert set(table["column"][:2]) == {"x200", "x300"}


def test_columns_that_stand_in_for_one_another_are_measured_as_a_group():
    rng, y = np.random.default_rng(0), np.arange(150) % 2
    X = rng.normal(size=(150, 200))
    X[:, :8] = rng.normal(3 * y)[:, None] + 0.2 * X[:, :8]
    table = sv.evaluate(sv.Logistic(0.1), X, y, cv=3, importance=True, n_jobs=1).importance
    top = table.head(8)
    assert set(top["column"]) == {f"x{j}" for j in range(8)} and top["group"].nunique() == 1
    assert (
        top["group_importance"][0] == pytest.approx(top["importance"].sum())
        and top["group_importance"][0] > 0.25
    )


def test_the_default_recipe_is_measured_by_its_own_members():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
    frame = X.assign(label=np.where(X["b"] * X["d"] > 0, "same", "other"))
    table = sv.Study(frame, "label").fit(members=3, bootstraps=5, permutations=0, jobs=1).tables["importance"]
    assert (
        set(table["column"][:2]) == {"b", "d"} and table["importance"][1] > 0.2 > 5 * table["importance"][2]
    )
