"""The numbers behind a design, each against a peer or a slow, obvious twin."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from support import reloaded

import siftvote as sv
from siftvote.data.table import as_table
from siftvote.design.batch_adjustment import BatchAdjustment
from siftvote.design.batch_effects import ADJUSTMENTS
from siftvote.design.components import PrincipalComponents
from siftvote.design.drift import drift_at
from siftvote.workflow.batches import BatchStep
from siftvote.workflow.covariates import JoinCovariates


def test_combat_gives_the_values_of_sva():
    """The numbers are those of sva 3.46's ComBat, with its defaults."""
    i, j = np.arange(1, 13)[:, None], np.arange(1, 5)
    table = as_table(np.sin(i * j) * (1 + (i > 5) * j / 2) + (i > 5) * j).with_roles(batch=i[:, 0] > 5)
    adjusted = BatchAdjustment.learn(table, np.ones((12, 1)), "combat").apply(table).values
    from_r = [1.84596, -0.15048, 2.43473, -0.1759, 1.76976, -0.07919, 0.20241, 0.95795]
    np.testing.assert_allclose(adjusted[[0, -1]].T.ravel(), from_r, atol=1e-4)


@pytest.mark.parametrize("method", ADJUSTMENTS)
def test_an_adjustment_keeps_blanks_covariates_and_positive_amounts(method, tmp_path):
    rng, batch = np.random.default_rng(0), np.repeat([0, 1, 2], 20)
    frame = (
        pd.DataFrame(rng.lognormal(batch[:, None], 1, (60, 6)))
        .add_prefix("f")
        .mask(rng.random((60, 6)) < 0.1)
    )
    table = as_table(frame.assign(age=30.0 + batch, constant=1.0, empty=np.nan)).with_roles(batch=batch)
    table = table.with_covariates("age")
    model = sv.Workflow(sv.Logistic(1.0), [BatchStep(method)]).fit(table, np.arange(60) % 2)
    adjusted = reloaded(model, tmp_path).row_by_row(table)[0].values
    np.testing.assert_array_equal(np.isnan(adjusted), np.isnan(table.values))
    np.testing.assert_allclose(adjusted[:, 6:8], table.values[:, 6:8])
    assert np.ptp(pd.DataFrame(np.log(adjusted[:, :6])).groupby(batch).mean().mean(axis=1)) < 0.1


def test_a_held_out_batch_is_predicted_alike_whatever_its_labels():
    rng, batch, y = np.random.default_rng(0), np.repeat([0, 1, 2], 30), np.arange(90) % 2
    table = as_table(rng.normal(2 * batch[:, None] + y[:, None], 1, (90, 8))).with_roles(batch=batch)
    model = sv.Workflow(sv.SVM(), [BatchStep(random_state=0)], [JoinCovariates()], random_state=0)
    table = table.with_covariates("x0")
    first, second = (
        sv.evaluate(model, table, labels, n_jobs=1).held_out.probabilities
        for labels in (y, np.where(batch == 2, rng.random(90) < 0.8, y))
    )
    np.testing.assert_array_equal(first[60:], second[60:])
    assert not np.allclose(first[:60], second[:60])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_covariates_alone_are_a_logistic_regression_without_a_penalty(n_classes):
    rng, y = np.random.default_rng(0), np.arange(200) % n_classes
    X = pd.DataFrame({"age": rng.normal(50 + 5 * y, 10), "smoker": (rng.random(200) < 0.2 + 0.2 * y) * 1.0})
    table = as_table(X).with_covariates(list(X))
    ours = sv.Workflow(DummyClassifier(), after=[JoinCovariates()]).fit(table, y).predict_proba(X)
    theirs = LogisticRegression(C=1e9, tol=1e-8).fit(scale(X), y).predict_proba(scale(X))
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


@given(st.integers(0, 999), st.sampled_from([0.0, 1.0, 4.0, 100.0]))
def test_a_control_has_no_part_in_the_curve_that_judges_it(seed, span):
    rng = np.random.default_rng(seed)
    places, controls = np.sort(rng.choice(99, 8, replace=False)) * 1.0, rng.normal(size=(8, 3))
    controls[rng.integers(8), 0], own = np.nan, rng.integers(8)
    blanked = np.where(np.arange(8)[:, None] == own, np.nan, controls)
    np.testing.assert_allclose(
        drift_at(places, controls, None, span)[own], drift_at(places, blanked, places, span)[own], atol=1e-6
    )


def test_a_wide_curve_is_the_least_squares_line_and_level_beyond_the_controls():
    places, controls = (
        np.arange(0.0, 100, 5),
        np.random.default_rng(0).normal(np.arange(20)[:, None] / 10, 0.1, (20, 1)),
    )
    line = np.polynomial.Polynomial.fit(places, controls[:, 0], 1)
    found = drift_at(places, controls, np.array([-50, 12, 71, 200]), 100.0)[:, 0]
    np.testing.assert_allclose(found, line(np.array([0, 12, 71, 95])), atol=0.01)


@pytest.mark.parametrize("shape", [(40, 300), (300, 4)])
def test_components_are_those_of_scikit_learn(shape):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(shape[0], 2)) * [3, 2] @ rng.normal(size=(2, shape[1])) + rng.normal(size=shape)
    found, peer = PrincipalComponents.of(as_table(values)), PCA(2, svd_solver="full").fit(scale(values))
    np.testing.assert_allclose(np.abs(found.scores), np.abs(peer.transform(scale(values))), atol=1e-4)
    np.testing.assert_allclose(found.shares, peer.explained_variance_ratio_)
