import json

import pandas as pd
import pytest
from support import command, replicated_noise

import siftvote as sv
from siftvote.recipes.registry import recipes_for

QUICK = {
    "svm-ensemble": {"n_members": 6, "n_bootstraps": 10},
    "ga-boost": {"n_rounds": 2},
    "ga-nets": {"n_members": 2},
    "ga-chaid": {"max_evaluations": 60},
    "ada-adasvm": {"n_features": 10, "n_rounds": 3},
    "forest": {"n_trees": 20},
    "auto": {"time_budget": 1},
}
# Three standard errors above chance for 60 subjects. A leak gives nearly 1.
CHANCE_LIMIT = 0.7


@pytest.mark.parametrize("select", [None, "anova"])
@pytest.mark.parametrize("name", recipes_for("classes"))
def test_replicated_noise_is_at_chance(name, select):
    model = sv.recipe(name, select=select, **QUICK.get(name, {}))
    assert sv.evaluate(model, *replicated_noise(60, 200), cv=2).accuracy < CHANCE_LIMIT


@pytest.mark.parametrize("select", [[], ["--select", "cfs"]], ids=["all", "cfs"])
@pytest.mark.parametrize(
    "recipe", [["svm-ensemble", "--members", 9], ["auto", "--time-budget", 1]], ids=["vote", "auto"]
)
def test_a_fits_own_headline_is_at_chance(recipe, select, tmp_path):
    X, y, groups = replicated_noise(60, 200)
    pd.DataFrame(X).add_prefix("x").assign(label=y, subject=groups).to_csv(
        tmp_path / "noise.csv", index=False
    )
    options = ["--target", "label", "--groups", "subject", "--out", tmp_path / "run", "--json"]
    result = command("fit", tmp_path / "noise.csv", *options, "--recipe", *recipe, *select)
    assert json.loads(result.out)["accuracy"] < CHANCE_LIMIT
