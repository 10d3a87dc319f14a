"""The pixels of one image file."""

from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from siftvote.core.errors import SiftvoteError

FORMATS = ("PNG", "JPEG", "TIFF", "PPM", "GIF", "BMP")
KINDS = "PNG, JPEG, TIFF, PGM, GIF or BMP"
LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)
COLOUR_CHANNELS = {"red-green": np.array([1.0, -1.0, 0.0]), "blue-yellow": np.array([-0.5, -0.5, 1.0])}
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, RuntimeError, ArithmeticError)
_TIFF_STARTS = {b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"}


class Picture(NamedTuple):
    """A file's first frame, turned upright.

    `pixels` is (height, width) or (height, width, 3), as bytes or as numbers from 0 for black to 1 for white.
    `shrunk` says how many of the file's pixels each one stands for, along a side.
    """

    pixels: np.ndarray
    has_frames: bool
    shrunk: float = 1.0


def has_colour(pixels: np.ndarray) -> bool:
    """Whether the channels differ by more than a JPEG of a grey scene makes them."""
    step = max(1, min(pixels.shape[:2]) // 100)
    return pixels.ndim == 3 and bool(as_shares(np.ptp(pixels[::step, ::step], axis=2)).max() > 0.01)


def as_grey(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2:
        return pixels
    return np.asarray(Image.fromarray(pixels).convert("L")) if pixels.dtype == np.uint8 else pixels @ LUMA


def as_shares(pixels: np.ndarray) -> np.ndarray:
    """Pixels from 0 for black to 1 for white."""
    return pixels / np.float32(255) if pixels.dtype == np.uint8 else pixels


def resize(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Stretch one image to (height, width). Shrinking averages over all of its pixels."""
    if pixels.ndim == 3:
        return np.dstack([resize(pixels[..., k], size) for k in range(pixels.shape[2])])
    image = Image.fromarray(np.asarray(pixels, dtype=np.float32))
    return np.asarray(image.resize((size[1], size[0]), Image.Resampling.BILINEAR))


def read_picture(path: Path, shortest: int | None = None, colour: bool = True) -> Picture:
    """Read a file. Given `shortest`, a JPEG is decoded only as far as that side and `colour` need."""
    with path.open("rb") as file:
        try:
            picture = _read_deep_tiff(file) or _read_with_pillow(file, shortest, colour)
        except Image.DecompressionBombError as error:
            raise SiftvoteError(
                f"{path} has more than the limit of {_most_pixels():,} pixels. Shrink it."
            ) from error
        except _DAMAGE as error:
            raise SiftvoteError(
                f"{path} is damaged or is not a {KINDS} image. Replace it or remove it."
            ) from error
    if picture.pixels.dtype.kind == "f" and not np.isfinite(picture.pixels).all():
        raise SiftvoteError(f"{path} has a NaN or infinite pixel. Fill it in, or remove the image.")
    return picture


def pixels_of(image: Image.Image) -> np.ndarray:
    """A Pillow image, turned upright, in the form of `Picture.pixels`."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        return np.asarray(image, dtype=np.float32) / 65535
    if image.has_transparency_data:
        # On mid-grey, both a black and a white drawing stay visible.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    if image.mode == "LAB":
        image = image.getchannel("L")
    elif image.mode not in {"F", "L", "RGB"}:
        image = image.convert("L" if image.mode == "1" else "RGB")
    return np.asarray(image)


def _most_pixels() -> float:
    """The size at which Pillow refuses an image."""
    return 2 * (Image.MAX_IMAGE_PIXELS or np.inf)


def _read_with_pillow(file: BinaryIO, shortest: int | None, colour: bool) -> Picture:
    with Image.open(file, formats=FORMATS) as image:
        has_frames, width = getattr(image, "is_animated", False), image.width
        if shortest:
            image.draft(None if colour else "L", (shortest, shortest))
        shrunk = width / image.width
        return Picture(pixels_of(image), has_frames, shrunk)


def _read_deep_tiff(file: BinaryIO) -> Picture | None:
    """A grey or RGB TIFF whose samples are signed or longer than a byte: Pillow misreads many of those."""
    if file.read(4) not in _TIFF_STARTS:
        return None
    from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(file, offset=0) as tiff:
        page = tiff.pages.first
        n_colours = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}.get(
            PHOTOMETRIC(page.photometric)
        )
        if n_colours is None or page.dtype in (np.uint8, np.bool_):
            return None
        if page.size > 4 * _most_pixels() or page.imagelength * page.imagewidth > _most_pixels():
            raise Image.DecompressionBombError
        # Unsqueezed, the axes are: samples in planes, depth, height, width, samples side by side.
        samples = page.asarray(squeeze=False, maxworkers=1)[:, 0].transpose(1, 2, 0, 3)
        samples = _tiff_shares(samples.reshape(*samples.shape[:2], -1), page.bitspersample)
        pixels = samples[..., :n_colours]
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            pixels = 1 - pixels
        if page.extrasamples and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED:
            alpha = samples[..., [n_colours]]
            is_multiplied = page.extrasamples[0] == EXTRASAMPLE.ASSOCALPHA
            pixels = pixels * (1 if is_multiplied else alpha) + (1 - alpha) / 2
        pixels = _upright(pixels, int(page.tags.valueof("Orientation", 1)))
        return Picture(pixels if n_colours == 3 else pixels[..., 0], tiff.pages.is_multipage)


def _tiff_shares(samples: np.ndarray, n_bits: int) -> np.ndarray:
    values = samples.astype(np.float32, casting="same_kind")
    if samples.dtype.kind == "u":
        return values / (2**n_bits - 1)
    if samples.dtype == np.int8:
        return (values + 128) / 255
    # Longer signed samples mostly hold 16-bit counts, which their full range would squeeze into one grey.
    return values / 65535 if samples.dtype.kind == "i" else values


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo one of the eight orientations of TIFF and EXIF."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
