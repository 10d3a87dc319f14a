"""A new batch of any mix, rows that failed, weights, and unequal replicates."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from support import reloaded

import siftvote as sv
from siftvote.core.notices import listening
from siftvote.data.table import as_table
from siftvote.design.batch_adjustment import BatchAdjustment
from siftvote.design.batch_choice import choose_adjustment
from siftvote.design.batch_effects import ADJUSTMENTS
from siftvote.design.batch_signal import design_matrix
from siftvote.design.drift import DriftCorrection
from siftvote.design.pairs import PairCentring
from siftvote.outcomes.classes.outcome import Classes
from siftvote.validation.samples import Samples

HALF = np.arange(40) % 2


def plates(rng, targets, effect=1.2, shift=0.5, width=40, names=None):
    values = np.vstack([rng.normal(size=(len(y), width)) + rng.normal(0, shift, width) for y in targets])
    values[:, :10] += effect * np.concatenate(targets)[:, None]
    names = names or [f"P{k}" for k in range(len(targets))]
    return as_table(values).with_roles(batch=np.repeat(names, list(map(len, targets))))


def trained(rng, method="combat", **kind):
    table, y = plates(rng, [HALF] * 4, **kind), np.tile(HALF, 4)
    adjustment = BatchAdjustment.learn(table, design_matrix(y, 2), method)
    return adjustment, LogisticRegression(C=0.05).fit(adjustment.apply(table).values, y), table


@pytest.mark.parametrize("method", ADJUSTMENTS)
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_a_new_batch_of_any_mix_is_called_as_well_as_without_adjustment(method, share):
    y, scores = (np.arange(40) < 40 * share) * 1, []
    for rng in map(np.random.default_rng, range(8)):  # One study's four shifts can be far from typical.
        adjustment, model, table = trained(rng, method)
        plain = LogisticRegression(C=0.05).fit(table.values, np.tile(HALF, 4))
        new, truth = plates(rng, [y] * 3, names=list("abc")), np.tile(y, 3)
        scores.append([model.score(adjustment.apply(new).values, truth), plain.score(new.values, truth)])
    ours, unadjusted = np.mean(scores, axis=0)
    assert ours > max(unadjusted - 0.03, 0.9)


def test_a_shift_that_looks_like_a_class_stops_until_reference_samples_are_given():
    rng, y = np.random.default_rng(0), np.zeros(40, dtype=int)
    adjustment, model, _ = trained(rng, shift=3)
    new = plates(rng, [y], shift=0, names=["new"])
    new = new.with_values(new.values + adjustment.reference.mean)  # Midway between the classes.
    for known in (None, design_matrix(y, 2)):  # Labels throughout are those of a test set.
        with pytest.raises(sv.SiftvoteError, match=r"'new' cannot be told apart.*reference samples"):
            adjustment.check(new.with_roles(known=known))
    np.testing.assert_array_equal(
        adjustment.apply(new).values, adjustment.apply(new.with_roles(known=design_matrix(y, 2))).values
    )
    for label in (0, 1):
        given = new.with_roles(known=np.where(np.arange(40)[:, None] < 4, np.eye(2)[label], np.nan))
        adjustment.check(given)
        assert model.score(adjustment.apply(given).values, y + label) > 0.85
    mixed = plates(rng, [HALF], shift=3, names=["new"])
    adjustment.check(mixed)
    assert model.score(adjustment.apply(mixed).values, HALF) > 0.9


def test_a_batch_keeps_its_own_mean_of_a_numeric_target():
    rng = np.random.default_rng(0)
    targets = [rng.normal(mean, 1, 50) for mean in (-0.5, 0, 0.5, 0)]
    table, y = plates(rng, targets), np.concatenate(targets)
    adjustment = BatchAdjustment.learn(table, design_matrix(y, 0), "centre")
    model, high = Ridge(10).fit(adjustment.apply(table).values, y), rng.normal(1.2, 0.6, 40)
    found = model.predict(adjustment.apply(plates(rng, [high], names=["new"])).values)
    assert found.mean() == pytest.approx(high.mean(), abs=0.25)


def test_labels_do_not_leak_into_training_batches_of_unlike_mixes():
    targets, aucs = [(np.arange(30) < k) * 1 for k in (5, 25, 8, 22)], []
    for seed in range(8):
        table, y = plates(np.random.default_rng(seed), targets, 0, 1, 300), np.concatenate(targets)
        values = BatchAdjustment.learn(table, design_matrix(y, 2), "centre").apply(table).values
        model = Ridge(300, fit_intercept=False)
        scores = cross_val_predict(
            model, scale(values), y - 0.5, groups=table.roles.batch, cv=LeaveOneGroupOut()
        )
        aucs.append(roc_auc_score(y, scores))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.05)


def test_the_choice_scores_drifting_noise_at_chance():
    targets, found = [(np.arange(20) < k) * 1 for k in (2, 5, 8, 12, 15, 18)], []
    for seed in range(8):
        table = plates(rng := np.random.default_rng(seed), targets, 0, 0)
        table = table.with_values(table.values + np.outer(np.arange(120) // 20, rng.normal(0, 0.4, 40)))
        found.append(choose_adjustment(Samples(table, Classes(np.arange(2)), np.concatenate(targets)), 0)[1])
    np.testing.assert_allclose(pd.DataFrame(found).mean(), 0.5, atol=0.07)


@pytest.mark.parametrize("method", ADJUSTMENTS)
@pytest.mark.parametrize("columns", [slice(None), slice(1)], ids=["row", "cell"])
def test_one_failure_harms_only_itself(method, columns):
    rng, design = np.random.default_rng(0), design_matrix(np.tile(HALF, 4), 2)
    adjustment, _, table = trained(rng, method)

    def failed(table):
        values = table.values.copy()
        values[3, columns] -= 40
        return table.with_values(values)

    def gap(first, second):
        return np.abs(np.delete(first.values - second.values, 3, axis=0)).max()

    for new in (table.take(np.arange(40)), plates(rng, [HALF], names=["new"])):
        assert gap(adjustment.apply(new), adjustment.apply(failed(new))) < 0.35
        with listening() as heard:
            adjustment.check(failed(new))
        assert any(notice.text.endswith("'3'.") for notice in heard) == (columns == slice(None))
    assert (
        gap(adjustment.apply(table), BatchAdjustment.learn(failed(table), design, method).apply(table)) < 0.35
    )


def test_a_lone_case_among_controls_is_not_called_a_failure():
    adjustment, model, _ = trained(rng := np.random.default_rng(0), effect=8)
    new = plates(rng, [y := (np.arange(30) == 4) * 1], effect=8, names=["new"])
    with listening() as heard:
        adjustment.check(new)
    assert not heard and model.score(adjustment.apply(new).values, y) == 1


@pytest.mark.parametrize(("name", "spelling"), [(1, "1.0"), (1.0, 1), ("P0", "p0 ")])
def test_a_batch_is_known_however_its_name_is_spelt(name, spelling):
    table = plates(np.random.default_rng(0), [HALF] * 2, names=[name, 7])
    adjustment = BatchAdjustment.learn(table, design_matrix(np.tile(HALF, 2), 2), "centre")
    few = table.take(np.arange(3)).with_roles(batch=np.array([spelling] * 3))
    np.testing.assert_array_equal(adjustment.apply(few).values, adjustment.apply(table).values[:3])


def test_a_weight_counts_as_so_many_rows():
    table, weights = plates(np.random.default_rng(0), [HALF] * 2), np.arange(80) % 4
    weighted, repeated = table.with_roles(weight=weights * 1.0), table.take(np.repeat(np.arange(80), weights))
    first, second = (
        BatchAdjustment.learn(one, np.ones((len(one), 1)), "standardise").apply(table.take(np.arange(5)))
        for one in (weighted, repeated)
    )
    np.testing.assert_allclose(first.values, second.values)


def test_a_saved_model_finds_the_mix_of_a_new_batch(tmp_path):
    rng = np.random.default_rng(0)
    frame = plates(rng, [HALF] * 4).to_frame().add_prefix("f").assign(plate=np.arange(160) // 40)
    study = sv.Study(frame.assign(ill=np.tile(HALF, 4)), "ill")
    model = reloaded(study.fit("logistic", adjust="combat", permutations=0, jobs=1).model, tmp_path)
    controls = plates(rng, [0 * HALF]).to_frame().add_prefix("f").assign(plate=9)
    assert sv.predict(model, controls)["predicted"].mean() <= 0.1


@pytest.mark.parametrize("classes", [("well", "ill"), (False, True), (3, 1)])
def test_predict_asks_for_reference_samples_and_uses_them(classes):
    rng, classes = np.random.default_rng(0), np.array(classes, dtype=object)
    frame = plates(rng, [HALF] * 4, shift=3).to_frame().add_prefix("f")
    labelled = frame.assign(plate=np.arange(160) // 40, state=classes[np.tile(HALF, 4)].tolist())
    model = sv.Study(labelled, "state").fit("logistic", adjust="centre", permutations=0, jobs=1).model
    new = (frame.mean() + pd.DataFrame(rng.normal(size=(40, 40))).add_prefix("f")).assign(plate=9)
    with pytest.raises(sv.SiftvoteError, match="reference samples"):
        sv.predict(model, new)
    guess = sv.predict(model, new, force=True)
    pd.testing.assert_frame_equal(guess, sv.predict(model, new.assign(state=classes[0]), force=True))
    for label in classes:
        found = sv.predict(model, new.assign(state=[label] * 4 + [None] * 36))
        assert (found["predicted"] == label).mean() > 0.85


def test_a_study_names_a_failed_row_once(caplog):
    frame = plates(np.random.default_rng(0), [HALF] * 3).to_frame().add_prefix("f")
    frame.iloc[6] -= 20
    study = sv.Study(frame.assign(plate=np.arange(120) // 40, ill=np.tile(HALF, 3)), "ill")
    study.fit("logistic", adjust="centre", permutations=0, jobs=1)
    assert caplog.text.count("given no say in it: '7'") == 1


def run_with_controls(blocks, drift=0.0):
    rng, kind = np.random.default_rng(0), np.array(["QC", "well", "ill", "well", "ill"] * blocks)
    logs = 10 + rng.normal(size=(len(kind), 20)) * np.where(kind == "QC", 0.05, 0.4)[:, None]
    logs += np.outer(np.linspace(0, drift, len(kind)), rng.normal(size=20))
    return pd.DataFrame(np.exp(logs)).add_prefix("f"), {"kind": kind, "run": np.arange(len(kind))}


def corrected_for_drift(frame, roles, **options):
    data = sv.Study(frame.assign(**roles), "kind", qc="QC", order="run", **options).data
    correction = DriftCorrection.learn(data)
    return correction, correction.apply(data, labelled=True)


@pytest.mark.parametrize(("blocks", "drift"), [(2, 0), (3, 0), (16, 0), (16, 1)])
def test_a_failed_control_is_left_out_and_named(blocks, drift):
    values, roles = run_with_controls(blocks, drift)
    _, sound = corrected_for_drift(values, roles)
    values.iloc[5] /= 100
    correction, found = corrected_for_drift(values, roles)
    assert not correction.is_dropped.any() and np.abs(np.log(found.X / sound.X)).max().max() < 0.15
    assert "'6'" in found.warnings[-1] and "far from" not in " ".join(sound.warnings)


@pytest.mark.parametrize(("kind", "base"), [("log2", 2), ("log10", 10), ("ct", 0.5)])
def test_the_spread_of_logs_is_that_of_their_amounts(kind, base):
    values, roles = run_with_controls(16, 0.5)
    plain, amounts = corrected_for_drift(values, roles)
    correction, logs = corrected_for_drift(20 + np.log(values) / np.log(base), roles, values=kind)
    np.testing.assert_allclose([correction.before, correction.after], [plain.before, plain.after])
    np.testing.assert_allclose(base ** (logs.X - 20), amounts.X)


def specimens(replicates, n_subjects, effect=0.0):
    """Half of the features vary only between replicates."""
    rng, n_classes = np.random.default_rng(0), len(replicates)
    subject, y = np.repeat(np.arange(n_subjects), sum(replicates)), np.repeat(range(n_classes), replicates)
    y = np.tile(y, n_subjects)
    values = rng.normal(size=(n_classes * n_subjects, 50))[n_classes * subject + y] * (np.arange(50) < 25)
    values += rng.normal(size=(n_subjects, 50))[subject] + rng.normal(0, 0.3, values.shape)
    values[:, :5] += effect * y[:, None]
    return sv.Dataset(pd.DataFrame(values).add_prefix("f"), y, groups=subject)


@pytest.mark.parametrize(("replicates", "effect"), [((1, 3), 0), ((5, 2), 0), ((1, 3, 3), 0), ((1, 3), 1.5)])
def test_unequal_replicates_say_nothing_of_the_class(replicates, effect):
    data = specimens(replicates, 150, effect)
    centring, train = PairCentring.learn(data), data.groups < 40
    values = centring.apply(data, labelled=True).X.to_numpy()
    backwards = sv.Dataset(data.X[::-1], groups=data.groups[::-1])
    np.testing.assert_allclose(centring.apply(backwards, labelled=False).X[::-1], values)
    values = np.hstack([values, np.abs(values - centring.centre)])
    calls = SVC(class_weight="balanced").fit(values[train], data.y[train]).predict(values[~train])
    score = balanced_accuracy_score(data.y[~train], calls)
    assert score > 0.9 if effect else score < 1 / len(replicates) + 0.08


def test_a_failed_replicate_or_one_without_weight_does_not_move_its_subject():
    data = specimens((2, 2), 20)
    centring = PairCentring.learn(data)
    without = centring.apply(data.take(np.arange(1, 80)), labelled=False).X
    weightless = sv.Dataset(data.X, groups=data.groups, weights=np.sign(np.arange(80)))
    np.testing.assert_allclose(centring.apply(weightless, labelled=False).X[1:], without)
    data.X.iloc[0] -= 7
    found = centring.apply(data, labelled=False)
    np.testing.assert_allclose(found.X[1:], without)
    assert "'1'" in found.warnings[0]
    np.testing.assert_allclose(PairCentring.learn(data).centre, centring.centre, atol=0.05)
