"""Files of spectra, alone or in a folder: two columns, JCAMP-DX, SPC or OPUS."""

import re
from collections import Counter
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.parallel import check_stop
from siftvote.core.text import count
from siftvote.io.axis import interpolate, interpolation
from siftvote.io.columns import Columns, check_size
from siftvote.io.formats.instruments import is_opus, is_spc, read_opus, read_spc
from siftvote.io.formats.jcamp import read_jcamp
from siftvote.io.formats.standard import HEAD, refuse_unread
from siftvote.io.formats.units import Spectrum, in_unit
from siftvote.io.request import Request

_ENDINGS = {".csv", ".tsv", ".txt", ".dat", ".dpt", ".prn", ".asc", ".xy", ".jdx", ".dx", ".jcm", ".spc"}
_NUMBER = r'"?([-+]?(?:\d+{0}?\d*|{0}\d+)(?:[eE][-+]?\d+)?|[Nn]a[Nn])"?'
_POINT = [
    re.compile(rf"^[ \t]*{number}[{between} \t]+{number}[{between} \t]*$", re.MULTILINE)
    for number, between in [(_NUMBER.format(r"\."), ",;"), (_NUMBER.format(","), ";")]
]


def may_be_spectra(name: Path) -> bool:
    """By the file's ending, which OPUS counts up from .0."""
    is_listed = name.suffix.lower() in _ENDINGS or name.suffix[1:].isdecimal()
    return is_listed and name.stem.lower() != "readme"


def is_spectra(content: bytes) -> bool:
    return _is_jcamp(content) or is_spc(content) or is_opus(content)


def _is_jcamp(content: bytes) -> bool:
    return bool(re.match(rb"(?i)(\xef\xbb\xbf)?\s*##TITLE *=", content))


def parse_spectra(content: bytes) -> list[Spectrum]:
    """A file's spectra, which are none if it is something else."""
    if is_spc(content):
        return read_spc(content)
    if is_opus(content):
        return read_opus(content)
    # Only digits matter here, which every encoding spells alike but for UTF-16's zeros.
    text = re.sub(r"\r\n?", "\n", content.replace(b"\0", b"").decode("ascii", "ignore"))
    if _is_jcamp(content):
        try:
            return read_jcamp(text)
        except (ValueError, LookupError, OverflowError) as error:
            raise SiftvoteError(
                f"The JCAMP-DX file cannot be read ({error}). Export it in two columns."
            ) from error
    n_lines = len(re.findall(r'^[ \t"]*[-+.\d]', text, re.MULTILINE))
    for pattern in _POINT:
        if len(points := pattern.findall(text)) > max(2, 0.9 * n_lines):
            numbers = np.array([float(cell.replace(",", ".")) for point in points for cell in point])
            return [Spectrum(numbers[::2], numbers[1::2])]
    return []


def _sample_names(files: dict[Path, list[Spectrum]]) -> dict[str, list[str]]:
    """The shortest names that tell the files apart. The spectra within one file are numbered."""
    forms = [name.stem for name in files], [name.with_suffix("").as_posix() for name in files]
    stems = next((one for one in forms if len(set(one)) == len(one)), [name.as_posix() for name in files])
    rows = [(stem, k + 1) for stem, held in zip(stems, files.values(), strict=True) for k in range(len(held))]
    if len(rows) == len(files):
        return {"sample": stems}
    return {"sample": [f"{stem}_{k}" for stem, k in rows], "file": [stem for stem, _ in rows]}


def spectra_columns(files: dict[Path, list[Spectrum]], request: Request) -> Columns:
    """Spectra in their commonest unit and on their commonest axis, cut to the part that all of them cover."""
    names = [name for name, held in files.items() for _ in held]
    spectra = [one for held in files.values() for one in held]
    for name, (own, *_) in zip(names, spectra, strict=True):
        if len(own) < 3 or len(np.unique(own)) < len(own) or not np.isfinite(own).all():
            raise SiftvoteError(
                f"{name} has too few points, or a wavelength twice. Give each file one spectrum."
            )
    axis = np.frombuffer(Counter(own.tobytes() for own, *_ in spectra).most_common(1)[0][0])
    check_size(len(spectra), len(axis))
    values, is_covered, n_moved = np.empty((len(spectra), len(axis))), np.ones(len(axis), dtype=bool), 0
    units = Counter(one.unit for one in spectra if one.unit)
    usual = max(units, key=lambda one: (units[one], one == "absorbance"), default=None)
    unit = request.style.get("unit") or usual
    for name, row, spectrum in zip(names, values, spectra, strict=True):
        own, measured = spectrum.axis, in_unit(spectrum, unit, str(name))
        if np.array_equal(own, axis):
            row[:] = measured
            continue
        left, right, weight = interpolation(own, axis)
        row[:], n_moved = interpolate(measured[:, None], left, right, weight)[:, 0], n_moved + 1
        if (is_covered := is_covered & ~np.isnan(weight)).mean() < 0.8:
            raise SiftvoteError(
                f"{name} runs from {own.min():g} to {own.max():g}, and most spectra from {axis.min():g} to "
                f"{axis.max():g}, or it has gaps. Remove it, or export all spectra on one axis."
            )
    # Subfolders name the classes, and those within them the subjects.
    about, depth = _sample_names(files), min(len(name.parts) for name in names)
    target = "class" if request.sample_sheet is not None or request.target is None else request.target
    if depth > 1:
        about[target] = [name.parts[0] for name in names]
    if depth > 2:
        about["subject id"] = [name.parts[1] for name in names]
    elif 1 < len(set(sources := [name.with_suffix("").as_posix() for name in names])) < len(names):
        about["subject id"] = sources  # A map of one specimen, or OPUS's repeats .0, .1 and so on.
    frame = pd.DataFrame(values[:, is_covered], columns=[f"{point:.10g}" for point in axis[is_covered]])
    columns = Columns.from_frame(pd.concat([pd.DataFrame(about), frame], axis=1))
    columns.id, columns.metadata = "sample", set(range(len(about)))
    columns.target = target if depth > 1 else None
    columns.style |= {"spectra": True, "unit": unit}
    held = "each a spectrum" if len(files) == len(names) else f"with {len(names):,} spectra"
    columns.notes.append(f"Read {count(len(files), 'file')}, {held} of {frame.shape[1]:,} points.")
    if others := [one for one in units if one != unit]:
        columns.notes.append(f"Converted the spectra in {' and '.join(others)} to {unit}.")
    if n_moved:
        columns.notes.append(
            f"Interpolated {count(n_moved, 'file')} to the commonest axis, and left out "
            f"{count(int((~is_covered).sum()), 'point')} that not all of them cover."
        )
    return columns


def find_spectra(
    folder: Path, files: list[Path], add_to_checksum: Callable[[bytes], None], request: Request
) -> dict[Path, list[Spectrum]]:
    found = {}
    for name in filter(may_be_spectra, files):
        check_stop()
        try:
            if not (spectra := parse_spectra(content := (folder / name).read_bytes())):
                refuse_unread(content[:HEAD], name.suffix)
        except (SiftvoteError, OSError) as error:
            raise SiftvoteError(f"{name}: {error}") from error
        if spectra:
            found[name] = spectra
            add_to_checksum(name.as_posix().encode(errors="backslashreplace") + sha256(content).digest())
        elif len(name.parts) > 1:  # Beside the spectra may lie their sample sheet.
            raise SiftvoteError(
                f"{name} is neither two columns of numbers nor JCAMP-DX, SPC or OPUS. Correct or remove it."
            )
    if request.sample_sheet is None and not request.is_new and any(len(name.parts) > 1 for name in found):
        found = {name: spectra for name, spectra in found.items() if len(name.parts) > 1}
    if not found:
        for name in files[:20]:
            with (folder / name).open("rb") as file:
                refuse_unread(file.read(HEAD), name.suffix)
        raise SiftvoteError(
            "The folder holds no images or spectra. Give each sample an image, two columns of numbers, or "
            "its counts just as HTSeq, GDC or NanoString wrote them."
        )
    return found
