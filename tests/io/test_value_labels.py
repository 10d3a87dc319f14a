"""Surveys whose codes are not quantities, and a workbook's percentages."""

from dataclasses import replace
from datetime import date, time

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import siftvote as sv
from siftvote.io.formats.value_labels import non_answers

LABELS = {
    "vote": {1: "Red", 2: "Blue", 3: "Green", 9999: "Don't know"},
    "like": {0: "Dislike", **{k: str(k) for k in range(1, 10)}, 10: "Like", 9999: "Don't know"},
    "agree": {1: "Strongly disagree", 2: "Neither", 3: "Strongly agree", 8: "Refused"},
    "grade": {1: "Pass", 2: "Merit", 3: "Distinction", 99: "Weiß nicht"},
}


@pytest.fixture(params=[pyreadstat.write_sav, pyreadstat.write_dta], ids=["SPSS", "Stata"])
def survey(request, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.permutation(np.resize([*codes], 60)) for name, codes in LABELS.items()})
    frame = frame.assign(
        buys=rng.integers(0, 2, 60), wt=rng.uniform(0.5, 1.5, 60), kg=rng.uniform(0.5, 1.5, 60)
    )
    scales = (
        {"variable_measure": dict.fromkeys(frame, "scale")} if request.param is pyreadstat.write_sav else {}
    )
    described = {"wt": "Weight, wave 2", "kg": "Brain weight (kg)"}
    request.param(frame, tmp_path / "s", column_labels=described, variable_value_labels=LABELS, **scales)
    return tmp_path / "s", frame


def test_labels_outweigh_the_word_scale(survey):
    path, frame = survey
    data = sv.read_table(path, "buys")
    assert data.X["vote"].dtype == pd.CategoricalDtype(["Red", "Blue", "Green", "Don't know"])
    assert data.X["agree"].dtype == pd.CategoricalDtype([*LABELS["agree"].values()][:3], ordered=True)
    np.testing.assert_array_equal(data.X["like"], frame["like"].replace(9999, np.nan))
    np.testing.assert_array_equal(data.weights, frame["wt"])
    assert list(data.X) == [*LABELS, "kg"]


@pytest.mark.parametrize("ordinal", [[], ["like", "grade"]])
def test_a_new_file_may_hold_codes_or_labels(survey, ordinal, saved, stored):
    path, frame = survey
    data = sv.read_table(path, "buys", ordinal=ordinal)
    for name in ordinal:
        assert data.X[name].cat.categories.tolist() == [*LABELS[name].values()][:-1]
    worded = frame.assign(**{name: frame[name].map(labels) for name, labels in LABELS.items()})
    for source in (path, saved(frame), saved(worded), worded):
        new = sv.read_new(source, stored(data.reading))
        pd.testing.assert_frame_equal(new.X, data.X)
        assert not new.warnings


def test_a_model_that_took_codes_for_quantities_still_gets_them(survey):
    path, frame = survey
    reading = sv.read_table(frame, "buys").reading
    pd.testing.assert_frame_equal(sv.read_new(path, reading).X, frame.drop(columns="buys").astype(float))


@pytest.mark.parametrize(
    ("labels", "values", "expected"),
    [
        ({77: "Refus", 88: "Ne sait pas"}, range(11), [77, 88]),
        ({-1: "keine Angabe", 99: "99 oder älter"}, range(18, 95), [-1]),
        ({99: "99 or more"}, range(40), []),
        ({1: "Declined", 2: "Missing teeth", 3: "Missing"}, range(1, 4), [3]),
        ({-2: "bad", 2: "good"}, range(-2, 3), []),
        ({-1: "worse", 0: "same", 1: "better"}, range(-1, 2), []),
        ({1: "Native", 2: "Nauruan", 3: "N/A"}, range(1, 4), [3]),
    ],
)
def test_non_answers(labels, values, expected):
    assert non_answers(labels, list(values)) == expected


def test_a_percentage_in_a_workbook_is_that_of_its_csv(tmp_path, saved):
    book = openpyxl.Workbook()
    for row in [["class", "fat", "salt", "sugar"], ["a", 0.053, 0.07, 1.5], ["b", -0.2, 1e-5, 2.5]]:
        book.active.append(row)
    for column, form in zip("BCD", ["0.0%", "0%", '0.0"%"'], strict=True):
        for cell in book.active[column]:
            cell.number_format = form
    book.save(path := tmp_path / "a.xlsx")
    data = sv.read_table(saved("class,fat,salt,sugar\na,5.3%,7%,1.5%\nb,-20%,0.001%,2.5%\n"), "class")
    assert sv.read_table(path, "class").X.equals(data.X)
    assert sv.read_new(path, data.reading).X.equals(data.X)
    assert sv.read_new(path, replace(data.reading, style={})).X["fat"].tolist() == [0.053, -0.2]


def test_labelled_codes_can_be_kept_as_quantities(tmp_path):
    frame = pd.DataFrame({"grade": [1, 2, 3, 99] * 5, "buys": [0, 1, 1, 0, 1] * 4})
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels={"grade": LABELS["grade"]})
    data = sv.read_table(path, "buys", numeric="grade")
    for read in (data, sv.read_new(path, data.reading)):
        np.testing.assert_array_equal(read.X["grade"][:4], [1, 2, 3, np.nan])


def test_dates_and_times_may_have_missing_codes_and_levels(tmp_path):
    frame = pd.DataFrame({"day": [date(2020, 1, k) for k in range(1, 9)], "buys": [0, 1] * 4})
    frame["hour"] = [time(9 + k % 2) for k in range(8)]
    about = {"missing_ranges": {"day": [0]}, "variable_value_labels": {"hour": {time(0): "?"}}}
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", **about)
    assert "day" in sv.read_table(path, "buys").X
