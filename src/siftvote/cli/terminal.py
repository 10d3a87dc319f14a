"""What the user sees. Results go to standard output; messages and progress to standard error."""

import logging
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from threading import Timer
from typing import Any

from rich.console import Console

from siftvote.core.text import printable

LOG_SECONDS, FIRST_LOG_SECONDS = 20, 2


def _print(text: str, stream: Any) -> None:
    # Users' names must not steer the terminal, nor fail on one that lacks their letters.
    text = "\n".join(map(printable, text.split("\n")))
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def say(text: str) -> None:
    _print(text, sys.stderr)


def show(text: str) -> None:
    _print(text, sys.stdout)


def restore() -> None:
    Console(stderr=True).show_cursor()


@dataclass
class Compiling:
    """When Numba last finished compiling, on the monotonic clock."""

    ended: float = -math.inf


@contextmanager
def messages() -> Iterator[Compiling]:
    """Pass on what the library logs, and say so, once, if Numba has to compile."""
    from numba.core import event

    compiling = Compiling()

    class Notice(event.Listener):
        is_given = False

        def on_start(self, started: Any) -> None:
            if not self.is_given and started.data["dispatcher"].__module__.startswith("siftvote"):
                self.is_given = True
                say("Compiling for this computer. Later runs start at once.")

        def on_end(self, ended: Any) -> None:
            if self.is_given:
                compiling.ended = time.monotonic()

    class Saying(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(record.getMessage())

    log, handler = logging.getLogger("siftvote"), Saying()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with event.install_listener("numba:compile", Notice()):
            yield compiling
    finally:
        log.removeHandler(handler)


@contextmanager
def progress(compiling: Compiling) -> Iterator[Callable[[str, int, int], None]]:
    """A bar with the time left or, in a log file, a line now and then."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[left]}"),
    )
    bar = Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )
    task = bar.add_task("", visible=False, left="")
    job, last_done, first_done, started, logged = "", 0, 0, 0.0, 0.0
    timers = ExitStack()

    def report(label: str, done: int, total: int) -> None:
        nonlocal job, last_done, first_done, started, logged
        now = time.monotonic()
        timers.close()
        if not console.is_terminal and done == 0 < total:  # A sign of life, should the first task be slow.
            timer = Timer(FIRST_LOG_SECONDS, say, [f"{label}: 0 of {total}"])
            timers.callback(timer.cancel)
            timer.start()
        if label != job or done <= last_done:
            job, first_done, started, logged = label, done, now, now - LOG_SECONDS + FIRST_LOG_SECONDS
            if done:
                say(f"Resuming: {done} of {total} {label.lower()} are done.")
        if compiling.ended > started:  # The tasks so far say little about the rest.
            first_done, started = done, now
        last_done, left = done, ""
        if done > first_done:
            left = f"{timedelta(seconds=round((now - started) / (done - first_done) * (total - done)))} left"
        bar.update(task, description=label, completed=done, total=total, left=left, visible=done < total)
        if not console.is_terminal and left and done < total and now - logged > LOG_SECONDS:
            logged = now
            say(f"{label}: {done} of {total}, {left}")

    with bar, timers:
        yield report
