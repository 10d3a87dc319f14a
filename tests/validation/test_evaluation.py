import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine, make_classification
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from support import mixed_table, replicated_noise

import siftvote as sv
from siftvote.data.roles import Roles
from siftvote.data.rows import Rows
from siftvote.estimators.answers import Answers
from siftvote.outcomes.classes.evaluation import ClassEvaluation
from siftvote.outcomes.classes.outcome import Classes
from siftvote.outcomes.classes.predictions import Calls
from siftvote.validation.outcome import metric_named
from siftvote.validation.samples import Samples


def of_probabilities(truth, probabilities, priors=(0.5, 0.5), subjects=None):
    rows, probabilities = np.arange(len(truth)), np.array(probabilities, dtype=float)
    outcome = Classes(np.arange(len(priors)))
    held_out = Calls.of(
        Samples(Rows(rows), outcome, np.array(truth)), rows, Answers.of_probabilities(probabilities)
    )
    held_out.priors = np.array([priors])
    return ClassEvaluation(
        outcome,
        held_out,
        Roles(subject=subjects),
        "a test set",
        np.zeros(1),
        0,
        is_test_set=True,
    )


def test_measures_agree_with_weka(shared):
    weka = json.loads((shared / "reference" / "weka.json").read_text())["metrics_example"]
    ours = of_probabilities(weka["labels"], weka["probabilities"], weka["priors_used_by_weka"])
    assert ours.confusion_matrix.to_numpy().tolist() == weka["confusion_matrix"]
    for name in ("kappa", "mae", "rmse"):
        assert ours.measures[name] == pytest.approx(weka[name])
    for name in ("accuracy", "rae", "rrse"):
        assert 100 * ours.measures[name] == pytest.approx(weka[f"{name}_pct"])
    pd.testing.assert_frame_equal(
        ours.per_class.drop(columns="support").reset_index(drop=True), pd.DataFrame(weka["per_class"])
    )
    assert ours.weighted_average.to_dict() == pytest.approx(weka["weighted_average"])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_measures_agree_with_scikit_learn(n_classes):
    X, y = make_classification(
        200, n_informative=4, n_classes=n_classes, weights=[0.55, 0.3][: n_classes - 1], random_state=0
    )
    model, folds = KNeighborsClassifier(), KFold(4)
    ours = sv.evaluate(model, X, y, cv=folds)
    probabilities = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    predicted, truth = probabilities.argmax(axis=1), np.eye(n_classes)[y]
    np.testing.assert_array_equal(ours.predictions["predicted"], predicted)
    assert ours.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    assert ours.kappa == pytest.approx(metrics.cohen_kappa_score(y, predicted))
    assert ours.mcc == pytest.approx(metrics.matthews_corrcoef(y, predicted))
    assert ours.auc == pytest.approx(metrics.roc_auc_score(truth, probabilities, average="weighted"))
    squared = ((probabilities - truth) ** 2).sum(axis=1).mean()
    assert ours.brier == pytest.approx(
        metrics.brier_score_loss(y, probabilities[:, 1]) if n_classes == 2 else squared
    )
    assert metrics.auc(*ours.roc_curve(0)[["fpr", "tpr"]].T.to_numpy()) == pytest.approx(
        ours.per_class["auc"][0]
    )
    assert ours.precision_recall_curve(0)["precision"][0] == pytest.approx((y == 0).mean())
    np.testing.assert_allclose(ours.held_out.priors[0], (np.bincount(y[50:]) + 1) / (150 + n_classes))


@pytest.mark.parametrize("n_right", [20, 31, 40])
def test_on_independent_rows_the_interval_is_clopper_and_pearsons(n_right):
    truth = np.arange(40) % 2
    ours = of_probabilities(truth, np.eye(2)[np.where(np.arange(40) < n_right, truth, 1 - truth)])
    exact = (
        beta.ppf(0.025, n_right, 41 - n_right),
        1 if n_right == 40 else beta.ppf(0.975, n_right + 1, 40 - n_right),
    )
    assert ours.intervals["accuracy"] == pytest.approx(exact, abs=0.02)


def test_copies_of_a_subject_do_not_narrow_intervals():
    rng = np.random.default_rng(0)
    truth, copies = np.arange(50) % 2, np.repeat(np.arange(50), 10)
    probabilities = np.array([rng.dirichlet(1 + np.eye(2)[code]) for code in truth])
    once, copied = (
        of_probabilities(truth, probabilities),
        of_probabilities(truth[copies], probabilities[copies], subjects=copies),
    )
    for name, interval in once.intervals.items():
        assert copied.intervals[name] == pytest.approx(interval)
        assert interval[0] < once.measures[name] < interval[1]


def test_intervals_cover_the_accuracy_on_new_subjects():
    rng, covered = np.random.default_rng(0), 0

    def draw(n_subjects):
        groups = np.repeat(np.arange(n_subjects), 3)
        X = rng.normal(size=(n_subjects, 3))[groups] + rng.normal(
            0.8 * (groups % 2)[:, None], 0.3, (len(groups), 3)
        )
        return X, groups % 2, groups

    new = draw(2000)
    for _ in range(60):
        X, y, groups = draw(30)
        low, high = sv.evaluate(GaussianNB(), X, y, groups, cv=5, n_jobs=1).intervals["accuracy"]
        covered += low <= GaussianNB().fit(X, y).score(*new[:2]) <= high
    assert covered >= 55


class Tattler(KNeighborsClassifier):
    """Fails if asked about a subject, named by column 0, on which it was fitted."""

    def fit(self, X, y):
        self.seen_ = set(X[:, 0])
        return super().fit(X, y)

    def predict_proba(self, X):
        assert not self.seen_ & set(X[:, 0])
        return super().predict_proba(X)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


SEARCH = GridSearchCV(Tattler(), {"n_neighbors": [1, 3]}, cv=3, error_score="raise")


@pytest.mark.parametrize(
    "model",
    [
        SEARCH,
        make_pipeline(StandardScaler(), SEARCH),
        sv.Chain(StandardScaler(), SEARCH),
        StackingClassifier([("one", Tattler())], LogisticRegression()),
        StackingClassifier([("tuned", SEARCH)], LogisticRegression()),
        CalibratedClassifierCV(SEARCH, cv=3),
        BaggingClassifier(SEARCH, n_estimators=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_groups_reach_inner_resampling(model):
    X, y, groups = replicated_noise(60, 10)
    order = np.random.default_rng(0).permutation(len(y))
    assert (
        sv.evaluate(model, np.column_stack([groups, X])[order], y[order], groups[order], cv=2).accuracy < 0.7
    )


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), sv.SVMEnsemble(3)),
        GridSearchCV(sv.SVMEnsemble(3), {}, cv=2, error_score="raise"),
    ],
)
def test_groups_reach_our_estimator_inside_a_librarys(model):
    X, y, _ = replicated_noise(12, 3)
    with pytest.raises(sv.SiftvoteError, match="one fold.*3 samples or subjects"):
        sv.evaluate(model, X, y, np.arange(36) % 4, cv=2)


def test_a_library_pipeline_gets_the_dataframe_and_decision_values_rank_rows():
    X, y = mixed_table()
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["colour"])), SVC())
    found = sv.evaluate(model, X.fillna({"colour": "none"}), y, cv=3, n_repeats=2, importance=True)
    assert found.method == "3-fold cross-validation, repeated 2 times"
    assert len(found.predictions) == 2 * len(y) == 2 * found.confusion_matrix.to_numpy().sum()
    assert len(np.unique(found.held_out.scores)) > 4
    assert found.importance.set_index("column")["importance"].gt(0).pipe(
        lambda used: used[used].index.tolist()
    ) == ["colour"]


def test_classes_smaller_than_the_folds_work():
    X, y = load_wine(return_X_y=True)
    y[:3] = [7, 8, 8]
    found = sv.evaluate(sv.NaiveBayes(), X, y)
    assert found.confusion_matrix.sum(axis=1).loc[[7, 8]].tolist() == [1, 2]
    assert "no training row of '7'" in found.notes[0]


def test_a_separate_test_set():
    X, y = mixed_table()
    found = sv.evaluate(sv.SVM(), X[:80], y[:80], test=(X[80:], y[80:]))
    assert found.accuracy == sv.SVM().fit(X[:80], y[:80]).score(X[80:], y[80:])
    assert found.predictions["id"].tolist() == list(range(80, 120))
    with pytest.raises(sv.SiftvoteError, match="shares subjects.*'79'"):
        sv.evaluate(sv.SVM(), X[:80], y[:80], range(80), test=(X[80:], y[80:], range(79, 119)))
    with pytest.raises(sv.SiftvoteError, match="shares subjects.*'p 7'"):
        sv.evaluate(sv.SVM(), X[:80], y[:80], ["P_7", "Q"] * 40, test=(X[80:], y[80:], ["p 7"] * 40))


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitter_that_cuts_through_subjects_is_refused():
    X, y, groups = replicated_noise(10, 3)
    with pytest.raises(sv.SiftvoteError, match="subject on both sides"):
        sv.evaluate(sv.SVM(), X, y, groups, cv=KFold(4))


def test_one_seed_gives_one_result_on_any_number_of_threads():
    one, two = (sv.evaluate(sv.MLP(n_epochs=3), *mixed_table(), n_jobs=n_jobs) for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(one.predictions, two.predictions)
    assert one.intervals == two.intervals


def test_many_classes_do_not_widen_the_auc_interval():
    truth = np.arange(240) % 40
    assert of_probabilities(truth, np.eye(40)[truth], np.full(40, 1 / 40)).intervals["auc"][0] > 0.95


def test_a_rare_class_and_a_few_heavy_rows_keep_intervals_wide():
    truth = np.repeat([0, 1], [200, 10])
    perfect = of_probabilities(truth, np.eye(2)[truth])
    assert perfect.intervals["balanced_accuracy"][0] == pytest.approx((1 + 0.025**0.1) / 2, abs=0.02)
    weighted = of_probabilities(truth, np.eye(2)[truth])
    weighted.held_out.weights[200:] = 100
    assert weighted.intervals["accuracy"][0] < 0.8


def test_a_chain_is_ranked_by_its_decision_values():
    X, y = mixed_table()
    chained, piped = (
        sv.evaluate(join(sv.Preparation(), sv.SVM()), X, y, cv=3) for join in (sv.Chain, make_pipeline)
    )
    assert chained.auc == piped.auc


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "auc", "kappa"])
def test_subjects_shares_of_a_score_average_to_it(metric):
    X, y = mixed_table(90, n_classes=3)
    found = sv.evaluate(
        sv.NaiveBayes(), X[["colour"]], y, np.arange(90) // 4, cv=3, sample_weight=1 + np.arange(90) % 3
    )
    shares = found.paired_test(metric_named(metric)).shares(found.held_out)
    assert (len(shares), shares.mean()) == (23, pytest.approx(found.measures[metric]))


def test_on_a_test_set_the_paired_test_is_mcnemars():
    truth = np.repeat([0, 1], [85, 15])
    first, second = (of_probabilities(truth, np.eye(2)[truth * (np.arange(100) >= k)]) for k in (87, 92))
    gap = first.paired_test(metric_named("balanced_accuracy")).between(first.held_out, second.held_out)
    assert (gap.value, gap.p_value) == (pytest.approx(5 / 30), pytest.approx(2 / 2**5, abs=0.01))


def test_a_mistyped_option_is_not_blamed_on_a_fold():
    model = sv.Chain(sv.Preparation(normalize="other"), sv.NaiveBayes())
    with pytest.raises(sv.SiftvoteError, match="^There is no normalisation 'other'. Choose from .*'total'"):
        sv.evaluate(model, np.arange(20.0).reshape(10, 2), np.arange(10) % 2, cv=2)
