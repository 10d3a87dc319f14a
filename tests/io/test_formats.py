import numpy as np
import pandas as pd
import pyreadstat
import pytest

from siftvote import SiftvoteError, read_table
from siftvote.io.tables import read_new

ARFF = r"""% A comment
@RELATION 'odd one'
@attribute 'first name' {'it\'s', "a, b", '?',
   plain} % the list goes on
@attribute size INTEGER [0, 10]
@attribute seen date "yyyy-MM-dd'T'HH:mm"
@attribute class{no,yes}
@DATA
'it\'s', 1, '2020-01-02T03:04', yes
"a, b",?,?,no, {2.5}
'?' 3 2021-01-02T00:00 no % no commas
{1 4, 2 ?, 3 yes}, {0.5}
?,5,?,?
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_arff(saved, line_end):
    data = read_table(saved(ARFF.replace("\n", line_end), ".arff"))
    assert data.X["first name"].tolist() == ["it's", "a, b", "?", "it's"]
    assert data.X["first name"].cat.categories.tolist() == ["it's", "a, b", "?", "plain"]
    np.testing.assert_array_equal(data.X["size"], [1, np.nan, 3, 4])
    assert data.X["seen"][0] == pd.Timestamp("2020-01-02 03:04")
    assert (data.target, data.y.tolist()) == ("class", ["yes", "no", "no", "yes"])
    assert data.weights.tolist() == [1, 2.5, 1, 0.5]
    assert data.unlabelled.ids.tolist() == ["5"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("plain,1,?,maybe", "Line 14 has 'maybe'"),
        ("plain,tall,?,no", "Line 14 has 'tall'"),
        ("plain,1,no", "Line 14.*3 values for 4"),
        ("{9 1}", "Line 14.*from 0 to 3"),
        ("plain,1,yesterday,no", "'yesterday' is not a date"),
    ],
)
def test_bad_arff_rows(saved, row, message):
    with pytest.raises(SiftvoteError, match=message):
        read_table(saved(ARFF + row, ".arff"))


def test_svmlight_keeps_its_indices_and_labels(saved):
    data = read_table(saved("# made by hand\n+1 1:0.5 3:2\n-1 qid:4 2:1 # why\n-1\n", ""))
    assert data.X.to_dict("list") == {"1": [0.5, 0, 0], "2": [0, 1, 0], "3": [2, 0, 0]}
    assert data.y.tolist() == ["+1", "-1", "-1"]
    new = read_new(saved("2:7\n", ""), data.reading)
    assert new.X.to_dict("list") == {"1": [0], "2": [7], "3": [0]}
    assert new.y is None


def test_excel_finds_the_sheet(study, tmp_path):
    path = tmp_path / "study.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["a study", "of cells"], "year": [2020, 2021]}).to_excel(
            book, sheet_name="Notes"
        )
        study.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        study.head(20).T.to_excel(book, sheet_name="Turned", header=False)
    with pytest.raises(SiftvoteError) as question:
        read_table(path, "class")
    assert question.value.answers == [{"sheet": "Data"}, {"sheet": "Turned"}]
    assert read_table(path, "class", sheet="Data").X.to_dict("list") == study.iloc[:, 2:].to_dict("list")
    assert (
        read_table(path, "class", sheet="turned").X.shape
        == read_table(path, "class", sheet=3).X.shape
        == (20, 4)
    )
    with pytest.raises(SiftvoteError, match="Did you mean 'Data'"):
        read_table(path, "class", sheet="Date")


def test_parquet_keeps_its_types(study, tmp_path):
    frame = study.assign(
        sample_id=2**60 + np.arange(30),
        grade=pd.Categorical(["low", "high", None] * 10, ["low", "high"], ordered=True),
        code=["01", "1"] * 15,
        level=["<LOD", *map(str, study.ratio[1:])],
        day=pd.to_datetime(["2020-01-01", "2020-03-01"] * 15),
        **{"class": np.repeat([True, False], 15)},
    )
    frame.to_parquet(tmp_path / "study.parquet")
    data = read_table(tmp_path / "study.parquet", "class", id="sample_id")
    assert data.y.dtype == bool
    assert data.ids[1] == str(2**60 + 1)
    assert data.X["grade"].dtype == frame["grade"].dtype
    assert data.X["code"].tolist() == frame["code"].tolist()
    assert data.X["day"].tolist() == frame["day"].tolist()
    np.testing.assert_array_equal(data.X["level"], [0.025, *study.ratio[1:]])


def test_spss_labels_levels_and_missing_codes(tmp_path):
    frame = pd.DataFrame(
        {"buys": [0, 1] * 6, "agree": [3, 1, 2, 9] * 3, "age": [20, 35, 99] * 4, "area": [2, 2, 7] * 4}
    )
    pyreadstat.write_sav(
        frame.astype(float),
        str(tmp_path / "survey.sav"),
        variable_value_labels={
            "buys": {0: "no", 1: "yes"},
            "agree": {1: "little", 2: "some", 3: "fully", 9: "refused"},
            "age": {99: "unknown"},
        },
        variable_measure={"buys": "scale", "agree": "ordinal", "age": "scale", "area": "nominal"},
        missing_ranges={"agree": [9], "age": [99]},
    )
    data = read_table(tmp_path / "survey.sav", "buys")
    assert data.class_counts == {"no": 6, "yes": 6}
    assert data.X["agree"].dtype == pd.CategoricalDtype(["little", "some", "fully"], ordered=True)
    assert data.X["area"].cat.categories.tolist() == ["2", "7"]
    assert data.X.isna().sum().to_dict() == {"agree": 3, "age": 4, "area": 0}
    assert data.X["age"].max() == 35


WILD = [
    ("metaboanalyst_input.csv", "Label", (24, 1254), {"Plasma": 6, "QC": 6, "Serum": 6, "whole_blood": 6}),
    ("GastricCancer_NMR.xlsx", "Class", (140, 149), {"GC": 43, "BN": 40, "HE": 40, "QC": 17}),
    ("FTIR_Spectra_instant_coffee.csv", "Wavenumbers", (56, 286), {"Arabica": 29, "Robusta": 27}),
    ("electric.sav", "VITAL10", (240, 11), {"ALIVE": 179, "DEAD": 61}),
    ("Heart.csv", "AHD", (303, 13), {"No": 164, "Yes": 139}),
    ("user_knowledge.csv", "UNS", (258, 5), {"Middle": 88, "Low": 83, "High": 63, "very_low": 24}),
    ("Corel5k-test-sparse.arff", "water", (500, 499), {"0": 384, "1": 116}),
    ("rmftsa_mtwashnh6597.arff", "Mx", (12053 - 4883, 9), {"W": 3067, "NNW": 29}),
    ("heart_scale", None, (270, 13), {"-1": 150, "+1": 120}),
]


@pytest.mark.parametrize(("name", "target", "shape", "counts"), WILD, ids=[case[0] for case in WILD])
def test_published_files(shared, stored, name, target, shape, counts):
    path = shared / "data" / "wild" / name
    data = read_table(path, target, columns="Cluster*" if target == "water" else None)
    assert data.X.shape == shape
    assert counts.items() <= data.class_counts.items()
    again = read_new(path, stored(data.reading), labelled=True)
    pd.testing.assert_frame_equal(again.X, data.X)
    assert again.y.tolist() == data.y.tolist()


def test_published_leaks_are_named_and_clean_tables_pass(shared):
    tables = shared / "data" / "tables"
    titanic = read_table(tables / "titanic.csv", "survived")
    assert all(f"'{name}'" in " ".join(titanic.warnings) for name in ("boat", "body"))
    assert {"name", "ticket"}.isdisjoint(titanic.X)
    assert len(set(read_table(tables / "olive_oil_ftir.csv.gz", "class").groups)) == 60
    assert "Instance_name" not in read_table(tables / "splice.arff.gz").X
    for name, width in {"iris": 4, "vote": 16, "soybean": 35, "vehicle": 18, "sonar": 60}.items():
        data = read_table(tables / f"{name}.arff")
        assert (data.X.shape[1], data.warnings) == (width, [])
