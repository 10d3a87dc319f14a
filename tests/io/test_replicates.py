"""Subjects that show in a sheet, in numbers of replicates, or in unusual ids."""

import numpy as np
import pandas as pd
import pytest

import siftvote as sv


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


def test_a_sheets_repeating_id_names_subjects_whose_organs_are_not_alike(rng, saved):
    files = [f"run{k}" for k in rng.permutation(48)]
    sheet = pd.DataFrame(
        {"file": files, "id": np.repeat(range(101, 113), 4), "label": np.repeat([*"ab"], 24)}
    )
    table = pd.DataFrame(rng.normal(size=(48, 30))).add_prefix("m").assign(file=files)
    assert len(set(sv.read_table(saved(table), "label", labels=saved(sheet)).groups)) == 12


def test_two_sites_of_each_class_are_no_subjects(rng):
    cell = np.repeat(np.arange(8), 12)
    frame = pd.DataFrame(rng.normal(size=(96, 30)) + rng.normal(size=(8, 30))[cell]).add_prefix("m")
    ids = [f"{'RSTU'[k // 2]}{'GL'[k % 2]}{row}" for row, k in enumerate(cell)]
    frame = frame.assign(sample=ids, site=np.array([*"GL"])[cell % 2], label=np.array([*"abcd"])[cell // 2])
    assert sv.read_table(frame, "label").groups is None


def named(rng, names):
    return pd.DataFrame(rng.gamma(4, size=(len(names), 60))).add_prefix("m").assign(sample=names)


def test_a_sample_that_a_sheet_of_samples_lacks_takes_no_other_visits_class(rng):
    names = [f"P{k}{ending}" for k in range(1, 15) for ending in ("", "_post")]
    sheet = pd.DataFrame({"sample": names, "label": ["untreated", "treated"] * 14}).drop([25, 27])
    data = sv.read_table(named(rng, names), "label", labels=sheet)
    assert data.unlabelled.ids.tolist() == ["P13_post", "P14_post"]


@pytest.mark.parametrize("tested", [["P30"], ["P30", "P31", "P32"]])
def test_a_sheet_of_subjects_may_list_many_more(rng, tested):
    sheet = pd.DataFrame({"code": [f"P{k}" for k in range(1, 41)], "label": ["a", "b"] * 20})
    old, new = ([one + end for one in some for end in ("_a", "_b")] for some in (sheet.code[:14], tested))
    data = sv.read_table(named(rng, old), "label", labels=sheet)
    test = sv.read_new(named(rng, new), data.reading, labels=sheet, labelled=True)
    assert (len(data), test.y.tolist()) == (28, [*"bbaabb"][: len(new)])
