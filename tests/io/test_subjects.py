"""Subjects are found by the likeness of their rows, whatever they are called."""

import numpy as np
import pandas as pd
import pytest

from siftvote import SiftvoteError, read_table


def measured(subject, ill, noise=1.0, width=30, seed=0, **columns):
    """Rows that share their subject's values, apart from noise."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(subject.max() + 1, width))[subject] + rng.normal(
        0, noise, (len(subject), width)
    )
    return pd.DataFrame(values).add_prefix("x").assign(y=np.where(ill, "ill", "well"), **columns)


def parts(values):
    return None if values is None else pd.factorize(np.asarray(values))[0].tolist()


@pytest.mark.parametrize("n_rows", [3, 15, 40])
@pytest.mark.parametrize(
    "spelling",
    [
        lambda who, k: f"{who * 37}_{k}",
        lambda who, k: f"{who + 1}% RS (G) {chr(97 + k % 26)}",
        lambda who, k: f"scan{k}-Мышь{who}",
        lambda who, k: f"f{who * 50 + k}.M{who}.raw",
        lambda who, k: f"D{who}x{k}",
    ],
)
def test_any_cut_of_the_ids(spelling, n_rows):
    subject = np.repeat(np.arange(12), n_rows)
    ids = [spelling(who, row % n_rows) for row, who in enumerate(subject)]
    frame = measured(subject, subject % 2, sample=ids)
    frame.loc[:1, "sample"] = ids[0]  # A few repeated ids must not hide the subjects.
    data = read_table(frame, "y")
    assert parts(data.groups) == parts(subject)
    assert parts(data.reading.read_new(frame).groups) == parts(subject)


@pytest.mark.parametrize("in_sheet", [False, True])
@pytest.mark.parametrize("is_paired", [False, True])
@pytest.mark.parametrize("spelling", [int, "K{}".format, lambda who: "Li" + "n" * who])
def test_any_column(spelling, is_paired, in_sheet):
    rows = np.random.default_rng(1).permutation(80)
    subject, ids = rows // 4, [f"S{row}" for row in range(80)]
    frame = measured(
        subject, rows % 2 if is_paired else subject % 2, id=ids, 患者=list(map(spelling, subject.tolist()))
    )
    sheet = {"labels": frame[["id", "y", "患者"]]} if in_sheet else {}
    data = read_table(frame.drop(columns=["y", "患者"] * in_sheet), "y", **sheet)
    assert (parts(data.groups), data.X.shape[1]) == (parts(subject), 30)


def test_specimens_of_one_subject_stay_together():
    rows = np.arange(90)
    frame = measured(rows // 6, rows // 3 % 2, 0.5, id=[f"{r // 6}_{'NT'[r // 3 % 2]}_{r % 3}" for r in rows])
    frame.iloc[:, :30] += np.random.default_rng(1).normal(size=(30, 30))[rows // 3]
    assert parts(read_table(frame, "y").groups) == parts(rows // 6)


def test_tight_clusters_need_no_name():
    subject = np.repeat(np.arange(30), np.tile([2, 3, 5], 10))
    frame = measured(subject, subject % 2, 0.3)
    assert parts(read_table(frame, "y").groups) == parts(subject)
    assert read_table(frame, "y", no_groups=True).groups is None
    many = np.arange(6000) // 3
    with pytest.raises(SiftvoteError, match="no_groups=True"):
        read_table(measured(many, many % 2, 0.1), "y")


def test_a_tall_table_is_judged_by_a_sample():
    subject = np.random.default_rng(0).permutation(9000) // 3
    data = read_table(measured(subject, subject % 2, 0.7, Kunde=subject), "y")
    assert (parts(data.groups), data.X.shape[1]) == (parts(subject), 30)


def test_replicates_share_a_numeric_target():
    subject = np.repeat(np.arange(30), np.tile([2, 3, 4], 10))
    frame = measured(subject, subject).assign(y=np.sqrt(subject))
    assert parts(read_table(frame, "y", numeric_target=True).groups) == parts(subject)
    frame = measured(np.arange(200), 0).assign(y=lambda table: (table["x0"] * 5).round())
    frame.iloc[:, :30] += frame[["y"]].to_numpy() / 3
    assert read_table(frame, "y", numeric_target=True).groups is None


@pytest.mark.parametrize("kinds", [["liver", "lung", "heart", "skin", "gut"], [f"day{k}" for k in range(10)]])
def test_the_cells_of_a_design_are_no_subjects(kinds):
    rows = np.arange(6 * len(kinds))
    ids = [f"{'KO' if row % 2 else 'WT'}_{kinds[row // 6]}_{row % 6 // 2}" for row in rows]
    frame = measured(rows // 6, rows % 2, 0.5, id=ids)
    frame.iloc[:, :30] += rows[:, None] % 2
    assert read_table(frame, "y").groups is None


@pytest.mark.parametrize("seed", range(10))
def test_an_ordinary_table_has_no_subjects(seed):
    rng, n = np.random.default_rng(seed), 40 + 30 * seed
    town, age = rng.integers(12, size=n), rng.integers(20, 60, n)
    frame = measured(np.arange(n), rng.random(n) < 0.4, width=6 + 4 * seed, seed=seed)
    frame.iloc[:, :5] += (town[:, None] % 3 + age[:, None] / 10) + 2 * (frame[["y"]] == "ill").to_numpy()
    frame = frame.assign(
        Alter=age, town=[f"Ba{'d' * k}" for k in town], id=[f"A{k % 9}-{k}" for k in range(n)]
    )
    data = read_table(frame.sort_values("Alter"), "y")
    assert (data.groups, data.warnings, data.X.shape[1]) == (None, [], frame.shape[1] - 2)


@pytest.mark.parametrize("sizes", [(12, 5), (8, 8)])
def test_mice_numbered_in_each_group_are_pairs_only_if_alike(sizes):
    number, ill = np.concatenate([np.arange(size) for size in sizes]), np.repeat([0, 1], sizes)
    data = read_table(measured(np.arange(len(ill)), ill, mouse=number + 1), "y")
    assert (data.groups, "mouse" in data.X) == (None, False)
    assert parts(read_table(measured(number, ill, mouse=number + 1), "y").groups) == parts(number)
    twice = np.repeat(np.arange(len(ill)), 2)
    assert parts(read_table(measured(twice, ill[twice], mouse=number[twice] + 1), "y").groups) == parts(twice)


def test_a_column_that_pairs_the_samples_is_offered():
    rows = np.arange(24)
    frame = measured(rows, rows % 2, id=[f"S{row}" for row in rows])
    data = read_table(frame.drop(columns="y"), "y", labels=frame[["id", "y"]].assign(Paar=rows // 2))
    assert data.groups is None
    assert "`groups='Paar', paired=True`" in " ".join(data.notes)


def test_names_that_share_a_word_and_unnamed_classes_are_no_subjects():
    family = np.concatenate([np.arange(24) // 2, 12 + np.arange(40)])
    words = [f"{chr(97 + k // 26)}{chr(97 + k % 26)}ran" for k in range(64)]
    names = [f"{words[who]}_{words[row]}" for row, who in enumerate(family)]
    assert read_table(measured(family, family % 2, name=names), "y").groups is None
    state = np.arange(40) // 4
    assert read_table(measured(state, 0, state=[f"c{k}" for k in state]).drop(columns="y")).groups is None


def test_a_count_that_is_left_out_does_not_become_the_subjects():
    rng = np.random.default_rng(0)
    has_taxon = rng.random(300) < 0.8
    frame = measured(1 * has_taxon, np.arange(300) % 2, taxon=has_taxon * rng.integers(1, 500, 300))
    assert read_table(frame, "y", drop="taxon").groups is None


@pytest.mark.parametrize("name", ["Sample.ID", "ID", "Subject", "Animal ID"])
@pytest.mark.parametrize(("n_tanks", "size"), [(20, 5), (12, 10), (30, 3)])
@pytest.mark.parametrize("is_tank_named", [False, True])
def test_a_count_within_each_tank_does_not_split_the_tanks(name, n_tanks, size, is_tank_named):
    tank, count = np.divmod(np.arange(n_tanks * size), size)
    named = {"Becken": [f"T{one * 7 % 97}" for one in tank]} if is_tank_named else {}
    frame = measured(tank, tank % 2, 0.5, **{name: count + 1}, **named)
    assert parts(read_table(frame, "y").groups) == parts(tank)


@pytest.mark.parametrize("name", ["ID", "Subject"])
def test_subjects_that_are_alike_stay_subjects_across_stronger_stimuli(name):
    stimulus, person = np.divmod(np.arange(200), 10)
    frame = measured(stimulus, stimulus % 2, 0.3, **{name: person + 1}, Reiz=[f"R{one}" for one in stimulus])
    frame.iloc[:, :30] += np.random.default_rng(1).normal(0, 0.5, (10, 30))[person]
    assert parts(read_table(frame, "y").groups) == parts(person)


@pytest.mark.parametrize(("noise", "is_alike"), [(1, True), (100, False)])
def test_five_sample_numbers_are_subjects_only_if_they_are_alike(noise, is_alike):
    number = np.arange(100) % 5
    data = read_table(measured(number, np.arange(100) // 50, noise, **{"Sample.ID": number + 1}), "y")
    assert (parts(data.groups), data.X.shape[1]) == (parts(number) if is_alike else None, 30)


def test_a_hyphen_for_an_underscore_does_not_split_a_subject():
    subject, visit = np.divmod(np.arange(80), 4)
    ids = [f"{k}_{who:04}_S" for who, k in zip(subject, visit, strict=True)]
    ids[::7] = [one.replace("_", "-") for one in ids[::7]]
    assert parts(read_table(measured(subject, visit > 1, 0.5, sample=ids), "y").groups) == parts(subject)
