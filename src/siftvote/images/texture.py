"""Texture: figures that describe an image wherever its patterns lie, and however it is turned.

Derivatives of a Gaussian give maps of edges, ridges and spots at four scales. Each map is summed up by its
percentiles and its means in rings about the centre, and all of them by the logarithm of their covariance
matrix, which says what occurs together (Tuzel, Porikli and Meer's region covariance).
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from siftvote.core.parallel import check_stop
from siftvote.images.pixels import COLOUR_CHANNELS, LUMA

# The outer ones see a small lesion on a large leaf.
PERCENTILES = np.array([0.2, 2, 10, 30, 50, 70, 90, 98, 99.8])
# In halves of the image's side.
RINGS, RING_WIDTH = np.array([0, 0.35, 0.7, 1.05]), 0.17
# Contrast below a quarter of one level in 255 is noise.
_FAINT = 1e-3
# Brings ratios to about the size of the other maps, since the covariances have one floor.
_RATIO = 0.2


@lru_cache(64)
def gaussians(length: int, n_points: int, sigma: float) -> np.ndarray:
    """Matrices that give a side's blurred values, slopes and curvatures at evenly spread points."""
    offsets = (np.arange(length) + 0.5 - (np.arange(n_points)[:, None] + 0.5) * length / n_points) / sigma
    # Far tails would be denormal numbers, which slow every product.
    window = np.exp(-0.5 * offsets**2) * (np.abs(offsets) < 5)
    window /= window.sum(axis=1, keepdims=True)
    # Less their means, they give a flat image no response, even where its edge cuts the window.
    derivatives = [
        window * (one - (window * one).sum(axis=1, keepdims=True)) for one in (offsets, offsets**2)
    ]
    return np.array([window, *derivatives], dtype=np.float32)


def scales(shape: tuple[int, ...]) -> list[float]:
    """The Gaussians' deviations, in pixels."""
    return np.geomspace(0.7, max(min(shape) * 5.6 / 96, 2.8), 4).tolist()


def _root(values: np.ndarray) -> np.ndarray:
    """A signed square root, which keeps strong contrast from drowning the faint and does not raise noise."""
    return values / np.sqrt(np.abs(values) + _FAINT)


def _maps_at(plane: np.ndarray, sigma: float, is_grey: bool) -> dict[str, np.ndarray]:
    """One channel's maps at one scale. None of them depends on a direction."""
    grid = [max(side // 2, min(side, 48)) for side in plane.shape[1:]]
    down, across = (gaussians(side, n, sigma) for side, n in zip(plane.shape[1:], grid, strict=True))
    rows = [matrix @ plane for matrix in down]
    level, x, y, xx, xy, yy = (rows[i] @ across[n - i].T for n in range(3) for i in range(n + 1))
    slope, bend, skew = np.sqrt(x * x + y * y), (xx + yy) / 2, (xx - yy) / 2
    ridge = np.sqrt(skew * skew + xy * xy)
    maps = {
        "level": level,
        "edges": _root(slope),
        "valleys": _root(bend + ridge),
        "crests": _root(bend - ridge),
    }
    if not is_grey:
        return maps
    blurs = [
        gaussians(n, n, 2.25 * sigma * n / side)[0] for side, n in zip(plane.shape[1:], grid, strict=True)
    ]

    def around(values: np.ndarray) -> np.ndarray:
        return blurs[0] @ values @ blurs[1].T

    # With their angles doubled, the two sides of a line add up and do not cancel.
    cosine, sine = (x * x - y * y) / (slope + _FAINT), 2 * x * y / (slope + _FAINT)
    edges, ridges = around(slope) + _FAINT, around(ridge) + _FAINT
    return maps | {
        "roughness": np.sqrt(ridges),
        "parallel edges": _RATIO * np.sqrt(around(cosine) ** 2 + around(sine) ** 2) / edges,
        "parallel ridges": _RATIO * np.sqrt(around(skew) ** 2 + around(xy) ** 2) / ridges,
        "ridges along edges": _RATIO * (skew * cosine + xy * sine) / (ridge * slope + 10 * _FAINT**2),
        "spots": _RATIO * bend / (around(np.abs(bend)) + edges),
    }


def _maps(stack: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    planes = {"grey": stack}
    if stack.ndim == 4:
        planes = {
            name: stack @ mix.astype(np.float32) for name, mix in ({"grey": LUMA} | COLOUR_CHANNELS).items()
        }
    for channel, plane in planes.items():
        # Cameras and JPEG keep no colour at the finest scale.
        for k, sigma in enumerate(scales(plane.shape[1:])[channel != "grey" :]):
            for name, values in _maps_at(plane, sigma, channel == "grey").items():
                if name != "level" or k == 0:
                    yield f"{channel} {name} {sigma:.2g}", values


def texture_names(shape: tuple[int, ...]) -> list[str]:
    """The names of the figures of one image of this shape."""
    maps = [name for name, _ in _maps(np.zeros((1, *shape), dtype=np.float32))]
    return [
        *(f"{name} percentile={percent:g}" for name in maps for percent in PERCENTILES),
        *(f"{name} ring={k + 1}" for name in maps for k in range(len(RINGS))),
        *(f"{first} with {second}" for first, second in combinations_with_replacement(maps, 2)),
    ]


def texture_of(stack: np.ndarray, unit: float = 1.0) -> np.ndarray:
    """One row of figures for each image. `unit` is about the step from black to white."""
    return np.vstack([_figures(stack[k : k + 4].astype(np.float32) / unit) for k in range(0, len(stack), 4)])


def _figures(stack: np.ndarray) -> np.ndarray:
    check_stop()
    maps = np.stack([values for _, values in _maps(stack)], axis=1)
    down, across = ((2 * np.arange(side) + 1) / side - 1 for side in maps.shape[2:])
    rings = np.exp(-0.5 * ((np.hypot(down[:, None], across).reshape(-1, 1) - RINGS) / RING_WIDTH) ** 2) + 1e-9
    maps = maps.reshape(*maps.shape[:2], -1)
    percentiles = np.sort(maps)[..., (PERCENTILES / 100 * maps.shape[2]).astype(int)]
    in_rings = maps @ (rings / rings.sum(axis=0)).astype(np.float32)
    maps -= maps.mean(axis=2, keepdims=True)
    variances, axes = np.linalg.eigh((maps @ maps.mT).astype(np.float64) / maps.shape[2])
    logarithm = (axes * np.log(np.maximum(variances, 0) + 1e-5)[:, None]) @ axes.mT
    parts = percentiles, in_rings, logarithm[:, *np.triu_indices(maps.shape[1])]
    # Rounding leaves a figure constant where only the errors of arithmetic differ.
    return np.hstack([part.reshape(len(stack), -1) for part in parts]).round(4)
