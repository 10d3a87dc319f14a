"""Who may reach the page, and what it will read and write. Every request goes to the test's own server."""

import subprocess
import sys
from contextlib import closing
from urllib.request import ProxyHandler, build_opener
from uuid import uuid4

import pytest
from support import command, write_table

import siftvote as sv
from siftvote.web import server


def test_it_listens_on_loopback_with_a_new_token_each_time(page, tmp_path):
    assert page._server.socket.getsockname()[0] == "127.0.0.1"
    with closing(sv.open_page(tmp_path, browser=False, wait=False)) as other:
        tokens = {one.address.split("/")[3] for one in (page, other)}
    assert len(tokens) == 2 and min(map(len, tokens)) >= 32


@pytest.mark.parametrize("path", ["/", "/static/page.js", "/wrong/", "/%C3%A9/", "/wrong/study/wine"])
def test_the_token_is_needed(client, path):
    response = client.get(path)
    assert response.status == 403 and "whole address" in response.text
    assert client.parts.path.strip("/") not in response.text


def test_other_hosts_and_origins_are_refused(client):
    port = client.parts.port
    assert client.get(Host=f"localhost:{port}").status == 200
    assert client.get(Host=f"other.invalid:{port}").status == 403
    for origin in ("http://other.invalid", "null", f"http://127.0.0.1:{port + 1}"):
        headers = {"Origin": origin, "Content-Type": "application/json"}
        assert client.request("POST", "", '{"example": true}', **headers).status == 403
    assert client.page.workspace.names() == []
    assert client.get().headers["Content-Security-Policy"].startswith("default-src 'self'")


def test_an_upload_is_capped_with_one_line(client):
    too_long = {"Content-Length": str(server.MOST_BYTES + 1)}
    response = client.request("PUT", f"upload/{uuid4()}/big.csv", b"", **too_long)
    assert response.status == 413 and "at most 4 GB" in response.text and "\n" not in response.text
    assert list(client.page.workspace.folder.iterdir()) == []


@pytest.mark.parametrize("name", ["../../../out.csv", "..%2F..%2F..%2Fout.csv", "a/../../../../out.csv"])
def test_an_upload_stays_in_the_workspace(client, tmp_path, name):
    assert client.request("PUT", f"upload/{uuid4()}/{name}", b"x").status == 400
    assert not list(tmp_path.rglob("out.csv"))


def test_only_uploaded_files_are_read(client, tmp_path):
    outside, study = write_table(tmp_path), client.go(example=True)
    for name in ("labels", "test", "model", "plan", "out", "cluster"):
        assert client.post(study, set={name: str(outside)}).status == 400
    assert client.post(study, file=str(outside), slot="data").status == 400
    for folder in (str(tmp_path), "..", "../wine", ""):
        assert client.post(study, upload=folder).status == 400
    assert client.post("study/..", delete=True).status == 404
    assert client.page.workspace.study("wine").files == {"files/wine.csv": "data"}


def test_a_run_gives_out_only_its_own_files_and_they_run_nothing(client):
    run = client.go(client.go(example=True), run=True)
    client.go(run, stop=True)
    for name in ("report.html", "plot.svg"):
        (client.run_folder(run).folder / name).write_text("<script>1</script>")
        policy = client.get(f"{run}/{name}").headers["Content-Security-Policy"]
        assert policy.startswith("sandbox") and "script" not in policy and "same-origin" not in policy
    assert client.get(f"{run}/plot.svg").headers["Content-Disposition"].startswith("attachment")
    for name in ("../files/wine.csv", "..%2F.study.json", ".call.json"):
        assert client.get(f"{run}/{name}").status == 404


def test_a_port_in_use_is_one_line(client, tmp_path):
    result = command("open", tmp_path / "other", "--port", client.parts.port, "--no-browser")
    assert result.status == 1 and result.err.count("\n") == 1 and "in use" in result.err


def test_the_command_prints_an_address_that_works(tmp_path):
    words = [sys.executable, "-m", "siftvote", "open", tmp_path, "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[-1]
            assert b"Drop your files" in build_opener(ProxyHandler({})).open(address, timeout=60).read()
        finally:
            process.kill()
