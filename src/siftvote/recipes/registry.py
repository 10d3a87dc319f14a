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
class Recipe:
    """How to build a recipe, what it takes, and how `fit` measures it.

    Attributes
    ----------
    builder : "module:name" of a class or function. Its parameters are the recipe's options.
    forwards_to : what the builder passes its other options on to.
    inputs : "table", "images" and "numbers" (a numeric target). A recipe is the default for those in
        `default_for`.
    preparation : steps go in "front" of it, "inside" its option `preprocess`, or it takes "none". With
        "own", `prepare` and `select` are options of its own.
    own_validation : "module:name" of `function(model, samples, seed)`, which fits the model on all samples
        and returns an `Evaluation` that needs no outer folds, or None if it has none to give.
    in_comparison : whether `compare` runs it "by default", or adds it as a "baseline".
    shuffled_cells : up to this many cells times classes, 99 shuffles of it take seconds, so `fit` runs them.
    """

    builder: str
    forwards_to: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ("table",)
    default_for: tuple[str, ...] = ()
    preparation: Literal["front", "inside", "own", "none"] = "front"
    own_validation: str | None = None
    in_comparison: Literal["by default", "baseline"] | None = None
    shuffled_cells: int = 0

    def _parameters(self) -> list[Parameter]:
        found = (signature(imported(path)).parameters.values() for path in (self.builder, *self.forwards_to))
        return [one for some in found for one in some if one.kind != Parameter.VAR_KEYWORD]

    @property
    def options(self) -> list[str]:
        return list(dict.fromkeys(one.name for one in self._parameters()))

    @property
    def switches(self) -> set[str]:
        """The options that are true or false."""
        return {one.name for one in self._parameters() if one.annotation is bool}


_CHAID = "learners.chaid:CHAID"
RECIPES = {
    "svm-ensemble": Recipe(
        "ensembles.svm.ensemble:SVMEnsemble",
        default_for=("table",),
        preparation="inside",
        own_validation="validation.out_of_bag:fit_and_evaluate",
        in_comparison="by default",
    ),
    "ga-boost": Recipe("recipes.genetic:ga_boost", in_comparison="by default"),
    "panel": Recipe("recipes.panel:panel", ("selection.panel.estimator:Panel",), preparation="own"),
    "ga-nets": Recipe("recipes.genetic:ga_nets"),
    "chaid": Recipe(
        "recipes.trees:chaid",
        (_CHAID,),
        inputs=("table", "numbers"),
        default_for=("numbers",),
        preparation="none",
        in_comparison="by default",
        shuffled_cells=100_000,
    ),
    "ga-chaid": Recipe("recipes.trees:ga_chaid", ("recipes.trees:chaid", _CHAID), preparation="none"),
    "ada-adasvm": Recipe("recipes.images:AdaAdaSVM", inputs=("table", "images"), default_for=("images",)),
    "logistic": Recipe("recipes.baselines:logistic", in_comparison="baseline", shuffled_cells=50_000),
    "lasso": Recipe("recipes.baselines:lasso", shuffled_cells=50_000),
    "pls-da": Recipe("recipes.baselines:pls_da", in_comparison="baseline", shuffled_cells=500_000),
    "forest": Recipe("recipes.baselines:forest", in_comparison="baseline"),
    "auto": Recipe("recipes.auto.estimator:Auto", own_validation="recipes.auto.estimator:fit_and_evaluate"),
}
BASELINES = tuple(name for name, entry in RECIPES.items() if entry.in_comparison == "baseline")


def entry_of(name: str) -> Recipe:
    if not isinstance(name, str):
        raise SiftvoteError(
            f"A recipe is given by its name, not as a {type(name).__name__}. Measure an estimator with "
            "siftvote.evaluate or siftvote.compare."
        )
    check_choice("recipe", name, RECIPES)
    return RECIPES[name]
