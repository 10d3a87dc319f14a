import numpy as np
import pytest
from PIL import Image

import siftvote as sv


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Red and green images, of which one red lies in the wrong folder."""
    root, rng = tmp_path_factory.mktemp("tints"), np.random.default_rng(0)
    for k in range(24):
        pixels = rng.normal(100, 10, (8, 8, 3)) + 80 * np.eye(3)[k % 2]
        path = root / ("$green_" if k % 2 or k == 4 else "red") / f"{k}.png"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(path)
    return sv.Study(root, image_size=8)


def drawn(plot):
    (ax,) = plot.figure().axes
    return ax.images[0].get_array(), [text.get_text() for text in ax.texts]


def test_the_sheet_has_a_row_for_each_class(study):
    sheet, names = drawn(study.inspect().plots["images"])
    assert names == ["$green_", "red"]
    assert [tile.mean(axis=(0, 1)).argmax() for tile in (sheet[:8, :8], sheet[9:17, :8])] == [1, 0]


def test_a_mislabelled_image_leads_the_thumbnails(study):
    sheet, words = drawn(study.evaluate(folds=3, jobs=1).plots["wrong_images"])
    assert words[0] == "4\nis $green_\ncalled red"
    image = study.data.X[study.data.ids == "$green_/4.png"][0]
    assert np.corrcoef(sheet[:8, :8].ravel(), image.ravel())[0, 1] > 0.999


def test_compare_works_on_a_folder(study):
    run = study.compare("ada-adasvm,logistic", baselines=False, folds=3, jobs=1)
    assert len(run.tables["comparison"]) == 2
    assert "images" in run.plots
