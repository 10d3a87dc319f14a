"""The entry point: the commands, and how a run ends when it goes wrong."""

import gc
import os
import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Annotated

import typer

from siftvote import __version__
from siftvote.cli import terminal
from siftvote.cli.commands import COMMANDS
from siftvote.cli.flags import with_flags
from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import as_flags, worded, wording

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in COMMANDS:
    app.command()(with_flags(_command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"siftvote {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Select features, build an ensemble classifier, and say honestly how good it is."""


@wording(as_flags)
def run(arguments: list[str]) -> int:
    """Run one command and return its exit status. Bad input gets one line."""
    try:
        return app(arguments or ["--help"], prog_name="siftvote", standalone_mode=False, obj=arguments) or 0
    except SiftvoteError as error:
        message = worded(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python's last flush fails too.
        return 141
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        message = f"{where}{error.strerror or error}. Check the path, its permissions and the free space."
    except sqlite3.Error as error:
        message = (
            f"The journal failed ({error}). Check the free space, and that no other run uses this --out."
        )
    except MemoryError:
        message = "Memory ran out. Use fewer rows or columns or, if several threads ran, --jobs 1."
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer's errors of usage have no public base class.
            raise
        terminal.say(f"Error: {' '.join(error.format_message().split())} See --help.")
        return 2
    terminal.say(f"Error: {' '.join(message.split())}")
    return 1


def main() -> None:
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    # Python handles Ctrl-C on the main thread, and not inside a kernel, so the work gets another thread.
    try:
        work = ThreadPoolExecutor(1).submit(run, sys.argv[1:])
        while not work.done():
            wait([work], timeout=0.2)
    except KeyboardInterrupt:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            terminal.restore()
            terminal.say("\nStopped. The same command goes on from the last finished step.")
        finally:
            os._exit(130)
    gc.freeze()  # Spares a last sweep over them.
    sys.exit(work.result())
