"""One entry for each recipe. Its code is named here and imported on use, since most runs need only one."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter, signature
from pkgutil import resolve_name
from typing import Any, Literal

from siftvote.core.errors import SiftvoteError, check_choice


def imported(path: str) -> Callable[..., Any]:
    return resolve_name(f"siftvote.{path}")


@dataclass(frozen=True)
class Builder:
    """How to build a recipe for one outcome.

    Attributes
    ----------
    path : "module:name" of a class or function. Its parameters are the recipe's options.
    forwards_to : what that passes its other options on to.
    preparation : steps go in "front" of it, "inside" its option `preprocess`, or it takes "none". With
        "own", `prepare` and `select` are options of its own.
    takes_images : whether it takes images as they are. Any other gets a table of their features.
    use : whether it is the outcome's "default" for tables or for "images", and whether `compare` runs it
        "usually" or adds it as a "baseline".
    shuffled_cells : up to this many cells times classes, 99 shuffles of it take seconds, so `fit` runs them.
    """

    path: str
    forwards_to: tuple[str, ...] = ()
    preparation: Literal["front", "inside", "own", "none"] = "front"
    takes_images: bool = False
    use: tuple[Literal["default", "images", "usually", "baseline"], ...] = ()
    shuffled_cells: int = 0

    def _parameters(self) -> list[Parameter]:
        found = (signature(imported(path)).parameters.values() for path in (self.path, *self.forwards_to))
        return [one for some in found for one in some if one.kind != Parameter.VAR_KEYWORD]

    @property
    def options(self) -> list[str]:
        return list(dict.fromkeys(one.name for one in self._parameters()))

    @property
    def switches(self) -> set[str]:
        """The options that are true or false."""
        return {one.name for one in self._parameters() if one.annotation is bool}


_CHAID, _PANEL = "learners.chaid:CHAID", "selection.panel.estimator:Panel"
_COX = "outcomes.survival.models"

#: By the recipe's name, its builder for each outcome that it takes.
RECIPES: dict[str, dict[str, Builder]] = {
    "svm-ensemble": {
        "classes": Builder("ensembles.svm.ensemble:SVMEnsemble", (), "inside", use=("default", "usually")),
        "numeric": Builder(
            "ensembles.numeric.ensemble:SVMEnsembleRegressor", (), "inside", use=("default", "usually")
        ),
    },
    "ga-boost": {"classes": Builder("recipes.genetic:ga_boost", use=("usually",))},
    "panel": {
        "classes": Builder("recipes.panel:panel", (_PANEL,), "own"),
        "numeric": Builder("outcomes.numeric.linear:PanelRegressor", (), "own"),
        "survival": Builder(f"{_COX}:CoxPanel", (), "own"),
    },
    "ga-nets": {"classes": Builder("recipes.genetic:ga_nets")},
    "chaid": {
        "classes": Builder("recipes.trees:CHAIDRecipe", (), "none", use=("usually",), shuffled_cells=100_000),
        "numeric": Builder("recipes.trees:CHAIDRegressorRecipe", (), "none", shuffled_cells=100_000),
    },
    "ga-chaid": {"classes": Builder("recipes.trees:ga_chaid", (_CHAID,), "none")},
    "ada-adasvm": {"classes": Builder("recipes.images:AdaAdaSVM", takes_images=True, use=("images",))},
    "logistic": {"classes": Builder("recipes.baselines:logistic", use=("baseline",), shuffled_cells=50_000)},
    "lasso": {
        "classes": Builder("recipes.baselines:lasso", shuffled_cells=50_000),
        "numeric": Builder("outcomes.numeric.linear:lasso", use=("usually",), shuffled_cells=20_000),
        "survival": Builder(f"{_COX}:lasso", use=("usually",), shuffled_cells=20_000),
    },
    "cox": {"survival": Builder(f"{_COX}:cox", use=("default", "usually"), shuffled_cells=100_000)},
    "pls-da": {"classes": Builder("recipes.baselines:pls_da", use=("baseline",), shuffled_cells=500_000)},
    "pls": {"numeric": Builder("outcomes.numeric.linear:pls", use=("baseline",), shuffled_cells=500_000)},
    "ridge": {"numeric": Builder("outcomes.numeric.linear:ridge", use=("baseline",), shuffled_cells=50_000)},
    "forest": {
        "classes": Builder("recipes.baselines:forest", use=("baseline",)),
        "numeric": Builder("ensembles.forests.regressor:ForestRegressor", use=("baseline",)),
    },
    "auto": {"classes": Builder("recipes.auto.estimator:Auto")},
}


def recipes_for(outcome: str, use: str | None = None) -> list[str]:
    """The names of the recipes that take this outcome, or of those that have this `use` for it."""
    return [name for name, one in RECIPES.items() if outcome in one and use in (None, *one[outcome].use)]


def builder_of(name: str, outcome: str | None = None) -> Builder:
    """By default, for the first outcome that the recipe takes."""
    if not isinstance(name, str):
        raise SiftvoteError(
            f"A recipe is given by its name, not as a {type(name).__name__}. Measure an estimator with "
            "siftvote.evaluate or siftvote.compare."
        )
    check_choice("recipe", name, RECIPES)
    if outcome is not None and outcome not in RECIPES[name]:
        raise SiftvoteError(
            f"The recipe {name} does not suit this target ({outcome}). "
            f"Those that do are {', '.join(recipes_for(outcome))}."
        )
    return RECIPES[name][outcome or next(iter(RECIPES[name]))]
