"""Gabor features: the strength of a wave of one length and direction around a point."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from siftvote.core.errors import SiftvoteError, check_count, check_positive
from siftvote.core.storable import storable
from siftvote.images.filter_bank import FilterBank, Responses
from siftvote.images.stack import blocks

# The Gaussian window's standard deviation, in wavelengths. It gives a bandwidth of about an octave.
WINDOW = 0.5
SHORTEST_WAVELENGTH = 3.0
# With no more filters per wave than this, as after selection, applying each one whole is quicker.
SCATTERED = 16
# But not on larger images: a block holds too few of them to repay making the whole filters.
SCATTERED_PIXELS = 64 * 64


def _factors(
    length: int, centres: np.ndarray, wavelength: np.ndarray, slope: np.ndarray
) -> tuple[np.ndarray, ...]:
    """A round window makes a filter the product of two sides. One side's window and wave, per centre."""
    offsets = np.arange(length) - centres[:, None]
    window = np.exp(-0.5 * (offsets / (WINDOW * wavelength)) ** 2)
    window /= window.sum(axis=1, keepdims=True)
    return window, window * np.exp(2j * np.pi * slope / wavelength * offsets)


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


def _grid_amplitudes(pixels: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Responses to filters of one wavelength and angle, which share the work along their rows and columns."""
    n_images, height, width = pixels.shape
    wavelength, angle = filters[0, 0], np.radians(filters[0, 1])
    rows, row_of = np.unique(filters[:, 2], return_inverse=True)
    columns, column_of = np.unique(filters[:, 3], return_inverse=True)
    window_down, wave_down = _factors(height, rows, wavelength, np.sin(angle))
    window_across, wave_across = _factors(width, columns, wavelength, np.cos(angle))

    lines = pixels.reshape(-1, width)
    across = (lines @ np.ascontiguousarray(wave_across.T).view(float)).view(complex)
    waves = (wave_down @ across.reshape(n_images, height, -1))[:, row_of, column_of]
    means = (window_down @ (lines @ window_across.T).reshape(n_images, height, -1))[:, row_of, column_of]
    waves -= means * (wave_down.sum(axis=1)[row_of] * wave_across.sum(axis=1)[column_of])
    return np.abs(waves).T


def _responses(pixels: np.ndarray, exponent: float, filters: np.ndarray) -> np.ndarray:
    n_images, height, width = pixels.shape
    waves, wave_of = np.unique(filters[:, 0] + 1j * filters[:, 1], return_inverse=True)
    values = np.empty((len(filters), n_images))
    if len(filters) <= SCATTERED * len(waves) and height * width <= SCATTERED_PIXELS:
        for part in blocks(len(filters), height * width):
            weights = _weights(height, width, filters[part]).reshape(height * width, -1)
            values[part] = np.abs((pixels.reshape(n_images, -1) @ weights.view(float)).view(complex)).T
        return values**exponent
    for wave in range(len(waves)):
        members = np.flatnonzero(wave_of == wave)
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
        pixels = np.ascontiguousarray(stack, dtype=np.float64)
        return partial(_responses, pixels, self.exponent)

    def _names(self) -> list[str]:
        template = "gabor wavelength={:.3g} angle={:.4g} row={:.0f} column={:.0f}"
        return [template.format(*row) for row in self.filters_.tolist()]

    def pattern(self, index: int) -> np.ndarray:
        """One filter as an image of complex weights. Its feature is the amplitude of the weighted sum."""
        return _weights(*self.size_, self.filters_[[index]])[..., 0]
