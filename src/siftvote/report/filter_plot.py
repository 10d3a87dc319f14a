"""The filters that a model selected, drawn over the mean training image."""

from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from siftvote.core.errors import check_count
from siftvote.estimators.parts import fitted_part
from siftvote.images.filter_bank import FilterBank
from siftvote.images.pixels import COLOUR_CHANNELS
from siftvote.images.texture import gaussians, scales
from siftvote.selection.stumps.image_features import ImageFeatures

if TYPE_CHECKING:
    from matplotlib.axes import Axes

N_COLUMNS = 6


def _first_filters(banks: list[FilterBank], count: int) -> list[tuple[int, int]]:
    """The earliest choices of each bank, in equal numbers as far as they go, as (bank, filter)."""
    turns = zip_longest(
        *([(k, index) for index in range(len(bank.filters_))] for k, bank in enumerate(banks))
    )
    return sorted([pick for turn in turns for pick in turn if pick is not None][:count])


def _coverage(banks: list[FilterBank]) -> np.ndarray:
    """Where the filters look. Each has the same total weight, so that large ones do not drown small ones."""
    sizes = (np.abs(bank.pattern(index)) for bank in banks for index in range(len(bank.filters_)))
    total = np.asarray(sum(size / max(size.sum(), 1e-300) for size in sizes))
    return (total - total.min()) / (np.ptp(total) or 1)


def _texture_tiles(step: ImageFeatures) -> list[tuple[str, str, int, np.ndarray]]:
    """Texture's filters of edges and ridges, at each scale."""
    tiles = []
    for order, kind in ((1, "Edges"), (2, "Ridges")):
        for sigma in scales(step.framing_.size):
            down, across = (gaussians(side, 1, sigma)[:, 0] for side in step.framing_.size)
            weights = np.outer(down[0], across[order])
            tiles.append((f"{kind} {sigma:.2g}", "bwr", -1, weights / (np.abs(weights).max() or 1)))
    return tiles


def plot_filters(model: object, ax: "Axes | None" = None, *, n_filters: int = 11) -> "Axes":
    """Draw where all the selected filters look, then the first few of them.

    Red is a positive weight and blue a negative one.

    Parameters
    ----------
    model : estimator
        Any model that was fitted on images, or an `ImageFeatures`.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure.
    n_filters : int, default=11
        How many filters to draw singly.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> step = ImageFeatures(20, random_state=0).fit(load_digits().images[:50], load_digits().target[:50])
    >>> plot_filters(step).get_title()
    'The 20 selected filters, over the mean image'
    """
    step = fitted_part(model, ImageFeatures)
    height, width = step.mean_image_.shape
    tiles = [("Where all look", "autumn", 0, _coverage(step.banks_))] if step.banks_ else _texture_tiles(step)
    for k, index in _first_filters(step.banks_, check_count("n_filters", n_filters)):
        weights, channel = step.banks_[k].pattern(index).real, step.channels_[k]
        title = type(step.banks_[k]).__name__.removesuffix("Features")
        title += f", {channel}" if channel in COLOUR_CHANNELS else f" {index + 1}"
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
        place: dict[str, Any] = {
            "extent": (left, left + width, top + height, top),
            "interpolation": "nearest",
        }
        ax.imshow(step.mean_image_, cmap="gray", **place)
        ax.imshow(values, cmap=colours, vmin=lowest, vmax=1, alpha=0.65 * np.abs(values), **place)
        ax.text(left + width / 2, top - 0.02 * width, title, ha="center", va="bottom", fontsize=8)
    ax.set(xlim=(0, n_columns * step_across), ylim=(n_rows * step_down - 0.2 * width, -0.2 * width))
    n_selected = sum(len(bank.filters_) for bank in step.banks_)
    which = (
        f"The {n_selected:,} selected filters"
        if n_selected
        else "Texture's filters, used at every place and angle"
    )
    ax.set_title(f"{which}, over the mean image")
    ax.set_axis_off()
    return ax
