"""Columns that keep a study's books, and measurements that only look like them."""

import numpy as np
import pandas as pd
import pytest

import siftvote as sv

N = 60


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def tidy(rng):
    return pd.DataFrame(rng.normal(size=(N, 3)), columns=[*"xyz"]).assign(label=np.resize(["a", "b"], N))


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


def test_the_coarsest_of_two_identifiers_names_the_subjects(rng):
    frame = pd.DataFrame(rng.normal(size=(180, 3)), columns=[*"xyz"])
    mouse = np.arange(180) // 6
    frame = frame.assign(sample=np.arange(180) // 3 + 1, ind=[f"m{k}" for k in mouse], label=mouse % 2)
    assert len(set(sv.read_table(frame, "label").groups)) == 30


def test_ids_that_are_mostly_digits_are_subjects_and_no_quantity(rng):
    people = [f"{k * 7919:010}" if k % 3 else f"333K{k}Q00" for k in range(1, 151)]
    frame = pd.DataFrame(
        {"x": rng.normal(size=200), "pid": people + people[:50], "label": rng.choice(2, 200)}
    )
    data = sv.read_table(frame, "label")
    assert data.X.columns.tolist() == ["x"] and len(set(data.groups)) == 150


def test_ticked_choices_are_categories(tidy, rng, saved):
    tidy["years"] = rng.choice(["2019", "2019,2020", "2019,2020,2021", "2020,2021,2022"], N)
    assert len(sv.read_table(saved(tidy), "label").X["years"].cat.categories) == 4


def test_out_of_range_cells_of_a_bead_assay_are_placed(saved):
    data = sv.read_table(saved("label,x\na,OOR <\nb,4\na,9.5\nb,OOR >\n"), "label")
    assert data.X["x"].tolist() == [2, 4, 9.5, 9.5]


def test_a_short_line_among_padded_titles_is_no_broken_row(saved):
    text = "Name:,fuels,,\nLabel,\nlabel,x,y,z\n" + "a,1,2,3\nb,2,1,4.5\n" * 4
    assert features(saved(text)) == [*"xyz"]


def test_a_time_to_the_second_is_a_stamp_under_any_name(tidy, rng):
    tidy["Zeit"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(10**6, size=N), "s")
    tidy["born"] = pd.Timestamp("1980-03-01") + pd.to_timedelta(rng.integers(9000, size=N), "D")
    assert features(tidy) == [*"xyz", "born"]


def test_a_mouse_may_be_numbered_within_its_cage(tidy):
    mice = np.repeat([f"{cage}.{mouse}" for cage in range(1, 6) for mouse in range(1, 5)], 3)
    data = sv.read_table(tidy.assign(MouseID=mice), "label")
    assert data.X.columns.tolist() == [*"xyz"]
    assert len(set(data.groups)) == 20


@pytest.mark.parametrize("spread", [0, 1.5])
def test_tanks_that_each_class_numbers_from_one_are_held_out_if_alike(rng, spread):
    tank = np.repeat(np.arange(12), 15)
    values = rng.normal(size=(180, 12)) + spread * rng.normal(size=(12, 12))[tank]
    frame = (
        pd.DataFrame(values)
        .add_prefix("m")
        .assign(replicate=tank % 4 + 1, label=np.array([*"abc"])[tank // 4])
    )
    groups = sv.read_table(frame, "label").groups
    assert groups is None if not spread else (pd.factorize(groups)[0] == tank).all()


@pytest.mark.parametrize("endings", [("_a", "_b"), (" rep1", " rep2", " rep3"), ("_pre", "_post")])
@pytest.mark.parametrize("is_export", [False, True])
def test_a_sheet_of_subjects_serves_their_replicates(rng, saved, endings, is_export):
    def measured(subjects, shifts):
        names = [subject + ending for subject in subjects for ending in endings]
        values = rng.normal(size=(len(names), 60)) + np.repeat(shifts, len(endings))[:, None] * (
            np.arange(60) % 2
        )
        frame = pd.DataFrame(values, pd.Index(names, name="sample")).add_prefix("m")
        return saved(frame.T.rename_axis("peak") if is_export else frame, index=True)

    sheet = pd.DataFrame({"code": [f"P{k}" for k in range(1, 15)], "label": ["a", "b"] * 7})
    data = sv.read_table(measured(sheet.code, [0, 3] * 7), "label", labels=saved(sheet[::-1]))
    assert data.y.tolist() == np.repeat(sheet.label, len(endings)).tolist()
    assert data.groups.tolist() == np.repeat(sheet.code, len(endings)).tolist()
    new = sv.read_new(measured(["P20", "P21"], [0, 3]), data.reading)
    assert new.X.shape == (2 * len(endings), 60)


@pytest.mark.parametrize("is_factorial", [False, True])
def test_a_replicate_number_that_starts_again_shows_specimens_but_no_cells_of_a_design(rng, is_factorial):
    specimen = np.repeat(np.arange(16), 4)
    source = specimen % 8 if is_factorial else specimen
    frame = pd.DataFrame(rng.normal(size=(64, 30)) + 2 * rng.normal(size=(16, 30))[source]).add_prefix("m")
    frame = frame.assign(replicate=np.tile([1, 2, 3, 4], 16), label=np.repeat(["a", "b"], 32))
    groups = sv.read_table(frame.assign(day=source) if is_factorial else frame, "label").groups
    assert groups is None if is_factorial else (pd.factorize(groups)[0] == specimen).all()


def test_write_ins_and_flags_of_a_run_are_no_features(tidy, rng):
    rare = np.where(rng.random(N) < 0.2, "broken", None)
    extra = {
        "Q4_88_TEXT": rare,
        "notes_may": rare,
        "QC": np.arange(N) % 7 // 6,
        "Sample_Rep": np.arange(N) // 7,
    }
    assert features(tidy.assign(**extra)) == [*"xyz"]


def test_a_sheets_repeating_id_names_subjects_whose_organs_are_not_alike(rng, saved):
    files = [f"run{k}" for k in rng.permutation(48)]
    sheet = pd.DataFrame(
        {"file": files, "id": np.repeat(range(101, 113), 4), "label": np.repeat([*"ab"], 24)}
    )
    table = pd.DataFrame(rng.normal(size=(48, 30))).add_prefix("m").assign(file=files)
    assert len(set(sv.read_table(saved(table), "label", labels=saved(sheet)).groups)) == 12


def stacked(rng, last_row):
    rows = [
        ["", "", "Label", *(f"tube {k}" for k in range(24))],
        ["", "", "Diet", *["fed", "starved"] * 12],
        last_row,
        *([f"lipid {k}", "[M+H]+", 700.5 + k, *rng.integers(999, 99999, 24)] for k in range(80)),
    ]
    return "\n".join(",".join(map(str, row)) for row in rows)


@pytest.mark.parametrize("word", ["Peak Height", "Area", ""])
def test_one_word_above_every_sample_is_no_name(rng, saved, word):
    data = sv.read_table(saved(stacked(rng, ["Name", "Adduct", "m/z", *[word] * 24])), "Diet")
    assert data.X.shape == (24, 80)
    assert (data.ids[1], data.y[1]) == ("tube 1", "starved")


def test_headings_that_mostly_repeat_are_asked_about(rng, saved):
    frame = pd.DataFrame(rng.normal(size=(80, 26)), columns=["", "Diet", *["fed", "starved"] * 12])
    with pytest.raises(sv.SiftvoteError, match="Most headings repeat"):
        sv.read_table(saved(frame), "Diet")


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


def test_a_sheet_may_be_one_column_beside_row_names(tidy, saved):
    tidy.index = [f"S{k}" for k in range(N)]
    data = sv.read_table(
        saved(tidy[[*"xyz"]].T, index=True), "label", labels=saved(tidy[["label"]], index=True)
    )
    assert data.y.tolist() == tidy.label.tolist()


@pytest.mark.parametrize(("corner", "n_features"), [("File Name", 20), ("Tube", 22)])
def test_rows_without_annotations_describe_the_samples(rng, saved, corner, n_features):
    lanes = [f"lane{k}.RCC" for k in range(12)]
    probes = [("Endogenous", f"G{k}") for k in range(20)] + [("Positive", "POS_A"), ("Negative", "NEG_A")]
    rows = [
        [corner, "", "", *lanes],
        ["Comments", "", "", *[""] * 12],
        ["Owner", "", "", *["lab"] * 12],
        ["FOV Counted", "", "", *rng.integers(270, 281, 12)],
        *([kind, name, f"NM_{name}", *rng.integers(5, 900, 12)] for kind, name in probes),
    ]
    sheet = saved(pd.DataFrame({"file": lanes, "label": ["a", "b"] * 6}))
    found = features(saved("\n".join(",".join(map(str, row)) for row in rows)), labels=sheet)
    assert found == [name for _, name in probes[:n_features]]


def test_a_target_without_a_name_is_offered(tidy, saved):
    with pytest.raises(sv.SiftvoteError, match="which has 'a', 'b', set `target='column 4'`"):
        sv.read_table(saved(tidy.rename(columns={"label": ""})), "class")


def test_two_sites_of_each_class_are_no_subjects(rng):
    cell = np.repeat(np.arange(8), 12)
    frame = pd.DataFrame(rng.normal(size=(96, 30)) + rng.normal(size=(8, 30))[cell]).add_prefix("m")
    ids = [f"{'RSTU'[k // 2]}{'GL'[k % 2]}{row}" for row, k in enumerate(cell)]
    frame = frame.assign(sample=ids, site=np.array([*"GL"])[cell % 2], label=np.array([*"abcd"])[cell // 2])
    assert sv.read_table(frame, "label").groups is None


def test_the_title_of_a_section_is_no_class(tidy, saved):
    header, *lines = tidy[["label", *"xyz"]].to_csv(index=False).splitlines()
    text = "\n".join([header, "Mild,,,", *lines[:30], "Severe,,,", *lines[30:]])
    assert sv.read_table(saved(text), "label").class_counts == {"a": 30, "b": 30}


@pytest.mark.parametrize(("top", "corner"), [("CLIENT IDENTIFIER", "Group Units"), ("Tube", "Unit")])
def test_headings_lie_in_the_row_that_fills_the_corner(rng, saved, top, corner):
    rows = [
        ["", "", top, *(f"MK{k}" for k in range(18))],
        ["", "", "DIET", *["fed", "starved"] * 9],
        ["", "", "AMOUNT", *[75] * 18],
        ["Class", "Name", corner, *["wt_fed", "wt_starved"] * 9],
        *(["CE", f"CE({k}:0)", "uM", *rng.gamma(4, size=18).round(3)] for k in range(60)),
    ]
    data = sv.read_table(saved("\n".join(",".join(map(str, row)) for row in rows)), "DIET")
    assert data.X.columns.tolist() == [f"CE({k}:0)" for k in range(60)]
    assert data.class_counts == {"fed": 9, "starved": 9}


def test_a_column_that_is_there_twice_needs_no_choice(tidy, saved):
    sheet = pd.DataFrame({"a": [f"S{k}" for k in range(N)], "label": tidy.label})
    table = saved(tidy[[*"xyz"]].assign(sample=sheet.a))
    twice = saved(sheet.assign(b=sheet.a), header=["sample", "label", "sample"])
    assert features(table, labels=twice) == [*"xyz"]


def test_sample_names_may_be_running_numbers_beside_other_ids(rng, saved):
    numbers = rng.permutation(24) + 1
    export = pd.DataFrame(rng.gamma(4, size=(60, 24)) * numbers, [f"acid {k}" for k in range(60)], numbers)
    sheet = pd.DataFrame({"accession": [f"SA{k}X" for k in range(24)], "Sample name": range(1, 25)})
    sheet["label"] = np.where(sheet["Sample name"] > 12, "high", "low")
    data = sv.read_table(saved(export, index=True), "label", labels=saved(sheet))
    assert data.y.tolist() == np.where(numbers > 12, "high", "low").tolist()


def test_the_factors_of_a_long_table_name_its_samples_together(rng):
    levels = {"drug": [*"ABCD"], "medium": ["rich", "poor"], "label": [*"ab"], "phylum": [*"KLMNOPQRSTUV"]}
    long = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    long["abundance"] = rng.random(len(long))
    long.loc[5, ["medium", "label"]] = "Rich", "A"
    data = sv.read_table(long.assign(logged=np.log(long.abundance)), "label")
    assert data.X.to_numpy().tolist() == long.abundance.to_numpy().reshape(16, 12).tolist()
