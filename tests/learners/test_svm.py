import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from support import assert_contract, mixed_table, reloaded

import siftvote as sv
from siftvote.learners.svm.kernels import Kernel, apply_formula, squared_distances
from siftvote.learners.svm.machines import fit_machines


def both_decisions(X, y, weights=None, memory_mb=1024, **options):
    options = {"tol": 1e-6, "decision_function_shape": "ovo", **options}
    ours = sv.SVM(memory_mb=memory_mb, **options).fit(X[::2], y[::2], sample_weight=weights)
    return ours.decision_function(X), SVC(**options).fit(
        X[::2], y[::2], sample_weight=weights
    ).decision_function(X)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "linear"},
        {"kernel": "poly", "coef0": 1.0},
        {"class_weight": "balanced"},
        {"class_weight": {0: 5}},
        {"C": 1e-5},
        {"C": 1e9},
        {"gamma": 1e3},
        {"gamma": 1e-9},
        {"memory_mb": 0.001},
        {"memory_mb": 0.02, "kernel": "poly"},
    ],
    ids=str,
)
def test_agrees_with_libsvm(load, options):
    X, y = load(return_X_y=True)
    np.testing.assert_allclose(*both_decisions(scale(X), y, **options), atol=1e-3)


def test_tiny_gamma_and_huge_cost_approach_the_linear_machine():
    # LIBSVM's single-precision cache loses this corner, so the limit is the reference.
    X, y = make_classification(150, 6, random_state=0)
    ours = sv.SVM(C=2.0**29, gamma=2.0**-30, tol=1e-6).fit(X, y).decision_function(X)
    np.testing.assert_allclose(ours, SVC(kernel="linear", tol=1e-6).fit(X, y).decision_function(X), atol=1e-3)


@given(st.integers(0, 1000), st.integers(-4, 8), st.integers(-5, 3), st.integers(2, 4))
def test_duplicate_rows_with_weights_and_clashing_labels(seed, log_cost, log_gamma, n_classes):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(25, 3))[rng.integers(25, size=80)]
    y = np.arange(80) // 2 % n_classes
    pair = both_decisions(X, y, rng.uniform(0.1, 3, 40), C=2.0**log_cost, gamma=2.0**log_gamma)
    np.testing.assert_allclose(*pair, atol=5e-3)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_a_wide_table_goes_through_the_base_matrix_and_agrees_too(kernel):
    np.testing.assert_allclose(
        *both_decisions(*make_classification(120, 200, random_state=0), kernel=kernel), atol=1e-3
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_ill_conditioned_pair_is_solved_in_few_steps(dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 12)) * 0.5 ** np.arange(12)
    y = (X[:, 6] * 2**6 + rng.normal(size=60) > 0).astype(int)
    base = squared_distances(X)
    ours = fit_machines(base.astype(dtype), y, 2, np.full(60, 1e5), Kernel("rbf", 0.01), max_steps=2000)
    theirs = SVC(C=1e5, kernel="precomputed", tol=1e-5).fit(np.expm1(-0.01 * base), y)
    assert theirs.n_iter_[0] > 10_000
    expected = -theirs.decision_function(np.expm1(-0.01 * base))
    np.testing.assert_allclose(ours.decisions(base)[0], expected, atol=0.02)


def test_a_large_offset_costs_no_digits():
    X, y = make_classification(100, 70, random_state=0)
    near, far = (sv.SVM(gamma=0.03, tol=1e-8).fit(Z, y).decision_function(Z) for Z in (X, X + 1e7))
    np.testing.assert_allclose(near, far, atol=1e-6)


def test_a_class_without_weight_is_never_predicted():
    X, y = load_wine(return_X_y=True)
    assert set(sv.SVM().fit(scale(X), y, sample_weight=y != 1).predict(scale(X))) == {0, 2}


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_rbf_values_match_expm1(dtype, tolerance):
    distances = np.append(np.logspace(-20, 4, 999), 0).astype(dtype)
    values = distances.copy()
    apply_formula(values, Kernel("rbf", 1.0).formula)
    np.testing.assert_allclose(values, np.expm1(-distances.astype(float)), rtol=tolerance)


def test_distances_match_scipy():
    A, B = np.random.default_rng(0).normal(size=(2, 9, 4))
    np.testing.assert_allclose(squared_distances(A, B), cdist(A, B, "sqeuclidean"))
    np.testing.assert_allclose(squared_distances(A), cdist(A, A, "sqeuclidean"), atol=1e-12)


def test_contract():
    assert_contract(sv.SVM(tol=1e-10), {"check_non_transformer_estimators_n_iter": "steps are not counted"})


def test_mixed_table_survives_saving(tmp_path):
    X, y = mixed_table(n_classes=3)
    model = sv.SVM().fit(X, y)
    assert model.score(X, y) > 0.85
    np.testing.assert_array_equal(reloaded(model, tmp_path).decision_function(X), model.decision_function(X))
