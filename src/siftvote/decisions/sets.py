"""The classes that cannot be ruled out: conformal sets, with a cut-off for each class."""

from dataclasses import dataclass

import numpy as np

from siftvote.core.storable import storable
from siftvote.decisions.held_out import Scores
from siftvote.decisions.quantiles import Quantiles
from siftvote.estimators.parts import Part

# A class may still be ruled out if its few subjects promise only this many times the allowed misses.
_SLACK = 1.2


def joined(names: np.ndarray, is_shown: np.ndarray) -> np.ndarray:
    """For each row, the names that it shows, with "|" between them. Both broadcast to (rows, places)."""
    texts = np.full(len(is_shown), "", dtype=object)
    for own, rows in zip(np.broadcast_to(names, is_shown.shape).T, is_shown.T, strict=True):
        texts[rows & (texts != "")] += "|"
        texts[rows] += own[rows]
    return texts


@storable
@dataclass(eq=False)
class SetCutoffs(Part):
    """For each class, quantiles of minus the probability that its own rows got. All of them must hold."""

    doubts: list[list[Quantiles]]

    @classmethod
    def learn(cls, known: list[Scores]) -> "SetCutoffs":
        classes = range(known[0].probabilities.shape[1])
        return cls(
            [[one.quantiles(-one.probabilities[:, k], one.truth == k) for one in known] for k in classes]
        )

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
