"""Whether a held-out score could be chance."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.parallel import one_blas_thread, parallel_map
from siftvote.core.resampling import Split
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.data.rows import Data, as_rows
from siftvote.estimators.answers import Answers, StandIn
from siftvote.estimators.parts import as_part
from siftvote.validation.folds import run_folds, with_seeds
from siftvote.validation.measures import Measure
from siftvote.validation.outcome import metric_named
from siftvote.validation.own import own_evaluation
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import DEFAULT_FOLDS, Folds, describe_splits, draw_splits

ALPHA = 0.05
FEWEST_EXCEEDANCES = 10
DEFAULT_SHUFFLES = 99
STAND_IN_FOLDS = 5
UNASKED_FOLDS = 3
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
    def measure(self) -> Measure:
        return metric_named(self.metric)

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


#: From samples to their evaluation. Only its predictions, its method and its words on the model are used.
Procedure = Callable[[Samples], Evaluation]


def _by_folds(model: BaseEstimator, cv: Folds, n_repeats: int, seed: int, samples: Samples) -> Evaluation:
    return run_folds(model, samples, draw_splits(samples, cv, n_repeats, seed), seed)


def _by_itself(model: BaseEstimator, samples: Samples) -> Evaluation:
    return own_evaluation(clone(model).fit_held_out(samples.rows, samples.y), samples)


class _ByStandIn:
    """All that does not depend on the targets is worked out once, the folds included."""

    def __init__(self, stand_in: StandIn, samples: Samples, cv: Folds, n_repeats: int, seed: int) -> None:
        rng, splits = stream(seed, _STAND_IN, 1), _label_free_splits(samples, cv, n_repeats, seed)
        folds, size = [test for _, test in splits], len(splits) // n_repeats
        with one_blas_thread():
            starts = range(0, len(folds), size)
            self._repeats = [stand_in.build(folds[at : at + size], samples.alike, rng) for at in starts]
        self._method = f"{describe_splits(samples, splits, n_repeats)} of {stand_in.words}"

    def __call__(self, samples: Samples) -> Evaluation:
        outcome, rows = samples.outcome, np.tile(np.arange(len(samples)), len(self._repeats))
        answers = Answers.joined([answer(samples.target, len(samples.classes)) for answer in self._repeats])
        held_out = outcome.predictions_type.of(samples, rows, answers)
        return outcome.evaluation_type(outcome, held_out, samples.rows.roles, self._method, np.zeros(1), 0)


def _label_free_splits(samples: Samples, cv: Folds, n_repeats: int, seed: int) -> list[Split]:
    """Splits that hold out each row once, and train on all others. They are by batch if that can be done."""
    # Folds that were stratified by the true labels would favour those labels over the shuffles.
    samples = samples.shuffled(stream(seed, _STAND_IN, 0))
    splits = draw_splits(samples, cv, n_repeats, seed)
    n_held_out = sum(len(test) for train, test in splits if len(train) + len(test) == len(samples))
    if n_held_out == n_repeats * len(samples):
        return splits
    rows = samples.rows.with_roles(batch=None, stretch=None)
    return draw_splits(replace(samples, rows=rows), cv, n_repeats, seed)


def _score_shuffle(
    procedure: Procedure, samples: Samples, metric: str, seed: int, number: int
) -> tuple[float, float, str, str]:
    """Shuffle 0 is the observed labels. The score is one fixed function of the labels, splits included."""
    start = time.perf_counter()
    if number:
        samples = samples.shuffled(stream(seed, _SHUFFLES, number))
    found = procedure(samples)
    score = found.metric(metric).of(found.held_out)
    return score, time.perf_counter() - start, found.method, found.model_text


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
        Whole subjects swap labels if each has one label; otherwise a subject's classes swap theirs.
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
    seed = root_seed(random_state)
    samples = Samples.of([model], as_rows(X, y, groups, sample_weight), y)
    options: dict[str, Any] = {"cv": cv, "n_repeats": n_repeats, "early_stop": early_stop, "n_jobs": n_jobs}
    return shuffle_test(with_seeds(model, seed), samples, n_permutations, seed, metric=metric, **options)


def shuffle_test(
    model: BaseEstimator,
    samples: Samples,
    n_permutations: int,
    seed: int,
    *,
    metric: str | None = None,
    cv: "Folds | None" = None,
    n_repeats: int = 1,
    early_stop: bool = True,
    n_jobs: int | None = -1,
    unasked: bool = False,
) -> PermutationResult:
    """`permutation_test`, on checked samples."""
    start, n_permutations = time.perf_counter(), check_count("The number of permutations", n_permutations)
    # A stand-in prepares all rows together, and so can see how many replicates each has.
    even = samples.evenly_replicated()
    stand_in = (
        as_part(model).stand_in(even.rows, unasked=unasked) if isinstance(cv, Integral | None) else None
    )
    is_stand_in = stand_in is not None
    metric = metric or (samples.outcome.ranking_metric if stand_in else samples.outcome.fair_metric(samples))
    sign = metric_named(metric).sign
    procedure: Procedure
    if stand_in:
        samples = even
        procedure = _ByStandIn(stand_in, samples, STAND_IN_FOLDS if cv is None else cv, n_repeats, seed)
    elif cv is None and n_repeats == 1 and as_part(model).has_held_out and not samples.blocks.any():
        procedure = partial(_by_itself, model)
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
            n_matched += not sign * (score - null_score) > _TIE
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
    model: BaseEstimator, samples: Samples, seed: int, most_cells: int = 0
) -> PermutationResult | None:
    """The test that `fit` runs unasked, or None where it would be slow. The table's size decides.

    A model that has no stand-in is refitted, if the table's cells times its classes are at most `most_cells`.
    """
    if as_part(model).stand_in(samples.rows, unasked=True):
        return shuffle_test(model, samples, DEFAULT_SHUFFLES, seed, unasked=True)
    if np.prod(samples.rows.shape) * max(len(samples.classes), 2) > most_cells:
        return None
    try:
        metric = samples.outcome.ranking_metric
        return shuffle_test(model, samples, DEFAULT_SHUFFLES, seed, metric=metric, cv=UNASKED_FOLDS)
    except SiftvoteError:  # A shuffle left a fold too few of a class. The fit must not be lost to that.
        return None
