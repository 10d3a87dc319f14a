"""Near copies of an image: resaved, resized, brightened, shifted, trimmed, mirrored or turned.

The amplitudes of an image's spectrum ignore a shift, and turn as the image does. They propose a few partners
for each image, and the angle between them. Each pair is then laid on top of each other and compared.
"""

import hashlib

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from siftvote.core.parallel import check_stop
from siftvote.images.pixels import as_grey

_SIDE, _N_ANGLES, _FREQUENCIES = 64, 64, np.arange(4, 18)
_ZOOMS = (1, 1.08, 1.17)
_N_CANDIDATES, _MOST_MISSES = 16, 2
# The share of its detail that a copy explains, from doubtful ones to the very same.
DOUBTFUL, SURE, RESAVED, IDENTICAL = (0.85, 0.9), 0.96, 0.995, np.inf
_DOWN, _ACROSS = np.indices((_SIDE, _SIDE), dtype=np.float32) - (_SIDE - 1) / 2
# Only the inner disc is left in a turned image.
_WINDOW = np.clip((_SIDE / 2 - 1 - np.hypot(_DOWN, _ACROSS)) / 12, 0, 1)


def likest_pairs(stack: np.ndarray) -> dict[tuple[int, int], float]:
    """Pairs of images that may be copies, and the share of one's detail that the other explains."""
    from sklearn.neighbors import NearestNeighbors

    pairs: dict[tuple[int, int], float] = {}
    for zoom in _ZOOMS if len(stack) > 1 else ():
        zoomed = np.stack([_detail(image, zoom) for image in stack])
        spectra = np.stack([_polar_spectrum(detail) for detail in zoomed])
        # Amplitudes along the angle ignore the turn too.
        prints = np.sqrt(np.abs(spectra[..., :16])).reshape(len(stack), -1)
        if zoom == 1:
            details, whole, centre = zoomed, spectra, prints.mean(axis=0)
            search = NearestNeighbors(n_neighbors=min(_N_CANDIDATES, len(stack)), metric="cosine").fit(
                prints - centre
            )
        for k, near in enumerate(search.kneighbors(prints - centre, return_distance=False)):
            check_stop()
            others, misses = near[near != k], 0
            # As (others, mirrored or not, angles).
            matches = fft.irfft((spectra[k] * np.stack([whole[others].conj(), whole[others]], 1)).sum(axis=2))
            for j in np.argsort(-matches.max(axis=(1, 2)), kind="stable"):
                pair = min(k, int(others[j])), max(k, int(others[j]))
                if pairs.get(pair, 0) < SURE:
                    share = _explained(zoomed[k], details[others[j]], int(matches[j].argmax()))
                    pairs[pair] = max(pairs.get(pair, 0), share)
                if (misses := misses + (pairs[pair] < DOUBTFUL[0])) == _MOST_MISSES:
                    break
    first_with: dict[bytes, int] = {}
    for k, image in enumerate(stack):
        if (first := first_with.setdefault(hashlib.sha256(image).digest(), k)) != k:
            pairs[first, k] = IDENTICAL
    return pairs


def cuts(shares: np.ndarray) -> list[float]:
    """The shares from which a pair may count as copies, the most lenient first."""
    # A doubtful likeness must be commoner than one half as close. Among faces or digits it is ordinary.
    lenient = [cut for cut in DOUBTFUL if (shares > 2 * cut - 1).sum() < 2 * (shares > cut).sum()]
    return [*lenient, SURE, RESAVED, IDENTICAL]


def _detail(image: np.ndarray, zoom: float) -> np.ndarray:
    """What is neither the noise of saving nor the light."""
    size = np.array(image.shape[1::-1])
    box = np.r_[size * (1 - 1 / zoom) / 2, size * (1 + 1 / zoom) / 2].tolist()
    grey = np.asarray(Image.fromarray(as_grey(image)).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, box))
    return ndimage.gaussian_filter(grey, 0.9) - ndimage.gaussian_filter(grey, 2)


def _polar_spectrum(detail: np.ndarray) -> np.ndarray:
    """The amplitudes on half circles, each evened out and given as its own Fourier series."""
    amplitudes = np.abs(fft.fft2(detail * _WINDOW, (2 * _SIDE, 2 * _SIDE)))
    points = 2 * _FREQUENCIES[:, None] * np.exp(1j * np.pi * np.arange(_N_ANGLES) / _N_ANGLES)
    rings = np.sqrt(
        ndimage.map_coordinates(amplitudes, [points.imag, points.real], order=1, mode="grid-wrap")
    )
    rings -= rings.mean(axis=1, keepdims=True)
    return fft.rfft(rings / (rings.std(axis=1, keepdims=True) + 1e-12))


def _explained(detail: np.ndarray, other: np.ndarray, match: int) -> float:
    """The share of one image's detail that the other explains, after the best shift and half turn."""
    is_mirrored, angle = divmod(match, _N_ANGLES)
    image = Image.fromarray(other[:, ::-1] if is_mirrored else other)
    other = np.asarray(image.rotate(-180 * angle / _N_ANGLES, Image.Resampling.BILINEAR))
    both = np.stack([other, other[::-1, ::-1]])
    overlaps = fft.irfft2(fft.rfft2(detail * _WINDOW) * fft.rfft2(both * _WINDOW).conj())
    half_turn, *shift = np.unravel_index(overlaps.argmax(), overlaps.shape)
    if max(min(step, _SIDE - step) for step in shift) > _SIDE / 4:
        return 0.0
    moved, window = np.roll([both[half_turn], _WINDOW], shift, axis=(1, 2))
    weights = _WINDOW * window
    # The slopes stand for what is left of the shift, and for a slight turn or zoom.
    down, across = np.gradient(moved)
    terms = [moved, down, across, down * _ACROSS - across * _DOWN, down * _DOWN + across * _ACROSS]
    design, target = (terms * weights).reshape(len(terms), -1).astype(float), (detail * weights).ravel()
    products = design @ target
    return float(products @ np.linalg.lstsq(design @ design.T, products)[0] / (target @ target + 1e-12))
