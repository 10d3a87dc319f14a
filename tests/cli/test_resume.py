import json
import signal
import subprocess
import sys

import pytest
from studies import Design, simulate
from support import command, write_table

import siftvote as sv

# The real entry point, which signals itself as soon as five shuffles are in the journal.
BROKEN_RUN = """
import os, signal, sys, time
from siftvote.cli.main import main
from siftvote.core.journal import Journal

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell ignores it in background jobs.
ending, append = int(sys.argv.pop()), Journal.append

def append_then_break(journal, result):
    append(journal, result)
    if journal.n_done == 5:
        os.kill(os.getpid(), ending)
        time.sleep(600)

Journal.append = append_then_break
main()
"""


def outcome(result):
    test = json.loads(result.out)["permutation_test"]
    return test["score"], test["p_value"], test["null_scores"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("ending", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_broken_run_resumes_to_the_same_result(ending, status, tmp_path):
    permute = [
        "permute",
        write_table(tmp_path),
        "--target",
        "class",
        "--members",
        3,
        "--permutations",
        9,
        "--json",
    ]
    unbroken = outcome(command(*permute))
    arguments = map(str, [*permute, "--out", tmp_path / "run", int(getattr(signal, ending))])
    broken = subprocess.run(
        [sys.executable, "-c", BROKEN_RUN, *arguments], capture_output=True, text=True, timeout=300
    )
    assert broken.returncode == status
    assert "Traceback" not in broken.stderr

    resumed = command(*permute, "--out", tmp_path / "run", "--jobs", 1)
    assert "Resuming: 5 of 10" in resumed.err
    assert outcome(resumed) == unbroken
    assert not list((tmp_path / "run").glob(".*"))


@pytest.mark.parametrize("change", ["nothing", "seed", "data"])
def test_work_survives_a_full_disk_and_is_never_mixed_with_another_runs(change, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    fit = ["fit", write_table(tmp_path), "--target", "class", "--members", 6, "--out", tmp_path / "run"]
    with monkeypatch.context() as patch:
        patch.setattr("siftvote.report.run.write_csv", full_disk)
        assert "No space left" in command(*fit).err
    assert not list((tmp_path / "run").glob("[!.]*"))
    write_table(tmp_path, seed=int(change == "data"))
    again = command(*fit, "--seed", int(change == "seed"))
    assert again.status == 0
    assert ("Resuming: 6 of 6" in again.err) == (change == "nothing")


@pytest.mark.parametrize(("outcome", "layers"), [("survival", "gaps"), ("numeric", None)])
def test_other_outcomes_and_layers_resume_to_the_same_result(outcome, layers, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    study = simulate(Design(outcome, signal=1.0, width=12, layers=layers), 0).study()
    options = {"folds": 3, "permutations": 0, "jobs": 1}
    with monkeypatch.context() as patch, pytest.raises(Exception, match="No space left"):
        patch.setattr("siftvote.report.run.write_csv", full_disk)
        study.fit(out=tmp_path / "run", **options)
    done = []
    with sv.long_run(progress=lambda _, n_done, __: done.append(n_done)):
        resumed = study.fit(out=tmp_path / "run", **options)
    assert done[0] > 0
    assert resumed.tables["held_out_predictions"].equals(study.fit(**options).tables["held_out_predictions"])
