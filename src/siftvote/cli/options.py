"""The groups of options that several commands share. Nothing here imports a numerical library."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Text = str | None
Texts = list[str] | None
Count = int | None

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


def _in(panel: str) -> Callable[..., Any]:
    def option(text: str, *names: str, **settings: Any) -> Any:
        return Option(*names, help=text, rich_help_panel=panel, show_default=False, **settings)

    return option


_file, _data, _prepare, _model, _run = map(_in, ("File", "Data", "Preparation", "Model", "Run"))


@dataclass
class FileOptions:
    id: Annotated[Text, _file("The column that names the rows.")] = None
    sheet: Annotated[Text, _file("A workbook's sheet, by name or number.")] = None
    samples_in: Annotated[Text, _file("rows or columns.")] = None
    missing: Annotated[Texts, _file("A spelling of a missing value.")] = None
    separator: Annotated[Text, _file("The character between cells.")] = None
    decimal: Annotated[Text, _file("The decimal mark.")] = None
    encoding: Annotated[Text, _file("The text's encoding, such as cp1252.")] = None


@dataclass
class DataOptions:
    target: Annotated[Text, _data("The class column. An ARFF's last attribute unless given.")] = None
    groups: Annotated[
        Text, _data("The column of subjects, or a regular expression on ids or file names.")
    ] = None
    drop: Annotated[Texts, _data("Leave out a column, a range A:B or a pattern QC*. Repeatable.")] = None
    columns: Annotated[Texts, _data("Use only these columns, given as for --drop.")] = None
    keep: Annotated[Texts, _data("Use a column that looks like an identifier or free text.")] = None
    nominal: Annotated[Texts, _data("A column whose numbers are codes.")] = None
    ordinal: Annotated[Texts, _data("An ordered column; for text, size=S<M<L.")] = None
    labels: Annotated[Path | None, _data("A second file with the classes, joined by id.")] = None
    classes: Annotated[Texts, _data("Read only this class. Repeatable.")] = None
    exclude_classes: Annotated[Texts, _data("Leave out this class, such as QC. Repeatable.")] = None
    positive: Annotated[Text, _data("The positive class.")] = None
    weights: Annotated[Text, _data("The column of case weights.")] = None
    frequency: Annotated[Text, _data("The column that counts the cases behind each row.")] = None
    numeric_target: Annotated[
        bool, _data("The target is a measurement (fit with chaid).", "--numeric-target")
    ] = False
    no_header: Annotated[bool, _file("The file has no column names.", "--no-header")] = False
    image_size: Annotated[
        Text, _data("HEIGHTxWIDTH at which to read and use images; 48x48 unless given.")
    ] = None


@dataclass
class PreparationOptions:
    max_missing: Annotated[
        float | None, _prepare("Drop columns blank in over this share of rows.", min=0, max=1)
    ] = None
    impute: Annotated[Text, _prepare("median, half-minimum or knn.")] = None
    normalize: Annotated[Text, _prepare("total, quotient or snv.")] = None
    log: Annotated[bool, _prepare("Take logs.", "--log")] = False
    derivative: Annotated[Count, _prepare("A Savitzky-Golay derivative: 1 or 2.")] = None
    window: Annotated[Count, _prepare("The derivative's window; 11 unless given.")] = None
    rank: Annotated[bool, _prepare("Replace values by their ranks.", "--rank")] = False
    scale: Annotated[Text, _prepare("unit, pareto, range, robust, centre or none.")] = None


@dataclass
class ModelOptions:
    select: Annotated[
        Text, _model("Select features first: cfs, consistency, both, wrapper, filtered, stumps or anova.")
    ] = None
    max_features: Annotated[Count, _model("The most features to select.", min=1)] = None
    class_weight: Annotated[Text, _model("balanced, to weigh all classes alike.")] = None
    n_members: Annotated[Count, _model("svm-ensemble, ga-nets: members.", "--members", min=1)] = None
    n_bootstraps: Annotated[
        Count, _model("svm-ensemble: most bootstraps per point.", "--bootstraps", min=1)
    ] = None
    evaluator: Annotated[
        Text, _model("ga-boost, ga-nets: cfs, consistency, both, wrapper, filtered or none.")
    ] = None
    ensemble: Annotated[Text, _model("ga-boost: single, adaboost, multiboost or stacking.")] = None
    learner: Annotated[Text, _model("ga-boost: mlp, c45, naive-bayes, svm or knn; several to stack.")] = None
    meta_learner: Annotated[Text, _model("ga-boost: the learner on top of a stack.")] = None
    n_rounds: Annotated[Count, _model("ga-boost, ada-adasvm: boosting rounds.", "--rounds", min=1)] = None
    max_depth: Annotated[Count, _model("chaid: levels below the root.", min=1)] = None
    min_parent: Annotated[Count, _model("chaid: fewest cases to split.", min=1)] = None
    min_child: Annotated[Count, _model("chaid: fewest cases in a child.", min=1)] = None
    exhaustive: Annotated[bool, _model("chaid: Exhaustive CHAID.", "--exhaustive")] = False
    time_budget: Annotated[float | None, _model("auto: seconds per fit; 60 unless given.")] = None
    plan: Annotated[Path | None, _model("auto: repeat an earlier run's plan.json.")] = None
    metric: Annotated[
        Text,
        _model(
            "What auto, compare and permutations judge by: accuracy, balanced_accuracy, auc, kappa or mcc."
        ),
    ] = None
    settings: Annotated[Texts, _model("NAME=VALUE for any other option of the recipe.", "--set")] = None


@dataclass
class RunOptions:
    seed: Annotated[int, _run("The seed; 0 unless given.", min=0)] = 0
    jobs: Annotated[int, _run("Threads; every core unless given.")] = -1
    cluster: Annotated[Text, _run("The address of a Dask scheduler.")] = None
    figures: Annotated[Text, _run("Also save each plot, as svg or png.")] = None
    overwrite: Overwrite = False
    as_json: AsJson = False


def given(group: Any) -> dict[str, Any]:
    """The options of a group that the user set."""
    return {name: value for name, value in vars(group).items() if value is not None and value is not False}


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each parameter that is a group, and hand the command the filled group."""
    parameters = signature(command).parameters
    groups: dict[str, Any] = {
        name: one.annotation for name, one in parameters.items() if is_dataclass(one.annotation)
    }
    flat = [one for name, one in parameters.items() if name not in groups]
    flat += [field for group in groups.values() for field in signature(group).parameters.values()]

    @wraps(command)
    def expanded(**values: Any) -> None:
        filled = {
            name: group(**{field: values.pop(field) for field in group.__annotations__})
            for name, group in groups.items()
        }
        command(**values, **filled)

    keywords = [one.replace(kind=Parameter.KEYWORD_ONLY) for one in flat]
    vars(expanded)["__signature__"] = signature(command).replace(parameters=keywords)
    expanded.__annotations__ = {one.name: one.annotation for one in flat}
    return expanded
