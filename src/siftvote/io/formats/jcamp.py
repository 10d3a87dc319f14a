"""JCAMP-DX spectra: tables of points, and evenly spaced ones in plain or compressed form."""

import math
import re

import numpy as np

from siftvote.io.formats.units import Spectrum, unit_named

_RECORD = re.compile(r"^[ \t]*##([^=\n]*)=", re.MULTILINE)
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
# E is an exponent among plain numbers. In a compressed table it is mostly the digit 5.
_PLAIN, _COMPRESSED = (
    re.compile(rf"([@%A-Za-s])(\d*\.?\d*)|({_NUMBER}(?:[Ee]{exponent})?)|\?")
    for exponent in (r"[-+]?\d+", r"[-+]\d\d+")
)
_COMPRESSION = re.compile(r"[@%A-DF-Za-df-s]|[Ee]\d*[Ee]")
# A letter stands for a first digit and its sign, of a value, of a difference, or of a count of repeats.
_LETTERS = {
    letter: (kind, sign, digit)
    for kind, sign, first, letters in [
        ("value", 1, 0, "@ABCDEFGHI"),
        ("value", -1, 1, "abcdefghi"),
        ("difference", 1, 0, "%JKLMNOPQR"),
        ("difference", -1, 1, "jklmnopqr"),
        ("repeat", 1, 1, "STUVWXYZs"),
    ]
    for digit, letter in enumerate(letters, first)
}
_MOST_POINTS = 10_000_000


def _ordinates(lines: list[str], n_points: int) -> list[float]:
    values: list[float] = []
    kind, step = "value", 0.0
    pattern = _COMPRESSED if any(map(_COMPRESSION.search, lines)) else _PLAIN
    for line in lines:
        tokens = list(pattern.finditer(line))[1:]
        if len(values) == n_points and [token[0] for token in tokens] == ["@"]:
            break  # Some programs close the table with 0 in place of the check.
        # After a difference, a line begins with the last value again, as a check.
        check = values.pop() if tokens and kind == "difference" else None
        for token in tokens:
            own, sign, digit = _LETTERS.get(token[1] or "", ("value", 1, 0))
            number = sign * float(f"{digit}{token[2]}" if token[1] else token[3] or "nan")
            if check is not None and (own != "value" or not math.isclose(number, check, abs_tol=1e-6)):
                raise ValueError(f"the line that begins {line.strip()[:12]!r} fails its check value")
            check = None
            if own == "repeat":
                n_more = min(int(number) - 1, n_points + 1 - len(values))
                values += [values[-1] + step * k for k in range(1, n_more + 1)]
            else:
                kind, step = own, number if own == "difference" else 0.0
                values.append(values[-1] + number if own == "difference" else number)
    return values


def _spectrum(records: dict[str, str], table: str) -> Spectrum:
    form, *lines = table.splitlines()
    x_factor, y_factor = (float(records.get(name, 1)) for name in ("XFACTOR", "YFACTOR"))
    if "++" in form:
        n_points = int(float(records["NPOINTS"]))
        if len(values := np.array(_ordinates(lines, min(n_points, _MOST_POINTS)))) != n_points:
            raise ValueError(f"it has {len(values):,} points and says that it has {n_points:,}")
        axis = np.linspace(float(records["FIRSTX"]), float(records["LASTX"]), n_points)
    else:
        axis, values = np.array(re.sub("[,;]", " ", " ".join(lines)).split(), dtype=float).reshape(-1, 2).T
        axis = axis * x_factor
    return Spectrum(axis, values * y_factor, unit_named(records.get("YUNITS", ""), values * y_factor))


def read_jcamp(text: str) -> list[Spectrum]:
    """The spectrum of each block. Raises ValueError or LookupError if there is none, or one is not whole."""
    parts = _RECORD.split(re.sub(r"\$\$.*", "", text))
    blocks: list[dict[str, str]] = []
    for spelt, content in zip(parts[1::2], parts[2::2], strict=True):
        if (label := re.sub(r"[\s_/-]", "", spelt).upper()) == "TITLE":
            blocks.append({})
        blocks[-1][label] = content.strip()
    found = [_spectrum(one, one[form]) for one in blocks for form in ("XYDATA", "XYPOINTS") if form in one]
    if not found:
        raise ValueError("it has no XYDATA or XYPOINTS table")
    return found
