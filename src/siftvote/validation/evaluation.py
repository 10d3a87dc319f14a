"""How accurate a model is on subjects that it has not seen."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.labels import check_weights, encode_labels
from siftvote.core.parallel import parallel_map
from siftvote.core.plain import storable
from siftvote.core.resampling import Resampler, Split, group_codes
from siftvote.core.seeds import root_seed, seeded_clone, stream
from siftvote.core.text import listing
from siftvote.data.table import row_ids, take_rows
from siftvote.estimators.nesting import input_for, predict_both
from siftvote.estimators.parts import used_columns
from siftvote.io.cells import loose
from siftvote.validation.importance import fold_importance, importance_table
from siftvote.validation.metrics import Predictions
from siftvote.validation.results import Evaluation
from siftvote.validation.study import Study, is_table

_SPLITS, _MODEL, _IMPORTANCE = range(3)


@storable
@dataclass(eq=False)
class FoldResult:
    predicted: np.ndarray
    probabilities: np.ndarray
    scores: np.ndarray
    seconds: float
    n_features: int | None
    importance: tuple[np.ndarray, np.ndarray] | None = None


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    cv: Any = 10,
    random_state: Any = 0,
    *,
    n_repeats: int = 1,
    test: tuple[Any, ...] | None = None,
    sample_weight: Any = None,
    ids: Any = None,
    importance: bool = False,
    n_jobs: int | None = -1,
) -> Evaluation:
    """Refit any scikit-learn classifier or recipe in each fold, and measure its held-out predictions.

    Parameters
    ----------
    groups : each row's subject. No subject is on both sides of a split, outer or inner.
    cv, n_repeats : stratified folds and their repeats. `cv` may also be a scikit-learn splitter.
    test : a separate test set in place of folds: (X, y), and then its groups and weights if it has any.
    sample_weight : row weights, for both fitting and measuring.
    ids : names of the rows that are predicted; by default a DataFrame's index.
    importance : also measure held-out feature importance.

    >>> import siftvote as sv
    >>> from sklearn.datasets import load_iris
    >>> evaluate(sv.SVM(), *load_iris(return_X_y=True)).accuracy > 0.9
    True
    """
    seed = root_seed(random_state)
    study = Study.of([model], X, y, groups, sample_weight)
    model = with_seeds(model, seed)
    if test is not None:
        if importance or n_repeats != 1:
            raise SiftvoteError("A separate test set has no folds. Leave out importance and n_repeats.")
        return _evaluate_on(model, study, groups, test, ids, seed)
    splits = draw_splits(study, cv, n_repeats, seed)
    results = run_folds(model, study, splits, seed, importance and is_table(study.X), n_jobs)
    return summarise(study, splits, list(results), row_ids(X, ids), seed)


def with_seeds(model: Any, seed: int) -> Any:
    return seeded_clone(model, stream(seed, _MODEL), keep_given=True)


def draw_splits(study: Study, cv: Any, n_repeats: int, seed: int) -> list[Split]:
    if isinstance(cv, Integral):
        resampler, n_folds = Resampler(study.codes, study.subjects), check_count("The number of folds", cv, 2)
        repeats = range(check_count("The number of repeats", n_repeats))
        return [split for r in repeats for split in resampler.splits(n_folds, stream(seed, _SPLITS, r))]
    if not hasattr(cv, "split") or isinstance(cv, str):
        raise SiftvoteError(f"cv must be a number of folds or a scikit-learn splitter, not {cv!r}.")
    if n_repeats != 1:
        raise SiftvoteError("n_repeats goes with a number of folds. Give that, or a splitter that repeats.")
    splits = list(cv.split(np.zeros((len(study.codes), 1)), study.codes, study.subjects))
    if study.subjects is not None and any(
        np.isin(study.subjects[a], study.subjects[b]).any() for a, b in splits
    ):
        raise SiftvoteError(f"{type(cv).__name__} puts a subject on both sides. Give cv a number of folds.")
    return splits


def run_folds(
    model: Any, study: Study, splits: list[Split], seed: int, importance: bool, n_jobs: int | None
) -> Iterator[FoldResult]:
    return parallel_map(run_fold, splits, model, study, seed, importance, n_jobs=n_jobs, label="Folds")


def run_fold(model: Any, study: Study, seed: int, importance: bool, split: Split) -> FoldResult:
    train, test = split
    start = time.perf_counter()
    try:
        fitted = study.fit(model, train)
    except SiftvoteError as error:
        raise SiftvoteError(f"On the {len(train):,} training rows of one fold: {error}") from error
    result = _ask(fitted, take_rows(study.X, test), study.classes, time.perf_counter() - start)
    if importance:
        result.importance = fold_importance(
            fitted, study, train, test, stream(seed, _IMPORTANCE, int(test[0]))
        )
    return result


def _is_pairwise(model: Any) -> bool:
    return len(model.classes_) > 2 and any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in model.get_params().items()
    )


def _ask(fitted: Any, X: Any, classes: np.ndarray, seconds: float) -> FoldResult:
    position = pd.Index(classes)
    labels, probabilities = predict_both(fitted, X, classes)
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
        decisions = fitted.decision_function(input_for(fitted, X))
        decisions = np.column_stack([-decisions, decisions]) if decisions.ndim == 1 else decisions
        scores = np.full(probabilities.shape, decisions.min())
        scores[:, position.get_indexer(fitted.classes_)] = decisions
    n_features = len(used_columns(fitted, fitted.schema_)) if hasattr(fitted, "schema_") else None
    return FoldResult(predicted, probabilities, scores, seconds, n_features)


def collect(study: Study, splits: list[Split], results: list[FoldResult]) -> Predictions:
    """The folds' predictions, by repeat and then in the table's order."""
    rows = np.concatenate([test for _, test in splits])
    repeats = pd.Series(rows).groupby(rows).cumcount().to_numpy()
    order = np.lexsort((rows, repeats))
    return Predictions(
        rows=rows[order],
        repeats=repeats[order],
        folds=np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])[order],
        truth=study.codes[rows[order]],
        predicted=np.concatenate([result.predicted for result in results])[order],
        probabilities=np.concatenate([result.probabilities for result in results])[order],
        scores=np.concatenate([result.scores for result in results])[order],
        priors=np.array([study.priors(train) for train, _ in splits]),
        weights=study.row_weights[rows[order]],
    )


def summarise(
    study: Study, splits: list[Split], results: list[FoldResult], ids: np.ndarray, seed: int
) -> Evaluation:
    held_out = collect(study, splits, results)
    n_repeats = int(held_out.repeats.max()) + 1
    if len(held_out.rows) == n_repeats * len(study.codes):
        method = f"{len(splits) // n_repeats}-fold cross-validation" + by_subject(study.subjects)
        method += f", repeated {n_repeats} times" if n_repeats > 1 else ""
    else:
        method = f"{len(splits)} hold-out splits" + by_subject(study.subjects)
    evaluation = Evaluation(
        study.classes, held_out, ids, study.subjects, method, np.array([r.seconds for r in results]), seed
    )
    if kept := [result.n_features for result in results if result.n_features is not None]:
        evaluation.n_features_kept = float(np.mean(kept))
    if importances := [result.importance for result in results if result.importance]:
        evaluation.importance = importance_table(importances)
    lonely = {
        code
        for train, test in splits
        for code in np.setdiff1d(np.unique(study.codes[test]), np.unique(study.codes[train]))
    }
    if lonely:
        evaluation.notes.append(
            f"Some folds had no training row of {listing(study.classes[sorted(lonely)])}, so those rows "
            "count as errors. A class needs at least two samples or subjects."
        )
    return evaluation


def by_subject(subjects: np.ndarray | None) -> str:
    return "" if subjects is None else " by subject"


def _shared_subjects(training: Any, test: Any) -> list[str]:
    """Two files may spell one subject a little differently."""
    known = {loose(str(subject)) for subject in set(training)}
    return sorted(str(subject) for subject in set(test) if loose(str(subject)) in known)


def _evaluate_on(
    model: Any, study: Study, groups: Any, test: tuple[Any, ...], ids: Any, seed: int
) -> Evaluation:
    X, y, test_groups, weights = (*test, None, None)[:4]
    ids = row_ids(X, ids)
    if groups is not None and test_groups is not None and (shared := _shared_subjects(groups, test_groups)):
        raise SiftvoteError(
            f"The test set shares subjects with the training set: {listing(shared)}. "
            "Remove them from one of the two."
        )
    given, codes = encode_labels(y, len(ids))
    known = pd.Index(study.classes).get_indexer(given)
    known = np.where(known < 0, pd.Index(study.classes.astype(str)).get_indexer(given.astype(str)), known)
    if (known < 0).any():
        raise SiftvoteError(
            f"The test set has classes that training lacks: {listing(given[known < 0])}. Leave them out."
        )
    everything, start = np.arange(len(study.codes)), time.perf_counter()
    fitted = study.fit(model, everything)
    result = _ask(fitted, X, study.classes, time.perf_counter() - start)
    held_out = Predictions.single(
        np.arange(len(ids)),
        known[codes],
        result.predicted,
        result.probabilities,
        result.scores,
        study.priors(everything),
        check_weights(weights, len(ids)),
    )
    subjects, seconds = group_codes(test_groups, len(ids)), np.array([result.seconds])
    return Evaluation(
        study.classes, held_out, ids, subjects, "a separate test set", seconds, seed, True, result.n_features
    )
