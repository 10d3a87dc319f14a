"""The flags that say what to run on, how, and where to write."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from siftvote.cli.options.groups import Count, Text, in_panel
from siftvote.recipes.registry import RECIPES

DataPath = Annotated[
    Path, Argument(metavar="DATA", help="A table, an instrument's export, or a folder of images or spectra.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
OutFolder = Annotated[Path | None, Option(help="The folder for the report and tables.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]
RecipeName = Annotated[
    Text,
    Option(
        "--recipe",
        help=f"{', '.join(RECIPES)}. The default is svm-ensemble for tables and ada-adasvm for images.",
        show_default=False,
    ),
]
TestSet = Annotated[Path | None, Option(help="A separate test file or folder.", show_default=False)]

_run = in_panel("Run")


@dataclass
class RunOptions:
    folds: Annotated[Count, _run("Cross-validation folds; 10 unless given.", min=2)] = None
    repeats: Annotated[Count, _run("Repeats of the cross-validation.", min=1)] = None
    seed: Annotated[Count, _run("The seed; 0 unless given.", min=0)] = None
    jobs: Annotated[Count, _run("Threads; every core unless given.")] = None
    cluster: Annotated[Text, _run("The address of a Dask scheduler.")] = None
    figures: Annotated[Text, _run("Also save each plot, as svg or png.")] = None
    overwrite: Overwrite = False
    as_json: AsJson = False
