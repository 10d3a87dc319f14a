"""The headline and the methods paragraph say what happened, and no more."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier
from support import mixed_table

import siftvote as sv


def answer(model, X, y):
    return " ".join(sv.Run("", 0, None, sv.Dataset(X, y), sv.evaluate(model, X, y, cv=3)).answer)


def segments(shares, n_each):
    """Three segments, each with exactly its share of "yes"."""
    is_yes = (np.arange(n_each) < np.array(shares)[:, None] * n_each).ravel()
    return pd.DataFrame({"segment": np.repeat(list("abc"), n_each)}), np.where(is_yes, "yes", "no")


def test_a_small_sure_gain_is_shown_by_pairing_though_the_interval_holds_the_baseline():
    X, y = segments([0.3, 0.3, 0.3], 600)
    X.loc[np.flatnonzero(y == "yes")[:25], "segment"] = "d"
    found = sv.evaluate(sv.CHAID(min_parent=10, min_child=5), X, y, cv=3)
    assert found.intervals["accuracy"][0] < found.baseline
    assert found.against_baseline.p_value < 0.001
    assert "do not show" not in answer(sv.CHAID(min_parent=10, min_child=5), X, y)


def test_a_rare_class_leads_with_balanced_accuracy_and_auc():
    said = answer(sv.CHAID(), *segments([0.01, 0.03, 0.3], 300))
    assert said.startswith("Held-out balanced accuracy")
    assert "by AUC it ranks samples better than chance" in said


def test_with_costs_a_less_accurate_tree_is_judged_by_its_cost():
    said = answer(sv.CHAID(costs=[[0, 1], [8, 0]]), *segments([0.01, 0.03, 0.3], 300))
    assert said.startswith("Held-out mean cost")
    assert "worse than" not in said
    assert "do not show" not in said


def test_a_useless_model_is_called_so():
    assert "do not show that the model beats it" in answer(DummyClassifier(), *segments([0.4] * 3, 30))


@pytest.fixture(scope="module")
def wine():
    return load_wine(as_frame=True).frame


def test_the_methods_name_only_steps_that_changed_something_in_their_order(wine):
    options = {"log": True, "normalize": "snv", "max_missing": 0.5, "folds": 3}
    methods = sv.Study(wine, target="target").fit("pls-da", **options).methods
    assert (
        methods.index("log-transformed")
        < methods.index("standard normal variate")
        < methods.index("component")
    )
    assert not any(word in methods for word in ("missing", "imput", "median", "dropped"))


def test_a_comparison_claims_no_log_for_a_tree(wine):
    run = sv.Study(wine, target="target").compare("chaid,pls-da", baselines=False, log=True, folds=3)
    texts = {name: one.model_text for name, one in run.result(sv.Comparison).evaluations.items()}
    assert "log" in texts["pls-da"]
    assert "log" not in texts["chaid"]
    assert all(text in run.methods for text in texts.values())


def test_the_methods_have_the_preparation_from_python_and_the_costs():
    X, y = mixed_table()
    model = sv.Chain(sv.Preparation(scale="pareto"), sv.CHAID(costs=[[0, 1], [8, 0]]))
    methods = sv.Run("", 0, None, sv.Dataset(X, y), sv.evaluate(model, X, y, cv=3)).methods
    assert "Pareto" in methods
    assert "Taking 'class 1' for 'class 0' cost 8" in methods


def test_the_methods_give_the_size_of_a_test_set_and_the_tuned_penalty(wine):
    methods = sv.Study(wine[::2], target="target").evaluate("logistic", test=wine[1::4]).methods
    assert "89 samples" in methods
    assert "test set of 45 samples" in methods
    assert "penalty" in methods


def test_with_costs_accuracy_still_stands_beside_the_largest_class():
    said = answer(sv.CHAID(costs=[[0, 1], [30, 0]]), *segments([0.01, 0.03, 0.3], 300))
    assert "against a baseline of 0.887 from always predicting 'yes'" in said
    assert "against a baseline of 88.7% from always predicting 'no'" in said


def test_classes_that_were_weighed_alike_are_judged_alike():
    X, y = segments([0.1, 0.3, 0.5], 200)
    study = sv.Study(X.assign(answer=y), target="answer")
    runs = [study.evaluate("chaid", folds=2, class_weight=weights) for weights in (None, "balanced")]
    assert [run.summary["against_baseline"]["measure"] for run in runs] == ["accuracy", "balanced_accuracy"]


def test_a_trees_gains_begin_with_the_positive_class():
    X, y = segments([0.1, 0.1, 0.5], 100)
    study = sv.Study(X.assign(answer=y), target="answer", positive="yes")
    gains = study.fit("chaid", folds=2, permutations=0).tables["tree_gains"]
    assert gains["class"].tolist() == ["yes", "yes", "no", "no"]
    assert gains["lift"][0] > 1


def test_a_strict_threshold_beats_chance_whichever_class_comes_first():
    X = pd.DataFrame({"marker": np.repeat([1.0, 0.0], [10, 30])})
    for names in ("ab", "ba"):
        frame = X.assign(y=np.repeat(list(names), 20))
        run = sv.Study(frame, "y", positive=names[0]).evaluate("logistic", specificity=0.9, folds=5)
        assert run.summary["against_baseline"]["difference"] == pytest.approx(0.25)
        assert run.summary["against_baseline"]["p_value"] < 0.02


def test_a_class_that_is_never_found_does_not_close_the_interval_of_balanced_accuracy():
    y = np.repeat(list("abc"), [6, 6, 2])
    found = sv.evaluate(sv.KNN(), (y == "b")[:, None] * 1.0, y, test=((y == "b")[:, None] * 1.0, y))
    assert found.intervals["balanced_accuracy"][0] < found.balanced_accuracy - 0.05


def test_cases_are_the_positive_class_in_every_table_though_controls_come_last():
    y = np.repeat(["case", "control"], 20)
    frame = pd.DataFrame(np.random.default_rng(0).normal(2 * (y == "case")[:, None], 1, (40, 3)))
    run = sv.Study(frame.add_prefix("f").assign(y=y), "y").fit("logistic", permutations=0, folds=3)
    assert (run.tables["markers"]["effect"] > 0).all()
    assert set(run.tables["equation"]["class"]) == {"case"}
