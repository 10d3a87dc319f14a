"""Long tables in which a sample has several rows for one feature."""

import numpy as np
import pandas as pd
import pytest
from programs import lines

import siftvote as sv

NAMES, GENES = [f"K{k}" for k in range(8)], ["ACTB", "IL6", "TNF", "VIM", "CD4"]
STATE = dict(zip(NAMES, ["ill", "well"] * 4, strict=True))
SHEET = pd.DataFrame({"sample": NAMES, "state": STATE.values()})


def crossing(**levels):
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    return table.assign(value=np.random.default_rng(0).uniform(15, 35, len(table)).round(3))


def read_twice(source, stored, **options):
    data = sv.read_table(source, "state", **options)
    pd.testing.assert_frame_equal(sv.read_new(source, stored(data.reading)).X, data.X)
    return data


@pytest.mark.parametrize("feature_first", [False, True])
def test_a_further_column_tells_features_apart(saved, stored, feature_first):
    table = crossing(Sample=NAMES, Protein=GENES, Ion=["y4", "y7"]).query("Protein == 'IL6' or Ion == 'y4'")
    table = table.assign(Background=np.arange(len(table)) / 7)
    path = saved(table[["Protein", *table.columns.drop("Protein")]] if feature_first else table)
    data = read_twice(path, stored, labels=SHEET)
    assert list(data.X) == ["ACTB", "IL6 y4", "IL6 y7", *GENES[2:]]
    np.testing.assert_array_equal(data.X.to_numpy().ravel(), table["value"])


def test_a_visit_tells_samples_apart_and_their_subject_stays_one(stored):
    table = crossing(patient=NAMES, visit=["V1", "V2", "V3"], analyte=GENES)
    for options in ({}, {"long": "patient+visit,analyte,value"}):
        data = read_twice(table.assign(state=table["patient"].map(STATE)), stored, **options)
        assert (list(data.X), data.groups.tolist()) == (GENES, np.repeat(NAMES, 3).tolist())
        np.testing.assert_array_equal(data.X.to_numpy().ravel(), table["value"])


def test_each_class_may_number_its_replicates(stored):
    data = read_twice(crossing(state=["a", "b", "c"], replicate=[1, 2], gene=GENES), stored)
    assert (data.X.shape, data.groups, data.y.tolist()) == ((6, 5), None, [*"aabbcc"])


def test_a_name_that_every_sample_has_twice_is_two_features(stored):
    table = crossing(code=NAMES, metabolite=[*GENES, "IL6"])
    data = read_twice(table.assign(state=table["code"].map(STATE)), stored)
    assert list(data.X) == [*GENES, "IL6 (2)"]


WELLS = crossing(sample=NAMES, gene=GENES, well=[0, 1, 2]).assign(number=range(1, 121))
PREAMBLE = lines(["Block Type", "384-Well"], ["Chemistry", "SYBR"], [])
QPCR = {
    "general": (["Well", "Sample_Name", "Detector_Name", "Ct"], "{n}|{s}|{g}|{c}", ""),
    "applied-biosystems": (
        ["Well", "Sample Name", "Target Name", "Task", "CT"],
        "{n}|{s}|{g}|UNKNOWN|{c}",
        PREAMBLE,
    ),
    "bio-rad-cfx": (["Well", "Fluor", "Target", "Content", "Sample", "Cq"], "A{n}|{g}||Unkn|{s}|{c}", ""),
    "fluidigm": (["ID", "Name", "rConc", "Name", "Value", "Call"], "S{n}|{s}|1|{g}|{c}|Pass", PREAMBLE),
}


@pytest.mark.parametrize("layout", QPCR)
def test_replicate_wells_are_averaged(saved, stored, layout):
    header, row, preamble = QPCR[layout]
    rows = (row.format(s=s, g=g, c=c, n=n).split("|") for s, g, _, c, n in WELLS.to_numpy())
    data = read_twice(saved(preamble + lines(header, *rows)), stored, labels=SHEET)
    assert (data.reading.layout, data.reading.values, list(data.X)) == (layout, "ct", GENES)
    np.testing.assert_allclose(data.X, WELLS["value"].to_numpy().reshape(8, 5, 3).mean(axis=2))


def test_a_summary_below_the_wells_is_skipped(saved):
    table = crossing(Sample=NAMES, Detector=GENES).rename(columns={"value": "Ct"})
    summary = lines([], ["", "Sample", "Detector"], *(["", name, "ACTB"] for name in NAMES))
    wells = table[["Ct", "Detector", "Sample"]].to_csv(sep="\t", index=False)
    data = sv.read_table(saved(wells + summary), "state", labels=SHEET)
    assert (list(data.X), data.unlabelled) == (GENES, None)


@pytest.mark.parametrize("sep", ["\t", ","])
def test_targetlynx_has_a_table_for_each_compound(saved, stored, sep):
    areas, rows = crossing(compound=GENES, name=NAMES), [["Quantify Compound Summary Report"], []]
    for k, (compound, own) in enumerate(areas.groupby("compound", sort=False), 1):
        rows += [[f"Compound {k}:  {compound}"], [], ["", "#", "Name", "RT", "Area"]]
        rows += [[n, n, name, 2.5, area] for n, (_, name, area) in enumerate(own.to_numpy(), 1)] + [[]]
    data = read_twice(saved(lines(*rows, sep=sep)), stored, labels=SHEET)
    assert (data.reading.layout, list(data.X)) == ("targetlynx", GENES)
    np.testing.assert_array_equal(data.X.T.to_numpy().ravel(), areas["value"])
