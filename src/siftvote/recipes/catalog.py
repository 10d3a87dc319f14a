"""Recipes by name, with preparation and selection in front."""

from collections.abc import Callable
from importlib import import_module
from inspect import Parameter, signature
from typing import Any

from siftvote.core.errors import SiftvoteError, check_choice, unknown
from siftvote.estimators.chain import Chain
from siftvote.preprocessing.preparation import Preparation

# Imported on use: most runs need only one.
_BUILDERS = {
    "svm-ensemble": "ensembles.svm.ensemble:SVMEnsemble",
    "ga-boost": "recipes.genetic:ga_boost",
    "ga-nets": "recipes.genetic:ga_nets",
    "chaid": "recipes.trees:chaid",
    "ga-chaid": "recipes.trees:ga_chaid",
    "ada-adasvm": "recipes.images:AdaAdaSVM",
    "logistic": "recipes.baselines:logistic",
    "pls-da": "recipes.baselines:pls_da",
    "forest": "recipes.baselines:forest",
    "auto": "recipes.auto.estimator:Auto",
}
# What a builder passes its other options on to.
_FORWARDS = {"chaid": ["learners.chaid:CHAID"], "ga-chaid": [_BUILDERS["chaid"], "learners.chaid:CHAID"]}
RECIPES = tuple(_BUILDERS)
BASELINES = ("logistic", "pls-da", "forest")


def _imported(path: str) -> Callable[..., Any]:
    module, _, attribute = path.partition(":")
    return getattr(import_module(f"siftvote.{module}"), attribute)


def option_names(name: str) -> list[str]:
    """The options that the recipe itself takes."""
    check_choice("recipe", name, RECIPES)
    return [
        parameter.name
        for path in [_BUILDERS[name], *_FORWARDS.get(name, [])]
        for parameter in signature(_imported(path)).parameters.values()
        if parameter.kind != Parameter.VAR_KEYWORD
        and parameter.name != "predictors"  # Only a search sets it.
    ]


def selector(
    select: Any, max_features: int | None = None, random_state: Any = None, n_jobs: int | None = None
) -> Any:
    """A selector from an evaluator's name, "stumps" or "anova". A selector is returned as it is."""
    from siftvote.selection.evaluators import EVALUATORS
    from siftvote.selection.genetic import GeneticSelector
    from siftvote.selection.stumps.selector import BoostedStumpSelector
    from siftvote.selection.univariate import TopColumns

    if hasattr(select, "transform"):
        return select
    if isinstance(select, str):
        check_choice("selector", select, [*EVALUATORS, "stumps", "anova"])
    size = 50 if max_features is None else max_features
    if select == "anova":
        return TopColumns(size)
    if select == "stumps":
        return BoostedStumpSelector(size, n_jobs=n_jobs, random_state=random_state)
    return GeneticSelector(select, max_features, n_jobs=n_jobs, random_state=random_state)


def recipe(
    name: str,
    *,
    select: Any = None,
    prepare: dict[str, Any] | None = None,
    random_state: Any = None,
    n_jobs: int | None = -1,
    **options: Any,
) -> Any:
    """An unfitted estimator that takes a raw DataFrame, and `groups` in `fit`.

    Parameters
    ----------
    select : a selector to put in front: "cfs", "consistency", "both", "wrapper", "filtered", "stumps",
        "anova" or an object. The option `max_features` then limits it.
    prepare : options of `Preparation`, which comes before the selector.
    options : the recipe's own.

    Whatever is put in front is refitted in every fold, and inside every member of "svm-ensemble".

    >>> recipe("svm-ensemble", n_members=30).n_members
    30
    """
    known = option_names(name)
    prepare = dict(prepare or {})
    for option in prepare.keys() - Preparation().get_params().keys():
        raise unknown("preparation option", option, Preparation().get_params())
    scale = prepare.pop("scale", None)
    has_own_scaling = name == "svm-ensemble" or "scale" in known
    front = []
    if (prepare or scale) and name in ("chaid", "ga-chaid"):
        raise SiftvoteError(
            "CHAID's rules and SQL are about the raw values, so it takes no preparation. Leave that out."
        )
    if prepare or (scale and not has_own_scaling):
        prepare |= {"scale": scale if scale and not has_own_scaling else "none", "one_hot": False}
        front.append(Preparation(**prepare))
    if select is not None:
        front.append(selector(select, options.pop("max_features", None), random_state, n_jobs))
    elif "max_features" in options and "max_features" not in known:
        raise SiftvoteError(
            f"The recipe {name} selects no features, so max_features needs the select option."
        )
    for option in sorted(options.keys() - set(known)):
        raise SiftvoteError(
            f"The recipe {name} takes no {option}. It takes {', '.join(dict.fromkeys(known))}."
        )

    if name == "svm-ensemble" and (front or scale):
        if "preprocess" in options:
            raise SiftvoteError("Give either preprocess, or prepare and select, but not both.")
        options["preprocess"], front = [*front, Preparation(scale=scale or "unit")], []
    elif scale and has_own_scaling:
        options["scale"] = scale
    model = _imported(_BUILDERS[name])(random_state=random_state, n_jobs=n_jobs, **options)
    for step in reversed(front):
        model = Chain(step, model)
    return model
