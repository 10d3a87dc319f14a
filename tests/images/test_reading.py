import numpy as np
import pytest
import tifffile
from PIL import Image

import siftvote as sv
from siftvote.analysis.sources import read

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
    assert data.X.shape == (2, 48, 48)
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
    (copies,) = sv.read_images(tmp_path, no_groups=True).warnings
    (subjects,) = sv.read_images(tmp_path).warnings
    assert len(set(sv.read_images(tmp_path).groups)) == 3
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
        ({"size": "4x4x4"}, "HEIGHTxWIDTH"),
        ({"crop": "faces"}, "face"),
        ({"crop": "face"}, "No face was found in 'class/a.png'"),
        ({"exclude_classes": "class"}, "Every class"),
        ({"groups": "a", "no_groups": True}, "contradict"),
    ],
)
def test_bad_options(tmp_path, options, message):
    write(tmp_path / "class" / "a.png")
    with pytest.raises(sv.SiftvoteError, match=message):
        sv.read_images(tmp_path, **options)


def test_new_files_and_folders_are_read_as_in_training(tmp_path):
    write(tmp_path / "class" / "a.png")
    data = sv.read_images(tmp_path, (5, 7))
    new = data.reading.read_new([tmp_path / "class" / "a.png", tmp_path])
    assert np.array_equal(new.X, data.X[[0, 0]])
    with pytest.raises(sv.SiftvoteError, match="no file or folder"):
        data.reading.read_new(tmp_path / "gone.png")
    with pytest.raises(sv.SiftvoteError, match="one subfolder per class"):
        sv.read_images(tmp_path / "class")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_large_image_is_read_up_to_the_limit(tmp_path, monkeypatch, name):
    write(tmp_path / "class" / name, RAMP.astype(np.uint16))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", RAMP.size - 1)
    assert len(sv.read_images(tmp_path)) == 1
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50)
    with pytest.raises(sv.SiftvoteError, match=f"{name} has more than the limit of 100 pixels"):
        sv.read_images(tmp_path)


def test_folders_of_a_split_are_not_quietly_taken_for_classes(tmp_path):
    write(tmp_path / "train" / "happy" / "P1_a.png")
    write(tmp_path / "Test" / "sad" / "p1_b.png", RAMP[::-1])
    data = sv.read_images(tmp_path, groups="^[^_]+")
    assert "parts of a split" in data.warnings[0]
    assert len(set(data.groups)) == 1


def write_tiff(folder, samples, **options):
    (folder / "class").mkdir(exist_ok=True)
    tifffile.imwrite(folder / "class" / "a.tif", samples, **options)
    return sv.read_images(folder, RAMP.shape).X[0]


def stored_as(shares, dtype):
    if np.dtype(dtype).kind == "f":
        return shares.astype(dtype)
    limits = np.iinfo(dtype)
    return (limits.min + shares * (limits.max - limits.min)).round().astype(dtype)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize("storage", [{}, {"compression": "lzw"}, {"byteorder": ">", "tile": (16, 16)}])
def test_tiffs_of_every_sample_type_and_layout(tmp_path, dtype, storage):
    grey = RAMP / 255
    colour = np.dstack([grey, 1 - grey, grey[::-1]])
    for samples, options, expected in [
        (grey, {"photometric": "minisblack"}, grey),
        (1 - grey, {"photometric": "miniswhite"}, grey),
        (colour, {"photometric": "rgb"}, colour),
        (colour.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}, colour),
    ]:
        pixels = write_tiff(tmp_path, stored_as(samples, dtype), **options, **storage)
        assert np.allclose(pixels, expected, atol=1e-3), options


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_tiff_is_turned_as_pillow_turns_a_png(tmp_path, orientation):
    stored = RAMP.T if orientation > 4 else RAMP
    exif = Image.Exif()
    exif[0x0112] = orientation
    write(tmp_path / "class" / "b.png", stored, exif=exif)
    write_tiff(tmp_path, stored.astype("u2") * 257, extratags=[(0x0112, "H", 1, orientation)])
    assert np.allclose(*sv.read_images(tmp_path, RAMP.shape).X, atol=1e-6)


def test_a_deep_tiff_with_transparency_and_one_that_is_cut_short(tmp_path):
    samples = np.dstack([np.zeros_like(RAMP), RAMP]).astype("u2") * 257
    pixels = write_tiff(tmp_path, samples, photometric="minisblack", extrasamples=["unassalpha"])
    assert np.allclose(pixels, (1 - RAMP / 255) / 2, atol=1e-6)
    path = tmp_path / "class" / "a.tif"
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(sv.SiftvoteError, match="a.tif is damaged"):
        sv.read_images(tmp_path)


def folder_of(root, template, n_subjects=6):
    """Two classes. `n` counts subjects through both, `k` within each, and `i` counts a subject's images."""
    rng = np.random.default_rng(0)
    words = ["anna", "ben", "cleo", "dev", "eva", "finn"] + [f"{letter}y" for letter in "abcdef"]
    for c, label in enumerate(["ill", "well"]):
        for k in range(n_subjects):
            for i in range(2):
                n = c * n_subjects + k
                name = template.format(n=n, k=k, i=i, own=words[n], both=words[k], label=label, all=2 * n + i)
                write(root / label / f"{name}.png", rng.integers(256, size=(4, 4), dtype=np.uint8))
    return root


@pytest.mark.parametrize(
    ("template", "n_subjects"),
    [
        ("{own}/slice{i}", 12), ("p{k}/s{i}", 6), ("train/{own}/scan/{i}", 12), ("site{i}/p{n}/{i}", 12),
        ("scan{i}_Patient-{n}", 12), ("{both}_{label}{i}", 6), ("oil{n}_{i}", 12), ("Photo_{n}_{all}", 12),
        ("{all}", None), ("{label}_{all}", None), ("IMG_{all}", None), ("images/{all}", None),
        ("{own}_{i}", None), ("{all}/image", None), ("view{i}_{all}", None),
    ],
)  # fmt: skip
def test_subjects_that_are_plainly_named_are_held_out_together(tmp_path, template, n_subjects):
    data = sv.read_images(folder_of(tmp_path, template), 4)
    assert (data.groups is not None and len(set(data.groups))) == (n_subjects or False)
    assert ("held out together" in " ".join(data.notes)) == bool(n_subjects)
    assert sv.read_images(tmp_path, 4, no_groups=True).groups is None


def test_a_subject_that_is_the_class_is_not_held_out(tmp_path):
    for person in range(6):
        for shot in range(3):
            write(tmp_path / f"s{person}" / f"subject{person}_{shot}.png", RAMP + 3 * person + shot)
    data = sv.read_images(tmp_path)
    assert data.groups is None
    assert not data.warnings


@pytest.mark.parametrize("pattern", [r"p\d+", r"^[^/]+/([^/]+)/", r"(p\d+)/"])
def test_a_pattern_sees_folder_names(tmp_path, pattern):
    data = sv.read_images(folder_of(tmp_path, "p{n}/{i}", 2), groups=pattern)
    assert data.groups.tolist() == ["p0", "p0", "p1", "p1", "p2", "p2", "p3", "p3"]


def test_classes_are_chosen_before_files_are_opened(tmp_path):
    folder_of(tmp_path, "{all}", 1)
    (tmp_path / "junk").mkdir()
    (tmp_path / "junk" / "a.png").write_text("no image")
    assert list(sv.read_images(tmp_path, exclude_classes="junk").class_counts) == ["ill", "well"]
    data = read(tmp_path, classes=["ILL", "well"])
    assert np.array_equal(data.X, sv.read_images(tmp_path, classes=["ill", "well"]).X)


def test_colour_is_kept_only_where_there_is_some(tmp_path):
    write(tmp_path / "a" / "grey.png", mode="RGB")
    grey = sv.read_images(tmp_path, 4)
    write(tmp_path / "b" / "red.png", np.full((4, 4, 3), (255, 0, 0), dtype=np.uint8))
    both = sv.read_images(tmp_path, 4)
    assert np.array_equal(both.X[0], np.dstack([grey.X[0]] * 3))
    assert np.allclose(both.X[1], (1, 0, 0))
    assert np.allclose(read(tmp_path, grey=True).X[1], 0.299, atol=0.003)
    assert grey.reading.read_new(tmp_path / "b").X.shape == (1, 4, 4)
