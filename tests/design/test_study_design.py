"""Each design from a table to a prediction, and its leak test: noise must stay at chance."""

import json

import numpy as np
import pandas as pd
import pytest
from support import command

import siftvote as sv

QUICK = {"recipe": "logistic", "jobs": 1}


def table(values, y, **columns):
    features = pd.DataFrame(values, columns=[f"f{j}" for j in range(values.shape[1])])
    return pd.DataFrame({"class": np.where(y, "ill", "well"), **columns}).join(features)


def batched(shares, effect=0.0, shift=2.0, size=40, seed=0):
    rng = np.random.default_rng(seed)
    batch = np.repeat(np.arange(len(shares)), size)
    y = np.concatenate([rng.permutation(size) < share * size for share in shares])
    values = rng.normal(size=(len(y), 30)) + rng.normal(0, shift, (len(shares), 30))[batch]
    values[:, :5] += effect * y[:, None]
    return table(values, y, plate=[f"P{k}" for k in batch])


def paired(effect, n_subjects=40, seed=0):
    rng = np.random.default_rng(seed)
    subject, y = np.repeat(np.arange(n_subjects), 2), np.tile([False, True], n_subjects)
    logs = rng.normal(0, 1, (n_subjects, 20))[subject] + rng.normal(0, 0.2, (len(y), 20))
    logs[:, :3] += effect * y[:, None]
    return table(np.exp(logs), y, patient=[f"p{k}" for k in subject])


def with_age(echo, effect=0.0, n_columns=200, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(160) % 2 == 0
    age = rng.normal(size=160) + 1.5 * y
    values = rng.normal(size=(160, n_columns))
    values[:, :10] += echo * age[:, None]
    values[:, 10:20] += effect * y[:, None]
    return table(np.exp(values), y, age=50 + 10 * age, sex=rng.choice(["F", "M"], 160))


def drifting(seed=0, level=1.0):
    """Two runs that fade, with every fifth sample a control. The controls of f19 are noisy."""
    rng = np.random.default_rng(seed)
    order, plate = np.tile(np.arange(51), 2), np.repeat(["A", "B"], 51)
    is_control, y = order % 5 == 0, rng.random(102) < 0.5
    logs = rng.normal(0, 0.03, (102, 20)) + rng.normal(0, 0.1, (102, 20)) * ~is_control[:, None]
    logs[:, :3] += 0.3 * (y & ~is_control)[:, None]
    logs[:, 19] += rng.normal(0, 0.8, 102)
    logs += np.outer(order / 50, rng.normal(0, 1, 20)) + np.outer(plate == "B", rng.normal(0, 1, 20))
    frame = table(1000 * level * np.exp(logs), y, plate=plate, injection=order)
    return frame.assign(**{"class": frame["class"].mask(is_control, "QC")})


def accuracy(model, frame):
    return (sv.predict(model, frame.drop(columns="class"))["predicted"].to_numpy() == frame["class"]).mean()


def test_confounded_noise_is_at_chance_on_new_batches_though_mixed_folds_reward_it():
    frame = batched([0.15, 0.85, 0.2, 0.8])
    summary = sv.Study(frame, "class").evaluate(**QUICK).summary
    assert (summary["held_out_by"], summary["n_features"], len(summary["by_batch"])) == ("batches", 30, 4)
    assert summary["balanced_accuracy"] < 0.6
    mixed = sv.Study(frame, "class", no_batch=True).evaluate(**QUICK, folds=3).summary
    assert (mixed["held_out_by"], mixed["balanced_accuracy"] > 0.7) == ("rows", True)


def test_shuffles_within_batches_do_not_take_the_batch_for_a_signal():
    run = sv.Study(batched([0.15, 0.85, 0.2, 0.8]), "class").permute(**QUICK, permutations=19, adjust="none")
    assert run.summary["p_value"] > 0.05


@pytest.mark.parametrize("name", ["fit", "evaluate", "permute", "compare", "select"])
def test_classes_that_are_batches_get_words_in_place_of_a_figure(name, tmp_path):
    batched([0, 1, 0, 1]).to_csv(tmp_path / "t.csv", index=False)
    result = command(name, tmp_path / "t.csv", "--target", "class", "--out", tmp_path / "run", "--jobs", 1)
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert (result.status, summary["class_is_batch"]) == (0, True)
    assert "cannot tell them apart" in result.out
    assert not {"accuracy", "p_value"} & set(summary) and not (tmp_path / "run" / "model.siftvote").exists()


def test_a_saved_model_adjusts_a_new_batch_from_its_own_rows(tmp_path):
    frame = batched([0.5] * 4, effect=1.5, shift=3)
    run = sv.Study(frame[:120], "class").fit(**QUICK, out=tmp_path)
    assert run.summary["adjustment"] != "none" and run.summary["accuracy"] > 0.85
    assert {"pca_class_before", "pca_batch_before", "pca_batch_after"} <= set(run.plots)
    new = frame[120:]
    for given in (new, new.drop(columns="plate"), new.assign(plate="P0")):
        assert accuracy(tmp_path, given) > 0.85
    assert accuracy(tmp_path, frame[:3]) == 1  # A few rows will do for a batch that it knows.
    assert run.model.score(frame[80:], frame["class"][80:]) > 0.85
    with pytest.raises(sv.SiftvoteError, match=r"'P3' is only 3 rows.*at least 8"):
        sv.predict(tmp_path, new[:3])


@pytest.mark.parametrize(("shares", "shift"), [([0.5, 0.5], 3), ([0.2, 0.8], 0), ([0.1, 0.9, 0.2, 0.8], 0)])
def test_the_default_adjusts_shifted_batches_and_spares_a_different_mix_of_classes(shares, shift):
    study = sv.Study(batched(shares, effect=2, shift=shift), "class")
    fixed = [study.evaluate(**QUICK, adjust=how).evaluation.accuracy for how in ("none", "combat")]
    assert fixed[1] > fixed[0] + (0.1 if shift else -0.01)  # Adjusting must not cost an unlike mix either.
    assert study.evaluate(**QUICK).evaluation.accuracy >= max(fixed) - 0.02


def test_a_tiny_batch_does_not_stop_a_study():
    frame = batched([0.5] * 4, effect=2)[:121]
    assert sv.Study(frame, "class").evaluate(**QUICK, adjust="combat").summary["accuracy"] > 0.9


def test_a_tree_keeps_its_raw_values_unless_asked():
    study = sv.Study(batched([0.5] * 3, effect=2), "class")
    for adjust, expected in [(None, "none"), ("centre", "centre")]:
        summary = study.evaluate("chaid", adjust=adjust, jobs=1).summary
        assert (summary["adjustment"], summary["held_out_by"]) == (expected, "batches")


def test_pairs_find_a_shift_that_subjects_hide(tmp_path):
    study, new = sv.Study(paired(0.5), "class"), paired(0.5, 400, seed=1)
    run = study.fit(**QUICK, paired=True, permutations=0, out=tmp_path)
    assert run.summary["accuracy"] > 0.95 > 0.8 > study.evaluate(**QUICK, folds=3).summary["accuracy"]
    assert "another question" in run.answer[0] and "paired" in run.methods
    assert accuracy(tmp_path, new) > 0.95
    with pytest.raises(sv.SiftvoteError, match="'p1' has only one"):
        sv.predict(tmp_path, new[:3])
    with pytest.raises(sv.SiftvoteError, match="Add the column 'patient'"):
        sv.predict(tmp_path, new.drop(columns="patient"))
    with pytest.raises(sv.SiftvoteError, match=r"siftvote\.predict"):
        run.model.predict(new)


def test_paired_noise_stays_at_chance():
    runs = (sv.Study(paired(0, seed=k), "class").evaluate(**QUICK, paired=True, folds=3) for k in range(4))
    assert 0.38 < np.mean([run.evaluation.accuracy for run in runs]) < 0.62


def test_pairs_need_subjects_with_two_classes():
    frame = paired(0.5)
    run = sv.Study(frame[1:], "class").evaluate(**QUICK, paired=True, folds=2)
    assert run.summary["n_samples"] == 78 and "Left out 1 subject" in " ".join(run.cautions)
    with pytest.raises(sv.SiftvoteError, match="`groups`"):
        sv.Study(frame.drop(columns="patient"), "class", no_groups=True).evaluate(**QUICK, paired=True)
    with pytest.raises(sv.SiftvoteError, match="two classes"):
        sv.Study(frame.sort_values("class").assign(patient=frame["patient"].array), "class").fit(paired=True)


@pytest.mark.parametrize("recipe", ["logistic", "lasso"])
def test_features_that_echo_age_add_nothing_and_age_does_not_drown(recipe):
    study = sv.Study(with_age(echo=1), "class", covariates=["age", "sex"])
    run = study.evaluate(recipe, normalize="total", folds=4, jobs=1)
    found = run.summary["added_value"]
    assert found["features_auc"] > 0.65 and found["covariates_auc"] > 0.8
    assert found["both_auc"] > found["covariates_auc"] - 0.03
    assert found["interval"][0] <= 0
    assert run.tables["subgroups"]["group"].tolist() == ["F", "M"]


def test_features_with_their_own_signal_add_to_age(tmp_path):
    study = sv.Study(with_age(0, effect=0.8, n_columns=30), "class", covariates=["age"])
    run = study.fit(members=9, folds=3, permutations=0, jobs=1, out=tmp_path)
    assert run.summary["added_value"]["interval"][0] > 0
    assert run.summary["added_value"]["both_auc"] == run.summary["auc"]
    assert accuracy(tmp_path, with_age(0, effect=0.8, n_columns=30, seed=1)) > 0.85


def test_noise_adds_nothing_to_a_useless_covariate_when_batches_differ_in_their_classes():
    frame = batched([0.15, 0.85, 0.2, 0.8]).assign(age=np.random.default_rng(1).normal(50, 9, 160))
    found = sv.Study(frame, "class", covariates="age").evaluate(**QUICK).summary["added_value"]
    assert found["interval"][0] <= 0 and abs(found["covariates_auc"] - 0.5) < 0.15


def test_controls_remove_drift_in_training_and_in_a_new_run(tmp_path):
    run = sv.Study(drifting(), "class", qc="QC", order="injection").fit(**QUICK, out=tmp_path)
    spreads = run.tables["quality_controls"].set_index("feature")
    assert spreads.index[~spreads["kept"]].tolist() == ["f19"]
    assert spreads["rsd_before"].median() > 0.3 > 0.06 > spreads["rsd_after"].median() > 0.03
    assert run.summary["accuracy"] > 0.9 and "pca_order_after" in run.plots
    new = drifting(seed=1, level=5).drop(columns="f19")
    is_sample = new["class"] != "QC"
    predicted = sv.predict(tmp_path, new.assign(**{"class": new["class"].mask(is_sample)}))["predicted"]
    assert (predicted.to_numpy() == new["class"][is_sample]).mean() > 0.9
    with pytest.raises(sv.SiftvoteError, match="have none"):
        sv.predict(tmp_path, new[is_sample])
    with pytest.raises(sv.SiftvoteError, match="batch 'B' has 0 quality controls"):
        sv.predict(tmp_path, new[is_sample | (new["plate"] == "A")])


@pytest.mark.parametrize("effect", [0, 0.5])
def test_a_subject_gets_one_decision(effect, tmp_path):
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    values = (
        rng.normal(size=(300, 8)) + rng.normal(0, 0.3, (60, 8))[subject] + effect * (subject % 2)[:, None]
    )
    frame = table(values, subject % 2, patient=[f"p{k}" for k in subject])
    run = sv.Study(frame, "class").fit(**QUICK, folds=3, permutations=0, out=tmp_path)
    pooled, rows = run.summary["by_subject"]["accuracy"], run.summary["accuracy"]
    assert pooled > rows + 0.08 if effect else pooled < 0.65
    assert len(run.tables["subject_predictions"]) == 60
    by_subject = sv.predict(tmp_path, frame).groupby("subject")
    assert (by_subject["subject_predicted"].nunique() == 1).all()
    assert np.allclose(by_subject["subject_p_ill"].first(), by_subject["p_ill"].mean())


def test_the_report_names_an_outlier():
    frame = batched([0.5, 0.5], shift=0).assign(sample=[f"s{k}x" for k in range(80)])
    assert sv.Study(frame, "class", id="sample").inspect().summary["outliers"] == []
    frame.iloc[7, 2:32] *= 4
    assert sv.Study(frame, "class", id="sample").inspect().summary["outliers"] == ["s7x"]


def test_a_threshold_is_set_on_batches_that_are_adjusted_as_the_model_will_adjust_them():
    frame = batched([0.5] * 3, effect=1.2, shift=0.8, seed=3)
    study = sv.Study(frame[frame["plate"] != "P2"], "class", positive="ill")
    chosen = study.fit(**QUICK, specificity=0.9, permutations=0)
    fixed = study.fit(**QUICK, specificity=0.9, permutations=0, adjust=chosen.summary["adjustment"])
    assert chosen.summary["adjustment"] != "none"
    assert chosen.model.rule_.threshold == pytest.approx(fixed.model.rule_.threshold)


def test_panel_sizes_are_compared_without_the_threshold_of_one_of_them():
    study = sv.Study(batched([0.5], effect=1.2, size=60), "class", positive="ill")
    options = {"max_features": 2, "resamples": 2, "folds": 3, "jobs": 1}
    plain, strict = study.select(**options), study.select(**options, sensitivity=0.95)
    assert strict.summary["panels"] == plain.summary["panels"]
    assert strict.summary["accuracy"] != plain.summary["accuracy"]


@pytest.mark.parametrize("recipe", ["logistic", "panel"])
def test_the_shift_of_a_new_batch_explains_no_call(recipe):
    frame = batched([0.5] * 3, effect=1.5)
    model = sv.Study(frame, "class").fit(recipe, adjust="centre", permutations=0, jobs=1).model
    new = frame[frame["plate"] == "P2"].assign(plate="new")
    near, far = (sv.predict(model, one, explain=True) for one in (new, new.assign(f0=new["f0"] + 6)))
    # A marker's shift is slight evidence of the mix, which may reorder close pushes.
    assert (near["explanation"] == far["explanation"]).mean() >= 0.95
    assert [{*one.split("|")} for one in near["explanation"]] == [
        {*one.split("|")} for one in far["explanation"]
    ]


@pytest.mark.parametrize("rule", [{"cost": "ill:well=5"}, {"specificity": 0.9}])
def test_what_the_features_add_does_not_depend_on_the_threshold(rule):
    study = sv.Study(with_age(0, effect=0.5, n_columns=20), "class", covariates=["age"], positive="ill")
    plain, ruled = (study.evaluate(**QUICK, folds=3, **options) for options in ({}, rule))
    assert ruled.summary["added_value"] == plain.summary["added_value"]


def test_predict_says_what_adjusting_a_new_batch_assumes(caplog):
    frame = batched([0.5] * 2, effect=1)
    model = sv.Study(frame, "class").fit(**QUICK, adjust="centre", permutations=0).model
    with caplog.at_level("INFO", "siftvote"):
        sv.predict(model, frame)
        assert "mix of classes" not in caplog.text
        sv.predict(model, frame.assign(plate="new"))
        assert "mix of classes" in caplog.text


def test_tiny_batches_that_each_hold_both_classes_are_not_said_to_be_the_classes():
    run = sv.Study(batched([0.5, 0.5], effect=3, shift=0, size=4), "class").evaluate(**QUICK)
    assert len(run.evaluation.predictions) == 8
    assert any("No batch can be held out" in line for line in run.cautions)


def test_what_was_not_detected_stays_zero_in_an_adjusted_batch():
    frame = batched([0.5] * 3, effect=1, shift=1)
    amounts = np.exp(frame.filter(regex="^f"))
    frame[amounts.columns] = amounts.mask(amounts < 1, 0)
    model = sv.Study(frame, "class").fit(**QUICK, adjust="combat", permutations=0).model
    np.testing.assert_array_equal(model.row_by_row(frame)[0].values == 0, amounts < 1)


def test_a_class_of_three_does_not_stop_a_study_with_batches_unless_an_option_needs_it():
    frame = batched([0.5] * 3, effect=1, size=20)
    frame.loc[[0, 20, 40], "class"] = "rare"
    study = sv.Study(frame, "class")
    assert "within_batches" in study.fit(members=3, bootstraps=3, permutations=0, jobs=1).summary
    with pytest.raises(sv.SiftvoteError, match="'rare', which is too small"):
        study.fit(**QUICK, cost="rare:well=5")


def test_separated_classes_give_a_model_with_covariates_no_certainty():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    frame = pd.DataFrame({"marker": rng.normal(8 * y), "age": rng.normal(size=40), "y": y})
    model = sv.Study(frame, "y", covariates="age").fit("pls-da", folds=2, permutations=0).model
    assert 0.9 < np.median(model.predict_proba(frame).max(axis=1)) < 0.99
