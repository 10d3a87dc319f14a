"""Stacked headers, titles and odd sheets around a table of measurements."""

import numpy as np
import pandas as pd
import pytest

import siftvote as sv

N = 60


def features(frame, **options):
    return sv.read_table(frame, "label", **options).X.columns.tolist()


def test_a_short_line_among_padded_titles_is_no_broken_row(saved):
    text = "Name:,fuels,,\nLabel,\nlabel,x,y,z\n" + "a,1,2,3\nb,2,1,4.5\n" * 4
    assert features(saved(text)) == [*"xyz"]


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
        ["FOV Counted", "", "", *rng.integers(270, 281, 12)],
        ["Owner", "", "", *["lab"] * 12],
        *([kind, name, f"NM_{name}", *rng.integers(5, 900, 12)] for kind, name in probes),
    ]
    sheet = saved(pd.DataFrame({"file": lanes, "label": ["a", "b"] * 6}))
    found = features(saved("\n".join(",".join(map(str, row)) for row in rows)), labels=sheet)
    assert found == [name for _, name in probes[:n_features]]


def test_a_target_without_a_name_is_offered(tidy, saved):
    with pytest.raises(sv.SiftvoteError, match="which has 'a', 'b', set `target='column 4'`"):
        sv.read_table(saved(tidy.rename(columns={"label": ""})), "class")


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


def crossed(**levels):
    return pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)


@pytest.mark.parametrize("kind", ["taxon", "phylum"])
def test_a_design_with_several_measurements_stays_tidy(rng, kind):
    frame = crossed(**{kind: [*"ABCDEFGHIJKL"]}, label=["wet", "dry"], plot=range(1, 6))
    data = sv.read_table(frame.assign(length=rng.random(120), area=rng.random(120)), "label")
    assert len(data) == 120


def test_a_long_design_may_begin_with_its_target_and_a_blank_factor(rng, saved):
    long = crossed(label=[*"ab"], drug=["", *"BCD"], medium=["rich", "poor"], phylum=[*"KLMNOPQRSTUV"])
    long["abundance"] = rng.random(192)
    data = sv.read_table(saved(long), "label")
    new = sv.read_new(saved(long[:96].drop(columns="label")), data.reading)
    assert (data.X.shape, new.X.to_numpy().tolist()) == ((16, 12), data.X[:8].to_numpy().tolist())


def test_a_rare_feature_is_no_slip_of_another(rng):
    long = crossed(sample=[f"S{k}" for k in range(12)], analyte=["CO", "Co", "Fe", "Zn", "Cu"])
    long = long.assign(value=rng.random(60), label=np.repeat([*"ab"], 30)).drop(range(11, 60, 5))
    assert features(long) == ["CO", "Co", "Fe", "Zn", "Cu"]


def test_unknown_peaks_at_the_top_are_features(rng, saved):
    rows = [["Peak", "Name", "Formula", *(f"S{k}" for k in range(12))], ["label", "", "", *"ab" * 6]]
    rows += [[f"F{j}", *(["", ""] if j < 8 else [f"c{j}", "C6H6"]), *rng.gamma(4, 99, 12)] for j in range(60)]
    assert len(features(saved(pd.DataFrame(rows), header=False))) == 60


def test_a_band_above_the_last_columns_leaves_their_headings(tidy, saved):
    assert features(saved(",,Lab,Outcome\n" + tidy.to_csv(index=False))) == [*"xyz"]


def test_headings_may_repeat_beside_a_column_of_classes(rng, tidy, saved):
    frame = pd.DataFrame(rng.random((N, 15)), columns=["Mean", "SD", "Max"] * 5).assign(label=tidy.label)
    assert len(features(saved(frame))) == 15
