from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from siftvote import SiftvoteError, read_new, read_table

FEATURES = ["mass", "ratio", "cells", "site"]


def labelled(study, labels):
    return study.assign(**{"class": labels})


@pytest.mark.parametrize(
    ("spellings", "values"),
    [
        (["1", "01"], ["1", "01"]),
        (["-1", "+1"], ["-1", "+1"]),
        (["-1", "1"], [-1, 1]),
        (["True", "False"], [True, False]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["1.0", "2.50"], ["1.0", "2.50"]),
        (["Some", "None"], ["Some", "None"]),
        (["+", "-"], ["+", "-"]),
        (["Aa", "AA"], ["Aa", "AA"]),
    ],
)
def test_labels_keep_their_spelling(study, saved, spellings, values):
    y = read_table(saved(labelled(study, spellings * 15)), "class").y
    assert y.tolist() == values * 15
    assert [str(label) for label in y[:2]] == spellings


def test_na_is_a_class_only_on_request(study, saved):
    paths = [saved(labelled(study, [*pair, "NA"] * 10)) for pair in ("01", "FM", ["EU", "AS"])]
    assert "`missing='?'`" in read_table(paths[2], "class").warnings[0]
    assert read_table(paths[2], "class", missing="?").class_counts == {"AS": 10, "EU": 10, "NA": 10}
    for data in (read_table(path, "class") for path in paths):
        assert (len(data), len(data.unlabelled)) == (20, 10)
        assert data.unlabelled.ids[0] == "S02"
        assert "Left out 10 rows without a label: 'S02', 'S05'" in " ".join(data.notes)


def test_label_slips_are_mended_and_named(study, saved):
    study.loc[:2, "class"] = [" ill ", "Ill", "ill."]
    data = read_table(saved(study), "class")
    assert data.class_counts == {"ill": 15, "well": 15}
    assert "'Ill', 'ill.'" in data.warnings[0]


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        (["<LOD", "n.d.", "ND", "< LLOQ", "below detection limit"], 0.025),
        (["BDL"] * 28, 0.025),
        (["<0.04"] * 20, 0.02),
        ([">ULOQ"], 0.93),
        (["trace"], np.nan),
        (["-", "#DIV/0!", "n.a."], np.nan),
    ],
)
def test_words_among_numbers(study, saved, cells, value):
    path = saved(study.assign(ratio=[*cells, *study.ratio[len(cells) :]]))
    data = read_table(path, "class")
    np.testing.assert_array_equal(data.X["ratio"], [value] * len(cells) + study.ratio[len(cells) :].tolist())
    assert any(repr(cells[0]) in note for note in data.notes)
    assert read_table(path, "class", missing=cells).X["ratio"].isna().sum() == len(cells)


@pytest.mark.parametrize(
    "levels",
    [
        ["0", "1", "2+"],
        ["None", "Mild", "-"],
        ["<30", "30-40", ">40"],
        ["1", "A", "B"],
        ["Inf", "Ctrl", "ND"],
    ],
)
def test_categories_that_resemble_numbers_or_gaps(study, saved, levels):
    assert read_table(saved(study.assign(site=levels * 10)), "class").X["site"].tolist() == levels * 10


def test_missing_option(study, saved):
    frame = study.assign(site=["NA", "EU", "unknown"] * 10, cells=[-999, 3] * 15)
    data = read_table(saved(frame), "class", missing=["unknown", "-999"])
    assert data.X["site"].cat.categories.tolist() == ["EU", "NA"]
    assert data.X["cells"].isna().sum() == 15


def test_constant_empty_and_repeated_columns(saved):
    data = read_table(saved("class,x,x,same,none\na,1,2,7,\nb,3,4,7,\n"), "class")
    assert data.X.columns.tolist() == ["x", "x (2)", "same", "none"]
    assert any("names repeat: 'x'" in note for note in data.notes)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(30)),
        ("n", np.arange(300, 0, -10)),
        ("n", np.delete(np.arange(33), [4, 9, 20])),
        ("n", np.random.default_rng(0).permutation(30)),
        ("n", np.arange(30) // 2),
        ("PatientID", np.arange(30) ** 3 % 1009),
        ("tube", [f"T{row * 7 % 30}" for row in range(30)]),
        (
            "remark",
            [f"The sample arrived late and was kept for {row} hours in the cold room" for row in range(30)],
        ),
        ("visit", [f"{row % 9 + 1}/02/2024" for row in range(30)]),
        ("code", np.repeat([7, 3], 15)),
    ],
)
def test_non_features_are_left_out_unless_kept(study, saved, name, values):
    path = saved(study.assign(**{name: values}))
    data = read_table(path, "class")
    assert data.X.columns.tolist() == FEATURES
    assert data.ids[0] == "S00"
    assert any("Left out" in line and repr(name) in line for line in data.notes + data.warnings)
    assert name in read_table(path, "class", keep=name).X


def test_real_whole_numbers_stay(saved):
    rng = np.random.default_rng(0)
    unique = {
        name: rng.choice(10**6, 40, replace=False)
        for name in ("uric acid", "cell_number", "customers", "ID_1", "lipid")
    }
    ranks = {f"rank{j}": rng.permutation(40) for j in range(6)}
    frame = pd.DataFrame(unique | ranks).assign(
        income=np.sort(rng.choice(10**5, 40)),
        age=np.sort(rng.integers(20, 30, 40)),
        count=[7, *rng.choice(900, 38), 7],
        NO=rng.integers(30, size=40),
    )
    data = read_table(saved(frame.assign(y=rng.integers(2, size=40))), "y")
    assert data.X.columns.tolist() == frame.columns.tolist()
    assert data.warnings == []


def test_columns_that_give_the_class_away_are_named(saved):
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.4
    frame = pd.DataFrame(rng.normal(size=(400, 50)) + y[:, None]).add_prefix("x")
    frame = frame.assign(
        y=y,
        boat=np.where(y ^ (np.arange(400) < 4), rng.choice(list("ABC"), 400), ""),
        dose=rng.random(400) + y,
        bill=np.where(y, rng.random(400), np.nan),
        autopsy=np.where(~y & (rng.random(400) < 0.3), rng.random(400), np.nan),
    )
    assert "'boat', 'bill' (in a state that one class alone has)" in read_table(frame, "y").warnings[0]
    whole, partial = read_table(saved(frame), "y", keep="boat,bill").warnings
    assert whole.startswith("Each of 'boat', 'dose', 'bill' alone")
    assert partial.startswith("The column 'autopsy' is filled in")


def test_chance_matches_in_a_small_wide_table_are_no_leak(saved):
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(10, 3000))).add_prefix("snp")
    data = read_table(saved(frame.assign(y=list("ab") * 5)), "y")
    assert (data.X.shape[1], data.warnings) == (3000, [])


def test_repeated_measures(study, saved):
    subjects = [f"oil{row // 3}" for row in range(30)]
    by_id = saved(study.assign(sample_id=[f"{name}_{row % 3}" for row, name in enumerate(subjects)]))
    assert "'^(.+)_'" in read_table(by_id, "class", no_groups=True).warnings[0]
    by_column = saved(study.assign(bottle=subjects))
    assert "groups='bottle'" in read_table(by_column, "class", no_groups=True).warnings[-1]
    assert read_table(by_column, "class").groups.tolist() == subjects
    for data in (
        read_table(by_id, "class"),
        read_table(by_id, "class", groups="^(.+)_"),
        read_table(by_column, "class", groups="bottle"),
    ):
        assert (data.groups.tolist(), data.warnings, data.X.columns.tolist()) == (subjects, [], FEATURES)


def test_choosing_columns(saved):
    path = saved("y,a:b,M1,M2,M10,900.5,950.1,1001.7\na,1,2,3,4,5,6,7\nb,7,6,5,4,3,2,1\n")
    for options, expected in [
        ({"columns": "M1:M10"}, ["M1", "M2", "M10"]),
        ({"columns": ["M?", "a:b"]}, ["a:b", "M1", "M2"]),
        ({"columns": "900:1000"}, ["900.5", "950.1"]),
        ({"drop": "M2:"}, ["a:b", "M1"]),
    ]:
        assert read_table(path, "y", **options).X.columns.tolist() == expected


def test_choosing_classes(study, saved):
    path = saved(labelled(study, ["1", "2", "QC", "2", "1"] * 6))
    for options in ({"classes": [1, 2]}, {"exclude_classes": "qc"}):
        data = read_table(path, "class", **options)
        assert (data.y[:4].tolist(), data.ids[2], data.unlabelled) == ([1, 2, 2, 1], "S03", None)


def test_nominal_and_ordinal_marks(study, saved):
    path = saved(study.assign(a=["1", "01"] * 15, b=[10, 9, 2] * 10, c=["S", "L", "M"] * 10))
    X = read_table(path, "class", nominal="a", ordinal=["b", "c=S<M<L"]).X
    assert X["a"].tolist() == ["1", "01"] * 15
    assert X["b"].dtype == pd.CategoricalDtype(["2", "9", "10"], ordered=True)
    assert X["c"].dtype == pd.CategoricalDtype(["S", "M", "L"], ordered=True)
    assert read_table(path, "class", ordinal={"c": ["S", "M", "L"]}).X["c"].dtype == X["c"].dtype


def test_weights_frequency_and_numeric_target(saved):
    path = saved("spend,w,n,x\n1.5,1,2,5\n2.5,0,1,6\n,1,1,7\n4,0.5,3,8\n5,1,,9\n")
    data = read_table(path, "spend", numeric_target=True, weights="w", frequency="n")
    assert (data.y.tolist(), data.weights.tolist(), data.frequency.tolist()) == ([1.5, 4], [1, 0.5], [2, 3])
    assert data.X.to_dict("list") == {"x": [5, 8]}
    assert data.unlabelled.X["x"].tolist() == [7]


@pytest.mark.parametrize("turned", [False, True])
def test_labels_in_a_second_file(study, saved, turned):
    labels = saved(study[["sample_id", "class", "site"]].rename(columns={"sample_id": "tube"})[:0:-1])
    values = study.drop(columns=["class", "site"])
    path = saved(values.T, index=True, header=False) if turned else saved(values)
    data = read_table(path, "class", groups="site", labels=labels)
    assert data.X.to_dict("list") == values.iloc[1:, 1:].to_dict("list")
    assert (data.y.tolist(), data.groups.tolist()) == (study["class"][1:].tolist(), study.site[1:].tolist())
    assert data.unlabelled.ids.tolist() == ["S00"]
    with pytest.raises(SiftvoteError, match="repeats the ids 'S00'"):
        read_table(path, "class", labels=saved(study.iloc[[0, 0, 1], :2].assign(**{"class": [*"aba"]})))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": "mas"}, "Did you mean 'mass'"),
        ({"groups": "sites"}, "Did you mean 'site'"),
        ({"groups": "^X(.)"}, "does not match the ids 'S00'"),
        ({"classes": ["ill", "wel"]}, "Did you mean 'well'"),
        ({"ordinal": "site"}, "Give every category"),
        ({"weights": "site"}, "row 1 has 'Köln'"),
        ({"numeric_target": True}, "must hold numbers"),
        ({"sheet": "Data"}, "Only a workbook"),
        ({"encoding": "ascii"}, "not a table in ascii"),
        ({"encoding": "klingon"}, "klingon"),
    ],
)
def test_bad_options(study, saved, options, message):
    with pytest.raises(SiftvoteError, match=message):
        read_table(saved(study), "class", **options)


@pytest.mark.parametrize("groups", ["patient", "^(.+)_"])
def test_subjects_spelt_alike_are_one(study, saved, groups):
    patients = [f"{'Pp'[row % 2]}{row // 2}" for row in range(30)]
    frame = study.assign(patient=patients, sample_id=[f"{name}_{k}" for k, name in enumerate(patients)])
    data = read_table(saved(frame), "class", "sample_id", groups)
    assert data.groups.tolist() == [f"P{row // 2}" for row in range(30)]
    assert "count as one, such as 'P0', 'p0'" in " ".join(data.notes)


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_a_cell_above_a_limit_is_that_limit(study, saved, style):
    def with_cells(*cells):
        ratio = [*cells, *map(str, study["ratio"][len(cells) :])]
        return saved(
            study.assign(ratio=[cell.replace(".", style.get("decimal", ".")) for cell in ratio]), **style
        )

    data = read_table(with_cells(">1.5", "≥ 2", "<0.01", ">ULOQ"), "class")
    np.testing.assert_array_equal(data.X["ratio"][:4], [1.5, 2, 0.005, 2])
    assert "'>1" in " ".join(data.notes)
    new = with_cells(">3", "<0.2", "<LOD")
    np.testing.assert_array_equal(read_new(new, data.reading).X["ratio"][:3], [3, 0.1, 0.0025])
    assert np.isnan(read_table(with_cells(">3"), "class", missing=">3").X["ratio"][0])
    trained_on_it_as_missing = replace(data.reading, stray_words=[">3"])
    assert np.isnan(read_new(with_cells(">3"), trained_on_it_as_missing).X["ratio"][0])


@pytest.mark.parametrize("bands", [["<20k", "20-50k", "50k+"], ["0", "<5", "5-<10"]])
def test_an_order_may_have_categories_with_a_less_than_sign(study, saved, bands):
    data = read_table(saved(study.assign(pay=bands[::-1] * 10)), "class", ordinal="pay=" + "<".join(bands))
    assert data.X["pay"].cat.categories.tolist() == bands


def test_the_notes_say_where_a_missing_code_struck(study, saved):
    data = read_table(saved(study.assign(age=[99, 99, *range(20, 76, 2)])), "class", missing=99)
    assert "count as missing in 'age (2)'" in " ".join(data.notes)


def test_flagged_measurements_are_not_called_an_identifier(study, saved):
    flagged = [f"{mass}{'*' * (row % 3 == 0)}" for row, mass in enumerate(study["mass"])]
    data = read_table(saved(study.assign(mass=flagged)), "class")
    assert f"'mass' (measurements mixed with text such as '{flagged[0]}')" in " ".join(data.notes)


def test_a_class_of_blanks_is_named_with_the_option_that_leaves_it_out(saved, study):
    notes = read_table(saved(labelled(study, ["1", "2", "Blank"] * 10)), "class").notes
    assert any("exclude_classes='Blank'" in note for note in notes)
