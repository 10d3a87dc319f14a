"""Folders of images with a sample sheet or an embedding, and their near copies."""

import json
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_digits

import siftvote as sv
from siftvote.images import embedding as image_embedding
from siftvote.images.embedding import Embedding


def surface(seed, grain=2.0):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(80, 80)), grain)
    return Image.fromarray((128 + 35 * noise / noise.std()).clip(0, 255).astype(np.uint8))


@pytest.fixture
def folder(tmp_path):
    for k in range(16):
        (place := tmp_path / "images" / ["fine", "coarse"][k % 2]).mkdir(parents=True, exist_ok=True)
        surface(k, [1.2, 2.5][k % 2]).save(place / f"{k}.png")
    return tmp_path / "images"


@pytest.fixture
def sheet():
    numbers = np.arange(16)
    columns = {"file": [f"{k}.png" for k in numbers], "kind": ["a", "b"] * 8, "size": numbers + 0.25}
    return pd.DataFrame(columns | {"patient": [f"p{k // 2}" for k in numbers]})[::-1]


COPIES = {
    "resaved": lambda image: image,
    "resized and lighter": lambda image: image.resize((60, 60)).point(lambda value: 1.1 * value),
    "shifted": lambda image: image.transform(image.size, Image.AFFINE, (1, 0, 5, 0, 1, -3)),
    "trimmed": lambda image: image.crop((4, 4, 76, 76)),
    "mirrored": lambda image: image.transpose(Image.FLIP_LEFT_RIGHT),
    "on its side": lambda image: image.rotate(90),
    "turned": lambda image: image.rotate(200, Image.BICUBIC),
}


def test_near_copies_share_a_fold(folder):
    assert sv.read_images(folder).groups is None
    for k, (name, change) in enumerate(COPIES.items()):
        change(Image.open(folder / f"fine/{2 * k}.png")).save(folder / f"fine/{name}.jpg")
    data = sv.read_images(folder)
    subject = dict(zip(data.ids, data.groups, strict=True))
    assert [subject[f"fine/{name}.jpg"] for name in COPIES] == [
        subject[f"fine/{2 * k}.png"] for k in range(7)
    ]
    assert len(set(data.groups)) == 16
    assert "copies" in sv.read_images(folder, no_groups=True).warnings[0]


def test_a_copy_joins_two_subjects(folder, sheet):
    surface(0, 1.2).rotate(90).save(folder / "fine/2.png")
    assert len(set(sv.read_images(folder, labels=sheet, target="kind", groups="patient").groups)) == 7


def test_digits_that_are_merely_alike_stay_apart(tmp_path):
    digits = load_digits()
    for k in range(150):
        (place := tmp_path / str(digits.target[k])).mkdir(exist_ok=True)
        Image.fromarray((15 * digits.images[k]).astype(np.uint8)).save(place / f"{k}.png")
    assert sv.read_images(tmp_path).groups is None


@pytest.mark.parametrize("ending", [".png", ""])
def test_a_sheet_labels_the_images_that_it_names(folder, sheet, ending):
    sheet = sheet.assign(file=sheet["file"].str.replace(".png", ending))[1:]
    data, plain = sv.read_images(folder, labels=sheet, target="kind"), sv.read_images(folder)
    image_of = {name.split("/")[1].replace(".png", ending): plain.X[k] for k, name in enumerate(plain.ids)}
    assert np.array_equal(data.X, [image_of[name] for name in data.ids])
    assert np.array_equal(data.unlabelled.X, [image_of[f"15{ending}"]])
    assert data.y.tolist() == sheet.set_index("file")["kind"][data.ids].tolist()
    test = data.reading.read_new(folder, labelled=True, labels=sheet)
    assert np.array_equal(test.X, data.X) and np.array_equal(test.y, data.y)


def test_a_measurement_makes_a_table_of_texture(folder, sheet):
    data = sv.read_images(folder, labels=sheet, target="size", numeric_target=True)
    assert data.y.tolist() == [int(name.removesuffix(".png")) + 0.25 for name in data.ids]
    assert data.reading.read_new(folder).X.equals(data.X)


def test_a_saved_model_embeds_new_images(folder, tmp_path):
    sv.Study(folder, embedding="texture").fit("logistic", folds=2, jobs=1, out=tmp_path / "run")
    surface(99, 2.5).convert("RGB").resize((90, 70)).save(tmp_path / "new.jpg")
    assert sv.predict(tmp_path / "run", tmp_path / "new.jpg")["predicted"].tolist() == ["coarse"]


@pytest.fixture
def network(tmp_path):
    """A network's folder, as far as the guards look."""
    (place := tmp_path / "abc123").mkdir()
    (place / "config.json").write_text('{"model_type": "own"}')
    (place / "preprocessor_config.json").write_text('{"size": 32}')
    (place / "model.safetensors").write_bytes(b"weights")
    return place


def test_only_safetensors_are_loaded(network):
    (network / "model.safetensors").rename(network / "pytorch_model.bin")
    with pytest.raises(sv.SiftvoteError, match="model.safetensors"):
        Embedding.fetch(network)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json"])
def test_a_changed_network_is_refused(network, name):
    embedding = Embedding.fetch(network)
    (network / name).write_text("{}")
    for one in (embedding, embedding.found_at(network)):
        with pytest.raises(sv.SiftvoteError, match="not the one"):
            one.load()


def test_settings_that_would_fetch_code_are_dropped(network):
    inner = {"auto_map": {"AutoModel": "own.Net"}, "_attn_implementation_internal": "some/kernel", "depth": 2}
    (config := network / "config.json").write_text(json.dumps(inner | {"vision_config": inner}))
    assert image_embedding._settings(config) == {"depth": 2, "vision_config": {"depth": 2}}
    config.write_text('{"backbone": "some/network"}')
    with pytest.raises(sv.SiftvoteError, match="another network"):
        Embedding.fetch(network).load()


def test_nothing_is_downloaded_unasked(network, monkeypatch):
    downloads = []

    def snapshot_download(name, local_files_only, revision, allow_patterns):
        if local_files_only:
            raise FileNotFoundError
        downloads.append((revision, {pattern.split(".")[-1] for pattern in allow_patterns}))
        return network

    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(snapshot_download=snapshot_download))
    monkeypatch.setattr(image_embedding, "find_spec", bool)
    embedding = Embedding.fetch("some/network")
    with pytest.raises(sv.SiftvoteError, match="embedding='some/network'"):
        embedding.load()
    with pytest.raises(sv.SiftvoteError, match="no folder"):
        Embedding.fetch("./network")
    embedding.found_at("some/network")
    assert downloads == [(None, {"json", "safetensors"}), ("abc123", {"json", "safetensors"})]


def test_a_networks_own_code_is_not_run(network):
    pytest.importorskip("transformers", reason="needs the extra `embedding`")
    (network / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    (network / "own.py").write_text(f"open({str(network / 'ran')!r}, 'w')")
    with pytest.raises(sv.SiftvoteError, match="never run"):
        Embedding.fetch(network).load()
    assert not (network / "ran").exists()


def test_dinov2(folder, tmp_path):
    transformers = pytest.importorskip("transformers", reason="needs the extra `embedding`")
    import torch

    study = sv.Study(folder, embedding="facebook/dinov2-small")
    study.fit("logistic", folds=2, jobs=1, out=tmp_path / "run")
    cached = image_embedding._folder("facebook/dinov2-small", study.data.reading.embedding.revision, False)
    image = Image.open(folder / study.data.ids[0]).convert("RGB").resize((224, 224), Image.BILINEAR)
    pixels = (np.float32(image) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    peer = transformers.AutoModel.from_pretrained(cached)(torch.tensor(pixels).float().permute(2, 0, 1)[None])
    assert np.corrcoef(study.data.X.iloc[0, :384], peer.pooler_output[0].detach())[0, 1] > 0.99

    surface(99, 2.5).save(new := tmp_path / "new.png")
    for moved in ({}, {"embedding": shutil.copytree(cached, tmp_path / "moved")}):
        assert sv.predict(tmp_path / "run", new, **moved)["predicted"].tolist() == ["coarse"]
