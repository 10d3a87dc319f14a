"""A spectrum, and putting spectra into one unit."""

import re
from typing import NamedTuple

import numpy as np

from siftvote.core.errors import SiftvoteError

_UNITS = {
    "absorbance": r"abs|a$|log ?\(?1/r",
    "transmittance": r"%? ?t(ransm|$)",
    "reflectance": r"%? ?r(efl|$)",
    "Kubelka-Munk": "kubelka",
    "single-beam intensity": "sample spectrum",
}
_LEAST_LIGHT = 1e-5  # Noise takes an opaque band to 0 or below, where it has no logarithm.


class Spectrum(NamedTuple):
    """`unit` is None where the file does not name one that is known."""

    axis: np.ndarray
    values: np.ndarray
    unit: str | None = None


def unit_named(words: str, values: np.ndarray) -> str | None:
    """The unit that a file's words mean. Few files say whether light is in percent, but the values do."""
    unit = next((name for name, form in _UNITS.items() if re.match(form, words.strip().lower())), None)
    is_percent = unit in {"transmittance", "reflectance"} and np.mean(values > 2) > 0.1
    return f"{unit} in percent" if is_percent else unit


def in_unit(spectrum: Spectrum, unit: str | None, name: str) -> np.ndarray:
    """The values in `unit`, by Beer's law. If either unit is unknown, they stay as they are."""
    own, values = spectrum.unit, spectrum.values
    if own is None or unit is None or own == unit:
        return values
    kinds = {one.removesuffix(" in percent") for one in (own, unit)}
    if len(kinds) > 1 and kinds != {"absorbance", "transmittance"}:
        raise SiftvoteError(f"{name} is in {own}, and the other spectra in {unit}. Export all in one unit.")
    light = 10**-values if own == "absorbance" else values / (100 if "percent" in own else 1)
    if unit == "absorbance":
        return -np.log10(np.maximum(light, _LEAST_LIGHT))
    return light * (100 if "percent" in unit else 1)
