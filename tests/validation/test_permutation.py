from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from support import mixed_table, replicated_noise

import siftvote as sv
from siftvote.data.rows import as_rows
from siftvote.validation.permutation import default_test
from siftvote.validation.samples import Samples


@pytest.mark.parametrize("model", [sv.SVMEnsemble(6, 10), sv.SVM()], ids=["vote", "folds"])
def test_a_clear_shift_between_subjects_gets_the_smallest_p(model):
    X, y, groups = replicated_noise(20, 5)
    found = sv.permutation_test(model, X + 3 * y[:, None], y, groups, n_permutations=39)
    assert (found.p_value, found.shuffled, len(found.null_scores)) == (1 / 40, "whole subjects", 39)
    assert len(found.run_seconds) == 39


def test_labels_that_vary_within_subjects_are_shuffled_there():
    X, _, groups = replicated_noise(12, 3)
    y = np.tile([0, 1, 1], 12)
    found = sv.permutation_test(sv.SVM(), X + 5 * y[:, None], y, groups, n_permutations=19, cv=3)
    assert (found.p_value, found.shuffled) == (0.05, "within subjects")


def test_the_observed_score_is_the_one_that_fit_and_evaluate_report():
    X, y = mixed_table(n_classes=4)
    ensemble = sv.SVMEnsemble(6, 10, random_state=3)
    assert sv.permutation_test(ensemble, X, y, n_permutations=1).score == pytest.approx(
        ensemble.fit(X, y).vote_accuracy_
    )
    assert sv.permutation_test(sv.SVM(), X, y, n_permutations=1, metric="auc").score == pytest.approx(
        sv.evaluate(sv.SVM(), X, y).auc
    )


def test_stopping_early_gives_besag_and_cliffords_p():
    X, y, groups = replicated_noise(20, 5, seed=1)
    full, early = (
        sv.permutation_test(sv.SVM(), X, y, groups, 60, cv=3, early_stop=stop) for stop in (False, True)
    )
    matched = full.null_scores >= full.score - 1e-12
    assert full.p_value == (matched.sum() + 1) / 61
    assert early.stopped_early
    assert early.p_value == 10 / (np.flatnonzero(matched)[9] + 1)
    np.testing.assert_array_equal(early.null_scores, full.null_scores[: len(early.null_scores)])
    assert list(replace(full, null_scores=np.arange(1.0, 7)).five_numbers.values()) == [1, 2, 3.5, 5, 6]


def test_noise_is_rarely_significant():
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    p_values = [
        sv.permutation_test(
            sv.SVMEnsemble(3, 4), rng.normal(size=(30, 200)), y, None, 19, seed, n_jobs=1
        ).p_value
        for seed in range(40)
    ]
    assert np.sum(np.array(p_values) <= 0.05) <= 5


def test_a_class_with_more_replicates_or_weight_is_not_significant_for_that():
    groups = np.repeat(np.arange(30), [6] * 15 + [2] * 15)
    X, y = np.zeros((len(groups), 1)), groups < 15
    assert sv.permutation_test(DummyClassifier(), X, y, groups, 19, cv=3).p_value > 0.2
    assert (
        sv.permutation_test(DummyClassifier(), X, y, None, 19, cv=3, sample_weight=np.where(y, 5, 1)).p_value
        > 0.2
    )


def test_one_stray_label_does_not_cost_the_tests_power():
    X, y, groups = replicated_noise(20, 5)
    X, y[0] = X + 3 * y[:, None], 1 - y[0]
    assert sv.permutation_test(sv.SVM(), X, y, groups, 39, cv=5).p_value == 1 / 40


def test_the_ensemble_has_a_stand_in_unless_members_or_a_selector_are_given():
    X, y = mixed_table(n_classes=3)
    quick = sv.permutation_test(sv.SVMEnsemble(), X, y)
    assert (quick.is_stand_in, quick.metric, quick.p_value) == (True, "auc", 0.01)
    assert "stand-in" in quick.method
    assert not sv.SVMEnsemble(100).stand_in(as_rows(np.eye(3)))
    assert not sv.recipe("svm-ensemble", select="anova").stand_in(as_rows(np.eye(3)))
    assert sv.recipe("svm-ensemble", prepare={"log": True}).stand_in(as_rows(np.eye(3)))


def test_the_stand_in_takes_any_metric_folds_and_threads():
    X, y = mixed_table()
    options = {"n_permutations": 19, "metric": "kappa", "cv": 3, "n_repeats": 2}
    one, two = (sv.permutation_test(sv.SVMEnsemble(), X, y, n_jobs=n, **options) for n in (1, 2))
    assert one.method.startswith("3-fold cross-validation, repeated 2 times") and one.p_value == 0.05
    np.testing.assert_array_equal(one.null_scores, two.null_scores)


@pytest.mark.parametrize("are_grouped", [False, True])
def test_the_stand_in_rarely_finds_noise_significant(are_grouped):
    tables = [replicated_noise(15, 20, seed=seed) for seed in range(40)]
    p_values = np.array(
        [
            sv.permutation_test(sv.SVMEnsemble(), X, y, groups, 19, n_jobs=1).p_value
            if are_grouped
            else sv.permutation_test(sv.SVMEnsemble(), X[::3], y[::3], None, 19, n_jobs=1).p_value
            for X, y, groups in tables
        ]
    )
    assert np.sum(p_values <= 0.05) <= 5


def test_the_stand_in_finds_an_interaction_and_a_small_change_within_subjects():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    assert sv.permutation_test(sv.SVMEnsemble(), X, X[:, 0] * X[:, 1] > 0).p_value == 0.01
    y, groups = np.arange(100) % 2, np.arange(100) // 2
    X += 30 * rng.normal(size=(50, 3))[groups] + y[:, None]
    assert sv.permutation_test(sv.SVMEnsemble(), X, y, groups).p_value == 0.01


@pytest.mark.parametrize("subjects_cross_batches", [False, True])
def test_the_stand_in_sees_through_batches_and_is_not_fooled_by_them(subjects_cross_batches):
    rng, batch = np.random.default_rng(0), np.arange(120) % 3
    subjects = np.arange(120) // 2 if subjects_cross_batches else np.arange(120)
    y = (rng.random(120) < np.array([0.2, 0.5, 0.8])[batch]).astype(int)
    y = y[2 * subjects] if subjects_cross_batches else y
    X = rng.normal(size=(120, 10)) + 10 * rng.normal(size=(3, 10))[batch]
    null, real = (
        sv.permutation_test(sv.SVMEnsemble(), as_rows(values, y, subjects).with_roles(batch=batch), y)
        for values in (X, X + y[:, None])
    )
    assert null.p_value > 0.05 and real.p_value == 0.01 and "batches" in real.shuffled


def test_constant_columns_are_not_significant():
    assert sv.permutation_test(sv.SVMEnsemble(), np.ones((12, 2)), [0] * 9 + [1] * 3).p_value == 1


def test_fit_shuffles_unasked_where_the_table_is_small_enough():
    X, y = mixed_table()
    study = sv.Study(X.assign(kind=y), target="kind")
    run = study.fit(members=3)
    assert run.summary["p_value"] == 0.01 and "stand-in" in run.methods
    assert "p_value" not in study.fit(members=3, permutations=0).summary
    assert not study.permute(members=3, permutations=2).permutation.is_stand_in

    rows = as_rows(X, y)
    assert (
        default_test(
            sv.NaiveBayes(), Samples.of([sv.NaiveBayes()], rows, y), 0, most_cells=2 * X.size
        ).p_value
        == 0.01
    )
    assert (
        default_test(sv.NaiveBayes(), Samples.of([sv.NaiveBayes()], rows, y), 0, most_cells=2 * X.size - 1)
        is None
    )
