import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import haar_like_feature
from skimage.filters import gabor
from skimage.transform import integral_image
from sklearn.pipeline import make_pipeline
from support import reloaded

import siftvote as sv
from siftvote.images.stack import even_lighting

BANKS = [sv.HaarFeatures(max_features=500), sv.GaborFeatures()]


def noise(*shape):
    return np.random.default_rng(0).random(shape)


@given(st.integers(3, 9), st.integers(3, 9))
def test_haar_has_scikit_images_values_and_order(height, width):
    images = (255 * noise(2, height, width)).astype(np.uint8)
    expected = [haar_like_feature(integral_image(one.astype(float)), 0, 0, width, height) for one in images]
    assert np.array_equal(sv.HaarFeatures().fit_transform(images), expected)


def test_haar_counts():
    assert len(sv.HaarFeatures().fit(noise(1, 24, 24)).filters_) == 162_336
    assert len(sv.HaarFeatures(stride=2).fit(noise(1, 48, 48)).filters_) == 162_336
    assert len(sv.HaarFeatures(kinds="type-4").fit(noise(1, 24, 24)).filters_) == 144**2
    sample = sv.HaarFeatures(max_features=1000).fit(noise(1, 48, 48)).filters_
    assert len(np.unique(sample, axis=0)) == 1000


@pytest.mark.parametrize("bank", [sv.HaarFeatures(), sv.GaborFeatures()])
def test_a_large_image_takes_little_memory(bank):
    images = noise(2, 480, 640)
    tracemalloc.start()
    values = bank.fit_transform(images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < values.shape[1] <= bank.max_features
    assert peak < 200 * 2**20


def test_too_much_output_is_refused():
    with pytest.raises(sv.SiftvoteError, match="limit is 4 GiB"):
        sv.HaarFeatures().fit_transform(np.zeros((4000, 24, 24), dtype=np.uint8))


def test_gabor_agrees_with_scikit_image_away_from_the_edge():
    image = noise(41, 41) - 0.5
    bank = sv.GaborFeatures(wavelengths=[6], n_orientations=6, stride=4).fit(image[None])
    central = bank.subset((bank.filters_[:, 2:] == 20).all(axis=1))
    responses = [gabor(image, 1 / 6, k * np.pi / 6, sigma_x=3, sigma_y=3, n_stds=6) for k in range(6)]
    expected = [np.hypot(*response)[20, 20] for response in responses]
    assert np.allclose(central.transform(image[None])[0], expected, atol=3e-4)


def test_gabor_ignores_brightness():
    assert np.allclose(sv.GaborFeatures().fit_transform(np.full((1, 16, 20), 200)), 0)


@pytest.mark.parametrize("bank", BANKS)
def test_patterns_subsets_and_saved_banks_give_the_same_values(bank, tmp_path):
    images = noise(3, 14, 19)
    values = bank.fit_transform(images)
    columns = np.random.default_rng(0).choice(values.shape[1], 40, replace=False)
    products = np.einsum("nij,fij->nf", images, [bank.pattern(column) for column in columns])
    assert np.allclose(values[:, columns], abs(products) if np.iscomplexobj(products) else products)
    assert np.allclose(values[:, columns], reloaded(bank.subset(columns), tmp_path).transform(images))
    assert len(set(bank.get_feature_names_out())) == values.shape[1]


@pytest.mark.parametrize("bank", BANKS)
def test_a_bank_works_in_a_pipeline(bank):
    images, y = noise(60, 8, 8), np.arange(60) % 2
    images[y == 1, :, ::3] += 1
    model = make_pipeline(bank, sv.BoostedStumpSelector(10), sv.SVM()).fit(images[:40], y[:40])
    assert model.score(images[40:], y[40:]) > 0.9


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (noise(2, 9, 8), "laid out for 8 x 8"),
        (noise(2, 64), "shape"),
        (noise(2, 8, 8, 5), "shape"),
        ([noise(8, 8), noise(9, 9)], "differ in size"),
        ([noise(8, 8), noise(8, 8) * np.nan], "Image 2 has a NaN"),
    ],
)
def test_bad_images(images, message):
    with pytest.raises(sv.SiftvoteError, match=message):
        sv.HaarFeatures().fit(noise(1, 8, 8)).transform(images)


def test_a_damaged_filter_cannot_read_outside_the_image():
    bank = sv.HaarFeatures().fit(noise(1, 4, 4))
    bank.filters_[0, 1] = 10**6
    with pytest.raises(ValueError, match="invalid entry"):
        bank.transform(noise(1, 4, 4))


@pytest.mark.parametrize("lighting", ["local", "global"])
@given(gain=st.floats(0.01, 300), offset=st.floats(-100, 100))
def test_lighting_removes_brightness_and_contrast(lighting, gain, offset):
    images = noise(2, 9, 12)
    images[1] = 0.3
    evened = even_lighting(gain * images + offset, lighting)
    assert np.allclose(evened, even_lighting(images, lighting))
    assert evened[0].std() > 0.5
    assert not evened[1].any()
