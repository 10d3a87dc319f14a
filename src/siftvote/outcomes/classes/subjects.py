"""One decision for each subject, pooled over its rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from siftvote.core.resampling import Resampler
from siftvote.core.storable import storable
from siftvote.data.roles import Roles
from siftvote.data.rows import Rows
from siftvote.estimators.answers import Answers
from siftvote.validation.after import Check, Evidence
from siftvote.validation.outcome import Asked
from siftvote.validation.predictions import Predictions
from siftvote.validation.results import Evaluation

_MOST_SUBJECTS_PER_ROW = 0.9


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values).groupby(groups).mean().to_numpy()


@storable
@dataclass(eq=False)
class SubjectDecisions(Check):
    """The class of the highest mean probability.

    A model whose calls follow a threshold or costs decides `by_vote` of the rows, which keeps that rule.
    """

    classes: np.ndarray
    by_vote: bool

    @classmethod
    def learn(cls, evidence: Evidence) -> "SubjectDecisions | None":
        return cls.suiting(evidence.held_out, evidence.samples.subjects, evidence.samples.classes)

    @classmethod
    def suiting(
        cls, held_out: Predictions, names: np.ndarray | None, classes: np.ndarray
    ) -> "SubjectDecisions | None":
        """None unless subjects have several rows, and one label each."""
        if names is None:
            return None
        subjects = Resampler(held_out.truth, names[held_out.rows])
        n_rows = len(np.unique(held_out.rows))
        if not subjects.has_one_label.all() or not 1 < subjects.n_subjects <= _MOST_SUBJECTS_PER_ROW * n_rows:
            return None
        of_call = held_out.probabilities[np.arange(len(held_out.rows)), held_out.predicted]
        return cls(classes, bool((of_call < held_out.probabilities.max(axis=1) - 1e-9).any()))

    def _pooled(
        self, groups: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The call and the mean probabilities of each of the groups 0, 1, 2 and so on."""
        means = _means(probabilities, groups)
        votes = _means(np.eye(len(self.classes))[predicted], groups) if self.by_vote else 0
        return (votes + 1e-6 * means).argmax(axis=1), means

    def evaluation(self, found: Evaluation) -> Evaluation:
        """The held-out predictions with one entry for each subject in each repeat."""
        held_out = found.held_out
        subject, names = pd.factorize(found.roles.take(held_out.rows).subject)
        _, first, groups = np.unique(held_out.repeats * len(names) + subject, True, True)
        calls, means = self._pooled(groups, held_out.predicted, held_out.probabilities)
        pooled = replace(
            held_out.take(first),
            rows=subject[first],
            predicted=calls,
            probabilities=means,
            scores=_means(held_out.scores, groups),
            weights=_means(held_out.weights, groups)[:, 0],
        )
        row = held_out.rows[np.unique(subject, return_index=True)[1]]
        roles = Roles(id=names, subject=names, batch=found.roles.take(row).batch)
        return replace(found, held_out=pooled, roles=roles, hardest=None, stages={})

    def columns(self, rows: Rows, answers: Answers, asked: Asked) -> dict[str, np.ndarray]:
        if rows.roles.subject is None:
            return {}
        groups = pd.factorize(rows.roles.subject)[0]
        calls, means = self._pooled(groups, answers.predicted, answers.probabilities)
        return {"subject": rows.roles.subject, "subject_predicted": self.classes[calls[groups]]} | {
            f"subject_p_{label}": means[groups, k] for k, label in enumerate(self.classes)
        }


@dataclass(eq=False)
class BySubject:
    """An evaluation with one entry for each subject."""

    evaluation: Evaluation
    by_vote: bool

    @classmethod
    def of(cls, found: Evaluation) -> "BySubject | None":
        pooling = SubjectDecisions.suiting(found.held_out, found.subjects, found.classes)
        return None if pooling is None else cls(pooling.evaluation(found), pooling.by_vote)
