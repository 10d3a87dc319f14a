import json

import numpy as np
import pytest
from PIL import Image

import siftvote as sv
from siftvote.io.images import read_new_images

RAMP = (np.add.outer(np.arange(12), 2 * np.arange(16)) * 6).astype(np.uint8)


def write(path, pixels=RAMP, mode=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(pixels)
    (image.convert(mode) if mode else image).save(path, **options)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.png", "RGBA"), ("a.PNG", "LA"), ("a.png", "P"), ("a.JPG", "RGB"), ("a.jpeg", "CMYK"),
        ("a.tif", "RGB"), ("a.pgm", "L"), ("a.gif", "L"), ("a.BMP", "RGB"),
    ],
)  # fmt: skip
def test_formats_and_colour_modes_give_the_same_grey(tmp_path, name, mode):
    write(tmp_path / "class" / name, mode=mode)
    assert np.allclose(sv.read_images(tmp_path, (12, 16)).X[0], RAMP / 255, atol=0.02)


@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.pgm"])
def test_16_bits_are_neither_clipped_nor_rounded(tmp_path, name):
    deep = RAMP.astype(np.uint16) * 255 + 7
    write(tmp_path / "class" / name, deep)
    assert np.allclose(sv.read_images(tmp_path, (12, 16)).X[0], deep / 65535, atol=1e-6)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_rotation_is_applied(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    write(tmp_path / "class" / name, np.rot90(RAMP), exif=exif)
    assert np.allclose(sv.read_images(tmp_path, (12, 16)).X[0], RAMP / 255, atol=0.02)


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_a_transparent_ground_stays_visible(tmp_path, ink):
    pixels = np.full((4, 4, 4), ink, dtype=np.uint8)
    pixels[..., 3] = 255 * np.eye(4)
    write(tmp_path / "class" / "a.png", pixels)
    assert np.allclose(sv.read_images(tmp_path, 4).X[0], np.where(np.eye(4), ink / 255, 0.5), atol=0.01)


def test_a_messy_folder(tmp_path):
    write(tmp_path / "b" / "deeper" / "p2_x.png", RAMP[:5])
    write(tmp_path / "a" / "p1_x.png")
    write(tmp_path / "loose.png")
    write(tmp_path / ".ipynb_checkpoints" / "p1_x.png")
    (tmp_path / "empty").mkdir()
    for stray in (".DS_Store", "._p1_x.png", "Thumbs.db", "photo.heic"):
        (tmp_path / "a" / stray).write_text("no image")
    data = sv.read_images(tmp_path, groups=r"p(\d)")
    assert data.X.shape == (2, 24, 24)
    assert list(zip(data.ids, data.y, data.groups, strict=True)) == [
        ("a/p1_x.png", "a", "1"),
        ("b/deeper/p2_x.png", "b", "2"),
    ]
    assert all(name in " ".join(data.notes) for name in ("photo.heic", "loose.png", "'empty'", "2 sizes"))
    assert not data.warnings

    write(tmp_path / "a" / "p1_x.png", 255 - RAMP)
    assert sv.read_images(tmp_path).checksum != data.checksum


def test_copies_and_unnamed_subjects_are_pointed_out(tmp_path):
    for person in range(3):
        for mood in ("glad", "sad"):
            write(tmp_path / mood / f"p{person}_{mood}.png", RAMP + person)
    copies, subjects = sv.read_images(tmp_path).warnings
    assert "sad/p0_sad.png = glad/p0_glad.png" in copies
    assert "^[^_]+" in subjects
    assert not sv.read_images(tmp_path, groups="^[^_]+").warnings


@pytest.mark.parametrize("ending", ["png", "jpg", "tif", "pgm", "gif", "bmp"])
@pytest.mark.parametrize("share_kept", [0, 0.05, 0.6])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_image_is_named(tmp_path, ending, share_kept):
    path = tmp_path / "class" / f"cut.{ending}"
    write(path, np.random.default_rng(0).integers(256, size=(40, 40), dtype=np.uint8))
    path.write_bytes(path.read_bytes()[: int(share_kept * path.stat().st_size)])
    with pytest.raises(sv.SiftvoteError, match=f"cut.{ending} is damaged"):
        sv.read_images(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "("}, "not a regular expression"),
        ({"groups": "subject"}, "nothing in the name of .*a.png"),
        ({"size": (0, 5)}, "height"),
        ({"size": (1, 2, 3)}, "size must be"),
        ({"size": 100_000}, "limit"),
    ],
)
def test_bad_options(tmp_path, options, message):
    write(tmp_path / "class" / "a.png")
    with pytest.raises(sv.SiftvoteError, match=message):
        sv.read_images(tmp_path, **options)


def test_new_files_and_folders_are_read_as_in_training(tmp_path):
    write(tmp_path / "class" / "a.png")
    data = sv.read_images(tmp_path, (5, 7))
    new = read_new_images([tmp_path / "class" / "a.png", tmp_path], json.loads(json.dumps(data.reading)))
    assert np.array_equal(new.X, data.X[[0, 0]])
    with pytest.raises(sv.SiftvoteError, match="no file or folder"):
        read_new_images(tmp_path / "gone.png", data.reading)
    with pytest.raises(sv.SiftvoteError, match="one subfolder per class"):
        sv.read_images(tmp_path / "class")


@pytest.mark.filterwarnings("error")
def test_a_large_image_is_read_quietly_up_to_the_limit(tmp_path, monkeypatch):
    write(tmp_path / "class" / "a.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", RAMP.size - 1)
    assert len(sv.read_images(tmp_path)) == 1
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50)
    with pytest.raises(sv.SiftvoteError, match="a.png has more than the limit of 100 pixels"):
        sv.read_images(tmp_path)


def test_folders_of_a_split_are_not_quietly_taken_for_classes(tmp_path):
    write(tmp_path / "train" / "happy" / "P1_a.png")
    write(tmp_path / "Test" / "sad" / "p1_b.png", RAMP[::-1])
    data = sv.read_images(tmp_path, groups="^[^_]+")
    assert "parts of a split" in data.warnings[0]
    assert len(set(data.groups)) == 1
