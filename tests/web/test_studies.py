"""Studies and runs, through the page's own requests."""

import html
import re
import shlex
import subprocess
from contextlib import closing
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest
from support import command, write_table

import siftvote as sv
from siftvote.core.options import COMMANDS, OPTIONS, Option, options_among
from siftvote.web import forms
from siftvote.web.calls import Call


def shown_code(client, run, kind):
    return html.unescape(re.search(rf'<pre id="{kind}">(.*?)</pre>', client.get(run).text, re.DOTALL)[1])


def results(folder):
    tables = {path.name: path.read_bytes() for path in folder.glob("*.csv")}
    assert len(tables) > 2
    return tables


def test_the_command_and_the_python_repeat_a_run_exactly(client, tmp_path, monkeypatch):
    wines = sv.example().rename(columns={"class": 'it\'s "$kind"', "ash": "ash, dry"})
    wines.drop(columns='it\'s "$kind"').to_csv(tmp_path / "my wines.csv", index=False)
    wines.iloc[::-1, :2].to_csv(tmp_path / "sheet.csv", index=False)
    study = client.go(upload=client.upload(tmp_path / "my wines.csv", tmp_path / "sheet.csv"))
    client.go(study, column="ash, dry", role="drop")
    options = {"target": 'it\'s "$kind"', "recipe": "pls-da", "seed": "3", "permutations": "0", "log": True}
    address = client.go(study, set=options | {"folds": "3", "jobs": "1"}, run=True)
    run = client.finished(address)
    assert run.state == "done", run.ending
    monkeypatch.chdir(run.folder.parent)
    again = run.folder.with_name("run-1-again")
    assert command(*shlex.split(shown_code(client, address, "command"))[1:]).status == 0
    assert results(again.rename("by-command")) == results(run.folder)
    exec(shown_code(client, address, "python"), found := {})
    assert results(again) == results(run.folder)
    assert (found["result"].summary["n_features"], found["result"].summary["seed"]) == (12, 3)


@pytest.mark.parametrize("question", ["predict", "evaluate", "adapt"])
def test_a_saved_models_questions_repeat_too(question, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wines = sv.example()
    sv.save(sv.Study(wines[::2], target="class").fit("pls-da", folds=2, permutations=0).model, "m.siftvote")
    wines[1::4].to_csv("new.csv", index=False)
    call = Call(question, ["new.csv"], {}, "m.siftvote")
    outs = [tmp_path / (name + ".csv" * (question == "predict")) for name in "ab"]
    call.make(str(outs[0]))
    assert command(*shlex.split(call.command(str(outs[1])))[1:]).status == 0
    first, second = (out.read_bytes() if out.is_file() else results(out) for out in outs)
    assert first == second


def test_a_stopped_run_is_there_after_a_restart_and_resumes(client):
    options = {"recipe": "pls-da", "permutations": 200_000, "early_stop": False, "jobs": 1, "folds": 2}
    address = client.go(client.go(example=True), question="permute", set=options, run=True)
    run = client.run_folder(address)
    client.wait(
        lambda: run.progress.get("left") and run.progress["total"] > 1000 and run.progress["done"] > 50
    )
    assert "left." in client.get(address).text
    client.go(address, stop=True)
    assert run.state == "stopped" and "Resume" in client.get(address).text
    with closing(sv.open_page(client.page.workspace.folder, browser=False, wait=False)) as restarted:
        resumed = restarted.workspace.runs("wine")["run-1"]
        assert resumed.state == "stopped"
        resumed.start()
        client.wait(lambda: resumed.progress.get("total", 0) > 1000)
        assert resumed.progress["start"][1] > 50  # Its clock began where the first left off.
    assert resumed.state == "stopped"


def test_a_run_ends_when_its_server_is_gone(client):
    options = {"recipe": "pls-da", "permutations": 200_000, "early_stop": False, "jobs": 1}
    run = client.run_folder(client.go(client.go(example=True), question="permute", set=options, run=True))
    run._process.kill()
    client.wait(lambda: run.state != "running")
    assert run.state == "failed" and "broke off" in run.ending["error"]
    words = run._process.args
    with subprocess.Popen(words, cwd=run.folder.parent, stdout=subprocess.PIPE) as orphan:
        orphan.stdout.close()
        assert orphan.wait(120) == 1


def test_every_declared_option_has_a_field(client, monkeypatch):
    monkeypatch.setitem(OPTIONS, "novel", Option("novel", float, "Model", "Added later."))
    monkeypatch.setitem(forms.LABELS, "novel", "Novel")
    monkeypatch.setattr(forms, "FIELDS", forms.FIELDS | {"novel"})
    study = client.go(example=True)
    for question in client.page.workspace.study("wine").questions:
        client.go(study, question=question)
        ids = re.findall(r' id="(\w+)"', client.get(study).text)
        declared = options_among(*COMMANDS[forms.QUESTIONS[question]["command"]])
        if "recipe" in forms.QUESTIONS[question]:  # Other recipes' options are not shown.
            declared = {name: one for name, one in declared.items() if one.group != "Model"}
        assert declared.keys() & forms.FIELDS <= set(ids) and len(ids) == len(set(ids))
        assert question != "segments" or ("max_depth" in ids and "members" not in ids)
    assert "novel" in ids


def test_a_click_moves_a_column_from_one_role_to_another(client, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 3)), columns=[*"xyz"]).assign(
        state=[*"ab"] * 20, plate=[*"ppqq"] * 10
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    study = client.go(upload=client.upload(tmp_path / "t.csv"))
    for column, role in [("state", "target"), ("x", "drop"), ("y", "drop"), ("x", "covariates")]:
        client.go(study, column=column, role=role)
    assert client.page.workspace.study("t").reading == {"target": "state", "drop": ["y"], "covariates": ["x"]}
    client.go(study, set={"drop": "z"})  # As an answer's button does.
    client.go(study, column="state", role="nominal")
    reading = client.page.workspace.study("t").reading
    assert (reading["drop"], reading["target"]) == (["y", "z"], "state")
    client.go(study, set={"drop": ["y"]})
    assert "2 batches" in client.get(study).text
    client.go(study, column="plate", role="keep", was="batch")
    assert "2 batches" not in client.get(study).text


def test_several_files_are_layers_and_a_second_upload_replaces_nothing(client, tmp_path):
    wines = sv.example()
    parts = {"acids.csv": [0, 2, 3, 4], "phenols.csv": [0, 7, 8], "sheet.csv": [0, 1]}
    for name, columns in parts.items():
        wines.iloc[:, columns].to_csv(tmp_path / name, index=False)
    study = client.go(upload=client.upload(*(tmp_path / name for name in parts)))
    client.go(study, set={"target": "class"})
    assert "178 samples · 5 features" in client.get(study).text
    client.go(study, upload=client.upload(tmp_path / "sheet.csv"), slot="labels")
    own = client.page.workspace.study(study.split("/")[-1])
    assert own.paths("labels") == ["files-2/sheet.csv"] and (own.folder / "files/sheet.csv").exists()


def test_a_wide_file_gives_a_small_page(client, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 20_000)).round(2)).add_prefix("gene")
    frame.assign(state=[*"ab"] * 4).to_csv(tmp_path / "wide.csv", index=False)
    text = client.get(study := client.go(upload=client.upload(tmp_path / "wide.csv"))).text
    assert len(text) < 400_000 and '<option value="state">' in text
    client.go(study, set={"target": "state"})
    assert client.get(study).text.count('<td class="target"') == 8


@pytest.mark.parametrize("content", [b"", b"\0\1\2\xff" * 99, b"only,a,header\n"])
def test_a_bad_file_is_one_line_on_its_page(client, tmp_path, content):
    (tmp_path / "bad.csv").write_bytes(content)
    response = client.get(client.go(upload=client.upload(tmp_path / "bad.csv")))
    assert response.status == 200 and 'role="alert"' in response.text and str(tmp_path) not in response.text


def test_a_deleted_study_leaves_nothing_for_the_next(client, tmp_path):
    for n_rows in (30, 40):
        study = client.go(upload=client.upload(write_table(tmp_path, n_rows=n_rows)))
        assert f"{n_rows} samples" in client.get(study).text
        client.go(study, delete=True)
        assert not list(client.page.workspace.folder.rglob("*.csv"))


@pytest.mark.parametrize(
    ("names", "slots"),
    [
        (["counts.tsv", "metadata.csv"], {"files/counts.tsv": "data", "files/metadata.csv": "labels"}),
        (["m.siftvote", "new_samples.csv"], {"model/m.siftvote": "model", "files/new_samples.csv": "data"}),
        (["cats/1.png", "dogs/1.png"], {"files": "data"}),
        (["m.siftvote", *(f"{n}.jdx" for n in range(20))], {"model/m.siftvote": "model", "files": "data"}),
    ],
)
def test_files_that_come_together_get_their_likely_uses(client, names, slots):
    batch = str(uuid4())
    for name in names:
        client.request("PUT", f"upload/{batch}/{name}", b"x")
    assert client.page.workspace.study(client.go(upload=batch).split("/")[-1]).files == slots


def test_the_narrow_file_that_has_the_outcome_becomes_the_sample_sheet(client, tmp_path):
    wines = sv.example()
    wines.drop(columns="class").to_csv(tmp_path / "x.csv", index=False)
    wines.iloc[:, :2].to_csv(tmp_path / "y.csv", index=False)
    study = client.go(upload=client.upload(tmp_path / "x.csv", tmp_path / "y.csv"))
    client.go(study, set={"target": "class"})
    assert "178 samples · 13 features" in client.get(study).text
