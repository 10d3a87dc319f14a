import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from siftvote import SiftvoteError
from siftvote.core.resampling import Resampler
from siftvote.data.rows import as_rows


@st.composite
def studies(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    n_classes = draw(st.integers(2, 4))
    subject_labels = np.repeat(np.arange(n_classes), rng.integers(3, 12, n_classes))
    groups = rng.permutation(
        np.repeat(np.arange(len(subject_labels)), rng.integers(1, 4, len(subject_labels)))
    )
    return subject_labels[groups], groups, rng


@given(studies(), st.integers(2, 12))
def test_folds_hold_each_row_out_once_and_keep_subjects_whole(study, n_folds):
    labels, groups, rng = study
    splits = Resampler(labels, groups).splits(n_folds, rng)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(labels)))
    assert all(len(test) and not set(groups[train]) & set(groups[test]) for train, test in splits)
    for label in set(labels):
        assert np.ptp([len(set(groups[test][labels[test] == label])) for _, test in splits]) <= 1


@given(studies())
def test_bootstraps_draw_subjects_within_classes_with_each_class_on_both_sides(study):
    labels, groups, rng = study
    first_rows = np.unique(groups, return_index=True)[1]
    for counts in Resampler(labels, groups).bootstraps(20, rng):
        assert (counts == counts[first_rows][groups]).all()
        assert set(labels[counts > 0]) == set(labels[counts == 0]) == set(labels)
        assert (np.bincount(labels[first_rows], counts[first_rows]) == np.bincount(labels[first_rows])).all()


@given(studies())
def test_shuffles_move_whole_subjects_or_stay_within_them(study):
    labels, groups, rng = study
    first_rows = np.unique(groups, return_index=True)[1]
    shuffled = Resampler(labels, groups).shuffled_labels(rng)
    assert (shuffled == shuffled[first_rows][groups]).all()
    assert sorted(shuffled[first_rows]) == sorted(labels[first_rows])

    subjects, visits = np.repeat(np.arange(30), 3), np.tile([0, 1, 1], 30)
    shuffled = Resampler(visits, subjects).shuffled_labels(rng)
    assert np.isin(np.bincount(subjects, shuffled), [1, 2]).all()
    assert (shuffled != visits).any()


def test_thinning_keeps_shares_and_rare_classes():
    labels = np.repeat([0, 1, 2], [9000, 996, 4])
    rows = Resampler(labels).thinned(1000, np.random.default_rng(0))
    assert np.bincount(labels[rows]).tolist() == [900, 100, 4]


def test_a_row_without_a_subject_is_refused():
    with pytest.raises(SiftvoteError, match="Row 2 has no group"):
        as_rows(np.eye(2), groups=["a", None])


def test_bootstrap_counts_are_binomial_also_on_some_of_the_rows():
    counts = Resampler(np.arange(90) % 2).bootstraps(4000, np.random.default_rng(0), np.arange(10, 70))
    np.testing.assert_allclose(counts.mean(axis=0), 1, atol=0.06)
    np.testing.assert_allclose(
        np.bincount(counts.ravel())[:5] / counts.size, binom.pmf(range(5), 30, 1 / 30), atol=0.003
    )
