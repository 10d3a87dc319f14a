"""Finding faces, and cutting them out upright.

scikit-image's cascade says only whether a window of 24 x 24 pixels shows a face. A real face passes in
hundreds of slightly moved, scaled, tilted and mirrored windows, and a chance pattern in few. So the number of
these votes tells faces from clutter, and their mean gives a face's place, size and tilt.

A point is the complex number x + iy, so that one product both scales and turns it.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from siftvote.core.parallel import check_stop
from siftvote.images.pixels import as_grey, as_shares

if TYPE_CHECKING:
    from skimage.feature import Cascade

T = TypeVar("T")

CROPS = ("face", "none")
WINDOW = 24
# Smaller images are taken to be crops already.
SMALLEST_PHOTOGRAPH = 56
# A face is looked for down to this share of the image's shorter side, which then needs this many pixels.
SMALLEST_SHARE = 1 / 30
SEARCH_SIDE = round(WINDOW / SMALLEST_SHARE)
# The crop's width and the downward shift of its centre, in widths of the cascade's window.
CROP_WIDTH, CROP_DROP = 0.9, 0.02

# Once a face is found, the search goes on to faces of this share of its width. Halving that takes four times
# as long.
EVERY_FACE: float = 0
RIVAL_FACES: float = 0.5
LARGEST_FACE: float = 0.9

# Most faces get over 100 votes, and clutter seldom gets 50.
_SURE_VOTES = 60
_SCALE_STEP = 1.15
_MARGIN = 4
# In an image of more pixels than this, only every other window is tried. A dense scan allows 8 times more.
_MOST_DENSE_PIXELS = 100 * 75
# Real faces have twice this much fine detail, relative to their brightness. A blurred background has less.
_LEAST_DETAIL = 0.025
_VOTE_TILTS, _VOTE_SCALES = (-10, 0, 10), 1.13 ** np.arange(-2, 3)
# Votes are taken on a patch of this many pixels, in which the face is this wide, moved by up to 3 pixels.
_PATCH, _PATCH_FACE, _VOTE_SIDE = 80, 40, 31


class Face(NamedTuple):
    """A square: its centre, and the arrow from its left side to its right side, in pixels."""

    centre: complex
    across: complex

    @property
    def width(self) -> float:
        return abs(self.across)

    def scaled(self, factor: float) -> "Face":
        return Face(self.centre * factor, self.across * factor)

    def covers(self, other: "Face") -> bool:
        return abs(self.centre - other.centre) < max(self.width, other.width) / 2


class _Scan(NamedTuple):
    """One way to go over an image, from large windows down to `smallest_share` of its shorter side."""

    smallest_share: float = SMALLEST_SHARE
    dense: bool = False
    tilt: float = 0
    evened: bool = False


_RETRIES = (_Scan(1 / 8, dense=True), _Scan(1 / 20, tilt=-12), _Scan(1 / 20, tilt=12))


def find_faces(pixels: np.ndarray, down_to: float = LARGEST_FACE) -> list[Face]:
    """The faces in an image, the largest first. Those narrower than `down_to` of it may be passed over."""
    octaves = _Octaves(pixels)
    support = _search(octaves, down_to, _Scan(dense=down_to == EVERY_FACE))
    for scan in _RETRIES:
        if max(support.values(), default=0) < 0.5:
            support |= _search(octaves, down_to, scan)
    if all(sureness < 1 and _is_side_lit(octaves.patch(face)) for face, sureness in support.items()):
        support |= _search(octaves, down_to, _Scan(1 / 8, dense=True, evened=True))
    kept: list[Face] = []
    for face in sorted(support, key=support.__getitem__, reverse=True):
        # A barely supported face counts only where there is no better one.
        if not kept or (support[face] >= 1 and not any(face.covers(one) for one in kept)):
            kept.append(face)
    return sorted(kept, key=lambda face: -face.width)


def crop_face(pixels: np.ndarray, face: Face, size: tuple[int, int]) -> np.ndarray:
    """The face, upright, at (height, width) and from 0 to 1."""
    square = Face(face.centre + 1j * CROP_DROP * face.across, CROP_WIDTH * face.across)
    return _cut(pixels, square, size, sharp=True)


def mostly_hold_small_faces(images: Sequence[T], load: Callable[[T], np.ndarray]) -> bool:
    """Whether most of a sample of the images hold a face that fills less than half of them."""
    sample = _spread(len(images))
    tally = [0, 0]
    for index in sample:
        pixels = load(images[index])
        faces = find_faces(pixels) if min(pixels.shape[:2]) >= SMALLEST_PHOTOGRAPH else []
        tally[bool(faces) and 2 * faces[0].width ** 2 < pixels.shape[0] * pixels.shape[1]] += 1
        if 2 * max(tally) > len(sample):
            break
    return tally[True] > tally[False]


def _spread(n_images: int) -> list[int]:
    return np.unique(np.linspace(0, n_images - 1, 13).astype(int)).tolist()


def are_face_crops(stack: np.ndarray) -> bool:
    """Whether most of these images are framed as `crop_face` frames a face."""
    if min(stack.shape[1:3]) < WINDOW:
        return False
    side = round(CROP_WIDTH * _PATCH_FACE)
    expected = Face(side * (0.5 + 0.5j) - 1j * CROP_DROP * _PATCH_FACE, _PATCH_FACE)
    sample = stack[_spread(len(stack))]
    misses = 0
    for pixels in sample:
        image = Image.fromarray(as_grey(pixels).astype(np.float32)).resize((side, side))
        votes = _votes(_patch(np.asarray(image), expected), expected)
        face = Face(*np.mean(votes, axis=0)) if votes else None
        misses += face is None or max(map(abs, np.subtract(face, expected))) > 0.12 * _PATCH_FACE
        if misses > len(sample) / 3:
            return False
    return True


class _Octaves:
    """An image in grey at halving sizes, so that a large face costs no more than a small one."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.images = [Image.fromarray(np.ascontiguousarray(as_grey(pixels)))]
        while min(self.images[-1].size) >= 2 * _PATCH_FACE:
            self.images.append(self.images[-1].reduce(2))
        self._arrays: dict[int, np.ndarray] = {}

    def _level(self, width: float) -> int:
        return int(np.clip(np.log2(width / _PATCH_FACE), 0, len(self.images) - 1))

    def shrunk(self, width: float) -> np.ndarray:
        """The image at the size at which a face of this width fills the window."""
        level = self._level(width)
        right, bottom = np.array(self.images[0].size) / 2**level
        size = (np.array(self.images[0].size) * WINDOW / width).round().astype(int).tolist()
        return np.asarray(
            self.images[level].resize(size, Image.Resampling.BILINEAR, (0, 0, right, bottom)), np.float32
        )

    def patch(self, face: Face) -> np.ndarray:
        level = self._level(face.width)
        if level not in self._arrays:
            self._arrays[level] = np.asarray(self.images[level])
        return _patch(self._arrays[level], face.scaled(0.5**level))


@cache
def _cascade() -> "Cascade":
    from skimage.data import lbp_frontal_face_cascade_filename
    from skimage.feature import Cascade

    return Cascade(lbp_frontal_face_cascade_filename())


def _hits(grey: np.ndarray, step: int = 1) -> list[complex]:
    """The centres of the windows that pass."""
    # The cascade's own scaling rounds its features and its merging loses the count, so both are turned off.
    windows = _cascade().detect_multi_scale(grey, 2, step, (WINDOW,) * 2, (WINDOW + 1,) * 2, 1, 1.0)
    return [complex(window["c"] + WINDOW / 2, window["r"] + WINDOW / 2) for window in windows]


def _even_light(grey: np.ndarray, face_width: int) -> np.ndarray:
    """The logarithm of each pixel's brightness relative to its surroundings."""
    from scipy.ndimage import gaussian_filter

    grey = grey - min(0, grey.min())
    logarithm = np.log(grey + 0.03 * grey.mean() + 1e-30)
    return logarithm - gaussian_filter(logarithm, face_width / 6)


def _is_side_lit(patch: np.ndarray) -> bool:
    margin = (_PATCH - _PATCH_FACE) // 2
    darker, lighter = sorted(half.mean() for half in np.hsplit(patch[margin:-margin, margin:-margin], 2))
    return bool(lighter > 1.3 * darker)


def _is_blank(patch: np.ndarray) -> bool:
    from scipy.ndimage import gaussian_filter

    middle = (slice(_PATCH // 3, -_PATCH // 3),) * 2
    return bool((patch - gaussian_filter(patch, 1.5))[middle].std() < _LEAST_DETAIL * patch[middle].mean())


def _search(octaves: _Octaves, down_to: float, scan: _Scan) -> dict[Face, float]:
    """Faces from large to small, each with its share of the votes that would put it beyond doubt."""
    shorter = min(octaves.images[0].size)
    smallest = max(WINDOW, shorter * scan.smallest_share)
    tried: list[Face] = []
    support: dict[Face, float] = {}
    width = 1.1 * shorter
    while width >= smallest:
        check_stop()
        # Among the many small windows, more pass by chance.
        needed = 9 + 6.5 * max(0.0, np.log2(shorter / width))
        for start in _passing_windows(octaves, width, scan):
            if any(face.covers(start) for face in support if support[face] >= 1) or any(
                abs(one.centre - start.centre) < width / 4 and one.width < 1.25 * width for one in tried
            ):
                continue
            tried.append(start)
            face, n_votes = _settle(octaves, start, scan.evened, needed)
            # Few heads are tilted far, but clutter is as likely at any tilt.
            for_tilt = 3 * max(0, abs(np.angle(face.across, deg=True)) - 12)
            if n_votes < needed + for_tilt or face.width < WINDOW:
                continue
            sureness = n_votes / max(_SURE_VOTES, 2.5 * needed)
            if sureness >= 1:
                support[face], smallest = sureness, max(smallest, down_to * face.width)
            elif not _is_blank(octaves.patch(face)):
                # A doubtful face may be clutter, with the real one far smaller.
                far_smaller = min(sureness**2 * down_to * face.width, shorter / 12)
                support[face], smallest = sureness, max(smallest, far_smaller)
        width /= _SCALE_STEP
    return support


def _passing_windows(octaves: _Octaves, width: float, scan: _Scan) -> list[Face]:
    # The margin lets a window reach over the edge, for a face that fills the image.
    grey = np.pad(octaves.shrunk(width), _MARGIN, mode="edge")
    step = 1 if grey.size <= _MOST_DENSE_PIXELS * (8 if scan.dense else 1) else 2
    middle = complex(*grey.shape[::-1]) / 2 - _MARGIN * (1 + 1j)
    if scan.evened:
        grey = _even_light(grey, WINDOW)
    if scan.tilt:
        grey = np.asarray(Image.fromarray(grey).rotate(scan.tilt, Image.Resampling.BILINEAR, expand=True))
    turn = complex(np.exp(1j * np.radians(scan.tilt)))
    centres = (middle + turn * (hit - complex(*grey.shape[::-1]) / 2) for hit in _hits(grey, step))
    return [Face(centre * width / WINDOW, turn * width) for centre in centres]


def _settle(octaves: _Octaves, face: Face, evened: bool, needed: float) -> tuple[Face, int]:
    """Move a square to the mean of the votes around it, three times. Also gives the last number of votes."""
    for mirrorings, fewest in (([False], needed / 8), ([True], needed / 4), ([False, True], 1)):
        patch = octaves.patch(face)
        if evened:
            # Evening out the light draws haloes, which may pass for a face.
            if not _is_side_lit(patch) and len(_votes(patch, face, mirrorings[0])) < 3:
                return face, 0
            patch = _even_light(patch, _PATCH_FACE)
        votes = [vote for mirror in mirrorings for vote in _votes(patch, face, mirror)]
        if len(votes) < fewest:
            return face, 0
        face = Face(*np.mean(votes, axis=0).tolist())
    return face, len(votes)


def _patch(grey: np.ndarray, face: Face) -> np.ndarray:
    return _cut(grey, Face(face.centre, face.across * _PATCH / _PATCH_FACE), (_PATCH, _PATCH), sharp=False)


@cache
def _shrinkers() -> np.ndarray:
    """For each scale, the matrix that takes a side of a patch to a side of the image that is voted on."""
    steps = _VOTE_SCALES[:, None, None] * _PATCH_FACE / WINDOW
    centres = (_PATCH - 1) / 2 + steps * (np.arange(_VOTE_SIDE)[:, None] - (_VOTE_SIDE - 1) / 2)
    weights = np.maximum(0, 1 - np.abs(np.arange(_PATCH) - centres) / steps)
    return (weights / weights.sum(axis=2, keepdims=True)).astype(np.float32)


def _votes(patch: np.ndarray, face: Face, mirror: bool = False) -> list[Face]:
    """The squares near `face` that pass, given the patch around it."""
    votes = []
    for tilt in _VOTE_TILTS:
        turned = np.asarray(Image.fromarray(patch).rotate(tilt, Image.Resampling.BILINEAR))
        shrunk = _shrinkers() @ turned @ _shrinkers().swapaxes(1, 2)
        for scale, grey in zip(_VOTE_SCALES, shrunk, strict=True):
            across = complex(face.across * scale * np.exp(1j * np.radians(tilt)))
            for hit in _hits(grey[:, ::-1] if mirror else grey):
                offset = (hit - _VOTE_SIDE * (0.5 + 0.5j)) / WINDOW
                votes.append(Face(face.centre + across * (-offset.conjugate() if mirror else offset), across))
    return votes


def _cut(pixels: np.ndarray, square: Face, size: tuple[int, int], sharp: bool) -> np.ndarray:
    """A tilted square as an upright image. Beyond the image's edge, the edge goes on."""
    from scipy.ndimage import map_coordinates

    down, across = ((np.arange(side) + 0.5) / side - 0.5 for side in size)
    points = square.centre + square.across * (across + 1j * down[:, None])
    step = max(1, square.width / max(size))
    parts, coordinates, shape = [], [], []
    for places, length in zip((points.imag, points.real), pixels.shape, strict=False):
        first = int(np.clip(places.min() - 3 * step, 0, length - 1))
        last = int(np.clip(places.max() + 3 * step + 1, first + 1, length))
        parts.append(slice(first, last))
        shape.append(max(1, round((last - first) / step)))
        coordinates.append((places - first) * shape[-1] / (last - first) - 0.5)
    region = np.atleast_3d(as_shares(pixels[parts[0], parts[1]])).astype(np.float32, copy=False)
    # Shrinking comes first, since picking points from a far larger image would pick up its noise.
    resampling = Image.Resampling.LANCZOS if sharp else Image.Resampling.BILINEAR
    channels = []
    for k in range(region.shape[2]):
        shrunk = np.asarray(Image.fromarray(region[..., k]).resize((shape[1], shape[0]), resampling))
        channels.append(map_coordinates(shrunk, coordinates, order=3 if sharp else 1, mode="nearest"))
    return np.clip(np.dstack(channels) if pixels.ndim == 3 else channels[0], region.min(), region.max())
