"""Moving a model to another site."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import command, reloaded

import siftvote as sv
from siftvote.analysis.adaptation import adaptation_run

QUICK = {"permutations": 0, "jobs": 1, "folds": 3}


def cohort(n, seed, share=0.5, platform=None, width=30):
    """Log2 values with five markers. Another platform gives each gene its own level and scale."""
    rng, genes = np.random.default_rng(seed), np.random.default_rng(99)
    ill = np.arange(n) < share * n
    values = rng.normal(0, 0.5, (n, width)) + 0.55 * ill[:, None] * (np.arange(width) < 5)
    values += genes.uniform(5, 11, width)
    if platform:
        values = (values - 8) * genes.lognormal(0, 0.7, width) + genes.normal(8, 2, width)
    values = 2 ** (values - 3) if platform == "amounts" else values
    return pd.DataFrame(values).add_prefix("g").assign(state=np.where(ill, "ill", "well"))


@pytest.fixture(scope="module", params=["logistic", "panel"])
def home(request):
    return sv.Study(cohort(150, 0), "state").fit(request.param, **QUICK).model


def scored(model, table):
    found = sv.predict(model, table, force=True)
    return roc_auc_score(table["state"] == "ill", found["p_ill"]), (
        found["predicted"] == table["state"]
    ).mean()


@pytest.mark.parametrize(
    ("share", "platform"), [(0.5, "logs"), (0.8, "logs"), (0.0, "logs"), (0.5, "amounts")]
)
def test_thirty_samples_of_any_mix_bring_a_model_to_another_platform(home, share, platform, tmp_path):
    there, at_home = cohort(400, 2, platform=platform), scored(home, cohort(400, 2))
    moved = reloaded(sv.adapt(home, cohort(30, 1, share, platform)), tmp_path)
    auc, accuracy = scored(moved, there)
    assert auc > at_home[0] - 0.03
    assert accuracy > at_home[1] - 0.06 > scored(home, there)[1]
    whole = sv.predict(moved, there)
    assert whole["unfamiliar"].mean() < 0.12
    np.testing.assert_allclose(moved.predict_proba(there[:1])[0, 0], whole["p_ill"][0])


def test_nothing_is_corrected_where_nothing_changed(home):
    new = cohort(50, 9)
    same = [
        np.allclose(sv.adapt(home, cohort(25, k)).predict_proba(new), home.predict_proba(new))
        for k in range(1, 6)
    ]
    assert sum(same) >= 4


def test_noise_gets_no_better_by_the_choice():
    rng = np.random.default_rng(0)
    model = sv.Study(cohort(80, 0), "state").fit("logistic", **QUICK).model
    noise = (
        cohort(30, k, platform="logs").assign(state=rng.permutation(["ill", "well"] * 15)) for k in range(8)
    )
    assert np.mean([adaptation_run(model, one, "", {}).summary["auc"] for one in noise]) < 0.6


def test_a_model_with_batches_then_predicts_single_samples(tmp_path):
    plates = cohort(120, 0).sample(frac=1, random_state=0).assign(plate=np.arange(120) // 40)
    sv.Study(plates, "state").fit("logistic", adjust="centre", out=tmp_path / "run", permutations=0)
    there = cohort(30, 1, platform="logs")
    there.to_csv(tmp_path / "there.csv", index=False)
    there[:1].to_csv(tmp_path / "one.csv", index=False)
    result = command("adapt", tmp_path / "run", tmp_path / "there.csv", "--out", tmp_path / "moved", "--json")
    assert json.loads(result.out)["adaptation"]["features"] == "level and scale"
    assert command("predict", tmp_path / "moved", tmp_path / "one.csv").out.count("\n") == 2


def test_samples_without_a_target_will_do_and_a_shifted_test_set_says_to_adapt(home):
    there = cohort(200, 2, platform="logs")
    assert scored(sv.adapt(home, cohort(30, 1, platform="logs").drop(columns="state")), there)[0] > 0.88
    assert "siftvote adapt" in " ".join(sv.evaluate_model(home, there).cautions)
    with pytest.raises(sv.SiftvoteError, match="takes from 8 subjects"):
        sv.adapt(home, there[:5])


def test_a_calibration_moves_to_an_instrument_with_another_baseline():
    axis, rng = np.linspace(0, 1, 60), np.random.default_rng(0)
    bands = np.exp(-(((axis - np.array([[0.3], [0.4], [0.7]])) / 0.1) ** 2))

    def spectra(n, baseline=0.0):
        amounts = rng.lognormal(-1.5, [0.2, 0.6, 0.6], (n, 3))
        values = amounts @ bands + 0.05 + baseline + rng.normal(0, 0.002, (n, 60))
        return pd.DataFrame(values).add_prefix("nm").assign(fat=10 * amounts[:, 0] + rng.normal(0, 0.05, n))

    def rmse(model, table):
        return np.sqrt(np.mean((model.predict(table) - table["fat"]) ** 2))

    model, baseline = sv.Study(spectra(80), "fat").fit("pls", **QUICK).model, 0.1 * np.sin(5 * axis) + 0.1
    moved, there = sv.adapt(model, spectra(25, baseline)), spectra(300, baseline)
    assert rmse(moved, there) < 1.25 * rmse(model, spectra(300)) < rmse(model, there) / 3
    found = sv.predict(moved, there, confidence=0.9)
    assert there["fat"].between(found["low"], found["high"]).mean() > 0.8
    assert found["outside_range"].mean() < 0.08
