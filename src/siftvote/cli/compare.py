"""siftvote compare"""

from typing import Annotated

from typer import Context, Option

from siftvote.cli.options.groups import given
from siftvote.cli.options.model import ModelOptions
from siftvote.cli.options.preparation import PreparationOptions
from siftvote.cli.options.reading import DataOptions, FileOptions
from siftvote.cli.options.run import DataPath, Folds, OutFolder, Repeats, RunOptions

TABLE_RECIPES = ["svm-ensemble", "ga-boost", "chaid"]


def compare(
    context: Context,
    data: DataPath,
    out: OutFolder = None,
    recipes: Annotated[
        list[str] | None,
        Option(
            "--recipe",
            "--recipes",
            help="Recipes, repeated or with commas. By default svm-ensemble, ga-boost and chaid.",
        ),
    ] = None,
    baselines: Annotated[bool, Option(help="Add logistic, pls-da and forest.")] = True,
    folds: Folds = None,
    repeats: Repeats = 1,
    *,
    file: FileOptions,
    options: DataOptions,
    preparation: PreparationOptions,
    modelling: ModelOptions,
    settings: RunOptions,
) -> None:
    """Compare recipes on the same folds, and correct the winner's score for having been picked."""
    from siftvote.cli import models
    from siftvote.cli.job import DEFAULT_FOLDS, running
    from siftvote.cli.reading import is_images
    from siftvote.recipes import comparison
    from siftvote.recipes.catalog import BASELINES
    from siftvote.report.preparation_words import preparation_sentences

    with running(context, data, out, file, options, settings) as job:
        dataset = job.run.data
        names = [name.strip() for listed in recipes or [] for name in listed.split(",")]
        if is_images(dataset):
            names = names or [models.default_recipe(dataset)]
        else:
            names = list(dict.fromkeys([*(names or TABLE_RECIPES), *(BASELINES if baselines else ())]))
        chosen = models.recipe_options(modelling)
        models.refuse_unused(names, chosen)
        built = {
            name: models.build(
                name,
                dataset,
                chosen,
                PreparationOptions() if "chaid" in name else preparation,
                modelling.metric,
                settings.seed,
            )
            for name in names
        }
        job.run.steps = preparation_sentences(given(preparation))
        job.run.comparison = found = comparison.compare(
            built,
            **job.study,
            cv=folds or DEFAULT_FOLDS,
            n_repeats=repeats,
            metric=modelling.metric or "balanced_accuracy",
            baselines=False,
            ids=dataset.ids,
        )
        job.run.findings.append(found.verdict())
        job.summary |= {
            "metric": found.metric,
            "winner": found.winner,
            "corrected_score": found.corrected_score,
            "models": found.table.to_dict("records"),
        }
        job.files |= {"comparison.csv": found.table, "paired_tests.csv": found.pairs}
        failed = found.table["error"] != ""
        job.lines += [
            "",
            found.table[~failed].drop(columns="error").round(3).to_string(index=False, na_rep=""),
        ]
        job.lines += [f"{row.model} failed. {row.error}" for row in found.table[failed].itertuples()]
