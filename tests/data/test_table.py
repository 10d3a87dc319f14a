from datetime import date

import numpy as np
import pandas as pd
import pytest
from support import mixed_table

import siftvote as sv
from siftvote.data.schema import NOMINAL, NUMERIC, ORDINAL
from siftvote.data.table import as_table


def test_kinds_follow_dtypes():
    frame = pd.DataFrame(
        {
            "whole": pd.array([1, None], dtype="Int64"),
            "boxed": np.array([1.5, 2], dtype=object),
            "day": pd.to_datetime(["1970-01-03", None]),
            "text": ["b", None],
            "flag": [True, False],
            "grade": pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
        }
    )
    table = as_table(frame)
    assert table.schema.kinds.tolist() == [NUMERIC] * 3 + [NOMINAL] * 2 + [ORDINAL]
    np.testing.assert_array_equal(table.values, [[1, 1.5, 2, 0, 1, 0], [np.nan, 2, np.nan, np.nan, 0, 1]])


def test_new_rows_are_matched_by_name_and_by_spelling():
    schema = as_table(pd.DataFrame({"x": [1.0, 2], "code": ["1", "2"]})).schema
    new = pd.DataFrame({"extra": 0, "code": [2.0, 7.0], "x": ["3", None]})
    np.testing.assert_array_equal(as_table(new, schema).values, [[3, 1], [np.nan, np.nan]])
    with pytest.raises(sv.SiftvoteError, match="lacks: 'x'"):
        as_table(new.drop(columns="x"), schema)
    with pytest.raises(sv.SiftvoteError, match="row 2 has 'tall'"):
        as_table(new.assign(x=["1", "tall"]), schema)
    with pytest.raises(sv.SiftvoteError, match="'x' is infinite in row 2"):
        as_table(new.assign(x=[1, np.inf]), schema)


def test_a_table_returns_to_the_same_frame():
    table = as_table(mixed_table()[0])
    np.testing.assert_array_equal(as_table(table.to_frame()).values, table.values)


def test_dates_stay_dates_behind_a_selector():
    X = pd.DataFrame({"noise": 0.0, "day": pd.date_range("2020-01-01", periods=200)})
    pd.testing.assert_frame_equal(as_table(X).to_frame(), X, check_dtype=False)
    tree = sv.recipe("chaid", select="anova", max_features=1).fit(X, X["day"] > "2020-04-09").estimator_
    assert tree.to_sql() == sv.CHAID().fit(X, X["day"] > "2020-04-09").to_sql()
    assert "2020-04-09" in tree.rules()[0]


@pytest.mark.parametrize("names", [["age", 400, 402.5], [400, 402, 404], [0, 1, 2], [1, 2, 0]])
def test_numbers_as_column_names_are_matched_too(names):
    frame = pd.DataFrame(np.eye(3), columns=names)
    schema = as_table(frame).schema
    np.testing.assert_array_equal(as_table(frame.iloc[:, [2, 0, 1]], schema).values, np.eye(3))


def test_lists_with_text_and_arrow_dates():
    assert as_table([[1.5, "a"], [None, "b"]]).schema.levels == {1: ["a", "b"]}
    days = pd.DataFrame({"day": pd.array([date(1970, 1, 3), None], dtype="date32[pyarrow]")})
    np.testing.assert_array_equal(as_table(days).values.ravel(), [2, np.nan])
    with pytest.raises(sv.SiftvoteError, match="Row 3 has no label"):
        sv.SVM().fit(np.eye(3), ["a", "b", np.nan])


def test_a_prepared_frame_keeps_its_index():
    X = mixed_table()[0][::-1]
    assert sv.Preparation(one_hot=False).fit_transform(X).index.equals(X.index)
