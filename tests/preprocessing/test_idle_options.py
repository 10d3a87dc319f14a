import numpy as np
import pandas as pd
import pytest

import siftvote as sv


@pytest.mark.parametrize(("kind", "is_idle"), [("counts", False), ("signed", True), ("signed, told", False)])
def test_options_on_missing_values_act_on_zeros_or_say_that_they_did_nothing(kind, is_idle):
    rng = np.random.default_rng(0)
    values = rng.lognormal(3, 1, (60, 20)) if kind == "counts" else rng.normal(size=(60, 20))
    values[rng.random(values.shape) < np.linspace(0, 0.8, 20)] = 0
    study = sv.Study(pd.DataFrame(values).add_prefix("f").assign(label=["a", "b"] * 30), "label")
    options = {"impute": "half-minimum", "max_missing": 0.5} | (
        {"zeros": "missing"} if "told" in kind else {}
    )
    run = study.evaluate("logistic", folds=2, jobs=1, **options)
    said = " ".join(run.cautions)
    assert (said.count("did nothing"), "`zeros='missing'`" in said) == (2 * is_idle, is_idle)
    assert ("half of the feature's minimum" in run.methods) == ("were dropped" in run.methods) != is_idle
