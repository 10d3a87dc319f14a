import sqlite3

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from support import command, reloaded, replicated_noise

import siftvote as sv
from siftvote.checks.quantiles import Quantiles
from siftvote.core.positive import positive_position
from siftvote.outcomes.classes.rules import Aim
from siftvote.outcomes.classes.usefulness import Usefulness, calibration_line, rates

QUICK = {"permutations": 0, "jobs": 1}


def cohort(n_rows, seed=0, share=0.3):
    """The true log odds of "ill" are logit(share) + 1.5 * marker - 1.125."""
    rng = np.random.default_rng(seed)
    is_ill = rng.random(n_rows) < share
    values = {"marker": rng.normal(1.5 * is_ill), "noise": rng.normal(size=n_rows)}
    return pd.DataFrame(values | {"class": np.where(is_ill, "ill", "well")})


NEW = cohort(6000, seed=1)
IS_ILL = (NEW["class"] == "ill").to_numpy()


@pytest.mark.parametrize(
    ("recipe", "rate", "options"),
    [
        ("svm-ensemble", "specificity", {"members": 6, "bootstraps": 5}),
        ("logistic", "sensitivity", {"folds": 3}),
        ("chaid", "specificity", {"folds": 3}),
    ],
)
def test_the_rate_holds_on_new_rows_and_in_the_saved_model(recipe, rate, options, tmp_path):
    run = sv.Study(cohort(600), "class").fit(recipe, **{rate: 0.9}, **options, **QUICK)
    point, model = run.summary["operating_point"], reloaded(run.model, tmp_path)
    table = sv.predict(model, NEW)
    called = (table["predicted"] == "ill").to_numpy()
    found = {"sensitivity": called[IS_ILL].mean(), "specificity": 1 - called[~IS_ILL].mean()}
    assert point["positive"] == "ill"
    assert 0.86 < found[rate] < 0.96
    assert 0.86 < point[rate] < 0.97
    np.testing.assert_array_equal(called, table["p_ill"] >= point["threshold"])
    np.testing.assert_array_equal(model.predict(NEW), table["predicted"])
    assert f"set for a {rate} of 90%" in repr(run)
    assert run.answer[0].startswith("Held-out balanced accuracy")
    assert ("members.csv" in run.files) == (recipe == "svm-ensemble")


def test_a_threshold_does_not_let_noise_look_good():
    X, y, groups = replicated_noise(90, 20)
    model = sv.OperatingPoint(sv.KNN(7), specificity=0.8, n_folds=3)
    found = rates(sv.evaluate(model, X, y, groups, cv=3, n_jobs=1), 1)
    assert found["specificity"].value > 0.75
    assert found["specificity"].value + found["sensitivity"].value < 1.15


def test_a_bound_covers_its_share_of_new_scores_and_counts_subjects():
    rng = np.random.default_rng(0)
    bounds = [Quantiles.of(rng.random(14), np.ones(14), np.arange(14)).bound(0.8) for _ in range(500)]
    assert np.mean(bounds) == pytest.approx(0.8, abs=0.02)
    subjects = np.repeat(np.arange(10), 30)
    assert Quantiles.of(rng.random(10)[subjects], np.ones(300), subjects).size == pytest.approx(10)
    assert Quantiles.of(rng.random(300), np.ones(300), subjects).size > 100


@pytest.mark.parametrize("recipe", ["logistic", "chaid"])
def test_costs_by_name_give_the_call_of_least_expected_cost(recipe):
    run = sv.Study(cohort(1500, share=0.15), "class").fit(recipe, cost="ill:well=8", folds=3, **QUICK)
    new = cohort(4000, seed=2, share=0.15)
    table = sv.predict(run.model, new)
    assert run.summary["operating_point"]["threshold"] == pytest.approx(1 / 9)
    assert run.answer[0].startswith("Held-out mean cost")
    np.testing.assert_array_equal(table["predicted"] == "ill", table["p_ill"] > 1 / 9)
    # Probabilities from balanced classes would count the rare class's cost twice.
    assert table["p_ill"].mean() == pytest.approx(0.15, abs=0.03)
    best = np.where(expit(logit(0.15) + 1.5 * new["marker"] - 1.125) > 1 / 9, "ill", "well")
    ours, least = (
        confusion_matrix(new["class"], one).ravel() @ [0, 8, 1, 0] for one in (table["predicted"], best)
    )
    assert ours < 1.12 * least


def test_a_prevalence_restates_probabilities_and_predictive_values_but_no_call():
    study, population = sv.Study(cohort(800), "class"), cohort(8000, seed=3, share=0.05)
    plain, rare = (study.fit("logistic", folds=3, **QUICK, **more) for more in ({}, {"prevalence": 0.05}))
    point = rare.summary["operating_point"]
    hits, false = 0.05 * point["sensitivity"], 0.95 * (1 - point["specificity"])
    assert point["ppv"] == pytest.approx(hits / (hits + false))
    assert abs(rare.summary["calibration"]["intercept"]) < 0.2
    stored, given = sv.predict(rare.model, population), sv.predict(plain.model, population, prevalence=0.05)
    for table in stored, given:
        assert table["p_ill"].mean() == pytest.approx(0.05, abs=0.012)
        np.testing.assert_array_equal(table["predicted"], plain.model.predict(population))
    np.testing.assert_array_equal(stored["predicted"] == "ill", stored["p_ill"] > point["threshold"])
    assert sv.predict(rare.model, NEW, prevalence=0.3)["p_ill"].mean() == pytest.approx(0.3, abs=0.03)


def test_a_trees_sql_follows_the_threshold():
    run = sv.Study(cohort(1500), "class").fit("chaid", sensitivity=0.9, prevalence=0.1, folds=3, **QUICK)
    database, table = sqlite3.connect(":memory:"), sv.predict(run.model, NEW)
    NEW.to_sql("rows", database)
    found = pd.read_sql(f"SELECT {run.files['tree.sql']} AS predicted FROM rows", database)
    database.close()
    assert found["predicted"].tolist() == table["predicted"].tolist()
    np.testing.assert_allclose(found["p_ill"], table["p_ill"], atol=1e-5)


@pytest.fixture(scope="module")
def tested():
    train, test = cohort(200), cohort(400, seed=4)
    return sv.evaluate(
        sv.NaiveBayes(), train.iloc[:, :2], train["class"], test=(test.iloc[:, :2], test["class"])
    )


def test_intervals_on_a_test_set_are_clopper_and_pearsons(tested):
    (hit, miss), (alarm, clear) = tested.confusion_matrix.to_numpy().astype(int)
    counts = {
        "sensitivity": (hit, miss),
        "specificity": (clear, alarm),
        "ppv": (hit, alarm),
        "npv": (clear, miss),
    }
    for name, found in rates(tested, 0).items():
        exact = binomtest(counts[name][0], sum(counts[name]))
        assert found == pytest.approx((exact.statistic, *exact.proportion_ci()), abs=0.02)


def test_calibration_gains_and_net_benefit_match_their_definitions(tested):
    p, is_ill = tested.held_out.probabilities[:, 0], tested.held_out.truth == 0
    line, found = calibration_line(tested, 0), Usefulness(tested, Aim(0), 0.5)
    peer = LogisticRegression(C=np.inf, tol=1e-9).fit(logit(p)[:, None], is_ill)
    assert line["slope"].value == pytest.approx(peer.coef_.item(), abs=1e-3)
    assert expit(logit(p) + line["intercept"].value).mean() == pytest.approx(is_ill.mean())
    top = is_ill[np.argsort(-p)[:80]]
    expected = [top.sum() / is_ill.sum(), top.mean(), top.mean() / is_ill.mean()]
    assert found.gains.set_index("top").loc[0.2].tolist() == pytest.approx(expected)
    benefit = np.mean((p >= 0.2) * np.where(is_ill, 1, -0.25))
    assert found.decision_curve.set_index("threshold").loc[0.2, "net_benefit"] == pytest.approx(benefit)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["case", "control"], 0),
        (["no", "yes"], 1),
        (["0", "1"], 1),
        (["east", "north"], 1),
        (["CRC", "healthy"], 0),
    ],
)
def test_the_positive_class_is_the_one_opposite_a_plain_negative(classes, expected):
    assert positive_position(np.array(classes)) == expected


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--specificity 90", "is a share"),
        ("--specificity 0.9 --cost ill:well=2", "only one"),
        ("--cost sick:well=8", "The classes are 'ill', 'well'"),
        ("--cost ill:well=lots", "TRUE:PREDICTED=NUMBER"),
        ("--cost ill:well=-1", "0 or more"),
        ("--prevalence 0", "is a share"),
    ],
)
def test_bad_flags_get_one_line(flags, words, tmp_path):
    cohort(60).to_csv(tmp_path / "data.csv", index=False)
    result = command(
        "fit", tmp_path / "data.csv", "--target", "class", "--out", tmp_path / "run", *flags.split()
    )
    assert result.status == 1
    assert words in result.err.splitlines()[-1]


def test_a_rate_of_one_among_three_classes_needs_its_name():
    wines = sv.example()
    with pytest.raises(sv.SiftvoteError, match="positive"):
        sv.Study(wines, "class").evaluate("logistic", sensitivity=0.9)
    run = sv.Study(wines, "class", positive=wines["class"][0]).evaluate("pls-da", sensitivity=0.99, folds=3)
    assert run.summary["operating_point"]["sensitivity"] > 0.93
    assert any("too few" in caution for caution in run.cautions)
