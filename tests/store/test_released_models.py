"""Models that earlier releases saved must open and predict as they did, and damaged ones must do no harm."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import command

import siftvote as sv
from siftvote.recipes.registry import RECIPES
from siftvote.store.files import FORMAT_VERSION

FOLDER = Path(__file__).parent / "models"
MODELS = sorted(FOLDER.glob("*/*.siftvote"))
each_model = pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")


def new_samples(path):
    return FOLDER / ("new.png" if path.stem == "images" else "new.csv")


def test_every_recipe_has_a_model_in_the_current_format():
    assert set(RECIPES) <= {path.stem for path in MODELS if path.parent.name == f"format-{FORMAT_VERSION}"}


@each_model
def test_opens_and_predicts_as_when_saved(path):
    result = command("predict", path, new_samples(path))
    assert result.status == 0, result.err
    found, expected = (
        pd.read_csv(source).drop(columns="id")
        for source in (io.StringIO(result.out), path.with_suffix(".csv"))
    )
    pd.testing.assert_frame_equal(found, expected, atol=1e-4)
    assert sv.load(path).get_params()


@each_model
def test_a_kept_model_can_be_saved_again(path, tmp_path):
    sv.save(sv.load(path), tmp_path / "again")
    pd.testing.assert_frame_equal(*(sv.predict(one, new_samples(path)) for one in (path, tmp_path / "again")))


def spoilt_array(data, rng):
    array = np.load(io.BytesIO(data))
    if rng.random() < 0.5 and array.dtype.kind in "iuf" and array.size:
        array.flat[rng.integers(array.size, size=3)] = np.array(
            rng.choice([-1, 0, 1, 2**30, -(2**30)])
        ).astype(array.dtype)
    else:
        array = [
            np.atleast_1d(array)[:-1],
            np.atleast_1d(array)[..., :1],
            array.ravel(),
            np.repeat(array, 2),
        ][rng.integers(4)]
    np.save(spoilt := io.BytesIO(), array)
    return spoilt.getvalue()


def spoilt_manifest(data, rng):
    manifest, places = json.loads(data), []

    def gather(node):
        for key in range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ():
            places.append((node, key))
            gather(node[key])

    gather(manifest)
    node, key = places[rng.integers(len(places))]
    node[key] = [None, -1, 0, 7, "text", [], {}][rng.integers(7)]
    return json.dumps(manifest)


@each_model
@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_wrong_content_under_right_checksums_gives_one_line_or_predictions(tmp_path_factory, path, seed):
    rng, spoilt = np.random.default_rng(seed), tmp_path_factory.mktemp("spoilt") / "model"
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(spoilt, "w") as new:
        victim = "model.json" if rng.random() < 0.3 else rng.choice(old.namelist())
        spoil = spoilt_manifest if victim == "model.json" else spoilt_array
        for name in old.namelist():
            new.writestr(name, spoil(old.read(name), rng) if name == victim else old.read(name))
    result = command("predict", spoilt, new_samples(path))
    assert (
        result.out.startswith(("id,predicted", "id,risk"))
        if result.status == 0
        else result.err.splitlines()[-1].startswith("Error:")
    )
