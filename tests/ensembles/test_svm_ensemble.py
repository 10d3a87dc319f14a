import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.datasets import load_iris, load_wine, make_classification
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from support import mixed_table, reloaded, replicated_noise

import siftvote as sv
from siftvote.core.resampling import Resampler
from siftvote.data.table import as_table
from siftvote.data.value_kinds import kind_of, with_kind
from siftvote.ensembles.svm import ensemble, member, training
from siftvote.ensembles.svm.distances import distances_within, relative_distances
from siftvote.ensembles.svm.racing import PointRace, gamma_and_cost, resampled
from siftvote.ensembles.svm.representation import TRANSFORMS, Representation, relevance_weights
from siftvote.learners.svm.smo import fit_pairs


def fitted(X, y, n_members=9, groups=None, **options):
    return sv.SVMEnsemble(n_members, random_state=0, **options).fit(X, y, groups)


@pytest.mark.parametrize("point", [(-8.0, 5.0), (0.0, 1.0), (2.0, 6.0)])
def test_out_of_bag_errors_match_a_loop_over_svc(point):
    X, y = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
    X = scale(X) / 12**0.5
    counts, weights = Resampler(y).bootstraps(20, np.random.default_rng(0)), np.array([0.5, 1, 2])[y]
    distances = cdist(X, X, "sqeuclidean").astype(np.float32)[None]
    race = PointRace(distances, resampled(y, 3, weights, counts), is_racing=False)
    assert race.count_beaten(point, [(12.0, 0.0)]) == 1  # So narrow a kernel sees no neighbour.
    assert race.n_fits == 40
    # Another signature for these arrays would cost every first run five seconds.
    assert not any("Literal" in str(signature) for signature in fit_pairs.signatures)

    gamma, cost = gamma_and_cost(point)
    expected = []
    for drawn in counts:
        bag, out = np.repeat(np.arange(len(y)), drawn), drawn == 0
        votes = SVC(C=cost, gamma=gamma).fit(X[bag], y[bag], weights[bag]).decision_function(X[out]).round()
        expected.append(np.average(votes[np.arange(len(votes)), y[out]] < 2, weights=weights[out]))
    assert race.mean_error(point) == pytest.approx(np.mean(expected), abs=0.01)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_matches_its_slow_twin(name):
    rng, how, train = np.random.default_rng(0), TRANSFORMS[name], np.arange(0, 40, 2)
    values = np.hstack([rng.lognormal(0, 3, (40, 30)), rng.integers(2, size=(40, 2))])
    values[::3, 0], values[:, 1] = 0, values[:, 1] - 5
    found, rows = Representation.learn(name, values, 30, train)

    numbers = values[:, :30]
    if how.is_log:
        seen = numbers[train]
        unit = np.where(seen.min(0) < 0, -2 * seen.min(0), np.where(seen > 0, seen, np.inf).min(0) / 2)
        numbers = np.log1p(np.maximum(numbers / unit, -0.75))
    if how.centres_rows or (how.derivative is not None and not how.skips_snv):
        numbers = scale(numbers, axis=1, with_std=how.derivative is not None)
    if how.derivative:
        window = how.least_window or 11
        numbers = savgol_filter(numbers, window, 2, deriv=how.derivative)[:, window // 2 : -(window // 2)]
    numbers = (numbers - numbers[train].mean(0)) / numbers[train].std(0)
    numbers = 1.5 * np.tanh(numbers / 1.5) if how.draws_in else numbers
    np.testing.assert_allclose(rows, np.hstack([numbers, values[:, 30:]]), rtol=1e-5, atol=1e-5)
    np.testing.assert_array_equal(found.apply(values), rows)


def test_relevance_is_the_share_of_variance_between_equal_classes():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [10, 20, 40])
    rows = (rng.normal(size=(70, 9)) + y[:, None] * np.arange(9) / 4).astype(np.float32)
    found = relevance_weights(rows, y, np.array([y >= 0, y > 0], float))
    for weights, classes in zip(found, ([0, 1, 2], [1, 2]), strict=True):
        between = np.var([rows[y == code].mean(0) for code in classes], axis=0)
        total = between + np.mean([rows[y == code].var(0) for code in classes], axis=0)
        np.testing.assert_allclose(weights, between / total / (between / total).max(), rtol=0.01)


@pytest.mark.parametrize("shape", [(1, 1), (30, 1), (30, 385), (30, 2500)])
def test_distances_match_scipy(shape):
    rng = np.random.default_rng(0)
    rows, factors = rng.normal(size=shape), rng.random((2, shape[1]), np.float32)
    for unit in (1e-30, 1, 1e30):
        expected = cdist(rows, rows, "sqeuclidean")
        np.testing.assert_allclose(
            distances_within(rows * unit).astype(float) / unit**2, expected, rtol=1e-4, atol=1e-12
        )
    for found, factor in zip(relative_distances(rows.astype(np.float32), factors), factors, strict=True):
        expected = cdist(rows * factor, rows * factor, "sqeuclidean")
        typical = np.exp(np.log(expected.sum(axis=1) / 29).mean()) if len(rows) > 1 else 1
        np.testing.assert_allclose(found, expected / typical, rtol=1e-4, atol=1e-6)


def test_each_member_is_the_svc_with_its_settings():
    X, y = load_wine(return_X_y=True)
    model = fitted(X, y, 3, preprocess="standard")
    for number, (gamma, cost) in enumerate(zip(model.gamma_, model.cost_, strict=True)):
        held_out = model.member_predictions(number)
        train = np.setdiff1d(np.arange(len(y)), held_out["row"])
        Z = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
        expected = (
            SVC(C=cost, gamma=gamma, break_ties=True).fit(Z[train], y[train]).predict(Z[held_out["row"]])
        )
        np.testing.assert_array_equal(held_out["predicted"], expected)
        assert model.test_accuracy_[number] == held_out["right"].mean()


def test_summaries_add_up_and_name_a_mislabelled_sample():
    X, y = load_iris(return_X_y=True, as_frame=True)
    X.index, y = [f"flower {row}" for row in X.index], y.mask(y.index == 0, 2)
    model = fitted(X, y)
    assert (model.held_out_votes().n_voters == 3).all()
    assert model.confusion_matrix().sum(axis=1).tolist() == [147, 150, 153]
    np.testing.assert_allclose(model.confusion_matrix(normalize=True).sum(axis=1), 1)
    assert model.hardest_samples().iloc[0].tolist() == ["flower 0", 2, 0, 3, 1.0]
    assert model.test_accuracy_.min() > 0.85


def test_threads_and_saving_change_nothing(tmp_path):
    X, y = mixed_table(n_classes=3)
    one, two = (fitted(X, y, n_jobs=n_jobs) for n_jobs in (1, 2))
    np.testing.assert_array_equal(one.cost_, two.cost_)
    np.testing.assert_array_equal(one.predict_proba(X), reloaded(two, tmp_path).predict_proba(X))


@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
def test_the_search_finds_a_checkerboard_in_any_unit(unit):
    X = np.random.default_rng(0).uniform(0, 4, (600, 2))
    assert fitted(X * unit, X.astype(int).sum(axis=1) % 2, 6, preprocess=None).vote_accuracy_ > 0.88


def test_the_search_works_at_50_000_columns():
    y = np.arange(45) % 2
    X = np.random.default_rng(0).normal(size=(45, 50_000)) + 0.15 * y[:, None]
    assert fitted(X, y, 3).test_accuracy_.min() > 0.85


def test_probabilities_are_calibrated_on_new_rows_and_follow_the_vote():
    X, y = make_classification(6300, 10, n_informative=4, flip_y=0.2, n_classes=3, random_state=0)
    model = fitted(X[:300], y[:300], 12, n_bootstraps=10)
    probabilities, vote = model.predict_proba(X[300:]), model.vote(X[300:])
    np.testing.assert_array_equal(probabilities.argmax(axis=1), vote["class"])
    assert vote["share"].between(1 / 3, 1).all()
    assert probabilities.max(axis=1).mean() == pytest.approx((vote["class"] == y[300:]).mean(), abs=0.07)


def test_class_weights_lift_the_rare_class():
    X, y = make_classification(
        400, 5, weights=[0.9], class_sep=0.5, n_clusters_per_class=1, flip_y=0.1, random_state=1
    )
    plain, weighted = (
        fitted(X, y, 6, class_weight=weights, n_bootstraps=10).confusion_matrix(normalize=True).loc[1, 1]
        for weights in (None, "balanced")
    )
    assert weighted > plain + 0.1


def test_groups_stop_replicates_from_leaking():
    X, y, groups = replicated_noise(60, 50)
    assert fitted(X, y).vote_accuracy_ > 0.9
    assert fitted(X, y, groups=groups).vote_accuracy_ < 0.66


def test_preparation_never_sees_a_members_held_out_rows():
    seen = []

    class Spy(TransformerMixin, BaseEstimator):
        def fit(self, X, y):
            seen.append(set(X[:, 0].astype(int)))
            return self

        def transform(self, X):
            return X

    model = fitted(np.arange(30.0)[:, None], np.arange(30) % 2, 3, preprocess=Spy(), n_jobs=1)
    assert [set(range(30)) - rows for rows in seen] == [*(set(one.held_out) for one in model.members_), set()]


def test_a_long_table_gets_fewer_members_unless_a_number_is_given(monkeypatch):
    monkeypatch.setattr(ensemble, "SMALL_ROWS", 100)
    monkeypatch.setattr(member, "MAX_TUNING_ROWS", 100)
    X, y = make_classification(400, 5, class_sep=4, flip_y=0, random_state=0)
    auto = fitted(X, y, "auto")
    assert "15 members and at most 8 bootstraps" in auto.size_note_
    assert len(fitted(X, y, 4).members_) == 4

    monkeypatch.setattr(training, "_MATRIX_ROWS", 0)
    np.testing.assert_allclose(fitted(X, y, "auto").predict_proba(X), auto.predict_proba(X), atol=0.01)


def test_members_of_a_long_noisy_table_are_fitted_on_samples_of_it(monkeypatch):
    X, y = make_classification(3000, 5, weights=[0.8], flip_y=0.2, random_state=0)
    whole = fitted(X[:900], y[:900], 6)
    monkeypatch.setattr(member, "MAX_WORK", 20_000)
    sampled = fitted(X[:900], y[:900], 6)
    assert max(len(one.support) for one in sampled.machines_) < min(
        len(one.support) for one in whole.machines_
    )
    assert sampled.score(X[900:], y[900:]) > whole.score(X[900:], y[900:]) - 0.02


def skewed_counts():
    rng, y = np.random.default_rng(0), np.arange(90) % 2
    return np.exp(3 * (rng.normal(size=(90, 60)) + 0.6 * y[:, None] * rng.choice([-1, 1], 60))).round(), y


def three_markers():
    rng, y = np.random.default_rng(0), np.arange(90) % 2
    return rng.normal(size=(90, 1500)) + 1.8 * y[:, None] * (np.arange(1500) < 3), y


def drifting_spectra():
    rng, y, axis = np.random.default_rng(0), np.arange(90) % 2, np.linspace(0, 1, 200)
    drift = rng.normal(size=(90, 40)) * 0.9 ** np.arange(40) @ np.cos(np.arange(40)[:, None] * axis * 2)
    band = np.exp(-(((axis - 0.5) / 0.01) ** 2))
    return drift + 0.2 * y[:, None] * band + rng.normal(0, 0.003, drift.shape), y


@pytest.mark.parametrize(
    ("make", "column", "choice", "words"),
    [
        (skewed_counts, "transform", "log", "log"),
        (three_markers, "weighting", "strong|mild", "weighted the features"),
        (drifting_spectra, "transform", "derivative", "derivative"),
    ],
)
def test_members_choose_the_preparation_that_the_table_needs(make, column, choice, words, tmp_path):
    X, y = make()
    auto, standard = (fitted(X[:60], y[:60], preprocess=name) for name in ("auto", "standard"))
    assert auto.member_table()[column].str.contains(choice).mean() > 0.5
    assert words in auto.describe() and words not in standard.describe()
    assert auto.vote_accuracy_ > standard.vote_accuracy_ + 0.1
    assert reloaded(auto, tmp_path).score(X[60:], y[60:]) > 0.8
    assert auto.rows_.size <= X[:60].size


@pytest.mark.parametrize("make", [skewed_counts, three_markers, drifting_spectra])
def test_what_a_member_chooses_does_not_depend_on_its_held_out_rows(make):
    X, y = make()
    table = as_table(X)  # It shares X's memory. The kind of values is decided once, as on reading.
    table = table.with_values(X, with_kind(table.schema, kind_of(table)))
    before = fitted(table, y, 1).members_[0]
    X[before.held_out[1:]] = np.random.default_rng(0).normal(0, 50, X[before.held_out[1:]].shape)
    after = fitted(table, y, 1).members_[0]
    assert (after.transform, after.weighting, after.cost) == (before.transform, before.weighting, before.cost)
    np.testing.assert_allclose(after.margins[0], before.margins[0], atol=1e-3)


def test_choosing_finds_nothing_in_wide_noise():
    tables = np.random.default_rng(0).lognormal(size=(8, 40, 800))
    assert np.mean([fitted(X, np.arange(40) % 2, 6).vote_accuracy_ for X in tables]) < 0.57


@pytest.mark.parametrize("preprocess", ["auto", "standard"])
def test_a_held_out_model_repeats_its_members_calls(preprocess):
    X, y = mixed_table(n_classes=3)
    model = sv.SVMEnsemble(4, preprocess=preprocess).fit(X, y)
    data = model._training_data(as_table(X, model.schema_))
    for number, one in enumerate(model.members_):
        again = member.held_out_model(data, one, number)
        margins = again.judge(as_table(X, model.schema_).take(again.held_out))[1]
        np.testing.assert_allclose(margins, one.margins, atol=1e-3)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_auto_takes_any_unit_and_wild_new_values(unit):
    X, y = skewed_counts()
    model = fitted(X * unit, y, 6)
    assert model.vote_accuracy_ > 0.8
    assert np.isfinite(model.predict_proba(np.array([[-1e140], [0], [1e140]]) * np.ones(60))).all()


def test_classes_count_equally_in_a_study_but_not_in_a_survey_or_for_classyfire():
    X, y = make_classification(120, 12, weights=[0.75], flip_y=0, random_state=0)
    np.testing.assert_allclose(fitted(X, y, 1).class_weights_, [2 / 3, 2], rtol=0.01)
    assert fitted(X[:, :11], y, 1).class_weights_ is None
    assert fitted(X, y, 1, preprocess="standard").class_weights_ is None
    assert fitted(X, y, 1, class_weight=None).class_weights_ is None


def test_an_assay_of_many_samples_still_has_its_classes_balanced():
    X, y = make_classification(450, 40, weights=[0.75], random_state=0)
    assert fitted(X, y, 1).class_weights_ is not None
    assert fitted(X[:, :39], y, 1).class_weights_ is None
    study = sv.Study(pd.DataFrame(X).add_prefix("peak").assign(kind=y), target="kind")
    assert study.fit(members=3, permutations=0, class_weight="none").model.class_weights_ is None


def shifted_classes(seed, n_columns, one_in):
    rng, y = np.random.default_rng(seed), (np.arange(1120) % one_in == 0).astype(int)
    return rng.normal(size=(len(y), n_columns)) + 0.25 * y[:, None] * rng.choice([-1, 1], n_columns), y


def test_the_vote_makes_up_for_the_larger_classs_advantage_on_a_wide_table(tmp_path):
    gains = []
    for X, y in (shifted_classes(seed, 200, 4) for seed in range(3)):
        model = fitted(X[:120], y[:120])
        corrected = balanced_accuracy_score(y[120:], reloaded(model, tmp_path).predict(X[120:]))
        model.margin_offsets_ = None
        gains.append(corrected - balanced_accuracy_score(y[120:], model.predict(X[120:])))
    assert np.mean(gains) > 0.01


def test_a_threshold_from_held_out_probabilities_holds_for_the_final_model():
    specificities = []
    for X, y in (shifted_classes(seed, 100, 2) for seed in range(5)):
        model = fitted(X[:120], y[:120])
        held_out = model.held_out_votes().probabilities(model.sharpness_)[y[:120] == 0, 1]
        new = model.predict_proba(X[120:][y[120:] == 0])[:, 1]
        specificities.append(np.mean(new <= np.quantile(held_out, 0.9)))
    assert np.mean(specificities) == pytest.approx(0.9, abs=0.04)


def test_a_run_says_what_was_chosen_and_obeys_the_users_preparation():
    X, y = skewed_counts()
    study = sv.Study(pd.DataFrame(X).add_prefix("taxon").assign(kind=y), target="kind")
    chosen, given = (study.fit(members=6, permutations=0, **options) for options in ({}, {"scale": "pareto"}))
    assert chosen.summary["preparations"][0]["transform"].startswith("log")
    assert sum(one["members"] for one in chosen.summary["preparations"]) == 6
    assert "log" in chosen.methods and "chose its preparation" in repr(chosen)
    assert given.summary["preparations"] == [] and given.model.representations_ is None
    assert "Pareto" in given.methods and "chose its preparation" not in given.methods
    assert chosen.evaluation.hardest_samples().equals(chosen.model.hardest_samples())


@pytest.mark.parametrize("options", [{"prepare": {"max_missing": 0.9}}, {"select": "anova"}], ids=str)
def test_members_still_choose_after_blanks_are_dealt_with_or_columns_selected(options):
    X, y = skewed_counts()
    X = pd.DataFrame(X).add_prefix("taxon").assign(site=list("abc") * 30, empty=[1.0, *[np.nan] * 89])
    model = sv.recipe("svm-ensemble", n_members=6, random_state=0, **options).fit(X[:60], y[:60])
    assert model.preparations()["transform"][0].startswith("log")
    assert model.score(X[60:], y[60:]) > 0.8


def test_members_figures_are_shown_behind_a_threshold_but_not_behind_a_step():
    X, y = mixed_table()
    study = sv.Study(X.assign(kind=y), target="kind")
    assert len(study.fit(members=6, permutations=0, specificity=0.8).tables["members"]) == 6
    with pytest.raises(sv.SiftvoteError, match="no step in front"):
        sv.plot_running_accuracy(sv.Chain(sv.Preparation(), sv.SVMEnsemble(3)).fit(X, y))


def test_without_racing_every_point_gets_every_bootstrap():
    table = fitted(*mixed_table(), 3, n_bootstraps=15, racing=False, preprocess="standard").member_table()
    assert (table["n_bootstraps"] == 15 * table["n_points"]).all()


@pytest.mark.parametrize("labels", [["1", "01"], [True, False], [-1, 1], [1, "one"]])
def test_labels_come_back_as_given(labels, tmp_path):
    y = pd.Series(labels * 6)
    predicted = reloaded(fitted(np.tile([[0.0], [1.0]], (6, 1)), y, 3), tmp_path).predict([[0], [1]]).tolist()
    assert [(label, type(label)) for label in predicted] == [(label, type(label)) for label in labels]


def test_constant_columns_alone_give_the_majority():
    model = fitted(np.ones((12, 2)), [0] * 9 + [1] * 3, 3)
    assert model.predict([[1, 1], [5, np.nan]]).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        (["a"] * 8, None, "one class, 'a'"),
        (["a"] * 4 + ["b"] * 4, [1, 2] * 4, "3 samples or subjects.*has 2"),
    ],
)
def test_too_few_of_a_class_is_named(y, groups, message):
    with pytest.raises(sv.SiftvoteError, match=message):
        fitted(np.eye(8), y, groups=groups)


@pytest.mark.parametrize("n_rare", [1, 2])
@pytest.mark.parametrize("n_common", [1, 2])
def test_a_class_of_one_or_two_rows_is_learnt(n_rare, n_common):
    rng, y = np.random.default_rng(0), np.append(np.arange(30) % n_common, [n_common] * n_rare)
    new = np.arange(90) % (n_common + 1)
    X, later = (rng.normal(3.0 * (np.arange(18) // 6 == one[:, None])) for one in (y, new))
    model = sv.SVMEnsemble(6, 4, n_jobs=1, random_state=0).fit(X, y)
    assert model.score(later, new) > 0.9 and model.vote_accuracy_ > 0.9


def test_rows_without_weight_do_not_count_in_the_votes_accuracy():
    X, y = load_iris(return_X_y=True)
    is_real = np.arange(150) % 2 == 0
    assert (
        sv.SVMEnsemble(6, random_state=0)
        .fit(X, np.where(is_real, y, 2 - y), sample_weight=is_real)
        .vote_accuracy_
        > 0.9
    )
