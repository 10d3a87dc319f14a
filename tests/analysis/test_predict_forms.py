"""The forms in which `predict` takes a model and samples, and gives its table."""

import io

import numpy as np
import pandas as pd
import pytest
from support import command, write_table

import siftvote as sv


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predict")
    table = pd.read_csv(write_table(folder)).replace("class 1", "=1+1")
    table.to_csv(folder / "table.csv", index=False)
    sv.save(
        sv.Study(table, "class").fit("logistic", permutations=0, folds=2).model, folder / "model.siftvote"
    )
    return folder


@pytest.fixture(scope="module")
def expected(folder):
    return sv.predict(folder, folder / "table.csv")


@pytest.mark.parametrize(("name", "read"), [("a.xlsx", pd.read_excel), ("a.sav", pd.read_spss)])
def test_the_command_writes_excel_and_spss(folder, expected, name, read):
    assert command("predict", folder, folder / "table.csv", "--out", folder / name).status == 0
    written = read(folder / name)
    assert (
        written[["id", "predicted"]].to_numpy().tolist() == expected[["id", "predicted"]].to_numpy().tolist()
    )
    np.testing.assert_allclose(written.iloc[:, 2:4], expected.iloc[:, 2:4])


def test_a_dict_is_a_sample_and_a_list_is_several(folder, expected):
    table = pd.read_csv(folder / "table.csv").drop(columns="class")
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    for new, n_rows in [(records[0], 1), (records, len(table)), (table.to_dict("list"), len(table))]:
        found = sv.predict(folder, new)
        assert found["id"].tolist() == expected["id"][:n_rows].tolist()
        np.testing.assert_allclose(found["p_class 0"], expected["p_class 0"][:n_rows])


@pytest.mark.parametrize(
    "new", [{}, [], {"noise": 1.0}, {"signal": [1, 2], "noise": [1]}, [{"signal": 1}, 2]]
)
def test_a_dict_that_is_no_sample_gets_one_line(folder, new):
    with pytest.raises(sv.SiftvoteError) as raised:
        sv.predict(folder, new)
    assert "damaged" not in str(raised.value)


def test_a_model_loads_from_an_open_file_which_stays_open(folder, expected):
    with (folder / "model.siftvote").open("rb") as file:
        for source in (io.BytesIO(file.read()), file):
            pd.testing.assert_frame_equal(sv.predict(sv.load(source), folder / "table.csv"), expected)
            assert not source.closed


def test_a_file_that_is_no_model_or_is_open_as_text_gets_one_line(folder):
    with pytest.raises(sv.SiftvoteError, match="not a siftvote model"):
        sv.load(io.BytesIO(b"words"))
    with (folder / "model.siftvote").open() as file, pytest.raises(sv.SiftvoteError, match="'rb'"):
        sv.load(file)
