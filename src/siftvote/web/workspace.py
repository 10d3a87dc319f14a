"""The workspace: a folder for each study, with copies of its files, what was chosen, and its runs."""

import json
import re
import shutil
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any

from werkzeug.utils import secure_filename

from siftvote.core.errors import check_choice
from siftvote.core.options import OPTIONS, READING
from siftvote.io.names import as_list
from siftvote.web.calls import Call
from siftvote.web.forms import QUESTIONS, ROLES, SLOTS, options_of, parsed
from siftvote.web.runs import CALL, RunFolder, write_json

STATE, _MOST_LAYERS = ".study.json", 12
_SHEET = re.compile(
    r"(meta|col)[ _-]?data|sheet|sample(s|.?info)|pheno|design|labels|clinical|manifest|references",
    re.IGNORECASE,
)


def _new_folder(parent: Path, name: str, first: str = "") -> Path:
    names = (parent / f"{name}{f'-{n}' if n > 1 else first}" for n in count(1))
    (folder := next(path for path in names if not path.exists())).mkdir()
    return folder


@dataclass
class StudyFolder:
    """`files` has what each path is for, `reading` the options of the data, and `asked` each question's."""

    folder: Path
    files: dict[str, str] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)
    asked: dict[str, dict[str, Any]] = field(default_factory=dict)
    question: str = "fit"
    shown: str | None = None

    def save(self) -> None:
        self.question = self.question if self.question in self.questions else self.questions[0]
        write_json(self.folder / STATE, {name: one for name, one in vars(self).items() if name != "folder"})

    def paths(self, slot: str) -> list[str]:
        return [path for path, own in self.files.items() if own == slot]

    @property
    def questions(self) -> list[str]:
        return [name for name, one in QUESTIONS.items() if ("of_model" in one) == bool(self.paths("model"))]

    @property
    def options(self) -> dict[str, Any]:
        """What the question's call gets."""
        paths = {slot: one[0] if len(one) == 1 else one for slot in SLOTS if (one := self.paths(slot))}
        usual = {"recipe": QUESTIONS[self.question].get("recipe"), "figures": "svg"}
        given = self.reading | paths | usual | self.asked.get(self.question, {})
        return {name: given[name] for name in options_of(self.question) if given.get(name) is not None}

    def take(self, uploaded: Path, slot: str | None) -> None:
        """Move files in. None is ever replaced, so that earlier runs can still be repeated."""
        for model in list(uploaded.glob("*.siftvote")):
            self._add(model.rename(_new_folder(self.folder, "model") / model.name), "model")
        folder = _new_folder(self.folder, "files")
        paths = [path.rename(folder / path.name) for path in sorted(uploaded.iterdir())]
        is_one = len(paths) > _MOST_LAYERS or (len(paths) > 1 and all(map(Path.is_dir, paths)))
        may_have_sheet = len(paths) + len(self.paths("data")) > 1 and not self.paths("labels")
        sheets = [path for path in paths if may_have_sheet and path.is_file() and _SHEET.search(path.name)]
        for path in [folder] if is_one else paths:
            self._add(path, slot or ("labels" if sheets == [path] else "data"))

    def _add(self, path: Path, slot: str) -> None:
        self.assign(path.relative_to(self.folder).as_posix(), slot)

    def assign(self, path: str, slot: str | None) -> None:
        """With no slot, the file is no longer used."""
        check_choice("kind of file", slot, [*SLOTS, None])
        if slot in {"labels", "model", "plan"}:  # There is one of each, so two files change places.
            self.files |= dict.fromkeys(self.paths(slot), self.files.get(path, ""))
        self.files = {name: own for name, own in (self.files | {path: slot or ""}).items() if own}

    def set(self, options: dict[str, Any]) -> None:
        """For an option that takes a list, a list replaces what it had, and a text is added to that."""
        for name, given in options.items():
            value = parsed(name, given)
            own = self.reading if OPTIONS[name].group in READING else self.asked.setdefault(self.question, {})
            if OPTIONS[name].type is list and isinstance(given, str):
                value = list(dict.fromkeys(own.get(name, []) + (value or []))) or None
            if name == "target" and value != own.get(name):  # These spoke of the outcome before.
                self.set(dict.fromkeys(["positive", "classes", "exclude_classes", "numeric_target", "event"]))
            for other in (name, f"no_{name}", name.removeprefix("no_")):
                own.pop(other, None)
            if value is not None:
                own[name] = value

    def give_role(self, column: str, role: str, was: str | None = None) -> None:
        """`was` is the option of the role that the reader found."""
        check_choice("role", role, ROLES)
        for name in {*ROLES} - {role, "nominal"} if role != "nominal" else ():  # Codes can have any role.
            if column in (names := as_list(self.reading.get(name))):
                self.set({name: [one for one in names if one != column]})
        self.set({role: column})
        if role == "keep" and f"no_{was}" in OPTIONS:
            self.set({f"no_{was}": True})


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder, self.incoming = folder, folder / ".incoming"
        self.lock = Lock()  # Held while a study or a run changes.
        self._runs: dict[Path, RunFolder] = {}
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.rmtree(self.incoming, ignore_errors=True)

    def names(self) -> list[str]:
        """The studies, the latest first."""
        states = sorted(self.folder.glob(f"*/{STATE}"), key=lambda path: -path.stat().st_mtime)
        return [path.parent.name for path in states]

    def study(self, name: str) -> StudyFolder:
        return StudyFolder(self.folder / name, **json.loads((self.folder / name / STATE).read_bytes()))

    def new_study(self, uploaded: Path) -> StudyFolder:
        names = sorted(path.name for path in uploaded.iterdir())
        name = min(names, key=lambda one: (one.endswith(".siftvote"), bool(_SHEET.search(one))))
        study = StudyFolder(_new_folder(self.folder, secure_filename(name.partition(".")[0])[:60] or "study"))
        study.take(uploaded, None)
        return study

    def runs(self, study: str) -> dict[str, RunFolder]:
        calls = sorted((self.folder / study).glob(f"*/{CALL}"), key=lambda path: -path.stat().st_mtime)
        return {path.parent.name: self._run(path.parent) for path in calls}

    def _run(self, folder: Path) -> RunFolder:
        return self._runs.get(folder) or self._runs.setdefault(folder, RunFolder(folder))

    def start(self, study: StudyFolder) -> str:
        folder = _new_folder(study.folder, "run", "-1")
        call = Call(study.question, study.paths("data"), study.options, *study.paths("model"))
        write_json(folder / CALL, vars(call))
        self._runs.pop(folder, None)  # A deleted study's.
        self._run(folder).start()
        return folder.name

    def stop(self, study: str = "") -> None:
        """Stop a study's runs, or all."""
        for run in [
            one for path, one in self._runs.copy().items() if path.is_relative_to(self.folder / study)
        ]:
            run.stop()
