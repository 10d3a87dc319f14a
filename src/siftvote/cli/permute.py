"""siftvote permute"""

from typing import Annotated

from typer import Context, Option

from siftvote.cli.options.model import ModelOptions
from siftvote.cli.options.preparation import PreparationOptions
from siftvote.cli.options.reading import DataOptions, FileOptions
from siftvote.cli.options.run import DataPath, Folds, OutFolder, RecipeName, Repeats, RunOptions


def permute(
    context: Context,
    data: DataPath,
    out: OutFolder = None,
    recipe: RecipeName = None,
    permutations: Annotated[int, Option(min=1, help="The number of shuffles.")] = 99,
    early_stop: Annotated[bool, Option(help="Stop once the result cannot be significant.")] = True,
    folds: Folds = None,
    repeats: Repeats = 1,
    *,
    file: FileOptions,
    options: DataOptions,
    preparation: PreparationOptions,
    modelling: ModelOptions,
    settings: RunOptions,
) -> None:
    """Test whether a recipe's held-out score could be chance."""
    from siftvote.cli.job import running
    from siftvote.validation.permutation import permutation_test

    with running(context, data, out, file, options, settings) as job:
        job.run.permutation = permutation_test(
            job.model(recipe, modelling, preparation),
            **job.study,
            n_permutations=permutations,
            metric=modelling.metric,
            cv=folds,
            n_repeats=repeats,
            early_stop=early_stop,
        )
