import json
import os
import signal
import socket
import subprocess
import sys

import joblib
import numpy as np
import pytest
from studies import Design, simulate
from support import command, mixed_table, write_table

import siftvote as sv
from siftvote.core.parallel import parallel_map

distributed = pytest.importorskip("distributed")

# The real entry point, which ends the test's scheduler once a step is in the journal.
KILLS_ITS_SCHEDULER = """
import os, signal, sys
from siftvote.cli.main import main
from siftvote.core.journal import Journal

scheduler = int(sys.argv.pop())
Journal.append = lambda *_: os.kill(scheduler, signal.SIGKILL)
main()
"""


@pytest.fixture(scope="module")
def client():
    """A real scheduler and two worker processes, on loopback."""
    with (
        distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        options = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        start = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, *options]
        workers = [subprocess.Popen(start, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.xdist_group("cluster")
class TestCluster:
    @pytest.mark.parametrize(("outcome", "layers"), [("survival", None), ("numeric", "gaps")])
    def test_other_outcomes_and_layers_give_the_same_on_workers(self, client, outcome, layers):
        study = simulate(Design(outcome, signal=1.0, width=12, layers=layers), 0).study()
        here, there = (
            study.fit(folds=3, permutations=3, **where).tables["held_out_predictions"]
            for where in ({"jobs": 1}, {"cluster": client.scheduler.address})
        )
        assert here.equals(there)

    def test_both_workers_take_part_and_data_travel_once(self, client):
        def task(data, item):
            import time

            time.sleep(0.02)
            return os.getpid(), id(data), item

        with joblib.parallel_config(backend="dask"):
            found = list(parallel_map(task, range(150), np.ones(100_000), label="Job"))
        assert [item for *_, item in found] == list(range(150))
        assert {pid for pid, *_ in found} == set(client.run(os.getpid).values())
        assert len({(pid, copy) for pid, copy, _ in found}) <= 4

    def test_the_command_line_gives_the_local_result(self, client, tmp_path):
        table = write_table(tmp_path)
        fit = ["fit", table, "--target", "class", "--members", 9, "--permutations", 3, "--json"]
        local = json.loads(command(*fit, "--out", tmp_path / "a").out)
        remote = json.loads(command(*fit, "--out", tmp_path / "b", "--cluster", client.scheduler.address).out)
        assert remote["brier"] == local["brier"]
        assert remote["permutation_test"]["null_scores"] == local["permutation_test"]["null_scores"]

    def test_a_killed_worker_changes_nothing(self, client):
        job = (sv.SVMEnsemble(6, 10), *mixed_table(), None, 30)
        local = sv.permutation_test(*job)
        victim = min(client.run(os.getpid).values())

        def kill_midway(label, done, total):
            if done == 3:
                os.kill(victim, signal.SIGKILL)

        with joblib.parallel_config(backend="dask"), sv.long_run(progress=kill_midway):
            remote = sv.permutation_test(*job)
        assert len(client.nthreads()) == 1
        assert (remote.score, remote.p_value) == (local.score, local.p_value)
        np.testing.assert_array_equal(remote.null_scores, local.null_scores)


def test_an_unreachable_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("siftvote.core.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = command("evaluate", write_table(tmp_path), "--target", "class", "--cluster", address)
    assert result.status == 1
    assert f"No Dask scheduler answered at '{address}'" in result.err


def test_a_lost_scheduler_is_one_line(tmp_path):
    address_file = tmp_path / "scheduler.json"
    options = ["--scheduler-file", address_file, "--no-dashboard", "--host", "127.0.0.1"]
    scheduler, worker = (
        subprocess.Popen([sys.executable, "-m", "dask", *words, *options], stderr=subprocess.DEVNULL)
        for words in (["scheduler", "--port", "0"], ["worker", "--nthreads", "1", "--no-nanny"])
    )
    try:
        with distributed.Client(scheduler_file=address_file, timeout=120) as client:
            address = client.scheduler.address
        job = ["permute", write_table(tmp_path), "--target", "class", "--recipe", "chaid", "--no-early-stop"]
        arguments = map(str, [*job, "--permutations", 9999, "--cluster", address, scheduler.pid])
        run = subprocess.run(
            [sys.executable, "-c", KILLS_ITS_SCHEDULER, *arguments],
            capture_output=True,
            text=True,
            timeout=300,
        )
    finally:
        for process in (scheduler, worker):
            process.kill()
            process.wait()
    assert run.returncode == 1
    assert "Traceback" not in run.stderr, run.stderr
    assert run.stderr.splitlines()[-1].startswith("Error: The Dask scheduler was lost.")
