"""Spectra on one axis of wavelengths, read at the points of another."""

import numpy as np

from siftvote.io.cells import parse_numbers, text_array

_NEAR = 0.05  # A point that is off by this share of a step is the same point.


def axis_of(names: list[str]) -> np.ndarray:
    """The number that each name is, or NaN."""
    return parse_numbers(text_array(name.replace(",", ".") for name in names))[0]


def is_spectrum(axis: np.ndarray) -> bool:
    """Whether points are about evenly spaced, unlike a list of peaks, and do not just count from 0 or 1."""
    steps = np.diff(np.sort(axis))
    if len(steps) < 4 or not (steps > 0).all() or (axis.min() <= 1 and (steps == 1).all()):
        return False
    return bool(np.mean(np.abs(np.diff(np.log(steps))) < 0.35) >= 0.7)


def interpolation(axis: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each wanted point, its two neighbours in `axis` and the second one's weight.

    The weight is NaN for a point beyond the axis or in one of its gaps.
    """
    order = np.argsort(axis)
    points = axis[order]
    steps = np.diff(points)
    left = np.clip(np.searchsorted(points, wanted) - 1, 0, len(steps) - 1)
    usual = np.minimum(np.append(steps[1:], np.inf), np.append(np.inf, steps[:-1]))[left]
    weight = (wanted - points[left]) / steps[left]
    nearest = np.clip(weight.round(), 0, 1)
    is_near = np.abs(weight - nearest) * steps[left] <= _NEAR * np.minimum(usual, steps[left])
    is_between = (weight >= 0) & (weight <= 1) & (steps[left] < 1.6 * usual)
    weight = np.where(is_between, weight, np.where(is_near, nearest, np.nan))
    return order[left + (weight == 1)], order[left + (weight != 0)], weight


def interpolate(values: np.ndarray, left: np.ndarray, right: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """`values` is (points, spectra)."""
    return values[left] + weight[:, None] * (values[right] - values[left])


def usual_step(axis: np.ndarray) -> float:
    return float(np.median(np.diff(np.sort(axis))))
