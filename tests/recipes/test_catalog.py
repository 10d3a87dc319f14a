from inspect import signature

import numpy as np
import pytest
from sklearn.datasets import load_wine

import siftvote as sv
from siftvote.recipes.registry import RECIPES

PLAN = {
    "metric": "accuracy",
    "seed": 0,
    "members": [{"steps": ["standard"], "learner": "lda 0.1", "weight": 1, "sharpness": 1, "shift": 0}],
}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("svm-ensemble", {"n_members": 3}),
        ("auto", {"plan": PLAN}),
        ("logistic", {}),
        ("forest", {"n_trees": 9}),
    ],
)
def test_a_blank_in_a_column_that_was_complete_gets_the_training_median(name, options):
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = sv.recipe(name, **options).fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba(X.assign(alcohol=np.nan)),
        model.predict_proba(X.assign(alcohol=X["alcohol"].median())),
    )


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("forest", {"n_members": 3}, "takes no n_members"),
        ("logistic", {"prepare": {"lg": True}}, "Did you mean 'log'"),
        ("chaid", {"prepare": {"log": True}}, "takes no preparation"),
        ("logistic", {"select": "csf"}, "Did you mean 'cfs'"),
    ],
)
def test_a_wrong_option_is_named(name, options, message):
    with pytest.raises(sv.SiftvoteError, match=message):
        sv.recipe(name, **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in RECIPES),
        ("chaid", {"numeric_target": True}),
        ("ga-boost", {"evaluator": "none", "ensemble": "single"}),
    ],
)
def test_every_recipes_fit_takes_groups_third(name, options):
    assert list(signature(sv.recipe(name, **options).fit).parameters)[:3] == ["X", "y", "groups"]


@pytest.mark.parametrize(
    "model", [sv.recipe("forest", n_trees=30, random_state=0), sv.SVM(gamma=0.03)], ids=["forest", "svm"]
)
def test_a_huge_code_in_one_cell_spoils_no_other_row(model):
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 30))
    X[:, 0] += 4 * y
    X[0, 0] = 1e11
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


@pytest.mark.parametrize("name", ["pls-da", "logistic"])
def test_class_weights_move_the_threshold_also_for_equal_classes(name):
    y = np.arange(200) % 2 == 1
    X = np.random.default_rng(0).normal(0.5 * y[:, None], size=(200, 3))
    assert sv.recipe(name, class_weight={0: 1, 1: 50}, random_state=0).fit(X, y).predict(X).mean() > 0.9
