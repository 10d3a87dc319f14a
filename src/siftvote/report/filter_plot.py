"""The filters that a model selected, drawn over the mean training image."""

from itertools import zip_longest
from typing import Any

import numpy as np

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.images.filter_bank import FilterBank

N_COLUMNS = 6


def _first_filters(banks: list[FilterBank], count: int) -> list[tuple[FilterBank, int]]:
    """The earliest rounds of each bank, in equal numbers as far as they go."""
    turns = zip_longest(
        *([(k, index) for index in range(len(bank.filters_))] for k, bank in enumerate(banks))
    )
    first = [pick for turn in turns for pick in turn if pick is not None][:count]
    return [(banks[k], index) for k, index in sorted(first)]


def _coverage(banks: list[FilterBank]) -> np.ndarray:
    """Where the filters look. Each has the same total weight, so that large ones do not drown small ones."""
    sizes = (np.abs(bank.pattern(index)) for bank in banks for index in range(len(bank.filters_)))
    total = np.asarray(sum(size / max(size.sum(), 1e-300) for size in sizes))
    return (total - total.min()) / (np.ptp(total) or 1)


def plot_filters(model: Any, ax: Any = None, *, n_filters: int = 11) -> Any:
    """Draw where all the selected filters look, then the first `n_filters` of them. Returns the axes.

    `model` is the recipe "ada-adasvm", fitted on images. Red is a positive weight and blue a negative one.
    """
    if not getattr(model, "banks_", None):
        raise SiftvoteError("Only the recipe 'ada-adasvm', once fitted on images, has filters to draw.")
    height, width = model.size_
    tiles = [("Where all look", "autumn", 0, _coverage(model.banks_))]
    for bank, index in _first_filters(model.banks_, check_count("n_filters", n_filters)):
        weights = bank.pattern(index).real
        title = f"{type(bank).__name__.removesuffix('Features')} {index + 1}"
        tiles.append((title, "bwr", -1, weights / (np.abs(weights).max() or 1)))
    n_columns = min(N_COLUMNS, len(tiles))
    n_rows = -(-len(tiles) // n_columns)
    step_across, step_down = 1.06 * width, height + 0.22 * width
    if ax is None:
        from matplotlib import pyplot

        inches = min(1.5 * n_rows * step_down / step_across, 20)
        ax = pyplot.subplots(figsize=(1.5 * n_columns, inches + 0.5), layout="constrained")[1]

    for k, (title, colours, lowest, values) in enumerate(tiles):
        left, top = k % n_columns * step_across, k // n_columns * step_down
        place = {"extent": (left, left + width, top + height, top), "interpolation": "nearest"}
        ax.imshow(model.mean_image_, cmap="gray", **place)
        ax.imshow(values, cmap=colours, vmin=lowest, vmax=1, alpha=0.65 * np.abs(values), **place)
        ax.text(left + width / 2, top - 0.02 * width, title, ha="center", va="bottom", fontsize=9)
    ax.set(xlim=(0, n_columns * step_across), ylim=(n_rows * step_down - 0.2 * width, -0.2 * width))
    ax.set_title(f"The {len(model.selected_names_):,} selected filters, over the mean image")
    ax.set_axis_off()
    return ax
