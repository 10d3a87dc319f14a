"""The classes that cannot be ruled out: conformal sets, with a cut-off for each class."""

from dataclasses import dataclass

import numpy as np

from siftvote.checks.familiarity import joined
from siftvote.checks.quantiles import Quantiles
from siftvote.core.notices import warn
from siftvote.core.storable import storable
from siftvote.core.text import listing
from siftvote.data.rows import Rows
from siftvote.estimators.answers import Answers
from siftvote.outcomes.classes.scores import Scores
from siftvote.validation.after import Check, Evidence
from siftvote.validation.outcome import Asked

# A class may still be ruled out if its few subjects promise only this many times the allowed misses.
_SLACK = 1.2


@storable
@dataclass(eq=False)
class SetCutoffs(Check):
    """For each class, quantiles of minus the probability that its own rows got. All of them must hold."""

    doubts: list[list[Quantiles]]
    classes: np.ndarray

    serves = ("confidence",)

    @classmethod
    def learn(cls, evidence: Evidence) -> "SetCutoffs":
        known, classes = Scores.known(evidence), evidence.samples.classes
        doubts = [
            [one.quantiles(-one.probabilities[:, k], one.truth == k) for one in known]
            for k in range(len(classes))
        ]
        return cls(doubts, classes)

    def relearnt(self, evidence: Evidence) -> "SetCutoffs":
        return self.learn(evidence)

    def columns(self, rows: Rows, answers: Answers, asked: Asked) -> dict[str, np.ndarray]:
        if not asked.confidence:
            return {}
        names = self.classes.astype(str).astype(object)
        if len(rare := names[self.are_too_rare(asked.confidence)]):
            warn(f"Training had too few samples or subjects to rule out {listing(rare)} at this confidence.")
        return {"set": joined(names, self.members(answers.probabilities, asked.confidence))}

    def are_too_rare(self, confidence: float) -> np.ndarray:
        """True for each class that has too few subjects ever to be ruled out."""
        return np.array([1 - own[0].highest_share > _SLACK * (1 - confidence) for own in self.doubts])

    def members(self, probabilities: np.ndarray, confidence: float) -> np.ndarray:
        """(rows, classes): whether the class is in the row's set. No set is empty."""
        bounds = np.array([max(one.bound(confidence) for one in own) for own in self.doubts])
        members = (probabilities >= -bounds * (1 - 1e-9)) | self.are_too_rare(confidence)
        empty = np.flatnonzero(~members.any(axis=1))
        members[empty, probabilities[empty].argmax(axis=1)] = True
        return members
