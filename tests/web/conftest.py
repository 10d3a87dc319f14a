import json
import os
import shutil
import time
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import quote, urlsplit
from uuid import uuid4

import pytest

import siftvote as sv


@pytest.fixture
def page(tmp_path):
    served = sv.open_page(tmp_path / "studies", browser=False, wait=False)
    yield served
    served.close()


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    chromium, driver = (
        shutil.which("chromium") or shutil.which("chromium-browser"),
        shutil.which("chromedriver"),
    )
    if not (chromium and driver):
        pytest.skip("needs Chromium and chromedriver on PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"]
    flags += ["disable-component-update", "disable-sync", f"user-data-dir={tmp_path_factory.mktemp('user')}"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        size = {"width": 1280, "height": 720, "deviceScaleFactor": 1, "mobile": False}
        opened.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        yield opened


class Client:
    """Requests to the test's own page, as its script makes them."""

    def __init__(self, page):
        self.page, self.parts = page, urlsplit(page.address)

    def request(self, method, path="", body=None, **headers):
        with closing(HTTPConnection(self.parts.netloc, timeout=60)) as connection:
            connection.request(
                method, path if path.startswith("/") else self.parts.path + path, body, headers
            )
            response = connection.getresponse()
            return SimpleNamespace(
                status=response.status, headers=response.headers, text=response.read().decode()
            )

    def get(self, path="", **headers):
        return self.request("GET", path, **headers)

    def post(self, path="", **asked):
        return self.request("POST", path, json.dumps(asked), **{"Content-Type": "application/json"})

    def go(self, path="", **asked):
        response = self.post(path, **asked)
        assert response.status == 200, response.text
        return json.loads(response.text).get("go")

    def upload(self, *files):
        batch = str(uuid4())
        for file in files:
            assert self.request("PUT", f"upload/{batch}/{quote(file.name)}", file.read_bytes()).status == 200
        return batch

    def run_folder(self, path):
        *_, study, run = path.split("/")
        return self.page.workspace.runs(study)[run]

    def wait(self, is_reached):
        deadline = time.monotonic() + 300
        while not is_reached():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def finished(self, path):
        run = self.run_folder(path)
        self.wait(lambda: run.state != "running")
        return run


@pytest.fixture
def client(page):
    return Client(page)
