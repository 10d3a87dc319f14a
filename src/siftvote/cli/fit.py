"""siftvote fit"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from siftvote.cli.options.model import ModelOptions
from siftvote.cli.options.preparation import PreparationOptions
from siftvote.cli.options.reading import DataOptions, FileOptions
from siftvote.cli.options.run import DataPath, Folds, RecipeName, Repeats, RunOptions
from siftvote.core.errors import SiftvoteError


def fit(
    context: Context,
    data: DataPath,
    out: Annotated[Path, Option(help="The folder for the model, report and tables.")] = Path("run"),
    recipe: RecipeName = None,
    permutations: Annotated[int, Option(min=0, help="Add a permutation test with this many shuffles.")] = 0,
    folds: Folds = None,
    repeats: Repeats = 1,
    *,
    file: FileOptions,
    options: DataOptions,
    preparation: PreparationOptions,
    modelling: ModelOptions,
    settings: RunOptions,
) -> None:
    """Build a model, measure it on held-out rows, and save it with a report."""
    from siftvote.cli.fitting import add_model_outputs, fit_and_judge
    from siftvote.cli.job import running
    from siftvote.validation.permutation import permutation_test

    if permutations and options.numeric_target:
        raise SiftvoteError("A permutation test needs classes. Leave out --permutations or --numeric-target.")
    with running(context, data, out, file, options, settings) as job:
        model = job.model(recipe, modelling, preparation)
        fit_and_judge(job, model, folds, repeats)
        if permutations:
            job.run.permutation = permutation_test(
                model,
                **job.study,
                n_permutations=permutations,
                metric=modelling.metric,
                cv=folds,
                n_repeats=repeats,
            )
        add_model_outputs(job)
