"""The flags that say what to run on, how, and where to write."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from siftvote.cli.options.groups import Count, Text, in_panel

DataPath = Annotated[
    Path, Argument(metavar="DATA", help="A table, or a folder with one subfolder of images per class.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
OutFolder = Annotated[Path | None, Option(help="The folder for the report and tables.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]
Folds = Annotated[Count, Option(min=2, help="Cross-validation folds; 10 unless given.", show_default=False)]
Repeats = Annotated[int, Option(min=1, help="Repeats of the cross-validation.")]
RecipeName = Annotated[
    Text,
    Option(
        "--recipe",
        help="svm-ensemble (the default for tables), ga-boost, ga-nets, chaid, ga-chaid, ada-adasvm (the "
        "default for images), logistic, pls-da, forest or auto.",
        show_default=False,
    ),
]
_run = in_panel("Run")


@dataclass
class RunOptions:
    seed: Annotated[int, _run("The seed; 0 unless given.", min=0)] = 0
    jobs: Annotated[int, _run("Threads; every core unless given.")] = -1
    cluster: Annotated[Text, _run("The address of a Dask scheduler.")] = None
    figures: Annotated[Text, _run("Also save each plot, as svg or png.")] = None
    overwrite: Overwrite = False
    as_json: AsJson = False
