"""Covariates beside any classifier: logistic regression on them and on its held-out scores."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError
from siftvote.core.labels import with_class_weights
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.design.wrapper import Wrapper
from siftvote.ensembles.svm.ensemble import SVMEnsemble
from siftvote.estimators.nesting import probabilities_nested
from siftvote.estimators.parts import describe, used_columns
from siftvote.preprocessing.preparation import Preparation
from siftvote.validation.folds import run_folds
from siftvote.validation.out_of_bag import evaluate_vote
from siftvote.validation.predictions import Predictions
from siftvote.validation.samples import Samples

_INNER_FOLDS, _MOST_BATCHES = 5, 100
_LEAST_PROBABILITY = 1e-4
# Only so that a covariate which separates the classes gets a finite coefficient.
_RIDGE = 1e-2


def _scores(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + _LEAST_PROBABILITY)


def _fit_plane(
    terms: np.ndarray, scores: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """The likeliest coefficients (terms, classes), and the weight of the scores, which is never negative."""
    from scipy.optimize import minimize

    truth, weights = np.eye(scores.shape[1])[codes], (weights / weights.mean())[:, None]

    def logits(flat: np.ndarray) -> np.ndarray:
        return terms @ flat[1:].reshape(terms.shape[1], -1) + flat[0] * scores

    def loss(flat: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(logits(flat), axis=1)
        errors = weights * (np.exp(logs) - truth)
        gradient = np.append((errors * scores).sum(), terms.T @ errors) + _RIDGE * flat
        return _RIDGE * flat @ flat / 2 - (weights * truth * logs).sum(), gradient

    start = np.zeros(1 + terms.shape[1] * scores.shape[1])
    bounds = [(0, None), *[(None, None)] * (len(start) - 1)]
    fit = partial(minimize, loss, start, jac=True, method="L-BFGS-B", bounds=bounds)
    best = fit(args=(truth,)).x
    if (logits(best).argmax(axis=1) == codes).all():  # Platt's targets keep this short of certainty.
        doubt = 1 / (np.bincount(codes)[codes, None] + 2)
        best = fit(args=(np.where(truth, 1 - doubt, doubt / (scores.shape[1] - 1)),)).x
    return best[1:].reshape(terms.shape[1], -1), float(best[0])


def _batch_terms(table: Table) -> np.ndarray:
    """With a term for each batch, a score gets no weight for recognising the batch."""
    batches = table.roles.batch
    if batches is None or not 1 < len(pd.unique(batches)) <= _MOST_BATCHES:
        return np.empty((len(table), 0))
    terms = pd.get_dummies(batches, dtype=float).to_numpy()
    return terms - terms.mean(axis=0)


@storable
class WithCovariates(Wrapper):
    """Logistic regression on covariates and on a classifier's score. A `Study` puts it around any recipe.

    The classifier never sees the covariates, so it cannot normalise or lose them. Its score is weighed by
    what it gave rows that it had not been fitted on (pre-validation, after Tibshirani and Efron).

    Parameters
    ----------
    estimator : classifier
        What learns from the other columns.
    covariates : list of str
        Columns such as age and sex.
    random_state : int, optional
        The seed of the inner folds.

    Attributes
    ----------
    estimator_ : classifier or None
        None if no other column varies.
    coefficients_ : ndarray of shape (1 + n_terms, n_classes)
        The intercepts, then the coefficients of the covariates as `preparation_` leaves them.
    score_weight_ : float
        The coefficient of the classifier's log-probabilities. 0 says that they add nothing.
    """

    is_covariate_: np.ndarray
    preparation_: Preparation
    coefficients_: np.ndarray
    score_weight_: float
    step_attributes = ("estimator_",)

    def __init__(
        self, estimator: BaseEstimator, covariates: Sequence[str], random_state: Seed = None
    ) -> None:
        self.estimator = estimator
        self.covariates = covariates
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        self.is_covariate_ = table.schema.with_covariates(self.covariates).is_covariate
        if not self.is_covariate_.any():
            raise SiftvoteError("No covariates were given. Name some, or use the classifier by itself.")
        self.preparation_ = Preparation().fit_table(table.select(np.flatnonzero(self.is_covariate_)))
        terms, features = self._terms(table), Samples(self.inner_rows(table), self.classes_, codes)
        self.estimator_ = None if self.is_covariate_.all() else features.fit(self.estimator)
        self.coefficients_, self.score_weight_ = np.zeros((terms.shape[1], len(self.classes_))), 1.0
        rows, scores = np.arange(len(table)), np.zeros((len(table), len(self.classes_)))
        if self.estimator_ is not None:
            if not terms[:, 1:].any():  # Covariates that do not vary leave the classifier as it is.
                return
            held_out = self._held_out(features)
            rows, scores = held_out.rows, _scores(held_out.probabilities)
        every_term, weights = np.hstack([terms, _batch_terms(table)]), self._weights(table, codes)
        plane, self.score_weight_ = _fit_plane(every_term[rows], scores, codes[rows], weights[rows])
        self.coefficients_ = plane[: terms.shape[1]]

    def _held_out(self, features: Samples) -> Predictions:
        if isinstance(self.estimator_, SVMEnsemble):
            return evaluate_vote(self.estimator_, features).held_out
        seed = root_seed(self.random_state)
        splits = features.resampler().splits(_INNER_FOLDS, stream(seed))
        return run_folds(self.estimator, features, splits, seed).held_out

    def _weights(self, table: Table, codes: np.ndarray) -> np.ndarray:
        """The classes count as they do for the classifier, whose balance would otherwise be undone."""
        if isinstance(self.estimator_, SVMEnsemble):
            per_class = self.estimator_.class_weights_
            return table.weights * (1 if per_class is None else per_class[codes])
        given = (one for name, one in self.estimator.get_params().items() if name.endswith("class_weight"))
        class_weight = next((one for one in given if one not in (None, "auto")), None)
        return with_class_weights(table.weights, class_weight, self.classes_, codes)

    def _terms(self, table: Table) -> np.ndarray:
        prepared = self.preparation_.transform_table(table.select(np.flatnonzero(self.is_covariate_)))
        return np.column_stack([np.ones(len(table)), prepared.values])

    def inner_rows(self, X: Data) -> Table:
        return self._read_table(X).select(np.flatnonzero(~self.is_covariate_))

    def predict_proba(self, X: Data) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        table = self._read_table(X)
        logits = self._terms(table) @ self.coefficients_
        if self.estimator_ is not None:
            own = probabilities_nested(self.estimator_, self.inner_rows(table), self.classes_)
            logits += self.score_weight_ * _scores(own)
        return softmax(logits, axis=1)

    def kept_columns(self) -> np.ndarray:
        names = self.schema_.names
        features = names[~self.is_covariate_]
        return np.append(names[self.is_covariate_], features[used_columns(self.estimator_, features)])

    def describe(self) -> str:
        words = f"logistic regression without a penalty on the covariates {listing(self.covariates, 12)}"
        if self.estimator_ is None:
            return words
        return (
            f"{words}, and on a score of the features, weighed by its held-out values in the training set. "
            f"The score came from {describe(self.estimator_)}"
        )
