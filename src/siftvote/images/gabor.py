"""Gabor features: the strength of a wave of one length and direction around a point."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from siftvote.core.errors import SiftvoteError, check_count, check_positive
from siftvote.core.jit import kernel
from siftvote.core.storable import storable
from siftvote.images.filter_bank import FilterBank, Responses

# The Gaussian window's standard deviation, in wavelengths. It gives a bandwidth of about an octave.
WINDOW = 0.5
SHORTEST_WAVELENGTH = 3.0


def _factors(
    length: int, centres: np.ndarray, wavelength: np.ndarray | float, slope: np.ndarray | float
) -> tuple[np.ndarray, ...]:
    """A round window makes a filter the product of two sides. One side's window and wave, per centre."""
    offsets = np.arange(length) - centres[:, None]
    window = np.exp(-0.5 * (offsets / (WINDOW * wavelength)) ** 2)
    window /= window.sum(axis=1, keepdims=True)
    return window, window * np.exp(2j * np.pi * slope / wavelength * offsets)


@lru_cache(256)
def _wave(length: int, centres: tuple[float, ...], wavelength: float, slope: float) -> np.ndarray:
    """One side's waves, kept because making them takes longer than applying them to a few images."""
    waves = _factors(length, np.array(centres), wavelength, slope)[1]
    # In single precision, the far tails would be denormal numbers, which slow every product.
    return waves.round(15)


def _weights(height: int, width: int, filters: np.ndarray) -> np.ndarray:
    """Whole filters, as (height, width, filters)."""
    wavelength, angle = filters[:, :1], np.radians(filters[:, 1:2])
    window_down, wave_down = _factors(height, filters[:, 2], wavelength, np.sin(angle))
    window_across, wave_across = _factors(width, filters[:, 3], wavelength, np.cos(angle))
    # Less the local mean, brightness gives no response, even where the image's edge cuts the window.
    mean_down = window_down.T * wave_down.sum(axis=1) * wave_across.sum(axis=1)
    weights = np.multiply(wave_down.T[:, None], wave_across.T, order="C")
    weights -= mean_down[:, None] * window_across.T
    return weights


def _separable(pixels: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Weighted sums for each pair of a row of `down` and a row of `across`, as (down, across, images)."""
    height, width, n_images = pixels.shape
    down, across = down.astype(pixels.dtype), across.astype(pixels.dtype)
    return across @ (down @ pixels.reshape(height, -1)).reshape(-1, width, n_images)


def _grid_amplitudes(pixels: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Responses to filters of one wavelength, which share the work along their rows and columns."""
    height, width, n_images = pixels.shape
    wavelength, angles = filters[0, 0], filters[:, 1]
    rows, row_of = np.unique(filters[:, 2], return_inverse=True)
    columns, column_of = np.unique(filters[:, 3], return_inverse=True)
    wave_down, wave_across = partial(_wave, height, tuple(rows)), partial(_wave, width, tuple(columns))
    means = _separable(pixels, wave_down(wavelength, 0).real, wave_across(wavelength, 0).real)
    values = np.empty((len(filters), n_images))
    # A wave and its mirror image are made of the same four products of cosines and sines.
    slants = np.minimum(angles, 180 - angles).round(9)
    for slant in np.unique(slants):
        down = wave_down(wavelength, np.sin(np.radians(slant)))
        across = wave_across(wavelength, np.cos(np.radians(slant)))
        products = _separable(
            pixels, np.vstack([down.real, down.imag]), np.vstack([across.real, across.imag])
        )
        members = np.flatnonzero(slants == slant)
        signs = np.where(angles[members] > 90, -1.0, 1.0)
        i, j = row_of[members], column_of[members]
        flat = down.sum(axis=1)[i] * (across.real.sum(axis=1)[j] + 1j * signs * across.imag.sum(axis=1)[j])
        _amplitudes(products, means, i, j, signs, flat, members, values)
    return values


@kernel
def _amplitudes(
    products: np.ndarray,
    means: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    signs: np.ndarray,
    flat: np.ndarray,
    members: np.ndarray,
    values: np.ndarray,
) -> None:
    """`flat` is each wave's response to a flat image, of which the local mean's share is taken off."""
    n_rows, n_columns, n_images = means.shape
    for k in range(len(members)):
        i, j, sign = rows[k], columns[k], signs[k]
        for t in range(n_images):
            real = products[i, j, t] - sign * products[n_rows + i, n_columns + j, t]
            imaginary = products[n_rows + i, j, t] + sign * products[i, n_columns + j, t]
            real -= flat[k].real * means[i, j, t]
            imaginary -= flat[k].imag * means[i, j, t]
            values[members[k], t] = np.sqrt(real * real + imaginary * imaginary)


def _responses(pixels: np.ndarray, exponent: float, filters: np.ndarray) -> np.ndarray:
    """`pixels` is (height, width, images)."""
    values = np.empty((len(filters), pixels.shape[2]))
    for wavelength in np.unique(filters[:, 0]):
        members = np.flatnonzero(filters[:, 0] == wavelength)
        values[members] = _grid_amplitudes(pixels, filters[members])
    return values**exponent


@storable
class GaborFeatures(FilterBank):
    """The amplitudes of a bank of Gabor filters, each sampled on a grid.

    Parameters
    ----------
    wavelengths : sequence of float, optional
        In pixels. By default they rise by half-octaves from a sixteenth of the shorter side (at least
        3 pixels) to half of it.
    n_orientations : int, default=8
        The number of directions, spread over 180 degrees.
    stride : int, optional
        Pixels between grid points. By default half the wavelength.
    max_features : int, default=20000
        The grids are thinned until there are no more features than this.
    exponent : float, default=1.0
        The power to which amplitudes are raised. 0.5 keeps strong edges from drowning faint ones.

    Attributes
    ----------
    filters_ : ndarray of shape (n_features, 4)
        Each feature's wavelength, angle in degrees, and its centre's row and column.
        At 0 degrees the wave runs from left to right, and responds to upright stripes.

    Examples
    --------
    >>> GaborFeatures([4, 8], n_orientations=4, stride=6).fit_transform(np.ones((2, 24, 24))).shape
    (2, 128)
    """

    def __init__(
        self,
        wavelengths: Sequence[float] | None = None,
        n_orientations: int = 8,
        stride: int | None = None,
        max_features: int = 20_000,
        exponent: float = 1.0,
    ) -> None:
        self.wavelengths = wavelengths
        self.n_orientations = n_orientations
        self.stride = stride
        self.max_features = max_features
        self.exponent = exponent

    def _wavelengths(self, side: int) -> list[float]:
        if self.wavelengths is None:
            rising = max(SHORTEST_WAVELENGTH, side / 16) * 2 ** (np.arange(6) / 2)
            return rising[rising <= max(side / 2, SHORTEST_WAVELENGTH)].tolist()
        given = [check_positive("A wavelength", value) for value in np.ravel(self.wavelengths).tolist()]
        if min(given, default=0) < 2:
            raise SiftvoteError(f"wavelengths must be 2 pixels or more, not {self.wavelengths!r}.")
        return sorted(set(given))

    def _lay_out(self, height: int, width: int) -> np.ndarray:
        check_positive("exponent", self.exponent)
        wavelengths = self._wavelengths(min(height, width))
        angles = np.linspace(0, 180, check_count("n_orientations", self.n_orientations), endpoint=False)
        most = check_count("max_features", self.max_features, least=len(wavelengths) * len(angles))
        strides = np.array(wavelengths) / 2
        if self.stride is not None:
            strides[:] = check_count("stride", self.stride)
        while True:
            grids = [
                [np.arange((side - 1) % step // 2, side, step) for side in (height, width)]
                for step in strides.round().astype(int).tolist()
            ]
            if len(angles) * sum(len(rows) * len(columns) for rows, columns in grids) <= most:
                break
            strides *= 1.1
        parts = [
            np.stack(np.meshgrid(wavelength, angles, *grid, indexing="ij"), axis=-1).reshape(-1, 4)
            for wavelength, grid in zip(wavelengths, grids, strict=True)
        ]
        return np.concatenate(parts)

    def responder(self, stack: np.ndarray) -> Responses:
        pixels = np.ascontiguousarray(stack.transpose(1, 2, 0), dtype="f4" if stack.dtype == "f4" else "f8")
        return partial(_responses, pixels, self.exponent)

    def _names(self) -> list[str]:
        template = "gabor wavelength={:.3g} angle={:.4g} row={:.0f} column={:.0f}"
        return [template.format(*row) for row in self.filters_.tolist()]

    def pattern(self, index: int) -> np.ndarray:
        """One filter as an image of complex weights. Its feature is the amplitude of the weighted sum."""
        return _weights(*self.size_, self.filters_[[index]])[..., 0]
