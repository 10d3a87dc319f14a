import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris

from siftvote import SiftvoteError, read_table
from siftvote.analysis.sources import read

FEATURES = ["mass", "ratio", "cells", "site"]


@pytest.fixture
def run(study):
    """With plates, an injection order, patients, and three quality controls."""
    return study.assign(
        **{"class": ["QC", *["ill"] * 14, "QC", *["well"] * 13, "QC"], "Injection order": range(60, 0, -2)},
        Plate=[1, 2] * 15,
        patient=[None if row % 15 == 0 else f"P{row // 2}" for row in range(30)],
        age=np.random.default_rng(1).integers(20, 80, 30),
    )


@pytest.mark.parametrize("form", ["file", "pandas", "polars", "indexed", "sheet"])
def test_roles_come_from_a_file_a_frame_or_a_sheet(run, saved, stored, form):
    source, options = {
        "file": (saved(run), {}),
        "pandas": (run, {}),
        "polars": (pl.from_pandas(run), {}),
        "indexed": (run.set_index("sample_id"), {}),
        "sheet": (saved(run[["sample_id", *FEATURES]]), {"labels": run.drop(columns=FEATURES)[::-1]}),
    }[form]
    data = read(source, target="class", qc="qc", covariates="age,site", **options)
    samples = run[run["class"] != "QC"]
    assert data.X.to_dict("list") == samples[[*FEATURES, "age"]].to_dict("list")
    assert (data.reading.covariates, data.class_counts) == (["site", "age"], {"ill": 14, "well": 13})
    assert data.ids.tolist() == samples["sample_id"].tolist()
    assert data.groups.tolist() == samples["patient"].tolist()
    assert data.roles.batch.tolist() == samples["Plate"].astype(str).tolist()
    assert data.controls.roles.order.tolist() == [60, 30, 2]
    assert data.controls.roles.qc.all()
    assert not data.roles.qc.any()
    assert data.corner().columns[:5].tolist() == ["id", "class", "subject", "batch", "order"]

    new = stored(data.reading).read_new([source, source], **options)
    assert np.flatnonzero(new.roles.qc).tolist() == [0, 15, 29, 30, 45, 59]
    assert new.roles.batch.tolist() == ["1", "2"] * 30
    assert new.X["age"].tolist() == run["age"].tolist() * 2
    test = data.reading.read_new(source, labelled=True, **options)
    assert (len(test), len(test.controls), test.groups.tolist()) == (27, 3, data.groups.tolist())


def test_roles_can_be_refused(run):
    data = read(run, target="class", no_batch=True, no_groups=True, classes="ill,well")
    assert (data.roles.batch, data.groups, data.X.columns.tolist()) == (None, None, [*FEATURES, "age"])
    assert "Plate" in read(run, target="class", keep="Plate").X
    single = read(run.assign(Plate="A"), target="class")
    assert single.roles.batch is None
    assert "Plate" not in single.X


def test_a_site_is_checked_against_the_class(study):
    assert "no strong link with 'site'" in " ".join(read(study, target="class").notes)
    data = read(study.assign(site=["north"] * 12 + ["south"] * 16 + ["north"] * 2), target="class")
    assert "site" in data.X
    assert "batch='site'" in data.warnings[0]


@pytest.mark.parametrize(
    ("name", "values", "is_subject"),
    [
        ("Subject", np.arange(30) % 6 + 1, True),
        ("donor", [f"D{row % 3}" for row in range(30)], True),
        ("host_subject_id", [f"x{row // 5}" for row in range(30)], True),
        ("PatientNo", np.arange(30) % 10 * 17, True),
        ("patient", ["yes", "no"] * 15, False),
        ("subject", ["maths", "art", "physics"] * 10, False),
        ("donor", ["living", "deceased", "none"] * 10, False),
        ("person", np.arange(30) % 4 + 1, False),
        ("patient age", np.arange(30) % 10 + 40, False),
    ],
)
def test_subject_columns(study, name, values, is_subject):
    data = read(study.assign(**{name: values}), target="class")
    assert (data.groups is not None, name in data.X) == (is_subject, not is_subject)


@pytest.mark.parametrize(
    ("spelling", "n_subjects"),
    [
        (lambda row: f"oil{row // 2:02}_{row % 2 + 1}", 15),
        (lambda row: f"P{row // 6}_T{row // 2 % 3}_rep{row % 2}", 5),
        (lambda row: f"M{row // 3}{'abc'[row % 3]}", 10),
        (lambda row: f"{'ctrl' if row < 15 else 'case'}_{row % 15 + 1}", None),
        (lambda row: f"S_{row:03}", None),
        (lambda row: f"{'WT' if row < 15 else 'KO'}_day{row // 3 % 5}_{row % 3}", None),
        (lambda row: f"plate{row // 5}_A{row % 5}", None),
        (lambda row: f"L{row // 5}_{row}", None),
    ],
)
def test_subjects_in_ids(study, spelling, n_subjects):
    groups = read(study.assign(sample_id=list(map(spelling, range(30)))), target="class").groups
    assert (None if groups is None else len(set(groups))) == n_subjects


def test_copies_of_measurements_stay_together(study):
    copied = pd.concat([study, study[:10]]).drop(columns="sample_id")
    assert pd.factorize(read(copied, target="class").groups)[0].tolist() == [*range(30), *range(10)]
    assert read(copied, target="class", no_groups=True).groups is None
    rng = np.random.default_rng(0)
    survey = pd.DataFrame({"age": rng.integers(18, 80, 900), "sex": rng.integers(2, size=900)})
    assert read(survey.assign(y=rng.integers(2, size=900)), target="y").groups is None


def test_large_counts_become_few_rows():
    cells = pd.DataFrame({"a": list("xxyy"), "y": list("abab"), "n": [3, 1, 2, 2]})
    few = read(cells, target="y", frequency="n").as_cases()
    assert (len(few), few.weights, few.frequency, few.weights_are_counts) == (8, None, None, False)
    many = read(cells.assign(n=cells["n"] * 10**9), target="y", frequency="n").as_cases()
    assert len(many) <= 20_000
    assert many.weights_are_counts
    assert many.class_counts == {"a": 5 * 10**9, "b": 3 * 10**9}
    held_out = many.take(np.flatnonzero(many.shares % 10 == 0))
    assert held_out.class_counts["a"] == pytest.approx(5 * 10**8, rel=1e-3)


def test_a_raw_frame_is_conformed(study):
    data = read(study, target="class")
    raw = pd.DataFrame({"SITE": ["köln", "Paris"], "ratio": ["<LOD", "0.5"], "other": 1}, index=[7, 3])
    frame = data.reading.conform(raw)
    assert frame.to_dict("index") == {7: {"ratio": 0.025, "site": "Köln"}, 3: {"ratio": 0.5, "site": "Paris"}}
    pd.testing.assert_frame_equal(data.reading.conform(data.X), data.X)
    assert data.reading.select(["ratio"]).read_new(raw).X.to_dict("list") == {"ratio": [0.025, 0.5]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targt": "class"}, "Did you mean 'target'"),
        ({"image_size": "8x8"}, "for a folder of images"),
        ({"target": "class", "qc": "pool"}, "no class 'pool'"),
        ({"target": "class", "covariates": "class"}, "another role"),
        ({"batch": "site", "no_batch": True}, "contradict"),
        ({"target": "class", "order": "site"}, "must hold numbers"),
    ],
)
def test_bad_options(study, options, message):
    with pytest.raises(SiftvoteError, match=message):
        read(study, **options)


@pytest.mark.parametrize(
    "spelling", ["D{stem:02}-N{repeat:03}", "{stem}01-{repeat:03}"], ids=["days", "sites"]
)
def test_ids_that_begin_with_a_day_or_a_site_are_not_grouped(study, spelling):
    ids = [spelling.format(stem=row // 5 + 1, repeat=row % 5 + 1) for row in range(30)]
    assert read_table(study.assign(sample_id=ids), "class").groups is None


def test_a_class_of_one_subject_is_not_held_out(study):
    frame = study.assign(patient=[f"P{row // 5}" for row in range(30)])
    data = read_table(frame.assign(**{"class": np.repeat([*"abcdee"], 5)}), "class")
    assert data.groups is None
    assert any("single subject" in warning for warning in data.warnings)


def test_coarse_rows_are_equal_by_chance_until_they_are_copied():
    flowers = load_iris(as_frame=True).frame
    flowers.iloc[[34, 37]] = flowers.iloc[9]
    assert read_table(flowers, "target").groups is None
    assert len(set(read_table(pd.concat([flowers] * 2), "target").groups)) == 147


def test_numbers_and_names_of_people_are_no_features():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "lfd": np.arange(200) * 0.9 // 1,
            "hospital_number": rng.integers(500_000, 500_900, 200),
            "Telefon": rng.integers(10**9, 10**10, 200),
            "Surname": rng.choice(["Ames", "Bell", "Cole"], 200),
            "collector_id": rng.integers(4, size=200),
            "consent_complete": rng.integers(3, size=200),
            "salary": rng.integers(100_000, 900_000, 200),
            "y": rng.integers(2, size=200),
        }
    )
    assert read(frame, target="y").X.columns.tolist() == ["salary"]
    visits = frame[["lfd", "salary", "y"]].rename(columns={"lfd": "id"})
    assert len(set(read(visits, target="y").groups)) == 180


@pytest.mark.parametrize(
    ("time", "target", "classes", "is_follow_up"),
    [
        ("time", "event", [0, 1], True),
        ("time", "status", [1, 2], True),
        ("time", "DEATH_EVENT", [0, 1], True),
        ("OS_MONTHS", "OS_STATUS", ["0:LIVING", "1:DECEASED"], True),
        ("OS.time", "OS", [0, 1], True),
        ("futime", "fustat", [0, 1], True),
        ("days_to_death", "vital_status", ["Alive", "Dead"], True),
        ("Survival (months)", "outcome", [0, 1], True),
        ("year", "death", [0, 1], False),
        ("survival", "died", ["no", "yes"], True),
        ("months", "class", ["alive", "dead"], True),
        ("time to stroke", "stroke", [0, 1], True),
        ("time", "status", ["good", "bad"], False),
        ("duration", "class", ["no", "yes"], False),
        ("prothrombin time", "event", [0, 1], False),
    ],
)
def test_follow_up_is_no_feature_for_its_event(study, time, target, classes, is_follow_up):
    frame = study.drop(columns="class").assign(**{target: classes * 15, time: np.arange(30) ** 2 % 31 + 0.5})
    data = read(frame, target=target)
    assert (time not in data.X, data.reading.time == time) == (is_follow_up, is_follow_up)
    assert time in read(frame, target=target, keep=time).X
    sheet = frame[["sample_id", target, time]]
    assert (
        read(frame[["sample_id", *FEATURES]], target=target, labels=sheet).reading.time == data.reading.time
    )


def test_a_rare_class_does_not_make_a_useless_column_a_leak():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(601, 15))).add_prefix("x")
    frame.iloc[-1] = frame[:300].median() / 2 + frame[300:600].median() / 2
    assert read(frame.assign(y=["a"] * 300 + ["b"] * 300 + ["c"]), target="y").warnings == []


def test_categories_spelt_alike_are_one(study):
    frame = study.assign(sex=["F", "F", "f", "M", " M", "m "] * 5, gene=["AA", "Aa", "aa"] * 10)
    data = read(frame, target="class", covariates="sex")
    assert (data.X["sex"].tolist(), data.X["gene"].nunique()) == ([*"FFFMMM"] * 5, 3)
    pd.testing.assert_frame_equal(data.reading.read_new(frame).X, data.X)


def test_each_new_file_is_a_batch_unless_it_names_its_own(study):
    reading = read(study.assign(plate=["P0", "P1"] * 15), target="class").reading
    new = reading.read_new([study, study, study.assign(plate="p7"), study.assign(plate="P7")])
    assert pd.factorize(new.roles.batch)[0].tolist() == np.repeat([0, 1, 2, 2], 30).tolist()


@pytest.mark.parametrize("in_sheet", [False, True])
@pytest.mark.parametrize(
    ("values", "ordinal", "order"),
    [
        (["mid", "high", "low"], "class=low<mid<high", ["low", "mid", "high"]),
        ([10, 2, 9], "class", ["2", "9", "10"]),
        (pd.Categorical([*"bca"], [*"cab"], ordered=True), (), [*"cab"]),
        ([*"bca"], (), False),
    ],
)
def test_an_ordered_target_keeps_its_order(study, values, ordinal, order, in_sheet):
    frame = study.assign(**{"class": pd.Series(values).take(np.arange(30) // 10).array})
    sheet = {"labels": frame[["sample_id", "class"]]} if in_sheet else {}
    data = read(frame.drop(columns=["class"] * in_sheet), target="class", ordinal=ordinal, **sheet)
    assert (data.reading.ordinal_target, data.X.columns.tolist()) == (order, FEATURES)
