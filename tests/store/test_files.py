import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC
from support import mixed_table

import siftvote as sv
from siftvote.store import files


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.siftvote"
    sv.save(sv.SVMEnsemble(3, 5, random_state=0).fit(*mixed_table()), path)
    return path


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def with_manifest(source, target, **changes):
    return rewritten(
        source,
        target,
        lambda name, data: json.dumps(json.loads(data) | changes) if name == "model.json" else data,
    )


def test_training_rows_are_stored_once(tmp_path):
    X = np.random.default_rng(0).normal(size=(30, 5000))
    # Each preparation that members chose has a few numbers per column of its own.
    for preprocess, most_copies in (("standard", 1.4), ("auto", 2)):
        model = sv.SVMEnsemble(30, 4, preprocess=preprocess, random_state=0).fit(X, np.arange(30) % 2)
        sv.save(model, tmp_path / "model")
        assert (tmp_path / "model").stat().st_size < most_copies * X.nbytes


def test_what_cannot_be_saved_is_refused_and_replaces_nothing(tmp_path):
    (tmp_path / "model").write_text("earlier")
    with pytest.raises(sv.SiftvoteError, match="SVC cannot be saved"):
        sv.save(sv.AdaBoostM1(SVC()).fit(np.eye(6), [0, 1] * 3), tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_failed_write_leaves_the_earlier_file(saved, tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    model = sv.load(saved)
    (tmp_path / "model").write_text("earlier")
    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        sv.save(model, tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_newer_foreign_and_oversized_files_are_named(saved, tmp_path, monkeypatch):
    with pytest.raises(sv.SiftvoteError, match="newer.*Upgrade"):
        sv.load(with_manifest(saved, tmp_path / "newer", format_version=99))
    (tmp_path / "pickled").write_bytes(pickle.dumps(SVC()))
    np.savez(tmp_path / "arrays.npz", np.ones(3))
    unlisted = with_manifest(saved, tmp_path / "unlisted", model={"class": "Popen", "state": {}, "id": 0})
    for path in (tmp_path / "pickled", tmp_path / "arrays.npz", unlisted):
        with pytest.raises(sv.SiftvoteError, match="damaged or is not a siftvote model"):
            sv.load(path)
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(sv.SiftvoteError, match="the limit is"):
        sv.load(saved)


def test_an_array_of_pickled_objects_is_not_opened(saved, tmp_path):
    np.save(pickled := io.BytesIO(), np.array([{}], dtype=object))
    path = rewritten(
        saved, tmp_path / "model", lambda name, data: pickled.getvalue() if name.endswith("npy") else data
    )
    with pytest.raises(sv.SiftvoteError, match="damaged"):
        sv.load(path)


@settings(max_examples=150)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255), st.booleans())
def test_damaged_bytes_give_an_error_or_the_same_model(saved, place, flip, cut):
    data = bytearray(saved.read_bytes())
    data[int(place * len(data))] ^= flip
    damaged = saved.with_name("damaged")
    damaged.write_bytes(data[: int(place * len(data))] if cut else data)
    try:
        model = sv.load(damaged)
    except sv.SiftvoteError:
        return
    X, _ = mixed_table(10)
    np.testing.assert_array_equal(model.predict_proba(X), sv.load(saved).predict_proba(X))
