"""Several files of the same samples."""

import numpy as np
import pandas as pd
import pytest
from support import command, reloaded

import siftvote as sv

QUICK = {"members": 6, "bootstraps": 4, "jobs": 1, "permutations": 0}


def study(effects=(1.0, 1.0, 0.0), n=80, seed=0):
    """Three layers whose features have the same names: logs, amounts and plain noise."""
    rng, ill = np.random.default_rng(seed), np.arange(n) % 2
    ids = [f"s{seed}x{row:03}" for row in range(n)]
    values = [rng.normal(size=(n, 12)) + effect * ill[:, None] * (np.arange(12) < 3) for effect in effects]
    values[1] = np.exp(5 + values[1])
    frames = (pd.DataFrame(one).add_prefix("f").assign(sample=ids) for one in values)
    sheet = pd.DataFrame({"sample": ids, "state": np.where(ill, "ill", "well"), "age": rng.normal(50, 9, n)})
    return dict(zip(["rna", "lipids", "noise"], frames, strict=True)), sheet


@pytest.fixture(scope="module")
def run():
    layers, sheet = study()
    layers["lipids"] = layers["lipids"].sample(frac=0.85, random_state=0)
    return sv.Study(layers, "state", labels=sheet).fit(**QUICK)


def test_layers_are_joined_by_name_and_each_is_judged(run):
    found = run.summary["layers"]
    assert (run.summary["n_samples"], found["lipids"]["n_samples"]) == (80, 68)
    assert run.summary["auc"] > max(one["alone"] for one in found.values()) > 0.7 > found["noise"]["alone"]
    assert found["noise"]["adds_low"] <= 0
    markers = run.tables["markers"]
    assert set(markers["layer"][markers["q"] < 0.01]) == {"rna", "lipids"}
    assert markers.set_index("feature").loc["lipids:f0", "effect_kind"] == "log2 fold change"


def test_a_prediction_works_from_the_layers_that_it_is_given(run, tmp_path, caplog):
    (new, sheet), model = study(seed=1), reloaded(run.model, tmp_path)
    whole, one = (sv.predict(model, given) for given in (new, {"rna": new["rna"]}))
    assert "had no 'lipids', 'noise'" in caplog.text
    assert (whole["predicted"] == sheet["state"]).mean() > 0.8
    assert (one["predicted"] == sheet["state"]).mean() > 0.72
    assert one["unfamiliar"].mean() < 0.15
    mixed = sv.predict(model, new | {"lipids": new["lipids"][:40], "noise": new["noise"][:40]})
    np.testing.assert_allclose(mixed["p_ill"], np.append(whole["p_ill"][:40], one["p_ill"][40:]), atol=1e-5)
    with pytest.raises(sv.SiftvoteError, match="holds for the layers of training"):
        sv.predict(model, {"rna": new["rna"]}, confidence=0.9)


@pytest.mark.parametrize("recipe", ["svm-ensemble", "pls-da"])
def test_noise_in_every_layer_stays_at_chance_though_cases_lack_one(recipe):
    scores = []
    for seed in range(4):
        layers, sheet = study((0, 0, 0), seed=seed)
        layers["noise"] = layers["noise"][(sheet["state"] == "well") | (sheet.index < 40)]
        options = QUICK if recipe == "svm-ensemble" else {"folds": 3, "permutations": 0, "jobs": 1}
        scores.append(sv.Study(layers, "state", labels=sheet).fit(recipe, **options).summary["auc"])
    assert abs(np.mean(scores) - 0.5) < 0.09


def test_covariates_batches_and_a_threshold_work_with_layers():
    layers, sheet = study(n=90)
    sheet["plate"] = np.arange(90) // 30
    found = sv.Study(layers, "state", labels=sheet, covariates="age").fit(
        "logistic", specificity=0.8, permutations=0, jobs=1
    )
    assert found.summary["held_out_by"] == "batches"
    assert found.summary["added_value"]["interval"][0] > 0
    assert set(found.summary["layers"]) == set(layers)


def test_the_command_line_names_layers_by_their_files_and_a_panel_spans_them(tmp_path):
    layers, sheet = study((1.5, 1.5, 0))
    for name, frame in (layers | {"sheet": sheet}).items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    files, out = [tmp_path / f"{name}.csv" for name in layers], tmp_path / "run"
    flags = ["--labels", tmp_path / "sheet.csv", "--target", "state", "--values", "rna=log2", "--out", out]
    result = command("select", *files, *flags, "--max-features", 4, "--folds", 2, "--resamples", 2)
    assert result.status == 0, result.err
    assert set(pd.read_csv(out / "selected_features.csv")["layer"]) == {"rna", "lipids"}
    assert command("predict", out, *files[:2]).out.count("\n") == 81


def test_files_of_different_samples_are_no_layers():
    (first, sheet), (second, more) = study(), study(seed=1)
    with pytest.raises(sv.SiftvoteError, match="shares no sample with the others"):
        sv.Study({"a": first["rna"], "b": second["rna"]}, "state", labels=pd.concat([sheet, more]))


def test_the_first_layer_can_hold_the_target():
    layers, sheet = study()
    layers["rna"]["state"] = sheet["state"]
    assert sv.Study(layers, "state").data.X.shape == (80, 36)


def test_a_panel_refuses_samples_without_a_layer_that_it_uses():
    layers, sheet = study((1.5, 1.5, 0))
    run = sv.Study(layers, "state", labels=sheet).select(max_features=4, folds=2, resamples=2, jobs=1)
    with pytest.raises(sv.SiftvoteError, match=r"'lipids:f.* of a layer that was not given"):
        sv.predict(run.model, {"rna": layers["rna"]})


def test_side_by_side_each_layer_of_counts_has_its_own_depth():
    (layers, sheet), rng = study(), np.random.default_rng(0)
    depths = rng.uniform(1, 4, (80, 1))
    reads = rng.poisson(depths * rng.lognormal(3, 1, 200) * rng.lognormal(0, 0.3, (80, 200)))
    given = {
        "reads": pd.DataFrame(reads).add_prefix("g").assign(sample=sheet["sample"])[3:],
        "rna": layers["rna"],
    }
    data = sv.Study(given, "state", labels=sheet).data
    table = data.to_table()
    prepared = sv.recipe("panel", max_features=2).fit(table, data.y).preparation_.transform_table(table)
    np.testing.assert_array_equal(prepared.layer(1).values, table.layer(1).values)
    totals = prepared.layer(0).values[:77].sum(axis=1)
    assert totals.std() < 0.05 * totals.mean()


def test_what_holds_for_every_layer_is_said_once(run):
    assert sum("was joined by" in note for note in run.data.notes) == 1


def test_new_layers_that_name_their_samples_differently_are_not_predicted_apart(run):
    new, sheet = study(seed=1)
    new = {
        name: frame.assign(sample=[f"{one}-{name}-v{k % 7}" for k, one in enumerate(sheet["sample"])])
        for name, frame in new.items()
    }
    with pytest.raises(sv.SiftvoteError, match=r"shares no sample.*`labels`"):
        sv.predict(run.model, new)
    assert sv.predict(run.model, new, labels=sheet)["id"].tolist() == sheet["sample"].tolist()


@pytest.mark.parametrize("n_in_layer", [0, 1, 2])
def test_a_layer_with_few_of_a_class_leaves_the_others_to_tell_it(n_in_layer, tmp_path):
    (layers, sheet), (new, truth) = study((2.0, 2.0, 0.0), 40), study((2.0, 2.0, 0.0), seed=1)
    layers["lipids"] = layers["lipids"][(sheet["state"] == "well") | (sheet.index < 2 * n_in_layer)]
    run = sv.Study(layers, "state", labels=sheet).fit(**QUICK, out=tmp_path / "run")
    calls = sv.predict(reloaded(run.model, tmp_path), new)["predicted"]
    assert run.summary["auc"] > 0.85 and (calls == truth["state"]).mean() > 0.8
