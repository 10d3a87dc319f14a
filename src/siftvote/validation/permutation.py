"""Whether a held-out score could be chance."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.feature_selection import SelectorMixin

from siftvote.core.errors import SiftvoteError, check_choice, check_count
from siftvote.core.parallel import one_blas_thread, parallel_map
from siftvote.core.resampling import Resampler, Split
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.ensembles.svm import stand_in
from siftvote.ensembles.svm.ensemble import FEWEST_MEMBERS, SVMEnsemble
from siftvote.estimators.parts import model_sentences
from siftvote.validation.folds import run_folds, with_seeds
from siftvote.validation.measures import METRICS, metric_for
from siftvote.validation.out_of_bag import evaluate_vote
from siftvote.validation.predictions import Predictions
from siftvote.validation.samples import Samples
from siftvote.validation.splits import DEFAULT_FOLDS, Folds, describe_splits, draw_splits

ALPHA = 0.05
FEWEST_EXCEEDANCES = 10
DEFAULT_SHUFFLES = 99
STAND_IN_FOLDS = 5
UNASKED_FOLDS = 3
# Cells times classes. Up to here the stand-in's shuffles take seconds; beyond, less than a default fit.
_QUICK_CELLS = 5_000_000
_SHUFFLES, _STAND_IN = 10, 11
_TIE = 1e-12


@dataclass(eq=False)
class PermutationResult:
    """What `permutation_test` found.

    Attributes
    ----------
    score, p_value : float
        The score on the observed labels, and the chance of as good a one on shuffled labels.
    null_scores, run_seconds : ndarray
        One value for each shuffle.
    seconds : float
        The time of the whole test.
    metric, method, model_text : str
        The measure's name, how it was measured, and what was fitted.
    shuffled : str
        How labels moved, such as "rows", "whole subjects", "within subjects" or "within batches".
    n_permutations : int
        The shuffles that were asked for.
    is_stand_in : bool
        Whether the scores are those of the SVM ensemble's quick stand-in.

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_iris
    >>> sv.permutation_test(sv.NaiveBayes(), *load_iris(return_X_y=True), n_permutations=19, cv=3).p_value
    0.05
    """

    score: float
    p_value: float
    null_scores: np.ndarray
    run_seconds: np.ndarray
    seconds: float
    metric: str
    method: str
    model_text: str
    shuffled: str
    n_permutations: int
    is_stand_in: bool = False

    @property
    def stopped_early(self) -> bool:
        return len(self.null_scores) < self.n_permutations

    @property
    def five_numbers(self) -> dict[str, float]:
        """Tukey's summary of the null scores, with hinges as in R's `fivenum`."""
        ordered, half = np.sort(self.null_scores), (len(self.null_scores) + 1) // 2
        values = (
            ordered[0],
            np.median(ordered[:half]),
            np.median(ordered),
            np.median(ordered[-half:]),
            ordered[-1],
        )
        names = ("minimum", "lower_hinge", "median", "upper_hinge", "maximum")
        return dict(zip(names, map(float, values), strict=True))


#: From labelled samples to their held-out predictions, how those were made, and what was fitted.
Procedure = Callable[[Samples], tuple[Predictions, str, str]]


def _by_folds(
    model: BaseEstimator, cv: Folds, n_repeats: int, seed: int, samples: Samples
) -> tuple[Predictions, str, str]:
    found = run_folds(model, samples, draw_splits(samples, cv, n_repeats, seed), seed)
    return found.held_out, found.method, found.model_text


def _by_vote(model: SVMEnsemble, samples: Samples) -> tuple[Predictions, str, str]:
    ensemble = clone(model).fit_held_out(samples.rows, samples.y)
    found = evaluate_vote(ensemble, samples)
    return found.held_out, found.method, model_sentences(ensemble)


class _ByStandIn:
    """All that does not depend on the labels is worked out once, the folds included."""

    def __init__(self, model: SVMEnsemble, samples: Samples, cv: Folds, n_repeats: int, seed: int) -> None:
        rng, weights = stream(seed, _STAND_IN, 1), samples.rows.weights
        splits = _label_free_splits(samples, cv, n_repeats, seed)
        folds, size = [test for _, test in splits], len(splits) // n_repeats
        with one_blas_thread():
            views = model.views(samples.rows)
            self._repeats = [
                stand_in.StandIn(views, folds[first : first + size], _blocks(samples), weights, rng)
                for first in range(0, len(folds), size)
            ]
        self._method = f"{describe_splits(samples, splits, n_repeats)} of {stand_in.WORDS}"

    def __call__(self, samples: Samples) -> tuple[Predictions, str, str]:
        truth, weights = samples.target, samples.rows.weights
        scores = np.mean([one.scores(truth, len(samples.classes)) for one in self._repeats], axis=0)
        rows, predicted = np.arange(len(truth)), scores.argmax(axis=1)
        return (
            Predictions.single(rows, truth, predicted, scores, scores, samples.prior(), weights),
            self._method,
            "",
        )


def _label_free_splits(samples: Samples, cv: Folds, n_repeats: int, seed: int) -> list[Split]:
    """Splits that hold out each row once, and train on all others. They are by batch if that can be done."""
    # Folds that were stratified by the true labels would favour those labels over the shuffles.
    samples = samples.shuffled(stream(seed, _STAND_IN, 0))
    splits = draw_splits(samples, cv, n_repeats, seed)
    n_held_out = sum(len(test) for train, test in splits if len(train) + len(test) == len(samples))
    if n_held_out == n_repeats * len(samples):
        return splits
    return draw_splits(replace(samples, rows=samples.rows.with_roles(batch=None)), cv, n_repeats, seed)


def _blocks(samples: Samples) -> np.ndarray:
    """The sets of rows within which labels move. What differs between them says nothing to this test."""
    blocks = np.zeros(len(samples), np.intp)
    for role in (samples.batches, samples.subjects if samples.shuffling.startswith("within") else None):
        if role is not None:
            blocks = pd.factorize(blocks * len(samples) + pd.factorize(role)[0])[0]
    return blocks


def _score_shuffle(
    procedure: Procedure, samples: Samples, metric: str, seed: int, number: int
) -> tuple[float, float, str, str]:
    """Shuffle 0 is the observed labels. The score is one fixed function of the labels, splits included."""
    start = time.perf_counter()
    if number:
        samples = samples.shuffled(stream(seed, _SHUFFLES, number))
    held_out, method, model_text = procedure(samples)
    return metric_for(held_out, metric).of(held_out), time.perf_counter() - start, method, model_text


def has_stand_in(model: BaseEstimator) -> bool:
    """Whether `permutation_test` scores a quick stand-in. A number of members asks for the full test."""
    return isinstance(model, SVMEnsemble) and model.n_members == "auto" and model.prepares_without_labels


def _fair_metric(samples: Samples) -> str:
    """Where a shuffle changes the classes' shares, the largest class's share would pass for accuracy."""
    if not samples.has_classes:
        return "r2"
    resampler = Resampler(samples.target, samples.subjects)
    sizes = np.bincount(resampler.subject_of_row)
    shares_move = np.ptp(samples.rows.weights) > 0 or (resampler.swaps_subjects and np.ptp(sizes) > 0)
    return "balanced_accuracy" if shares_move else "accuracy"


def permutation_test(
    model: BaseEstimator,
    X: Data,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    n_permutations: int = DEFAULT_SHUFFLES,
    random_state: Seed = 0,
    *,
    metric: str | None = None,
    cv: "Folds | None" = None,
    n_repeats: int = 1,
    early_stop: bool = True,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = -1,
) -> PermutationResult:
    """Score the model on the labels and on shuffles of them, by the very same procedure.

    The p-value is (b + 1) / (m + 1), where b of m shuffles score at least as well. An `SVMEnsemble` is
    replaced by a quick stand-in of like power, unless it has a selector or was given `n_members`.

    Parameters
    ----------
    model : estimator
        A recipe, or any scikit-learn classifier or regressor.
    X : DataFrame or array
        The samples.
    y : array-like
        Their classes, or numbers for a regressor.
    groups : array-like, optional
        Whole subjects swap labels if each has one label; otherwise labels move within subjects.
    n_permutations : int, default=99
        The number of shuffles.
    random_state : int, default=0
        The seed of the shuffles and the folds.
    metric : str, optional
        By default accuracy; balanced accuracy if rows differ in weight or subjects in size; R² for numbers.
        The stand-in is scored by AUC.
    cv : int or splitter, optional
        By default 10 folds. The stand-in has 5, and a whole `SVMEnsemble` is scored by its held-out vote.
    n_repeats : int, default=1
        How often the folds are drawn for each shuffle.
    early_stop : bool, default=True
        Stop once so many shuffles have matched the score that p cannot reach 0.05. The p-value is then b
        over the shuffles run, which stays valid (Besag and Clifford 1991).
    sample_weight : array-like, optional
        Row weights, for both fitting and measuring.
    n_jobs : int, default=-1
        The number of threads; -1 is every core.

    Returns
    -------
    PermutationResult

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_wine
    >>> permutation_test(sv.NaiveBayes(), *load_wine(return_X_y=True), n_permutations=9, cv=3).p_value
    0.1
    """
    start = time.perf_counter()
    check_choice("metric", metric, (*METRICS, None))
    n_permutations = check_count("The number of permutations", n_permutations)
    seed = root_seed(random_state)
    samples = Samples.of([model], as_rows(X, y, groups, sample_weight), y)
    model, is_stand_in = with_seeds(model, seed), has_stand_in(model) and isinstance(cv, Integral | None)
    metric = metric or ("auc" if is_stand_in else _fair_metric(samples))
    procedure: Procedure
    if is_stand_in:
        procedure = _ByStandIn(model, samples, STAND_IN_FOLDS if cv is None else cv, n_repeats, seed)
    elif cv is None and n_repeats == 1 and isinstance(model, SVMEnsemble):
        procedure = partial(_by_vote, model)
    else:
        procedure = partial(_by_folds, model, DEFAULT_FOLDS if cv is None else cv, n_repeats, seed)
    enough = max(FEWEST_EXCEEDANCES, int(ALPHA * n_permutations) + 1) if early_stop else None
    shared = (procedure, samples, metric, seed)
    runs = parallel_map(_score_shuffle, range(n_permutations + 1), *shared, n_jobs=n_jobs, label="Shuffles")
    null_scores, run_seconds, n_matched = [], [], 0
    with closing(runs):
        score, _, method, model_text = next(runs)
        if np.isnan(score):
            raise SiftvoteError(f"The {metric} of these held-out rows is undefined. Choose another metric.")
        for null_score, seconds, *_ in runs:
            null_scores.append(null_score)
            run_seconds.append(seconds)
            n_matched += not METRICS[metric].sign * (score - null_score) > _TIE
            if n_matched == enough:
                break
    p_value = n_matched / len(null_scores) if n_matched == enough else (n_matched + 1) / (n_permutations + 1)
    return PermutationResult(
        score,
        p_value,
        np.array(null_scores),
        np.array(run_seconds),
        time.perf_counter() - start,
        metric,
        method,
        model_text,
        samples.shuffling,
        n_permutations,
        is_stand_in,
    )


def default_test(
    model: BaseEstimator, rows: Rows, y: ArrayLike, seed: int, most_cells: int = 0
) -> PermutationResult | None:
    """The test that `fit` runs unasked, or None where it would be slow. The table's size decides.

    An SVM ensemble is tested by its stand-in. Any other model is refitted, if the table's cells times its
    classes are at most `most_cells`.
    """
    work = np.prod(rows.shape) * (len(pd.unique(np.ravel(y))) if is_classifier(model) else 2)
    if isinstance(model, SVMEnsemble) and model.prepares_without_labels:
        if work > _QUICK_CELLS and model.n_members != "auto" and int(model.n_members) < FEWEST_MEMBERS:
            return None
        return permutation_test(clone(model).set_params(n_members="auto"), rows, y, random_state=seed)
    if work > most_cells or any(isinstance(part, SelectorMixin) for part in model.get_params().values()):
        return None
    metric = "auc" if is_classifier(model) else None
    try:
        return permutation_test(model, rows, y, random_state=seed, metric=metric, cv=UNASKED_FOLDS)
    except SiftvoteError:  # A shuffle left a fold too few of a class. The fit must not be lost to that.
        return None
