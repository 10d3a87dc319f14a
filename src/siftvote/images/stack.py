"""The one place where images are checked, resized and evened out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.data.rows import Rows, as_rows
from siftvote.images.pixels import COLOUR_CHANNELS, LUMA, resize
from siftvote.io.folders import ENDINGS

# How many numbers a step works on at a time: 8 MB, which stays in the processor's cache.
BLOCK_VALUES = 2**20
LIGHTINGS = ("local", "global", "none")
EVEN, LIFTED, GREY = "even", "lifted", "grey"

OneImage: TypeAlias = np.ndarray | Image.Image | str | PathLike[str]
#: A stack of images of one size, or a list of arrays, Pillow images or paths.
Images: TypeAlias = ArrayLike | Sequence[OneImage] | Rows


def blocks(n_items: int, values_per_item: int) -> Iterator[slice]:
    step = max(1, BLOCK_VALUES // values_per_item)
    return (slice(start, start + step) for start in range(0, n_items, step))


def is_stack(X: object) -> bool:
    """Whether X is meant as images rather than as a table."""
    X = X.values if isinstance(X, Rows) else X
    shape = getattr(X, "shape", None)
    if isinstance(X, list | tuple) or (isinstance(X, np.ndarray | pd.Series) and X.ndim == 1):
        return len(X) > 0 and _is_image(next(iter(X)))
    return shape is not None and len(shape) >= 3


def _is_image(item: object) -> bool:
    if isinstance(item, str | PathLike):
        return Path(item).suffix.lower() in ENDINGS
    return isinstance(item, Image.Image) or np.ndim(item) >= 2  # type: ignore[arg-type]


def image_rows(
    X: Images, y: ArrayLike | None = None, groups: ArrayLike | None = None, weights: ArrayLike | None = None
) -> Rows:
    """Rows whose values are a checked stack, or else one object for each image: a path, say."""
    values: Any = X.values if isinstance(X, Rows) else X
    if isinstance(values, str | PathLike | Image.Image):
        values = [values]
    if is_stack(values) and (isinstance(values, list | tuple) or values.ndim == 1):
        shapes = {np.shape(item) if isinstance(item, np.ndarray | list) else None for item in values}
        is_uneven = len(shapes) > 1 or None in shapes
        values = np.fromiter(values, dtype=object) if is_uneven else as_stack(list(values))
    else:
        values = as_stack(values)
    return as_rows(replace(X, values=values) if isinstance(X, Rows) else Rows(values), y, groups, weights)


def as_stack(X: Images) -> np.ndarray:
    """X as a checked (images, height, width) array, with a last axis of 3 for colour.

    Its type is kept, as a copy could be large.
    """
    advice = "Give numbers of shape (images, height, width) or (images, height, width, 3); read_images does."
    try:
        stack = np.asarray(X.values if isinstance(X, Rows) else X)
    except ValueError as error:
        raise SiftvoteError(f"The images differ in size. {advice}") from error
    is_shaped = stack.ndim == 3 or (stack.ndim == 4 and stack.shape[3] in (1, 3, 4))
    if not is_shaped or 0 in stack.shape or stack.dtype.kind not in "buif":
        raise SiftvoteError(f"X has the shape {stack.shape} and the type {stack.dtype}. {advice}")
    if stack.ndim == 4:
        stack = stack[..., 0] if stack.shape[3] == 1 else stack[..., :3]
    if stack.dtype.kind == "f":
        axes = tuple(range(1, stack.ndim))
        finite = np.isfinite(stack.min(axis=axes)) & np.isfinite(stack.max(axis=axes))
        if not finite.all():
            raise SiftvoteError(f"Image {finite.argmin() + 1} has a NaN or infinite pixel. Fill it in.")
    return stack


def grey_stack(stack: np.ndarray) -> np.ndarray:
    return stack if stack.ndim == 3 else stack @ LUMA


def channel_of(stack: np.ndarray, channel: str, lighting: str) -> np.ndarray:
    """One number for each pixel: grey with even lighting, plain grey, or a contrast between colours."""
    if channel in COLOUR_CHANNELS:
        return stack @ COLOUR_CHANNELS[channel]
    grey = grey_stack(stack)
    if channel == GREY:
        return grey
    if channel == LIFTED:
        grey = _lift_shadows(grey)
    return even_lighting(grey, "local" if lighting == "auto" else lighting)


def _lift_shadows(stack: np.ndarray) -> np.ndarray:
    """A square root, so that eyes and mouths in the shade count beside edges in the light."""
    above = np.subtract(stack, stack.min(axis=(1, 2), keepdims=True), dtype=np.float64)
    # Starting a little above zero keeps the root from blowing up the noise of the darkest pixels.
    above += 0.02 * above.max(axis=(1, 2), keepdims=True)
    return np.sqrt(above, out=above)


def integral_images(stack: np.ndarray) -> np.ndarray:
    """The sum of the pixels above and left of each corner, as (height + 1, width + 1, images)."""
    n_images, height, width = stack.shape
    integrals = np.zeros((height + 1, width + 1, n_images))
    integrals[1:, 1:] = stack.transpose(1, 2, 0)
    # Adding whole slices is several times faster than cumsum along a leading axis.
    for view in (integrals, integrals.swapaxes(0, 1)):
        for k in range(2, len(view)):
            view[k] += view[k - 1]
    return integrals


def resized(stack: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if stack.shape[1:3] == tuple(size):
        return stack
    return np.stack([resize(image, size) for image in stack])


def _blurred(stack: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur as two matrix products, which on small images is far faster than a convolution."""
    down, across = (
        np.exp(-0.5 * (np.subtract.outer(np.arange(side), np.arange(side)) / sigma) ** 2)
        for side in stack.shape[1:]
    )
    return (down / down.sum(axis=1, keepdims=True)) @ stack @ (across / across.sum(axis=0))


def even_lighting(stack: np.ndarray, lighting: str) -> np.ndarray:
    """Remove each image's brightness and contrast: of the whole ("global") or around each pixel ("local")."""
    check_choice("lighting", lighting, LIGHTINGS)
    if lighting == "none":
        return stack
    # Taking one pixel off first leaves a flat image exactly zero, with no rounding error to blow up.
    detail = np.subtract(stack, stack[:, :1, :1], dtype=np.float64)
    if lighting == "global":
        detail -= detail.mean(axis=(1, 2), keepdims=True)
        contrast = detail.std(axis=(1, 2), keepdims=True)
    else:
        sigma = max(min(stack.shape[1:]) / 8, 1.5)
        detail -= _blurred(detail, sigma)
        contrast = np.sqrt(_blurred(detail**2, sigma))
        # The floor keeps noise in a blank region from being raised to the level of real detail.
        contrast += 0.3 * contrast.mean(axis=(1, 2), keepdims=True)
    return detail / np.where(contrast > 0, contrast, 1)
