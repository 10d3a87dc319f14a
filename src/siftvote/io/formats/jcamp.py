"""JCAMP-DX spectra: tables of points, and evenly spaced ones in plain or compressed form."""

import re

import numpy as np

_RECORD = re.compile(r"^[ \t]*##([^=\n]*)=", re.MULTILINE)
_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[Ee][-+]\d\d+)?"
_TOKEN = re.compile(rf"([@%A-Za-s])(\d*\.?\d*)|({_PLAIN})|\?")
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
    for line in lines:
        tokens = list(_TOKEN.finditer(line))[1:]
        if tokens and kind == "difference":  # The line then begins with the last value again, as a check.
            values.pop()
        for token in tokens:
            own, sign, digit = _LETTERS.get(token[1] or "", ("value", 1, 0))
            number = sign * float(f"{digit}{token[2]}" if token[1] else token[3] or "nan")
            if own == "repeat":
                n_more = min(int(number) - 1, n_points + 1 - len(values))
                values += [values[-1] + step * k for k in range(1, n_more + 1)]
            else:
                kind, step = own, number if own == "difference" else 0.0
                values.append(values[-1] + number if own == "difference" else number)
    return values


def read_jcamp(text: str) -> tuple[np.ndarray, np.ndarray]:
    """The axis and the values. Raises ValueError or LookupError if the text is not one whole spectrum."""
    parts = _RECORD.split(re.sub(r"\$\$.*", "", text))
    labels = [re.sub(r"[\s_/-]", "", label).upper() for label in parts[1::2]]
    records = dict(zip(labels, map(str.strip, parts[2::2]), strict=True))
    if len(tables := [label for label in labels if label in {"XYDATA", "XYPOINTS"}]) != 1:
        raise ValueError(f"it has {len(tables)} XYDATA or XYPOINTS tables")
    form, *lines = records[tables[0]].splitlines()
    x_factor, y_factor = (float(records.get(name, 1)) for name in ("XFACTOR", "YFACTOR"))
    if "++" not in form:
        points = np.array(re.sub("[,;]", " ", " ".join(lines)).split(), dtype=float).reshape(-1, 2)
        return points[:, 0] * x_factor, points[:, 1] * y_factor
    n_points = int(float(records["NPOINTS"]))
    if len(values := _ordinates(lines, min(n_points, _MOST_POINTS))) != n_points:
        raise ValueError(f"it has {len(values):,} points and says that it has {n_points:,}")
    return np.linspace(float(records["FIRSTX"]), float(records["LASTX"]), n_points), np.array(
        values
    ) * y_factor
