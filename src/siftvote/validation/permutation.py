"""Whether a held-out score could be chance."""

import time
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from siftvote.core.errors import SiftvoteError, check_choice, check_count
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.ensembles.svm.ensemble import SVMEnsemble
from siftvote.estimators.parts import model_sentences
from siftvote.validation.folds import run_folds, with_seeds
from siftvote.validation.measures import METRICS, metric_for
from siftvote.validation.out_of_bag import evaluate_vote
from siftvote.validation.samples import Samples
from siftvote.validation.splits import DEFAULT_FOLDS, Folds, draw_splits

ALPHA = 0.05
FEWEST_EXCEEDANCES = 10
_SHUFFLES = 10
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
        "rows", "whole subjects" or "within subjects".
    n_permutations : int
        The shuffles that were asked for.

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


def _score_shuffle(
    model: BaseEstimator,
    samples: Samples,
    metric: str,
    cv: "Folds | None",
    n_repeats: int,
    seed: int,
    number: int,
) -> tuple[float, float, str, str]:
    """Shuffle 0 is the observed labels. The score is one fixed function of the labels, splits included."""
    start = time.perf_counter()
    if number:
        samples = samples.shuffled(stream(seed, _SHUFFLES, number))
    if cv is None:
        ensemble = clone(model).fit_held_out(samples.rows, samples.y)
        found = replace(evaluate_vote(ensemble, samples), model_text=model_sentences(ensemble))
    else:
        found = run_folds(model, samples, draw_splits(samples, cv, n_repeats, seed), seed)
    score = metric_for(found.held_out, metric).of(found.held_out)
    return score, time.perf_counter() - start, found.method, found.model_text


def _fair_metric(samples: Samples, resampler: Resampler) -> str:
    """Where a shuffle changes the classes' shares, the largest class's share would pass for accuracy."""
    if not samples.has_classes:
        return "r2"
    sizes = np.bincount(resampler.subject_of_row)
    shares_move = np.ptp(samples.rows.weights) > 0 or (resampler.swaps_subjects and np.ptp(sizes) > 0)
    return "balanced_accuracy" if shares_move else "accuracy"


def permutation_test(
    model: BaseEstimator,
    X: Data,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    n_permutations: int = 99,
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

    The p-value is (b + 1) / (m + 1), where b of m shuffles score at least as well.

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
    cv : int or splitter, optional
        By default an `SVMEnsemble` is scored by its held-out vote, and anything else by 10 folds.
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
    resampler = Resampler(samples.target, samples.subjects)
    metric = metric or _fair_metric(samples, resampler)
    if cv is None and (n_repeats != 1 or not isinstance(model, SVMEnsemble)):
        cv = DEFAULT_FOLDS
    enough = max(FEWEST_EXCEEDANCES, int(ALPHA * n_permutations) + 1) if early_stop else None
    shared = (with_seeds(model, seed), samples, metric, cv, n_repeats, seed)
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
    shuffled = (
        "rows"
        if samples.subjects is None
        else "whole subjects"
        if resampler.swaps_subjects
        else "within subjects"
    )
    return PermutationResult(
        score,
        p_value,
        np.array(null_scores),
        np.array(run_seconds),
        time.perf_counter() - start,
        metric,
        method,
        model_text,
        shuffled,
        n_permutations,
    )


def default_test(model: BaseEstimator, rows: Rows, y: ArrayLike, seed: int) -> PermutationResult | None:
    return None
