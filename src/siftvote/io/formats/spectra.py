"""A folder with one file for each spectrum, in two columns or as JCAMP-DX."""

import hashlib
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.parallel import check_stop
from siftvote.core.text import count, listing
from siftvote.io.axis import interpolate, interpolation
from siftvote.io.columns import Columns, check_size
from siftvote.io.formats.jcamp import read_jcamp
from siftvote.io.request import Request

ENDINGS = {".csv", ".tsv", ".txt", ".dat", ".dpt", ".prn", ".asc", ".xy", ".jdx", ".dx", ".jcm"}
_NUMBER = r'"?([-+]?(?:\d+{0}?\d*|{0}\d+)(?:[eE][-+]?\d+)?|[Nn]a[Nn])"?'
_POINT = [
    re.compile(rf"^[ \t]*{number}[{between} \t]+{number}[{between} \t]*$", re.MULTILINE)
    for number, between in [(_NUMBER.format(r"\."), ",;"), (_NUMBER.format(","), ";")]
]


def is_jcamp(content: bytes) -> bool:
    return bool(re.match(rb"(?i)(\xef\xbb\xbf)?\s*##TITLE *=", content))


def parse_spectrum(content: bytes) -> tuple[np.ndarray, np.ndarray] | None:
    """The axis and the values, or None if the content is no spectrum."""
    # Only digits matter here, which every encoding spells alike but for UTF-16's zeros.
    text = re.sub(r"\r\n?", "\n", content.replace(b"\0", b"").decode("ascii", "ignore"))
    if is_jcamp(content):
        try:
            return read_jcamp(text)
        except (ValueError, LookupError, OverflowError) as error:
            raise SiftvoteError(
                f"The JCAMP-DX file cannot be read ({error}). Export it in two columns."
            ) from error
    n_lines = len(re.findall(r'^[ \t"]*[-+.\d]', text, re.MULTILINE))
    for pattern in _POINT:
        if len(points := pattern.findall(text)) > max(2, 0.9 * n_lines):
            axis, values = (
                np.array([float(cell.replace(",", ".")) for point in points for cell in point])
                .reshape(-1, 2)
                .T
            )
            return axis, values
    return None


def spectra_columns(
    names: list[Path], spectra: list[tuple[np.ndarray, np.ndarray]], request: Request
) -> Columns:
    """Spectra on their commonest axis, cut to the part that all of them cover."""
    for name, (own, _) in zip(names, spectra, strict=True):
        if len(own) < 3 or len(np.unique(own)) < len(own) or not np.isfinite(own).all():
            raise SiftvoteError(
                f"{name} has too few points, or a wavelength twice. Give each file one spectrum."
            )
    axis = np.frombuffer(Counter(own.tobytes() for own, _ in spectra).most_common(1)[0][0])
    check_size(len(spectra), len(axis))
    values, is_covered, n_moved = np.empty((len(spectra), len(axis))), np.ones(len(axis), dtype=bool), 0
    for name, row, (own, measured) in zip(names, values, spectra, strict=True):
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
    stems = [name.stem for name in names]
    about = {
        "sample": stems
        if len(set(stems)) == len(stems)
        else [name.with_suffix("").as_posix() for name in names]
    }
    has_classes = all(len(name.parts) > 1 for name in names)
    target = "class" if request.sample_sheet is not None or request.target is None else request.target
    if has_classes:
        about[target] = [name.parts[0] for name in names]
    if all(len(name.parts) > 2 for name in names):
        about["subject id"] = [name.parts[1] for name in names]
    frame = pd.DataFrame(values[:, is_covered], columns=[f"{point:.10g}" for point in axis[is_covered]])
    columns = Columns.from_frame(pd.concat([pd.DataFrame(about), frame], axis=1))
    columns.id, columns.metadata, columns.target = (
        "sample",
        set(range(len(about))),
        target if has_classes else None,
    )
    columns.style["spectra"] = True
    columns.notes.append(f"Read {count(len(names), 'file')}, each a spectrum of {frame.shape[1]:,} points.")
    if n_moved:
        columns.notes.append(
            f"Interpolated {count(n_moved, 'file')} to the commonest axis, and left out "
            f"{count(int((~is_covered).sum()), 'point')} that not all of them cover."
        )
    return columns


def read_spectra(folder: Path, request: Request) -> tuple[Columns, str]:
    """A folder's spectra, and a checksum. Subfolders name the classes, and those within them the subjects."""
    from siftvote.io.image_files import list_folder

    files = list_folder(folder)[1]
    listed = [name for name in files if name.suffix.lower() in ENDINGS and name.stem.lower() != "readme"]
    checksum, found = hashlib.sha256(), {}
    for name in listed:
        check_stop()
        try:
            spectrum = parse_spectrum(content := (folder / name).read_bytes())
        except (SiftvoteError, OSError) as error:
            raise SiftvoteError(f"{name}: {error}") from error
        if spectrum is not None:
            found[name] = spectrum
            checksum.update(
                name.as_posix().encode(errors="backslashreplace") + hashlib.sha256(content).digest()
            )
        elif len(name.parts) > 1:  # Beside the spectra may lie their sample sheet.
            raise SiftvoteError(
                f"{name} is neither two columns of numbers nor JCAMP-DX. Correct or remove it."
            )
    if request.sample_sheet is None and not request.is_new and any(len(name.parts) > 1 for name in found):
        found = {name: spectrum for name, spectrum in found.items() if len(name.parts) > 1}
    if not found:
        raise SiftvoteError(
            "The folder holds no spectra. Give each sample a file with two columns of numbers."
        )
    columns = spectra_columns(list(found), list(found.values()), request)
    if passed_over := [name for name in files if name not in found]:
        columns.notes.append(f"Passed over {listing(passed_over)}.")
    return columns, checksum.hexdigest()
