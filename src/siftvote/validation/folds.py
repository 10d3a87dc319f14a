"""The one fold loop: fit on each training part, ask about the rest, and gather the answers."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.errors import BadOption, SiftvoteError
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Split
from siftvote.core.seeds import seeded_clone, stream
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.data.rows import Rows
from siftvote.estimators.answers import Answers
from siftvote.estimators.base import TableEstimator
from siftvote.estimators.parts import first_said, model_sentences, used_columns
from siftvote.validation.importance import ColumnGroups, fold_importance, importance_table
from siftvote.validation.outcome import Outcome
from siftvote.validation.predictions import Predictions
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import describe_splits, holds_out_batches

_MODEL, _PROBE = 1, 2
#: Asks a fold's fitted model for more than its predictions. What it returns must be plain or storable.
Probe = Callable[[BaseEstimator, Samples, Split, np.random.Generator], Any]


@storable
@dataclass(eq=False)
class FoldResult:
    answers: Answers
    seconds: float = 0.0
    n_features: int | None = None
    model_text: str = ""
    costs: np.ndarray | None = None
    probed: Any = None
    stages: dict[str, Answers] = field(default_factory=dict)


def with_seeds(model: BaseEstimator, seed: int) -> BaseEstimator:
    return seeded_clone(model, stream(seed, _MODEL), keep_given=True)


def run_folds(
    model: BaseEstimator,
    samples: Samples,
    splits: list[Split],
    seed: int,
    importance: bool = False,
    n_jobs: int | None = None,
) -> Evaluation:
    groups = ColumnGroups.of(samples, seed) if importance and len(samples.rows.shape) == 2 else None
    results = fold_results(model, samples, splits, seed, groups and partial(fold_importance, groups), n_jobs)
    evaluation = summarise(samples, splits, results, seed)
    if groups:
        evaluation.importance = importance_table(groups, [result.probed for result in results])
    return evaluation


def fold_results(
    model: BaseEstimator,
    samples: Samples,
    splits: list[Split],
    seed: int,
    probe: Probe | None,
    n_jobs: int | None,
    label: str = "Folds",
) -> list[FoldResult]:
    return list(parallel_map(run_fold, splits, model, samples, seed, probe, n_jobs=n_jobs, label=label))


def run_fold(
    model: BaseEstimator, samples: Samples, seed: int, probe: Probe | None, split: Split
) -> FoldResult:
    train, test = split
    start = time.perf_counter()
    try:
        fitted = samples.take(train).fit(model)
    except BadOption as error:
        absent = samples.classes[_never_learnt(samples, [(train, np.arange(len(samples)))])]
        if named := [label for label in absent if repr(str(label)) in str(error)]:
            raise SiftvoteError(
                f"An option names the class {listing(named)}, which is too small to be learnt in every fold. "
                "Merge it with another, or leave the option out."
            ) from error
        raise
    except SiftvoteError as error:
        raise SiftvoteError(f"On the {len(train):,} training rows of one fold: {error}") from error
    result = ask(fitted, samples.rows.take(test), samples.outcome, time.perf_counter() - start)
    if probe:
        result.probed = probe(fitted, samples, split, stream(seed, _PROBE, int(test[0])))
    return result


def ask(fitted: BaseEstimator, rows: Rows, outcome: Outcome, seconds: float) -> FoldResult:
    """A fitted model's answers for these rows, and what it says of itself."""
    stages = outcome.ask_stages(fitted, rows)
    result = FoldResult(stages.pop("final"), seconds, stages=stages)
    costs = first_said(fitted, lambda part: part.error_costs())
    result.costs = costs if costs is not None and len(costs) == len(outcome.classes) else None
    if isinstance(fitted, TableEstimator) and len(rows.shape) == 2:
        result.n_features = len(used_columns(fitted, fitted.schema_.names))
    result.model_text = model_sentences(fitted)
    return result


def collect(samples: Samples, splits: list[Split], results: list[FoldResult]) -> Predictions:
    """The folds' predictions, by repeat and then in the table's order."""
    rows, answers = np.concatenate([test for _, test in splits]), [result.answers for result in results]
    found = replace(
        samples.outcome.predictions_type.of(samples, rows, Answers.joined(answers)),
        folds=np.repeat(np.arange(len(splits)), [len(test) for _, test in splits]),
        priors=np.array([samples.prior(train) for train, _ in splits]),
        costs=next((result.costs for result in results if result.costs is not None), None),
    )
    return found.take(np.lexsort((rows, found.repeats)))


def summarise(samples: Samples, splits: list[Split], results: list[FoldResult], seed: int) -> Evaluation:
    held_out = collect(samples, splits, results)
    method = describe_splits(samples, splits, int(held_out.repeats.max()) + 1)
    texts = Counter(result.model_text for result in results)
    evaluation = samples.outcome.evaluation_type(
        samples.outcome,
        held_out,
        samples.rows.roles,
        method,
        np.array([result.seconds for result in results]),
        seed,
        texts.most_common(1)[0][0]
        + (" That describes one fold; each made its own choices." * (len(texts) > 1)),
        holds_out_batches=holds_out_batches(samples, splits),
    )
    for stage in results[0].stages:
        evaluation.stages[stage] = collect(
            samples, splits, [FoldResult(one.stages[stage]) for one in results]
        )
    if kept := [result.n_features for result in results if result.n_features is not None]:
        evaluation.n_features_kept = float(np.mean(kept))
    if lonely := _never_learnt(samples, splits):
        evaluation.notes.append(
            f"Some folds had no training row of {listing(samples.classes[lonely])}, so those rows "
            f"count as errors. A class needs at least two {evaluation.held_out_by}."
        )
    return evaluation


def _never_learnt(samples: Samples, splits: list[Split]) -> list[int]:
    codes = samples.strata
    absent = (np.setdiff1d(np.unique(codes[test]), np.unique(codes[train])) for train, test in splits)
    return sorted({code for some in absent for code in some}) if len(samples.classes) else []
