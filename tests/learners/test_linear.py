import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC
from support import replicated_noise

import siftvote as sv
from siftvote.data.table import as_table
from siftvote.learners.linear.families import LogisticFamily
from siftvote.learners.linear.path import lasso_path
from siftvote.learners.linear.tuning import TuningFolds

GLMNET = """
suppressMessages(library(glmnet)); given <- as.numeric(commandArgs(TRUE)); d <- read.csv("table.csv")
x <- as.matrix(d[, -(1:2)]); family <- if (max(d$y) > 1) "multinomial" else "binomial"
fit <- glmnet(x, factor(d$y), family, weights = d$w, alpha = given[1], lambda = given[2] * 2^(5:0),
              penalty.factor = as.numeric(seq_len(ncol(x)) > given[3]), thresh = 1e-14)
cat(predict(fit, x, s = given[2], type = "response"), "\\n")
cat(if (family == "binomial") as.numeric(coef(fit, s = given[2])))
"""


def table(n_columns, n_classes):
    X, y = make_classification(90, n_columns, n_informative=5, n_classes=n_classes, random_state=0)
    return pd.DataFrame(X * np.geomspace(0.1, 100, n_columns) + 3).add_prefix("x"), y


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R with glmnet is not installed")
@pytest.mark.parametrize(
    ("n_columns", "n_classes", "l1_ratio", "n_covariates"), [(200, 2, 1, 0), (12, 2, 0.4, 2), (12, 3, 1, 1)]
)
def test_the_lasso_agrees_with_glmnet(n_columns, n_classes, l1_ratio, n_covariates, tmp_path):
    X, y = table(n_columns, n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    pd.concat([pd.DataFrame({"y": y, "w": weights}), X], axis=1).to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "peer.R").write_text(GLMNET)
    # glmnet rescales the penalty factors to a mean of 1.
    arguments = map(str, [l1_ratio, 0.03 * (1 - n_covariates / n_columns), n_covariates])
    done = subprocess.run(["Rscript", "peer.R", *arguments], cwd=tmp_path, capture_output=True, text=True)
    if "no package called" in done.stderr:
        pytest.skip("glmnet is not installed")
    probabilities, coefficients = (np.array(line.split(), float) for line in done.stdout.split("\n"))
    model = sv.Lasso(0.03, l1_ratio, covariates=X.columns[:n_covariates]).fit(X, y, sample_weight=weights)
    found = model.predict_proba(X)[:, n_classes == 2 :]
    np.testing.assert_allclose(found.T.ravel(), probabilities, atol=2e-4)
    if n_classes == 2:
        np.testing.assert_allclose(model.coef_[0] * X.std(), coefficients[1:] * X.std(), atol=5e-4)
        np.testing.assert_array_equal(model.coef_[0] != 0, coefficients[1:] != 0)


@pytest.mark.parametrize("seed", range(4))
def test_every_point_of_the_path_meets_the_conditions_for_an_optimum(seed):
    rng = np.random.default_rng(seed)
    rows, l1_ratio = scale(rng.normal(size=(60, 80)) + rng.normal(size=(60, 1))), rng.choice([0.5, 1])
    codes = (rows[:, 0] - rows[:, 1] + rng.normal(size=60) > 0).astype(int)
    path = lasso_path(rows, LogisticFamily(codes), l1_ratio=l1_ratio, n_penalties=12, least_ratio=0.05)
    for penalty, (slopes,), (intercept,) in zip(*vars(path).values(), strict=True):
        errors = codes - 1 / (1 + np.exp(-rows @ slopes - intercept))
        pulls = (errors @ rows / 60 / penalty - (1 - l1_ratio) * slopes) / l1_ratio
        np.testing.assert_allclose(pulls[slopes != 0], np.sign(slopes[slopes != 0]), atol=0.02)
        assert np.abs(pulls).max() < 1.02


def test_a_covariate_stays_in_a_model_that_keeps_nothing_else():
    X, y = table(12, 2)
    model = sv.Lasso(10.0, covariates=["x3"]).fit(X, y)
    expected = LogisticRegression(C=np.inf, tol=1e-10).fit(X[["x3"]], y)
    assert model.selected_features_.tolist() == ["x3"]
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X[["x3"]]), atol=1e-5)
    with pytest.raises(sv.SiftvoteError, match="x99"):
        sv.Lasso(covariates=["x99"]).fit(X, y)
    with pytest.raises(sv.SiftvoteError, match="l1_ratio is a share"):
        sv.Lasso(l1_ratio=2).fit(X, y)


def test_ridge_leaves_a_covariate_unpenalised():
    X, y = table(12, 2)
    expected = LogisticRegression(C=np.inf, tol=1e-10).fit(X[["x3"]], y).coef_[0, 0]
    assert sv.Logistic(1e-9, covariates=["x3"]).fit(X, y).coef_[0, 3] == pytest.approx(expected, rel=1e-3)
    assert sv.Logistic(covariates=["x3"]).fit(X[["x3"]], y).coef_[0, 0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("kind", [sv.Logistic, sv.Lasso])
def test_a_blank_covariate_adds_nothing(kind):
    X, y = table(12, 3)
    model = kind(covariates=["age"], random_state=0).fit(X.assign(age=np.nan), y)
    assert not model.coef_[:, -1].any()
    assert model.score(X.assign(age=np.nan), y) > 0.5


def test_a_blank_in_a_nominal_covariate_gets_the_average_log_odds():
    y = np.arange(200) % 2
    X = pd.DataFrame({"sex": np.where((np.arange(200) % 10 < 2) ^ (y == 1), "f", "m")})
    model = sv.Lasso(covariates=["sex"]).fit(X, y)
    female, male, blank = model.decision_function(pd.DataFrame({"sex": ["f", "m", None]}))
    assert (female, male, blank) == pytest.approx((np.log(4), -np.log(4), 0), abs=1e-4)


def test_the_lasso_has_the_coefficients_that_glmnet_printed():
    X, y = load_breast_cancer(return_X_y=True)
    model = sv.Lasso(0.1).fit(X, y)
    printed = [
        5.24935,
        -0.850352,
        -0.172314,
        -0.00198561,
        -14.7364,
    ]  # From glmnet 4.1-6, the intercept first.
    np.testing.assert_allclose([*model.intercept_, *model.coef_[model.coef_ != 0]], printed, rtol=1e-3)


def test_tuning_by_subject_is_not_fooled_by_replicates():
    X, y, subjects = replicated_noise(40, 200)
    by_subject, by_row = (sv.Lasso(random_state=0).fit(X, y, groups) for groups in (subjects, None))
    assert by_subject.setting_ > 5 * by_row.setting_
    assert sv.PLSDA(random_state=0).fit(X, y, subjects).q2_.max() < 0.2


@pytest.mark.parametrize("model", [sv.Logistic(), sv.Lasso(), sv.PLSDA(), sv.ShrunkLDA()], ids=str)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_coefficients_are_in_the_datas_own_units(model, n_classes):
    X, y = table(12, n_classes)
    model.fit(X, y)
    scores = X.to_numpy() @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(scores.squeeze(), model.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_linear_svm_has_scikit_learns_coefficients(n_classes):
    X, y = table(12, n_classes)
    model, peer = sv.LinearSVM().fit(X, y), SVC(kernel="linear", decision_function_shape="ovo")
    expected = peer.fit(minmax_scale(X), y).decision_function(minmax_scale(X))
    np.testing.assert_allclose(
        (X.to_numpy() @ model.coef_.T + model.intercept_).squeeze(), expected, atol=0.01
    )


@pytest.mark.parametrize("n_columns", [12, 60, 200])
def test_pls_has_scikit_learns_components_and_the_textbooks_statistics(n_columns):
    X, y = table(n_columns, 2)
    rows = scale(X)
    model, peer = sv.PLSDA(3).fit(X, y), PLSRegression(3, scale=False).fit(rows, y)
    np.testing.assert_allclose(np.abs(model.component_scores(X)), np.abs(peer.x_scores_), atol=1e-8)
    np.testing.assert_allclose(np.abs(model.x_loadings_), np.abs(peer.x_loadings_), atol=1e-8)
    explained = (peer.x_scores_**2).sum(axis=0) * peer.y_loadings_[0] ** 2
    np.testing.assert_allclose(model.vip_**2, n_columns * peer.x_weights_**2 @ explained / explained.sum())
    assert model.r2y_[-1] == pytest.approx(peer.score(rows, y))
    assert model.r2x_[-1] == pytest.approx(((peer.x_scores_ @ peer.x_loadings_.T) ** 2).mean())

    fold, predicted = TuningFolds.of(as_table(X), LogisticFamily(y), 0).fold, np.empty(len(y))
    for k in range(5):
        predicted[fold == k] = peer.fit(rows[fold != k], y[fold != k]).predict(rows[fold == k])
    q2 = 1 - ((predicted - y) ** 2).mean() / y.var()
    assert sv.PLSDA(random_state=0).fit(X, y).q2_[2] == pytest.approx(q2)


@pytest.mark.parametrize("name", ["logistic", "lasso", "pls-da"])
def test_the_recipes_log_skewed_columns_unless_told_otherwise(name):
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = sv.recipe(name, random_state=0).fit(X, y)
    assert model.term_names_[0] == "alcohol"
    assert model.term_names_[1].startswith("log10(max(malic_acid")
    assert f"{model.setting_:.3g}" in model.describe()
    assert sv.recipe(name, log=False).fit(X, y).term_names_[1] == "malic_acid"
