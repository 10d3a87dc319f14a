"""The three screens (all studies, a study and a run), and what can be done on each."""

import json
import shutil
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd
from flask import Blueprint, Response, abort, current_app, render_template, request, send_file, url_for
from werkzeug.local import LocalProxy
from werkzeug.security import safe_join

from siftvote.analysis.example import example
from siftvote.core.errors import check_choice
from siftvote.io.writing import write_csv
from siftvote.report.folder import MODEL, PAGE
from siftvote.web.runs import PREDICTIONS, RunFolder
from siftvote.web.understanding import understood
from siftvote.web.workspace import StudyFolder, Workspace

_WIDEST_SHEET = 100
screens = Blueprint("page", __name__)
workspace: Workspace = LocalProxy(lambda: current_app.config["WORKSPACE"])  # type: ignore[assignment]
# A report is in an origin of its own, with no scripts, whatever its text.
_INERT = "sandbox allow-modals; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SHOWN_ROWS = 200


def _study(name: str) -> StudyFolder:
    return workspace.study(name) if name in workspace.names() else abort(404, "There is no such study.")


def _run(name: str, run: str) -> RunFolder:
    return workspace.runs(_study(name).folder.name).get(run) or abort(404, "There is no such run.")


def _incoming(*parts: str) -> Path:
    return Path(safe_join(str(workspace.incoming), *parts) or abort(400, "A file cannot have that name."))


@screens.get("/")
def home() -> str:
    return render_template("home.html", workspace=workspace)


@screens.put("/upload/<uuid:batch>/<path:name>")
def upload(batch: object, name: str) -> dict[str, str]:
    stream, path = request.stream, _incoming(str(batch), name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        shutil.copyfileobj(stream, file, 2**20)
    return {}


def _uploaded(asked: dict[str, Any]) -> Path:
    folder = _incoming(str(asked.get("upload", uuid4())))
    if asked.get("example"):
        folder.mkdir(parents=True)
        write_csv(example(), folder / "wine.csv")
    return folder if folder.parent == workspace.incoming and folder.is_dir() else abort(400, "No file came.")


@screens.post("/")
def begin() -> dict[str, str]:
    """A new study of uploaded files or of the example, perhaps with the model of a run."""
    asked = request.get_json()
    uploaded = _uploaded(asked)
    if "model" in asked:
        shutil.copy(_run(*asked["model"]).folder / MODEL, uploaded)
    with workspace.lock:
        study = workspace.new_study(uploaded)
        study.set({"target": "class"} if asked.get("example") else {})
        study.save()
    return {"go": url_for(".study", name=study.folder.name)}


@screens.get("/study/<name>")
def study(name: str) -> str:
    own = _study(name)
    known = understood(own.folder, json.dumps([own.files, own.reading]))
    return render_template("study.html", study=own, known=known, runs=workspace.runs(name))


def _take_for_sheet(own: StudyFolder) -> None:
    """A narrow file that alone has the outcome, and is not the first layer, is the sample sheet."""
    if len(paths := own.paths("data")) > 1 and not own.paths("labels"):
        grids = understood(own.folder, json.dumps([own.files, own.reading]))["grids"]
        holders = [path for path, grid in grids.items() if own.reading["target"] in grid.variables]
        if len(holders) == 1 and holders != paths[:1] and len(grids[holders[0]].variables) <= _WIDEST_SHEET:
            own.assign(holders[0], "labels")


@screens.post("/study/<name>")
def change(name: str) -> dict[str, str]:
    asked = request.get_json()
    with workspace.lock:
        own = _study(name)
        if asked.get("delete"):
            workspace.stop(name)
            shutil.rmtree(own.folder)
            understood.cache_clear()
            return {"go": url_for(".home")}
        target = own.reading.get("target")
        own.question, own.shown = asked.get("question", own.question), asked.get("shown", own.shown)
        check_choice("question", own.question, own.questions)
        if "upload" in asked:
            own.take(_uploaded(asked), asked.get("slot"))
        if "file" in asked:
            check_choice("file", asked["file"], own.files)
            own.assign(asked["file"], asked.get("slot") or None)
        if "role" in asked:
            own.give_role(str(asked["column"]), asked["role"], asked.get("was"))
        own.set(asked.get("set", {}))
        if own.reading.get("target") not in (target, None):
            _take_for_sheet(own)
        own.save()
        if asked.get("run"):
            return {"go": url_for(".run", name=name, run=workspace.start(own))}
    return {}


@screens.route("/study/<name>/<run>", methods=["GET", "POST"])
def run(name: str, run: str) -> str | dict[str, str]:
    own, table = _run(name, run), None
    if request.method == "POST":
        with workspace.lock:
            own.stop() if request.get_json().get("stop") else own.start()
        return {}
    if (state := own.state) == "done" and PREDICTIONS in own.files:
        table = pd.read_csv(own.folder / PREDICTIONS, nrows=_SHOWN_ROWS, dtype=str, keep_default_na=False)
    return render_template("run.html", name=name, run=own, state=state, table=table)


@screens.get("/study/<name>/<run>/<path:file>")
def output(name: str, run: str, file: str) -> Response:
    if file not in (own := _run(name, run)).files:
        abort(404, "The run has no such file.")
    response = send_file(own.folder / file, as_attachment=file != PAGE)
    response.headers["Content-Security-Policy"] = _INERT
    return response
