import numpy as np
import pytest
from matplotlib.figure import Figure

import siftvote as sv
from siftvote.recipes.images import AdaAdaSVM
from siftvote.report.filter_plot import plot_filters


def test_the_filters_are_drawn_where_the_classes_differ(tmp_path):
    X, y = np.random.default_rng(0).random((40, 16, 24)), np.arange(40) % 2
    X[y == 1, 10:14, 17:19] += 3
    model = AdaAdaSVM(n_features=8, lighting="none", random_state=0).fit(X, y)
    ax = plot_filters(model, Figure().subplots())
    ax.figure.savefig(tmp_path / "filters.png")
    mean, coverage, *tiles = (image.get_array() for image in ax.images)
    assert np.allclose(mean, X.mean(axis=0))
    assert coverage[8:, 12:].mean() > 3 * coverage[:8, :12].mean()
    assert len(tiles) == 2 * 8


def test_a_model_without_filters_is_refused():
    with pytest.raises(sv.SiftvoteError, match="no fitted ImageFeatures"):
        plot_filters(AdaAdaSVM())
