import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import mixed_table, reloaded

from siftvote import CHAID, CHAIDRegressor, SiftvoteError
from siftvote.data.table import as_table
from siftvote.learners.chaid.columns import LONG


def rates(positives, sizes=100, ordered=False):
    """One column `q`, whose values are the keys, with so many positive rows each."""
    sizes = np.broadcast_to(sizes, len(positives))
    values = [value for value, size in zip(positives, sizes, strict=True) for _ in range(size)]
    y = np.concatenate([np.arange(size) < hits for hits, size in zip(positives.values(), sizes, strict=True)])
    levels = [value for value in positives if value is not None]
    return pd.DataFrame({"q": pd.Categorical(values, levels, ordered=ordered)}), y.astype(int)


def branches(model):
    return model.nodes().branch[1:].str.removesuffix(" *").tolist()


@pytest.mark.parametrize("number", range(17))
def test_reference_trees(shared, number):
    case = json.loads((shared / "reference" / "chaid.json").read_text())["cases"][number]
    data = pd.read_csv(next((shared / "data" / "chaid").glob(f"{case['data']}.*")))
    nominal = [name for name in case["predictors"] if name not in case["ordinal"]]
    model = CHAID(None, 20, 7, nominal=nominal, ordinal=case["ordinal"])
    nodes = model.fit(data[case["predictors"]], data[case["target"]]).nodes()
    assert nodes.predictor[0] == case["root"]
    assert nodes.statistic[0] == pytest.approx(case["root_chi2"], abs=1e-4)
    assert sorted(nodes.n[nodes.stop_reason != ""]) == case["leaf_sizes"]
    child = np.array([(model.tree_.path(node) or [0])[0] for node in nodes.node])[model.apply(data)]
    groups = data[case["root"]].astype(str).groupby(child).unique()
    assert sorted(map(sorted, groups)) == case["root_groups"]


@pytest.mark.parametrize("model", [CHAID(), CHAID(exhaustive=True), CHAIDRegressor()], ids=repr)
def test_noise_rarely_splits(model):
    rng = np.random.default_rng(0)
    model.set_params(nominal=[0])
    runs = [model.fit(rng.integers(12, size=(600, 1)), rng.integers(2, size=600)).tree_ for _ in range(300)]
    assert np.mean([len(tree) > 1 for tree in runs]) <= 0.05


@pytest.mark.parametrize(
    ("blank", "expected", "multiplier"),
    [
        (10, ["q is 1, 2 or blank", "q is 3 or 4"], 7),
        (50, ["q is 1 or 2", "q is 3 or 4", "q is blank"], 12),
    ],
)
def test_blanks_float(blank, expected, multiplier):
    model = CHAID().fit(*rates({1: 10, 2: 10, 3: 90, 4: 90, None: blank}, ordered=True))
    assert branches(model) == expected
    assert model.nodes().bonferroni[0] == multiplier


def test_only_the_blanks_differ():
    model = CHAID().fit(*rates({1: 10, 2: 12, 3: 11, None: 80}, ordered=True))
    assert branches(model) == ["q is 1, 2 or 3", "q is blank"]


def test_only_nominal_categories_merge_across_others():
    X, y = rates({1: 10, 2: 90, 3: 10})
    assert branches(CHAID().fit(X, y)) == ["q is 1 or 3", "q is 2"]
    assert branches(CHAID(nominal="q").fit(X.astype(int), y)) == ["q is 1 or 3", "q is 2"]
    assert len(branches(CHAID().fit(X.astype(int), y))) == 3


def test_a_shift_in_the_mean_is_found():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": rng.random(2000), "step": rng.integers(6, size=2000)})
    model = CHAIDRegressor(1).fit(X, rng.normal(50 + 0.5 * (X.step > 3)))
    assert branches(model) == ["step <= 3", "step > 3"]
    assert model.nodes()["mean"][1:].tolist() == pytest.approx([50, 50.5], abs=0.1)


@pytest.mark.parametrize(
    "model", [CHAID(), CHAID(exhaustive=True), CHAID(ordinal_target=True), CHAIDRegressor()], ids=repr
)
def test_a_frequency_of_k_is_k_copies(model):
    X, y = mixed_table(300, 3)
    y = pd.factorize(y)[0]
    k, case = np.random.default_rng(1).integers(4, size=300), np.linspace(1, 2, 300)
    weighted = model.fit(X, y, sample_weight=k, case_weight=case).nodes()
    copies = np.repeat(np.arange(300), k)
    assert len(weighted) > 4
    pd.testing.assert_frame_equal(
        weighted, model.fit(X.iloc[copies], y[copies], sample_weight=None, case_weight=case[copies]).nodes()
    )


def test_the_scale_of_case_weights_changes_nothing():
    X, y = mixed_table(300, 3)
    nodes = CHAID().fit(X, y, case_weight=np.full(300, 1e4)).nodes()
    assert nodes.pop("weighted_n").tolist() == (1e4 * nodes.n).tolist()
    pd.testing.assert_frame_equal(nodes, CHAID().fit(X, y).nodes())


@pytest.mark.parametrize("kind", [CHAID, CHAIDRegressor])
def test_sample_weight_can_mean_case_weight(kind):
    X, y = mixed_table(300)
    y, case = pd.factorize(y)[0], np.linspace(1, 9, 300)
    assert (
        kind(weights="case").fit(X, y, sample_weight=case).to_text()
        == kind().fit(X, y, case_weight=case).to_text()
    )
    with pytest.raises(SiftvoteError, match="not both"):
        kind(weights="case").fit(X, y, sample_weight=case, case_weight=case)


def test_a_small_child_gives_way_to_another_predictor():
    X, y = rates({"a": 180, "b": 220, "c": 40}, [500, 460, 40])
    X["rare"] = X.q == "c"
    X["q"] = X.q == "a"
    assert CHAID(1).fit(X, y).nodes().predictor[0] == "q"
    assert CHAID(1, min_child=10).fit(X, y).nodes().predictor[0] == "rare"


@pytest.mark.parametrize("exhaustive", [False, True])
def test_a_small_child_gives_way_to_another_grouping(exhaustive):
    X, y = rates({1: 90, 2: 90, 3: 20, 4: 40}, [450, 450, 80, 40], ordered=True)
    assert branches(CHAID(1, exhaustive=exhaustive).fit(X, y)) == ["q is 1 or 2", "q is 3 or 4"]


@pytest.mark.filterwarnings("ignore:Categories that training never saw")
def test_values_that_training_never_met():
    X, y = rates({"a": 10, "b": 180}, [100, 200])
    new = pd.DataFrame({"q": ["a", "b", "new", None]})
    assert CHAID().fit(X, y).predict(new).tolist() == [0, 1, 1, 1]
    X, y = rates({"a": 10, "b": 180, None: 10}, [100, 200, 100])
    assert CHAID().fit(X, y).predict(new).tolist() == [0, 1, 0, 0]
    X, y = rates({1: 10, 5: 180, 9: 10}, [100, 200, 100])
    numbers = pd.DataFrame({"q": [-1e300, 1, 3, 5, 7, 1e300, np.nan]})
    assert CHAID().fit(X.astype(int), y).apply(numbers).tolist() == [1, 1, 2, 2, 3, 3, 2]
    X, y = rates({"XS": 0, "S": 10, "M": 0, "L": 90, "XL": 0}, [0, 200, 0, 100, 0], ordered=True)
    assert CHAID().fit(X, y).apply(pd.DataFrame({"q": X.q.cat.categories})).tolist() == [1, 1, 2, 2, 2]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("mark", ["nominal", "ordinal"])
def test_thousands_of_levels(n_classes, mark):
    rng = np.random.default_rng(0)
    level = rng.integers(4000, size=60_000)
    truth = level % n_classes if mark == "nominal" else level * n_classes // 4000
    y = np.where(rng.random(len(level)) < 0.8, truth, rng.integers(n_classes, size=len(level)))
    model = CHAID(1, **{mark: [0]}).fit(level[:, None], y)
    assert model.score(level[:, None], truth) > 0.98
    assert -1e6 < model.nodes().log10_p[0] < -1000
    assert "e-" in model.to_text()


@pytest.mark.parametrize("n_classes", [2, 3, 6])
@pytest.mark.parametrize("exhaustive", [False, True])
@pytest.mark.parametrize("n_rows", [200, 3000])
def test_an_identifier_does_not_split(n_classes, exhaustive, n_rows):
    X = pd.DataFrame({"id": np.arange(n_rows).astype(str)})
    y = np.random.default_rng(0).integers(n_classes, size=n_rows)
    assert len(CHAID(exhaustive=exhaustive).fit(X, y).tree_) == 1
    for target in y, np.random.default_rng(0).normal(y):
        assert len(CHAIDRegressor(exhaustive=exhaustive).fit(X, target).tree_) == 1


def test_auto_sizes():
    X, y = load_iris(return_X_y=True)
    model = CHAID().fit(X, y)
    assert (model.min_parent_, model.min_child_) == (10, 5)
    assert model.score(X, y) > 0.9
    model.fit(X, y, sample_weight=np.full(150, 7))
    assert (model.min_parent_, model.min_child_) == (100, 50)
    assert CHAID(min_parent=20).fit(X, y, sample_weight=np.full(150, 7)).min_child_ == 10


def test_reasons_for_stopping():
    def reason(X, y, **options):
        return CHAID(**options).fit(X, y).nodes().stop_reason.iloc[-1]

    X, y = rates({"a": 10, "b": 90})
    assert reason(X, y, max_depth=0) == "depth limit"
    assert reason(X, y, min_parent=201) == "too few rows to split"
    assert reason(X, y, min_parent=2, min_child=101) == "children would be too small"
    assert reason(X, y) == "no predictor varies"
    assert reason(*rates({"a": 0, "b": 100})) == "one target value"
    assert reason(*rates({"a": 50, "b": 52})) == "no significant split"


def test_unusable_rows_are_left_out_and_counted():
    X, y = mixed_table(200)
    y[:3], X.iloc[3:5] = None, np.nan
    frequency, case = np.ones(200), np.ones(200)
    frequency[5:8], case[8] = [0, -1, np.nan], 0
    X.loc[[0, 1, 2, 5, 6, 7, 8], "signal"] = 1e6
    model = CHAID().fit(X, y, sample_weight=frequency, case_weight=case)
    assert model.left_out_ == {"no target": 3, "no weight": 4, "no predictor": 2}
    pd.testing.assert_frame_equal(model.nodes(), CHAID().fit(X[9:], y[9:]).nodes())
    assert CHAID().fit(X, [np.nan, *y[1:]]).left_out_["no target"] == 3


@pytest.mark.parametrize("costs", [{(1, 0): 5}, {("1", "0"): 5}, [[0, 1], [5, 0]]])
def test_costs_change_the_class_and_not_the_splits(costs):
    X, y = rates({"a": 5, "b": 30})
    plain, costly = CHAID().fit(X, y), CHAID(costs=costs).fit(X, y)
    assert set(plain.predict(X)) == {0}
    assert (costly.predict(X) == (X.q == "b")).all()
    assert (costly.predict_proba(X) == plain.predict_proba(X)).all()


def test_three_ways_to_order_a_target():
    X, y = mixed_table(300, 3)
    codes, order = pd.factorize(y)[0], ["low", "middle", "high"]
    named = pd.Categorical.from_codes(codes, order, ordered=True)
    expected = CHAID(ordinal_target=True).fit(X, codes).tree_.statistic
    for model in CHAID(ordinal_target=True).fit(X, named), CHAID(ordinal_target=order).fit(X, list(named)):
        assert model.tree_.statistic == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("weighted", [False, True])
def test_long_tables_give_the_same_tree_as_a_table_of_floats(weighted):
    X, y = mixed_table(LONG, 3)
    rng, codes = np.random.default_rng(0), pd.factorize(y)[0]
    X["object"] = X.colour.astype(object)
    X["unshared"] = pd.Series(rng.integers(codes + 30).astype(str).astype(object), dtype=object)
    X["flag"] = rng.random(LONG) < 0.2 + codes / 5
    X["negative"] = rng.integers(-100, 40 * codes + 40).astype(np.int8)
    X["unsigned"] = rng.integers(codes + 20).astype(np.uint64)
    X["huge"] = rng.integers(10**12 * (codes + 2))
    X["nullable"] = pd.Series(rng.integers(codes + 4), dtype="Int64").mask(rng.random(LONG) < 0.1)
    X["boxed"] = pd.Series(rng.normal(codes)).astype(object)
    y[:50] = None
    weights = rng.integers(3, size=LONG) if weighted else None
    table = as_table(X)
    for name in X:
        options = {"predictors": name, "nominal": "unsigned", "max_depth": 1}
        long, plain = (CHAID(**options).fit(rows, y, sample_weight=weights) for rows in (X, table))
        assert long.to_text() == plain.to_text()
        assert (long.apply(X[X.columns[::-1]]) == plain.apply(table)).all()


def test_fit_needs_less_memory_than_a_table_of_bytes():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.integers(8, size=(200_000, 30), dtype=np.int8)), rng.integers(2, size=200_000)
    CHAID().fit(X, y)
    tracemalloc.start()
    CHAID().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.memory_usage().sum()


@pytest.mark.parametrize("model", [CHAID(costs={(1, 0): 3}), CHAIDRegressor()], ids=repr)
def test_round_trip(model, tmp_path):
    X, y = mixed_table(300)
    copy = reloaded(model.fit(X, pd.factorize(y)[0]), tmp_path)
    assert (copy.predict(X) == model.predict(X)).all()
    assert (copy.to_text(), copy.to_sql()) == (model.to_text(), model.to_sql())


@pytest.mark.parametrize(("part", "value"), [("routes", 0), ("routes", 10**9), ("column", 10**9)])
def test_a_damaged_tree_raises(part, value):
    X, y = mixed_table()
    model = CHAID().fit(X, y)
    getattr(model.tree_, part)[:] = value
    with pytest.raises(IndexError):
        model.predict(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_depth": -1}, "max_depth"),
        ({"min_child": "many"}, "min_child"),
        ({"alpha_merge": 5}, "alpha_merge"),
        ({"n_bins": 1000}, "n_bins"),
        ({"statistic": "person"}, "pearson"),
        ({"nominal": ["color"]}, "Did you mean 'colour'"),
        ({"first_split": "color"}, "Did you mean 'colour'"),
        ({"first_split": "empty"}, "cannot be on 'empty'"),
        ({"first_split": ["size", "colour"]}, "one column"),
        ({"labels": ["Why?"]}, "labels must be"),
        ({"class_weight": "balance"}, "balanced"),
        ({"ordinal": ["colour"]}, "no order"),
        ({"ordinal_target": True}, "lowest first"),
        ({"ordinal_target": ["class 0"]}, "lacks 'class 1'"),
        ({"costs": {("class 0", "class 7"): 2}}, "no class 'class 7'"),
        ({"costs": {"class 0": 2}}, "costs must be"),
        ({"costs": [[0, -1], [1, 0]]}, "0 or more"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(SiftvoteError, match=message):
        CHAID(**options).fit(*mixed_table())


def test_bad_data():
    X, y = mixed_table(LONG)
    with pytest.raises(SiftvoteError, match="must be numbers"):
        CHAIDRegressor().fit(X, y)
    with pytest.raises(SiftvoteError, match="No row can be used"):
        CHAID().fit(X, y, case_weight=np.zeros(LONG))
    X.loc[7, "noise"] = np.inf
    with pytest.raises(SiftvoteError, match="'noise' is infinite in row 8"):
        CHAID().fit(X, y)


def test_a_forced_first_split():
    X, y = mixed_table(600)
    model = CHAID(first_split="size", predictors=["signal"]).fit(X, y)
    nodes = model.nodes()
    assert nodes.predictor[0] == "size" and nodes.p_adjusted[0] > 0.05
    assert set(nodes.predictor[nodes.parent == 0]) == {"signal"}
    assert "first split forced on size" in model.describe()


@pytest.mark.parametrize(
    ("class_weight", "called"), [(None, []), ("balanced", ["b", "c"]), ({1: 3}, ["c"]), ({"1": 3}, ["c"])]
)
def test_class_weights_change_the_class_and_not_the_rates(class_weight, called):
    X, y = rates({"a": 20, "b": 40, "c": 80}, [1000, 200, 200])
    model = CHAID(class_weight=class_weight).fit(X, y)
    assert (model.predict(X) == X.q.isin(called)).all()
    assert (model.predict_proba(X) == CHAID().fit(X, y).predict_proba(X)).all()
    assert ("class weights" in model.to_text()) == bool(called)


def test_costs_are_described():
    model = CHAID(costs={(1, 0): 8}).fit(*rates({"a": 5, "b": 30}))
    assert model.describe().endswith("(taking 1 for 0 cost 8; any other error cost 1)")
    assert model.error_costs().tolist() == [[0, 1], [8, 0]]


@pytest.mark.parametrize(
    ("ours", "peer"), [(CHAID(2), DecisionTreeClassifier()), (CHAIDRegressor(2), DecisionTreeRegressor())]
)
def test_importances_are_scikit_learns_on_the_same_tree(ours, peer):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(2000, 2))
    X, y = np.c_[X, np.zeros(2000)], (rng.random(2000) < 0.1 + X @ [0.2, 0.5]).astype(int)
    assert ours.fit(X, y).feature_importances_ == pytest.approx(peer.fit(X, y).feature_importances_)
    assert not clone(ours).set_params(max_depth=0).fit(X, y).feature_importances_.any()


@pytest.mark.parametrize("n_rows", [200, LONG])
def test_polars_frames_are_matched_by_name(n_rows):
    polars = pytest.importorskip("polars")
    X, y = mixed_table(n_rows)
    frame = polars.from_pandas(X[["signal", "noise", "colour"]])
    model = CHAID().fit(frame, polars.Series(y.tolist()))
    assert (model.predict(frame[frame.columns[::-1]]) == model.predict(X)).all()
    assert model.score(X, y) > 0.85
