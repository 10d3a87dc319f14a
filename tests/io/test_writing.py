import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from siftvote.core.errors import SiftvoteError
from siftvote.io.writing import write_csv, write_table, write_workbook

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]
HARMLESS = ["-1", "+1", "-1.5e-3", "-", "a=b", "<script>", "$x_1$", "β, γ"]  # noqa: RUF001


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = FORMULAS + HARMLESS
    frame = pd.DataFrame({"=name": cells, "-1": pd.Categorical(cells), "score": -0.5})
    write_csv(frame, tmp_path / "out.csv")
    header, *rows = csv.reader(io.StringIO((tmp_path / "out.csv").read_text(encoding="utf-8-sig")))
    assert header == ["'=name", "-1", "score"]
    assert rows == [[cell, cell, "-0.5"] for cell in [f"'{cell}" for cell in FORMULAS] + HARMLESS]
    assert frame["=name"].tolist() == cells
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]


def test_a_line_break_does_not_start_a_formula():
    stream = io.StringIO()
    write_csv(pd.DataFrame({"id": ["a\r=1+1", None], "n": [1, 2]}), stream)
    assert stream.getvalue() == 'id,n\n"a\n=1+1",1\n,2\n'


TEXTS = ["=1+1", "{=A1}", "<r><t>x</t></r>", "007", "mailto:a", "Köln\nx", "_x0041_", "a\x01"]


def test_a_workbook_keeps_text_as_text(tmp_path):
    numbers = pd.DataFrame(
        {"n": [2**60, 1], "x": [np.inf, np.nan], "day": pd.to_datetime(["2020-01-02", None])}
    )
    write_workbook({"a/b" * 20: pd.DataFrame({"=A2": TEXTS}), "A/B" * 20: numbers}, tmp_path / "a.xlsx")
    first, second = pd.read_excel(tmp_path / "a.xlsx", None, engine="calamine", dtype=object).values()
    assert first.to_dict("list") == {"=A2": TEXTS}
    assert second.iloc[0].tolist() == [str(2**60), "inf", pd.Timestamp("2020-01-02")]
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "a.xlsx").worksheets[0]["A"]} == {
        "s"
    }


def test_an_spss_file_has_each_name_as_its_label(tmp_path):
    names = ["p (a)", "P [a]", "1st", "by", "", "é" * 50]
    table = pd.DataFrame(
        [[0.5, "=A1", True, None, 2**60, 1], [np.nan, None, False, "é", 1, 2]], columns=names
    )
    write_table(table, tmp_path / "a.SAV")
    frame, about = pyreadstat.read_sav(tmp_path / "a.SAV")
    assert list(frame) == ["p_a", "P_a_2", "v1st", "vby", "v", "é" * 32]
    assert (about.column_labels[0], frame.iloc[0].tolist()) == ("p (a)", [0.5, "=A1", 1, "", str(2**60), 1])


@pytest.mark.parametrize(
    ("table", "name", "cause"),
    [
        (pd.DataFrame(np.zeros((2**20, 1))), "a.xlsx", "1,048,576 rows"),
        (pd.DataFrame(np.zeros((1, 2**14 + 1))), "a.xlsx", "16,385 columns"),
        (pd.DataFrame({"a": ["x" * 2**15]}), "a.xlsx", "longer than"),
        (pd.DataFrame({"a": ["x" * 2**15]}), "a.sav", "longer than"),
        (pd.DataFrame({"a": [1]}), "a.xls", "not written"),
    ],
)
def test_what_does_not_fit_leaves_no_file(table, name, cause, tmp_path):
    with pytest.raises(SiftvoteError, match=cause):
        write_table(table, tmp_path / name)
    assert not list(tmp_path.iterdir())
