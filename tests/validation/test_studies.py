"""Figures at chance on noise, and signals kept, whatever the design. benchmarks/studies.py has the rates."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from studies import Design, observe, simulate

import siftvote as sv
from siftvote.core.resampling import Resampler
from siftvote.data.roles import Roles
from siftvote.data.splitting import Splitter
from siftvote.data.stretches import stretches
from siftvote.outcomes.classes.predictions import Calls
from siftvote.outcomes.classes.scores import Scores
from siftvote.validation.outcome import metric_named

QUICK = {"recipe": "logistic", "folds": 3, "jobs": 1}


def calls(truth, scores, blocks):
    both, zeros = np.column_stack([-scores, scores]), np.zeros(len(truth), np.intp)
    answers = {"predicted": (scores > 0).astype(int), "scores": both, "probabilities": both}
    rest = {"priors": np.full((1, 2), 0.5), "weights": np.ones(len(truth)), "blocks": blocks}
    return Calls(np.arange(len(truth)), zeros, zeros, truth, **answers, **rest)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_score_that_knows_only_the_block_is_at_chance_from_either_side(sign):
    truth = np.concatenate([np.arange(20) < k for k in (0, 2, 5, 15, 18, 20)]).astype(int)
    blocks = np.arange(120) // 20
    found = calls(truth, sign * (blocks - 2.5), blocks)
    assert abs(metric_named("auc").of(found.pooled()) - 0.5) > 0.4
    for name in ("accuracy", "balanced_accuracy", "auc"):
        assert metric_named(name).of(found) == pytest.approx(0.5)


def test_auc_is_that_within_the_blocks_however_their_scores_are_shifted():
    rng, blocks = np.random.default_rng(0), np.arange(600) // 200
    truth = (rng.random(600) < np.array([0.2, 0.8, 0.2])[blocks]).astype(int)
    scores = rng.normal(truth) - 3 * (blocks == 1)
    own = np.mean([roc_auc_score(truth[blocks == k], scores[blocks == k]) for k in range(3)])
    assert metric_named("auc").of(calls(truth, scores, blocks)) == pytest.approx(own, abs=0.01)


def test_blocks_of_one_mix_keep_plain_counts():
    truth, scores = np.arange(60) % 3 // 2, np.random.default_rng(0).normal(size=60)
    assert calls(truth, scores, np.arange(60) // 15).compared().weights == pytest.approx(np.ones(60))


@pytest.mark.parametrize("design", [Design(batches="tied"), Design(order="tied")], ids=["batches", "order"])
def test_a_tie_to_the_class_makes_no_signal_and_loses_none(design):
    noise = pd.DataFrame(simulate(design, seed).study().evaluate(**QUICK).summary for seed in range(6))
    assert noise[["balanced_accuracy", "auc"]].mean().to_numpy() == pytest.approx(0.5, abs=0.08)
    strong = (
        simulate(Design(**vars(design) | {"signal": 1.0, "n_subjects": 100}), seed) for seed in range(3)
    )
    assert np.mean([one.study().evaluate(**QUICK).summary["auc"] for one in strong]) > 0.75


@pytest.mark.parametrize("n_controls", [30, 23])
@pytest.mark.parametrize("command", ["fit", "permute"])
def test_cases_run_last_get_words_in_place_of_a_figure(n_controls, command):
    table = simulate(Design(), 0).table.assign(target=np.arange(60) >= n_controls, run_order=range(60))
    run = getattr(sv.Study(table, "target"), command)("logistic")
    assert run.model is None and run.summary["class_is_order"] and "accuracy" not in run.summary
    assert "accuracy" in sv.Study(table, "target", drop="run_order").evaluate(**QUICK).summary


def cut(codes, paired=False, **roles):
    return stretches(codes, np.eye(2)[codes], Roles(**roles), paired=paired)


def test_a_random_or_corrected_order_makes_no_stretches():
    rng, order = np.random.default_rng(0), np.arange(40.0)
    found = [cut(rng.permutation(40) % 2, order=order) is not None for _ in range(100)]
    assert np.mean(found) <= 0.1
    assert cut(np.arange(40) % 2, order=order) is None
    assert cut(np.arange(40) // 20, order=order, qc=np.zeros(40, bool)) is None


def test_stretches_leave_none_of_the_tie_inside_them():
    left, order = [], np.arange(60.0)
    for rng in map(np.random.default_rng, range(12)):
        codes = (order / 60 + rng.normal(0, 0.2, 60) > 0.5) * 1
        both = pd.DataFrame({"class": codes, "order": order})
        left.append((both - both.groupby(cut(codes, order=order)).transform("mean")).corr().iloc[0, 1])
    assert np.abs(left).mean() < 0.04


def test_a_pair_in_two_stretches_stays_a_pair_when_shuffled():
    rng, subjects, codes = np.random.default_rng(0), np.arange(80) // 2, np.arange(80) % 2
    blocks = cut(codes, True, subject=subjects, order=rng.normal(codes).argsort().argsort() * 1.0)
    shuffled = Resampler(codes, subjects).shuffled_labels(rng, blocks)
    assert (shuffled != codes).any() and (np.bincount(subjects, shuffled) == 1).all()
    np.testing.assert_array_equal(np.bincount(blocks, shuffled), np.bincount(blocks, codes))


def test_a_class_with_no_subject_to_spare_for_inner_folds_is_fitted():
    table = simulate(Design(n_subjects=40, width=12, covariate="apart"), 0).table
    table = table.assign(target=np.arange(40) % 10 == 0, plate=np.arange(40) // 10)
    run = sv.Study(table, "target", batch="plate", covariates="age").fit(members=3, bootstraps=4, jobs=1)
    assert run.model is not None


def test_a_cut_off_allows_for_batches_only_if_they_differ():
    rng, truth, blocks = np.random.default_rng(0), np.arange(400) % 2, np.arange(400) // 100

    def allowance(shifts):
        odds = rng.normal(truth)
        odds += shifts[blocks] - pd.Series(odds).groupby(blocks).transform("mean").to_numpy()
        found = (Scores(odds, truth, np.ones(400), np.arange(400), k * blocks) for k in (0, 1))
        return np.diff([logit(one.quantiles(expit(odds), truth == 0).bound(0.9)) for one in found])[0]

    assert allowance(np.zeros(4)) == pytest.approx(0, abs=1e-6)
    assert allowance(np.array([-1.0, -1, 1, 1])) == pytest.approx(0.57, abs=0.05)


def test_a_shuffle_moves_whole_specimens_within_their_subject():
    subjects, labels = np.arange(40) // 4, np.tile([0, 1, 1, 1], 10)
    shuffled = Resampler(labels, subjects).shuffled_labels(np.random.default_rng(0)).reshape(10, 4)
    assert {*map(tuple, shuffled)} == {(0, 1, 1, 1), (1, 0, 0, 0)}


@pytest.mark.parametrize("specimens", ["one", "two", "paired"])
@pytest.mark.parametrize("replicates", [(3, 3), (1, 3)])
def test_replicates_alone_are_not_significant(specimens, replicates):
    design, p_values = Design(specimens=specimens, replicates=replicates, n_subjects=24), []
    for made in (simulate(design, seed) for seed in range(6)):
        p_values.append(made.study().permute(permutations=19, jobs=1, **made.fit_options).summary["p_value"])
    assert np.median(p_values) > 0.15


def test_a_slice_of_crossed_designs_keeps_its_promises():
    designs = [Design.drawn(seed, n_subjects=60, width=12, n_batches=3) for seed in range(10)]
    seen = pd.DataFrame(observe(one, seed, members=6, bootstraps=4) for seed, one in enumerate(designs))
    is_noise, is_strong = np.array([(one.is_noise, one.signal == 1) for one in designs]).T
    assert seen["beats"][is_noise].sum() == 0 and seen["ranking"][is_strong].mean() > 0.8
    assert seen["ranking held"].mean() > 0.8 and seen["covered"].mean() > 0.86


def test_the_order_of_rows_and_columns_changes_a_figure_only_within_noise():
    made = simulate(Design(signal=1.0, n_subjects=100, batches="tied", order="tied"), 0)
    mixed = made._replace(table=made.table.sample(frac=1, random_state=0).iloc[:, ::-1])
    first, second = (one.study().evaluate(**QUICK).summary["auc"] for one in (made, mixed))
    assert first == pytest.approx(second, abs=0.03)


def test_a_panel_that_no_control_shows_still_calls_the_controls():
    table = simulate(Design(n_subjects=80, width=12), 0).table
    markers = table.columns[:6]
    table[markers] = np.exp(table[markers] / 3).mask(table["target"] == "a", axis=0)
    model = sv.Study(table[:40], "target").select(resamples=2, folds=2, jobs=1).model
    assert (sv.predict(model, table[40:])["predicted"] == table["target"][40:]).mean() > 0.9


@pytest.mark.parametrize("trait", [{"batches": "tied"}, {"order": "tied"}, {"replicates": (1, 3)}], ids=str)
def test_a_design_makes_no_survival_signal_and_loses_none(trait):
    def concordance(seed, **signal):
        study = simulate(Design("survival", **trait, **signal), seed).study()
        return study.evaluate(folds=3, jobs=1).evaluation.concordance

    assert np.mean([concordance(seed) for seed in range(6)]) == pytest.approx(0.5, abs=0.08)
    assert concordance(0, signal=1.0, n_subjects=100) > 0.6


@pytest.mark.parametrize(("outcome", "recipe"), [("numeric", "pls"), ("survival", "cox")])
def test_layers_with_gaps_and_another_site_keep_a_signal_and_make_none(outcome, recipe):
    design, quick = {"outcome": outcome, "layers": "gaps"}, {"folds": 3, "permutations": 0}
    noise = [observe(Design(**design), seed, recipe, with_truth=False, **quick) for seed in range(4)]
    assert not any(one["beats"] for one in noise)
    strong = observe(Design(**design, signal=1.0, n_subjects=100, other_site=True), 0, recipe, **quick)
    assert strong["beats"] and strong["lost at other site"] < 0.05


def test_plates_of_unlike_mixes_cost_the_test_and_the_tuning_no_signal():
    rng, plate = np.random.default_rng(0), np.arange(120) // 30
    ill = np.arange(120) % 30 < np.array([6, 24, 6, 24])[plate]
    values = rng.normal(size=(120, 30)) + rng.normal(size=(4, 30))[plate]
    values[:, :5] += 0.9 * ill[:, None]
    study = sv.Study(pd.DataFrame(values).add_prefix("f").assign(ill=ill, plate=plate), "ill")
    assert study.permute(permutations=39, jobs=1).summary["p_value"] <= 0.05
    assert study.evaluate("logistic", jobs=1).summary["intervals"]["auc"][0] > 0.6
    assert len(set(Splitter(ill, Roles(batch=plate)).folds(5, rng)[plate == 0])) == 5


def test_a_measurement_that_rises_along_the_run_gets_no_figure_either():
    table = simulate(Design("numeric"), 0).table.sort_values("target").assign(run_order=range(60))
    assert sv.Study(table, "target").evaluate().summary["class_is_order"]
