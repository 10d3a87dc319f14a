"""Columns that keep a study's books, and measurements that only look like them."""

import numpy as np
import pandas as pd
import pytest

import siftvote as sv

N = 60


def features(frame, **options):
    return sv.read_table(frame, "label", **options).X.columns.tolist()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("lfdn", lambda rng: rng.choice(2 * N, N, replace=False) + 40),
        ("S.No", lambda rng: rng.choice(900, N, replace=False)),
        ("w_age", lambda rng: (raw := rng.gamma(4, size=N)) / raw.mean()),
        ("_merge", lambda rng: rng.choice([1, 3], N)),
        ("StartDate", lambda rng: pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(9, size=N), "D")),
    ],
)
def test_bookkeeping_is_no_feature_unless_kept(tidy, rng, name, make):
    tidy[name] = make(rng)
    assert features(tidy) == [*"xyz"]
    assert name in features(tidy, keep=name)


def test_measurements_with_such_names_or_without_ties_stay(tidy, rng):
    tidy["platelets"] = rng.choice(400_000, N, replace=False)
    tidy["weight"] = rng.normal(1.1, 0.1, N)
    tidy["PID"] = rng.integers(7, size=N)
    assert features(tidy) == [*"xyz", "platelets", "weight", "PID"]


@pytest.mark.parametrize("is_export", [False, True])
def test_a_gene_that_ends_in_id_is_a_feature(rng, saved, is_export):
    genes = [f"G{k}" for k in range(300)]
    genes[3 if is_export else 150] = "PPID"
    counts = pd.DataFrame(rng.integers(9000, size=(N, 300)), [f"S{k}" for k in range(N)], genes)
    sheet = pd.DataFrame({"sample": counts.index, "label": np.resize(["a", "b"], N)})
    frame = counts.rename_axis("sample").reset_index()
    if is_export:
        frame = counts.T.rename_axis("Gene").reset_index().assign(Description=[f"p {k}" for k in range(300)])
    assert "PPID" in features(saved(frame), labels=sheet)


@pytest.mark.parametrize("form", ["{}", "nm_{}", "{:.5e}cm-1"])
def test_only_clinical_columns_stay_beside_a_spectrum(rng, form):
    points = [form.format(point) for point in range(-30, 370, 2)]
    frame = pd.DataFrame(rng.normal(size=(N, 200)).cumsum(axis=1), columns=points)
    beside = pd.DataFrame(
        {"fat": rng.random(N), "age": rng.normal(50, 9, N), "label": np.resize(["a", "b"], N)}
    )
    frame = pd.concat([beside, frame], axis=1).assign(supplier=rng.choice(["north", "south"], N))
    assert features(frame) == ["age", *points]
    assert features(frame, keep="fat") == ["fat", "age", *points]
    assert len(features(frame, layout="plain")) == 203


def test_ticked_choices_are_categories(tidy, rng, saved):
    tidy["years"] = rng.choice(["2019", "2019,2020", "2019,2020,2021", "2020,2021,2022"], N)
    assert len(sv.read_table(saved(tidy), "label").X["years"].cat.categories) == 4


def test_out_of_range_cells_of_a_bead_assay_are_placed(saved):
    data = sv.read_table(saved("label,x\na,OOR <\nb,4\na,9.5\nb,OOR >\n"), "label")
    assert data.X["x"].tolist() == [2, 4, 9.5, 9.5]


def test_a_time_to_the_second_is_a_stamp_under_any_name(tidy, rng):
    tidy["Zeit"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(10**6, size=N), "s")
    tidy["born"] = pd.Timestamp("1980-03-01") + pd.to_timedelta(rng.integers(9000, size=N), "D")
    assert features(tidy) == [*"xyz", "born"]


def test_write_ins_and_flags_of_a_run_are_no_features(tidy, rng):
    rare = np.where(rng.random(N) < 0.2, "broken", None)
    extra = {
        "Q4_88_TEXT": rare,
        "notes_may": rare,
        "QC": np.arange(N) % 7 // 6,
        "Sample_Rep": np.arange(N) // 7,
    }
    assert features(tidy.assign(**extra)) == [*"xyz"]


@pytest.mark.parametrize("restate", [np.log, np.tanh, lambda y: 32 - 1.8 * y])
def test_a_numeric_target_on_another_scale_is_no_feature(tidy, rng, restate):
    tidy["label"] = rng.gamma(4, 0.2, N)
    tidy["other"] = restate(tidy.label).where(np.arange(N) % 20 > 0)
    assert features(tidy) == [*"xyz"]
    assert "other" in features(tidy, keep="other")


def test_a_fine_calibration_stays_with_a_warning(tidy, rng):
    tidy["label"] = rng.gamma(4, 0.2, N)
    data = sv.read_table(tidy.assign(area=tidy.label + rng.normal(0, 0.01, N)), "label")
    assert "area" in data.X
    assert "follows 'area' almost exactly" in " ".join(data.warnings)


def test_evenly_spaced_standards_keep_their_reading(tidy, rng):
    tidy["label"] = np.linspace(1, 10, N)
    assert "absorbance" in features(tidy.assign(absorbance=tidy.label / 10 + rng.normal(0, 0.002, N)))


def test_measurements_that_resemble_ids_or_weights_stay(tidy, rng):
    tidy["temperature"] = rng.choice(150, N, replace=False) + 200
    tidy["tablet_weight_g"], tidy["patient_index"] = rng.normal(1, 0.01, N), rng.random(N).round(1)
    assert features(tidy) == [*"xyz", "temperature", "tablet_weight_g", "patient_index"]


def test_a_few_values_show_a_target_in_another_unit_if_the_names_agree(rng):
    frame = pd.DataFrame(rng.normal(60, 5, (20, 3)), columns=["yield_bu", "yield_last_year", "rain"])
    data = sv.read_table(frame.assign(yield_kg=67.25 * frame["yield_bu"]), "yield_kg")
    assert list(data.X) == ["yield_last_year", "rain"]


@pytest.mark.parametrize(("n_classes", "n_kinds", "drop_first"), [(2, 4, False), (3, 3, False), (4, 4, True)])
def test_the_class_as_dummy_columns_is_no_feature(tidy, n_classes, n_kinds, drop_first):
    kind = np.arange(N) % n_kinds
    dummies = pd.get_dummies(kind, "is", drop_first=drop_first, dtype=int)
    frame = tidy.assign(label=np.array([*"abcd"])[kind % n_classes]).join(dummies)
    assert features(frame) == [*"xyz"]
    assert features(frame, keep="is_*") == [*"xyz", *dummies]


def test_rare_marks_of_one_class_stay_features(tidy):
    rows = np.arange(N)
    tidy["TP53"], tidy["KRAS"] = 1 * (rows % 10 == 0), 1 * (rows % 10 == 1)
    assert features(tidy) == [*"xyz", "TP53", "KRAS"]


def test_another_outcome_with_the_same_controls_is_no_feature_of_an_assay(rng):
    frame = pd.DataFrame(rng.normal(size=(N, 30))).add_prefix("lipid")
    label = np.resize(["Control", "mild", "severe"], N)
    frame = frame.assign(label=label, brain=np.where(label == "Control", label, rng.choice(["yes", "no"], N)))
    assert features(frame) == [f"lipid{k}" for k in range(30)]


def test_the_units_batches_and_dates_of_a_study_are_no_features(tidy, rng):
    days = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(20, size=N), "D")
    extra = {
        "Cage": rng.integers(1, 9, N),
        "PCRBatch": rng.integers(3, size=N),
        "Date of admission": np.where(np.arange(N) % 9, days.strftime("%Y-%m-%d"), "No"),
        "nest": rng.choice(["open", "cup", "dome", "hole"], N),
        "joined": days,
        "tank": rng.integers(40, 70, N),
    }
    assert features(tidy.assign(**extra)) == [*"xyz", "nest", "joined", "tank"]


def test_a_gene_called_tank_is_a_feature(rng):
    counts = pd.DataFrame(rng.integers(1, 900, (N, 80))).add_prefix("G").rename(columns={"G3": "TANK"})
    assert "TANK" in features(counts.assign(label=np.resize(["a", "b"], N)))


def test_a_survey_loses_what_tells_nothing_and_a_matrix_keeps_its_shape(tidy, tmp_path):
    tidy["consent"], tidy["branch"] = 1, np.where(np.arange(N) < 5, 2, np.nan)
    tidy.loc[:4, "label"] = None
    assert features(tidy.assign(project="pilot")) == [*"xyz", "consent", "branch"]
    tidy.to_stata(path := tmp_path / "survey.dta", write_index=False, variable_labels={"x": "How far?"})
    assert features(path) == [*"xyz"]


def test_slips_of_typing_ask_no_question(tidy, saved):
    tidy = tidy[[*"xyz"]].abs().round(2).astype(str).assign(label=["low", "high"] * 29 + ["-", "-"])
    tidy.loc[0, "x"], tidy.loc[1, "y"] = "15..4", "2,5"
    data = sv.read_table(path := saved(tidy), "label")
    assert (data.class_counts, data.X["x"].isna().sum()) == ({"high": 29, "low": 29}, 1)
    assert sv.read_table(path, "y").y[1] == 2.5
    assert len(sv.read_table(saved(tidy.replace({"low": "+", "high": "++"})), "label").class_counts) == 3


@pytest.mark.parametrize(
    ("name", "outcome"), [("% added", "numeric"), ("Age", "numeric"), ("code", "classes")]
)
def test_a_target_of_few_values_is_a_measurement_if_it_is_called_one(tidy, name, outcome):
    tidy[name] = np.resize([1, 2, 4, 8, 16, 20], N)
    assert sv.read_table(tidy, name).reading.outcome == outcome


def test_pairs_of_ticked_years_are_no_decimals(tidy, rng, saved):
    frame = tidy[["label"]].assign(years=rng.choice(["2019", "2019,2020", "2020,2022"], N))
    assert sv.read_table(saved(frame), "label").reading.style["decimal"] == "."
