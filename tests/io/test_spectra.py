"""Folders of spectra, JCAMP-DX, and new spectra on another axis."""

import numpy as np
import pandas as pd
import pytest

import siftvote as sv
from siftvote.io.formats.jcamp import read_jcamp

AXIS = np.arange(1800.0, 1720, -4)


def write_spectrum(path, axis, slope, sep=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"cm-1{sep}A\n" + "".join(f"{point}{sep}{slope * point}\n" for point in axis))
    return path


@pytest.fixture
def folder(tmp_path):
    for k in range(6):
        write_spectrum(tmp_path / "spectra" / "ab"[k // 3] / f"K{k}.csv", AXIS, k + 1, ",;\t"[k % 3])
    return tmp_path / "spectra"


def test_classes_come_from_subfolders_or_a_sheet(folder):
    data = sv.Study(folder).data
    np.testing.assert_array_equal(data.X, np.outer(range(1, 7), AXIS))
    assert "".join(data.y) == "aaabbb"
    sheet = pd.DataFrame({"file": [f"K{k}.csv" for k in range(6)], "state": [*"xyxyxy"]})
    assert "".join(sv.Study(folder, "state", labels=sheet).data.y) == "xyxyxy"


def test_new_spectra_are_interpolated_and_never_extrapolated(folder, tmp_path):
    reading = sv.Study(folder).data.reading
    wider = write_spectrum(tmp_path / "wider.txt", np.arange(1715.0, 1806, 3.7), 2)
    np.testing.assert_allclose(sv.read_new(wider, reading).X, [2 * AXIS])
    for axis in (AXIS[2:] + 0.5, np.delete(AXIS, [8, 9, 10]) + 0.01):
        with pytest.raises(sv.SiftvoteError, match="never beyond their ends or across gaps"):
            sv.read_new(write_spectrum(tmp_path / "short.txt", axis, 2), reading)


def test_a_file_that_is_no_spectrum_is_named(folder):
    (folder / "a" / "K9.csv").write_text("name,note\nx,y\n")
    with pytest.raises(sv.SiftvoteError, match=r"K9\.csv is neither"):
        sv.Study(folder)


@pytest.mark.parametrize(
    "table",
    [
        "##XYDATA=(X++(Y..Y))\n10 10 12 14\n13 16 16-3",
        "##XYDATA=(X++(Y..Y))\n10A0A2A4A6Tc",
        "##XYDATA=(X++(Y..Y))\n10A0KU\n13A6%j9\n15c",
        "##XYPOINTS=(XY..XY)\n10,10; 11,12; 12,14\n13,16; 14,16; 15,-3",
    ],
    ids=["plain", "squeezed", "differences", "points"],
)
def test_jcamp_forms(table):
    axis, values = read_jcamp(
        f"##TITLE=t\n##YFACTOR=0.5\n##FIRSTX=10\n##LASTX=15\n##NPOINTS=6\n{table}\n##END="
    )
    assert (axis.tolist(), values.tolist()) == ([10, 11, 12, 13, 14, 15], [5, 6, 7, 8, 8, -1.5])
