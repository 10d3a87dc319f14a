"""What every long command does before and after its own work."""

import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import typer

from siftvote.cli import folder, models, results, terminal
from siftvote.cli.options.groups import given
from siftvote.cli.options.model import ModelOptions
from siftvote.cli.options.preparation import PreparationOptions
from siftvote.cli.options.reading import DataOptions, FileOptions
from siftvote.cli.options.run import RunOptions
from siftvote.cli.reading import read_labelled
from siftvote.core.cluster import connected
from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.parallel import long_run, one_blas_thread, thread_count
from siftvote.report.preparation_words import preparation_sentences
from siftvote.report.run import Run
from siftvote.validation.metrics import METRICS

DEFAULT_FOLDS = 10


@dataclass
class Job:
    """A command fills in `run`, and may add to the summary, the files and the printed lines."""

    run: Run
    summary: dict[str, Any] = field(default_factory=dict)
    files: dict[str, Any] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)

    def model(self, name: str | None, options: ModelOptions, preparation: PreparationOptions) -> Any:
        self.run.recipe = name = name or models.default_recipe(self.run.data)
        chosen = models.recipe_options(options)
        models.refuse_unused([name], chosen)
        check_choice("metric", options.metric, (*METRICS, *(["brier"] if name == "auto" else []), None))
        self.run.model = models.build(name, self.run.data, chosen, preparation, options.metric, self.run.seed)
        defaults = models.default_preparation(name, self.run.data, chosen)
        self.run.steps = preparation_sentences(defaults | given(preparation))
        return self.run.model

    @property
    def study(self) -> dict[str, Any]:
        """The arguments that every validation function takes."""
        data = self.run.data
        return {
            "X": data.X,
            "y": data.y,
            "groups": data.groups,
            "sample_weight": data.weights,
            "random_state": self.run.seed,
        }


def _journal(out: Path | None, command: str) -> Path | None:
    if out is not None:
        return out / folder.JOURNAL
    with suppress(OSError):  # With no folder to write to, the run just cannot resume.
        home = Path(typer.get_app_dir("siftvote"))
        home.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=home).close()
        return home / sha256(f"{Path.cwd()} {command}".encode(errors="replace")).hexdigest()[:20]
    return None


@contextmanager
def running(
    context: typer.Context,
    path: Path,
    out: Path | None,
    file: FileOptions,
    options: DataOptions,
    settings: RunOptions,
) -> Iterator[Job]:
    start, command = time.perf_counter(), shlex.join(["siftvote", *context.obj])
    check_choice("figure format", settings.figures, ("svg", "png", None))
    if options.numeric_target and context.info_name != "fit":
        raise SiftvoteError(f"{context.info_name} needs classes. For a numeric target, use fit.")
    if out is None and settings.figures:
        raise SiftvoteError("--figures needs a folder to save them in. Add --out.")
    with ExitStack() as stack:
        if out is not None:
            inputs = [
                path,
                *(Path(context.params[name]) for name in ("labels", "test") if context.params.get(name)),
            ]
            folder.refuse_to_replace(out, settings.overwrite, inputs)
            stack.enter_context(folder.reserved(out))
        if settings.cluster:
            stack.enter_context(connected(settings.cluster))
        compiling = stack.enter_context(terminal.compile_notice())
        stack.enter_context(one_blas_thread())
        data = read_labelled(path, file, options)
        job = Job(Run(command, settings.seed, "", data, positive=options.positive))
        journal = _journal(out, command)
        with (
            terminal.progress(compiling) as progress,
            long_run(journal=journal, progress=progress, max_threads=thread_count(settings.jobs)),
        ):
            yield job
        summary = results.summary(job.run) | job.summary | {"seconds": time.perf_counter() - start}
        if out is not None:
            with folder.staged(out) as draft:
                from siftvote.report.page import write_report

                results.write(results.files(job.run) | job.files, draft)
                write_report(job.run, draft / "report.html", figures=settings.figures)
                summary["files"] = folder.files_in(draft)
                results.write({"summary.json": terminal.as_json(summary)}, draft)
        if journal:
            journal.unlink(missing_ok=True)
    terminal.show(
        terminal.as_json(summary) if settings.as_json else "\n".join(results.lines(job.run) + job.lines)
    )
    if out is not None:
        terminal.say(f"Wrote {out / 'report.html'} and the files beside it.")
