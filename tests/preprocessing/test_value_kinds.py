import numpy as np
import pandas as pd
import pytest
from marker_designs import reads
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import roc_auc_score

import siftvote as sv
from siftvote.data.table import as_table
from siftvote.data.value_kinds import kind_of
from siftvote.estimators.parts import parts_of
from siftvote.preprocessing.depth import common_depth
from siftvote.preprocessing.logarithm import SkewedLog
from siftvote.selection.univariate import TopColumns


def amounts(rng, n_rows=30):
    return rng.lognormal(10, 2, 100) * rng.lognormal(0, 0.4, (n_rows, 100))


def cycles(rng, n_rows=30):
    return (rng.uniform(20, 33, 12) + rng.normal(0, 1, (n_rows, 12))).round(2)


def frame_of(values, y=None):
    y = np.arange(len(values)) % 2 if y is None else y
    return pd.DataFrame(values).add_prefix("f").assign(label=np.where(y, "ill", "well"))


TABLES = [
    ("amounts", amounts),
    ("amounts", lambda rng, n: amounts(rng, n) * 1e-12),
    ("amounts", lambda rng, n: (100 * amounts(rng, n)).round() * (rng.random((n, 100)) < 0.9)),
    ("logs", lambda rng, n: np.log2(amounts(rng, n))),
    ("logs", lambda rng, n: np.log10(amounts(rng, n)) - 4),
    ("counts", lambda rng, n: reads(rng, (n // 2, n // 2)).X),
    ("log2", lambda rng, n: np.log2(reads(rng, (n // 2, n // 2)).X + 1).round(4)),
    ("shares", lambda rng, n: rng.dirichlet(rng.lognormal(0, 1, 50), n) * 100),
    ("ct", lambda rng, n: np.where(rng.random((n, 12)) < 0.1, 40, cycles(rng, n))),
    ("plain", lambda rng, n: rng.normal(size=(n, 100))),
    ("plain", lambda rng, n: np.column_stack([rng.poisson(1, (n, 60)), rng.integers(18, 90, (n, 2))])),
    ("plain", lambda rng, n: load_wine().data),
]


@pytest.mark.parametrize("n_rows", [6, 60])
@pytest.mark.parametrize(("kind", "make"), TABLES)
def test_the_kind_is_told_from_the_table(kind, make, n_rows):
    assert {kind_of(as_table(make(np.random.default_rng(seed), n_rows))) for seed in range(3)} == {kind}


def test_pixels_are_not_counts():
    assert kind_of(as_table(15 * load_digits().data)) != "counts"


def test_the_decision_is_said_stored_and_overruled():
    frame = frame_of(np.log2(amounts(np.random.default_rng(0))))
    run = sv.Study(frame, "label").inspect()
    assert run.summary["values"] == "logs" and "logs of unknown base" in " ".join(run.summary["notes"])
    assert sv.read_table(frame, "label", values="log2").to_table().schema.value_kind == "log2"
    with pytest.raises(sv.SiftvoteError, match="log3"):
        sv.read_table(frame, "label", values="log3")


@pytest.mark.parametrize("word", ["ND", "Undetermined", "No Ct"])
def test_a_cycle_threshold_that_was_never_reached_is_the_highest(word):
    values = cycles(np.random.default_rng(0))
    cells = values.astype(object)
    cells[:10, values.mean(axis=0).argmax()] = cells[0, 0] = word
    data = sv.read_table(frame := frame_of(cells), "label")
    assert data.reading.values == "ct" and data.X.iloc[0, 0] == data.X.max().max() > 30
    assert data.reading.read_new(frame.head(1)).X.iloc[0, 0] == data.X.iloc[0, 0]


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({}, None),
        ({"normalize": "total"}, "amounts"),
        ({"log": "auto"}, "log10"),
        ({"normalize": "clr"}, "ln"),
        ({"rank": True}, "plain"),
    ],
)
def test_a_step_says_what_its_values_then_are(options, kind):
    step = sv.Preparation(**options, scale="none").fit(amounts(np.random.default_rng(0)))
    assert step.output_.value_kind == kind


@pytest.mark.parametrize("as_shares", [False, True])
@pytest.mark.parametrize("recipe", ["svm-ensemble", "logistic", "forest", "panel", "chaid"])
def test_a_model_learns_neither_depth_nor_its_zeros(recipe, as_shares):
    X, y, *_ = reads(np.random.default_rng(0), (100, 100), deeper=3, depth=2000, effect=0, width=150)
    frame = frame_of(X / X.sum(axis=1, keepdims=True) if as_shares else X, y)
    options = {"members": 3} if recipe == "svm-ensemble" else {}
    model = sv.Study(frame[::2], "label").fit(recipe, folds=2, permutations=0, jobs=1, **options).model
    assert roc_auc_score(y[1::2], model.predict_proba(frame[1::2].drop(columns="label"))[:, 0]) < 0.66
    assert roc_auc_score(y, (X > 0).sum(axis=1)) > 0.9


def test_a_rows_thinning_does_not_depend_on_its_neighbours_or_change_an_age():
    X = frame_of(reads(np.random.default_rng(0)).X).drop(columns="label").assign(age=np.arange(20.0, 80))
    step = sv.Preparation(normalize="depth", scale="none").fit(X)
    np.testing.assert_array_equal((whole := step.transform(X))[7], step.transform(X[7:8])[0])
    assert (whole[:, -1] == X["age"]).all() and whole[:, :-1].sum(axis=1).std() < 200


@pytest.mark.parametrize("scale", [np.exp2, np.asarray])
def test_blank_non_detects_are_low_for_markers_selectors_and_models(scale):
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    logs = np.append(np.full(10, 18), rng.normal(20, 2, 190)) + rng.normal(0, 0.6, (80, 200))
    logs[:, :10] -= 4 * (1 - y[:, None])
    X = np.where(logs < 16.3, np.nan, scale(logs))
    assert set(sv.find_markers(X, y).confirmed[:10]) == {f"x{j}" for j in range(10)}
    assert set(TopColumns(10).fit(X, y).chosen_) == set(range(10))
    assert sv.recipe("logistic").fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9


def test_a_selection_does_not_lose_sight_of_non_detects():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    logs = np.append(np.full(10, 18), rng.normal(20, 2, 90)) + rng.normal(0, 0.6, (80, 100))
    logs[:, :10] -= 4 * (1 - y[:, None])
    study = sv.Study(frame_of(np.where(logs < 16.3, np.nan, 2**logs), y), "label")
    assert (
        study.evaluate("logistic", select="anova", max_features=3, folds=2, jobs=1).summary["accuracy"] > 0.95
    )


def test_reads_are_spared_unless_depth_goes_with_the_class():
    depths = np.geomspace(1e4, 1e6, 40)
    assert common_depth(depths, np.arange(40) % 2) == np.median(depths)
    assert common_depth(depths, np.arange(40) < 20) == common_depth(depths, None) == pytest.approx(1e4)


def test_blanks_at_random_get_the_median():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((30, 100)) < 0.05, np.nan, amounts(rng))
    expected = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    np.testing.assert_allclose(sv.Preparation(scale="none").fit_transform(X), expected)


def test_a_users_step_removes_only_the_choice_that_it_settles():
    X, y = amounts(np.random.default_rng(0)) ** 5, np.arange(30) % 2
    X[:, :40] *= 10.0 ** y[:, None]
    for prepare, is_logged in [
        ({"normalize": "total"}, True),
        ({"scale": "pareto"}, True),
        ({"normalize": "snv"}, False),
    ]:
        assert bool(parts_of(sv.recipe("logistic", prepare=prepare).fit(X, y), SkewedLog)) == is_logged
    model = sv.recipe("svm-ensemble", prepare={"normalize": "total"}, n_members=6, random_state=0).fit(X, y)
    assert {"log"} <= set(model.member_table()["transform"]) <= {"standard", "log"}
    with pytest.raises(sv.SiftvoteError, match="derivative"):
        sv.recipe("logistic", prepare={"window": 9})


def test_coefficients_exist_only_if_they_multiply_the_columns():
    X, y = amounts(np.random.default_rng(0)), np.arange(30) % 2
    model = sv.Logistic(log="auto").fit(X, y)
    with pytest.raises(AttributeError, match="term_coefficients_"):
        model.coef_  # noqa: B018
    scores = np.log10(X) @ model.term_coefficients_[0] + model.intercept_
    np.testing.assert_allclose(scores, model.decision_function(X), atol=1e-8)
    assert not hasattr(sv.Logistic().fit(pd.DataFrame({"site": list("abc") * 10}), y), "coef_")


def test_a_tree_over_layers_does_not_learn_one_layers_depth():
    rng = np.random.default_rng(0)
    X, y, *_ = reads(rng, (100, 100), deeper=3, depth=2000, effect=0, width=150)
    taxa = frame_of(X, y).assign(sample=[f"s{row}x" for row in range(200)])
    other = pd.DataFrame(rng.normal(size=(200, 30))).add_prefix("m").assign(sample=taxa["sample"])
    run = sv.Study({"taxa": taxa, "other": other}, "label").fit("chaid", folds=3, permutations=0, jobs=1)
    assert run.summary["auc"] < 0.66
