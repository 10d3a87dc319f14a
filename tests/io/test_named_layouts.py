"""What a named layout takes from an invented export: its samples, its features and nothing else."""

import numpy as np
import pandas as pd
import pytest
from programs import GENES, N_FEATURES, TIMES, block, class_of, lines, text

import siftvote as sv

NAMES = [f"TCGA-AB-12{k}0-0{k}" for k in (1, 2, 3, 4, 5, 6, 7, 8)]
SHEET = pd.DataFrame({"sample": NAMES, "state": map(class_of, NAMES)})
VALUES = np.random.default_rng(0).integers(1000, 90_000, (N_FEATURES, len(NAMES)))
TEXTURES = [f"original_glcm_{gene}" for gene in GENES]
TAXA = [f"d__Bacteria;g__{gene}" for gene in GENES]
SHAPES = [f"Cells_AreaShape_{gene}" for gene in GENES]


def upright(id, own, below=(), features=GENES, closing=()):
    """The program's own columns hold numbers, which would be features if the layout did not know them."""
    numbers = np.random.default_rng(1).random((len(NAMES), len(own) + len(closing))).round(3)
    rows = (
        [name, *extra[: len(own)], *values, *extra[len(own) :]]
        for name, extra, values in zip(NAMES, numbers, VALUES.T, strict=True)
    )
    header = [id, *own, *features, *closing]
    return lines(header, *(row + row[-1:] * (len(header) - len(row)) for row in below), *rows)


def turned(about, heading="{}", *dropped):
    """A row to be dropped has its first cells, and then a value for each sample."""
    return text(about | block(heading, NAMES, VALUES)) + lines(*([*row, *VALUES[0] + 1] for row in dropped))


def labelled(corner):
    return lines([corner, *NAMES], ["Label", *SHEET["state"]], *zip(GENES, *VALUES.T, strict=True))


EXPORTS = {
    "xena": turned({"peptide_target": GENES}),
    "xena counts": turned({"Ensembl_ID": GENES}, "{}", ["__no_feature"]),
    "metaboanalyst": labelled("Sample"),
    "metaboanalyst download": labelled(""),
    "scaffold": turned(
        {"#": range(1, 15), "Accession Number": GENES, "Molecular Weight": TIMES}
        | {"Protein Grouping Ambiguity": ""}
    )
    + "END OF FILE\n",
    "perseus": turned({"T: Gene names": GENES, "N: Score": TIMES, "C: Reverse": ""}, "{}", ["R", 1, "+"]),
    "maxquant": turned(
        {"Protein IDs": GENES, "PEP": TIMES, "Reverse": ""}, "LFQ intensity {}", ["R", 1, "+"]
    ),
    "metabolights": turned({"database_identifier": "", "metabolite_identification": GENES, "reliability": 2}),
    "progenesis": turned({"Compound": GENES, "m/z": TIMES * 90, "Retention time (min)": TIMES, "Charge": 1}),
    "mzmine": turned({"name": GENES, "row m/z": TIMES * 90}, "{}.mzML Peak area"),
    "biocrates": upright("Sample Identification", ["Plate Bar Code", "Well Position"]),
    "qiime bar plot": upright("index", [], features=TAXA, closing=["pH"]),
    "redcap": upright("record_id", [], closing=["visit_complete"]),
    "redcap events": upright("study_id", ["redcap_repeat_instance"]),
    "qualtrics": upright("ResponseId", ["Progress"], [["Response ID", "How much?"], ['{"ImportId":"x"}']]),
    "qualtrics legacy": upright("V1", ["V9", "V10"], [["ResponseID", "EndDate", "Finished", "How much?"]]),
    "surveymonkey": upright("Respondent ID", ["Collector ID", "Start Date"], [["", "", "", "Response"]]),
    "surveymonkey codes": upright(
        "respondent_id", ["collector_id", "date_created", "custom_1"], [[""] * 4 + ["Open-Ended Response"]]
    ),
    "limesurvey": upright("Response ID", ["Date submitted", "Last page", "Seed"], closing=["Total time"]),
    "limesurvey codes": upright("id", ["submitdate", "lastpage"], closing=["interviewtime", "GEN0Time"]),
    "limesurvey both": upright("id. Response ID", ["submitdate. Date submitted", "lastpage. Last page"]),
    "microsoft-forms": upright("ID", ["Start time", "Completion time"], closing=["Feedback - GEN13"]),
    "kobo": upright("_uuid", ["start", "end", "deviceid"], closing=["_submission_time", "_index"]),
    "wenjuanxing": upright("序号", ["提交答卷时间", "所用时间", "来源"]),
    "sosci": upright("CASE", ["QUESTNNR", "STARTED"], closing=["TIME001", "TIME_SUM", "DEG_TIME"]),
    "nanostring": turned(
        {"Code Class": "Endogenous", "Name": GENES, "Accession": "NM_1"}, "{}", ["Negative", "N", "E"]
    ),
    "luminex": lines(["Program", "xPONENT"], ["Build", 4], [], ["DataType:", "Median"], sep=",")
    + upright("Sample", ["Location"], closing=["Total Events"]).replace("\t", ",")
    + lines([], ["DataType:", "Count"], ["Location", "Sample"], [1, NAMES[0]], sep=","),
    "cellprofiler": upright("Metadata_Well", ["ImageNumber", "Metadata_Dose"], features=SHAPES),
    "pyradiomics": upright("Image", ["Label", "diagnostics_Image-original_Mean"], features=TEXTURES),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_samples_features_and_dropped_rows(saved, stored, name):
    data = sv.read_table(path := saved(EXPORTS[name]), "state", labels=SHEET)
    assert (data.reading.layout, data.ids.tolist(), data.unlabelled) == (name.split()[0], NAMES, None)
    assert list(data.X) == {"pyradiomics": TEXTURES, "cellprofiler": SHAPES, "qiime bar plot": TAXA}.get(
        name, GENES
    )
    np.testing.assert_array_equal(data.X, VALUES.T)
    np.testing.assert_array_equal(sv.read_new(path, stored(data.reading)).X, VALUES.T)


def test_a_blank_corner_above_labels_needs_no_target_and_a_title_is_none(saved):
    assert sv.read_table(saved(labelled(""))).ids.tolist() == NAMES
    rows = zip(SHEET["state"], *VALUES, strict=True)
    path = saved(lines(["", "Results", *[""] * 13], ["Label", *GENES], *rows))
    np.testing.assert_array_equal(sv.read_table(path, "Label").X, VALUES.T)


def test_diagnostics_down_the_first_column_are_no_header(saved):
    rows = [["name", *NAMES], ["diagnostics_Image_Mean", *VALUES[0]], *zip(TEXTURES, *VALUES.T, strict=True)]
    assert sv.read_table(saved(lines(*rows)), "state", labels=SHEET).ids.tolist() == NAMES


def test_a_survey_of_grids_alone_has_its_parts_named(saved):
    header = ["Respondent ID", "Collector ID", "Rate", "", "Rank", ""]
    rows = ([name, 7, *own[:4]] for name, own in zip(NAMES, VALUES.T, strict=True))
    data = sv.read_table(saved(lines(header, ["", "", "tea", "milk", "tea", "milk"], *rows)))
    assert (list(data.X), len(data)) == (["Rate - tea", "Rate - milk", "Rank - tea", "Rank - milk"], 8)


@pytest.mark.parametrize(
    ("line", "end"),
    [
        ("{}\t\t1\t{}\n", "__no_feature\t\t\t9\n"),
        ("{}\t{}.0\r\n", "__no_feature\t9\r\n"),
        ("{}\t{}\n", "no_feature\t9\nambiguous\t2\n"),
        ('"{}",{:e}\n', '"__no_feature",1e+05\n'),
    ],
    ids=["attributes", "fractions", "old totals", "saved by R"],
)
def test_the_forms_of_htseq(tmp_path, line, end):
    for name, counts in zip(NAMES, VALUES.T, strict=True):
        (tmp_path / f"{name}.txt").write_text("".join(map(line.format, GENES, counts)) + end, newline="")
    data = sv.read_table(tmp_path, "state", labels=SHEET)
    assert (list(data.X), data.X.to_numpy().tolist()) == (GENES, VALUES.T.tolist())


@pytest.mark.parametrize("limits", [[], [["", "", "Class", *["lipids"] * N_FEATURES]]])
def test_only_the_first_of_a_kits_stacked_tables_is_read(saved, limits):
    def table(title, factor, *head):
        wells = ([7, name, 10, *factor * own] for name, own in zip(NAMES, VALUES.T, strict=True))
        return lines([f"#MetIDQ-7 {title}", *[""] * (N_FEATURES + 2)], *head, *wells)

    header = ["Plate Bar Code", "Sample Identification", "Sample Volume", *GENES]
    path = saved(table("Concentration", 1, header, *limits) + table("Area", 9) + table("Width", 2))
    np.testing.assert_array_equal(sv.read_table(path, "state", labels=SHEET).X, VALUES.T)
