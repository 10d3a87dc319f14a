"""Subjects that a table's design shows, and columns that only look like them."""

import numpy as np
import pandas as pd
import pytest

from siftvote import read_table


def parts(values):
    return None if values is None else pd.factorize(np.asarray(values))[0].tolist()


def panel(n_units, n_times, spelling, seed=0):
    rng = np.random.default_rng(seed)
    unit, time = np.divmod(np.arange(n_units * n_times), n_times)
    level = rng.normal(size=n_units)[unit]
    columns = {"Einheit": [spelling(k) for k in unit], "Jahr": 1990 + time}
    return unit, pd.DataFrame(columns | {name: level + rng.normal(0, 0.5, len(unit)) for name in ("x", "y")})


@pytest.mark.parametrize("spelling", [lambda k: 7 * k + k % 3 + 100, "P{}".format, lambda k: "La" + "n" * k])
@pytest.mark.parametrize(("n_units", "n_times"), [(15, 10), (60, 3), (400, 12)])
def test_a_panel_with_one_measurement(spelling, n_units, n_times):
    unit, frame = panel(n_units, n_times, spelling)
    data = read_table(frame, "y")
    assert (parts(data.groups), list(data.X)) == (parts(unit), ["Jahr", "x"])
    assert parts(data.reading.read_new(frame).groups) == parts(unit)
    assert list(read_table(frame, "y", no_groups=True, keep="Einheit").X) == ["Einheit", "Jahr", "x"]


def test_cages_of_one_class_need_no_likeness_and_their_other_names_go_too():
    rng = np.random.default_rng(0)
    cage = np.repeat(np.arange(20), rng.integers(14, 26, 20))
    frame = pd.DataFrame({"y": np.where(cage % 2, "crab", "conch"), "mass": rng.random(len(cage))})
    data = read_table(frame.assign(unit=[f"u{k}" for k in cage], tank=[f"T-{3 * k}" for k in cage]), "y")
    assert (parts(data.groups), list(data.X)) == (parts(cage), ["mass"])


def test_sites_that_were_sampled_twice_are_subjects():
    rng, site = np.random.default_rng(0), np.tile(np.arange(40), 2)
    frame = pd.DataFrame({"y": [*"abcd"] * 20, "site": [f"R{k}" for k in site], "ph": rng.random(80)})
    assert parts(read_table(frame, "y").groups) == parts(site)


def test_the_cells_of_an_experiment_and_a_sorted_quantity_stay_features():
    rng, cell = np.random.default_rng(0), np.repeat(np.arange(24), 5)
    factors = {"seed": cell % 4, "soil": cell // 4 % 3, "water": cell // 12, "mix": [f"t{k}" for k in cell]}
    data = read_table(pd.DataFrame(factors).assign(y=rng.random(120)), "y")
    assert (data.groups, "mix" in data.X) == (None, True)
    town = np.repeat(np.arange(40), rng.integers(2, 15, 40))
    frame = pd.DataFrame(rng.normal(size=(40, 8))[town] + rng.normal(0, 1.5, (len(town), 8))).add_prefix("x")
    frame = frame.assign(tax=rng.choice(500, 40, replace=False)[town] + 180, y=rng.random(len(town)))
    assert "tax" in read_table(frame, "y").X


def test_rows_that_all_subjects_share_do_not_make_them_one():
    boy, visit = np.divmod(np.arange(240), 8)
    frame = pd.DataFrame(
        {"subject": boy, "age": np.sqrt(visit + 2.0), "y": np.random.default_rng(0).random(240)}
    )
    assert parts(read_table(frame, "y").groups) == parts(boy)


def test_a_division_of_the_classes_is_neither_the_subjects_nor_a_feature():
    rng, mouse = np.random.default_rng(0), np.repeat(np.arange(32), 5)
    values = sum(rng.normal(size=(32, 30))[key] for key in (mouse, mouse % 8)) + rng.normal(0, 0.7, (160, 30))
    frame = (
        pd.DataFrame(values).add_prefix("x").assign(id=[f"{m + 300}_{k % 5}" for k, m in enumerate(mouse)])
    )
    arms = [f"{'ct'[m % 2]}-{['CS', 'SC'][m // 2 % 2]}-{'ms'[m // 4 % 2]}" for m in mouse]
    data = read_table(frame.assign(y=mouse % 2, arm=arms), "y")
    assert (parts(data.groups), data.X.shape[1]) == (parts(mouse), 30)


@pytest.mark.parametrize("n_runs", [1, 2])
def test_biological_replicates_are_numbered_in_each_class(n_runs):
    culture = np.repeat(np.arange(10), n_runs)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(len(culture), 30))).add_prefix("x")
    data = read_table(frame.assign(y=culture // 5, BioRep=culture % 5 + 1), "y")
    assert parts(data.groups) == (parts(culture) if n_runs > 1 else None)


@pytest.mark.parametrize("step", [1, 10])
def test_the_levels_of_a_quantity_are_no_subjects(step):
    time, level = np.divmod(np.arange(60), 15)
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 60))
    frame = pd.DataFrame(
        {"Druck": step * (level + 1), "time": time, "x": level + noise[0], "y": level + noise[1]}
    )
    data = read_table(frame.sort_values("Druck") if step > 1 else frame, "y")
    assert (data.groups, list(data.X)) == (None, ["Druck", "time", "x"])


@pytest.mark.parametrize("effect", [0, 3])
def test_an_identifier_whose_rows_share_the_target_is_held_out(rng, effect):
    site = rng.permutation(np.repeat(np.arange(30), rng.integers(2, 12, 30)))
    frame = pd.DataFrame({"rain": rng.random(len(site)), "field_id": [f"F{k}" for k in site]})
    frame["field"] = site * 7 + 100
    data = read_table(frame.assign(crop=effect * rng.normal(size=30)[site] + rng.random(len(site))), "crop")
    assert (data.reading.groups, list(data.X)) == (
        ("field_id", ["rain"]) if effect else (None, ["rain", "field"])
    )


def test_technical_replicates_need_no_likeness(rng):
    frame = pd.DataFrame({"ct": rng.normal(25, 2, 48), "techRep": np.arange(48) % 2 + 1})
    assert len(set(read_table(frame.assign(label=np.arange(48) // 16), "label").groups)) == 24
