"""How accurate a model is on subjects that it has not seen."""

import time
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError
from siftvote.core.seeds import Seed, root_seed
from siftvote.core.text import count, listing, spelling_key
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.validation.folds import ask, collect, run_folds, with_seeds
from siftvote.validation.outcome import Outcome
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import DEFAULT_FOLDS, Folds, draw_splits


def evaluate(
    model: BaseEstimator,
    X: Data,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    cv: Folds = DEFAULT_FOLDS,
    random_state: Seed = 0,
    *,
    n_repeats: int = 1,
    test: tuple | None = None,
    sample_weight: ArrayLike | None = None,
    ids: ArrayLike | None = None,
    importance: bool = False,
    n_jobs: int | None = -1,
) -> Evaluation:
    """Refit a model in each fold, and measure its held-out predictions.

    Parameters
    ----------
    model : estimator
        A recipe, or any scikit-learn classifier or regressor.
    X : DataFrame or array
        The samples.
    y : array-like
        Their classes, or numbers for a regressor.
    groups : array-like, optional
        Each row's subject. No subject is on both sides of a split, outer or inner.
    cv : int or splitter, default=10
        The number of stratified folds, or a scikit-learn splitter.
    random_state : int, default=0
        The seed of the folds, and of any part of the model that has none.
    n_repeats : int, default=1
        How often the folds are drawn anew.
    test : tuple, optional
        A separate test set in place of folds: (X, y), and then its groups and weights if it has any.
    sample_weight : array-like, optional
        Row weights, for both fitting and measuring.
    ids : array-like, optional
        The names of the rows that are predicted; by default a DataFrame's index.
    importance : bool, default=False
        Whether to measure held-out feature importance too.
    n_jobs : int, default=-1
        The number of threads; -1 is every core.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_iris
    >>> evaluate(sv.SVM(), *load_iris(return_X_y=True)).accuracy > 0.9
    True
    """
    seed = root_seed(random_state)
    samples = Samples.of([model], as_rows(X, y, groups, sample_weight, None if test else ids), y)
    model = with_seeds(model, seed)
    if test is None:
        splits = draw_splits(samples, cv, n_repeats, seed)
        return run_folds(model, samples, splits, seed, importance, n_jobs)
    if importance or n_repeats != 1:
        raise SiftvoteError("A separate test set has no folds. Leave out importance and n_repeats.")
    new = as_test_set(as_rows(as_rows(*test), ids=ids), test[1], samples.outcome)
    refuse_shared_subjects(samples.subjects, new.subjects)
    start = time.perf_counter()
    return evaluate_fitted(samples.fit(model), new, samples.prior(), seed, time.perf_counter() - start)


def refuse_shared_subjects(training: np.ndarray | None, test: np.ndarray | None) -> None:
    """Two files may spell one subject a little differently."""
    if training is None or test is None:
        return
    known = {spelling_key(subject) for subject in set(training)}
    if shared := sorted(str(subject) for subject in set(test) if spelling_key(subject) in known):
        raise SiftvoteError(
            f"The test set shares subjects with the training set: {listing(shared)}. "
            "Remove them from one of the two."
        )


def as_test_set(rows: Rows, y: ArrayLike, outcome: Outcome) -> Samples:
    """A test set, with its target in the form of the training rows'."""
    return Samples(rows.with_roles(id=rows.ids), outcome, outcome.encode(y, len(rows)))


def evaluate_fitted(
    fitted: BaseEstimator, test: Samples, prior: np.ndarray, seed: int, fit_seconds: float = 0.0
) -> Evaluation:
    """A fitted model as it is, on a test set. `prior` is that of its training rows."""
    result, everything = ask(fitted, test.rows, test.outcome, fit_seconds), np.arange(len(test))
    return test.outcome.evaluation_type(
        test.outcome,
        replace(collect(test, [(everything, everything)], [result]).pooled(), priors=prior[None]),
        test.rows.roles,
        f"a separate test set of {count(len(test), 'sample')}",
        np.array([fit_seconds]),
        seed,
        result.model_text,
        is_test_set=True,
        n_features_kept=result.n_features,
    )
