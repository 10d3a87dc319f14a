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
