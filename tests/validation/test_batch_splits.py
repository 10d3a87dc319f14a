import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import siftvote as sv
from siftvote.data.roles import Roles
from siftvote.data.rows import Rows
from siftvote.data.splitting import ClassIsBatch
from siftvote.validation.samples import Samples
from siftvote.validation.splits import draw_splits, holds_out_batches


def samples_of(y, batch, subject=None):
    X = np.random.default_rng(0).normal(size=(len(y), 3))
    return Samples.of([sv.NaiveBayes()], Rows(X, roles=Roles(batch=batch, subject=subject)), y)


@given(st.integers(2, 14), st.sampled_from(["none", "nested", "a few recur", "crossed"]), st.integers(0, 99))
def test_no_batch_or_subject_is_on_both_sides_and_every_row_is_tested_once(n_batches, layout, seed):
    row = np.arange(24 * n_batches)
    subject = {
        "none": None,
        "nested": row // 2,
        "a few recur": np.where(row % 24 < 2, row % 24, row),
        "crossed": row % 24,
    }[layout]
    samples = samples_of((row if subject is None else subject) % 2, row // 24, subject)
    splits = draw_splits(samples, 10, 1, seed)
    assert sorted(np.concatenate([test for _, test in splits])) == row.tolist()
    for train, test in splits:
        for role in (samples.batches, row if subject is None else subject):
            assert not set(role[train]) & set(role[test])


@pytest.mark.parametrize(("n_batches", "covered"), [(2, "samples"), (7, "samples"), (12, "batches")])
def test_an_evaluation_says_what_was_held_out_and_what_its_intervals_cover(n_batches, covered):
    samples = samples_of(np.arange(20 * n_batches) % 2, np.repeat(np.arange(n_batches), 20))
    found = sv.evaluate(sv.NaiveBayes(), samples.rows, samples.y, n_jobs=1)
    assert (found.held_out_by, found.intervals_cover) == ("batches", covered)
    assert "batches" in found.method


@pytest.mark.parametrize("n_batches", [2, 6])
def test_classes_that_are_batches_get_no_splits(n_batches):
    batch = np.repeat(np.arange(n_batches), 20)
    with pytest.raises(ClassIsBatch, match="cannot tell them apart"):
        draw_splits(samples_of(batch % 2, batch), 10, 1, 0)


def test_the_only_batch_with_both_classes_is_tested_alone():
    batch = np.repeat(["mixed", "controls"], 40)
    samples = samples_of(np.where(batch == "mixed", np.arange(80) % 2, 0), batch)
    splits = draw_splits(samples, 5, 1, 0)
    assert not holds_out_batches(samples, splits)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(40))


@pytest.mark.parametrize("layout", ["rows", "subjects", "pairs"])
def test_a_shuffle_keeps_the_classes_of_each_batch_and_pair(layout):
    row = np.arange(120)
    batch, subject = row // 40, None if layout == "rows" else row // 2
    y = row % 2 if layout == "pairs" else (row % 40 < 10 + 10 * batch).astype(int)
    shuffled = samples_of(y, batch, subject).shuffled(np.random.default_rng(0)).target
    assert (shuffled != y).sum() > 20
    assert np.bincount(batch, shuffled).tolist() == np.bincount(batch, y).tolist()
    if subject is not None:
        assert set(np.bincount(subject, shuffled)) == set(np.bincount(subject, y))
