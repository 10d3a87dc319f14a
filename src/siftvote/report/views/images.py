"""The images as a model sees them, those that it gets wrong, and the filters that it selected."""

from __future__ import annotations

from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.report.canvas import AS_TEXT, labels
from siftvote.report.section import Plot, Section, first_of, room_for
from siftvote.report.views import view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from siftvote.io.dataset import Dataset
    from siftvote.recipes.images import AdaAdaSVM
    from siftvote.report.run import Run
    from siftvote.selection.stumps.image_features import ImageFeatures
    from siftvote.validation.results import Evaluation

_WIDTH = 7.2
_MOST_CLASSES, _PER_CLASS = 12, 12
_MOST_WRONG, _WRONG_PER_ROW, _LONGEST_NAME = 12, 6, 20


def _draw_tiles(rows: list[np.ndarray], n_columns: int, gap: float, ax: Axes) -> None:
    """Rows of images as one picture, with tile (row, column) from that point to the next, less the gaps."""
    height, width = rows[0].shape[1:3]
    down, across = height + max(1, round(gap * height)), width + max(1, width // 16)
    low, high = min(0, *(row.min() for row in rows)), max(1e-12, *(row.max() for row in rows))
    sheet = np.ones((len(rows) * down, n_columns * across, 3))
    for i, row in enumerate(rows):
        for j, image in enumerate(row):
            sheet[i * down :, j * across :][:height, :width] = (np.atleast_3d(image) - low) / (high - low)
    ax.imshow(sheet, extent=(0, n_columns, len(rows), 0), aspect="auto", interpolation="none")
    ax.set_axis_off()


def _tile_inches(images: np.ndarray, width: float) -> float:
    return width * float(np.clip(images.shape[1] / images.shape[2], 0.3, 2))


@view("Dataset", "data")
def sheet_of_images(data: Dataset, run: Run) -> Section | None:
    if np.ndim(data.X) < 3:
        return None
    classes = np.unique(data.y)
    members = [np.flatnonzero(data.y == label) for label in classes[:_MOST_CLASSES]]
    rows = [data.X[one[np.unique(np.linspace(0, len(one) - 1, _PER_CLASS).astype(int))]] for one in members]

    def draw(ax: Axes) -> None:
        _draw_tiles(rows, _PER_CLASS, 1 / 16, ax)
        for k, name in enumerate(labels(classes[: len(rows)])):
            ax.text(-0.1, k + 0.5, name, ha="right", va="center", **AS_TEXT)

    caption = "Some images of each class, as the model sees them. Check that they show what matters."
    caption += f" The first {len(rows)} of {len(classes):,} classes." * (len(classes) > len(rows))
    left = room_for(classes[: len(rows)])
    height = len(rows) * _tile_inches(data.X, (_WIDTH - left) / _PER_CLASS)
    return Section(
        "The images", plots=[Plot("images", caption, draw, _WIDTH - left, height, left, 0.1, 0.1, 0.1)]
    )


@view("ClassEvaluation", "data")
def wrong_images(found: Evaluation, run: Run) -> Section | None:
    # A run keeps only its training images.
    if np.ndim(run.data.X) < 3 or found.is_test_set or (hardest := found.hardest_samples()).empty:
        return None
    shown = hardest.head(_MOST_WRONG)
    images = run.data.X[pd.Index(found.ids).get_indexer(shown["id"])]
    rows = [images[start : start + _WRONG_PER_ROW] for start in range(0, len(images), _WRONG_PER_ROW)]
    tile, words = _tile_inches(images, _WIDTH / _WRONG_PER_ROW), 0.5

    def draw(ax: Axes) -> None:
        _draw_tiles(rows, _WRONG_PER_ROW, words / tile, ax)
        for k, one in enumerate(shown.itertuples()):
            lines = [PurePosixPath(str(one.id)).stem, f"is {one.true}", f"called {one.mistaken_for}"]
            text = "\n".join(labels([line], _LONGEST_NAME)[0] for line in lines)
            row, column = divmod(k, _WRONG_PER_ROW)
            ax.text(column, row + (tile + 0.04) / (tile + words), text, va="top", fontsize=7, **AS_TEXT)

    caption = f"Held-out mistakes, the worst first.{first_of(len(shown), len(hardest))}"
    plot = Plot("wrong_images", caption, draw, _WIDTH, len(rows) * (tile + words), 0.1, 0.1, 0.1, 0.1)
    return Section("Images most often wrong", plots=[plot])


@view("ImageFeatures", "features", ["selected_features.csv"])
def filters(step: ImageFeatures, run: Run) -> Section:
    from siftvote.report.filter_plot import plot_filters

    height, width = step.framing_.size
    inches = float(np.clip(2.3 * (height / width + 0.22), 1.5, 7))
    caption = "Where the filters look, then the first of them. " * bool(step.banks_)
    caption += "Red is a positive weight, blue negative."
    return Section(
        "Selected filters",
        plots=[Plot("filters", caption, partial(plot_filters, step), _WIDTH, inches, 0.1, 0.1, 0.4, 0.1)],
        files={"selected_features.csv": pd.DataFrame({"feature": step.get_feature_names_out()})},
    )


@view("AdaAdaSVM", "features", ["selected_features.csv"])
def selected_columns(model: AdaAdaSVM, run: Run) -> Section | None:
    if model.selector_ is None:
        return None
    return Section(files={"selected_features.csv": pd.DataFrame({"feature": model.selected_names_})})
