"""The flags of the recipes."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from siftvote.cli.options.groups import Count, Text, Texts, in_panel
from siftvote.core.errors import SiftvoteError

_model = in_panel("Model")


@dataclass
class ModelOptions:
    select: Annotated[
        Text, _model("Select features first: cfs, consistency, both, wrapper, filtered, stumps or anova.")
    ] = None
    max_features: Annotated[Count, _model("The most features to select.", min=1)] = None
    class_weight: Annotated[Text, _model("balanced weighs all classes alike, and none all rows.")] = None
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
    first_split: Annotated[Text, _model("chaid: the column on which the root must split.")] = None
    dialect: Annotated[Text, _model("chaid: the database of tree.sql, such as postgres or mysql.")] = None
    l1_ratio: Annotated[float | None, _model("lasso: from 1, the lasso, down to 0, ridge.")] = None
    time_budget: Annotated[float | None, _model("auto: seconds of work per fit; 60 unless given.")] = None
    plan: Annotated[Path | None, _model("auto: repeat an earlier run's plan.json.")] = None
    metric: Annotated[
        Text,
        _model(
            "What auto, compare and permutations judge by: accuracy, balanced_accuracy, auc, kappa or mcc."
        ),
    ] = None
    settings: Annotated[Texts, _model("NAME=VALUE for any other option of the recipe.", "--set")] = None


def parsed_settings(settings: list[str]) -> dict[str, Any]:
    """The options in `--set NAME=VALUE`. What is not JSON is text."""
    options = {}
    for setting in settings:
        name, is_pair, value = setting.partition("=")
        if not (is_pair and name.strip()):
            raise SiftvoteError(f"--set takes NAME=VALUE, not {setting!r}.")
        with suppress(ValueError):
            value = json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
        options[name.strip().replace("-", "_")] = value
    return options
