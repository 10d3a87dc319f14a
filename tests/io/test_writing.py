import csv
import io

import pandas as pd

from siftvote.io.writing import write_csv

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
