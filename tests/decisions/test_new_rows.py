import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import command, mixed_table

import siftvote as sv
from siftvote.checks.distance import ClassDistance

QUICK = {"permutations": 0, "jobs": 1, "folds": 3}
AXIS = np.linspace(0, 1, 80)
WAVES = [f"w{j}" for j in range(len(AXIS))]


def spectra(n_oils, seed=0, peaks=(0.2, 0.45)):
    """Two measurements of each oil. Its class decides where one peak lies."""
    rng = np.random.default_rng(seed)
    kinds = np.repeat(np.arange(n_oils) % len(peaks), 2)
    centres = np.column_stack([np.take(peaks, kinds), np.full((len(kinds), 2), [0.3, 0.9])])
    heights = np.repeat(rng.lognormal([-2, 0, -1], 0.15, (n_oils, 3)), 2, axis=0)
    values = (heights[:, :, None] * np.exp(-(((AXIS - centres[:, :, None]) / 0.05) ** 2))).sum(axis=1)
    values += 0.02 + rng.normal(0, 0.002, values.shape)
    named = {
        "subject": [f"oil{seed}-{row // 2}" for row in range(len(kinds))],
        "class": np.array(["a", "b"])[kinds],
    }
    return pd.DataFrame(values, columns=WAVES).assign(**named)


def clinic(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    is_ill = np.arange(n_rows) % 2
    values = {"glucose": rng.normal(5 + 1.5 * is_ill, 0.6), "height": rng.normal(170, 9, n_rows)}
    values |= {"age": rng.normal(50, 9, n_rows), "ward": rng.choice(["east", "west"], n_rows)}
    return pd.DataFrame(values | {"class": np.where(is_ill, "ill", "well")})


@pytest.fixture(scope="module")
def oil_model():
    return sv.Study(spectra(60), "class", groups="subject").fit("pls-da", **QUICK).model


@pytest.fixture(scope="module")
def clinic_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    clinic(300).to_csv(folder / "train.csv", index=False)
    sv.Study(folder / "train.csv", "class").fit("logistic", out=folder / "run", **QUICK)
    return folder / "run"


def through_a_file(run, frame, *flags, name="predict"):
    frame.to_csv(path := run.parent / "new.csv", index=False)
    return command(*(("predict", run, path) if name == "predict" else (name, path, "--model", run)), *flags)


def test_few_new_subjects_are_flagged_and_a_new_kind_is(oil_model):
    assert sv.predict(oil_model, spectra(400, seed=1))["unfamiliar"].mean() < 0.08
    other = sv.predict(oil_model, spectra(10, seed=2, peaks=(0.7,)))
    assert other["unfamiliar"].all()
    assert all(
        abs(AXIS[WAVES.index(names.split("|")[0])] - 0.7) < 0.06 for names in other["unfamiliar_columns"]
    )


@pytest.mark.parametrize("n_columns", [4, 6000])
def test_the_false_alarm_rate_does_not_grow_with_width(n_columns):
    rows = pd.DataFrame(np.random.default_rng(0).lognormal(size=(400, n_columns))).add_prefix("x")
    model = sv.Study(rows[:100].assign(y=np.arange(100) % 2), "y").fit("pls-da", **QUICK).model
    assert sv.predict(model, rows[100:])["unfamiliar"].mean() < 0.08


@pytest.mark.parametrize("kind", ["flat", "zero", "noise", "large noise", "reversed"])
def test_a_file_of_junk_gets_flags_and_no_error(oil_model, kind):
    rng, real = np.random.default_rng(0), spectra(6, seed=3)[WAVES].to_numpy()
    junk = {
        "flat": np.full(real.shape, real.mean()),
        "zero": 0 * real,
        "noise": rng.normal(real.mean(), real.std(), real.shape),
        "large noise": 1000 * rng.random(real.shape),
        "reversed": real[:, ::-1],
    }[kind]
    table = sv.predict(oil_model, pd.DataFrame(junk, columns=WAVES), reject=True, confidence=0.9)
    assert table["unfamiliar"].all()
    assert table[["predicted", "set"]].isna().all(axis=None)


def test_junk_in_a_narrow_table_gets_flags_too(clinic_run):
    junk = clinic(30).assign(
        **dict(
            zip(["glucose", "height", "age"], np.random.default_rng(0).normal(300, 200, (3, 30)), strict=True)
        )
    )
    assert sv.predict(clinic_run, junk)["unfamiliar"].all()


def test_a_flat_line_is_unfamiliar_among_standardised_columns():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 30))).add_prefix("x")
    model = sv.Study(rows.assign(y=np.arange(60) % 2), "y").fit("pls-da", **QUICK).model
    assert sv.predict(model, 0 * rows[:5] + 1e-3)["unfamiliar"].all()


def test_blanks_are_filled_from_the_rest_of_their_row(oil_model):
    new = spectra(50, seed=4)
    new[WAVES] = new[WAVES].mask(np.random.default_rng(0).random((100, 80)) < 0.1)
    new.loc[0, WAVES] = np.nan
    flags = sv.predict(oil_model, new)["unfamiliar"]
    assert flags[0]
    assert flags.mean() < 0.1


def test_the_distance_is_mahalanobis_to_the_nearest_class():
    rng, codes = np.random.default_rng(0), np.arange(200) % 2
    values = rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5)) + 3 * codes[:, None]
    found, scaled = ClassDistance.learn(values, codes, np.ones(5)), np.arcsinh(values)
    scaled = (scaled - scaled.mean(axis=0)) / scaled.std(axis=0)
    means = np.array([scaled[codes == k].mean(axis=0) for k in (0, 1)])
    inverse = np.linalg.inv(np.cov((scaled - means[codes]).T, bias=True) + found.ridge * np.eye(5))
    slow = [min((row - mean) @ inverse @ (row - mean) for mean in means) for row in scaled]
    np.testing.assert_allclose(found.of(values), slow, rtol=0.01, atol=0.01)


def test_the_command_counts_odd_rows_and_rejects_them(clinic_run):
    new = clinic(40, seed=1)
    new.loc[:1, "height"] *= 1000
    result = through_a_file(clinic_run, new, "--reject")
    table = pd.read_csv(io.StringIO(result.out))
    assert f"{table['unfamiliar'].sum()} of 40 samples are unfamiliar" in result.err
    assert table["unfamiliar_columns"][:2].tolist() == ["height", "height"]
    assert table["predicted"].isna().equals(table["unfamiliar"])
    assert ",true," in result.out
    first = json.loads(through_a_file(clinic_run, new, "--reject", "--json").out)["predictions"][0]
    assert (first["predicted"], first["unfamiliar"]) == (None, True)


def test_a_rejected_row_has_no_say_for_its_subject(oil_model):
    new = spectra(4, seed=5)
    new.loc[0, WAVES] = 5.0
    table = sv.predict(oil_model, new, reject=True)
    assert pd.isna(table["subject_predicted"][0])
    assert table["subject_p_a"][1] == pytest.approx(table["p_a"][1])


@pytest.mark.parametrize(
    ("factor", "words"), [(1000, "another scale"), (0.01, "another scale"), (np.nan, "blank")]
)
def test_a_faulty_column_that_matters_is_an_error_until_forced(clinic_run, factor, words):
    new = clinic(20, seed=1)
    new["glucose"] *= factor
    refused, forced = through_a_file(clinic_run, new), through_a_file(clinic_run, new, "--force")
    assert (refused.status, refused.out, forced.status) == (1, "", 0)
    for result in refused, forced:
        assert "'glucose'" in result.err
        assert words in result.err


def test_a_whole_file_in_another_unit_is_an_error(oil_model):
    with pytest.raises(sv.SiftvoteError, match="another scale"):
        sv.predict(oil_model, spectra(5, seed=1)[WAVES] * 1000)


def test_shifts_and_columns_that_do_not_matter_are_no_error(clinic_run, oil_model):
    new = clinic(30, seed=1)
    for changed in (
        new.assign(glucose=new["glucose"] * 1.5 + 1),
        new.assign(age=np.nan),
        new[:1].assign(glucose=np.nan),
    ):
        assert len(sv.predict(clinic_run, changed)) == len(changed)
    tree = sv.Study(clinic(300), "class").fit("chaid", max_depth=1, **QUICK).model
    assert sv.predict(tree, new.assign(height=new["height"] * 1000))["predicted"].notna().all()
    other_platform = spectra(10, seed=1)[WAVES] * np.random.default_rng(0).lognormal(0, 1.3, 80)
    assert sv.predict(oil_model, other_platform)["unfamiliar"].all()


def test_a_marker_far_higher_in_a_rare_class_is_no_change_of_unit():
    is_ill = np.arange(300) % 30 == 0
    rows = clinic(300).assign(
        glucose=lambda rows: rows["glucose"] * np.where(is_ill, 200, 1), **{"class": is_ill}
    )
    model = sv.Study(rows, "class").fit("logistic", **QUICK).model
    assert sv.predict(model, rows[is_ill])["predicted"].all()


def test_sets_cover_a_rare_class_too():
    rng = np.random.default_rng(0)
    codes = rng.choice(3, 9000, p=[0.6, 0.35, 0.05])
    rows = (
        pd.DataFrame(rng.normal(2 * np.eye(3)[codes])).add_prefix("x").assign(y=np.array(list("abc"))[codes])
    )
    model = sv.Study(rows[:2000], "y").fit("logistic", **QUICK).model
    sets = sv.predict(model, rows[2000:], confidence=0.9)["set"].str.split("|")
    is_covered = pd.Series([label in names for label, names in zip(rows["y"][2000:], sets, strict=True)])
    assert is_covered.groupby(codes[2000:]).mean().between(0.85, 0.96).all()
    assert sets.map(len).mean() < 1.3
    assert sv.predict(model, rows[-50:], confidence=0.999)["set"].str.contains("c").all()


def test_explanations_name_what_pushed_the_call(clinic_run):
    table = sv.predict(clinic_run, clinic(40, seed=2).assign(glucose=np.tile([4.5, 7.0], 20)), explain=True)
    assert table["explanation"].str.startswith("glucose").all()


def test_categories_blanks_and_a_numeric_target():
    X, _ = mixed_table(400)
    rows = X.assign(amount=X["signal"].fillna(0) * 10)
    model = sv.Study(rows[:300], "amount", numeric_target=True, keep="signal").fit(**QUICK).model
    table = sv.predict(model, rows[300:], explain=True, reject=True)
    assert table["unfamiliar"].mean() < 0.12
    assert table["explanation"].dropna().str.startswith("signal").mean() > 0.8
    with pytest.raises(sv.SiftvoteError, match="does not apply"):
        sv.predict(model, rows, prevalence=0.1)


def test_a_panel_judges_only_its_own_columns():
    model = sv.Study(clinic(120), "class").fit("panel", max_features=1, specificity=0.9, **QUICK).model
    new = clinic(40, seed=1)[["glucose"]]
    assert sv.predict(model, new, explain=True)["unfamiliar"].mean() < 0.2
    assert (model.predict(new) == sv.predict(model, new)["predicted"]).all()
    with pytest.raises(sv.SiftvoteError, match="glucose"):
        sv.predict(model, new * 1000)


def test_a_new_batch_is_adjusted_under_a_threshold_and_is_no_change_of_unit():
    rows = clinic(240).assign(plate=np.repeat(list("pqrs"), 60))
    rows["glucose"] *= np.repeat([1, 1.4, 0.8, 100], 60)
    study = sv.Study(rows[:180], "class", batch="plate")
    model = study.fit("pls-da", adjust="standardise", sensitivity=0.9, **QUICK).model
    assert (sv.predict(model, rows[180:])["predicted"].to_numpy() == rows["class"][180:]).mean() > 0.75
    assert (model.predict(rows[120:]) == sv.predict(model, rows[120:])["predicted"]).all()


def test_images_of_noise_are_unfamiliar(tmp_path):
    rng, ramp = np.random.default_rng(0), np.linspace(40, 200, 16)
    pictures = {
        f"{folder}/{kind}/{n}.png": (ramp[:, None] if kind == "down" else ramp) + rng.normal(0, 5, (16, 16))
        for folder in ("train", "new")
        for kind in ("down", "across")
        for n in range(15)
    }
    pictures |= {"junk/noise.png": rng.uniform(0, 255, (16, 16)), "junk/grey.png": np.full((16, 16), 120)}
    for name, pixels in pictures.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / name)
    model = (
        sv.Study(tmp_path / "train", image_size=16, crop="none", no_groups=True).fit("pls-da", **QUICK).model
    )
    assert sv.predict(model, tmp_path / "junk")["unfamiliar"].all()
    assert sv.predict(model, tmp_path / "new")["unfamiliar"].mean() < 0.2
    assert sv.evaluate_model(model, tmp_path / "new").summary["accuracy"] == 1


def test_a_format_1_model_has_no_flags_and_says_so_when_asked():
    folder = Path(__file__).parents[1] / "store" / "models"
    model, new = folder / "format-1" / "logistic.siftvote", folder / "new.csv"
    assert "unfamiliar" not in sv.predict(model, new)
    for option in {"reject": True}, {"confidence": 0.9}, {"explain": True}:
        with pytest.raises(sv.SiftvoteError, match="Fit this one again"):
            sv.predict(model, new, **option)


def test_a_locked_model_is_scored_as_it_predicts(clinic_run):
    new, before = clinic(80, seed=1), (clinic_run / "model.siftvote").read_bytes()
    result = through_a_file(clinic_run, new, "--json", "--out", clinic_run.parent / "locked", name="evaluate")
    summary, table = json.loads(result.out), sv.predict(clinic_run, new)
    assert summary["accuracy"] == pytest.approx((table["predicted"] == new["class"]).mean())
    assert summary["shift"]["n_unfamiliar"] == table["unfamiliar"].sum()
    assert {"report.html", "gains.csv", "shift.csv"} <= set(summary["files"])
    assert (clinic_run / "model.siftvote").read_bytes() == before
    for run in (
        sv.evaluate_model(clinic_run, new.rename(columns={"class": "truth"}), target="truth"),
        sv.Study(new, "class").evaluate(model=clinic_run),
    ):
        assert run.summary["auc"] == pytest.approx(summary["auc"])
        assert not run.cautions
    assert "does not apply" in through_a_file(clinic_run, new, "--specificity", "0.9", name="evaluate").err


def test_a_locked_model_takes_one_class_or_leaves_classes_out(clinic_run):
    new = clinic(40, seed=1)
    assert sv.evaluate_model(clinic_run, new[new["class"] == "ill"]).summary["n_test_samples"] == 20
    new.loc[:3, "class"] = "blank"
    assert sv.evaluate_model(clinic_run, new, exclude_classes="blank").summary["n_test_samples"] == 36


def test_a_locked_model_knows_its_own_rows_and_subjects(clinic_run, oil_model):
    assert "trained on" in sv.evaluate_model(clinic_run, clinic(300)[:50]).cautions[0]
    again = spectra(10, seed=1).assign(subject=spectra(10)["subject"])
    assert any("10 subjects" in caution for caution in sv.evaluate_model(oil_model, again).cautions)


def test_a_test_set_that_has_moved_is_said_to():
    new, study = clinic(60, seed=1), sv.Study(clinic(100), "class")
    run = study.evaluate("pls-da", test=new.assign(height=new["height"] + 60))
    assert run.summary["shift"]["n_features_outside"] == 1
    assert run.tables["shift"]["feature"][0] == "height"
    assert any("shifted" in caution and "'height'" in caution for caution in run.cautions)
    assert "wrong label" not in run._repr_html_()
    assert not study.evaluate("pls-da", test=new).cautions


def test_a_real_second_series_is_shifted_and_not_refused(shared):
    rows = pd.read_csv(shared / "data/field/mtbls92_response.csv.gz").drop(columns="batch")
    first, second = sorted((part.drop(columns="split") for _, part in rows.groupby("split")), key=len)
    run = sv.Study(first, "class").fit("pls-da", test=second, **QUICK)
    assert run.summary["shift"]["n_features_outside"] == 42
    assert len(sv.predict(run.model, second)) == 194


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("factor", [0, 1e-60, 1e60])
def test_constant_and_extreme_columns_do_not_lose_a_fit(factor):
    rows = clinic(60).assign(height=lambda rows: rows["height"] * factor)
    model = sv.Study(rows, "class").fit("chaid", **QUICK).model
    assert sv.predict(model, rows)["unfamiliar"].mean() < 0.1
