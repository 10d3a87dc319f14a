"""Exports and their sample sheets: the join, the blocks, the annotations and long tables."""

import io

import numpy as np
import pandas as pd
import pytest
from programs import GENES, MASSES, N_FEATURES, PROGRAMS, block, class_of, lines, long, text

import siftvote as sv
from siftvote.io.layouts.matching import match_names

NAMES = ["S1", "S2", "S3", "S4", "S5", "S10", "S11", "S12", "S21"]
VALUES = np.random.default_rng(0).integers(1000, 90_000, (N_FEATURES, len(NAMES)))


def sheet_of(names, **others):
    """With a running number, and in another order than the export."""
    columns = {"No": range(1, len(names) + 1), "sample": names, "state": list(map(class_of, names))}
    return pd.DataFrame(columns | others)[::-1]


@pytest.fixture
def export(saved):
    return lambda program, names=NAMES: saved(PROGRAMS[program][0](names, VALUES[:, : len(names)]))


@pytest.mark.parametrize(
    ("names", "new_names"),
    [(NAMES, ["Yy-3"]), ([str(number) for number in range(1001, 1010)], ["2001", "2002", "2003"])],
    ids=["words", "numbers"],
)
@pytest.mark.parametrize("program", PROGRAMS)
def test_programs(export, stored, program, names, new_names):
    data = sv.read_table(export(program, names), "state", labels=sheet_of(names[:-1]))
    np.testing.assert_array_equal(data.X, VALUES[:, :-1].T)
    np.testing.assert_array_equal(data.unlabelled.X, VALUES[:, -1:].T)
    assert data.X.columns[0] == PROGRAMS[program][1]
    assert (data.ids.tolist(), data.y.tolist()) == (names[:-1], list(map(class_of, names[:-1])))
    assert (data.groups, data.warnings) == (None, [])
    new = sv.read_new(export(program, new_names), stored(data.reading))
    np.testing.assert_array_equal(new.X, VALUES[:, : len(new_names)].T)


@pytest.mark.parametrize(
    ("program", "target"),
    [
        ("ms_dial", "Class"),
        ("metabolon", "Group"),
        ("metabolomics_workbench", "State"),
        ("mwtab", "State"),
        ("gct_with_descriptions", "diagnosis"),
        ("geo", "disease state"),
        ("spectronaut_report", "R.Condition"),
    ],
)
def test_exports_that_hold_their_classes(export, program, target):
    data = sv.read_table(export(program), target)
    np.testing.assert_array_equal(data.X, VALUES.T)
    assert data.y.tolist() == list(map(class_of, NAMES))


@pytest.mark.parametrize("program", ["fragpipe", "feature_counts", "olink_long"])
def test_a_data_frame_is_read_as_its_file_is(export, program):
    frame = pd.read_csv(export(program), sep="[\t;]", comment="#", engine="python")
    np.testing.assert_array_equal(sv.read_table(frame, "state", labels=sheet_of(NAMES)).X, VALUES.T)


@pytest.mark.parametrize(
    ("names", "keys", "pairs"),
    [
        (["X10.K", "X11.K"], ["10-K", "11-K"], [(0, 0), (1, 1)]),
        (["a/S10.bam", "a/S2.bam", "a/S3.bam"], ["S1", "S2", "S3"], [(1, 1), (2, 2)]),
        (["K11", "K12"], ["raw/K12.mzML", "raw/K11.mzML"], [(0, 1), (1, 0)]),
        (["K11", "K12"], ["K12_S1_L001.fq", "K11_S2_L001.fq"], [(0, 1), (1, 0)]),
        (["S2_S1_L1", "S1_S2_L1"], ["S1", "S2"], [(0, 1), (1, 0)]),
        (["d1_P1_x", "d2_P1_2_x", "d3_P3_x"], ["P1", "P1_2", "P3"], [(0, 0), (1, 1), (2, 2)]),
        (["Area K01", "Area K10"], ["K10", "K1"], [(0, 1), (1, 0)]),
        (["K-001", "K10", "K11"], ["K1", "K 10", "K1-1"], [(0, 0), (1, 1)]),
        (["2301", "2302"], ["2302.0", "2301.0"], [(0, 1), (1, 0)]),
        (["S1", "S01"], ["S01", "S001"], [(1, 0)]),
        (["CD4+", "CD4-"], ["CD4-", "CD8+"], [(1, 0)]),
    ],
)
def test_names_match_one_to_one(names, keys, pairs):
    assert next(iter(match_names(names, keys).values())) == {names[i]: keys[k] for i, k in pairs}


def test_a_failed_join_shows_the_nearest_pair(export):
    with pytest.raises(sv.SiftvoteError, match=r"nearest pair is 'S12b' in the sheet and 'S12' in the data"):
        sv.read_table(
            export("fragpipe"), "state", labels=pd.DataFrame({"id": ["S12b", "T7"], "state": [*"ab"]})
        )
    with pytest.raises(sv.SiftvoteError, match="Only 1 of the sheet's samples"):
        sv.read_table(export("deseq"), "state", labels=sheet_of(["S1", *(f"T{k}" for k in range(8))]))


def test_a_block_is_named_chosen_and_remembered(export, saved):
    path, sheet = export("fragpipe"), sheet_of(NAMES)
    assert "block 'maxlfq intensity', and not" in " ".join(sv.read_table(path, "state", labels=sheet).notes)
    data = sv.read_table(path, "state", labels=sheet, block="Intensity")
    np.testing.assert_array_equal(data.X, 2 * VALUES.T)
    np.testing.assert_array_equal(sv.read_new(path, data.reading).X, 2 * VALUES.T)
    with pytest.raises(sv.SiftvoteError, match="trained on the block 'intensity'"):
        sv.read_new(saved(text({"Gene": GENES} | block("iBAQ {}", NAMES, VALUES))), data.reading)


def test_a_second_block_beside_plain_names_is_no_set_of_samples(saved):
    path = saved(text({"gene": GENES} | block("{}", NAMES, VALUES) | block("{}.scaled", NAMES, VALUES + 1)))
    data = sv.read_table(path, "state", labels=sheet_of(NAMES))
    assert data.unlabelled is None
    np.testing.assert_array_equal(sv.read_new(path, data.reading).X, VALUES.T)


def test_a_new_sample_need_not_share_the_training_prefix(saved):
    path = saved(text({"gene": GENES} | block("plate1_{}", NAMES, VALUES)))
    reading = sv.read_table(path, "state", labels=sheet_of(NAMES)).reading
    new = saved(text({"gene": GENES} | block("plate{n}_{}", NAMES[:3], VALUES[:, :3])))
    np.testing.assert_array_equal(sv.read_new(new, reading).X, VALUES[:, :3].T)


def test_decoys_and_contaminants_are_counted(saved):
    about = {"Protein IDs": ["CON__P1", *GENES[1:]], "Reverse": ["", "+", *[""] * (N_FEATURES - 2)]}
    data = sv.read_table(saved(text(about | block("{}", NAMES, VALUES))), "state", labels=sheet_of(NAMES))
    assert data.X.columns.tolist() == GENES[2:]
    assert any("Left out 2 features flagged" in note for note in data.notes)


def test_annotations_reach_the_output_tables(export):
    run = sv.Study(export("ms_dial"), "Class").fit("logistic", folds=2, permutations=0)
    for name, key in [("markers", "feature"), ("importance", "column")]:
        assert run.tables[name].set_index(key).loc["compound a", "Average Mz"] == 100.0123


def test_a_workbook_describes_its_features_on_another_sheet(study, tmp_path):
    peaks = pd.DataFrame({"Name": ["ratio", "mass", "cells", "site"], "Label": [*"rmcs"], "auc": range(4)})
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        study.to_excel(book, sheet_name="Data", index=False)
        peaks.to_excel(book, sheet_name="Peak", index=False)
    reading = sv.read_table(tmp_path / "study.xlsx", "class").reading
    table = reading.annotate(pd.DataFrame({"feature": ["mass", "mass"], "auc": 0.5}))
    assert (
        table.to_dict("records") == [{"feature": "mass", "auc": 0.5, "Label": "m", "auc (annotation)": 1}] * 2
    )


def test_absent_and_repeated_features_in_new_files(saved):
    def write(rows, genes=GENES):
        return saved(text(pd.DataFrame({"gene": genes} | block("{}", NAMES, VALUES)).iloc[rows]))

    reading = sv.read_table(write(slice(None)), "state", labels=sheet_of(NAMES)).reading
    with pytest.raises(sv.SiftvoteError, match="'GEN0'.*`absent_as_zero"):
        sv.read_new(write(slice(1, None)), reading)
    assert sv.read_new(write(slice(1, None)), reading, absent_as_zero=True).X["GEN0"].eq(0).all()
    twice = ["GEN1", *GENES[1:]]
    reading = sv.read_table(write(slice(None), twice), "state", labels=sheet_of(NAMES)).reading
    with pytest.raises(sv.SiftvoteError, match="share a name"):
        sv.read_new(write(slice(None, None, -1), twice), reading)


def test_a_long_table_with_other_headings_and_repeats():
    table = long(
        NAMES, VALUES, {"tube": NAMES, "state": list(map(class_of, NAMES))}, {"what": GENES}, "level"
    )
    rerun = table[table["tube"] == "S1"].assign(level=7)
    data = sv.read_table(pd.concat([table, rerun]), "state", long="tube,what,level")
    np.testing.assert_array_equal(data.X, [*VALUES.T, [7] * N_FEATURES])
    assert data.groups[0] == data.groups[-1]
    with pytest.raises(sv.SiftvoteError, match="several values for 'S1' and 'GEN0'"):
        sv.read_table(pd.concat([table, rerun[:1]]), "state", long="tube,what,level")


def test_an_export_without_classes_says_what_helps(export):
    with pytest.raises(sv.SiftvoteError, match="samples are in columns.*`labels`"):
        sv.read_table(export("fragpipe"), "state")
    with pytest.raises(sv.SiftvoteError, match="holds no classes"):
        sv.read_table(export("fragpipe"), "Gene")


ANSWERS = "".join(
    f"2025-03-{k + 1:02},R_{k}x,{60 + 7 * k},{'ab'[k % 2]},{20 + k * k % 17}\n" for k in range(12)
)


@pytest.mark.parametrize(
    ("header", "target", "feature"),
    [
        (
            "StartDate,ResponseId,Duration (in seconds),Q1,Q2\n"
            "Start Date,Response ID,Duration (in seconds),Would you return?,How old are you?\n"
            + ",".join(['"{""ImportId"":""x""}"'] * 5),
            "Q1",
            "Q2",
        ),
        (
            "Start Date,Respondent ID,Collector ID,Return?,About you\n,,,Response,Age",
            "Return?",
            "About you - Age",
        ),
        (
            "day,who,seconds,kind,age\ntime,string,continuous,discrete,continuous\nmeta,meta,ignore,class,",
            None,
            "age",
        ),
    ],
    ids=["Qualtrics", "SurveyMonkey", "Orange"],
)
def test_rows_below_the_header_are_no_respondents(saved, header, target, feature):
    data = sv.read_table(saved(f"{header}\n{ANSWERS}"), target)
    assert data.class_counts == {"a": 6, "b": 6}
    assert data.X.to_dict("list") == {feature: pd.read_csv(io.StringIO(ANSWERS), header=None)[4].tolist()}


@pytest.mark.parametrize(
    ("name", "sheet", "target", "shape", "n_subjects"),
    [
        ("HMP2_taxonomy.tsv", "HMP2_metadata.tsv", "diagnosis", (1595, 87), 130),
        ("mzmine_FeatureMatrix.csv", "mzmine_MetaData.txt", "Sample", (13, 3726), 0),
        ("maxquant_proteinGroups.txt.gz", None, None, (10, 773), 0),
        ("fragpipe_combined_proteins.tsv", "fragpipe_metadata.xlsx", "grouping1", (20, 10), 0),
        ("progenesis_peak_table.csv", "progenesis_metadata.csv", "Biological_Group", (24, 1334), 0),
        ("metaboscape_peaktable.csv", "metaboscape_metadata.csv", "Biological_Group", (13, 1000), 0),
        ("MTBLS1_maf.tsv", "MTBLS1_samples.txt", "Factor Value[Metabolic syndrome]", (132, 218), 0),
    ],
)
def test_published_exports(shared, name, sheet, target, shape, n_subjects):
    folder = shared / "data" / "exports"
    data = sv.read_table(folder / name, target, labels=sheet and folder / sheet)
    assert (data.X.shape, len(data.columns_by_kind["numeric"])) == (shape, shape[1])
    assert len(set(() if data.groups is None else data.groups)) == n_subjects
    pd.testing.assert_frame_equal(sv.read_new(folder / name, data.reading).X, data.X)


def test_names_that_span_several_figures(saved):
    rows = [[gene, *np.column_stack([own / 9, own]).ravel()] for gene, own in zip(GENES, VALUES, strict=True)]
    path = saved(
        lines(["", *(cell for name in NAMES for cell in (name, ""))], ["Gene", *["RT", "Area"] * 9], *rows)
    )
    data = sv.read_table(path, "state", labels=sheet_of(NAMES))
    np.testing.assert_array_equal(data.X, VALUES.T)
    np.testing.assert_array_equal(sv.read_new(path, data.reading).X, VALUES.T)


def test_a_block_whose_affix_holds_another_is_apart(saved):
    blocks = block("Intensity {}", NAMES, VALUES) | block("Intensity L {}", NAMES, VALUES // 2)
    data = sv.read_table(path := saved(text({"Gene": GENES} | blocks)), "state", labels=sheet_of(NAMES))
    assert data.unlabelled is None
    np.testing.assert_array_equal(sv.read_new(path, data.reading).X, VALUES.T)


def test_units_and_totals_are_no_features_and_headings_alone_no_table(saved):
    header, body = text({"row ID": range(N_FEATURES), "row m/z": MASSES} | block("{}", NAMES, VALUES)).split(
        "\n", 1
    )
    units, totals = lines(["", "Da", *[""] * 9]), lines(["Total", "", *VALUES.sum(axis=0)])
    data = sv.read_table(saved(f"{header}\n{units}{body}{totals}"), "state", labels=sheet_of(NAMES))
    np.testing.assert_array_equal(data.X, VALUES.T)
    with pytest.raises(sv.SiftvoteError, match="no rows"):
        sv.read_table(saved(header), "state", labels=sheet_of(NAMES))


def test_a_long_table_is_told_by_its_shape():
    table = long(NAMES, VALUES, {"tube": NAMES}, {"what": GENES}, "level")
    np.testing.assert_array_equal(sv.read_table(table, "state", labels=sheet_of(NAMES)).X, VALUES.T)


@pytest.mark.parametrize("names", [NAMES, [str(2301 + k) for k in range(9)]], ids=["words", "numbers"])
@pytest.mark.parametrize("share", [1, 0.7])
def test_a_long_table_with_several_figures(names, share):
    table = long(names, VALUES, {"tube": names}, {"what": GENES}, "level").assign(noise=VALUES.ravel() / 7)
    table, sheet = table.sample(frac=share, random_state=0), sheet_of(names)
    with pytest.raises(sv.SiftvoteError, match="long='tube,what,level'"):
        sv.read_table(table, "state", labels=sheet)
    with pytest.raises(sv.SiftvoteError, match="long='tube,what,level'"):
        sv.read_table(table.assign(state=table["tube"].map(class_of)), "state")
    assert len(sv.read_table(table, "state", labels=sheet, samples_in="rows").X) == len(table)
    data = sv.read_table(table.rename(columns={"level": "Area"}), "state", labels=sheet)
    wide = table.pivot(index="tube", columns="what", values="level")
    np.testing.assert_array_equal(data.X, wide.loc[data.ids, data.X.columns])


@pytest.mark.parametrize(
    ("heading", "cell"), [("visit", "x{}"), ("when", "V{}"), ("when", "week {}"), ("when", "2024-03-{:02}")]
)
def test_repeated_measures_are_not_a_long_table(heading, cell):
    visits = {heading: [cell.format(k + 1) for k in range(N_FEATURES)]}
    table = long(NAMES, VALUES, {"who": NAMES}, visits, "area").assign(mass=VALUES.ravel() / 7)
    assert len(sv.read_table(table, "state", labels=sheet_of(NAMES)).X) == len(table)


def test_samples_numbers_beat_the_sheets_running_number():
    names = [str(k) for k in range(8, 0, -1)]
    table = pd.DataFrame(VALUES.T[:8], columns=GENES).assign(tube=names)
    data = sv.read_table(table, "state", labels=sheet_of(names))
    assert data.y.tolist() == list(map(class_of, names))


def test_classes_in_merged_cells_are_refused(export):
    sheet = pd.DataFrame({"sample": NAMES, "state": ["ill", "", "", "", "well", "", "", "", ""]})
    with pytest.raises(sv.SiftvoteError, match="merged cells"):
        sv.read_table(export("deseq"), "state", labels=sheet)


def test_columns_that_the_sheet_has_too_are_not_features():
    table = pd.DataFrame(VALUES.T, columns=GENES).assign(sample=NAMES, days=[3, 9, 4] * 3)
    sheet = sheet_of(NAMES, days=table["days"].tolist())
    assert list(sv.read_table(table, "state", labels=sheet).X) == GENES
    assert list(sv.read_table(table, "state", labels=sheet, keep="days").X) == [*GENES, "days"]


@pytest.mark.parametrize(
    "own",
    [
        ["Date submitted", "Last page", "Seed", "Total time", "Group time: Health"],
        ["redcap_repeat_instance", "health_timestamp", "health_complete"],
    ],
)
def test_a_survey_tools_own_columns_are_not_features(own):
    table = pd.DataFrame(VALUES.T, columns=[*own, *GENES[len(own) :]]).assign(
        state=list(map(class_of, NAMES))
    )
    assert list(sv.read_table(table, "state").X) == GENES[len(own) :]


def test_a_survey_with_one_question_of_many_parts(saved, stored):
    path = saved(
        lines(
            ["Respondent ID", "Collector ID", "IP Address", "state", "Rate", *[""] * (N_FEATURES - 1)],
            ["", "", "", "Response", *GENES],
            *([900 + k, 7, "", class_of(name), *VALUES[:, k]] for k, name in enumerate(NAMES)),
        )
    )
    data = sv.read_table(path, "state")
    assert list(data.X) == [f"Rate - {part}" for part in GENES]
    np.testing.assert_array_equal(sv.read_new(path, stored(data.reading)).X, VALUES.T)


def test_a_sheet_that_lists_channels_by_number(saved):
    channels, table = [str(k + 1) for k in range(len(NAMES))], {"Gene names": GENES}
    for figure, values in [("corrected ", VALUES), ("", VALUES * 2), ("count ", VALUES % 5)]:
        table |= block(f"Reporter intensity {figure}{{}}", channels, values)
    data = sv.read_table(saved(text(table)), "state", labels=sheet_of(channels).drop(columns="No"))
    np.testing.assert_array_equal(data.X, VALUES.T)


def test_a_programs_remark_is_no_block(export, saved):
    reading = sv.read_table(path := export("feature_counts"), "state", labels=sheet_of(NAMES)).reading
    new = saved(path.read_text().replace("genes.gtf", "other.gtf"))
    np.testing.assert_array_equal(sv.read_new(new, reading).X, VALUES.T)


def test_a_column_of_all_samples_is_none_and_a_dash_is_no_name(saved):
    genes, values = [f"GEN{k}" for k in range(70)], np.tile(VALUES, (5, 1))
    about = {"Symbol (NCBI)": ["-", "-", *genes[2:]], "Accession": [f"P{k}" for k in range(70)]}
    path = saved(text(about | dict(zip(NAMES, values.T, strict=True)) | {"All": values.mean(axis=1)}))
    data = sv.read_table(path, "state", labels=sheet_of(NAMES))
    assert (data.unlabelled, list(data.X)) == (None, ["P0", "P1", *genes[2:]])


@pytest.mark.parametrize("is_sheet_longer", [False, True])
def test_a_few_barcodes_with_another_ending_are_matched_too(is_sheet_longer):
    patients = [f"AB-OR-K{number}" for number in range(30)]
    barcodes = [f"{name}-01A-{31 if row < 2 else 11}R-07" for row, name in enumerate(patients)]
    names, keys = (patients, barcodes) if is_sheet_longer else (barcodes, patients)
    assert list(match_names(names, keys).values()) == [dict(zip(names, keys, strict=True))]


def test_an_annotation_that_has_a_samples_name_in_it_is_no_sample():
    keys = [f"K{number}" for number in range(30)]
    found = match_names([*(f"{key} Peak area" for key in keys), "Pool RSD"], [*keys, "Pool"])
    assert [list(pairs.values()) for pairs in found.values()] == [keys]
