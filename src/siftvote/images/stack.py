"""The one place where images are checked, resized and evened out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.data.rows import Rows
from siftvote.io.image_files import resize

# How many numbers a step works on at a time: 8 MB, which stays in the processor's cache.
BLOCK_VALUES = 2**20
LIGHTINGS = ("local", "global", "none")


def blocks(n_items: int, values_per_item: int) -> Iterator[slice]:
    step = max(1, BLOCK_VALUES // values_per_item)
    return (slice(start, start + step) for start in range(0, n_items, step))


def is_stack(X: Any) -> bool:
    """Whether X is meant as images rather than as a table."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and np.ndim(X[0]) >= 2
    return len(getattr(X, "shape", ())) >= 3


def as_stack(X: Any) -> np.ndarray:
    """X as a checked (images, height, width) array. Its type is kept, as a copy could be large."""
    advice = "Give grey images of one size, as numbers of shape (images, height, width); read_images does."
    try:
        stack = np.asarray(X.values if isinstance(X, Rows) else X)
    except ValueError as error:
        raise SiftvoteError(f"The images differ in size. {advice}") from error
    if stack.ndim != 3 or 0 in stack.shape or stack.dtype.kind not in "buif":
        raise SiftvoteError(f"X has the shape {stack.shape} and the type {stack.dtype}. {advice}")
    finite = np.isfinite(stack.min(axis=(1, 2))) & np.isfinite(stack.max(axis=(1, 2)))
    if not finite.all():
        raise SiftvoteError(f"Image {finite.argmin() + 1} has a NaN or infinite pixel. Fill it in.")
    return stack


def resized(stack: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if stack.shape[1:] == tuple(size):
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
