"""Joining covariates to any learner: a linear model on them and on its held-out score."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.core.labels import with_class_weights
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.data.rows import Rows
from siftvote.data.table import as_table
from siftvote.estimators.answers import Answers
from siftvote.preprocessing.preparation import Preparation
from siftvote.validation.after import AfterStep, Evidence
from siftvote.validation.outcome import Outcome
from siftvote.workflow.combining import fit_combination

_MOST_BATCHES = 100


def batch_terms(rows: Rows) -> np.ndarray:
    """With a term for each batch, a score gets no weight for recognising the batch."""
    batches = rows.roles.block
    if batches is None or not 1 < len(pd.unique(batches)) <= _MOST_BATCHES:
        return np.empty((len(rows), 0))
    terms = pd.get_dummies(batches, dtype=float).to_numpy()
    return terms - terms.mean(axis=0)


def _terms(preparation: Preparation, rows: Rows) -> np.ndarray:
    return np.column_stack(
        [np.ones(len(rows)), preparation.transform_table(as_table(rows).covariates).values]
    )


@storable
class JoinCovariates(AfterStep):
    """The learner never sees the covariates, so it cannot normalise or lose them.

    Its score is weighed by what it gave rows that it had not been fitted on (pre-validation, after Tibshirani
    and Efron).
    """

    def learn(self, evidence: Evidence) -> "JoinedCovariates":
        samples, held_out = evidence.samples, evidence.held_out
        covariates, outcome = as_table(samples.rows).covariates.take(held_out.rows), samples.outcome
        preparation, link = Preparation().fit_table(covariates), outcome.link(held_out.answers)
        terms, weights = _terms(preparation, covariates), held_out.weights
        if not terms[:, 1:].any():  # Covariates that do not vary leave the learner as it is.
            return JoinedCovariates(outcome, preparation, np.zeros((terms.shape[1], link.shape[1])), 1.0)
        if evidence.class_weight is not None:  # Or the learner's balance would be undone.
            weights = with_class_weights(weights, evidence.class_weight, samples.classes, held_out.truth)
        every_term = np.hstack([terms, batch_terms(covariates)])
        plane, weight = fit_combination(outcome.family(held_out.truth), every_term, link[None], weights)
        return JoinedCovariates(outcome, preparation, plane[: terms.shape[1]], float(weight[0]))


@storable
@dataclass(eq=False)
class JoinedCovariates(AfterStep):
    """`coefficients` are the intercepts, then those of the prepared covariates.

    `score_weight` is the coefficient of the learner's score. 0 says that it adds nothing.
    """

    outcome: Outcome
    preparation: Preparation
    coefficients: np.ndarray
    score_weight: float

    def apply(self, answers: Answers, rows: Rows) -> Answers:
        own = _terms(self.preparation, rows) @ self.coefficients
        return self.outcome.from_link(own + self.score_weight * self.outcome.link(answers))

    def describe_after(self, words: str | None) -> str:
        names = listing(self.preparation.schema_.names, 12)
        alone = f"{self.outcome.link_words} without a penalty on the covariates {names}"
        if words is None:
            return alone
        return (
            f"{alone}, and on a score of the features, weighed by its held-out values in the training set. "
            f"The score came from {words}"
        )
