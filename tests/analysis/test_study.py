"""Each command against its Python call."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import command, mixed_table, write_table

import siftvote as sv
from siftvote.core.notices import as_flags, worded

#: What records the call itself, or the clock.
UNLIKE = {"command", "seconds", "build_seconds", "run_seconds"}


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_table(tmp_path)


def flags(options):
    for name, value in options.items():
        flag = name.replace("_", "-")
        yield from [f"--{'no-' * (not value)}{flag}"] if isinstance(value, bool) else [f"--{flag}", value]


def alike(found):
    if isinstance(found, dict):
        return {name: alike(value) for name, value in found.items() if name not in UNLIKE}
    return [alike(value) for value in found] if isinstance(found, list) else found


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fit", {"members": 4, "bootstraps": 5, "permutations": 3, "seed": 3}),
        ("fit", {"recipe": "logistic", "folds": 3, "scale": "pareto", "figures": "svg"}),
        ("evaluate", {"recipe": "chaid", "folds": 3, "repeats": 2}),
        ("evaluate", {"recipe": "pls-da", "test": "test.csv"}),
        ("permute", {"recipe": "chaid", "folds": 3, "permutations": 4, "metric": "auc"}),
        ("select", {"resamples": 3, "folds": 2, "max_features": 2}),
        ("compare", {"recipes": "chaid,pls-da", "baselines": False, "folds": 3}),
    ],
)
def test_a_command_writes_what_its_call_does(name, options, table, tmp_path):
    write_table(tmp_path, "test.csv", n_rows=30, seed=1)
    result = command(name, table, "--target", "class", "--positive", "class 1", "--out", "a", *flags(options))
    assert result.status == 0, result.err
    figures = options.get("figures")
    run = getattr(sv.Study(table, target="class", positive="class 1"), name)(
        **{option: value for option, value in options.items() if option != "figures"}
    )
    run.write("b", figures=figures)

    assert result.out.splitlines()[: len(run.answer)] == run.answer
    assert alike(json.loads((tmp_path / "a/summary.json").read_bytes())) == alike(run.summary)
    for file in run.summary["files"]:
        by_command, by_call = (tmp_path / folder / file for folder in "ab")
        if file.endswith(".csv"):
            pd.testing.assert_frame_equal(
                *(
                    pd.read_csv(path).drop(columns="seconds", errors="ignore")
                    for path in (by_command, by_call)
                )
            )
            assert len(pd.read_csv(by_call)) == len(run.tables[file.removesuffix(".csv")])
        elif file.endswith((".txt", ".sql", ".svg")):
            assert by_command.read_bytes() == by_call.read_bytes()
    if run.model is not None:
        printed = pd.read_csv(io.StringIO(command("predict", "a", "test.csv").out), keep_default_na=False)
        for model in (run.model, "b/model.siftvote"):
            pd.testing.assert_frame_equal(sv.predict(model, "test.csv"), printed, check_dtype=False)


def test_inspect_prints_what_its_call_does(table):
    run = sv.Study(table, target="class").inspect()
    assert command("inspect", table, "--target", "class").out.strip() == worded(repr(run), as_flags).strip()


def test_a_frame_gives_the_figures_of_its_file(table):
    by_file, by_frame = (
        sv.Study(source, target="class").evaluate("pls-da", folds=3) for source in (table, pd.read_csv(table))
    )
    pd.testing.assert_frame_equal(*(run.tables["held_out_predictions"] for run in (by_file, by_frame)))


def test_frequencies_are_cases_in_python_too():
    cells = pd.DataFrame({"site": list("aabb"), "class": ["no", "yes"] * 2, "n": [100, 10, 10, 100]})
    summary = sv.Study(cells, target="class", frequency="n").evaluate("chaid").summary
    assert (summary["n_samples"], summary["accuracy"]) == (220, pytest.approx(100 / 110))


@pytest.mark.parametrize("recipe", ["chaid", "logistic"])
def test_a_loaded_model_reads_spss_codes_in_python(recipe):
    codes = pd.DataFrame({"content": np.tile([1.0, 2, 3, 9], 100)})
    pyreadstat.write_sav(
        codes.assign(bought=1.0 + (codes["content"] == 3)),
        "survey.sav",
        variable_value_labels={
            "content": {1: "low", 2: "middling", 3: "high"},
            "bought": {1: "no", 2: "yes"},
        },
        missing_ranges={"content": [9]},
    )
    assert command("fit", "survey.sav", "--target", "bought", "--recipe", recipe, "--folds", 2).status == 0
    model, expected = sv.load("run/model.siftvote"), ["no", "no", "yes", "no"] * 100
    assert model.predict(codes).tolist() == expected
    assert sv.predict(model, "survey.sav")["predicted"].tolist() == expected


def test_a_numeric_target_gets_intervals_predictions_importance_and_a_p_value():
    X, y = mixed_table(300)
    study = sv.Study(X.assign(kind=y).dropna(subset="signal"), target="signal", numeric_target=True)
    run = study.evaluate(folds=3)
    held_out, (low, high) = run.tables["held_out_predictions"], run.summary["intervals"]["r2"]
    explained = 1 - ((held_out["true"] - held_out["predicted"]) ** 2).mean() / held_out["true"].var(ddof=0)
    assert 0.5 < low < run.summary["r2"] == pytest.approx(explained)
    assert run.summary["r2"] < high < 0.9
    assert run.tables["importance"].iloc[0, 0] == "kind"
    assert study.permute(folds=3, permutations=9).summary["p_value"] == 0.1


def test_a_run_shows_its_report_and_plots_in_a_notebook(table):
    run = sv.Study(table, target="class").evaluate("chaid", folds=2)
    assert "Held-out accuracy" in run._repr_html_()
    assert run.plots["roc"].figure().axes[0].lines


def test_a_wrong_keyword_is_named(table):
    with pytest.raises(sv.SiftvoteError, match="membres"):
        sv.Study(table, target="class").fit(membres=3)
    with pytest.raises(sv.SiftvoteError, match="grups"):
        sv.Study(table, target="class", grups="colour")


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda X, y, study: sv.Study(X, y), "target takes a column's name"),
        (lambda X, y, study: sv.Study(X.assign(y=y), "y", groups=X.index), "groups takes a column's name"),
        (lambda X, y, study: sv.Study(X, log=True), "Give it to a method"),
        (lambda X, y, study: study.fit("chaid", drop="a"), "give it to Study"),
        (lambda X, y, study: study.fit("chaid", random_state=1), "Give `seed`"),
        (lambda X, y, study: study.fit(sv.Logistic()), "given by its name"),
        (lambda X, y, study: study.compare([sv.Logistic()]), "recipe"),
        (lambda X, y, study: study.fit("chaid", cost=8), "TRUE:PREDICTED"),
        (lambda X, y, study: study.fit("chaid", exhaustive="no"), "no setting of exhaustive 'no'"),
        (lambda X, y, study: study.fit("logistic", class_weight=2), "no class weight '2'"),
        (lambda X, y, study: study.fit("logistic", max_missing="half"), "max_missing is a share"),
        (lambda X, y, study: sv.evaluate("chaid", X, y), "siftvote.recipe"),
        (lambda X, y, study: sv.predict(study.inspect(), X), "a run's model"),
        (lambda X, y, study: sv.predict(sv.NaiveBayes().fit(X, y), X, confidense=0.9), "mean 'confidence'"),
    ],
)
def test_a_natural_slip_in_python_gets_one_line_of_advice(call, said):
    X, y = mixed_table()
    with pytest.raises(sv.SiftvoteError, match=said):
        call(X, y, sv.Study(X.assign(y=y), target="y"))


def test_predictions_line_up_with_a_frame_that_was_shuffled():
    X, y = mixed_table()
    model, new = sv.NaiveBayes().fit(X, y), X.sample(20, random_state=0)
    new["predicted"] = sv.predict(model, new)["predicted"]
    assert new["predicted"].tolist() == model.predict(new[X.columns]).tolist()


def test_a_run_can_come_back_from_another_process():
    X, y = mixed_table()
    run = sv.Study(X.assign(y=y), target="y").fit("chaid", folds=2, permutations=0)
    copy = pickle.loads(pickle.dumps(run))
    assert (copy.answer, copy.summary, copy.tables.keys()) == (run.answer, run.summary, run.tables.keys())
