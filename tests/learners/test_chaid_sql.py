"""A tree's SQL in real databases, against `predict`."""

import databases
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import mixed_table

import siftvote as sv
from siftvote.learners.chaid.sql import _number

pytestmark = [pytest.mark.xdist_group("databases"), pytest.mark.filterwarnings("ignore:Categories that")]
BUSHY = {"max_depth": 4, "min_child": 3, "alpha_split": 1, "alpha_merge": 0.4}
WORDS = [
    "a",
    "A",
    "á",
    "a ",
    "O'Brien",
    '"',
    "`",
    "NULL",
    "",
    "back\\slash",
    "\\",
    "100%",
    "line\nbreak",
    "--",
    "😀",
]


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres", "mariadb"])
def database(request):
    with getattr(databases, request.param)() as connection:
        yield databases.Database(request.param, connection)


def assert_agrees(database, model, X):
    """`X` holds the rows that the database has, as Python has them."""
    nodes, *shares, called = database.select(model.sql_columns(dialect=database.dialect))
    assert nodes == model.apply(X).tolist()
    assert np.array(called, model.predict(X).dtype).tolist() == model.predict(X).tolist()
    if shares:
        assert (
            pytest.approx(model.predict_proba(X)[:, -len(shares) :], rel=1e-14) == np.array(shares, float).T
        )


@pytest.mark.parametrize("seed", range(4))
def test_awkward_names_words_and_numbers(database, seed):
    rng, n = np.random.default_rng(seed), 200
    X = pd.DataFrame(
        {
            'the "size"': rng.normal(size=n) * 10.0 ** rng.integers(-20, 20),
            "it's; `--": rng.choice(np.array(WORDS, dtype=object), n),
            "select": pd.Categorical(rng.choice(list("acdf"), n), list("abcdefg"), ordered=True),
            "code": rng.integers(5, size=n) / 10,
        }
    )
    X, y = X.mask(rng.random(X.shape) < rng.choice([0, 0.15], 4)), rng.integers(3, size=n)
    if seed % 2:
        model = sv.CHAIDRegressor(**BUSHY, nominal="code").fit(X, y / 7)
    else:
        model = sv.CHAID(**BUSHY, nominal="code", costs=[[0, 1, 1], [3, 0, 1], [1, 2, 0]])
        model.fit(X, np.array(["it's", 'a "b"', "\\"])[y])
    new = X.assign(code=X.code * 2, select=np.resize(list("abcdefgh"), n))
    new.iloc[::5, 1], new.iloc[:, 0] = "unseen", np.nextafter(new.iloc[:, 0], np.inf)
    rows = pd.concat([X, new.mask(rng.random(X.shape) < 0.2)], ignore_index=True)
    database.load(rows, ["DOUBLE PRECISION", "TEXT", "TEXT", "DOUBLE PRECISION"])
    assert len(model.tree_) > 20
    assert_agrees(database, model, rows)


@pytest.mark.parametrize("kind", ["REAL", "DOUBLE PRECISION", "DECIMAL(8, 2)"])
@pytest.mark.parametrize("nominal", [None, "spend"])
def test_values_that_sit_on_a_cut(database, kind, nominal):
    X = pd.DataFrame({"spend": np.resize([-2.2, -0.7, 0.1, 0.3, 0.7, 1.1, 2.2, 19.99], 160)})
    model = sv.CHAID(nominal=nominal).fit(X, np.arange(160) % 2)
    database.load(X, [kind])
    assert_agrees(database, model, X)


@pytest.mark.parametrize("words", [[False, True], ["FALSE", "TRUE"]])
@pytest.mark.parametrize("kind", ["BOOLEAN", "INTEGER"])
def test_booleans(database, words, kind):
    flags = np.arange(60) % 3 == 0
    for wanted in flags, ~flags:
        X = pd.DataFrame({"owner": np.array(words)[wanted.astype(int)]})
        database.load(pd.DataFrame({"owner": wanted.astype(bool if kind == "BOOLEAN" else int)}), [kind])
        assert_agrees(database, sv.CHAID().fit(X, flags), X)


@pytest.mark.parametrize(("kind", "step"), [("DATE", "D"), ("TIMESTAMP", "D"), ("TIMESTAMP", "4021s")])
def test_dates(database, kind, step):
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=100, freq=step)})
    database.load(X.astype(str), [kind])
    assert_agrees(database, sv.CHAID().fit(X, np.arange(100) // 10 % 2), X)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """The codes that a database holds, and the model of an SPSS file of them."""
    rng, file = np.random.default_rng(0), tmp_path_factory.mktemp("survey") / "survey.sav"
    frame = pd.DataFrame(
        {"region": rng.choice([1.0, 2, 3, 4, 9], 900), "age": rng.choice([20.0, 40, 60, 99], 900)}
    )
    bought = 1.0 + (rng.random(900) < 0.1 + 0.4 * frame.region.isin([1, 3]) + 0.4 * (frame.age == 60))
    pyreadstat.write_sav(
        frame.assign(bought=bought),
        file,
        variable_value_labels={"region": {1: "north", 2: "south", 4: "west"}, "bought": {1: "no", 2: "yes"}},
        variable_measure={"region": "nominal", "age": "scale", "bought": "nominal"},
        missing_ranges={"region": [9], "age": [99]},
    )
    return frame, sv.Study(file, target="bought")


@pytest.mark.parametrize("kind", ["INTEGER", "DOUBLE PRECISION", "DECIMAL(8, 2)"])
def test_spss_codes_and_their_missing_values(database, survey, kind):
    frame, study = survey
    model = study.fit("chaid", folds=2, jobs=1).model
    assert set(model.kept_columns()) == {"region", "age"}
    database.load(frame, [kind, kind])
    assert_agrees(database, model, frame)


def test_sql_without_a_dialect_is_right_or_refused(database):
    X, y = mixed_table(300)
    model = sv.CHAID().fit(X, y)
    database.load(X[["signal", "noise", "colour", "size"]], ["DOUBLE PRECISION"] * 2 + ["TEXT"] * 2)
    if database.dialect == "mariadb":
        with pytest.raises(Exception, match="ask for the dialect mysql"):
            database.select(model.to_sql())
    else:
        assert database.select(model.to_sql()) == [model.predict(X).tolist()]


def test_a_deep_tree_and_a_lone_root(database):
    X, y = pd.DataFrame(np.eye(61, 60)).add_prefix("q"), np.arange(61) < 60
    deep = sv.CHAID(None, 1, 1, alpha_split=1).fit(X, y)
    assert deep.tree_.depth.max() == 60
    database.load(X, ["INTEGER"] * 60)
    for model in deep, sv.CHAID(0).fit(X, y):
        assert_agrees(database, model, X)


def test_every_number_is_read_back(database):
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=500) * 10.0 ** rng.integers(-30, 30, 500)).tolist()
    database.load(pd.DataFrame({"one": [1.0]}), ["DOUBLE PRECISION"])
    assert database.select(", ".join(f"one * {_number(number)}" for number in numbers)) == [
        [one] for one in numbers
    ]


def test_the_probability_of_a_named_class(database):
    X, y = mixed_table(300, 3)
    model = sv.CHAID(predictors="signal").fit(X, y)
    database.load(X[["signal"]], ["DOUBLE PRECISION"])
    [found] = database.select(model.to_sql("probability", target="class 1", dialect=database.dialect))
    assert np.array(found, float) == pytest.approx(model.predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (sv.CHAID, {"output": "probability"}, "target is one of"),
        (sv.CHAID, {"output": "probability", "target": 7}, "no class '7'"),
        (sv.CHAID, {"output": "probabilty"}, "Did you mean 'probability'"),
        (sv.CHAID, {"dialect": "postgress"}, "Did you mean 'postgres'"),
        (sv.CHAIDRegressor, {"output": "probability"}, "no probabilities"),
    ],
)
def test_bad_requests(kind, options, message):
    with pytest.raises(sv.SiftvoteError, match=message):
        kind().fit(np.eye(30), np.arange(30) % 3).to_sql(**options)


def test_times_with_a_zone(database):
    if database.dialect == "mariadb":
        pytest.skip("MariaDB has no type that keeps a time zone")
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=100, freq="h", tz="Asia/Tokyo")})
    database.load(X.astype(str), ["TIMESTAMPTZ"])
    assert_agrees(database, sv.CHAID().fit(X, np.arange(100) // 10 % 2), X)


@given(st.text(max_size=6))
@example("\0'")
def test_any_text_stays_text(text):
    X = pd.DataFrame({"word": [f"a{text}", "other", "other"] * 10})
    with databases.sqlite() as connection:
        database = databases.Database("sqlite", connection)
        database.load(X, ["TEXT"])
        model = sv.CHAID().fit(X, [0, 1, 1] * 10)
        assert database.select(model.to_sql()) == [[0, 1, 1] * 10]
