"""A tree as text, rules, tables and SQL."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import mixed_table

from siftvote import CHAID, CHAIDRegressor
from siftvote.learners.chaid.sql import literal


def in_sqlite(expression, X):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("rows", database, index=False)
        return [row[0] for row in database.execute(f"SELECT {expression} FROM rows ORDER BY rowid")]


def awkward_table(seed, words):
    rng, n = np.random.default_rng(seed), 300
    X = pd.DataFrame(
        {
            'the "size"': rng.normal(size=n) * 10.0 ** rng.integers(-20, 20),
            "it's; --": rng.choice(np.array(words, dtype=object), n),
            "select": pd.Categorical(rng.choice(list("acdf"), n), list("abcdefg"), ordered=True),
            "code": rng.integers(5, size=n) / 10,
            "day": pd.Timestamp("2024-01-01", tz="Asia/Tokyo")
            + pd.to_timedelta(rng.integers(10**7, size=n), "s"),
        }
    )
    X = X.mask(rng.random(X.shape) < rng.choice([0, 0.15], X.shape[1]))
    return X.assign(flag=rng.random(n) < 0.5), rng.integers(3, size=n)


@given(st.integers(0, 10**6), st.lists(st.text(max_size=4), max_size=4), st.booleans())
def test_sql_gives_the_answers_of_predict(seed, words, numeric):
    X, y = awkward_table(seed, [*words, "O'Brien", '"', "NULL"])
    options = {"max_depth": 6, "min_child": 3, "alpha_split": 1, "alpha_merge": 0.4, "nominal": "code"}
    model = (
        CHAIDRegressor(**options) if numeric else CHAID(**options, costs=[[0, 1, 1], [3, 0, 1], [1, 2, 0]])
    )
    model.fit(X, y / 7 if numeric else np.array(["it's", 'a "b"', ""])[y])
    new = X.sample(frac=1, random_state=0).assign(code=X.code.to_numpy() * 2)
    new["select"] = np.resize(list("abcdefgh"), len(X))
    new.iloc[::5, 1] = "unseen"
    new.iloc[:, 0] = np.nextafter(new.iloc[:, 0], np.inf)
    new.iloc[:, :5] = new.iloc[:, :5].mask(np.random.default_rng(0).random((len(X), 5)) < 0.2)
    assert len(model.tree_) > 20
    for rows in X, new:
        assert in_sqlite(model.to_sql(), rows) == model.predict(rows).tolist()
        assert in_sqlite(model.to_sql("node"), rows) == model.apply(rows).tolist()


def test_sqlite_reads_back_every_number():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=20_000) * 10.0 ** rng.integers(-30, 30, 20_000)
    with closing(sqlite3.connect(":memory:")) as database:
        for number in [*numbers.tolist(), 0.0, 5.1, np.inf]:
            assert database.execute(f"SELECT {literal(number)}").fetchone()[0] == number
    assert literal(5.1) == "5.1"


def test_sql_of_a_deep_tree_and_of_a_lone_root():
    X = pd.DataFrame(np.eye(61, 60)).add_prefix("q")
    y = np.arange(61) < 60
    deep = CHAID(None, 1, 1, alpha_split=1).fit(X, y)
    assert deep.tree_.depth.max() == 60
    for model in deep, CHAID(0).fit(X, y):
        assert in_sqlite(model.to_sql(), X) == model.predict(X).tolist()


@pytest.fixture
def customers():
    cells = pd.DataFrame(
        [
            ("north", 20, 10, 90),
            ("north", 60, 50, 50),
            ("south, east", 20, 180, 20),
            ("south, east", 60, 90, 10),
        ],
        columns=["region", "age", "yes", "no"],
    ).melt(["region", "age"])
    X, y = cells[["region", "age"]], cells.variable
    return CHAID().fit(X, y, sample_weight=cells.value), X, y


def test_printed_tree(customers):
    assert customers[0].to_text().splitlines() == [
        "[0] all rows: yes (66.0% of 500); split on region, chi-square 192.5, df 1, adjusted p 9e-44",
        "|-- [1] region is north: no (70.0% of 200); split on age, chi-square 38.1, df 1, adjusted p 6.7e-10",
        "|   |-- [3] age <= 20 *: no (90.0% of 100); no predictor varies",
        "|   `-- [4] age > 20: no (50.0% of 100); no predictor varies",
        '`-- [2] region is "south, east" *: yes (90.0% of 300); no significant split',
        "",
        "Figures are of the training rows. * also takes blanks and unseen categories.",
    ]


def test_rules(customers):
    assert customers[0].rules() == [
        "Node 3: if region is north and age <= 20 (or blank), then no (90.0% of 100)",
        "Node 4: if region is north and age > 20, then no (50.0% of 100)",
        'Node 2: if region is "south, east" (or blank or unseen), then yes (90.0% of 300)',
    ]


def test_a_rule_names_a_column_once():
    X, y = mixed_table(600, 4)
    model = CHAID(5, 4, 2, alpha_merge=1e-30, predictors="signal").fit(X, y)
    assert model.tree_.depth.max() > 2
    assert all(rule.count("signal") == 1 for rule in model.rules())


def test_dates_read_as_dates():
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=100)})
    assert "day <= 2024-01-30" in CHAID().fit(X, np.arange(100) < 30).rules()[0]


def test_gains(customers):
    model, X, y = customers
    gains = model.gains("yes")
    assert gains.node.tolist() == [2, 4, 3]
    assert gains.lift.tolist() == pytest.approx(np.array([0.9, 0.5, 0.1]) / 0.66)
    assert gains.cumulative_gain.tolist() == pytest.approx([270 / 330, 320 / 330, 1])
    assert gains.cumulative_share.tolist() == pytest.approx([0.6, 0.8, 1])
    assert model.gains()["class"].tolist() == ["no"] * 3 + ["yes"] * 3

    given_rows = model.gains("yes", X, y, [9, 1, 1, 1, 1, 1, 9, 9])
    assert (set(gains.data), set(given_rows.data)) == ({"training"}, {"given"})
    assert given_rows.node.tolist() == [2, 4, 3]
    assert given_rows.response.tolist() == pytest.approx([0.1, 0.5, 0.9])


def test_gains_of_a_numeric_target():
    X, _ = mixed_table(300)
    model = CHAIDRegressor().fit(X, X.signal)
    gains = model.gains()
    assert gains["mean"].is_monotonic_decreasing
    assert gains.cumulative_mean.iloc[-1] == pytest.approx(X.signal.mean())
    pd.testing.assert_frame_equal(gains.drop(columns="data"), model.gains(X, X.signal).drop(columns="data"))


def test_node_counts_are_those_of_the_rows_that_reach_them():
    X, y = mixed_table(500, 3)
    model = CHAID().fit(X, y)
    counts = pd.crosstab(model.apply(X), y)
    assert (model.nodes().filter(like="count_").loc[counts.index].to_numpy() == counts.to_numpy()).all()
