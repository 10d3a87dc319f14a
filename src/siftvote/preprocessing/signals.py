"""Corrections that work along one sample's profile or spectrum."""

import numpy as np

from siftvote.core.errors import SiftvoteError

NORMALISATIONS = ("total", "quotient", "snv")


def _divided(values: np.ndarray, divisor: np.ndarray) -> np.ndarray:
    # An all-zero row, such as a blank run, stays as it is.
    return values / np.where(divisor != 0, divisor, 1)[:, None]


def total_sum(values: np.ndarray) -> np.ndarray:
    return _divided(values, np.abs(values).sum(axis=1))


def quotient_reference(values: np.ndarray) -> np.ndarray:
    return np.median(total_sum(values), axis=0)


def probabilistic_quotient(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Divide each row by its median ratio to the reference, over the peaks that both have."""
    shares = total_sum(values)
    ratios = np.ma.masked_equal(shares, 0) / np.ma.masked_equal(reference, 0)
    return _divided(shares, np.ma.filled(np.ma.median(ratios, axis=1), 1))


def standard_normal_variate(values: np.ndarray) -> np.ndarray:
    return _divided(values - values.mean(axis=1, keepdims=True), values.std(axis=1))


def log_floor(values: np.ndarray) -> float:
    """A tenth of the smallest size that is not zero."""
    sizes = np.abs(values[values != 0])
    return float(sizes.min() / 10) if len(sizes) else 1.0


def generalised_log(values: np.ndarray, floor: float) -> np.ndarray:
    """log10((x + sqrt(x² + floor²)) / 2): log10 for measured values, and finite at and below zero."""
    return np.arcsinh(values / floor) / np.log(10) + np.log10(floor / 2)


def savitzky_golay(values: np.ndarray, derivative: int, window: int) -> np.ndarray:
    from scipy.signal import savgol_filter

    if window % 2 == 0 or not 3 <= window <= values.shape[1]:
        raise SiftvoteError(
            f"The derivative's window must be odd, from 3 to the {values.shape[1]} numeric columns, "
            f"not {window}."
        )
    return savgol_filter(values, window, polyorder=2, deriv=derivative, axis=1)
