import json

import numpy as np
import pandas as pd
import pytest
from support import command

import siftvote as sv

QUICK = {"folds": 3, "resamples": 2, "jobs": 1}


def cohort(shift=2.0):
    """m0, m1 and m2 are raised in the ill, and m3 repeats m0."""
    rng, is_ill = np.random.default_rng(2), np.arange(60) % 2
    logs = rng.normal(size=(60, 40))
    logs[:, :3] += shift * is_ill[:, None]
    logs[:, 3] = logs[:, 0] + rng.normal(0, 0.2, 60)
    return pd.DataFrame(np.exp(logs)).add_prefix("m").assign(status=np.where(is_ill, "ill", "well"))


def test_the_command_saves_a_panel_that_reads_a_file_of_its_own_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort().to_csv("cohort.csv", index=False)
    flags = (
        "--target status --max-features 3 --avoid m3 --include m1 --folds 3 --resamples 2 --jobs 1 --out p"
    )
    result = command("select", "cohort.csv", *flags.split())
    assert result.status == 0, result.err
    summary = json.loads((tmp_path / "p" / "summary.json").read_text())
    assert summary["selected_features"][0] == "m1" and set(summary["selected_features"]) == {"m0", "m1", "m2"}
    assert summary["intervals"]["auc"][0] > 0.75 and 1 <= summary["suggested_size"] <= 3
    assert all(row["n_features"] <= 3 for row in summary["panels"] if row["panel"] != "all")
    assert summary["panel"]["stand_ins"]["m0"] == [] and summary["panel"]["classifier"] in result.out
    assert {"m0", "m1", "m2", "m3"} <= set(summary["confirmed_features"])
    assert set(pd.read_csv("p/markers.csv")["higher_in"][:4]) == {"ill"}

    cohort()[["m2", "m0", "m1"]].to_csv("new.csv", index=False)
    few, whole = sv.predict("p", "new.csv"), sv.predict("p", "cohort.csv")
    pd.testing.assert_frame_equal(few, whole)
    np.testing.assert_allclose(
        sv.load("p/model.siftvote").predict_proba(pd.read_csv("new.csv"))[:, 0], few["p_ill"]
    )


def test_a_named_selector_works_beside_covariates():
    run = sv.Study(cohort(), "status", covariates=["m9"]).select(select="cfs", max_features=2, **QUICK)
    assert "CFS" in run.summary["panel"]["method"] and "search" in run.plots
    assert run.model.needed_.tolist() == [*run.summary["selected_features"], "m9"]


def test_substitutes_are_listed():
    run = sv.Study(cohort(), "status").select(max_features=2, include="m0", **QUICK)
    first = run.tables["stand_ins"].iloc[0]
    assert (first["feature"], first["stand_in"]) == ("m0", "m3") and first["correlation"] > 0.9


def test_on_noise_no_panel_is_supported():
    run = sv.Study(cohort(shift=0), "status").select(**QUICK)
    assert run.summary["confirmed_features"] == [] and run.summary["suggested_size"] == 0
    assert "no panel is supported" in run.answer[0]


def test_a_normalisation_is_said_to_need_every_column():
    run = sv.Study(cohort(), "status").select(max_features=3, normalize="total", **QUICK)
    assert run.summary["panel"]["needs_all_columns"] and "still need all 40 columns" in run.answer[0]
    with pytest.raises(sv.SiftvoteError, match="lacks 37 columns"):
        sv.predict(run.model, cohort()[run.summary["selected_features"]])


@pytest.mark.parametrize(
    ("design", "options"),
    [
        ({"batch": "plate"}, {}),
        ({"covariates": ["age"]}, {}),
        ({"groups": "patient"}, {"specificity": 0.8}),
        ({"groups": "patient"}, {"paired": True}),
    ],
)
def test_a_panel_needs_only_its_own_columns_whatever_is_around_it(design, options):
    extra = {"plate": np.repeat(list("ABC"), 20), "age": np.arange(60.0) % 7, "patient": np.arange(60) // 2}
    (column,) = np.ravel(list(design.values())).tolist()
    table = cohort().assign(**{column: extra[column]})
    run = sv.Study(table, "status", **design).select(max_features=2, **options, **QUICK)
    few = sv.predict(run.model, table[[*run.summary["selected_features"], column]])
    pd.testing.assert_frame_equal(few, sv.predict(run.model, table))


def test_a_logistic_panel_has_an_equation():
    run = sv.Study(cohort(), "status").select(max_features=2, classifier="logistic", **QUICK)
    assert all(name in run.tables["equation"].to_csv() for name in run.summary["selected_features"])


def test_spectra_are_drawn_along_their_axis():
    rng, y, axis = np.random.default_rng(0), np.arange(40) % 2, np.arange(1000, 800, -2)
    spectra = rng.normal(size=(40, 100)).cumsum(axis=1) + 20 * np.outer(y, np.exp(-(((axis - 950) / 8) ** 2)))
    run = sv.Study(pd.DataFrame(spectra, columns=axis.astype(str)).assign(y=y), "y").fit(
        "logistic", folds=3, permutations=0
    )
    assert "950" in run.summary["confirmed_features"]
    for name in ("spectra", "importance"):
        assert run.plots[name].figure().axes[0].get_xlim() == (1000, 802)
