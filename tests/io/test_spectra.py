"""Folders of spectra, JCAMP-DX, and new spectra on another axis."""

import struct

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
    [(axis, values, _)] = read_jcamp(
        f"##TITLE=t\n##YFACTOR=0.5\n##FIRSTX=10\n##LASTX=15\n##NPOINTS=6\n{table}\n##END="
    )
    assert (axis.tolist(), values.tolist()) == ([10, 11, 12, 13, 14, 15], [5, 6, 7, 8, 8, -1.5])


def jcamp(values, unit="ABSORBANCE", n_points=4):
    head = f"##TITLE=t\n##YUNITS={unit}\n##FIRSTX=10\n##LASTX=13\n##NPOINTS={n_points}\n"
    return f"{head}##XYDATA=(X++(Y..Y))\n10 {values}\n##END=\n"


def test_jcamp_exponents_check_values_and_blocks():
    assert read_jcamp(jcamp("1.5E-1 2e1 3E+0-4E-02"))[0].values.tolist() == [0.15, 20, 3, -0.04]
    assert read_jcamp(jcamp("E1E2E3E4"))[0].values.tolist() == [51, 52, 53, 54]
    assert len(read_jcamp(f"##TITLE=all\n##BLOCKS=2\n{jcamp('1 2 3 4') * 2}##END=")) == 2
    with pytest.raises(ValueError, match="check value"):
        read_jcamp(jcamp("A0K\n11A3KK"))


def test_transmittance_and_absorbance_are_put_in_one_unit(saved, stored):
    saved(jcamp("0 1 2 1"), ".jdx")
    saved(jcamp("1 .1 .01 .1", "TRANSMITTANCE"), ".jdx")
    percent = saved(jcamp("100 10 1 10", "% Transmittance"), ".jdx")
    data = sv.read_table(percent.parent)
    np.testing.assert_allclose(data.X, [[0, 1, 2, 1]] * 3)
    np.testing.assert_allclose(sv.read_new(percent, stored(data.reading)).X, [[0, 1, 2, 1]])
    with pytest.raises(sv.SiftvoteError, match="is in Kubelka-Munk"):
        sv.read_new(saved(jcamp("1 2 3 4", "KUBELKA-MUNK")), data.reading)


def spc(rows):
    head = struct.pack("<BBBbIddIBB", 4, 0x4B, 0, -128, rows.shape[1], 900, 800, len(rows), 1, 2)
    parts = (struct.pack("<Bb30x", 0, -128) + row.astype("<f4").tobytes() for row in rows)
    return head.ljust(512, b"\0") + b"".join(parts)


@pytest.mark.parametrize(("flags", "n_rows"), [(0, 1), (4, 2), (5, 2)], ids=["one", "many", "16 bits"])
def test_the_old_form_of_spc(saved, flags, n_rows):
    whole = np.random.default_rng(0).integers(-(2**15), 2**15, (n_rows, 6)) * (1 if flags % 2 else 999)
    halves = whole if flags % 2 else np.dstack([whole >> 16, whole]).reshape(n_rows, -1)
    content = struct.pack("<BchfffBB", flags, b"M", 3, 6, 900, 800, 1, 2).ljust(224, b"\0")
    content += b"".join(struct.pack("<xb30x", 3) + row.astype("<i2").tobytes() for row in halves)
    data = sv.read_table(saved(content, ".spc"))
    np.testing.assert_array_equal(data.X, whole * 8 / 2 ** (16 if flags % 2 else 32))
    assert list(data.X) == ["900", "880", "860", "840", "820", "800"]
    with pytest.raises(sv.SiftvoteError, match="whole"):
        sv.read_table(saved(content[:-4], ".spc"))


def test_a_run_of_mass_scans_is_refused(saved):
    head = struct.pack("<BcxbIddIB", 0xC4, b"K", -128, 0, 40, 90, 2, 9).ljust(512, b"\0")
    scans = (struct.pack("<xb14xI12x6f", -128, 3, 40, mass, 90, 1, 2, 3) for mass in (50, 60))
    with pytest.raises(sv.SiftvoteError, match="mass scans"):
        sv.read_table(saved(head + b"".join(scans), ".spc"))


def opus(row):
    """A directory, the parameters of an absorbance spectrum, and its values."""
    numbers = {b"CSF": 1, b"FXV": 900, b"LXV": 800, b"MXY": row.max(), b"MNY": row.min()}
    about = b"".join(struct.pack("<4shhd", key, 1, 4, number) for key, number in numbers.items())
    about += struct.pack("<4shhi4shhi8s", b"DPF", 0, 2, 1, b"NPT", 0, 2, len(row), b"END")
    blocks = [(0x3400, 9, 24), (0x101F, len(about) // 4, 60), (0x100F, len(row), 60 + len(about))]
    head = b"\n\n\xfe\xfe" + struct.pack("<d3i", 920622, 24, 3, 3)
    return head + b"".join(struct.pack("<3i", *one) for one in blocks) + about + row.astype("<f4").tobytes()


def test_spc_and_opus_files(tmp_path):
    rows = np.random.default_rng(0).integers(0, 64, (8, 6)) / 64
    files = {"a/K.spc": spc(rows[:2]), "a/L.SPC": spc(rows[2:4])}
    files |= {
        name: opus(row) for name, row in zip(["b/M.0", "b/M.1", "b/N.0", "b/N.1"], rows[4:], strict=True)
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    data = sv.Study(tmp_path).data
    np.testing.assert_array_equal(data.X, rows)
    assert (data.y.tolist(), len(set(data.groups))) == (list("aaaabbbb"), 4)
    new = data.reading.read_new([tmp_path / "a/K.spc", tmp_path / "b/N.1"])
    assert (new.ids.tolist(), new.X.to_numpy().tolist()) == (["K_1", "K_2", "N"], rows[[0, 1, 7]].tolist())
    for name in ("a/K.spc", "b/M.0"):
        (tmp_path / name).write_bytes(files[name][:-8])
        with pytest.raises(sv.SiftvoteError, match="whole"):
            sv.read_new(tmp_path / name, data.reading)
