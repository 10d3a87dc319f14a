"""Spectra in the binary files of Thermo's GRAMS (SPC) and Bruker's OPUS."""

import re
import struct

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.io.formats.libraries import library, on_disk
from siftvote.io.formats.units import Spectrum, unit_named

# An OPUS file also holds the background and the interferograms. The raw spectrum comes last.
_OPUS_RESULTS = ["a", "atr", "t", "r", "logr", "km", "ra", "e", "pas", "sm"]


def is_spc(content: bytes) -> bool:
    return bool(re.match(rb"(?s)(?!PK\x03\x04)(.[KL][\0-\x0e].{0,8}\0|[\0-\x3f]M.[\0\xff]\0)", content))


def is_opus(content: bytes) -> bool:
    return content.startswith(b"\n\n\xfe\xfe")


def _renewed(old: bytes) -> bytes:
    """Lab Calc's older SPC has a shorter header, and the halves of its 32-bit values swapped."""
    flags, exponent, n_points, *ends, units = struct.unpack_from("<Bxbx3f2s", old)
    rows = np.frombuffer(old, "<u2", offset=224).reshape(-1, 16 + int(n_points) * (2 - flags % 2))
    places = np.arange(rows.shape[1])
    places[16:] ^= 1 - flags % 2
    head = struct.pack("<BcxbI2dI2s", flags, b"K", exponent, int(n_points), *ends, len(rows), units)
    return head.ljust(512, b"\0") + rows[:, places].tobytes()


def read_spc(content: bytes) -> list[Spectrum]:
    with library("spcfile", "SPC") as spcfile:
        with on_disk(_renewed(content) if content[1:2] == b"M" else content) as path:
            file = spcfile.SPCFile(path)
        if "m/z" in file.x_unit and len({one.x.tobytes() for one in file}) > 1:
            raise SiftvoteError(
                "It holds a run's mass scans, each with its own peaks. Give a table of peaks."
            )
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
