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
