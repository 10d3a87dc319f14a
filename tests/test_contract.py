"""Every public estimator is found, and put through scikit-learn's checks."""

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks, get_tags
from support import assert_contract

import siftvote as sv
from siftvote.core.events import events_of
from siftvote.core.labels import encode_labels

ESTIMATORS = [
    name
    for name in sv.__all__
    if isinstance(one := getattr(sv, name), type) and issubclass(one, BaseEstimator)
]
_MEMBER = {"weight": 1.0, "sharpness": 1.0, "shift": 0.0}
#: For those that need an argument, or whose defaults would take long.
QUICK = {
    "AdaAdaSVM": lambda: sv.AdaAdaSVM(n_rounds=1, n_jobs=1),
    "AdaBoostM1": lambda: sv.AdaBoostM1(sv.NaiveBayes(), 3),
    "AdaBoostSVM": lambda: sv.AdaBoostSVM(n_rounds=3, n_jobs=1),
    "Auto": lambda: sv.Auto(
        plan={
            "metric": "accuracy",
            "seed": 0,
            "members": [_MEMBER | {"steps": ["standard"], "learner": "naive bayes"}],
        }
    ),
    "BoostedTrees": lambda: sv.BoostedTrees(20),
    "Cascade": lambda: sv.Cascade(sv.SVM(), n_stages=3, detection_rate=0.9),
    "Chain": lambda: sv.Chain(sv.Preparation(), DecisionTreeClassifier(random_state=0)),
    "ForestRegressor": lambda: sv.ForestRegressor(10),
    "PanelRegressor": lambda: sv.PanelRegressor(2, random_state=0),
    "Forest": lambda: sv.Forest(10),
    "GeneticCHAID": lambda: sv.GeneticCHAID(max_evaluations=10, cv=2),
    "GeneticSelector": lambda: sv.GeneticSelector(max_evaluations=200),
    "ImageChain": lambda: sv.ImageChain(sv.ImageFeatures(), sv.NaiveBayes()),
    "MLP": lambda: sv.MLP(random_state=0),
    "MultiBoost": lambda: sv.MultiBoost(sv.NaiveBayes(), 3),
    "OperatingPoint": lambda: sv.OperatingPoint(sv.NaiveBayes(), n_folds=2),
    "Panel": lambda: sv.Panel(2, random_state=0),
    "SVM": lambda: sv.SVM(tol=1e-10),
    "SVMEnsemble": lambda: sv.SVMEnsemble(3, 5, random_state=0),
    "Stacking": lambda: sv.Stacking([sv.NaiveBayes()], sv.NaiveBayes(), n_folds=2),
    "SubspaceEnsemble": lambda: sv.SubspaceEnsemble(
        sv.NaiveBayes(), sv.GeneticSelector(max_evaluations=20), 2, n_jobs=1
    ),
    "TopColumns": lambda: sv.TopColumns(2),
    "Workflow": lambda: sv.Workflow(sv.NaiveBayes()),
}
_COPIES = "check_sample_weight_equivalence_on_dense_data"
_SPLIT = {_COPIES: "a weighted row stays whole, while its copies are split and drawn apart"}
_SCALED = {_COPIES: "medians and scales ignore weights"}
EXEMPT = {
    "AdaAdaSVM": _SPLIT,
    "AdaBoostSVM": _SPLIT,
    "Auto": _SCALED,
    "BoostedTrees": _SPLIT,
    "Chain": _SCALED,
    "Cox": _SPLIT,
    "CoxLasso": _SPLIT,
    "Forest": _SPLIT,
    "GeneticCHAID": _SPLIT,
    "KNN": {_COPIES: "a repeated row takes several of the nearest places"},
    "Lasso": _SPLIT,
    **{f"{name}Regressor": _SPLIT for name in ("Forest", "Lasso", "PLS", "Panel", "Ridge", "SVMEnsemble")},
    "LinearSVM": {_COPIES: "the solver stops at a tolerance"},
    "Logistic": _SPLIT,
    "MDLDiscretizer": {"check_set_output_transform_pandas": "a frame comes back with categories"},
    "MLP": {_COPIES: "rows are drawn at random"},
    "MultiBoost": {_COPIES: "each row draws its own random weight"},
    "PLSDA": _SPLIT,
    "Panel": _SPLIT,
    "SVM": {"check_non_transformer_estimators_n_iter": "steps are not counted"},
    "SVMEnsemble": _SPLIT,
    "ShrunkLDA": _SCALED,
    "Stacking": _SPLIT,
    "SubspaceEnsemble": _SPLIT,
    "TopColumns": _SPLIT,
}
NAME_CHECKS = (
    "check_transformer_get_feature_names_out",
    "check_transformer_get_feature_names_out_pandas",
    "check_set_output_transform_pandas",
    "check_get_feature_names_out_error",
)
every_estimator = pytest.mark.parametrize("name", ESTIMATORS)
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def numbers_as_times(monkeypatch):
    """The checks know no survival target, so their `y` is taken for the times of events."""

    def as_events(y, n_rows):
        times = encode_labels(y, n_rows)[1]
        return events_of(np.ones(n_rows), times)

    monkeypatch.setattr("siftvote.outcomes.survival.models.as_events", as_events)


def built(name):
    return QUICK.get(name, getattr(sv, name))()


@every_estimator
def test_scikit_learns_checks(name):
    assert_contract(built(name), EXEMPT.get(name))


@every_estimator
def test_scikit_learns_checks_of_feature_names(name):
    estimator = built(name)
    if not get_tags(estimator).input_tags.two_d_array:
        pytest.skip("images have no feature names")
    for check in NAME_CHECKS if hasattr(estimator, "transform") else ():
        if check not in EXEMPT.get(name, ()):
            getattr(estimator_checks, check)(name, clone(estimator))
    # This check ends by wanting an error for columns in another order, which siftvote matches by name.
    with pytest.raises(AssertionError, match="^(predict|transform) did not raise$"):
        estimator_checks.check_dataframe_column_names_consistency(name, estimator)

    X, y = load_iris(return_X_y=True, as_frame=True)
    assert "fit" in dir(estimator)  # Tab completion asks every property, before and after the fit.
    assert "fit" in dir(estimator.fit(X, y > 0))
    answer = getattr(estimator, "predict", None) or estimator.transform
    np.testing.assert_array_equal(answer(pl.from_pandas(X.iloc[:, ::-1])), answer(X))
    with pytest.raises(ValueError, match="petal"):
        answer(X.iloc[:, :2])


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name not in ("Workflow", "ImageChain")])
def test_a_blank_row_gets_no_confident_answer(name):
    model, y = built(name), np.arange(60) % 3
    if hasattr(model, "predict_proba") and not model.learns_from_blanks:
        X = np.random.default_rng(0).normal(5 * y[:, None], 1, (60, 4))  # What is filled in lies in class 1.
        new = np.vstack([np.full(4, np.nan), X[2]])
        probabilities = model.fit(X, y).predict_proba(new)
        assert probabilities[0].max() < 0.4 and probabilities[1].argmax() == 2
        assert (model.predict(new) == probabilities.argmax(axis=1)).all()
