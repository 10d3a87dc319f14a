"""The one fold loop: fit on each training part, ask about the rest, and gather the answers."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from siftvote.core.errors import BadOption, SiftvoteError
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Split
from siftvote.core.seeds import seeded_clone, stream
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.data.rows import Rows
from siftvote.estimators.base import TableEstimator
from siftvote.estimators.nesting import input_for, predict_both, predict_nested
from siftvote.estimators.parts import Part, model_sentences, parts_of, used_columns
from siftvote.validation.importance import ColumnGroups, fold_importance, importance_table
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
    predicted: np.ndarray
    probabilities: np.ndarray
    scores: np.ndarray
    seconds: float = 0.0
    n_features: int | None = None
    model_text: str = ""
    costs: np.ndarray | None = None
    probed: Any = None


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
    groups = ColumnGroups.of(samples, seed) if importance else None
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
        absent = np.delete(samples.classes, samples.target[train]) if samples.has_classes else np.empty(0)
        if named := [label for label in absent if repr(str(label)) in str(error)]:
            raise SiftvoteError(
                f"An option names the class {listing(named)}, which is too small to be learnt in every fold. "
                "Merge it with another, or leave the option out."
            ) from error
        raise
    except SiftvoteError as error:
        raise SiftvoteError(f"On the {len(train):,} training rows of one fold: {error}") from error
    result = ask(fitted, samples.rows.take(test), samples.classes, time.perf_counter() - start)
    if probe:
        result.probed = probe(fitted, samples, split, stream(seed, _PROBE, int(test[0])))
    return result


def ask(fitted: BaseEstimator, rows: Rows, classes: np.ndarray, seconds: float) -> FoldResult:
    """A fitted model's answers for these rows, and what it says of itself."""
    if len(classes):
        result = FoldResult(*_calls(fitted, rows, classes), seconds, costs=_costs(fitted, classes))
    else:
        no_classes = np.empty((len(rows), 0))
        result = FoldResult(predict_nested(fitted, rows), no_classes, no_classes, seconds)
    if isinstance(fitted, TableEstimator) and len(rows.shape) == 2:
        result.n_features = len(used_columns(fitted, fitted.schema_.names))
    result.model_text = model_sentences(fitted)
    return result


def _is_pairwise(model: BaseEstimator) -> bool:
    return len(model.classes_) > 2 and any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in model.get_params().items()
    )


def _calls(
    fitted: BaseEstimator, rows: Rows, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    position = pd.Index(classes)
    labels, probabilities = predict_both(fitted, rows, classes)
    predicted, scores = position.get_indexer(labels), probabilities
    if (predicted < 0).any():
        raise SiftvoteError(
            f"{type(fitted).__name__} predicts values that are not classes. Give a classifier."
        )
    if (
        not hasattr(fitted, "predict_proba")
        and hasattr(fitted, "decision_function")
        and not _is_pairwise(fitted)
    ):
        decisions = fitted.decision_function(input_for(fitted, rows))
        decisions = np.column_stack([-decisions, decisions]) if decisions.ndim == 1 else decisions
        scores = np.full(probabilities.shape, decisions.min())
        scores[:, position.get_indexer(fitted.classes_)] = decisions
    return predicted, probabilities, scores


def _costs(fitted: BaseEstimator, classes: np.ndarray) -> np.ndarray | None:
    given = (part.error_costs() for part in parts_of(fitted, Part))
    return next((costs for costs in given if costs is not None and len(costs) == len(classes)), None)


def collect(samples: Samples, splits: list[Split], results: list[FoldResult]) -> Predictions:
    """The folds' predictions, by repeat and then in the table's order."""
    rows = np.concatenate([test for _, test in splits])
    repeats = pd.Series(rows).groupby(rows).cumcount().to_numpy()
    order = np.lexsort((rows, repeats))
    return Predictions(
        rows=rows[order],
        repeats=repeats[order],
        folds=np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])[order],
        truth=samples.target[rows[order]],
        predicted=np.concatenate([result.predicted for result in results])[order],
        probabilities=np.concatenate([result.probabilities for result in results])[order],
        scores=np.concatenate([result.scores for result in results])[order],
        priors=np.array([samples.prior(train) for train, _ in splits]),
        weights=samples.rows.weights[rows[order]],
        costs=next((result.costs for result in results if result.costs is not None), None),
    )


def summarise(samples: Samples, splits: list[Split], results: list[FoldResult], seed: int) -> Evaluation:
    held_out = collect(samples, splits, results)
    method = describe_splits(samples, splits, int(held_out.repeats.max()) + 1)
    texts = Counter(result.model_text for result in results)
    evaluation = Evaluation(
        samples.classes,
        held_out,
        samples.rows.roles,
        method,
        np.array([result.seconds for result in results]),
        seed,
        texts.most_common(1)[0][0]
        + (" That describes one fold; each made its own choices." * (len(texts) > 1)),
        holds_out_batches=holds_out_batches(samples, splits),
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
    codes = samples.target
    absent = (np.setdiff1d(np.unique(codes[test]), np.unique(codes[train])) for train, test in splits)
    return sorted({code for some in absent for code in some}) if samples.has_classes else []
