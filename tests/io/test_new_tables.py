import numpy as np
import pandas as pd
import pytest

from siftvote import SiftvoteError, read_table
from siftvote.data.schema import Schema
from siftvote.io.new_tables import read_new, reading_of_schema


@pytest.fixture
def study(study):
    return study.assign(
        code=["01", "1", "2"] * 10, smokes=[True, False] * 15, day=["2024-02-01", "2024-01-02"] * 15
    )


@pytest.fixture
def trained(study, saved, stored):
    data = read_table(saved(study), "class", nominal="code")
    data.reading = stored(data.reading)
    return data


@pytest.mark.parametrize("n_rows", [1, 30])
@pytest.mark.parametrize("turned", [False, True])
def test_new_rows_are_read_as_in_training(study, saved, trained, n_rows, turned):
    rows = study.drop(columns="class").head(n_rows).assign(extra="x").iloc[:, ::-1]
    path = saved(rows.T, index=True, header=False) if turned else saved(rows, sep=";", decimal=",")
    new = read_new(path, trained.reading)
    pd.testing.assert_frame_equal(new.X, trained.X.head(n_rows))
    assert (new.ids.tolist(), new.y) == (study.sample_id[:n_rows].tolist(), None)


def test_a_feature_that_now_looks_like_an_id_stays(study, saved, trained):
    new = read_new(saved(study.drop(columns="sample_id").assign(cells=range(30))), trained.reading)
    assert new.X["cells"].tolist() == list(range(30))
    assert new.ids[0] == "1"


def test_respelt_and_unseen_categories(study, saved, trained):
    rows = study.head(2).assign(
        smokes=["TRUE", "false"], code=["2.0", "NA"], site=["Paris", "köln"], ratio=["<LOD", "<0.1"]
    )
    new = read_new(saved(rows), trained.reading)
    assert new.X["smokes"].tolist() == ["True", "False"]
    assert (new.X["code"][0], new.X["site"][1]) == ("2", "Köln")
    assert new.X.isna().sum()[["code", "site", "ratio"]].tolist() == [1, 1, 0]
    assert "'Paris' in 'site'" in new.warnings[0]


def test_labels_keep_the_training_type(study, saved):
    trained = read_table(
        saved(study.assign(y=["1", "01", "QC"] * 10).drop(columns=["class", "site", "code"])),
        "y",
        exclude_classes="QC",
    )
    path = saved(study.head(3).assign(y=["1", "", "QC"]))
    assert read_new(path, trained.reading).y.tolist() == ["1", None, "QC"]
    test = read_new(path, trained.reading, labelled=True)
    assert (test.y.tolist(), test.unlabelled.ids.tolist()) == (["1"], ["S01"])


def test_clear_errors(study, saved, trained):
    for frame, message in [
        (study.drop(columns=["mass", "site"]), "lacks 2 columns.*'mass', 'site'"),
        (study.assign(mass="heavy"), "'mass' must hold numbers, but row 1 has 'heavy'"),
        (study.assign(day="01/02/2024"), "year-month-day"),
        (study.drop(columns="class"), "no column 'class'"),
    ]:
        with pytest.raises(SiftvoteError, match=message):
            read_new(saved(frame), trained.reading, labelled=True)


@pytest.mark.parametrize("n_rows", [1, 30])
def test_a_model_that_knows_only_its_columns(study, saved, n_rows):
    reading = reading_of_schema(Schema.of(study[["site", "day", "mass"]].astype({"day": "datetime64[s]"})))
    new = read_new(saved(study.head(n_rows)), reading)
    expected = study.head(n_rows).assign(day=lambda rows: pd.to_datetime(rows["day"]))
    assert new.X.to_dict("list") == expected[reading.features].to_dict("list")
    assert new.ids.tolist() == expected["sample_id"].tolist()


def test_a_model_of_format_1_reads_cells_as_it_was_trained_to(saved):
    reading = read_table(saved("class,x\na,1.5\nb,2.5\nb,4\n"), "class").reading
    path = saved("x\n5%\n<1\n<LOD\n>20\n")
    assert read_new(path, reading).X["x"].tolist() == [5, 0.5, 0.75, 20]
    reading.format_1 = True
    np.testing.assert_array_equal(read_new(path, reading).X["x"], [0.05, np.nan, np.nan, 20])
