import numpy as np
import pytest
from support import mixed_table, reloaded

from siftvote import CHAID, CHAIDRegressor, Chain, GeneticSelector, NaiveBayes, SiftvoteError
from siftvote.recipes.trees import GeneticCHAID, chaid, fitted_tree, ga_chaid
from siftvote.selection.tree_evaluator import TreeEvaluator


def test_the_recipe_has_the_defaults_of_the_tree():
    assert chaid().get_params() == CHAID().get_params()
    assert ga_chaid(max_depth=5).tree.max_depth == 5


@pytest.mark.parametrize("recipe", [chaid, ga_chaid])
def test_round_trip_keeps_the_tree_and_its_names(recipe, tmp_path):
    X, y = mixed_table(200)
    model = recipe(random_state=0, n_jobs=1).fit(X[X.columns[::-1]], y, case_weight=np.linspace(1, 2, 200))
    copy = reloaded(model, tmp_path)
    assert (copy.predict_proba(X) == model.predict_proba(X)).all()
    assert (fitted_tree(copy).predict(X) == model.predict(X)).all()
    assert '"signal"' in fitted_tree(copy).to_sql()


def test_a_numeric_target():
    assert chaid(numeric_target=True, n_bins=5).get_params() == CHAIDRegressor(n_bins=5).get_params()
    with pytest.raises(SiftvoteError, match="numeric target"):
        chaid(numeric_target=True, costs={(0, 1): 2})
    with pytest.raises(SiftvoteError, match="numeric target"):
        ga_chaid(numeric_target=True)


def test_sample_weight_can_mean_case_weight():
    X, y = mixed_table(200)
    case = np.linspace(1, 9, 200)
    named = ga_chaid(random_state=0, n_jobs=1).fit(X, y, case_weight=case)
    meant = ga_chaid(random_state=0, n_jobs=1, weights="case").fit(X, y, sample_weight=case)
    assert named.selector_.score_ == meant.selector_.score_
    assert fitted_tree(named).to_text() == fitted_tree(meant).to_text()


def test_columns_that_matter_for_a_rare_class_are_kept():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(4000, 6))
    y = rng.random(4000) < 0.02 + 0.1 * X[:, 1] + 0.1 * X[:, 4]
    model = ga_chaid(random_state=0, n_jobs=1).fit(X, y)
    assert not model.predict(X).any()
    assert {1, 4} <= set(model.selector_.chosen_)


def test_the_tree_splits_only_on_chosen_columns():
    model = ga_chaid(random_state=0, n_jobs=1, max_features=1).fit(*mixed_table(300))
    assert set(fitted_tree(model).nodes().predictor) <= {"signal", ""}
    assert fitted_tree(model).nodes().n[0] == 300


def test_one_seed_gives_one_result_on_any_number_of_threads():
    X, y = mixed_table(200, 3)
    one, two = (ga_chaid(random_state=1, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert one.selector_.score_ == two.selector_.score_
    assert fitted_tree(one).to_text() == fitted_tree(two).to_text()


def test_the_search_gets_matching_rows_groups_weights_and_class_options(monkeypatch):
    seen, bind = [], TreeEvaluator.bind

    def spy(self, rows, rng):
        seen.extend([self.tree, self.case_weight, rows])
        return bind(self, rows, rng)

    monkeypatch.setattr(TreeEvaluator, "bind", spy)
    X, y = mixed_table(400, 4)
    X["constant"] = number = np.arange(400.0)
    y[:8] = None
    order = ["class 3", "class 0", "class 1", "class 2"]
    tree = CHAID(ordinal_target=order, costs={("class 3", "class 1"): 9}, nominal=[3])
    frequency = (number + 1) * (y != "class 0")
    model = GeneticCHAID(tree, search_rows=100, random_state=0).fit(X, y, number // 2, frequency, number + 2)

    inner, case, rows = seen
    row = rows.table.values[:, 4]
    assert len(row) == 98
    assert (rows.weights == row + 1).all() and (case == row + 2).all()
    assert (rows.groups == row // 2).all()
    assert (inner.costs[2, 0], inner.ordinal_target, inner.nominal) == (9, [2, 4, 0, 1], ["size"])
    assert model.selector_.evaluator.case_weight is None
    assert model.estimator_.left_out_ == {"no target": 8, "no weight": 98, "no predictor": 0}


def test_the_tree_is_found_behind_a_chain():
    X, y = mixed_table()
    assert "signal" in fitted_tree(Chain(GeneticSelector(random_state=0), chaid()).fit(X, y)).to_text()
    assert fitted_tree(NaiveBayes().fit(X, y)) is None
