import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from support import reloaded

import siftvote as sv
from siftvote.images.texture import gaussians, texture_names, texture_of


@pytest.mark.parametrize("shape", [(16, 16), (31, 50), (96, 96, 3)])
def test_turning_and_mirroring_change_nothing(shape):
    stack = gaussian_filter(np.random.default_rng(0).random((5, *shape)), 1, axes=(1, 2))
    figures = texture_of(stack)
    assert figures.shape[1] == len(set(texture_names(shape)))
    for same in (np.rot90(stack, axes=(1, 2)), stack[:, ::-1]):
        assert np.allclose(texture_of(same), figures, atol=2e-3)
    assert np.allclose(texture_of(stack[4:]), figures[4:], atol=2e-4)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_derivatives_match_scipy(order):
    values = np.random.default_rng(0).normal(size=60)
    expected = 2**order * gaussian_filter(values, 2, order=order, truncate=5)
    assert np.allclose((gaussians(60, 60, 2)[order] @ values)[12:-12], expected[12:-12], atol=1e-4)


def marks(seed, n_images=40):
    """A dot or a dash of equal area, anywhere and at any angle."""
    rng, y = np.random.default_rng(seed), np.arange(n_images) % 2
    centres, angles = rng.uniform(8, 24, (2, n_images, 1, 1)), rng.uniform(0, np.pi, (n_images, 1, 1))
    places = (np.arange(32) - centres[0] + 1j * (np.arange(32)[:, None] - centres[1])) * np.exp(1j * angles)
    stretch = (1 + 1.5 * y)[:, None, None]
    return (np.hypot(places.real / stretch, places.imag * stretch) < 3) + rng.normal(0, 0.15, places.shape), y


def test_the_default_finds_a_mark_anywhere_and_at_any_angle(tmp_path):
    model = reloaded(sv.AdaAdaSVM(random_state=0).fit(*marks(0)), tmp_path)
    assert model.score(*marks(1, 100)) > 0.97
    assert sv.AdaAdaSVM(features="both", random_state=0).fit(*marks(0)).score(*marks(1, 100)) < 0.9
    assert "texture" in model.describe() and "filter" not in model.describe()
    assert "Texture" in sv.plot_filters(model).get_title()


def test_the_default_keeps_filters_where_the_angle_is_the_class():
    X = marks(0)[0]
    X[:, 10:12] += 1
    X[::4] = np.rot90(X[::4], axes=(1, 2))
    model = sv.AdaAdaSVM(random_state=0).fit(X, np.arange(40) % 4 == 0)
    assert model.features_.banks_ and model.augmentation_ != "turn"


def test_turned_copies_teach_filters_other_angles():
    X, y = np.random.default_rng(0).normal(0, 0.2, (48, 16, 20)), np.arange(48) % 2
    X[y == 1, :4] += 1
    model = sv.AdaAdaSVM(features="both", augment="turn", random_state=0).fit(X, y)
    assert model.score(X[:, ::-1, ::-1], y) == 1
    assert "turned" in model.actions()[0]
