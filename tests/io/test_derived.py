"""Columns that were worked out from the target, and predictors that only resemble them."""

import numpy as np
import pandas as pd
import pytest

import siftvote as sv


def features(frame, target, **options):
    return sv.read_table(frame, target, **options).X.columns.tolist()


def noise(rng, n_rows, names="xyz"):
    return pd.DataFrame(rng.normal(50, 8, (n_rows, len(names))).round(1), columns=list(names))


def items(rng, n_rows, n_items):
    answers = rng.normal(size=(n_rows, 1)) + rng.normal(size=(n_rows, n_items))
    return pd.DataFrame((answers + 3).round().clip(1, 5)).add_prefix("q")


@pytest.mark.parametrize(("n_rows", "n_items"), [(40, 3), (150, 9), (900, 21)])
@pytest.mark.parametrize("combine", ["sum", "mean"])
def test_the_items_of_a_scale_do_not_predict_its_total(rng, n_rows, n_items, combine):
    answers = items(rng, n_rows, n_items + 2)
    own = answers.columns[:n_items]
    frame = noise(rng, n_rows).join(answers).assign(mood=answers[own].agg(combine, axis=1).round(2))
    assert features(frame, "mood") == [*"xyz", *answers.columns[n_items:]]
    assert set(own) < set(features(frame, "mood", keep="q*"))


def test_subscales_and_skipped_items_do_not_hide_a_total(rng):
    answers = items(rng, 300, 8)
    frame = noise(rng, 300).assign(first=answers.iloc[:, :4].sum(axis=1), mood=answers.sum(axis=1))
    frame = frame.assign(second=frame["mood"] - frame["first"]).join(
        answers.mask(rng.random((300, 8)) < 0.02)
    )
    assert features(frame, "mood") == [*"xyz"]


@pytest.mark.parametrize("share_known", [1, 0.4])
def test_a_ratio_goes_and_its_measured_partner_stays(rng, share_known):
    frame = noise(rng, 120, ["shoot", "root", "rain"])
    frame["balance"] = (frame["root"] / frame["shoot"]).where(rng.random(120) < share_known)
    assert features(frame, "shoot") == ["root", "rain"]


def test_a_body_mass_index_is_not_predicted_from_its_terms(rng):
    frame = noise(rng, 200).assign(kg=rng.normal(75, 12, 200).round(1), cm=rng.normal(170, 9, 200).round())
    assert features(frame.assign(bmi=(frame["kg"] / (frame["cm"] / 100) ** 2).round(1)), "bmi") == [*"xyz"]


@pytest.mark.parametrize(
    "make",
    [
        lambda frame, rng: frame.x + frame.y + rng.normal(0, 1, len(frame)),
        lambda frame, rng: 2.7 * frame.x - frame.y,
        lambda frame, rng: frame.sum(axis=1),
    ],
    ids=["with error", "with weights of its own", "of all columns"],
)
def test_other_good_fits_keep_their_features(rng, make):
    frame = noise(rng, 200)
    assert features(frame.assign(result=make(frame, rng).round(2)), "result") == [*"xyz"]


def test_a_simulation_keeps_its_formula(rng):
    frame = pd.DataFrame(rng.normal(size=(200, 3)), columns=[*"xyz"])
    assert features(frame.assign(result=frame.x + frame.y), "result") == [*"xyz"]


def test_bands_and_spreads_of_a_target_are_no_features(rng):
    frame = noise(rng, 90, ["x", "anxiety_mean", "anxiety_sd", "anxiety_at_baseline"])
    frame["AnxietyLevel"] = pd.cut(frame["anxiety_mean"], [0, 45, 55, 100], labels=["low", "mid", "high"])
    assert features(frame, "anxiety_mean") == ["x", "anxiety_at_baseline"]
    assert "anxiety_mean" not in features(frame, "AnxietyLevel")


def test_a_perfect_marker_may_be_named_after_the_disease(rng):
    frame = noise(rng, 60).assign(cancer=np.arange(60) % 2)
    assert "cancer_antigen" in features(frame.assign(cancer_antigen=frame.x + 70 * frame.cancer), "cancer")


def test_a_rule_on_a_column_of_another_name_is_left_to_be_found(rng):
    frame = noise(rng, 200)
    data = sv.read_table(frame.assign(buys=frame.x > 50), "buys")
    assert list(data.X) == [*"xyz"]
    assert "'x' alone gives the class away" in data.warnings[0]


@pytest.mark.parametrize("n_rows", [80, 3000])
def test_what_only_one_class_was_asked_is_no_feature(rng, n_rows):
    is_ill = rng.random(n_rows) < 0.4
    frame = noise(rng, n_rows).assign(
        diabetes=is_ill,
        diabetes_drug=is_ill & (rng.random(n_rows) < 0.7),
        prior_diabetes=is_ill & (rng.random(n_rows) < 0.6),
        thirst=is_ill & (rng.random(n_rows) < 0.6),
        clinic=np.where(is_ill, rng.choice(["east", "west"], n_rows), None),
    )
    assert features(frame, "diabetes") == [*"xyz", "prior_diabetes", "thirst"]


@pytest.mark.parametrize(("n_rows", "is_kept"), [(60, True), (600, False)])
def test_an_amount_that_is_zero_in_one_class_needs_many_rows_to_go(rng, n_rows, is_kept):
    frame = noise(rng, n_rows).assign(label=np.arange(n_rows) % 2)
    assert (
        "area" in features(frame.assign(area=frame.label * rng.gamma(2, size=n_rows)), "label")
    ) == is_kept


def test_the_design_beside_an_assay_is_no_feature_but_traits_are(rng):
    assay, label = noise(rng, 80, [f"m{k}" for k in range(40)]), np.arange(80) % 2
    own = (label == 1) & (rng.random(80) < 0.6)
    frame = assay.assign(label=label, taken=np.where(own, "theatre", "ward"), sex=np.where(own, "m", "f"))
    frame = frame.assign(strip=np.arange(80) % 4 + 1, smokes=rng.choice(["yes", "no"], 80))
    assert features(frame, "label") == [*assay, "sex", "smokes"]


@pytest.mark.parametrize("seed", range(8))
def test_noise_loses_no_column(seed):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.integers(20, 300))
    frame = items(rng, n_rows, 30).join(noise(rng, n_rows, ["pain_day", "pain_night", "pain"]))
    frame = frame.mask(rng.random(frame.shape) < 0.05).assign(pain_kind=rng.choice([*"abc"], n_rows))
    for target in ("pain", "pain_kind", "q0"):
        assert features(frame, target) == [name for name in frame if name != target]


def test_a_shared_subject_in_the_names_is_no_sign(rng):
    is_ill = np.arange(200) % 2 == 0
    frame = noise(rng, 200, ["soil_carbon", "soil_Se", "soil_rank", *(f"m{k}" for k in range(35))])
    assert len(features(frame, "soil_carbon")) == 37
    own = is_ill & (rng.random(200) < 0.6)
    frame = frame.assign(
        cell_type=is_ill, cell_size=frame["m0"] + 90 * is_ill, BRAF=np.where(own, "V600E", "WT")
    )
    assert features(frame, "cell_type")[-2:] == ["cell_size", "BRAF"]


@pytest.mark.parametrize(
    ("score", "band"), [("BP", "BP_group"), ("score", "score_band"), ("pain", "PainLevel")]
)
def test_a_short_score_and_its_bands_give_each_other_away(rng, score, band):
    frame = noise(rng, 150).assign(**{score: rng.integers(10, size=150)})
    frame[band] = np.where(frame[score] > 4, "high", "low")
    assert features(frame, band) == [*"xyz"]
    assert features(frame, score, numeric_target=True) == [*"xyz"]


def test_a_change_goes_and_its_baseline_stays(rng):
    frame = noise(rng, 100, ["x", "baseline_weight", "change"])
    frame["final_weight"] = (frame["baseline_weight"] + frame["change"]).round(1)
    assert features(frame, "final_weight") == ["x", "baseline_weight"]


def test_slips_do_not_hide_a_formula_and_small_noise_does_not_make_one(rng):
    frame = noise(rng, 400).join(answers := items(rng, 400, 9))
    assert features(frame.assign(mood=answers.sum(axis=1) + 10 * (frame.index < 3)), "mood") == [*"xyz"]
    assert len(features(frame.assign(mood=answers.sum(axis=1) + rng.normal(0, 0.1, 400)), "mood")) == 12


def test_one_feature_that_is_left_makes_no_subjects(rng):
    frame = noise(rng, 400, ["sand", "silt"]).assign(ph=rng.normal(6, 1, 400).round(1))
    data = sv.read_table(frame.assign(clay=(200 - frame["sand"] - frame["silt"]).round(1)), "clay")
    assert (list(data.X), data.groups) == (["ph"], None)


def test_a_site_with_one_class_each_is_no_feature(rng):
    site = np.arange(45) % 5
    frame = noise(rng, 45).assign(label=site % 2, Site=np.array([*"ABCDE"])[site])
    assert features(frame, "label") == [*"xyz"]
