import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer
from support import mixed_table, reloaded

import siftvote as sv
from siftvote.core.seeds import stream
from siftvote.data.table import as_table
from siftvote.estimators.routing import SubjectFolds
from siftvote.selection.cfs import CFSEvaluator
from siftvote.selection.evaluator import Evaluator, Scorer, TrainingRows
from siftvote.selection.evaluators import FilteredEvaluator, as_evaluator
from siftvote.selection.wrapper import WrapperEvaluator, WrapperScorer
from siftvote.selection.wrapper_bayes import NaiveBayesScorer
from siftvote.selection.wrapper_neighbours import NeighboursScorer

REFERENCE_TABLES = ["iris", "labor", "vote", "ionosphere", "glass", "diabetes", "soybean", "vehicle"]


def bound(evaluator, X, y, weights=None, groups=None):
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
    rows = TrainingRows(
        as_table(X).with_roles(weight=weights, subject=groups), np.unique(y, return_inverse=True)[1]
    )
    return as_evaluator(evaluator).bind(rows, stream(0))


@st.composite
def nominal_cases(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_rows = draw(st.integers(30, 140))
    y = rng.integers(3, size=n_rows)
    codes = np.where(rng.random((n_rows, 6)) < 0.5, y[:, None], rng.integers(4, size=(n_rows, 6)))
    X = pd.DataFrame(codes % [2, 2, 2, 3, 4, 4]).astype("category")
    X = X.mask(rng.random(X.shape) < draw(st.sampled_from([0, 0.01, 0.3])))
    weights = draw(st.sampled_from([np.ones(n_rows), rng.integers(1, 4, n_rows), rng.random(n_rows)]))
    return X, y, weights, sorted(draw(st.sets(st.integers(0, 5), min_size=1)))


def slow_uncertainty(a, b, weights):
    counts = np.zeros((5, 5))
    np.add.at(counts, (a, b), weights)  # A blank's code is -1, so it lands last.
    joint, of_a, of_b = counts[:-1, :-1], counts[:-1].sum(axis=1), counts[:, :-1].sum(axis=0)
    joint = joint + joint / joint.sum() * counts[-1, -1]
    joint += np.outer(of_a / of_a.sum(), counts[-1, :-1]) + np.outer(counts[:-1, -1], of_b / of_b.sum())
    apart = entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1))
    uncertainty = 2 * (apart - entropy(joint.ravel())) / apart
    return uncertainty if uncertainty > 1e-6 else 0


@given(nominal_cases())
def test_merit_matches_the_slow_twin(case):
    X, y, weights, columns = case
    codes = [X[j].cat.codes.to_numpy() for j in columns]
    relevant = sum(slow_uncertainty(a, y, weights) for a in codes)
    redundant = sum(slow_uncertainty(a, b, weights) or 1 for a, b in combinations(codes, 2))
    expected = relevant / np.sqrt(len(columns) + 2 * redundant)
    assert bound("cfs", X, y, weights).score(columns) == pytest.approx(expected, abs=1e-7)


@given(nominal_cases())
def test_flips_score_as_the_flipped_subsets_do(case):
    X, y, weights, columns = case
    flips = bound("cfs", X, y, weights).score_flips(np.array(columns))
    scorer = bound("cfs", X, y, weights)
    assert flips == pytest.approx([scorer.score(sorted({j} ^ set(columns))) for j in range(6)], abs=1e-12)


@given(nominal_cases())
def test_consistency_matches_the_slow_twin(case):
    X, y, weights, columns = case
    patterns = [str(row) for row in X[columns].astype(float).to_numpy().tolist()]
    expected = pd.Series(weights).groupby([patterns, y]).sum().groupby(level=0).max().sum() / weights.sum()
    twice = bound("consistency", X, y, weights).score_many(np.tile(columns, 2), len(columns) * np.arange(3))
    assert twice == pytest.approx([expected] * 2)
    merit = bound("cfs", X, y, weights).score(columns)
    assert bound("both", X, y, weights).score(columns) == pytest.approx(merit * expected)


@pytest.mark.parametrize("name", REFERENCE_TABLES)
def test_scores_and_searches_against_weka(shared, name):
    reference = json.loads((shared / "reference" / "weka.json").read_text())["datasets"][name]
    data = sv.read_table(shared / ("reference" if name == "vehicle" else "data/tables") / f"{name}.arff")
    cfs, consistency = bound("cfs", data.X, data.y), bound("consistency", data.X, data.y)
    for subset in [*reference["subsets"], {"indices": [], **reference["empty_subset"]}]:
        assert cfs.score(subset["indices"]) == pytest.approx(subset["cfs_merit"], abs=1e-6)
        assert consistency.score(subset["indices"]) == pytest.approx(subset["consistency"])
    assert cfs.to_class == pytest.approx(reference["cfs_merit_of_each_single_attribute"], abs=1e-6)

    searches = reference["genetic_search"]
    local = bound(CFSEvaluator(locally_predictive=True), data.X, data.y)
    completed = local.completed(np.array(searches["cfs"]["indices"]), most=100)
    assert completed.tolist() == searches["cfs_locally_predictive"]["indices"]

    goals = {
        "cfs": max(searches["cfs"]["merit"], reference["best_first_cfs"]["merit"]),
        "consistency": searches["consistency"]["merit"],
    }
    for evaluator, goal in goals.items():
        for seed in range(5):
            assert sv.GeneticSelector(evaluator, random_state=seed).fit(data.X, data.y).score_ > goal - 1e-6


@given(st.integers(0, 10**6), st.sets(st.integers(0, 5), min_size=1), st.booleans())
def test_the_fast_wrapper_equals_refitting(seed, columns, plain):
    class Refitted(sv.NaiveBayes):
        pass

    X, y = mixed_table(90, n_classes=3, seed=seed)
    y[0] = "a class of one row"
    rng = np.random.default_rng(seed)
    given = () if plain else (rng.random(90) + 0.5, rng.integers(30, size=90))
    metric = "accuracy" if plain else "balanced_accuracy"
    fast = bound(WrapperEvaluator(cv=3, metric=metric), X, y, *given)
    slow = bound(WrapperEvaluator(Refitted(), cv=3, metric=metric), X, y, *given)
    assert (type(fast), type(slow)) == (NaiveBayesScorer, WrapperScorer)
    assert fast.score(sorted(columns)) == pytest.approx(slow.score(np.array(sorted(columns))))


@given(st.integers(0, 10**6), st.sets(st.integers(0, 5)), st.integers(1, 70), st.booleans())
def test_the_neighbours_wrapper_equals_refitting(seed, columns, k, plain):
    class Refitted(sv.KNN):
        pass

    X, y = mixed_table(90, n_classes=3, seed=seed)
    rng = np.random.default_rng(seed)
    X["untied"], y[0] = rng.normal(size=90), "a class of one row"
    given = () if plain else (rng.random(90) + 0.5, rng.integers(30, size=90))
    fast, slow = (bound(WrapperEvaluator(kind(k), cv=3), X, y, *given) for kind in (sv.KNN, Refitted))
    assert (type(fast), type(slow)) == (NeighboursScorer, WrapperScorer)
    columns = np.array([*sorted(columns), 6])
    assert fast.score(columns) == pytest.approx(slow.score(columns))


def test_equally_near_rows_do_not_favour_the_first_class_of_a_sorted_table():
    y = np.repeat([0, 1], [30, 270])
    assert bound(WrapperEvaluator(sv.KNN()), np.ones((300, 1)), y).score(np.array([0])) > 0.7


@pytest.mark.parametrize(
    "estimator",
    [
        sv.NaiveBayes(),
        KNeighborsClassifier(),
        KNeighborsClassifier(4),
        KNeighborsClassifier(p=1),
        KNeighborsClassifier(weights="distance"),
    ],
)
def test_the_wrapper_is_cross_validation(estimator):
    rng = np.random.default_rng(0)
    y = np.arange(1100) % 3
    X = rng.normal(y[:, None], size=(1100, 3))
    expected = np.mean(cross_val_predict(estimator, X[:, :2], y, cv=SubjectFolds(5, None, 0)) == y)
    assert bound(WrapperEvaluator(estimator), X, y).score(np.array([0, 1])) == pytest.approx(expected)


def test_the_wrapper_never_sees_a_held_out_subject():
    rng = np.random.default_rng(0)
    subjects = np.arange(60).repeat(3)
    X, y = rng.normal(size=(60, 4))[subjects], subjects % 2
    nearest, columns = WrapperEvaluator(KNeighborsClassifier(1)), np.arange(4)
    assert bound(nearest, X, y).score(columns) > 0.9
    assert bound(nearest, X, y, groups=subjects).score(columns) < 0.7
    assert bound(FilteredEvaluator(nearest, "bootstrap"), X[::3], y[::3]).score(columns) < 0.75


def test_balancing_equals_giving_each_class_the_same_weight():
    X, y = mixed_table(200, n_classes=4)
    y = y == "class 0"
    expected = bound("cfs", X, y, np.where(y, 2, 2 / 3)).score([0, 2])
    assert bound("filtered", X, y).score([0, 2]) == pytest.approx(expected)
    assert bound("cfs", X, y).score([0, 2]) != pytest.approx(expected)


def test_a_filter_transforms_the_rows():
    X, y = np.array([[-2.0], [-1], [1], [2]]).repeat(10, axis=0), np.array([0, 1, 0, 1]).repeat(10)
    folded = FilteredEvaluator("consistency", None, FunctionTransformer(np.abs))
    assert (bound("consistency", X, y).score([0]), bound(folded, X, y).score([0])) == (1, 0.5)
    with pytest.raises(sv.SiftvoteError, match="2 columns into 1"):
        bound(FilteredEvaluator(transformer=PCA(1)), np.hstack([X, X]), y)


def test_an_identifier_tells_nothing_and_many_levels_are_capped():
    rng = np.random.default_rng(0)
    towns = rng.integers(400, size=4000)
    X, y = pd.DataFrame({"id": np.arange(4000), "town": towns}).astype("category"), towns % 2
    scorer = bound("consistency", X, y)
    assert scorer.rows.binned.n_bins.tolist() == [1, 255]
    assert scorer.score([0]) < 0.55 and scorer.score([1]) > 0.85


@sv.storable
class Shortest(Evaluator):
    def bind(self, rows, rng):
        return ShortestScorer(rows)


class ShortestScorer(Scorer):
    def score(self, columns):
        return self.relevance()[columns].max() - 0.1 * len(columns)


def test_a_users_evaluator_runs_in_a_panel_that_can_be_saved(tmp_path):
    X, y = mixed_table()
    panel = reloaded(sv.recipe("panel", select=Shortest(), random_state=0).fit(X, y), tmp_path)
    assert panel.selected_features_.tolist() == ["signal"] and panel.score(X[["signal"]], y) > 0.85
    assert isinstance(panel.selector_.evaluator, Shortest)
