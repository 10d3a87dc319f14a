import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import mixed_table, reloaded

import siftvote as sv


def needle(n_rows, seed):
    """A rare class inside a ring of the other, which no single straight line can separate."""
    rng = np.random.default_rng(seed)
    rare = rng.random(n_rows) < 0.1
    angle = rng.uniform(0, 2 * np.pi, n_rows)
    ring = np.column_stack([np.cos(angle), np.sin(angle)])
    return 0.3 * rng.normal(size=(n_rows, 2)) + 4 * ring * ~rare[:, None], rare


class Spy(ClassifierMixin, BaseEstimator):
    """Logistic regression on the first two columns, which records the third."""

    def fit(self, X, y):
        self.model_ = LogisticRegression().fit(X[:, :2], y)
        self.classes_, self.learnt_, self.labels_, self.asked_ = self.model_.classes_, X[:, 2], y, []
        return self

    def decision_function(self, X):
        self.asked_.append(X[:, 2])
        return self.model_.decision_function(X[:, :2])


@pytest.mark.parametrize("labels", [("hay", "needle"), ("straw", "needle")])
def test_linear_stages_find_what_one_cannot(labels):
    (X, rare), (new, new_rare) = needle(6000, 0), needle(4000, 1)
    model = sv.Cascade(LogisticRegression(), random_state=0).fit(X, np.take(labels, rare))
    found = model.predict(new) == "needle"
    last = model.stages_.iloc[-1]
    assert found[new_rare].mean() == pytest.approx(last.overall_detection_rate, abs=0.05)
    assert found[new_rare].mean() > 0.9
    assert found[~new_rare].mean() < 0.02
    assert (model.stages_.detection_rate >= 0.99).all()
    assert last.overall_false_positive_rate == pytest.approx(model.stages_.false_positive_rate.prod())
    on_new = model.stage_rates(new, np.take(labels, new_rare)).iloc[-1]
    assert on_new.overall_detection_rate == found[new_rare].mean()
    assert on_new.overall_false_positive_rate == found[~new_rare].mean()
    saved = 1 - model.stages_met(new).mean() / len(model.estimators_)
    assert model.work_saved_ == pytest.approx(saved, abs=0.03)
    assert roc_auc_score(np.take(labels, new_rare), model.decision_function(new)) > 0.98


def test_few_validation_positives_still_give_the_detection_rate():
    new, new_rare = needle(5000, 99)
    models = [sv.Cascade(LogisticRegression(), 1, random_state=0).fit(*needle(300, k)) for k in range(20)]
    assert np.mean([model.predict(new[new_rare]).mean() for model in models]) > 0.975


def test_stages_learn_from_false_positives_and_never_see_rejected_rows():
    X, rare = needle(3000, 0)
    X = np.column_stack([X, np.arange(3000)])
    model = sv.Cascade(Spy(), random_state=0).fit(X, rare)
    n_met = model.stages_met(X)
    assert len(model.estimators_) > 1
    assert model.estimators_[0].labels_.mean() == 0.5
    for number, stage in enumerate(model.estimators_):
        assert np.array_equal(stage.asked_[-1], np.flatnonzero(n_met > number))
        assert (n_met[stage.learnt_[~stage.labels_].astype(int)] > number).all()


def test_validation_rows_are_other_subjects():
    X, rare = needle(900, 0)
    subjects = np.arange(900) // 30
    model = sv.Cascade(Spy(), random_state=0).fit(np.column_stack([X, subjects]), rare, groups=subjects)
    assert len(set(np.concatenate([stage.learnt_ for stage in model.estimators_]))) == 20
    assert model.validation_counts_[0].sum() == 300


def test_it_stops_at_the_false_positive_rate():
    rates = sv.Cascade(LogisticRegression(), false_positive_rate=0.3, random_state=0).fit(*needle(3000, 0))
    *earlier, last = rates.stages_.overall_false_positive_rate
    assert last <= 0.3 < min(earlier, default=1)


def test_a_list_of_stages_on_a_raw_table_is_saved(tmp_path):
    X, y = mixed_table(200)
    model = sv.Cascade([sv.NaiveBayes(), sv.SVM()], positive="class 0", random_state=0).fit(X, y)
    assert isinstance(model.estimators_[0], sv.NaiveBayes)
    assert np.array_equal(reloaded(model, tmp_path).decision_function(X), model.decision_function(X))
    assert model.score(X, y) > 0.8


def test_refusals_and_a_useless_estimator():
    X, rare = needle(300, 0)
    with pytest.raises(sv.SiftvoteError, match="no class 'pin'"):
        sv.Cascade(sv.SVM(), positive="pin").fit(X, rare)
    with pytest.raises(sv.SiftvoteError, match="validation rows"):
        sv.Cascade(sv.SVM()).fit(X, rare, groups=rare)
    with pytest.warns(UserWarning, match="No stage could reject"):
        sv.Cascade(DummyClassifier()).fit(X, rare)
