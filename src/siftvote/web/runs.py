"""A run: an ordinary output folder, and the process that fills it. This module is that process too."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Thread
from typing import Any, TextIO

from siftvote.core.atomic import replacing
from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import listening, wording
from siftvote.core.parallel import long_run
from siftvote.report.folder import PAGE
from siftvote.web.calls import Call
from siftvote.web.forms import as_words

CALL, ENDING, PREDICTIONS = ".call.json", ".ending.json", "predictions.csv"


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value))


class RunFolder:
    def __init__(self, folder: Path) -> None:
        self.folder, self.call = folder, Call(**json.loads((folder / CALL).read_bytes()))
        self.progress: dict[str, Any] = {}
        self._follower = Thread()

    @property
    def ending(self) -> dict[str, Any]:
        """The `error` or the `notices` of a run that came to an end."""
        return json.loads(path.read_bytes()) if (path := self.folder / ENDING).exists() else {}

    @property
    def files(self) -> list[str]:
        paths = (path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*.*"))
        return sorted(path for path in paths if not path.startswith("."))

    @property
    def state(self) -> str:
        if self._follower.is_alive():
            return "running"
        return (
            "failed"
            if "error" in self.ending
            else "done"
            if {PAGE, PREDICTIONS} & {*self.files}
            else "stopped"
        )

    def start(self) -> None:
        """Begin, or go on from the last finished step."""
        if self.state in {"stopped", "failed"}:
            (self.folder / ENDING).unlink(missing_ok=True)
            words = [sys.executable, "-P", "-m", __name__, self.folder.name]
            self._process = Popen(
                words, cwd=self.folder.parent, stdin=DEVNULL, stdout=PIPE, start_new_session=True
            )
            self.progress = {}
            self._is_stopped = False
            self._follower = Thread(target=self._follow, daemon=True)
            self._follower.start()

    def _follow(self) -> None:
        with self._process:
            for line in self._process.stdout or ():
                with suppress(ValueError):
                    self.progress = json.loads(line)
        if not (self._is_stopped or self.ending):
            error = "The run broke off. Memory may have run out; if not, siftvote's own window says why."
            write_json(self.folder / ENDING, {"error": error})

    def stop(self) -> None:
        if self.state == "running":
            self._is_stopped = True
            self._process.kill()
            self._follower.join()

    def work(self) -> None:
        """What the run's own process does."""
        Thread(target=self._report, args=[os.fdopen(os.dup(1), "w")], daemon=True).start()
        os.dup2(2, 1)  # What a library prints is no progress.
        with wording(as_words), listening() as heard, long_run(progress=self._note):
            try:
                self.call.make(str(self.folder / (PREDICTIONS if self.call.question == "predict" else "")))
                write_json(self.folder / ENDING, {"notices": list(map(vars, heard))})
            except (SiftvoteError, OSError) as error:
                write_json(self.folder / ENDING, {"error": str(error)})

    def _note(self, label: str, done: int, total: int) -> None:
        now, last = time.monotonic(), self.progress
        # The first task may include compiling, so the clock starts after it.
        is_new = label != last.get("label") or not 0 < last["done"] < done
        since, first = (now, done) if is_new else last["start"]
        left = None if is_new else (now - since) / (done - first) * (total - done)
        self.progress = {"label": label, "done": done, "total": total, "left": left, "start": (since, first)}

    def _report(self, server: TextIO) -> None:
        """Print the progress, and end the process once the server is gone."""
        with suppress(OSError):
            while True:
                print(json.dumps(self.progress), file=server, flush=True)
                time.sleep(0.3)
        os._exit(1)


if __name__ == "__main__":
    RunFolder(Path(sys.argv[1])).work()
