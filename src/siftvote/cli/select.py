"""siftvote select"""

from typing import Annotated

from typer import Context, Option

from siftvote.cli.options.groups import given
from siftvote.cli.options.preparation import PreparationOptions
from siftvote.cli.options.reading import DataOptions, FileOptions
from siftvote.cli.options.run import DataPath, Folds, OutFolder, Repeats, RunOptions
from siftvote.core.errors import SiftvoteError


def select(
    context: Context,
    data: DataPath,
    out: OutFolder = None,
    name: Annotated[
        str,
        Option("--select", "--evaluator", help="cfs, consistency, both, wrapper, filtered, stumps or anova."),
    ] = "cfs",
    max_features: Annotated[int | None, Option(min=1, help="The most features to choose.")] = None,
    resamples: Annotated[int, Option(min=2, help="Resamples over which to count choices.")] = 30,
    folds: Folds = None,
    repeats: Repeats = 1,
    *,
    file: FileOptions,
    options: DataOptions,
    preparation: PreparationOptions,
    settings: RunOptions,
) -> None:
    """Choose features, and show how stable the choice is and how few will do."""
    import pandas as pd

    from siftvote.cli.job import DEFAULT_FOLDS, running
    from siftvote.cli.reading import is_images
    from siftvote.recipes.catalog import selector
    from siftvote.report.preparation_words import preparation_sentences
    from siftvote.validation.stability import selection_stability

    with running(context, data, out, file, options, settings) as job:
        if is_images(job.run.data):
            raise SiftvoteError("select takes a table. For images, fit draws the filters that it selects.")
        job.run.steps = preparation_sentences(given(preparation))
        job.run.selection = found = selection_stability(
            selector(name, max_features, settings.seed),
            **job.study,
            prepare=given(preparation),
            cv=folds or DEFAULT_FOLDS,
            n_repeats=repeats,
            n_resamples=resamples,
        )
        job.summary |= {
            "selected_features": found.chosen,
            "stability_index": found.index,
            "suggested_size": found.suggested_size,
            "accuracy": found.accuracy,
            "balanced_accuracy": found.balanced_accuracy,
            "panels": found.panels.to_dict("records"),
        }
        job.files |= {
            "selected_features.csv": pd.DataFrame({"feature": found.chosen}),
            "feature_stability.csv": found.features,
            "panel_accuracy.csv": found.panels,
        }
        chosen = found.features[found.features["chosen"]][["feature", "frequency"]]
        for table in (chosen, found.panels[["panel", "n_features", "accuracy", "balanced_accuracy"]]):
            job.lines += ["", table.round(3).to_string(index=False, max_rows=50)]
