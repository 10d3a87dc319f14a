"""Named layouts, the questions of the general reading, the options that overrule both, and the preview."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from programs import COMPOUNDS, GENES, N_FEATURES, PROGRAMS, block, class_of, lines, long, text

import siftvote as sv
from siftvote.io.preview import preview

NAMES = [f"S{k}" for k in (1, 2, 3, 4, 5, 10, 11, 12, 21)]
CLASSES = list(map(class_of, NAMES))
SHEET = pd.DataFrame({"sample": NAMES, "state": CLASSES})
VALUES = np.random.default_rng(0).integers(1000, 90_000, (N_FEATURES, len(NAMES)))
HEADER = ["sample", "state", *GENES]
ROWS = [[name, class_of(name), *own] for name, own in zip(NAMES, VALUES.T.tolist(), strict=True)]


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name.replace("_", " "))
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def answers(source, **options):
    with pytest.raises(sv.SiftvoteError) as question:
        sv.read_table(source, "state", **options)
    return question.value.answers


@pytest.mark.parametrize(
    ("program", "layout", "values"),
    [
        ("feature_counts", "featurecounts", "counts"),
        ("diann_report", "dia-nn", "amounts"),
        ("fragpipe", "fragpipe", "amounts"),
        ("compound_discoverer", "compound-discoverer", "amounts"),
        ("somascan", "somascan", "amounts"),
        ("geo", "geo", None),
        ("deseq", "general", None),
    ],
)
def test_the_layout_is_named_and_says_what_its_values_are(saved, program, layout, values):
    reading = sv.read_table(saved(PROGRAMS[program][0](NAMES, VALUES)), "state", labels=SHEET).reading
    assert (reading.layout, values and reading.values) == (layout, values)


def test_inspect_names_the_layout(saved):
    assert sv.Study(saved(lines(HEADER, *ROWS)), "state").inspect().summary["layout"] == "plain"


def test_logged_values_are_not_called_amounts_and_the_layout_can_be_overruled(saved):
    path = saved(PROGRAMS["fragpipe"][0](NAMES, np.log2(VALUES) - 12))
    assert sv.read_table(path, "state", labels=SHEET).reading.values != "amounts"
    assert sv.read_table(path, "state", labels=SHEET, layout="general").reading.layout == "general"
    with pytest.raises(sv.SiftvoteError, match="lacks the headings of the layout 'olink'"):
        sv.read_table(path, "state", labels=SHEET, layout="olink")


def test_a_plain_table_with_a_programs_headings_stays_plain(saved):
    header = ["Hugo_Symbol", *HEADER[1:]]
    assert sv.read_table(saved(lines(header, *ROWS)), "state").reading.layout == "plain"


def test_control_assays_and_decoys_are_dropped():
    assays = {"OlinkID": GENES, "AssayType": ["ext_ctrl", *["assay"] * (N_FEATURES - 1)]}
    data = sv.read_table(long(NAMES, VALUES, {"SampleID": NAMES}, assays, "NPX"), "state", labels=SHEET)
    assert list(data.X) == GENES[1:]
    real = long(NAMES, VALUES, {"Run": NAMES}, {"Protein.Group": GENES, "Precursor.Id": GENES}, "PG.MaxLFQ")
    report = pd.concat([real.assign(Decoy=0), real[:5].assign(Decoy=1, **{"PG.MaxLFQ": 7})])
    data = sv.read_table(report, "state", labels=SHEET)
    np.testing.assert_array_equal(data.X, VALUES.T)
    np.testing.assert_array_equal(sv.read_new(report, data.reading).X, VALUES.T)


def test_flags_are_no_results(workbook, stored):
    results = [
        ["Has remarks", None, *COMPOUNDS],
        [None, "Sample id", *GENES],
        [None, "Unit", *["mmol/l"] * N_FEATURES],
        [None, "Success %", *[0.98] * N_FEATURES],
        *(["x" * (k % 2), row[0], *row[2:]] for k, row in enumerate(ROWS)),
    ]
    flags = [["Sample id", *(f"Flag {j}" for j in range(40))], *([name, *[0, 1] * 20] for name in NAMES)]
    data = sv.read_table(path := workbook(Tags=flags, Main=results), "state", labels=SHEET)
    assert (list(data.X), data.unlabelled, data.reading.layout) == (GENES, None, "nightingale")
    np.testing.assert_array_equal(sv.read_new(path, stored(data.reading)).X, VALUES.T)


@pytest.mark.parametrize("first", ["Plate bar code", "Another maker's tray"])
def test_a_legend_beside_the_rows_that_describe_features(workbook, first):
    rows = [
        [first, "Sample bar code", "state", "Measurement time", *COMPOUNDS],
        [None, None, None, "Class", *["amines"] * N_FEATURES],
        ["Green:", None, None, "LOD (calc.) 1/1", *[0.1] * N_FEATURES],
        *(["77-1", 8800 + 7 * k, row[1], "noon", *row[2:]] for k, row in enumerate(ROWS)),
    ]
    data = sv.read_table(workbook(Conc=rows), "state")
    assert (list(data.X), data.y.tolist(), data.unlabelled) == (COMPOUNDS, CLASSES, None)


def test_a_workbook_may_hold_its_sample_sheet(workbook):
    about = [["PARENT_SAMPLE_NAME", "CLIENT_ID", "state"], *([row[0], 7, row[1]] for row in ROWS)]
    areas = [["PARENT_SAMPLE_NAME", *GENES], *([row[0], *row[2:]] for row in ROWS)]
    scaled = [areas[0], *([row[0], *(one / 9 for one in row[1:])] for row in areas[1:])]
    for sheets in [
        {"Scaled": scaled, "Meta": about, "Peak_Area_Data": areas},
        {"Meta": about, "Ours": areas},
    ]:
        data = sv.read_table(workbook(**sheets), "state")
        assert (data.X.to_numpy().tolist(), data.y.tolist()) == (VALUES.T.tolist(), CLASSES)
    assert answers(workbook(Meta=about, Ours=areas, Scaled=scaled)) == [
        {"sheet": "Ours"},
        {"sheet": "Scaled"},
    ]


def test_geo_and_cbioportal_files_are_sample_sheets(saved):
    counts = saved(
        text({"Hugo_Symbol": GENES, "Entrez_Gene_Id": VALUES[:, 0] + 5} | block("{}", NAMES, VALUES))
    )
    series = lines(
        ["!Series_title", "Invented"],
        ["!Sample_title", *NAMES],
        ["!Sample_characteristics_ch1", *(f"state: {one}" for one in CLASSES)],
        ["!series_matrix_table_begin"],
        ["ID_REF", *(f"GSM{k}" for k in range(9))],
        ["!series_matrix_table_end"],
    )
    clinical = lines(
        *[["#Sample", "State"]] * 2,
        ["#STRING", "STRING"],
        ["#1", "1"],
        ["SAMPLE_ID", "STATE"],
        *zip(NAMES, [*CLASSES[:-1], "[Not Available]"], strict=True),
    )
    assert sv.read_table(counts, "state", labels=saved(series)).y.tolist() == CLASSES
    data = sv.read_table(counts, "state", labels=saved(clinical))
    assert (data.y.tolist(), len(data.unlabelled)) == (CLASSES[:-1], 1)


def test_one_rank_of_nested_taxa_is_read(saved):
    taxa = ["k__B", "k__B|p__P", "k__B|p__P|g__G", *(f"k__B|p__P|g__G|s__S{k}" for k in range(11))]
    path = saved(text({"clade_name": taxa} | block("{}", NAMES, VALUES / 1000)))
    data = sv.read_table(path, "state", labels=SHEET)
    assert (list(data.X), "species" in " ".join(data.notes)) == (taxa[3:], True)
    assert list(sv.read_table(path, "state", labels=SHEET, taxon_level="genus").X) == taxa[2:3]


@pytest.mark.parametrize(
    ("start", "line", "end"),
    [
        (
            "<Header>\n</Header>\n<Code_Summary>\nCodeClass,Name,Accession,Count\n",
            "Endogenous,{},NM_1,{}\n",
            "Positive,POS_A,E,9\n</Code_Summary>\n",
        ),
        ("", "{}\t{}\n", "__no_feature\t99\n"),
        (
            "# gene-model: v36\ngene_id\tgene_name\tgene_type\tunstranded\ttpm_unstranded\n",
            "E{0}\t{0}\tcoding\t{1}\t0.5\n",
            "N_unmapped\t\t\t9\t\n",
        ),
    ],
    ids=["RCC", "HTSeq", "GDC"],
)
def test_a_folder_with_a_file_for_each_sample(tmp_path, start, line, end):
    for k, name in enumerate(NAMES):
        (path := tmp_path / class_of(name) / f"{name}.txt").parent.mkdir(exist_ok=True)
        rows = list(map(line.format, GENES, VALUES[:, k]))
        path.write_text(start + "".join(rows[:: -1 if k == 3 else 1]) + end)
    data = sv.Study(tmp_path, "state", labels=SHEET).data
    np.testing.assert_array_equal(data.X.set_axis(data.ids).loc[NAMES, GENES], VALUES.T)
    assert (data.X.shape[1], data.reading.values) == (N_FEATURES, "counts")
    assert sv.read_table(tmp_path).class_counts == data.class_counts
    np.testing.assert_array_equal(sv.read_new(path, data.reading).X[GENES], VALUES.T[-1:])


def test_a_row_of_text_is_a_question_whose_answer_works(saved):
    path = saved(lines(["Study 1"], [], HEADER, *ROWS, [], ["Second plate", "kind", *COMPOUNDS], ROWS[0]))
    first = answers(path)[1]
    assert first == {"cells": "A1:13"}
    np.testing.assert_array_equal(sv.read_table(path, "state", **first).X, VALUES.T)


def test_a_row_of_questions_is_no_respondent(saved):
    rows = np.random.default_rng(0).choice(["yes", "no"], (40, 5)).tolist()
    path = saved(lines(["state", *"abcd"], [f"Question {k}?" for k in range(5)], *rows))
    assert sv.read_table(path, "state", **answers(path)[1]).class_counts.keys() == {"yes", "no"}


def test_unknown_blocks_are_a_question(saved):
    path = saved(text({"name": GENES} | block("{}_num", NAMES, VALUES) | block("{}_frac", NAMES, VALUES / 9)))
    assert answers(path, labels=SHEET) == [{"block": "num"}, {"block": "frac"}]


def test_text_among_many_measurements_is_a_question_only_in_a_table_that_is_not_plain(saved):
    frame = pd.DataFrame(np.random.default_rng(0).random((9, 60))).add_prefix("m")
    frame = frame.assign(state=CLASSES, colour=[*"rgb"] * 3)
    assert "colour" in sv.read_table(saved(frame), "state").X
    amid = frame.iloc[:, np.r_[:30, 61, 30:61]]
    assert answers(saved("Results\n" + amid.to_csv(index=False)))[0] == {"drop": "colour"}


def test_text_at_the_margins_of_many_measurements_describes_the_samples(saved):
    measured = pd.DataFrame(np.random.default_rng(0).random((9, 60))).add_prefix("m")
    about = pd.DataFrame({"volume": [5, 7, 9] * 3, "scanner": [*"rgb"] * 3, "state": CLASSES})
    path = saved("Results\n" + about.join(measured).assign(colour=[*"xyy"] * 3).to_csv(index=False))
    assert list(sv.read_table(path, "state").X) == list(measured)
    assert list(sv.read_table(path, "state", keep="volume").X) == ["volume", *measured]


@pytest.mark.parametrize("is_workbook", [False, True])
def test_the_header_and_the_range_can_be_given(saved, workbook, is_workbook):
    rows = [
        [],
        [],
        ["note", *HEADER, "x"],
        ["", *HEADER[:2], *COMPOUNDS],
        *(["", *row, 1, 2] for row in ROWS),
        ["end"],
    ]
    path = workbook(Data=rows) if is_workbook else saved(lines(*rows, sep=","))
    for options, names in [({"cells": "B4:Q13"}, COMPOUNDS), ({"cells": "b5:q13", "header_row": 3}, GENES)]:
        data = sv.read_table(path, "state", **options)
        assert (list(data.X), data.X.to_numpy().tolist()) == (names, VALUES.T.tolist())
    for options, message in [
        ({"cells": "B4"}, "a range"),
        ({"cells": "A1:", "header_row": 2}, "Row 2 is empty"),
    ]:
        with pytest.raises(sv.SiftvoteError, match=message):
            sv.read_table(path, "state", **options)


def test_a_preview_gives_each_cell_its_role(saved):
    shown = preview(saved(lines(["Title"], [], HEADER, *ROWS)), 4, 4, target="state", drop="GEN0")
    assert (shown.rows, shown.columns, shown.cells[2]) == ([1, 2, 3, 4], [*"ABCD"], HEADER[:4])
    assert shown.roles == [["dropped"] * 4] * 2 + [["header"] * 4, ["id", "target", "dropped", "feature"]]
    shown = preview(saved(PROGRAMS["ms_dial"][0](NAMES, VALUES)), target="Class")
    assert [row[6] for row in shown.roles[:6]] == ["target", "dropped", "order", "dropped", "id", "feature"]
    assert [row[2] for row in shown.roles[4:6]] == ["header", "annotation"]


def test_a_preview_reaches_an_exports_measurements(shared):
    shown = preview(shared / "data/exports/maxquant_proteinGroups.txt.gz", 8, 3)
    assert [row[-1] for row in shown.roles] == ["id", *["dropped"] * 3, *["feature"] * 4]
    assert shown.names[4][-1] == shown.data.X.columns[0]


def test_a_preview_shows_the_cells_behind_a_question(workbook):
    shown = preview(workbook(One=[HEADER, *ROWS], Two=[HEADER, *ROWS]), target="state")
    assert (shown.data, shown.error.answers[1], shown.sheet) == (None, {"sheet": "Two"}, "One")
    assert (shown.cells[0], shown.roles[0][0], shown.roles[1][2]) == (HEADER, "header", "")


def test_one_figure_of_each_feature_is_read(saved):
    path = saved(
        lines(
            ["", "", *(cell for gene in GENES for cell in (gene, ""))],
            ["sample", "state", *["RT", "Area"] * N_FEATURES],
            *([*row[:2], *(cell for area in row[2:] for cell in (area / 7e3, area))] for row in ROWS),
        )
    )
    data = sv.read_table(path, "state")
    assert (data.X.to_numpy().tolist(), data.ids.tolist()) == (VALUES.T.tolist(), NAMES)


def test_an_mwtab_file_without_results_is_their_sample_sheet(saved):
    factors = (["SUBJECT_SAMPLE_FACTORS  ", "-", name, f"state:{class_of(name)} | x:1", ""] for name in NAMES)
    sheet = saved(lines(["#METABOLOMICS WORKBENCH"], ["VERSION", 1], *factors, ["#END"]))
    results = saved(text({"Mass_RT": GENES} | block("{}", NAMES, VALUES)))
    assert sv.read_table(results, "state", labels=sheet).y.tolist() == CLASSES


def test_a_second_axis_is_no_spectrum(saved):
    axis, spectra = np.linspace(900, 1800, 60), np.random.default_rng(0).random((9, 60))
    rows = ([name, class_of(name), *own] for name, own in zip(NAMES, spectra, strict=True))
    data = sv.read_table(saved(lines(["sample", "state", *axis], ["cm-1", "", *1e7 / axis], *rows)), "state")
    assert (len(data), data.unlabelled) == (9, None)


def test_a_matrix_lies_as_its_levels_show(saved):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(rng.normal(9, 2, (150, 1)), 0.3, (150, 8))).add_prefix("K")
    frame = frame.set_axis([f"m{k}" for k in range(150)])
    assert sv.read_table(saved(frame, index=True)).X.shape == (8, 150)
    assert sv.read_table(saved(frame, index=True), "K0", numeric_target=True).X.shape == (150, 7)
    assert (
        sv.read_table(saved(frame / frame.to_numpy()[:, :1] * np.arange(1, 9), index=True)).X.shape[0] == 150
    )


def test_a_header_with_a_blank_corner_stays_above_rows_of_words(saved):
    rows = ([name, class_of(name), f"town {k % 2}", 30 + k * k % 7] for k, name in enumerate(NAMES))
    assert sv.read_table(saved(lines(["", "state", "home", "age"], *rows)), "state").y.tolist() == CLASSES


@pytest.mark.parametrize(
    ("second", "layout"),
    [
        (["#q2:types", "categorical", "numeric", "categorical"], "qiime"),
        (["", "Response", "Response", "Response"], "surveymonkey"),
        (["Ann", "Response", 40, 1], "plain"),
    ],
)
def test_a_programs_second_row(saved, second, layout):
    rows = ([name, class_of(name), 30 + k * k % 7, k % 2] for k, name in enumerate(NAMES))
    data = sv.read_table(saved(lines(["name", "state", "age", "Well?"], second, *rows)), "state")
    assert (len(data), data.reading.layout) == (9 + (layout == "plain"), layout)


def test_the_annotations_may_have_their_own_row_of_headings(saved):
    rows = [["", "", "Sample", *NAMES], ["", "", "state", *CLASSES], ["compound", "pathway", ""] + [""] * 9]
    rows += [
        [name, "Lipid", f"HMDB{k}", *own] for k, (name, own) in enumerate(zip(COMPOUNDS, VALUES, strict=True))
    ]
    data = sv.read_table(saved(lines(*rows)), "state")
    assert (data.ids.tolist(), data.y.tolist(), list(data.X)) == (NAMES, CLASSES, COMPOUNDS)


def test_blocks_without_titles_are_a_question(saved):
    path = saved(
        lines(
            ["name", *NAMES, *NAMES],
            *([name, *own, *own + 1] for name, own in zip(GENES, VALUES, strict=True)),
        )
    )
    first = answers(path, labels=SHEET)[0]
    np.testing.assert_array_equal(sv.read_table(path, "state", labels=SHEET, **first).X, VALUES.T)


@pytest.mark.parametrize(
    "closing", [[["Red", "not counted", *[""] * N_FEATURES]], [["Settings:"], ["low", 2]]]
)
def test_a_legend_or_a_log_below_the_table_is_no_sample(saved, closing):
    data = sv.read_table(saved(lines(HEADER, *ROWS, [], *closing)), "state")
    assert (data.y.tolist(), data.unlabelled) == (CLASSES, None)


def test_lines_that_a_spreadsheet_put_in_quotes(saved):
    quoted = "".join(f'"{line}"\n' for line in lines(HEADER, *ROWS, sep=",").splitlines())
    np.testing.assert_array_equal(sv.read_table(saved(quoted), "state").X, VALUES.T)


def test_a_table_without_names_meets_its_sheet_row_by_row():
    spectra = pd.DataFrame(VALUES.T / 7, columns=GENES)
    assert sv.read_table(spectra, "state", labels=SHEET[["state"]]).y.tolist() == CLASSES
    for table in (spectra[:8], spectra.assign(tube=range(1001, 1010))):
        with pytest.raises(sv.SiftvoteError, match="tells its rows apart"):
            sv.read_table(table, "state", labels=SHEET[["state"]])


def test_a_sheet_may_list_the_annotations_and_number_its_runs(saved):
    about = {"": range(1, 15), "RT [min]": VALUES[:, 0] / 7, "Ion": "[M+H]+", "Name": COMPOUNDS}
    sheet = pd.DataFrame({"sample": [*about][1:] + NAMES, "state": [""] * 3 + CLASSES})
    path = saved(text(about | block("{}", NAMES, VALUES)))
    data = sv.read_table(path, "state", labels=sheet.assign(order=[None] * 3 + [*range(1, 10)]))
    assert (data.ids.tolist(), list(data.X), data.unlabelled) == (NAMES, COMPOUNDS, None)


def test_a_question_among_the_classes_is_asked_about_and_an_answer_among_numbers_is_not(saved):
    rows = [[state, k % 5, k % 3] for k, state in enumerate(["yes", "no", "Are you well?"] * 9)]
    assert answers(saved(lines(["state", "a", "b"], *rows)))[0] == {"exclude_classes": "Are you well?"}
    rows = [["ab"[k % 2], k % 5 or "Don't know", k % 7 or "Not asked"] for k in range(1, 60)]
    assert len(sv.read_table(saved(lines(["state", "a", "b"], *rows)), "state")) == 59
