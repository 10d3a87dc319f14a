import numpy as np
import pytest
from PIL import Image
from skimage import data
from sklearn.datasets import load_sample_image
from support import command, reloaded

import siftvote as sv
from siftvote.images.faces import EVERY_FACE, find_faces

PORTRAIT = Image.fromarray(data.astronaut()).crop((125, 15, 325, 215))
(FACE,) = find_faces(np.asarray(PORTRAIT))


def photograph(places, size=(320, 240), tilt=0, masked=False):
    """The portrait at each (x, y, scale), turned clockwise about its face, which lies at that point."""
    portrait, scene = PORTRAIT.convert("RGBA"), Image.fromarray(data.coffee()).resize(size)
    if masked:
        portrait.paste((60, 90, 200, 255), (85, 128, 115, 138))
    for x, y, scale in places:
        centre = FACE.centre * scale
        one = portrait.resize((round(200 * scale),) * 2)
        one = one.rotate(-tilt, Image.Resampling.BICUBIC, center=(centre.real, centre.imag))
        scene.paste(one, (round(x - centre.real), round(y - centre.imag)), one)
    return scene


@pytest.mark.parametrize(
    ("size", "x", "y", "scale", "tilt"),
    [((320, 240), 70, 80, 0.6, 0), ((640, 480), 500, 300, 1.5, 10), ((4000, 3000), 3600, 400, 2, -10)],
)
def test_a_face_is_found_at_any_place_size_and_tilt(size, x, y, scale, tilt):
    (face,) = find_faces(np.asarray(photograph([(x, y, scale)], size, tilt)))
    assert abs(face.centre - complex(x, y)) < 0.04 * face.width
    assert face.width == pytest.approx(scale * FACE.width, rel=0.08)
    assert np.angle(face.across / FACE.across, deg=True) == pytest.approx(tilt, abs=5)


def test_a_head_and_shoulders_that_pass_for_a_large_face_do_not_hide_the_real_one():
    rng = np.random.default_rng(0)
    for _ in range(12):
        side, scene = int(rng.integers(130, 220)), Image.fromarray(data.rocket())
        one = (
            PORTRAIT.convert("RGBA").resize((side, side)).rotate(rng.uniform(-8, 8), Image.Resampling.BICUBIC)
        )
        scene.paste(one, (int(rng.integers(380)), int(rng.integers(180))), one)
        assert find_faces(np.asarray(scene))[0].width == pytest.approx(FACE.width * side / 200, rel=0.1)


@pytest.mark.parametrize("tilt", [-18, 18])
def test_a_face_too_tilted_for_the_first_scan(tilt):
    (face,) = find_faces(np.asarray(photograph([(420, 130, 0.7)], (640, 480), tilt)))
    assert abs(face.centre - (420 + 130j)) < 0.05 * face.width
    assert np.angle(face.across / FACE.across, deg=True) == pytest.approx(tilt, abs=6)


def test_scenes_without_a_face():
    for pixels in (data.coffee(), load_sample_image("flower.jpg"), np.zeros((90, 90), np.uint8)):
        assert find_faces(pixels) == []


def test_smaller_faces_are_found_on_request():
    pixels = np.asarray(photograph([(150, 200, 1.6), (500, 100, 0.5)], (640, 480)))
    assert [round(face.centre.real, -1) for face in find_faces(pixels)] == [150]
    assert [round(face.centre.real, -1) for face in find_faces(pixels, EVERY_FACE)] == [150, 500]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("faces"), np.random.default_rng(0)
    for k in range(12):
        path = root / "photos" / ["bare", "masked"][k % 2] / f"{k}.png"
        path.parent.mkdir(exist_ok=True, parents=True)
        place = (rng.uniform(90, 230), rng.uniform(90, 150), rng.uniform(0.6, 0.9))
        photograph([place], tilt=rng.uniform(-8, 8), masked=k % 2).save(path)
    photograph([]).save(root / "photos/bare/empty.png")
    photograph([(100, 120, 0.9), (260, 100, 0.55)]).save(root / "photos/bare/two.png")
    photograph([(300, 400, 2)], (900, 600), masked=True).save(root / "new.jpg")
    return root


@pytest.fixture(scope="module")
def run(folder):
    # All are made from one portrait, so they would be held out as near copies.
    return sv.Study(folder / "photos", no_groups=True).fit(
        folds=3, augment="none", jobs=1, out=folder / "run"
    )


def test_a_study_crops_unasked_and_says_so(run):
    assert run.data.X.shape == (13, 48, 48, 3)
    assert run.summary["accuracy"] == 1
    assert "no face found: 'bare/empty.png'" in " ".join(run.cautions)
    assert "largest of several faces was taken in 'bare/two.png'" in " ".join(run.data.notes)
    assert "cropped to its largest face" in run.methods
    assert "shadows were lifted" in run.methods
    assert {"images", "filters"} <= run.plots.keys()


def test_whole_photographs_in_every_form(run, folder, tmp_path):
    model, image = reloaded(run.model, tmp_path), Image.open(folder / "new.jpg")
    table = sv.predict(model, folder / "new.jpg")
    assert table["predicted"].tolist() == ["masked"]
    for same in ([folder / "new.jpg"], [image], np.asarray(image)[None], [np.asarray(image) / 255]):
        assert model.predict_proba(same)[0, 1] == pytest.approx(table["p_masked"][0], abs=0.03)
    with pytest.raises(sv.SiftvoteError, match="No face was found in 'image 2'"):
        model.predict([image, photograph([])])


def test_predict_gives_each_face_its_box_and_names_an_image_without_one(run, folder):
    two, empty = folder / "photos/bare/two.png", folder / "photos/bare/empty.png"
    table = sv.predict(folder / "run", two, every_face=True)
    assert np.allclose(table["face_left"] + table["face_width"] / 2, [100, 260], atol=4)
    assert np.allclose(table["face_top"] + table["face_height"] / 2, [120, 100], atol=4)
    result = command("predict", folder / "run", two, empty, "--every-face")
    assert (result.out.count("two.png"), result.out.count("empty.png")) == (2, 0)
    assert "empty.png" in result.err


@pytest.mark.parametrize("form", ["paths", "crops"])
def test_a_model_that_no_study_fitted_finds_faces_too(run, folder, form):
    X = run.data.X if form == "crops" else [folder / "photos" / name for name in run.data.ids]
    model = sv.AdaAdaSVM(n_features=40, n_jobs=1, random_state=0).fit(X, run.data.y)
    assert sv.predict(model, folder / "new.jpg")["predicted"].tolist() == ["masked"]
    assert model.predict([Image.open(folder / "new.jpg")]).tolist() == ["masked"]


def test_cropping_can_be_overruled(folder):
    data = sv.Study(folder / "photos", crop="none").data
    assert (len(data), data.reading.crop) == (14, "none")


def test_nothing_is_cropped_where_having_a_face_is_the_question(tmp_path):
    for k in range(8):
        (tmp_path / str(k < 6)).mkdir(exist_ok=True)
        photograph([(100 + 9 * k, 120, 0.8)] * (k < 6), (320 + k, 240)).save(
            tmp_path / str(k < 6) / f"{k}.png"
        )
    assert sv.read_images(tmp_path).reading.crop == "none"
