"""Images of any kind and size, brought to the form that a model works on."""

import warnings
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.parallel import check_stop
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.images.faces import (
    CROPS,
    SEARCH_SIDE,
    SMALLEST_PHOTOGRAPH,
    are_face_crops,
    crop_face,
    find_faces,
    mostly_hold_small_faces,
)
from siftvote.images.pixels import has_colour, pixels_of, read_picture
from siftvote.images.reading.files import (
    IMAGE_SIZE,
    MAX_TRAINING_PIXELS,
    ImageReading,
    Size,
    check_size,
    detailed_size,
    draft_side,
)
from siftvote.images.stack import OneImage, as_stack, blocks, grey_stack, resized


def check_training_pixels(n_images: int, size: tuple[int, int]) -> None:
    if (n_pixels := n_images * size[0] * size[1]) > MAX_TRAINING_PIXELS:
        raise SiftvoteError(
            f"{n_images:,} images of {size[0]} x {size[1]} have {n_pixels:,} pixels in all and the limit is "
            f"{MAX_TRAINING_PIXELS:,}. Choose a smaller size."
        )


@storable
@dataclass(eq=False)
class Framing:
    """What the training images were like, so that new ones can be made like them.

    Attributes
    ----------
    size : the height and width that the model works at.
    crop : "face" or "none".
    crop_shape : the height and width of the training images, if those were crops of faces already.
    colour : whether the model works on red, green and blue.
    white : the value of white in the training images: 1, 255 or 65535. None if that cannot be told.
    draft_side : as in `ImageReading`.
    """

    size: tuple[int, int]
    crop: str = "none"
    crop_shape: tuple[int, int] | None = None
    colour: bool = False
    white: int | None = None
    draft_side: int | None = None

    @classmethod
    def learn(
        cls, images: np.ndarray, size: Size | None, crop: str | None, detailed: bool
    ) -> tuple[Self, np.ndarray, list[int]]:
        """The framing of these images, the images in it, and the positions of those that have no face.

        With `detailed`, whole images keep the detail that texture needs.
        """
        if crop is not None:
            check_choice("crop", crop, CROPS)
        is_stack = images.ndim > 1
        if is_stack and crop != "none" and are_face_crops(images):
            framing = cls(working_size(images.shape[1:3], size), "face", images.shape[1:3])
        elif crop == "face" or (crop is None and mostly_hold_small_faces(list(images), _pixels)):
            framing = cls(IMAGE_SIZE if size is None else check_size(size), "face")
        else:
            most = detailed_size(len(images)) if detailed else IMAGE_SIZE
            framing = cls(working_size(images.shape[1:3] if is_stack else most, size, most))
        check_training_pixels(len(images), framing.size)
        framing.colour, framing.draft_side = images.ndim != 3, draft_side(framing.size, framing.crop)
        framing.white = _white(images) if is_stack else 1
        stack, faceless = framing._frame(images)
        if len(faceless) == len(images):
            raise framing._no_face(images, faceless)
        if faceless:
            warnings.warn(
                f"Left out of training, with no face found: {_names(images, faceless)}.", stacklevel=4
            )
        framing.colour = any(map(has_colour, stack))
        return framing, stack if framing.colour else grey_stack(stack), faceless

    def reading(self) -> ImageReading:
        """How to read files for this framing."""
        shared = {
            name: getattr(self, name) for name in ("size", "crop", "crop_shape", "colour", "draft_side")
        }
        return ImageReading(target="class", draft=True, **shared)

    def apply(self, images: np.ndarray) -> np.ndarray:
        """A stack at the model's size, from what `as_images` returns."""
        if images.ndim == 3 and images.shape[2] in (3, 4) and self.size[1] > 4:
            raise SiftvoteError(f"X of shape {images.shape} is one colour image. Give a list, as in [image].")
        stack, faceless = self._frame(images)
        if faceless:
            raise self._no_face(images, faceless)
        return stack

    def _no_face(self, images: np.ndarray, faceless: list[int]) -> SiftvoteError:
        return SiftvoteError(
            f"No face was found in {_names(images, faceless)}. Give photographs of faces from the front."
        )

    def _needs_search(self, shape: tuple[int, ...]) -> bool:
        is_crop = shape[:2] in (self.size, self.crop_shape) or min(shape[:2]) < SMALLEST_PHOTOGRAPH
        return self.crop == "face" and not is_crop

    def _frame(self, images: np.ndarray) -> tuple[np.ndarray, list[int]]:
        if images.ndim > 1 and not self._needs_search(images.shape[1:]):
            parts = (self._shares(images[rows]) for rows in blocks(len(images), images[0].size))
            return np.vstack([self._in_channels(resized(part, self.size)) for part in parts]), []
        stack = np.zeros((len(images), *self.size, *[3] * self.colour), dtype=np.float32)
        faceless = []
        for k, image in enumerate(images):
            check_stop()
            if found := self._frame_one(image):
                stack[k] = self._in_channels(resized(found[0][None], self.size))[0]
            else:
                faceless.append(k)
        return stack, faceless

    def _frame_one(self, image: OneImage) -> list[np.ndarray]:
        """The whole image or its largest face; nothing if a face is needed and there is none."""
        if isinstance(image, str | PathLike):
            return [self._shares(one[None])[0] for one in self.reading().read_file(Path(image)).images]
        pixels = _pixels(image)
        if not self._needs_search(pixels.shape):
            return [self._shares(pixels[None])[0]]
        # crop_face takes bytes as they are, which spares a large photograph a copy in floating point.
        if pixels.dtype != np.uint8:
            pixels = self._shares(pixels[None])[0].astype(np.float32)
        return [crop_face(pixels, face, self.size) for face in find_faces(pixels)[:1]]

    def _shares(self, stack: np.ndarray) -> np.ndarray:
        """Values from 0 to 1, whether each image counts to 1, to 255 or to 65535."""
        if self.white is None:
            return stack
        peaks = stack.reshape(len(stack), -1).max(axis=1)
        whites = np.full(len(stack), 255 if stack.dtype == np.uint8 and self.white > 1 else self.white)
        whites[(peaks > 8) & (whites == 1)] = 65535 if stack.dtype == np.uint16 else 255
        whites[peaks > 8 * whites] = 65535
        for k in np.flatnonzero((peaks <= 1) & (whites > 1)):
            if (stack[k] % 1).any():
                whites[k] = 1
        if (whites == 1).all():
            return stack
        return stack / whites.astype(np.float32).reshape(-1, *[1] * (stack.ndim - 1))

    def _in_channels(self, stack: np.ndarray) -> np.ndarray:
        if not self.colour:
            return grey_stack(stack)
        return stack if stack.ndim == 4 else np.repeat(stack[..., None], 3, axis=3)


def working_size(
    shape: tuple[int, ...], size: Size | None = None, most: tuple[int, int] = IMAGE_SIZE
) -> tuple[int, int]:
    """By default the images' own height and width, shrunk to the area of `most`."""
    if size is not None:
        return check_size(size)
    (height, width), area = shape, most[0] * most[1]
    factor = min(1, (area / (height * width)) ** 0.5, area / max(height, width))
    return max(1, round(height * factor)), max(1, round(width * factor))


def _white(stack: np.ndarray) -> int | None:
    peak = stack.max()
    if stack.min() < -0.5 or peak > 65535 or (peak > 1.5 and (stack[0] % 1).any()):
        return None
    return 1 if peak <= 1.5 else 255 if peak <= 255 else 65535


def _pixels(image: OneImage) -> np.ndarray:
    if isinstance(image, str | PathLike):
        return read_picture(Path(image), SEARCH_SIDE).pixels
    return pixels_of(image) if isinstance(image, Image.Image) else as_stack(np.asarray(image)[None])[0]


def _names(images: np.ndarray, positions: list[int]) -> str:
    return listing(
        images[k] if isinstance(images[k], str | PathLike) else f"image {k + 1}" for k in positions
    )
