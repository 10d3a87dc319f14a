import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import mixed_table, reloaded

import siftvote as sv
from siftvote import CHAID, CHAIDRegressor, Chain, GeneticSelector, NaiveBayes, SiftvoteError
from siftvote.recipes.trees import CHAIDRecipe, GeneticCHAID, fitted_tree, ga_chaid
from siftvote.selection.tree_evaluator import TreeEvaluator


def test_the_recipe_has_the_defaults_of_the_tree():
    assert sv.recipe("chaid").get_params() == CHAID().get_params()
    assert ga_chaid(max_depth=5).tree.max_depth == 5


@pytest.mark.parametrize("recipe", [partial(sv.recipe, "chaid"), ga_chaid])
def test_round_trip_keeps_the_tree_and_its_names(recipe, tmp_path):
    X, y = mixed_table(200)
    model = recipe(random_state=0, n_jobs=1).fit(X[X.columns[::-1]], y, case_weight=np.linspace(1, 2, 200))
    copy = reloaded(model, tmp_path)
    assert (copy.predict_proba(X) == model.predict_proba(X)).all()
    assert (fitted_tree(copy).predict(X) == model.predict(X)).all()
    assert '"signal"' in fitted_tree(copy).to_sql()


def test_a_numeric_target():
    assert (
        sv.recipe("chaid", numeric_target=True, n_bins=5).get_params()
        == CHAIDRegressor(n_bins=5).get_params()
    )
    with pytest.raises(SiftvoteError, match="takes no costs"):
        sv.recipe("chaid", numeric_target=True, costs={(0, 1): 2})
    with pytest.raises(SiftvoteError, match="does not suit"):
        sv.recipe("ga-chaid", numeric_target=True)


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
    tree = CHAID(ordinal_target=order, costs={("class 3", "class 1"): 9}, nominal=[3], weights="frequency")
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
    assert "signal" in fitted_tree(Chain(GeneticSelector(random_state=0), CHAIDRecipe()).fit(X, y)).to_text()
    assert fitted_tree(NaiveBayes().fit(X, y)) is None


def test_the_search_keeps_a_forced_split_and_class_weights():
    X, y = mixed_table(400)
    model = ga_chaid(random_state=0, n_jobs=1, first_split=3, class_weight="balanced").fit(X, y)
    assert fitted_tree(model).nodes().predictor[0] == "size"
    assert model.feature_importances_.argmax() == 0


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """An SPSS file with labels, codes and survey weights, and its codes as a frame."""
    rng, file = np.random.default_rng(0), tmp_path_factory.mktemp("survey") / "survey.sav"
    frame = pd.DataFrame({"q1": rng.integers(1, 4, 1500), "q2": rng.integers(1, 3, 1500)}, dtype=float)
    frame["bought"] = 1.0 + (rng.random(1500) < 0.05 + 0.5 * (frame.q1 == 3) + 0.2 * (frame.q2 == 2))
    frame["w"] = rng.lognormal(7, 0.4, 1500)
    values = {"q1": {1: "north", 2: "south", 3: "west"}, "q2": {1: "rents", 2: "owns"}}
    pyreadstat.write_sav(
        frame,
        file,
        column_labels={"q1": "Where do you live?"},
        variable_value_labels=values | {"bought": {1: "no", 2: "yes"}},
    )
    return file, frame


@pytest.mark.parametrize(
    ("recipe", "options"),
    [
        ("chaid", {}),
        ("chaid", {"class_weight": "balanced", "first_split": "q2"}),
        ("chaid", {"cost": ["yes:no=8"]}),
        ("chaid", {"sensitivity": 0.8}),
        ("chaid", {"prevalence": 0.5}),
        ("ga-chaid", {"max_evaluations": 10, "specificity": 0.6}),
    ],
)
def test_the_files_and_the_loaded_model_answer_as_predict_does(survey, recipe, options, tmp_path):
    file, frame = survey
    run = sv.Study(file, target="bought", weights="w").fit(recipe, folds=2, jobs=1, out=tmp_path, **options)
    table = sv.predict(tmp_path, file)
    assert set(table.predicted) == {"no", "yes"}
    assert (sv.load(tmp_path / "model.siftvote").predict(frame) == table.predicted).all()
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("t", database)
        found = pd.read_sql(f"SELECT {run.files['tree.sql']} AS predicted FROM t", database)
    pd.testing.assert_frame_equal(found, table[["node", "p_yes", "predicted"]], check_dtype=False)
    assert (run.tables["tree_nodes"].prediction[table.node].to_numpy() == table.predicted).all()
    assert "Where do you live? is west" in run.files["tree_rules.txt"]
    assert "corrected for survey weights" in run.methods


def test_covariates_are_predictors_of_the_tree(survey):
    run = sv.Study(survey[0], target="bought", covariates=["q2"], drop=["w"]).fit("chaid", folds=2, jobs=1)
    assert set(run.model.kept_columns()) == {"q1", "q2"}
    assert '"q2"' in run.files["tree.sql"]


def test_rules_on_adjusted_values_come_with_a_caution():
    rng, batch = np.random.default_rng(0), np.arange(240) % 3
    frame = pd.DataFrame({"y": np.arange(240) % 2, "plate": batch.astype(str), "noise": rng.random(240)})
    study = sv.Study(frame.assign(x=rng.normal(3 * frame.y + 5 * batch)), target="y", batch="plate")
    for options, n_cautions in (({}, 0), ({"adjust": "combat"}, 1)):
        cautions = study.fit("chaid", jobs=1, **options).cautions
        assert sum("corrected values" in caution for caution in cautions) == n_cautions


def test_a_study_of_a_numeric_target():
    X, _ = mixed_table(300)
    frame = X[["signal", "colour"]].assign(spend=np.random.default_rng(0).normal(X.signal.fillna(0)))
    study = sv.Study(frame, target="spend", numeric_target=True)
    run = study.fit("chaid", folds=3, jobs=1)
    assert study.evaluate("chaid", folds=3, jobs=1).summary["r2"] == run.summary["r2"] > 0.5
    assert study.permute("chaid", permutations=19, folds=2, jobs=1).permutation.p_value == 0.05
    assert sv.predict(run.model, frame).node.tolist() == run.model.apply(frame).tolist()


def test_an_unknown_dialect_is_refused_before_any_work(survey, monkeypatch):
    monkeypatch.delattr(CHAID, "grower")
    with pytest.raises(SiftvoteError, match="Did you mean 'postgres'"):
        sv.Study(survey[0], target="bought").fit("chaid", dialect="postgress")


@pytest.mark.parametrize("name", ["chaid", "ga-chaid", "regression"])
def test_a_tree_of_format_1_writes_its_sql(name):
    folder = Path(__file__).parents[1] / "store" / "models"
    tree = fitted_tree(sv.load(folder / "format-1" / f"{name}.siftvote"))
    with closing(sqlite3.connect(":memory:")) as database:
        pd.read_csv(folder / "new.csv").to_sql("t", database)
        found = pd.read_sql(f"SELECT {tree.sql_columns()} AS predicted FROM t", database)
    expected = pd.read_csv(folder / "format-1" / f"{name}.csv")
    pd.testing.assert_series_equal(found.predicted, expected.predicted, atol=1e-4)
    assert tree.rules() and "<svg" in tree._repr_html_()
