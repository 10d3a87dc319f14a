"""The commands. Each makes one call with the flags that `core/options.py` declares for it, and prints."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from siftvote.cli import terminal
from siftvote.cli.calling import call_study, command_line, show_run
from siftvote.core.errors import SiftvoteError
from siftvote.core.text import as_json as json_text

_DATA_HELP = "A table, an instrument's export, or a folder of images or spectra. Several are layers."
DataPath = Annotated[list[Path], Argument(metavar="DATA...", help=_DATA_HELP)]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file, or the folder of its run.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", help="NAME=VALUE for any other option of the recipe.", rich_help_panel="Model"),
]


def _of_study(name: str, text: str, **defaults: Any) -> Any:
    """The command that calls the method `name` of `Study`."""

    def command(
        context: Context, data: DataPath, as_json: AsJson = False, settings: Settings = None, **options: Any
    ) -> None:
        call_study(context, data, defaults | options, settings or [], as_json)

    command.__name__, command.__doc__ = name, text
    return command


def predict(
    model: ModelPath,
    new: Annotated[list[Path], Argument(metavar="NEW...", help="Tables, or image files and folders.")],
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Predict new samples, and say which are unfamiliar. The table goes to standard output, or to --out."""
    from siftvote.analysis import prediction
    from siftvote.core.parallel import long_run

    with terminal.messages() as compiling, terminal.progress(compiling) as bar, long_run(progress=bar):
        table = prediction.predict(model, new, **options)
    if out := options.get("out"):
        terminal.say(f"Wrote {out}.")
    if as_json:
        terminal.show(json_text({"n_samples": len(table), "predictions": table.to_dict("records")}))
    elif not out and sys.stdout.isatty():
        prediction.write_predictions(table, text := io.StringIO())
        terminal.show(text.getvalue().rstrip("\n"))
    elif not out:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        prediction.write_predictions(table, sys.stdout)


def adapt(
    context: Context,
    model: ModelPath,
    reference: Annotated[list[Path], Argument(metavar="REFERENCE...", help="Samples of the new site.")],
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Write a model for another site or instrument, from a few reference samples, in the folder `adapted`."""
    from siftvote.analysis.adaptation import adaptation_run

    options = {"out": Path("adapted")} | options
    with terminal.messages():
        run = adaptation_run(model, reference, command_line(context), dict(options))
    show_run(run, options["out"], as_json)


def inspect(context: Context, data: DataPath, as_json: AsJson = False, **options: Any) -> None:
    """Show how a file or folder is understood."""
    call_study(context, data, options, [], as_json)


def example(
    path: Annotated[Path, Argument(help="The CSV file to write.")] = Path("wine.csv"),
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write a small real table to try things on: 178 wines of three cultivars (Forina and others, UCI)."""
    from siftvote.analysis.example import example as wines
    from siftvote.io.writing import write_csv

    if path.exists() and not overwrite:
        raise SiftvoteError(f"{path} exists. Choose another name, or add --overwrite.")
    write_csv(wines(), path)
    terminal.say(f"Wrote {path}. Its classes are in the column 'class'.")


def open(
    workspace: Annotated[
        Path | None, Argument(help="Where studies are kept; siftvote-studies in your home unless given.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 is any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in the browser.")] = True,
) -> None:
    """Work by clicking, on a page that only this computer can reach. Ctrl-C closes it."""
    from siftvote.web.server import open_page

    open_page(workspace, port=port, browser=browser)


COMMANDS = (
    open,
    _of_study(
        "fit",
        "Build a model, measure it on held-out samples, and save it with a report in the folder `run`.",
        out=Path("run"),
    ),
    predict,
    _of_study(
        "evaluate", "Measure a recipe, or a saved model, on samples and subjects that it has not seen."
    ),
    _of_study("permute", "Test whether a recipe's held-out score could be chance."),
    _of_study("select", "Choose a short panel of features, and show how far it can be trusted."),
    _of_study(
        "compare", "Compare recipes on the same folds, and correct the winner's score for being picked."
    ),
    adapt,
    inspect,
    example,
)
