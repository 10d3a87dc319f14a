"""The commands. Each parses its flags, makes one call, and prints."""

import io
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from siftvote.cli import terminal
from siftvote.cli.calling import call_study
from siftvote.cli.options.decision import DecisionOptions, PredictOptions
from siftvote.cli.options.design import DesignOptions
from siftvote.cli.options.groups import given
from siftvote.cli.options.model import ModelOptions
from siftvote.cli.options.panel import PanelOptions
from siftvote.cli.options.preparation import PreparationOptions
from siftvote.cli.options.reading import DataOptions, FileOptions
from siftvote.cli.options.run import AsJson, DataPath, OutFolder, Overwrite, RecipeName, RunOptions, TestSet
from siftvote.core.errors import SiftvoteError
from siftvote.core.text import as_json as json_text


def fit(
    context: Context,
    data: DataPath,
    out: Annotated[Path, Option(help="The folder for the model, report and tables.")] = Path("run"),
    recipe: RecipeName = None,
    permutations: Annotated[
        int | None, Option(min=0, help="Shuffles of the labels; 99 where they are cheap.", show_default=False)
    ] = None,
    test: TestSet = None,
    *,
    file: FileOptions,
    reading: DataOptions,
    design: DesignOptions,
    preparation: PreparationOptions,
    model: ModelOptions,
    decision: DecisionOptions,
    running: RunOptions,
) -> None:
    """Build a model, measure it on held-out samples, and save it with a report."""
    options = given(design, preparation, model, decision, running)
    call_study(
        context,
        data,
        given(file, reading),
        out=out,
        recipe=recipe,
        permutations=permutations,
        test=test,
        **options,
    )


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model file, or the folder of its run.")],
    new: Annotated[list[Path], Argument(metavar="NEW...", help="Tables, or image files and folders.")],
    out: Annotated[Path | None, Option(help="The CSV file to write. By default, standard output.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    *,
    options: PredictOptions,
    file: FileOptions,
) -> None:
    """Predict new samples: their id, the class, a probability per class, and whether they are unfamiliar."""
    from siftvote.analysis import prediction

    with terminal.messages():
        table = prediction.predict(model, new, out=out, overwrite=overwrite, **given(options, file))
    if out:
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


def evaluate(
    context: Context,
    data: DataPath,
    out: OutFolder = None,
    recipe: RecipeName = None,
    test: TestSet = None,
    saved: Annotated[
        Path | None, Option("--model", help="Score this saved model on DATA, as it is.", show_default=False)
    ] = None,
    *,
    file: FileOptions,
    reading: DataOptions,
    design: DesignOptions,
    preparation: PreparationOptions,
    model: ModelOptions,
    decision: DecisionOptions,
    running: RunOptions,
) -> None:
    """Measure a recipe, or a saved model, on samples and subjects that it has not seen."""
    options = given(design, preparation, model, decision, running)
    call_study(context, data, given(file, reading), out=out, recipe=recipe, test=test, model=saved, **options)


def permute(
    context: Context,
    data: DataPath,
    out: OutFolder = None,
    recipe: RecipeName = None,
    permutations: Annotated[int, Option(min=1, help="The number of shuffles.")] = 99,
    early_stop: Annotated[bool, Option(help="Stop once the result cannot be significant.")] = True,
    *,
    file: FileOptions,
    reading: DataOptions,
    design: DesignOptions,
    preparation: PreparationOptions,
    model: ModelOptions,
    decision: DecisionOptions,
    running: RunOptions,
) -> None:
    """Test whether a recipe's held-out score could be chance."""
    options = given(design, preparation, model, decision, running) | {"early_stop": early_stop}
    call_study(
        context, data, given(file, reading), out=out, recipe=recipe, permutations=permutations, **options
    )


def select(
    context: Context,
    data: DataPath,
    out: OutFolder = None,
    *,
    file: FileOptions,
    reading: DataOptions,
    design: DesignOptions,
    preparation: PreparationOptions,
    panel: PanelOptions,
    decision: DecisionOptions,
    running: RunOptions,
) -> None:
    """Choose a short panel of features, and show how far it can be trusted."""
    call_study(
        context, data, given(file, reading), out=out, **given(design, preparation, panel, decision, running)
    )


def compare(
    context: Context,
    data: DataPath,
    out: OutFolder = None,
    recipes: Annotated[
        list[str] | None,
        Option(
            "--recipe", "--recipes", help="Recipes, with commas. By default svm-ensemble, ga-boost and chaid."
        ),
    ] = None,
    baselines: Annotated[bool, Option(help="Add the baselines that a reviewer asks for.")] = True,
    *,
    file: FileOptions,
    reading: DataOptions,
    design: DesignOptions,
    preparation: PreparationOptions,
    model: ModelOptions,
    decision: DecisionOptions,
    running: RunOptions,
) -> None:
    """Compare recipes on the same folds, and correct the winner's score for having been picked."""
    options = given(design, preparation, model, decision, running)
    call_study(context, data, given(file, reading), out=out, recipes=recipes, baselines=baselines, **options)


def inspect(
    context: Context, data: DataPath, as_json: AsJson = False, *, file: FileOptions, reading: DataOptions
) -> None:
    """Show how a file or folder is understood."""
    call_study(context, data, given(file, reading), as_json=as_json)


def example(
    path: Annotated[Path, Argument(help="The CSV file to write.")] = Path("wine.csv"),
    overwrite: Overwrite = False,
) -> None:
    """Write a small real table to try things on: 178 wines of three cultivars (Forina and others, UCI)."""
    from siftvote.analysis.example import example as wines
    from siftvote.io.writing import write_csv

    if path.exists() and not overwrite:
        raise SiftvoteError(f"{path} exists. Choose another name, or add --overwrite.")
    write_csv(wines(), path)
    terminal.say(f"Wrote {path}. Its classes are in the column 'class'.")


COMMANDS = (fit, predict, evaluate, permute, select, compare, inspect, example)
