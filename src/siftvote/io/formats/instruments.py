"""Spectra in the binary files of Thermo's GRAMS (SPC) and Bruker's OPUS."""

import re

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.io.formats.libraries import library, on_disk
from siftvote.io.formats.units import Spectrum, unit_named

# An OPUS file also holds the background and the interferograms. The raw spectrum comes last.
_OPUS_RESULTS = ["a", "atr", "t", "r", "logr", "km", "ra", "e", "pas", "sm"]


def is_spc(content: bytes) -> bool:
    return bool(re.match(rb"(?s)(?!PK\x03\x04).[KL][\0-\x0e].{0,8}\0", content))


def is_opus(content: bytes) -> bool:
    return content.startswith(b"\n\n\xfe\xfe")


def read_spc(content: bytes) -> list[Spectrum]:
    with library("spcfile", "SPC") as spcfile, on_disk(content) as path:
        file = spcfile.SPCFile(path)
        return [Spectrum(one.x, one.y, unit_named(file.y_unit, one.y)) for one in file]


def read_opus(content: bytes) -> list[Spectrum]:
    """The result that was saved last, or each spectrum of a series."""
    with library("brukeropus", "OPUS") as brukeropus, on_disk(content) as path:
        file = brukeropus.read_opus(path)
        found = [key for key in _OPUS_RESULTS if key in file.all_data_keys]
        if not found or file.parse_error_blocks or file.unmatched_data_status_blocks:
            raise SiftvoteError(
                "The OPUS file has no whole spectrum. Copy it again, or save it again in OPUS."
            )
        data = getattr(file, found[0])
        return [
            Spectrum(data.x, row, unit_named(data.label, row)) for row in np.atleast_2d(data.y.astype(float))
        ]
