"""A tree as text, rules and tables."""

import numpy as np
import pandas as pd
import pytest
from support import mixed_table

from siftvote import CHAID, CHAIDRegressor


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


def test_labels_stand_for_names_except_in_sql(customers):
    _, X, y = customers
    labels = {"region": "Where\u00a0do you\nlive?", "other": "Not a column"}
    model = CHAID(labels=labels).fit(X, y, sample_weight=[10, 50, 180, 90, 90, 50, 20, 10])
    assert model.rules()[1].startswith("Node 4: if Where do you live? is north and age > 20")
    assert "split on Where do you live?" in model.to_text()
    assert '"region"' in model.to_sql() and model.nodes().predictor[0] == "region"
    assert "if Q (region) is" in model.set_params(labels={"region": "Q", "age": "Q"}).rules()[0]


def test_a_notebook_shows_the_picture(customers):
    assert ">66.0% yes of 500<" in customers[0]._repr_mimebundle_()["text/html"]
    assert "66.0%" not in CHAID()._repr_html_()
