"""Several models on the same folds, with tests and a winner's score that allow for the choosing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Split
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.data.rows import Data, as_rows
from siftvote.recipes.catalog import recipe
from siftvote.recipes.registry import recipes_for
from siftvote.validation.folds import FoldResult, run_fold, summarise, with_seeds
from siftvote.validation.measures import Measure
from siftvote.validation.outcome import metric_named
from siftvote.validation.predictions import Predictions
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import DEFAULT_FOLDS, Folds, draw_splits

N_DRAWS = 300
MAX_CORRECTION_ROWS = 20_000
_CORRECTION = 20


@dataclass(eq=False, repr=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    metric, winner : str
        The measure that was judged by, and the model that did best.
    table : DataFrame
        One row per model, best first: `score` with its interval `low` to `high`, other measures, `features`
        kept, `seconds` per fit, the adjusted `p_value` against the winner, and any `error`.
    pairs : DataFrame
        Every paired test, with Holm's adjustment over all of them.
    corrected_score : float
        The score to quote for the winner, with the luck of being picked taken out.
    evaluations : dict of Evaluation
        Each model's held-out predictions.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> found = compare(["chaid", "pls-da"], *load_wine(return_X_y=True), cv=3, baselines=False)
    >>> found.pairs[["first", "second"]].values.tolist()
    [['pls-da', 'chaid']]
    """

    metric: str
    table: pd.DataFrame
    pairs: pd.DataFrame
    winner: str
    corrected_score: float
    evaluations: dict[str, Evaluation]

    def __repr__(self) -> str:
        return f"{self.table.to_string()}\n{self.verdict()}"

    def verdict(self) -> str:
        best, close = self.table.iloc[0], self.table["model"][self.table["p_value"] > 0.05].tolist()
        words = (
            f"{self.winner} has the best held-out {metric_named(self.metric).title}, {best['score']:.3f}. "
            f"Allowing for its having been picked, quote {self.corrected_score:.3f}."
        )
        return words + (f" It is not significantly better than {', '.join(close)}." if close else "")


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def _named(models: Any, with_baselines: bool, seed: int) -> dict[str, Any]:
    if isinstance(models, Mapping):
        pairs = [(str(name), model) for name, model in models.items()]
    else:
        given = [models] if isinstance(models, str) else models
        pairs = [(model if isinstance(model, str) else type(model).__name__, model) for model in given]
    pairs += [
        (name, name)
        for name in recipes_for("classes", "baseline")
        if with_baselines and name not in dict(pairs)
    ]
    named: dict[str, Any] = {}
    for position, (name, model) in enumerate(pairs, 1):
        unfitted = recipe(model) if isinstance(model, str) else model
        named[f"{name} ({position})" if name in named else name] = with_seeds(unfitted, seed)
    if not named:
        raise SiftvoteError("There is nothing to compare. Name at least one recipe.")
    return named


def _try_fold(
    models: dict[str, Any], samples: Samples, seed: int, task: tuple[str, Split]
) -> FoldResult | str:
    name, split = task
    try:
        return run_fold(models[name], samples, seed, None, split)
    except Exception as error:  # Any estimator's failure is a finding, and the others go on.
        return " ".join(str(error).split()) or type(error).__name__


def _paired_tests(evaluations: dict[str, Evaluation], measure: Measure) -> pd.DataFrame:
    test = next(iter(evaluations.values())).paired_test(measure)
    shares = {name: test.shares(one.held_out) for name, one in evaluations.items()}
    found = [(a, b, test.difference(shares[a], shares[b])) for a, b in combinations(shares, 2)]
    pairs = pd.DataFrame(
        [(a, b, gap.value, gap.low, gap.high, gap.p_value) for a, b, gap in found],
        columns=["first", "second", "difference", "low", "high", "unadjusted_p_value"],
    )
    return pairs.assign(p_value=holm(pairs["unadjusted_p_value"].to_numpy(dtype=float)))


def _bias_corrected(
    held_out: list[Predictions], samples: Samples, measure: Measure, rng: np.random.Generator
) -> float:
    """Tsamardinos's bootstrap: pick the winner on the drawn subjects, and score it on the rest.

    What the winner loses between the two is taken off its score, so the result never exceeds that.
    """

    def score(predictions: Predictions) -> float:
        return measure.sign * measure.of(predictions)

    used = samples.resampler().thinned(MAX_CORRECTION_ROWS, rng)
    resampler, best = samples.take(used).resampler(), max(map(score, held_out))
    held_out = [one.take(np.isin(one.rows, used)) for one in held_out]
    winner = int(np.argmax([score(one) for one in held_out]))
    losses = []
    for counts in resampler.bootstraps(N_DRAWS if len(held_out) > 1 else 1, rng):
        drawn = counts[np.searchsorted(used, held_out[0].rows)]
        pick = int(np.argmax([score(replace(one, weights=one.weights * drawn)) for one in held_out]))
        if pick == winner or drawn.all():
            losses.append(0.0)
        else:
            losses.append(score(held_out[winner].take(drawn == 0)) - score(held_out[pick].take(drawn == 0)))
    return measure.sign * (best - max(0.0, float(np.nan_to_num(losses).mean())))


def compare(
    models: str | Sequence[str | BaseEstimator] | Mapping[str, str | BaseEstimator],
    X: Data,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    cv: Folds = DEFAULT_FOLDS,
    random_state: Seed = 0,
    *,
    metric: str = "balanced_accuracy",
    n_repeats: int = 1,
    baselines: bool = True,
    sample_weight: ArrayLike | None = None,
    ids: ArrayLike | None = None,
    n_jobs: int | None = -1,
) -> Comparison:
    """Cross-validate several models on the same folds. One that fails is reported, and the rest go on.

    Parameters
    ----------
    models : list or dict
        Recipes' names or scikit-learn estimators.
    X : DataFrame or array
        The samples.
    y : array-like
        Their classes.
    groups : array-like, optional
        Each row's subject.
    cv : int or splitter, default=10
        The number of stratified folds, or a scikit-learn splitter.
    random_state : int, default=0
        The seed.
    metric : str, default="balanced_accuracy"
        What to judge by: also "accuracy", "auc", "kappa", "mcc", or "cost" if a model has costs.
    n_repeats : int, default=1
        How often the folds are drawn anew.
    baselines : bool, default=True
        Whether to add "logistic", "pls-da" and "forest" for a table.
    sample_weight : array-like, optional
        Row weights, for both fitting and measuring.
    ids : array-like, optional
        The rows' names; by default a DataFrame's index.
    n_jobs : int, default=-1
        The number of threads; -1 is every core.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> compare(["chaid", "pls-da"], *load_wine(return_X_y=True), cv=3, baselines=False).winner
    'pls-da'
    """
    metric_named(metric)
    seed = root_seed(random_state)
    given = as_rows(X, y, groups, sample_weight, ids)
    named = _named(models, baselines and len(given.shape) == 2, seed)
    samples = Samples.of(list(named.values()), given, y)
    return compare_on(named, samples, draw_splits(samples, cv, n_repeats, seed), metric, seed, n_jobs)


def compare_on(
    named: dict[str, Any],
    samples: Samples,
    splits: list[Split],
    metric: str,
    seed: int,
    n_jobs: int | None = -1,
) -> Comparison:
    """`compare`, on checked samples and given splits."""
    tasks = [(name, split) for name in named for split in splits]
    results = list(parallel_map(_try_fold, tasks, named, samples, seed, n_jobs=n_jobs, label="Folds"))

    evaluations, errors = {}, {}
    for position, name in enumerate(named):
        own: list[Any] = results[position * len(splits) : (position + 1) * len(splits)]
        if failures := [result for result in own if isinstance(result, str)]:
            errors[name] = failures[0]
        else:
            evaluations[name] = summarise(samples, splits, own, seed)
    if not evaluations:
        raise SiftvoteError("Every model failed. {}: {}".format(*next(iter(errors.items()))))
    given_costs = (one.held_out.costs for one in evaluations.values() if one.held_out.costs is not None)
    costs = next(given_costs, None)
    for one in evaluations.values():  # Costs belong to the task, whichever model was told of them.
        one.held_out.costs = costs
    measure = one.metric(metric)
    evaluations = dict(sorted(evaluations.items(), key=lambda pair: -measure.sign * pair[1].measures[metric]))
    winner, held_out = next(iter(evaluations)), {name: one.held_out for name, one in evaluations.items()}
    pairs = _paired_tests(evaluations, measure)
    against_winner = pairs[pairs["first"] == winner].set_index("second")["p_value"]
    rows = [
        {
            "model": name,
            "score": one.measures[metric],
            "low": one.intervals[metric][0],
            "high": one.intervals[metric][1],
            **{other: one.measures[other] for other in one.by_group},
            "features": one.n_features_kept or np.prod(samples.rows.shape[1:]),
            "seconds": one.build_seconds,
            "p_value": against_winner.get(name, np.nan),
            "error": "",
        }
        for name, one in evaluations.items()
    ]
    table = pd.DataFrame(rows + [{"model": name, "error": error} for name, error in errors.items()])
    corrected = _bias_corrected(list(held_out.values()), samples, measure, stream(seed, _CORRECTION))
    return Comparison(metric, table, pairs, winner, corrected, evaluations)
