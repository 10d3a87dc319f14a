import numpy as np
import pytest
from PIL import Image
from support import mixed_table, reloaded

import siftvote as sv
from siftvote.recipes.images import AdaAdaSVM, ImageChain, ImageFeatures


def stripes(n_images=60, side=16, seed=0):
    """Noisy stripes at one of three angles, with any phase."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_images) % 3
    down, across = np.indices((side, side)) / side
    along = np.array([down, across, (down + across) / np.sqrt(2)])[y]
    waves = np.sin(6 * np.pi * along + rng.uniform(0, 7, (n_images, 1, 1)))
    return waves + rng.normal(0, 0.5, waves.shape), np.array(["flat", "upright", "slanted"])[y]


@pytest.fixture(scope="module")
def model():
    return AdaAdaSVM(random_state=0, n_jobs=1).fit(*stripes())


def test_images_of_any_size_and_lighting(model):
    X, y = stripes(seed=1)
    assert model.score(X, y) == 1
    assert model.score(*stripes(side=50, seed=1)) == 1
    assert np.allclose(model.predict_proba(40 * X + 100), model.predict_proba(X))
    assert np.allclose(model.predict_proba(X[:1]), model.predict_proba(X)[:1])


def test_only_the_selected_filters_are_kept(model):
    names = model.selected_names_
    assert (
        400
        < len(set(names))
        == len(names)
        == sum(len(bank.filters_) for bank in model.features_.banks_)
        < 1000
    )
    assert len(AdaAdaSVM(n_features=31).fit(*stripes()).selected_names_) == 31


def test_saving_and_threads_change_nothing(model, tmp_path):
    X, y = stripes()
    threaded = AdaAdaSVM(random_state=0, n_jobs=2).fit(X, y)
    assert np.array_equal(reloaded(threaded, tmp_path).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("features", ["haar", "gabor", sv.HaarFeatures(stride=2)])
def test_one_kind_of_feature(features):
    model = AdaAdaSVM(features=features, n_features=60, random_state=0).fit(*stripes())
    assert {name.split()[0] for name in model.selected_names_} == {"gabor" if features == "gabor" else "haar"}
    assert model.score(*stripes(seed=1)) > 0.8


@pytest.mark.parametrize(
    ("shape", "size"), [((480, 640), (42, 55)), ((1, 9000), (1, 2304)), ((2, 2), (2, 2))]
)
def test_large_images_are_shrunk(shape, size):
    X = np.random.default_rng(0).integers(256, size=(6, *shape), dtype=np.uint8)
    assert AdaAdaSVM(n_features=8, random_state=0).fit(X, [0, 1] * 3).features_.framing_.size == size


@pytest.mark.parametrize("shape", [(12, 12), (1500,)])
def test_selecting_among_noise_does_not_make_it_sure(shape):
    X, y = np.random.default_rng(0).normal(size=(160, *shape)), np.arange(160) % 2
    model = AdaAdaSVM(n_features=40, random_state=0).fit(X[:80], y[:80])
    assert model.predict_proba(X[80:]).max(axis=1).mean() < 0.7


def tinted(first, second, seed):
    """Blotchy images of two tints, in any brightness around them."""
    rng = np.random.default_rng(seed)
    y = np.arange(40) % 2
    texture = rng.normal(0, 0.1, (40, 12, 12, 1)) + rng.uniform(-0.03, 0.03, (40, 1, 1, 1))
    return np.clip(np.array([first, second])[y][:, None, None] + texture, 0, 1), y


@pytest.mark.parametrize("tints", [([0.6, 0.4, 0.4], [0.4, 0.502, 0.4]), ([0.4] * 3, [0.55] * 3)])
def test_hue_alone_or_brightness_alone_tells_classes_apart(tints, tmp_path):
    model = reloaded(AdaAdaSVM(random_state=0).fit(*tinted(*tints, 0)), tmp_path)
    X, y = tinted(*tints, 1)
    assert model.score(X, y) == 1
    assert model.features_.framing_.colour == (tints[0][0] == 0.6) == ("of colour" in model.describe())
    as_bytes = (255 * X).round().astype(np.uint8)
    for same in (as_bytes, 255 * X, as_bytes.astype(np.uint16) * 257, list(map(Image.fromarray, as_bytes))):
        assert np.allclose(model.predict_proba(same), model.predict_proba(X), atol=0.01)
    assert AdaAdaSVM(random_state=0).fit(as_bytes, y).score(*tinted(*tints, 2)) == 1
    with pytest.raises(sv.SiftvoteError, match="one colour image"):
        model.predict(X[0])


def test_brightness_can_be_ruled_out():
    model = AdaAdaSVM(lighting="local", random_state=0).fit(*tinted([0.4] * 3, [0.55] * 3, 0))
    assert model.score(*tinted([0.4] * 3, [0.55] * 3, 1)) < 0.8


def blobs(n_images, sides, seed):
    """A faint blob at the top or the bottom, on one of these sides."""
    rng = np.random.default_rng(seed)
    y, X = np.arange(n_images) % 2, rng.normal(0, 1, (n_images, 16, 16))
    for image, label, side in zip(X, y, sides, strict=True):
        image[2 + 8 * label : 6 + 8 * label, 2 + 8 * side : 6 + 8 * side] += 1
    return X, y


def test_mirrored_copies_are_added_only_where_they_help():
    # Mirroring turns one slant into the other.
    X, y = stripes(90)
    X, y = X[y == "slanted"] + np.random.default_rng(0).normal(0, 3, (30, 16, 16)), np.arange(30) % 2
    X[y == 1] = X[y == 1, :, ::-1]
    assert AdaAdaSVM(random_state=0).fit(X, y).augmentation_ in {"none", "shift"}

    sides = np.random.default_rng(0).integers(2, size=500)
    models = [
        AdaAdaSVM(augment=one, random_state=0).fit(*blobs(40, sides[:40], 0)) for one in ("auto", "none")
    ]
    assert models[0].augmentation_ in {"mirror", "both"}
    assert "mirrored" in models[0].actions()[0]
    assert models[0].score(*blobs(500, sides, 1)) > models[1].score(*blobs(500, sides, 1))


def test_copies_do_not_leak_into_the_inner_folds():
    X, y = np.random.default_rng(0).normal(size=(160, 12, 12)), np.arange(160) % 2
    X += X[:, :, ::-1]
    model = AdaAdaSVM(augment="both", random_state=0).fit(X[:80], y[:80])
    assert model.predict_proba(X[80:]).max(axis=1).mean() < 0.7


def test_images_without_weight_count_for_nothing():
    X, y = stripes()
    model = AdaAdaSVM(random_state=0).fit(X, y, sample_weight=y != "flat")
    without = AdaAdaSVM(random_state=0).fit(X[y != "flat"], y[y != "flat"])
    assert np.allclose(model.predict_proba(X), np.pad(without.predict_proba(X), [(0, 0), (1, 0)]))


@pytest.mark.parametrize("name", ["logistic", "chaid"])
def test_any_recipe_can_follow_the_image_features(name, tmp_path):
    chain = ImageChain(ImageFeatures(30, random_state=0), sv.recipe(name))
    model = reloaded(chain.fit(*stripes(), groups=np.arange(60) // 6), tmp_path)
    assert model.score(*stripes(side=20, seed=1)) > 0.9
    assert "30 filters" in model.describe()


def test_a_raw_table(tmp_path):
    X, y = mixed_table()
    model = reloaded(AdaAdaSVM(n_features=2, random_state=0).fit(X, y, groups=np.arange(120) // 3), tmp_path)
    assert set(model.selected_names_) == {"signal", "colour"}
    assert model.score(*mixed_table(seed=1)) > 0.9
    with pytest.raises(sv.SiftvoteError, match="fitted on a table"):
        model.predict(stripes()[0])


def test_a_cascade_of_recipes():
    (X, y), (new, new_y) = stripes(), stripes(seed=1)
    cascade = sv.Cascade(AdaAdaSVM(n_features=20), random_state=0).fit(X, y == "flat")
    assert cascade.score(new, new_y == "flat") > 0.9
