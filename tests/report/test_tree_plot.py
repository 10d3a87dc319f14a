from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from support import mixed_table

from siftvote import CHAID, CHAIDRegressor, NaiveBayes, SiftvoteError
from siftvote.learners.chaid.drawing import MOST_NODES
from siftvote.report.tree_plot import plot_tree, tree_size


def draw(model, size=None, **options):
    ax = plot_tree(model, Figure(size or tree_size(model, **options)).add_axes((0, 0, 1, 1)), **options)
    ax.figure.draw_without_rendering()
    return ax


@pytest.mark.parametrize("size", [None, (6, 6)])
def test_no_text_overlaps_or_is_cut_off_at_fifty_nodes(size):
    X, y = mixed_table(2000, 9)
    X = X.rename(columns={"colour": "Which of these colours would you choose for your next car, if any?"})
    model = CHAID(3, 30, 15, alpha_split=0.9).fit(X, y)
    assert len(model.tree_) >= 50
    ax = draw(model, size, whole=True)
    boxes = [text.get_window_extent() for text in [*ax.texts, *ax.get_legend().get_texts()]]
    assert not any(a.padded(-1).overlaps(b.padded(-1)) for a, b in combinations(boxes, 2))
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert sum(text.get_text().startswith("[") for text in ax.texts) == len(model.tree_)
    assert size or min(text.get_fontsize() for text in ax.texts) >= 8


def test_dollars_stay_text():
    X = pd.DataFrame({r"$\nonsense$": ["$1 to $^", "$_$"] * 50})
    ax = draw(CHAID().fit(X, [r"$\frac$", "_hidden"] * 50))
    assert "[1] $1 to $^ *" in [text.get_text() for text in ax.texts]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["rate of _hidden"]


def test_a_huge_tree_loses_its_deepest_levels_and_says_so():
    rng = np.random.default_rng(0)
    model = CHAIDRegressor(None, 4, 2, alpha_split=1).fit(rng.random((2000, 3)), rng.random(2000))
    ax = plot_tree(model, whole=True)
    pyplot.close(ax.figure)
    assert sum(text.get_text().startswith("[") for text in ax.texts) <= MOST_NODES < len(model.tree_)
    assert "deeper nodes are not drawn" in ax.texts[-1].get_text()


def test_a_large_tree_fits_a_slide_with_its_strongest_splits():
    X, y = mixed_table(6000)
    model = CHAID(5, 30, 15, alpha_split=1, alpha_merge=0.5).fit(X, y)
    width, height = tree_size(model)
    texts = [text.get_text() for text in draw(model).texts]
    assert len(model.tree_) > 100 and width <= 13.33 and height <= 7.5
    assert any("+]" in text for text in texts) and "not drawn" in texts[-1]


@pytest.mark.parametrize(("target", "rates"), [(None, "0.0% yes"), ("no", "100.0% no")])
def test_each_node_has_the_rate_of_the_positive_class(target, rates):
    X = pd.DataFrame({"q90": ["not\u00a0at all", "very", "very"] * 40})
    model = CHAID(labels={"q90": "Happy?"}).fit(X, ["no", "no", "yes"] * 40)
    texts = [text.get_text() for text in draw(model, target=target).texts]
    assert {"[1] not at all", f"{rates} of 40"} <= set(texts)
    assert any(text.startswith("by Happy?") for text in texts)


def test_a_lone_root_and_no_tree():
    X, y = mixed_table()
    assert draw(CHAID(0).fit(X, y)).texts[0].get_text() == "[0] all rows"
    with pytest.raises(SiftvoteError, match="no fitted CHAID tree"):
        plot_tree(NaiveBayes().fit(X, y))
