"""Cells and files that could be read as something else without a word."""

import bz2

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt

import siftvote as sv


def table(cells, sep=",", other="0.25"):
    rows = (sep.join(["ab"[k % 2], cell, other]) for k, cell in enumerate(cells))
    return "\n".join([sep.join(["class", "x", "z"]), *rows])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (table(["(0.57)", "0.57-", "1.5"]), [-0.57, -0.57, 1.5]),
        (table(["50", "54%"]), [50, 54]),
        (table(["5,963", "6,328"], ";"), [5.963, 6.328]),
        (table(["5,963", "328"], ";"), [5963, 328]),
        (table(["1.312", "0.976"], ";", "4,75"), [1.312, 0.976]),
        (table(["<1.0", "4.8", "<LOD", "n.d.", "2.0"]), [0.5, 4.8, 0.25, 0.25, 2]),
        (table(["1.5", "2.5"]) + "\n" + table(["3.5"]), [1.5, 2.5, 3.5]),
    ],
)
def test_cells(saved, text, values):
    assert sv.read_table(saved(bz2.compress(text.encode())), "class").X["x"].tolist() == values


@pytest.mark.parametrize(
    ("training", "new", "value"),
    [
        (table(['"2,04"', '"2,798"'], other='"0,5"'), 'x,z\n"1,234",5', 1.234),
        (table(["5.3%", "7.1%"]), "x,z\n5.3,1", 5.3),
        (table(["4.0", "7.1"]), "x,z\n<LOD,1", 2),
        (table(["4.0", "7.1"]), "x,z\n<1,1", 0.5),
    ],
)
def test_new_cells_mean_what_they_did_in_training(saved, stored, training, new, value):
    reading = stored(sv.read_table(saved(training), "class").reading)
    assert sv.read_new(saved(new), reading).X["x"].tolist() == [value]


def test_the_training_encoding_is_tried_on_new_files(saved):
    reading = sv.read_table(
        saved(table(["Muğla", "Van"] * 2).encode("cp1254")), "class", encoding="cp1254"
    ).reading
    assert sv.read_new(saved("x,z\nMuğla,1".encode("cp1254")), reading).X["x"].tolist() == ["Muğla"]


def test_numbers_as_headings_match_by_value(saved):
    reading = sv.read_table(saved("class,901.50,902.0\na,1.5,2.5\nb,3.5,4.5"), "class").reading
    assert sv.read_new(saved("902,901.5\n7,8"), reading).X.to_numpy().tolist() == [[8, 7]]


def test_a_file_without_a_header_may_not_gain_a_column(saved):
    reading = sv.read_table(saved("5.3,24.7,ill\n7.1,26.1,well"), "3", header=False).reading
    with pytest.raises(sv.SiftvoteError, match="same columns in the same order"):
        sv.read_new(saved("1,5.3,24.7\n2,7.1,26.1"), reading)


def test_sorted_ages_stay_and_long_ids_are_distinct(study, saved):
    frame = study.assign(sample_id=202001010000000001 + 7 * np.arange(30), age=np.arange(30, 60))
    data = sv.read_table(saved(frame.assign(**{"class": [*"ab"] * 15})), "class")
    assert ("age" in data.X, len(set(data.ids)), data.groups, data.warnings) == (True, 30, None, [])


def test_an_index_in_parquet_is_no_feature(study, tmp_path):
    pd.concat([study[:15], study[15:].reset_index(drop=True)]).to_parquet(tmp_path / "both.parquet")
    assert sv.read_table(tmp_path / "both.parquet", "class").X.columns.tolist() == list(study.columns[2:])


def test_svmlight_labels_are_numbers_and_indices_may_start_at_zero(saved):
    data = sv.read_table(saved("+1 1:5 2:6\n1 1:7 2:8\n+1 2:1\n-1 1:2 2:3"))
    assert data.class_counts == {"+1": 3, "-1": 1}
    assert sv.read_new(saved("1 0:5 1:6"), data.reading).X.to_numpy().tolist() == [[5, 6]]
    assert sv.read_table(saved("1 1:5 16000000:6\n0 1:7")).X.shape == (2, 2)


def test_hidden_sheets_merged_cells_and_stray_cells(tmp_path):
    book = openpyxl.Workbook()
    for sheet, n_rows in [(book.active, 2), (book.create_sheet("shown"), 4)]:
        for row in [["class", "dose", "x"], *(["ab"[k % 2], 1.5, k / 4] for k in range(n_rows))]:
            sheet.append(row)
    book.worksheets[0].sheet_state = "hidden"
    sheet.merge_cells("B2:B5")
    sheet["Z90000"] = "note"
    book.save(tmp_path / "book.xlsx")
    assert sv.read_table(tmp_path / "book.xlsx", "class").X["dose"].tolist() == [1.5] * 4


def test_stata_value_labels(tmp_path):
    frame = pd.DataFrame({"state": [1, 2, 1], "x": [0.5, 1.5, np.nan]})
    pyreadstat.write_dta(frame, tmp_path / "a.dta", variable_value_labels={"state": {1: "ill", 2: "well"}})
    data = sv.read_table(tmp_path / "a.dta", "state")
    assert data.y.tolist() == ["ill", "well", "ill"]
    np.testing.assert_array_equal(data.X["x"], frame["x"])


def test_an_spss_weight_variable_weighs(tmp_path):
    frame = pd.DataFrame({"note": ["a long note, of more than eight bytes"] * 4, "ill": [1, 2] * 2})
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(frame.assign(w=[0.5, 1.5, 2, 1], x=[0.1, 0.7, 0.2, 0.4]), path)
    content = bytearray(path.read_bytes())
    content[76] = 7  # The header's weight index, which counts the note's five records.
    path.write_bytes(content)
    data = sv.read_table(path, "ill")
    assert (data.weights.tolist(), "w" in data.X) == ([0.5, 1.5, 2, 1], False)


def test_percentages_in_an_xls_file_are_read_as_shown(tmp_path):
    sheet = (book := xlwt.Workbook()).add_sheet("Data")
    for i, row in enumerate([["class", "x", "z"], ["a", 0.053, 0.5], ["b", 0.071, 1.5]], 2):
        for j, form in enumerate(["General", "0.0%", '0.0"%"']):
            sheet.write(i, j + 1, row[j], xlwt.easyxf(num_format_str=form))
    book.save(tmp_path / "a.xls")
    assert sv.read_table(tmp_path / "a.xls", "class").X.to_dict("list") == {"x": [5.3, 7.1], "z": [0.5, 1.5]}


def test_an_id_run_into_its_name_and_spelt_dates_are_no_features(study):
    numbers = np.random.default_rng(0).choice(900, 30, replace=False)
    frame = study.assign(hospid=numbers, lipid=numbers, seen=["April 4th, 2015", "May 12, 2016"] * 15)
    assert list(sv.read_table(frame, "class").X) == [*study.columns[2:], "lipid"]


@pytest.mark.parametrize("share_of_zeros", [0, 0.7])
def test_a_sample_that_the_features_are_sorted_by_is_no_axis(tmp_path, share_of_zeros):
    rng = np.random.default_rng(0)
    values = rng.lognormal(0, 1, (20, 300)) * (rng.random((20, 300)) >= share_of_zeros)
    table = pd.DataFrame(values[:, np.argsort(-values[0])]).add_prefix("taxon")
    table.assign(sex=list("fmmf" * 5), state=["ill", "well"] * 10).to_csv(tmp_path / "t.csv", index=False)
    assert sv.read_table(tmp_path / "t.csv", "state").X.shape == (20, 301)


def test_one_cell_typed_with_the_other_decimal_mark(saved):
    data = sv.read_table(saved("class;x\na;1.5\nb;2.5\nb;3,5\na;4.25\n"), "class")
    assert data.X["x"].tolist() == [1.5, 2.5, 3.5, 4.25]
    assert sv.read_new(saved("x;z\n1.5;0.5\n7,25;0.5\n2.5;0.5\n"), data.reading).X["x"].tolist() == [
        1.5,
        7.25,
        2.5,
    ]


def test_typed_blanks_are_no_class_in_training_or_in_a_test_set(study):
    study.loc[:3, "class"] = "na"
    data = sv.read_table(study, "class")
    assert (
        data.class_counts
        == sv.read_new(study, data.reading, labelled=True).class_counts
        == {"ill": 11, "well": 15}
    )


def test_remarks_stamps_and_dates_of_the_outcome_are_no_features(study):
    when = pd.date_range("2024-03-01 09:00", periods=30, freq="7h")
    sparse = [f"said {k}" if k % 4 == 0 else None for k in range(30)]
    extra = {
        "Timestamp": when,
        "Kommentar": ["ok", "late", "iced"] * 10,
        "other": sparse,
        "Date of death": when[::-1],
    }
    data = sv.read_table(study.rename(columns={"class": "death"}).assign(**extra, seen=when), "death")
    assert list(data.X) == ["mass", "ratio", "cells", "site", "seen"]


def test_a_heading_that_repeats_does_not_name_the_rows(study, saved):
    data = sv.read_table(path := saved(pd.concat([study[["sample_id"]], study], axis=1)), "class")
    assert (len(data), len(sv.read_new(path, data.reading))) == (30, 30)


def test_numeric_overrules_text(study):
    study["mass"] = study["mass"].where(study.index % 2 == 0, [f"lost {k}" for k in range(30)])
    assert "mass" not in sv.read_table(study, "class").X
    data = sv.read_table(study, "class", numeric="mass")
    assert data.X["mass"].count() == sv.read_new(study, data.reading).X["mass"].count() == 15


@pytest.mark.parametrize("is_saved", [False, True])
def test_infinity_lies_beyond_the_range_of_training(saved, is_saved):
    frame = pd.DataFrame({"label": [*"abab"], "ratio": [np.inf, 4, 9.5, -np.inf]})
    data = sv.read_table(saved(frame) if is_saved else frame, "label")
    assert data.X["ratio"].tolist() == [9.5, 4, 9.5, 2]
    assert "such as 'inf'" in " ".join(data.notes)
    assert sv.read_new(pd.DataFrame({"ratio": [np.inf, 20]}), data.reading).X["ratio"].tolist() == [9.5, 20]
    assert sv.read_table(frame, "label", missing="Inf,-Inf").X["ratio"].count() == 2
    assert frame["ratio"][0] == np.inf


def test_whole_numbers_are_counts_only_if_many_are_small():
    rng = np.random.default_rng(0)
    heights = pd.DataFrame(rng.lognormal(rng.normal(8, 1.5, 150), 0.8, (20, 150)).round()).add_prefix("m")
    assert sv.read_table(heights).reading.values == "amounts"
    assert sv.read_table(heights // 100).reading.values == "counts"
    form = pd.DataFrame(rng.integers(2, size=(200, 12))).add_prefix("t")
    form = form.join(pd.DataFrame(rng.poisson(rng.lognormal(3, 1, (200, 12)))).add_prefix("q"))
    assert sv.read_table(form).reading.values != "counts"


@pytest.fixture
def matrix(rng):
    values = pd.DataFrame(rng.lognormal(5, 1, (30, 12)).round(2), [f"acid {k}" for k in range(30)])
    return values.add_prefix("S").rename_axis("Analyte")


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_a_row_of_measurements_may_be_the_target(matrix, saved, style):
    data = sv.read_table(path := saved(matrix, index=True, **style), "acid 4")
    assert (data.X.shape, data.y.tolist()) == ((12, 29), matrix.loc["acid 4"].tolist())
    spectra = saved(matrix.rename(index="peak {}".format), index=True)
    assert sv.read_table(spectra, "acid 4", labels=path).y.tolist() == data.y.tolist()


def test_a_numeric_target_lies_in_a_row_above_numbered_features(matrix, saved):
    matrix.index = ["age", "score", *range(100, 128)]
    assert sv.read_table(saved(matrix, index=True), "score").y.tolist() == matrix.loc["score"].tolist()


def test_an_axis_that_comes_twice_is_no_row_of_labels(rng, saved):
    frame = pd.DataFrame(rng.random((30, 81)), columns=["fat", *np.tile(np.arange(400.5, 440), 2)])
    assert sv.read_table(saved(frame), "fat").X.shape == (30, 80)


def test_a_summary_by_class_is_no_rival_sheet(matrix, tmp_path):
    samples = matrix.T.assign(state=[*"ab"] * 6)
    with pd.ExcelWriter(book := tmp_path / "kit.xlsx") as writer:
        samples.to_excel(writer, sheet_name="data")
        samples.groupby("state").mean().to_excel(writer, sheet_name="means")
    assert sv.read_table(book, "state").X.shape == (12, 30)


def test_two_words_match_as_one(matrix, saved):
    sheet = pd.DataFrame({"sample": [f"{name} NonSmoker" for name in matrix], "state": [*"ab"] * 6})
    assert (
        len(sv.read_table(saved(matrix.add_suffix(" non-smoker"), index=True), "state", labels=sheet)) == 12
    )


def test_a_sheet_of_two_columns_needs_no_header(matrix, saved):
    sheet = saved("".join(f"{name}\t{'ab'[k % 2]}\n" for k, name in enumerate(matrix)), ".txt")
    data = sv.read_table(path := saved(matrix, index=True), "origin", labels=sheet)
    assert data.class_counts == {"a": 6, "b": 6}
    assert sv.read_new(path, data.reading, labels=sheet, labelled=True).y.tolist() == data.y.tolist()


def test_the_sheet_of_a_workbook_that_lists_the_samples_is_joined(matrix, saved, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "sheets.xlsx") as writer:
        for title, prefix, classes in [("serum", "K", "ab"), ("plasma", "S", "cd"), ("later", "S", "ef")]:
            sheet = pd.DataFrame({"sample": [f"{prefix}{k}" for k in range(12)], "state": [*classes] * 6})
            sheet.to_excel(writer, sheet_name=title, index=False)
    data = sv.read_table(path := saved(matrix, index=True), "state", labels=book)
    assert (set(data.y), "The sample sheet is 'plasma'" in " ".join(data.notes)) == ({*"cd"}, True)
    assert set(sv.read_table(path, "state", labels=book, labels_sheet="later").y) == {*"ef"}
    with pytest.raises(sv.SiftvoteError, match="No sample of the sheet"):
        sv.read_table(path, "state", labels=book, labels_sheet="serum")


@pytest.mark.parametrize(("corner", "layout"), [("BinBase name", "binbase"), ("Compound", "general")])
def test_averages_may_follow_samples_that_are_named_above_the_header(matrix, saved, corner, layout):
    rows = [["", "", "file id", *matrix, "", ""], ["", "", "treatment", *"ab" * 6, "", ""]]
    rows.append([corner, "ret.index", "quant mz", *[""] * 12, "average", "stdev"])
    rows += [
        [name, 5000 + 7 * k, 73 + k, *own, own.mean(), own.std()]
        for k, (name, own) in enumerate(matrix.iterrows())
    ]
    titles = [["Report of May", *[""] * 16], [""] * 17] * (layout == "general")
    data = sv.read_table(saved(pd.DataFrame(titles + rows), header=False), "treatment")
    assert (data.reading.layout, data.ids.tolist(), data.unlabelled) == (layout, list(matrix), None)
    np.testing.assert_allclose(data.X, matrix.T)


def test_qiime_codes_may_be_missing(saved):
    rows = "".join(f"S{k}\t{['0', '1', 'NA'][k % 3]}\t{k * 0.37:.2f}\n" for k in range(12))
    path = saved(f"sample-id\tstate\tph\n#q2:types\tcategorical\tnumeric\n{rows}", ".tsv")
    assert sv.read_table(path, "state").class_counts == {"0": 4, "1": 4}


def test_the_runs_of_a_sample_are_held_out_together(rng):
    runs = pd.DataFrame(rng.normal(size=(40, 8))).add_prefix("p").assign(run=[f"r{k}x" for k in range(40)])
    sheet = runs[["run"]].assign(Sample=[f"U{k}" for k in rng.permutation(40) % 28], state=[*"ab"] * 20)
    assert len(set(sv.read_table(runs, "state", labels=sheet).groups)) == 28


@pytest.mark.parametrize(("target", "time"), [("Rec(1)", "PFS (M)"), ("Death (1)", "OS (M)")])
def test_an_event_finds_its_own_time(rng, target, time):
    events = pd.DataFrame(rng.integers(2, size=(50, 2)), columns=["Rec(1)", "Death (1)"])
    times = pd.DataFrame(rng.integers(1, 90, (50, 3)), columns=["PFS (M)", "OS (M)", "age"])
    data = sv.read_table(events.join(times), target)
    assert (data.reading.time, list(data.X)) == (time, ["age"])


def test_masshunter_gives_the_areas_of_its_compounds(rng, saved):
    values = rng.random((10, 12))
    titles = ["A Results", "Qualifier (3 -> 2) Results", "A D4 (ISTD) Results", "B Results"]
    rows = [["Sample", "", *(cell for one in titles for cell in (one, "", ""))]]
    rows.append(["Name", "Type", *["RT", "Area", "Height"] * 4])
    rows += [[f"S{k}", ["ill", "well"][k % 2], *own] for k, own in enumerate(values)]
    data = sv.read_table(saved(pd.DataFrame(rows), header=False), "Type")
    assert (data.reading.layout, data.ids[0]) == ("masshunter", "S0")
    np.testing.assert_allclose(data.X, values[:, [1, 10]])


def test_ticked_boxes_that_repeat_their_headings_are_samples(rng, saved):
    ticks = {
        name: np.where(rng.random(40) < 0.7, name, "") for name in ["Tea", "Milk", "Rice", "Fish", "Eggs"]
    }
    frame = pd.DataFrame({"state": [*"ab"] * 20} | ticks)
    assert len(sv.read_table(saved(frame), "state")) == 40


def test_a_sheet_that_fails_claims_no_column(rng, tmp_path):
    table = pd.DataFrame({name: [f"{name}{k}" for k in range(12)] for name in ("tube", "sample")})
    with pd.ExcelWriter(book := tmp_path / "sheets.xlsx") as writer:
        twice = pd.concat([table[["tube"]].assign(state=state) for state in "ab"])
        twice.to_excel(writer, sheet_name="draft", index=False)
        table[["sample"]].assign(state=[*"ab"] * 6).to_excel(writer, sheet_name="final", index=False)
    data = sv.read_table(table.assign(x=rng.random(12)), "state", labels=book, keep="tube")
    assert list(data.X) == ["tube", "x"]


def test_a_rectal_event_is_no_recurrence(rng):
    frame = pd.DataFrame(rng.integers(1, 90, (50, 3)), columns=["PFS (M)", "OS (M)", "age"])
    with pytest.raises(sv.SiftvoteError, match="Which column has the times"):
        sv.read_table(frame.assign(rectal_event=rng.integers(2, size=50)), "rectal_event")
