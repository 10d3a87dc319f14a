"""Every option, declared once for the command line, for Python and for the page.

Nothing here imports a numerical library, so that help appears at once.
"""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Option:
    """A keyword of `Study` or `predict`, a flag of the commands, and a field of the page.

    Attributes
    ----------
    name : the keyword. The flag is the same with dashes.
    type : str, int, float, bool, Path, or list for text that may be given several times.
    group : the heading under which it is shown. A command takes whole groups.
    choices : the usual values, which a form offers. The code that uses the option checks it.
    names : what its value names, so that a form can offer those of the data.
    is_usual : whether it is among the few that are shown first.
    is_on : whether a switch is on unless it is turned off.
    aliases : other flags for it.
    """

    name: str
    type: type
    group: str
    help: str
    _: KW_ONLY
    choices: tuple[str, ...] = ()
    names: Literal["column", "class", "recipe"] | None = None
    least: float | None = None
    most: float | None = None
    is_usual: bool = False
    is_on: bool = False
    aliases: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()


_SELECTORS = ("cfs", "consistency", "both", "wrapper", "filtered", "stumps", "anova")
_VALUES = ("counts", "shares", "amounts", "log2", "log10", "ln", "logs", "ct", "plain")
_TAXON_LEVELS = ("kingdom", "phylum", "class", "order", "family", "genus", "species", "strain", "all")
_LEARNERS = ("mlp", "c45", "naive-bayes", "svm", "knn")

_DECLARED = [
    # How any file is opened, a new one too.
    Option("labels", Path, "File", "A sample sheet, joined by the samples' names.", is_usual=True),
    Option("id", str, "File", "The column that names the rows.", names="column"),
    Option("sheet", str, "File", "A workbook's sheet, by name or number."),
    Option("labels_sheet", str, "File", "Which sheet of a workbook is the sample sheet."),
    Option("layout", str, "File", "A program's name, plain or general.", choices=("plain", "general")),
    Option("header_row", int, "File", "The number of the row with the column names.", least=1),
    Option("cells", str, "File", "The range that holds the table, such as B3:K40."),
    Option("samples_in", str, "File", "Where the samples lie.", choices=("rows", "columns")),
    Option("block", str, "File", "Which of an export's blocks of samples to read, such as iBAQ."),
    Option("long", str, "File", "A long table's columns: SAMPLE,FEATURE,VALUE."),
    Option("absent_as_zero", bool, "File", "Count features that a new file lacks as 0."),
    Option("missing", list, "File", "A spelling of a missing value."),
    Option("separator", str, "File", "The character between cells."),
    Option("decimal", str, "File", "The decimal mark."),
    Option("encoding", str, "File", "The text's encoding, such as cp1252."),
    # What the training file's columns are.
    Option("target", str, "Data", "What to predict, in the table or sheet.", names="column", is_usual=True),
    Option("positive", str, "Data", "The class of interest.", names="class", is_usual=True),
    Option(
        "groups", str, "Data", "The subjects: a column, or a pattern in ids.", names="column", is_usual=True
    ),
    Option("batch", str, "Data", "The column of plates, sites or cohorts.", names="column", is_usual=True),
    Option("covariates", list, "Data", "Clinical columns, such as age,sex.", names="column", is_usual=True),
    Option("values", str, "Data", "What the measurements are, such as counts or log2.", choices=_VALUES),
    Option("no_groups", bool, "Data", "Do not look for subjects."),
    Option("no_batch", bool, "Data", "Do not look for batches."),
    Option("order", str, "Data", "The column with each sample's place in the run.", names="column"),
    Option("qc", str, "Data", "The class of the quality controls.", names="class"),
    Option("drop", list, "Data", "Leave out columns: names, ranges A:B or patterns QC*.", names="column"),
    Option("columns", list, "Data", "Use only these columns: names, ranges or patterns.", names="column"),
    Option("keep", list, "Data", "Use a column that looks like an identifier or free text.", names="column"),
    Option("nominal", list, "Data", "A column whose numbers are codes.", names="column"),
    Option("numeric", list, "Data", "A column of quantities, despite its labels or text.", names="column"),
    Option("ordinal", list, "Data", "An ordered column; for text, size=S<M<L."),
    Option("classes", list, "Data", "Read only these classes, such as ill,well.", names="class"),
    Option("exclude_classes", list, "Data", "Leave out these classes, such as blanks.", names="class"),
    Option("weights", str, "Data", "The column of case weights.", names="column"),
    Option("frequency", str, "Data", "The column that counts the cases behind each row.", names="column"),
    Option("numeric_target", bool, "Data", "The target is a measurement."),
    Option("time", str, "Data", "The follow-up times, for a target of events.", names="column"),
    Option("event", list, "Data", "The target's value that marks the event.", names="class"),
    Option("no_time", bool, "Data", "Predict a target of events alone, as classes."),
    Option("taxon_level", str, "Data", "The rank to read of nested taxa.", choices=_TAXON_LEVELS),
    Option("no_header", bool, "Data", "The file has no column names."),
    # Folders of images.
    Option(
        "image_size",
        str,
        "Images",
        "HEIGHTxWIDTH at which to read images; 48x48 to 96x96 unless given.",
    ),
    Option("crop", str, "Images", "What to cut out of each image.", choices=("face", "none")),
    Option("embedding", str, "Images", "A pretrained network's hub name or folder, or texture."),
    Option("grey", bool, "Images", "Ignore the colour of images."),
    # Batches, controls and pairs.
    Option(
        "adjust",
        str,
        "Design",
        "How to adjust batches. By default held-out batches choose.",
        choices=("none", "centre", "combat", "standardise"),
    ),
    Option("paired", bool, "Design", "Analyse differences within subjects, such as before and after."),
    Option("max_rsd", float, "Design", "Drop features whose quality controls vary more; 0.3 unless given."),
    # The parameters of `Preparation`.
    Option("max_missing", float, "Preparation", "Drop columns blank in over this share.", least=0, most=1),
    Option("impute", str, "Preparation", "How to fill blanks.", choices=("median", "half-minimum", "knn")),
    Option("zeros", str, "Preparation", "What zeros are, if not plain.", choices=("missing", "values")),
    Option(
        "baseline", str, "Preparation", "Subtract spectra's baselines.", choices=("arpls", "asls", "snip")
    ),
    Option(
        "normalize",
        str,
        "Preparation",
        "Scale each row.",
        choices=("depth", "total", "quotient", "clr", "snv", "msc"),
    ),
    Option("log", bool, "Preparation", "Take logs."),
    Option("derivative", int, "Preparation", "A Savitzky-Golay derivative: 1 or 2."),
    Option("window", int, "Preparation", "The derivative's window; 11 unless given."),
    Option("rank", bool, "Preparation", "Replace values by their ranks."),
    Option(
        "scale",
        str,
        "Preparation",
        "Scale each column.",
        choices=("unit", "pareto", "range", "robust", "centre", "none"),
    ),
    # For any recipe.
    Option("select", str, "Features", "Choose features with this selector.", choices=_SELECTORS),
    Option("max_features", int, "Features", "The most features to select, or a panel's size.", least=1),
    Option(
        "class_weight", str, "Features", "Weigh all classes, or rows, alike.", choices=("balanced", "none")
    ),
    # The recipes' own.
    Option("members", int, "Model", "svm-ensemble, ga-nets: members.", least=1),
    Option("bootstraps", int, "Model", "svm-ensemble: most bootstraps per point.", least=1),
    Option("evaluator", str, "Model", "ga-boost, ga-nets: the judge.", choices=(*_SELECTORS[:5], "none")),
    Option("ensemble", str, "Model", "ga-boost.", choices=("single", "adaboost", "multiboost", "stacking")),
    Option("learner", str, "Model", "ga-boost: the learner, or several to stack.", choices=_LEARNERS),
    Option("meta_learner", str, "Model", "ga-boost: the learner on top of a stack.", choices=_LEARNERS),
    Option("rounds", int, "Model", "ga-boost, ada-adasvm: boosting rounds.", least=1),
    Option("max_depth", int, "Model", "chaid: levels below the root.", least=1),
    Option("min_parent", int, "Model", "chaid: fewest cases to split.", least=1),
    Option("min_child", int, "Model", "chaid: fewest cases in a child.", least=1),
    Option("exhaustive", bool, "Model", "chaid: Exhaustive CHAID."),
    Option("first_split", str, "Model", "chaid: the column on which the root must split.", names="column"),
    Option("dialect", str, "Model", "chaid: the database of tree.sql, such as postgres or mysql."),
    Option("l1_ratio", float, "Model", "lasso: from 1, the lasso, down to 0, ridge."),
    Option("time_budget", float, "Model", "auto: seconds of work per fit; 60 unless given."),
    Option("plan", Path, "Model", "auto: repeat an earlier run's plan.json."),
    Option("metric", str, "Model", "The measure to lead with and to judge by, such as auc or kappa."),
    Option("include", list, "Panel", "Features that must be in the panel.", names="column"),
    Option("avoid", list, "Panel", "Features that must not be in the panel.", names="column"),
    Option("classifier", str, "Panel", "logistic gives an equation.", choices=("kernel", "logistic")),
    Option("resamples", int, "Panel", "Resamples over which to count choices; 30 unless given.", least=2),
    # From scores to calls.
    Option("specificity", float, "Decision", "Set the threshold for this specificity, such as 0.9."),
    Option("sensitivity", float, "Decision", "Set the threshold for this sensitivity, such as 0.9."),
    Option("cost", list, "Decision", "TRUE:PREDICTED=8, the cost of one kind of error. Others cost 1."),
    Option("prevalence", float, "Decision", "The positive class's share where the model is used."),
    Option("horizon", float, "Decision", "The time by which to give the chance of the event."),
    Option(
        "confidence", float, "Prediction", "Add what cannot be ruled out at this confidence, such as 0.9."
    ),
    Option("reject", bool, "Prediction", "Give unfamiliar samples no prediction."),
    Option("explain", bool, "Prediction", "Name the features that pushed each prediction most."),
    Option("force", bool, "Prediction", "Go on past a blank or off-scale column, or an unclear batch."),
    Option("every_face", bool, "Prediction", "Give a row for each face in a photograph."),
    # How to measure, where to compute, and what to write.
    Option("folds", int, "Run", "Cross-validation folds; 10 unless given.", least=2),
    Option("repeats", int, "Run", "Repeats of the cross-validation.", least=1),
    Option("seed", int, "Run", "The seed; 0 unless given.", least=0),
    Option("jobs", int, "Run", "Threads; every core unless given."),
    Option("cluster", str, "Run", "The address of a Dask scheduler."),
    Option("figures", str, "Run", "Also save each plot.", choices=("svg", "png")),
    Option("overwrite", bool, "Run", "Replace earlier output."),
    Option("out", Path, "Run", "Where to write the output.", is_usual=True),
    # Those of single commands.
    Option(
        "recipe", str, "Command", "The method; by default it suits the data.", names="recipe", is_usual=True
    ),
    Option("recipes", list, "Command", "The methods, with commas.", names="recipe", aliases=("--recipe",)),
    Option("baselines", bool, "Command", "Add the baselines that a reviewer asks for.", is_on=True),
    Option("permutations", int, "Command", "Shuffles of the labels; 99 where they are cheap.", least=0),
    Option("early_stop", bool, "Command", "Stop once the result cannot be significant.", is_on=True),
    Option("test", Path, "Command", "A separate test file or folder; once for each layer."),
    Option("model", Path, "Command", "Score this saved model on the data, as it is."),
]
OPTIONS = {one.name: one for one in _DECLARED}

READING = ("File", "Data", "Images")
_ANALYSIS = (*READING, "Design", "Preparation", "Features", "Decision", "Run")

#: The groups, and the single options, that each command takes.
COMMANDS = {
    "fit": (*_ANALYSIS, "Model", "recipe", "permutations", "test"),
    "predict": ("File", "Prediction", "embedding", "prevalence", "horizon", "positive", "out", "overwrite"),
    "evaluate": (*_ANALYSIS, "Model", "recipe", "test", "model"),
    "permute": (*_ANALYSIS, "Model", "recipe", "permutations", "early_stop"),
    "select": (*_ANALYSIS, "Panel", "evaluator"),
    "compare": (*_ANALYSIS, "Model", "recipes", "baselines"),
    "adapt": ("File", "target", "seed", "out", "overwrite", "figures"),
    "inspect": READING,
}


def options_among(*groups_or_names: str) -> dict[str, Option]:
    """By name, the options that are in these groups or have these names.

    >>> list(options_among("Images", "seed"))[-2:]
    ['grey', 'seed']
    """
    return {name: one for name, one in OPTIONS.items() if {name, one.group} & {*groups_or_names}}
