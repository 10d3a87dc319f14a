import tracemalloc
from itertools import combinations, count

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier
from support import assert_contract, mixed_table, reloaded

import siftvote as sv
from siftvote.data.table import as_table
from siftvote.selection.bits import members, pack
from siftvote.selection.cfs import CFSEvaluator
from siftvote.selection.evaluator import Evaluator, Scorer, TrainingRows
from siftvote.selection.evaluators import EVALUATORS, as_evaluator
from siftvote.selection.operators import forage, keep_better, survivors
from siftvote.selection.wrapper import WrapperEvaluator


class Spy(Evaluator):
    """Scores by a function of the subset, and notes every subset that it is asked about."""

    def __init__(self, function):
        self.function = function
        self.asked = []

    def bind(self, rows, rng):
        def score(columns):
            self.asked.append(tuple(columns.tolist()))
            return self.function(set(self.asked[-1]))

        scorer = Scorer(rows)
        scorer.score = score
        return scorer


def noise(n_columns, n_rows=20, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns)), np.arange(n_rows) % 2


def rugged(subset):
    return hash(tuple(sorted(subset))) % 1000 / 1000


@given(st.integers(0, 999), st.integers(1, 150), st.integers(1, 12), st.integers(1, 300), st.booleans())
def test_every_candidate_is_legal_and_scored_once(seed, n_columns, most, budget, bee):
    spy = Spy(rugged)
    selector = sv.GeneticSelector(spy, most, bee, max_evaluations=budget, random_state=seed)
    selector.fit(*noise(n_columns))
    assert len(spy.asked) == len(set(spy.asked)) == selector.n_evaluations_ <= budget
    for subset in spy.asked:
        assert 1 <= len(subset) <= most and list(subset) == sorted(set(subset)) and subset[-1] < n_columns
    assert selector.score_ == pytest.approx(max(map(rugged, spy.asked)))
    assert selector.score_ == pytest.approx(rugged(selector.chosen_.tolist()))


@pytest.mark.parametrize("bee", [False, True])
def test_without_a_stall_stop_the_whole_budget_is_spent(bee):
    selector = sv.GeneticSelector(Spy(rugged), bee=bee, max_evaluations=9000, patience=None, random_state=0)
    assert selector.fit(*noise(60)).n_evaluations_ == len(set(selector.evaluator.asked)) == 9000


@pytest.mark.parametrize(("bee", "polish"), [(False, False), (True, False), (False, True)])
def test_a_hidden_subset_is_found_and_ties_go_to_the_smallest(bee, polish):
    hidden = {3, 11, 12, 25, 29}
    spy = Spy(lambda subset: len(subset & hidden))
    selector = sv.GeneticSelector(spy, bee=bee, polish=polish, max_evaluations=1500, random_state=0)
    assert set(selector.fit(*noise(30)).chosen_) == hidden


@pytest.mark.parametrize("evaluator", ["cfs", "consistency", "both"])
@pytest.mark.parametrize("most", [1, 3])
def test_a_capped_search_equals_trying_everything(evaluator, most):
    X, y = load_wine(return_X_y=True)
    rows = TrainingRows(as_table(X), y)
    scorer = as_evaluator(evaluator).bind(rows, np.random.default_rng(0))
    best = max(scorer.score(subset) for k in range(1, most + 1) for subset in combinations(range(13), k))
    selector = sv.GeneticSelector(evaluator, most, random_state=0).fit(X, y)
    assert len(selector.chosen_) <= most and selector.score_ == pytest.approx(best)


@pytest.mark.parametrize("budget", [1, 10, 50, 500])
def test_cfs_keeps_to_a_budget(budget):
    selector = sv.GeneticSelector(max_evaluations=budget, random_state=0).fit(*load_wine(return_X_y=True))
    assert selector.n_evaluations_ <= budget and selector.score_ > 0.5


def test_each_stop_says_why(monkeypatch):
    def fitted(**options):
        return sv.GeneticSelector(Spy(len), 5, random_state=0, **options).fit(*noise(50))

    assert (fitted(patience=3).stop_reason_, fitted(patience=3).n_generations_) == ("stall", 3)
    assert (fitted(max_generations=2).stop_reason_, fitted(max_generations=2).n_generations_) == (
        "generations",
        2,
    )
    assert fitted(max_evaluations=40).stop_reason_ == "evaluations"
    ticks = count()
    for module in ("genetic", "ledger"):
        monkeypatch.setattr(f"siftvote.selection.{module}.monotonic", lambda: next(ticks))
    hurried = fitted(time_budget=5)
    assert hurried.stop_reason_ == "time" and hurried.n_evaluations_ <= 6 and len(hurried.chosen_) > 0


def test_a_bee_trial_moves_a_few_bits_toward_a_partner():
    flags = np.random.default_rng(0).random((2, 100)) < 0.3
    trials, sources = forage(pack(flags), 400, np.arange(100), 100, np.ones(1, np.uint64))
    for trial, source in zip(trials, sources, strict=True):
        moved = members(trial ^ pack(flags)[source])
        assert 1 <= len(moved) <= 3 and (flags[0, moved] != flags[1, moved]).all()
    assert np.mean(sources == 0) > 0.65

    twins = pack(flags[[0, 0]])
    trials, _ = forage(twins, 5, np.arange(100), 100, np.ones(1, np.uint64))
    assert [len(members(trial ^ twins[0])) for trial in trials] == [1] * 7


def test_a_bee_keeps_the_better_and_counts_failures():
    population, trials = np.array([[1], [2]], np.uint64), np.array([[4], [8], [16]], np.uint64)
    fitness, failures = np.array([0.9, 0.5]), np.array([3, 3])
    keep_better(population, fitness, failures, trials, np.array([0.8, 0.7, 0.6]), np.array([0, 1, 1]))
    assert (population.ravel().tolist(), fitness.tolist(), failures.tolist()) == ([1, 8], [0.9, 0.7], [4, 1])


@given(st.lists(st.integers(1, 30), min_size=2, max_size=40), st.integers(1, 10))
def test_survivors_are_the_best_distinct_subsets(words, n_kept):
    sets, fitness = np.array(words, np.uint64)[:, None], np.array(words) // 3 * 1.0
    kept, *_ = survivors(sets[:1], fitness[:1], np.zeros(1, np.int64), sets[1:], fitness[1:], n_kept)
    assert kept.ravel().tolist() == sorted(dict.fromkeys(words), key=lambda word: -(word // 3))[:n_kept]


@pytest.mark.parametrize("seed", range(5))
def test_fifteen_columns_are_found_among_five_thousand(seed):
    X, y = noise(5000, 240, seed)
    shifted = np.arange(15) * 333
    X[:, shifted] += y[:, None]
    support = sv.GeneticSelector(random_state=seed).fit(X, y).support_
    assert support[shifted].sum() >= 14 and support.sum() <= 35


def test_fifty_thousand_columns_need_less_memory_than_the_table():
    X, y = noise(50_000, 120)
    sv.GeneticSelector().fit(X[:, :2000], y)
    tracemalloc.start()
    selector = sv.GeneticSelector(random_state=0).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes and len(selector.order_) == 50_000


@pytest.mark.parametrize("evaluator", EVALUATORS)
def test_a_mixed_table_keeps_its_form(evaluator, tmp_path):
    X, y = mixed_table()
    X.index += 100
    selector = sv.GeneticSelector(evaluator, bee=True, random_state=0).fit(X, y, groups=np.arange(120) // 3)
    names = selector.get_feature_names_out().tolist()
    assert "signal" in names and not {"constant", "empty"} & set(names)
    loaded = reloaded(selector, tmp_path)
    pd.testing.assert_frame_equal(loaded.transform(X.iloc[:, ::-1]), X[names])
    assert selector.transform_table(as_table(X)).schema.names.tolist() == names
    assert selector.order_[: len(names)].tolist() == selector.chosen_.tolist()
    assert selector.ranking_[selector.order_].tolist() == [1, 2, 3, 4, 5, 6]
    history = loaded.history_
    assert history["best_score"].iloc[-1] == pytest.approx(selector.score_)
    assert (history["best_score"].diff().dropna() > -1e-9).all()


@pytest.mark.parametrize("evaluator", EVALUATORS)
@pytest.mark.parametrize("fill", [1.0, np.nan])
def test_a_useless_table_still_gives_a_column(evaluator, fill):
    assert len(sv.GeneticSelector(evaluator).fit(np.full((6, 3), fill), [0, 1] * 3).chosen_) == 1


def test_uncut_columns_are_ranked_by_their_best_cut():
    X, y = noise(40, 60)
    X[:, 17] += 0.9 * y
    selector = sv.GeneticSelector(random_state=0).fit(X, y)
    assert 17 in selector.order_[:3] and len(np.unique(selector.relevance_)) > 20


def test_the_locally_predictive_step_obeys_the_cap():
    X, y = load_wine(return_X_y=True)
    assert len(sv.GeneticSelector(CFSEvaluator(True), 4, random_state=0).fit(X, y).chosen_) == 4


@pytest.mark.parametrize("evaluator", ["cfs", "consistency", "both"])
def test_whole_weights_equal_copies(evaluator):
    X, y = load_wine(return_X_y=True)
    weights = np.random.default_rng(0).integers(4, size=len(y))
    weighted = sv.GeneticSelector(evaluator, random_state=0).fit(X, y, sample_weight=weights)
    copied = sv.GeneticSelector(evaluator, random_state=0).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert weighted.chosen_.tolist() == copied.chosen_.tolist() and weighted.score_ == copied.score_


@pytest.mark.parametrize("evaluator", ["cfs", WrapperEvaluator(KNeighborsClassifier(), cv=2)])
def test_threads_do_not_change_the_result(evaluator):
    X, y = noise(3000, 60)
    one, two = (
        sv.GeneticSelector(evaluator, max_evaluations=30, n_jobs=n_jobs, random_state=0).fit(X, y)
        for n_jobs in (1, 2)
    )
    np.testing.assert_array_equal(one.order_, two.order_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evaluator": "cfss"}, "Did you mean 'cfs'"),
        ({"evaluator": KNeighborsClassifier()}, "WrapperEvaluator"),
        ({"evaluator": WrapperEvaluator("svm")}, "needs a classifier"),
        ({"evaluator": Spy(lambda subset: np.nan)}, "no subset"),
        ({"max_features": 0}, "max_features"),
        ({"population_size": 1}, "population_size"),
        ({"crossover": 1.5}, "crossover"),
        ({"time_budget": -1}, "time_budget"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(sv.SiftvoteError, match=message):
        sv.GeneticSelector(**options).fit(*noise(4))


@pytest.mark.parametrize("evaluator", ["cfs", "consistency", "wrapper"])
def test_contract(evaluator):
    exempt = {"check_sample_weight_equivalence_on_dense_data": "a row's copies fall in different folds"}
    assert_contract(
        sv.GeneticSelector(evaluator, max_evaluations=200), exempt if evaluator == "wrapper" else None
    )
