import io
import json
import re
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from PIL import Image
from support import command, mixed_table, replicated_noise, write_table

import siftvote as sv

QUICK = ["--target", "class", "--members", 6, "--bootstraps", 10]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_table(tmp_path)


def as_json(*arguments):
    result = command(*arguments, "--json")
    assert result.status == 0, result.err
    return json.loads(result.out)


def predictions(*arguments):
    result = command("predict", *arguments)
    assert result.status == 0, result.err
    return pd.read_csv(io.StringIO(result.out), dtype={"predicted": str})


def test_fit_then_predict_by_column_name(table):
    summary = as_json("fit", table, *QUICK, "--permutations", 4, "--positive", "class 1")
    assert summary == json.loads((table.parent / "run/summary.json").read_text())
    assert (summary["n_samples"], summary["n_features"]) == (120, 6)
    assert summary["class_counts"] == {"class 0": 60, "class 1": 60}
    assert summary["accuracy"] == summary["permutation_test"]["score"] > 0.85
    assert summary["accuracy"] == pytest.approx(sv.load("run/model.siftvote").vote_accuracy_)
    assert (summary["baseline"], summary["p_value"]) == (0.5, 0.2)
    assert summary["sensitivity"] == summary["confusion_matrix"][1][1] / 60
    assert pd.read_csv("run/importance.csv")["column"][0] == "signal"

    new = pd.read_csv(table).iloc[::-1, ::-1]
    new.drop(columns="class").to_csv("new.csv", index=False)
    found = predictions("run/model.siftvote", "new.csv")
    assert found.columns[:5].tolist() == ["id", "predicted", "p_class 0", "p_class 1", "unfamiliar"]
    assert found["id"].tolist() == new["sample_id"].tolist()
    assert found["predicted"].tolist() == sv.load("run/model.siftvote").predict(new).tolist()

    new.drop(columns="noise").to_csv("short.csv", index=False)
    assert "'noise'" in command("predict", "run", "short.csv").err


@pytest.mark.parametrize(
    "labels", [["1", "01"], ["True", "False"], ["-1", "+1"], ["NA", "None"], ["1.0", "2.50"]]
)
def test_labels_keep_their_spelling(labels, tmp_path):
    rows = [f"{labels[row % 2]},{row % 2 + row / 99}" for row in range(18)]
    (tmp_path / "labels.csv").write_text("\n".join(["class,x", *rows]))
    assert set(as_json("fit", "labels.csv", *QUICK)["class_counts"]) == set(labels)
    assert [
        line.split(",")[1] for line in command("predict", "run", "labels.csv").out.splitlines()[1:3]
    ] == labels


def test_unlabelled_rows_are_counted_and_predicted(table):
    frame = pd.read_csv(table)
    frame.loc[:4, "class"] = None
    frame.to_csv(table, index=False)
    summary = as_json("fit", table, *QUICK)
    assert (summary["n_samples"], summary["n_unlabelled"]) == (115, 5)
    assert pd.read_csv("run/unlabelled_predictions.csv")["id"].tolist() == ["s0", "s1", "s2", "s3", "s4"]


def test_earlier_output_is_replaced_only_when_asked(table, tmp_path):
    as_json("fit", table, *QUICK, "--figures", "svg")
    before = (tmp_path / "run/model.siftvote").read_bytes()
    (tmp_path / "run/figures/mine.svg").write_text("mine")
    assert "--overwrite" in command("fit", table, *QUICK).err
    assert "--overwrite" in command("predict", "run", table, "--out", "run/members.csv").err
    assert "replace the input" in command("predict", "run", table, "--out", table, "--overwrite").err
    assert (tmp_path / "run/model.siftvote").read_bytes() == before

    as_json("fit", table, "--target", "class", "--recipe", "chaid", "--overwrite")
    assert not (tmp_path / "run/members.csv").exists()
    assert [path.name for path in (tmp_path / "run/figures").iterdir()] == ["mine.svg"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "empty"),
        ("class,x\n" + "a,1\na,2.5\n" * 4, [], "one class"),
        ("class,x,w\n" + "a,1,1\nb,2,inf\n" * 4, ["--weights", "w"], "infinit"),
        ("klass,x\n" + "a,1\nb,2\n" * 4, [], "Did you mean 'klass'"),
        (None, ["--recipe", "svm-ensamble"], "Did you mean 'svm-ensemble'"),
        (None, ["--recipe", "chaid", "--members", 3], "members does not apply to chaid"),
        (None, ["--max-features", 3], "Add --select"),
        (None, ["--members", 0], "--members"),
        (None, ["--jobs", 0], "cannot be 0"),
        (None, ["--scale", "paretto"], "Did you mean 'pareto'"),
        (None, ["--positive", "class 7"], "no class"),
        (None, ["--derivative", 1], "window"),
        (None, ["--set", "racing"], "NAME=VALUE"),
        (None, ["--out", "table.csv/run"], "Not a directory"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(content, options, message, table):
    if content is not None:
        table.write_text(content)
    result = command("fit", table, "--target", "class", *options)
    assert result.status > 0
    assert not result.out
    assert result.err.splitlines()[-1].startswith("Error: ")
    assert message in result.err.splitlines()[-1]
    assert list(table.parent.iterdir()) == [table]


@pytest.mark.parametrize(
    ("options", "written"),
    [
        (["--recipe", "ga-boost", "--rounds", 3], "suspect_samples.csv"),
        (
            ["--recipe", "ga-boost", "--ensemble", "single", "--learner", "c45", "--evaluator", "both"],
            "tree.txt",
        ),
        (
            [
                "--recipe",
                "ga-boost",
                "--ensemble",
                "stacking",
                "--learner",
                "knn,svm",
                "--meta-learner",
                "naive-bayes",
            ],
            "report.html",
        ),
        (["--recipe", "ga-nets", "--members", 2], "selected_features.csv"),
        (["--recipe", "ga-chaid", "--exhaustive", "--set", "max_evaluations=20"], "tree_rules.txt"),
        (["--recipe", "ada-adasvm", "--rounds", 3], "selected_features.csv"),
        (
            ["--recipe", "logistic", "--select", "cfs", "--impute", "knn", "--scale", "pareto"],
            "selected_features.csv",
        ),
        (["--recipe", "pls-da", "--class-weight", "balanced"], "roc_curves.csv"),
        (["--recipe", "lasso", "--l1-ratio", 0.5], "equation.csv"),
        (["--recipe", "panel", "--max-features", 2], "stand_ins.csv"),
        (["--recipe", "forest", "--set", "n_trees=20"], "per_class.csv"),
        (["--recipe", "auto", "--time-budget", 0.5, "--metric", "mcc"], "plan.json"),
        (
            ["--members", 3, "--select", "stumps", "--max-features", 2, "--max-missing", 0.5, "--rank"],
            "members.csv",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else str(value[1]),
)
def test_every_recipe_fits_saves_and_predicts(options, written, table):
    summary = as_json("fit", table, "--target", "class", "--folds", 2, "--permutations", 0, *options)
    assert summary["accuracy"] > 0.75
    assert written in summary["files"]
    assert (predictions("run", table)["predicted"] == mixed_table()[1]).mean() > 0.8


def test_frequencies_are_copies_and_the_sql_file_predicts(tmp_path):
    cells = pd.DataFrame({"site": list("aabb"), "class": ["no", "yes"] * 2, "n": [90, 10, 20, 80]})
    cells.to_csv("cells.csv", index=False)
    summary = as_json("fit", "cells.csv", "--target", "class", "--recipe", "chaid", "--frequency", "n")
    assert (summary["n_samples"], summary["accuracy"]) == (200, pytest.approx(0.85))
    query = f"SELECT {(tmp_path / 'run/tree.sql').read_text()} FROM (SELECT 'b' AS site)"
    assert sqlite3.connect(":memory:").execute(query).fetchone() == (2, 0.8, "yes")


def test_a_numeric_target_with_case_weights(table):
    pd.read_csv(table).assign(weight=np.linspace(0.5, 2, 120)).to_csv(table, index=False)
    assert as_json("fit", table, "--target", "signal", "--numeric-target", "--weights", "weight")["r2"] > 0.5
    assert predictions("run", table).columns[:3].tolist() == ["id", "predicted", "outside_range"]
    assert "False" not in command("predict", "run", table).out  # Both flags are spelt alike.


def test_images(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(24):
        pixels = rng.integers(60, size=(20, 20), dtype=np.uint8)
        pixels[8:12] += 150
        (folder := tmp_path / "bars" / ("flat", "upright")[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.T if number % 2 else pixels).save(folder / f"p{number // 2}_{number}.png")
    summary = as_json(
        "fit", "bars", "--groups", "^[^_]+", "--image-size", 12, "--folds", 2, "--set", "n_features=8"
    )
    assert (summary["accuracy"], summary["n_groups"], summary["n_features"]) == (1, 12, 144)
    assert (
        predictions("run", "bars/upright/p0_1.png", "bars/flat")["predicted"].tolist()
        == ["upright"] + ["flat"] * 12
    )
    as_json("fit", "bars", "--image-size", "50x60", "--folds", 2, "--set", "n_features=8", "--overwrite")
    assert sv.load("run/model.siftvote").features_.framing_.size == (50, 60)
    refused = command("fit", "bars", "--set", "size=1700", "--overwrite")
    assert refused.status == 1
    assert "Error: 24 images of 1700 x 1700 have 69,360,000 pixels" in refused.err


def test_evaluate_permute_select_compare_and_inspect(table, tmp_path):
    data = [table, "--target", "class"]
    read = sv.read_table(table, "class")
    expected = sv.evaluate(sv.recipe("pls-da", random_state=0), read.X, read.y).brier
    assert as_json("evaluate", *data, "--recipe", "pls-da", "--out", "e")["brier"] == expected
    other = write_table(tmp_path, "test.csv", n_rows=30, seed=1)
    assert np.sum(as_json("evaluate", *data, "--recipe", "chaid", "--test", other)["confusion_matrix"]) == 30
    assert as_json("permute", table, *QUICK, "--permutations", 3, "--out", "p")["p_value"] == 0.25
    assert (
        as_json("select", *data, "--resamples", 3, "--folds", 2, "--max-missing", 0.5, "--out", "s")[
            "selected_features"
        ][0]
        == "signal"
    )
    compared = as_json(
        "compare", *data, "--recipe", "chaid,pls-da", "--no-baselines", "--folds", 3, "--out", "c"
    )
    assert {row["model"] for row in compared["models"]} == {"chaid", "pls-da"}
    assert as_json("inspect", *data)["columns"]["nominal"] == ["colour", "size"]
    assert all((tmp_path / name / "report.html").exists() for name in "epsc")


def test_a_model_saved_from_python_reads_files(table):
    X, y = mixed_table()
    sv.save(model := sv.NaiveBayes().fit(X, y), "model.siftvote")
    assert predictions("model.siftvote", table)["predicted"].tolist() == model.predict(X).tolist()


def test_names_stay_text_in_the_terminal_and_in_files(table, tmp_path):
    pd.read_csv(table).replace({"class 0": "=1+1", "class 1": "[bold]\x1b[31m<script>"}).to_csv(
        table, index=False
    )
    result = command("fit", table, *QUICK)
    assert "[bold]" in result.out
    assert "\x1b" not in result.out + result.err
    assert "<script>" not in (tmp_path / "run/report.html").read_text()
    for path in (tmp_path / "run").glob("*.csv"):
        assert "=1+1" not in pd.read_csv(path, header=None, dtype=str).to_numpy()


def test_help_imports_no_numerical_library():
    script = "import sys; from siftvote.cli.main import run; run(['fit', '--help']); print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "--target" in printed
    assert not {"numpy", "pandas", "numba", "sklearn"} & set(printed.split())


def test_a_test_set_that_is_not_independent_is_named(table, tmp_path):
    evaluate = ["evaluate", table, "--target", "class", "--recipe", "chaid", "--test"]
    assert "is the training set" in command(*evaluate, table).err
    pd.read_csv(table, dtype=str)[:30].to_csv("part.csv", index=False)
    assert "100% of the test samples" in as_json(*evaluate, "part.csv")["warnings"][0]
    for visit, path in enumerate([table, "part.csv"]):
        frame = pd.read_csv(write_table(tmp_path, "drawn.csv", seed=visit))
        frame.assign(sample_id=frame["sample_id"] + f"_{visit}").to_csv(path, index=False)
    assert "repeated measures" in as_json(*evaluate, "part.csv")["warnings"][0]


def test_copies_and_replicates_are_never_split_in_silence(table):
    frame = pd.read_csv(table)
    frame.assign(n=5).to_csv("counted.csv", index=False)
    assert "Use --weights" in command("fit", "counted.csv", *QUICK, "--frequency", "n").err
    X, y, subjects = replicated_noise(40, 20)
    ids = [f"P{subject}_{row % 3}" for row, subject in enumerate(subjects)]
    pd.DataFrame(X).add_prefix("x").assign(sample_id=ids, **{"class": y}).to_csv(table, index=False)
    assert (
        "repeated measures"
        in as_json("inspect", table, "--target", "class", "--groups", "sample_id")["warnings"][0]
    )


def test_a_model_from_spss_reads_a_file_of_codes():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"content": rng.choice([1.0, 2, 3, 9], 400), "income": rng.normal(50, 9, 400).round(1)}
    )
    frame.loc[::7, "income"] = -99
    frame["bought"] = 1.0 + ((frame["content"] == 3) | (frame["income"] == -99))
    pyreadstat.write_sav(
        frame,
        "survey.sav",
        variable_value_labels={"content": {1: "not at all", 3: "very"}, "bought": {1: "no", 2: "yes"}},
        variable_measure={"content": "ordinal", "income": "scale", "bought": "nominal"},
        missing_ranges={"content": [9], "income": [-99]},
    )
    frame.to_csv("codes.csv", index=False)
    as_json("fit", "survey.sav", "--target", "bought", "--recipe", "chaid")
    pd.testing.assert_frame_equal(predictions("run", "codes.csv"), predictions("run", "survey.sav"))
    assert (
        as_json("evaluate", "survey.sav", "--target", "bought", "--recipe", "chaid", "--test", "codes.csv")[
            "accuracy"
        ]
        == 1
    )


def test_predict_finds_renamed_ids_and_names_empty_rows(table):
    as_json("fit", table, *QUICK)
    new = pd.read_csv(table).rename(columns={"sample_id": "Sample"})
    new.iloc[3, 2:] = None
    new.to_csv("new.csv", index=False)
    assert predictions("run", "new.csv")["id"].tolist() == new["Sample"].tolist()
    assert "'s3' have no value" in command("predict", "run", "new.csv").err
    assert "no such folder" in command("predict", "run", "new.csv", "--out", "absent/new.csv").err


@pytest.mark.parametrize("kind", ["booleans", "codes"])
def test_the_sql_takes_the_table_as_a_database_holds_it(kind):
    raw = pd.DataFrame(
        {"owner": np.arange(200) % 2, "y": np.where(np.arange(200) % 2 ^ (np.arange(200) < 30), "a", "b")}
    )
    if kind == "codes":
        pyreadstat.write_sav(
            raw.astype({"owner": float}), "data", variable_value_labels={"owner": {0: "rents", 1: "owns"}}
        )
    else:
        raw.assign(owner=np.where(raw["owner"], "TRUE", "FALSE")).to_csv("data", index=False)
    as_json("fit", "data", "--target", "y", "--recipe", "chaid", "--folds", 2)
    raw.to_sql("t", database := sqlite3.connect(":memory:"))
    found = pd.read_sql(f"SELECT {Path('run/tree.sql').read_text()} AS y FROM t", database)["y"]
    assert found.tolist() == predictions("run", "data")["predicted"].tolist() == ["b", "a"] * 100


@pytest.mark.parametrize("recipe", ["chaid", "ga-chaid"])
def test_an_ordinal_target(recipe, tmp_path):
    table = write_table(tmp_path, n_classes=3)
    order = ["--ordinal", "class=class 0<class 1<class 2"]
    as_json("fit", table, "--target", "class", "--recipe", recipe, *order, "--folds", 2, "--exhaustive")
    root = pd.read_csv("run/tree_nodes.csv").query("parent == 0")
    assert pd.read_csv("run/tree_nodes.csv")["df"][0] == len(root) - 1
    assert re.search("Exhaustive CHAID.*ordinal target", Path("run/report.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        (["--members", 3], "Each member chose its preparation by inner folds", "calibrate."),
        (["--recipe", "auto", "--time-budget", 1], "served to calibrate each member", "No model was tested"),
    ],
)
def test_the_methods_say_what_was_done_unasked(table, options, said, unsaid):
    as_json("fit", table, "--target", "class", *options)
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert said in page
    assert unsaid not in page
