"""From the model options to an unfitted recipe."""

import json
from contextlib import suppress
from typing import Any

from siftvote.cli.options.groups import given
from siftvote.cli.options.model import ModelOptions
from siftvote.cli.options.preparation import PreparationOptions
from siftvote.cli.reading import is_images
from siftvote.core.errors import SiftvoteError
from siftvote.io.dataset import Dataset
from siftvote.recipes.catalog import option_names, recipe

_FLAGS = {"n_members": "members", "n_bootstraps": "bootstraps", "n_rounds": "rounds"}


def default_recipe(data: Dataset) -> str:
    if data.reading.get("target_type") == "number":
        return "chaid"
    return "ada-adasvm" if is_images(data) else "svm-ensemble"


def default_preparation(name: str, data: Dataset, options: dict[str, Any]) -> dict[str, str]:
    """What a recipe does unasked, where that is the same for all of its parts."""
    if name not in ("svm-ensemble", "logistic", "pls-da", "forest"):
        return {}
    imputes = data.X.select_dtypes("number").isna().to_numpy().any()
    scales = name != "forest" and options.keys().isdisjoint({"preprocess", "scale"})
    return ({"impute": "median"} if imputes else {}) | ({"scale": "unit"} if scales else {})


def recipe_options(model: ModelOptions) -> dict[str, Any]:
    options = given(model)
    options.pop("metric", None)
    for setting in options.pop("settings", []):
        name, is_pair, value = setting.partition("=")
        if not is_pair:
            raise SiftvoteError(f"--set takes NAME=VALUE, not {setting!r}.")
        with suppress(ValueError):  # What is not JSON is text.
            value = json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
        options[name.strip().replace("-", "_")] = value
    if model.plan:
        try:
            options["plan"] = json.loads(model.plan.read_bytes())
        except (ValueError, RecursionError) as error:
            raise SiftvoteError(f"{model.plan} is not JSON. Give the plan.json of an earlier run.") from error
    return options


def takes(name: str, option: str, options: dict[str, Any]) -> bool:
    if option == "select" or (option == "max_features" and "select" in options):
        return True
    return option in option_names(name) and option not in ("random_state", "n_jobs")


def refuse_unused(names: list[str], options: dict[str, Any]) -> None:
    for option in options:
        if not any(takes(name, option, options) for name in names):
            flag = _FLAGS.get(option, option).replace("_", "-")
            own = dict.fromkeys(
                known for name in names for known in option_names(name) if takes(name, known, {})
            )
            advice = "Add --select." if option == "max_features" else f"The options are {', '.join(own)}."
            raise SiftvoteError(f"{flag} does not apply to {' or '.join(names)}. {advice}")


def build(
    name: str,
    data: Dataset,
    options: dict[str, Any],
    preparation: PreparationOptions,
    metric: str | None,
    seed: int,
) -> Any:
    """The recipe, with those of the options that it takes."""
    own = {option: value for option, value in options.items() if takes(name, option, options)}
    if is_images(data) and (name != "ada-adasvm" or "select" in own or given(preparation)):
        raise SiftvoteError(
            "A folder of images takes the recipe ada-adasvm, with no --select or preparation."
        )
    if is_images(data):
        from siftvote.io.images import check_size
        from siftvote.recipes.images import check_training_pixels

        own["size"] = check_size(own.get("size") or data.X.shape[1:])
        # Folds are smaller, so the last fit would find out late.
        check_training_pixels(len(data), own["size"])
    if data.reading.get("target_type") == "number":
        if name != "chaid" or "select" in own:
            raise SiftvoteError("A numeric target takes the recipe chaid, with no --select.")
        own["numeric_target"] = True
    if metric and name == "auto":
        own["metric"] = metric
    if "ordinal_target" in data.reading and "ordinal_target" in option_names(name):
        own.setdefault("ordinal_target", data.reading["ordinal_target"])
    if data.weights is not None and "weights" in option_names(name):
        own.setdefault("weights", "case")
    return recipe(name, prepare=given(preparation), random_state=seed, **own)
