"""Large tables: work by blocks gives what the whole gives, and a run that cannot fit is refused."""

import numpy as np
import pandas as pd
import pytest

import siftvote as sv
from siftvote.core import memory
from siftvote.core.parallel import long_run
from siftvote.ensembles.svm import training
from siftvote.io import dataset
from siftvote.io.formats import delimited


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=(45, 300))
    values[::2, :10] *= 4
    values[rng.random(values.shape) < 0.01] = np.nan
    return pd.DataFrame(values).add_prefix("x").assign(state=["a", "b"] * 22 + ["a"])


def fitted(frame, **options):
    return sv.Study(frame, target="state").fit(members=3, permutations=0, **options)


def test_small_blocks_change_no_result(frame, monkeypatch):
    whole = fitted(frame, log="auto")
    monkeypatch.setattr(memory, "_BLOCK_CELLS", 700)
    pd.testing.assert_frame_equal(
        sv.predict(fitted(frame, log="auto").model, frame, explain=True),
        sv.predict(whole.model, frame, explain=True),
    )


def test_a_large_model_keeps_single_rows_and_one_list_of_names(frame, monkeypatch, tmp_path):
    double = fitted(frame).model.predict_proba(frame)
    monkeypatch.setattr(training, "LARGE_CELLS", 0)
    model = fitted(frame, jobs=1).model
    assert model.learner_.rows_.dtype == np.float32
    np.testing.assert_allclose(model.predict_proba(frame), double, atol=0.02)
    np.testing.assert_array_equal(
        model.predict_proba(frame), fitted(frame, jobs=2).model.predict_proba(frame)
    )
    sv.save(model, path := tmp_path / "model.siftvote")
    assert path.read_bytes().count(b'"x298", "x299"') == 1
    np.testing.assert_array_equal(sv.load(path).predict_proba(frame), model.predict_proba(frame))


def test_time_stamps_stay_in_double_precision(monkeypatch):
    monkeypatch.setattr(training, "LARGE_CELLS", 0)
    values = np.random.default_rng(0).normal(size=(20, 3))
    assert training.suits_single(values)
    assert not training.suits_single(values + np.array([0, 0, 1.7e9]))


def test_a_matrix_for_one_fit_gives_the_same_machines(frame, monkeypatch):
    X, y = frame.drop(columns="state"), frame["state"]
    shared = sv.SVMEnsemble(3, random_state=0).fit(X, y).predict_proba(X)
    monkeypatch.setattr(training, "_MATRIX_ROWS", 0)
    np.testing.assert_allclose(
        sv.SVMEnsemble(3, random_state=0).fit(X, y).predict_proba(X), shared, atol=0.01
    )


def test_the_frame_and_the_table_share_their_memory(frame, monkeypatch):
    monkeypatch.setattr(dataset, "_LARGE", 0)
    data = dataset.Dataset(frame.astype({"state": "category"}))
    before, table = data.X, data.to_table()
    pd.testing.assert_frame_equal(data.X, before)
    assert np.shares_memory(data.X["x7"].to_numpy(), table.values)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("note", ["plain", "a, b", 'say "so"', "two\nlines", ""])
@pytest.mark.parametrize("quoting", [0, 1, 2])
def test_a_wide_file_is_split_as_a_parser_would(frame, tmp_path, monkeypatch, ending, note, quoting):
    table = frame.iloc[:12, -60:].assign(note=[note, "other"] * 6)
    table.to_csv(path := tmp_path / "wide.csv", index=False, lineterminator=ending, quoting=quoting)
    split = sv.read_table(path, target="state", layout="plain")
    monkeypatch.setattr(delimited, "_WIDE", 10**6)
    pd.testing.assert_frame_equal(split.X, sv.read_table(path, target="state", layout="plain").X)


def test_a_run_that_cannot_fit_is_refused_before_it_starts(monkeypatch, tmp_path):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 800))).add_prefix("x")
    study = sv.Study(wide.assign(state=["a", "b"] * 500), target="state")
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**6)
    with pytest.raises(sv.SiftvoteError, match=r"1,000 x 800 cells needs about .* fewer rows or columns"):
        study.fit(out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_explaining_shows_its_progress(frame):
    model, seen = fitted(frame).model, []
    with long_run(progress=lambda *step: seen.append(step)):
        sv.predict(model, frame, explain=True)
    assert seen[-1][0] == "Explanations"
    assert seen[-1][1] == seen[-1][2]
