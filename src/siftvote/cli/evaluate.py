"""siftvote evaluate"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from siftvote.cli.options.model import ModelOptions
from siftvote.cli.options.preparation import PreparationOptions
from siftvote.cli.options.reading import DataOptions, FileOptions
from siftvote.cli.options.run import DataPath, Folds, OutFolder, RecipeName, Repeats, RunOptions
from siftvote.core.errors import SiftvoteError


def evaluate(
    context: Context,
    data: DataPath,
    out: OutFolder = None,
    recipe: RecipeName = None,
    folds: Folds = None,
    repeats: Repeats = 1,
    test: Annotated[Path | None, Option(help="A separate test file or folder, in place of folds.")] = None,
    *,
    file: FileOptions,
    options: DataOptions,
    preparation: PreparationOptions,
    modelling: ModelOptions,
    settings: RunOptions,
) -> None:
    """Measure a recipe's accuracy on samples and subjects that it has not seen."""
    from siftvote.cli.job import DEFAULT_FOLDS, running
    from siftvote.cli.reading import read_test_set
    from siftvote.validation import evaluation

    if test and (folds or repeats > 1):
        raise SiftvoteError("--test takes the place of cross-validation. Leave out --folds and --repeats.")
    with running(context, data, out, file, options, settings) as job:
        model, training = job.model(recipe, modelling, preparation), job.run.data
        if test:
            new = read_test_set(test, training, file, options)
            found = evaluation.evaluate(
                model, **job.study, test=(new.X, new.y, new.groups, new.weights), ids=new.ids
            )
            job.summary["n_test_samples"] = len(new)
        else:
            found = evaluation.evaluate(
                model,
                **job.study,
                cv=folds or DEFAULT_FOLDS,
                n_repeats=repeats,
                ids=training.ids,
                importance=out is not None,
            )
        job.run.evaluation, job.run.importance = found, found.importance
