"""Several models on the same folds, with tests and a winner's score that allow for the choosing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Resampler, Split
from siftvote.core.seeds import root_seed, stream
from siftvote.data.table import row_ids
from siftvote.recipes.catalog import BASELINES, recipe
from siftvote.validation.evaluation import FoldResult, draw_splits, run_fold, summarise, with_seeds
from siftvote.validation.metrics import METRICS, Predictions, score
from siftvote.validation.results import Evaluation
from siftvote.validation.study import Study, is_table

N_DRAWS = 300
MAX_CORRECTION_ROWS = 20_000
_CORRECTION = 20


@dataclass(eq=False, repr=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    table : one row per model, best first: `score` with its interval `low` to `high`, other measures,
        `features` kept, `seconds` per fit, the adjusted `p_value` against the winner, and any `error`.
    pairs : every paired test, with Holm's adjustment over all of them.
    corrected_score : the score to quote for the winner, with the luck of being picked taken out.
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
            f"{self.winner} has the best held-out {self.metric.replace('_', ' ')}, {best['score']:.3f}. "
            f"Allowing for its having been picked, quote {self.corrected_score:.3f}."
        )
        return words + (f" It is not significantly better than {', '.join(close)}." if close else "")


def corrected_t_test(differences: np.ndarray, test_to_train: float) -> float:
    """Nadeau and Bengio's two-sided p-value for per-fold differences, whose training sets overlap."""
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2 or not differences.any():
        return 1.0
    error = np.sqrt((1 / len(differences) + test_to_train) * differences.var(ddof=1))
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / max(error, 1e-300)))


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
    pairs += [(name, name) for name in BASELINES if with_baselines and name not in dict(pairs)]
    named: dict[str, Any] = {}
    for position, (name, model) in enumerate(pairs, 1):
        unfitted = recipe(model) if isinstance(model, str) else model
        named[f"{name} ({position})" if name in named else name] = with_seeds(unfitted, seed)
    if not named:
        raise SiftvoteError("There is nothing to compare. Name at least one recipe.")
    return named


def _try_fold(models: dict[str, Any], study: Study, seed: int, task: tuple[str, Split]) -> FoldResult | str:
    name, split = task
    try:
        return run_fold(models[name], study, seed, False, split)
    except Exception as error:  # Any estimator's failure is a finding, and the others go on.
        return " ".join(str(error).split()) or type(error).__name__


def _paired_tests(held_out: dict[str, Predictions], metric: str, splits: list[Split]) -> pd.DataFrame:
    by_fold = {
        name: np.array([score(one.take(one.folds == fold), metric) for fold in range(len(splits))])
        for name, one in held_out.items()
    }
    test_to_train = sum(len(test) for _, test in splits) / sum(len(train) for train, _ in splits)
    overall = {name: score(one, metric) for name, one in held_out.items()}
    pairs = pd.DataFrame(
        [
            (a, b, overall[a] - overall[b], corrected_t_test(by_fold[a] - by_fold[b], test_to_train))
            for a, b in combinations(by_fold, 2)
        ],
        columns=["first", "second", "difference", "unadjusted_p_value"],
    )
    return pairs.assign(p_value=holm(pairs["unadjusted_p_value"].to_numpy(dtype=float)))


def _bias_corrected(
    held_out: list[Predictions], study: Study, metric: str, rng: np.random.Generator
) -> float:
    """Tsamardinos's bootstrap: pick the winner on the drawn subjects, and score it on the rest.

    What the winner loses between the two is taken off its score, so the result never exceeds that.
    """
    used = Resampler(study.codes).thinned(MAX_CORRECTION_ROWS, rng)
    resampler = Resampler(study.codes[used], None if study.subjects is None else study.subjects[used])
    best = max(score(one, metric) for one in held_out)
    held_out = [one.take(np.isin(one.rows, used)) for one in held_out]
    winner = int(np.argmax([score(one, metric) for one in held_out]))
    losses = []
    for counts in resampler.bootstraps(N_DRAWS if len(held_out) > 1 else 1, rng):
        drawn = counts[np.searchsorted(used, held_out[0].rows)]
        pick = int(np.argmax([score(replace(one, weights=one.weights * drawn), metric) for one in held_out]))
        if pick == winner or drawn.all():
            losses.append(0.0)
        else:
            losses.append(
                score(held_out[winner].take(drawn == 0), metric)
                - score(held_out[pick].take(drawn == 0), metric)
            )
    return best - max(0.0, float(np.nan_to_num(losses).mean()))


def compare(
    models: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    cv: Any = 10,
    random_state: Any = 0,
    *,
    metric: str = "balanced_accuracy",
    n_repeats: int = 1,
    baselines: bool = True,
    sample_weight: Any = None,
    ids: Any = None,
    n_jobs: int | None = -1,
) -> Comparison:
    """Cross-validate recipes' names or scikit-learn estimators, in a list or a dict, on the same folds.

    For a table, the baselines "logistic", "pls-da" and "forest" are added unless `baselines` is False.
    A model that fails is reported in the result's `table`, and the rest go on.
    """
    check_choice("metric", metric, METRICS)
    seed = root_seed(random_state)
    named = _named(models, baselines and is_table(X), seed)
    study = Study.of(list(named.values()), X, y, groups, sample_weight)
    splits = draw_splits(study, cv, n_repeats, seed)
    tasks = [(name, split) for name in named for split in splits]
    results = list(parallel_map(_try_fold, tasks, named, study, seed, n_jobs=n_jobs, label="Folds"))

    evaluations, errors = {}, {}
    for position, name in enumerate(named):
        own: list[Any] = results[position * len(splits) : (position + 1) * len(splits)]
        if failures := [result for result in own if isinstance(result, str)]:
            errors[name] = failures[0]
        else:
            evaluations[name] = summarise(study, splits, own, row_ids(X, ids), seed)
    if not evaluations:
        raise SiftvoteError("Every model failed. {}: {}".format(*next(iter(errors.items()))))
    evaluations = dict(sorted(evaluations.items(), key=lambda pair: -pair[1].measures[metric]))
    winner, held_out = next(iter(evaluations)), {name: one.held_out for name, one in evaluations.items()}
    pairs = _paired_tests(held_out, metric, splits)
    against_winner = pairs[pairs["first"] == winner].set_index("second")["p_value"]
    rows = [
        {
            "model": name,
            "score": one.measures[metric],
            "low": one.intervals[metric][0],
            "high": one.intervals[metric][1],
            **{other: one.measures[other] for other in ("accuracy", "balanced_accuracy", "auc")},
            "features": one.n_features_kept or np.prod(study.X.shape[1:]),
            "seconds": one.build_seconds,
            "p_value": against_winner.get(name, np.nan),
            "error": "",
        }
        for name, one in evaluations.items()
    ]
    table = pd.DataFrame(rows + [{"model": name, "error": error} for name, error in errors.items()])
    corrected = _bias_corrected(list(held_out.values()), study, metric, stream(seed, _CORRECTION))
    return Comparison(metric, table, pairs, winner, corrected, evaluations)
