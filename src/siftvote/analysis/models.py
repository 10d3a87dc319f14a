"""From a study's options and data to an unfitted recipe."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError
from siftvote.io.dataset import Dataset
from siftvote.io.image_reading import ImageReading, check_size
from siftvote.io.read import READING_OPTIONS
from siftvote.preprocessing.preparation import Preparation
from siftvote.recipes.catalog import recipe
from siftvote.recipes.registry import RECIPES, Recipe, entry_of

_OPTION_OF_FLAG = {"members": "n_members", "bootstraps": "n_bootstraps", "rounds": "n_rounds"}
_SET_BY_THE_STUDY = ("random_state", "n_jobs", "predictors", "other_sizes")
_ADVICE = {
    **dict.fromkeys((*READING_OPTIONS, "positive"), "It is about the data: in Python, give it to Study."),
    "max_features": "Add `select`.",
    "random_state": "Give seed.",
    "n_jobs": "Give jobs.",
    "cv": "Give folds.",
}


def input_kind(data: Dataset) -> str:
    return "numbers" if data.reading.numeric_target else "images" if np.ndim(data.X) > 2 else "table"


def default_recipe(data: Dataset) -> str:
    return next(name for name, entry in RECIPES.items() if input_kind(data) in entry.default_for)


class ModelOptions:
    """The options that are left for the recipes: those of `Preparation`, and the recipes' own."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.own = {_OPTION_OF_FLAG.get(name, name): value for name, value in given.items()}
        preparing = {name: self.own.pop(name) for name in Preparation().get_params() if name in self.own}
        self.prepare = self.own.pop("prepare", {}) | preparing
        if self.own.get("class_weight") == "none":  # A flag cannot say None.
            self.own["class_weight"] = None
        if isinstance(plan := self.own.get("plan"), str | PathLike):
            try:
                self.own["plan"] = json.loads(Path(plan).read_bytes())
            except (ValueError, RecursionError) as error:
                raise SiftvoteError(f"{plan} is not JSON. Give the plan.json of an earlier run.") from error

    def _takes(self, name: str, option: str) -> bool:
        if option == "select" or (option == "max_features" and "select" in self.own):
            return True
        return option in entry_of(name).options and option not in _SET_BY_THE_STUDY

    def refuse_unused(self, names: list[str]) -> None:
        for option in self.own:
            if not any(self._takes(name, option) for name in names):
                flag = {value: key for key, value in _OPTION_OF_FLAG.items()}.get(option, option)
                known = dict.fromkeys(
                    one for name in names for one in entry_of(name).options if self._takes(name, one)
                )
                advice = _ADVICE.get(option, f"The options are {', '.join(known)}.")
                raise SiftvoteError(
                    f"{flag.replace('_', '-')} does not apply to {' or '.join(names)}. {advice}"
                )

    def hands_covariates_to(self, entry: Recipe) -> bool:
        """Whether the recipe looks after covariates itself. A selector in front of it would drop them."""
        return "covariates" in entry.options and (entry.preparation == "own" or "select" not in self.own)

    def build(
        self, name: str, data: Dataset, seed: int, metric: str | None, *, is_alone: bool
    ) -> BaseEstimator:
        """The recipe with the options that it takes. In a comparison, it gets only what it can use."""
        entry, kind = entry_of(name), input_kind(data)
        own = {option: value for option, value in self.own.items() if self._takes(name, option)}
        prepare = self.prepare if is_alone or entry.preparation != "none" else {}
        if kind == "numbers" and (kind not in entry.inputs or "select" in own):
            raise SiftvoteError(
                f"A numeric target takes the recipe {default_recipe(data)}, with no `select`."
            )
        offered = _offered(data) | ({"metric": metric} if metric else {})
        if not self.hands_covariates_to(entry):
            offered.pop("covariates", None)
        elif prepare and "covariates" in offered:
            prepare = prepare | {"covariates": offered["covariates"]}
        own = {option: value for option, value in offered.items() if option in entry.options} | own
        if kind == "images":
            from siftvote.images.framing import check_training_pixels

            # The folds are smaller, and would be fitted before the last fit was refused.
            check_training_pixels(len(data), check_size(own.get("size", offered["size"])))
        if kind != "images" or (kind in entry.inputs and not prepare and "select" not in own):
            return recipe(name, prepare=prepare, random_state=seed, **own)
        from siftvote.recipes.images import ImageChain
        from siftvote.selection.stumps.image_features import ImageFeatures

        features = ImageFeatures(size=offered["size"], crop=offered["crop"], random_state=seed)
        return ImageChain(features, recipe(name, prepare=prepare, random_state=seed, **own))


def _offered(data: Dataset) -> dict[str, Any]:
    """What the data say, under the names of the options that some recipes have for it."""
    reading = data.reading
    offered: dict[str, Any] = {
        "numeric_target": reading.numeric_target,
        "ordinal_target": reading.ordinal_target,
        "covariates": reading.covariates,
        "labels": reading.variable_labels,
        "weights": data.weights is not None and not data.weights_are_counts and "case",
    }
    if isinstance(reading, ImageReading):
        offered |= {"size": reading.size, "crop": reading.crop}
    return {name: value for name, value in offered.items() if value}
