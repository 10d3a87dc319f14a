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


def test_only_wells_are_averaged_and_a_code_is_no_cycle(stored):
    table = crossing(sample=NAMES, day=["day0", "day7"], gene=GENES, well=["A1", "A2"])
    wells = table["value"].to_numpy().reshape(16, 5, 2).copy()
    table.loc[0, "value"], wells[0, 0, 0] = -999, wells[0, 0, 1]
    table = table.rename(columns={"value": "Ct"})
    np.testing.assert_allclose(read_twice(table, stored, labels=SHEET).X, wells.mean(axis=2))
    first = sv.read_table(table.query("day == 'day0'"), "state", labels=SHEET)
    np.testing.assert_allclose(sv.read_new(table, first.reading).X, wells.mean(axis=2))


@pytest.mark.parametrize("wells", [["A1"], ["A1", "A2"]])
def test_samples_that_lack_their_class_are_not_taken_for_wells(wells):
    table = crossing(patient=NAMES, state=["pre", "post"], gene=GENES, well=wells).rename(
        columns={"value": "Ct"}
    )
    data, new = sv.read_table(table, "state"), table.drop(columns="state")
    if len(wells) == 1:
        pd.testing.assert_frame_equal(sv.read_new(new, data.reading).X, data.X)
    else:
        with pytest.raises(sv.SiftvoteError, match="'state' told samples apart"):
            sv.read_new(new, data.reading)


def test_several_measurements_of_each_species_are_a_tidy_table():
    table = crossing(lake=NAMES, species=GENES).rename(columns={"value": "count"})
    table = table.assign(state=table["lake"].map(STATE), length=np.sqrt(table["count"]))
    assert {"count", "length"} <= {*sv.read_table(table, "state").X}


def test_one_rerun_among_many_stays_with_its_sample():
    table = crossing(sample=[f"K{k}" for k in range(60)], gene=GENES)
    table = pd.concat([table, table[:5].assign(value=1.5)])
    data = sv.read_table(table.assign(state=table["sample"].str[1:].astype(int) % 2), "state")
    assert data.groups[0] == data.groups[-1] != data.groups[1]


def test_two_assays_with_names_that_each_class_uses_again(stored):
    table = crossing(state=["a", "b"], sample=NAMES, assay=GENES[:2], turn=range(3))
    data = read_twice(table.rename(columns={"value": "cq"}).drop(columns="turn"), stored)
    np.testing.assert_allclose(data.X, table["value"].to_numpy().reshape(16, 2, 3).mean(axis=2))


def test_several_columns_of_values_give_a_feature_each(saved, stored):
    table = crossing(sample=NAMES, bug=GENES).assign(tongue=lambda own: own["value"][::-1].to_numpy() * 2)
    data = read_twice(saved(table.iloc[:-1]), stored, labels=SHEET, long="sample,bug,value+tongue")
    expected = table.iloc[:-1].pivot(index="sample", columns="bug")
    expected.columns = [f"{bug} {site}" for site, bug in expected.columns]
    assert list(data.X) == [f"{bug} {site}" for site in ("value", "tongue") for bug in GENES]
    np.testing.assert_array_equal(data.X, expected[data.X.columns])


@pytest.mark.parametrize("axis", ["wavelength", "Raman shift (cm-1)"])
def test_long_spectra_are_turned_wide(rng, saved, axis):
    frame = pd.DataFrame({"scan": np.repeat(np.arange(12), 40), axis: np.tile(np.arange(400, 480, 2), 12)})
    frame = frame.assign(label=frame["scan"] % 2, light=rng.random(480))
    data = sv.read_table(saved(frame), "label")
    assert list(data.X) == [str(point) for point in range(400, 480, 2)]
    np.testing.assert_allclose(data.X.to_numpy().ravel(), frame["light"])


def test_pasted_lists_of_what_was_found_are_not_taken_for_repeated_measures(rng, saved):
    found = ((k, rng.choice(150, 20, replace=False)) for k in range(16))
    lists = (
        [f"S{k},{'ab'[k % 2]},ARG{one},{rng.integers(900)},{rng.random()}\n" for one in own]
        for k, own in found
    )
    text = "Sample,label,,Hits,Cover\n".join(map("".join, lists))
    with pytest.raises(sv.SiftvoteError, match="seems long") as question:
        sv.read_table(path := saved(f"Sample,label,Entry,Hits,Cover\n{text}"), "label")
    data = sv.read_table(path, "label", **question.value.answers[0])
    assert (data.class_counts, data.X.count().sum()) == ({"a": 8, "b": 8}, 320)


def test_crossing_points_of_a_few_genes_are_turned_wide(rng, saved):
    frame = pd.DataFrame({"Name": np.repeat([f"fly{k}" for k in range(12)], 3), "Gene": [*"ABC"] * 12})
    frame = frame.assign(label=np.arange(36) // 18, Cp=rng.normal(25, 2, 36))
    data = sv.read_table(saved(frame), "label")
    assert (list(data.X), len(data), data.reading.values) == ([*"ABC"], 12, "ct")
    assert len(sv.read_table(saved(frame.rename(columns={"Gene": "Species"})), "label")) == 36
