"""Recipes by name, with preparation and selection in front."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator, is_classifier

from siftvote.core.errors import SiftvoteError, check_choice, unknown
from siftvote.core.seeds import Seed
from siftvote.estimators.chain import chained
from siftvote.preprocessing.preparation import Preparation
from siftvote.recipes.registry import builder_of, imported


def selector(
    select: Any, max_features: int | None = None, random_state: Seed = None, n_jobs: int | None = None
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
    outcome: str | None = None,
    select: str | BaseEstimator | None = None,
    prepare: dict[str, Any] | None = None,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    **options: Any,
) -> BaseEstimator:
    """An unfitted estimator that takes a raw DataFrame, and `groups` in `fit`.

    Whatever is put in front is refitted in every fold, and inside every member of "svm-ensemble".

    Parameters
    ----------
    name : str
        The recipe, such as "svm-ensemble" or "chaid".
    outcome : {"classes", "numeric", "survival"}, optional
        What it is to predict. By default it is the first of these that the recipe takes.
    select : str or selector, optional
        A selector to put in front: "cfs", "consistency", "both", "wrapper", "filtered", "stumps", "anova"
        or an object. The option `max_features` then limits it.
    prepare : dict, optional
        Options of `Preparation`, which comes before the selector.
    random_state : int, optional
        The seed.
    n_jobs : int, default=-1
        The number of threads; -1 is every core.
    **options
        The recipe's own.

    Returns
    -------
    estimator

    Examples
    --------
    >>> recipe("svm-ensemble", n_members=30).n_members
    30
    """
    if options.pop("numeric_target", False):
        outcome = "numeric"
    steps, learner = recipe_parts(
        name, outcome, select=select, prepare=prepare, random_state=random_state, n_jobs=n_jobs, **options
    )
    if steps and not is_classifier(learner):
        return imported("workflow.workflow:Workflow")(learner, steps)
    return chained(steps, learner)


def recipe_parts(
    name: str,
    outcome: str | None,
    *,
    select: str | BaseEstimator | None = None,
    prepare: dict[str, Any] | None = None,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    **options: Any,
) -> tuple[list[BaseEstimator], BaseEstimator]:
    """The steps and the learner of `recipe`."""
    if not isinstance(prepare, Mapping | None):
        raise SiftvoteError(f"prepare holds options by name, as in {{'log': True}}, not {prepare!r}.")
    entry, prepare = builder_of(name, outcome), dict(prepare or {})
    for option in sorted(entry.switches & options.keys()):  # Any word would count as true, even "no".
        check_choice(f"setting of {option}", options[option], (True, False))
    known = entry.options
    for option in prepare.keys() - Preparation().get_params().keys():
        raise unknown("preparation option", option, Preparation().get_params())
    if "window" in prepare and not prepare.get("derivative"):
        raise SiftvoteError("`window` is the width of a derivative. Add `derivative=1`, or leave it out.")
    if prepare and entry.preparation == "none":
        raise SiftvoteError(
            f"The rules of {name} are about the raw values, so it takes no preparation. Leave that out."
        )
    if select is not None and outcome not in (None, "classes"):
        if outcome != "numeric":
            raise SiftvoteError("The selectors do not suit this target. Use `recipe='panel'` instead.")
        if select != "anova":
            raise SiftvoteError("That selector compares classes. A numeric target takes `select='anova'`.")
        select = imported("selection.univariate:TopCorrelated")(options.get("max_features") or 50)
        if entry.preparation == "inside":  # These members' held-out answers would not allow for it.
            entry = replace(entry, preparation="front")
    if entry.preparation == "own":
        options, prepare, select = options | {"prepare": prepare or None, "select": select}, {}, None
    # A step of the user's removes only the recipe's choice that it settles.
    has_no_log = prepare.get("log") is False
    if (is_log_settled := has_no_log or "log" in Preparation(**prepare).settles) and "log" in known:
        options.setdefault("log", False)
    scales_itself = entry.preparation == "inside" or "scale" in known
    scale = prepare.pop("scale", None) if scales_itself else None
    front = [Preparation(**{"scale": "none", **prepare, "one_hot": False})] if prepare else []
    if select is not None:
        front.append(selector(select, options.pop("max_features", None), random_state, n_jobs))
    elif "max_features" in options and "max_features" not in known:
        raise SiftvoteError(f"The recipe {name} selects no features, so max_features needs `select`.")
    for option in sorted(options.keys() - set(known)):
        raise SiftvoteError(f"The recipe {name} takes no {option}. It takes {', '.join(known)}.")

    if entry.preparation == "inside" and (front or scale):
        if "preprocess" in options:
            raise SiftvoteError("Give either preprocess, or prepare and select, but not both.")
        last = Preparation(log=False if is_log_settled else "auto", scale=scale or "unit")
        options["preprocess"], front = [*front, last if scale or has_no_log else "auto"], []
    elif scale:
        options["scale"] = scale
    common = {"random_state": random_state, "n_jobs": n_jobs}
    return front, imported(entry.path)(**{key: common[key] for key in common if key in known}, **options)
