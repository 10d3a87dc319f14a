"""From a command's flags to a call of `Study`, with its progress shown and its result printed."""

import shlex
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import typer

from siftvote.cli import terminal
from siftvote.cli.flags import parsed_settings
from siftvote.core.notices import worded
from siftvote.core.options import READING, options_among
from siftvote.core.text import as_json


def _journal(command: str) -> Path | None:
    """Where a run without --out keeps its finished steps. With no folder to write to, it cannot resume."""
    with suppress(OSError):
        home = Path(typer.get_app_dir("siftvote"))
        home.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=home).close()
        return home / sha256(f"{Path.cwd()} {command}".encode(errors="replace")).hexdigest()[:20]
    return None


def call_study(
    context: typer.Context, data: list[Path], options: dict[str, Any], settings: list[str], is_json: bool
) -> None:
    """Call the study's method that has the command's name."""
    from siftvote.analysis.locked import evaluate_model
    from siftvote.analysis.study import Study
    from siftvote.core.parallel import long_run

    reading = {name: options.pop(name) for name in options_among(*READING) if name in options}
    if context.info_name == "select" and "evaluator" in options:
        options["select"] = options.pop("evaluator")
    options, out = options | parsed_settings(settings), options.get("out")
    command = command_line(context)
    with terminal.messages() as compiling:
        if "model" in options:  # The model knows how to read the data, so nothing is guessed anew.
            call = partial(evaluate_model, new=data, command=command, **reading)
        else:
            study = Study(data, **reading)
            study.command, call = command, getattr(study, str(context.info_name))
            for note in study.data.notes if context.info_name != "inspect" else ():
                terminal.say(worded(note))
        journal = None if out else _journal(command)
        with terminal.progress(compiling) as progress, long_run(journal=journal, progress=progress):
            run = call(**options)
    if journal:
        journal.unlink(missing_ok=True)
    show_run(run, out, is_json)


def command_line(context: typer.Context) -> str:
    return shlex.join(["siftvote", *context.obj])


def show_run(run: Any, out: Path | None, is_json: bool) -> None:
    terminal.show(as_json(run.summary) if is_json else repr(run))
    if out:
        terminal.say(f"Wrote {out / 'report.html'} and the files beside it.")
