"""From the members' votes to one class and calibrated probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import calibrate
from siftvote.learners.svm.machines import Machines

MARGIN_CAP = 2.0


def judge(machines: Machines, base: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A member's class for each row, and its margins, capped so that no one member can outshout the rest."""
    votes, margins = machines.tally(base)
    return votes.argmax(axis=1), margins.clip(-MARGIN_CAP, MARGIN_CAP)


@dataclass(eq=False)
class VoteCount:
    """Votes and summed margins, each (rows, classes). `offsets` are taken off every member's margins."""

    votes: np.ndarray
    margins: np.ndarray
    offsets: np.ndarray | None = None

    @classmethod
    def empty(cls, n_rows: int, n_classes: int, offsets: np.ndarray | None = None) -> "VoteCount":
        return cls(np.zeros((n_rows, n_classes)), np.zeros((n_rows, n_classes)), offsets)

    def add(self, rows: np.ndarray, predicted: np.ndarray, margins: np.ndarray) -> None:
        if self.offsets is not None:
            margins = margins - self.offsets
            predicted = margins.argmax(axis=1)
        self.votes[rows, predicted] += 1
        self.margins[rows] += margins

    @property
    def n_voters(self) -> np.ndarray:
        return self.votes.sum(axis=1)

    @property
    def mean_margins(self) -> np.ndarray:
        return self.margins / np.maximum(self.n_voters, 1)[:, None]

    @property
    def winners(self) -> np.ndarray:
        """The class with most votes; margins break ties."""
        return (self.votes + self.mean_margins / (4 * MARGIN_CAP)).argmax(axis=1)

    def probabilities(self, sharpness: float) -> np.ndarray:
        """A softmax of the mean margins. In a close call, the vote's winner is put just in front."""
        scores = sharpness * self.mean_margins
        scores[np.arange(len(scores)), self.winners] = scores.max(axis=1) + 1e-6
        return softmax(scores, axis=1)

    def class_advantages(self, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """How far each class's mean margin on its own rows lies above the other classes' on theirs.

        On a wide table an SVM favours the larger class, whatever the class weights.
        """
        n_classes, weights = self.votes.shape[1], weights * (self.n_voters > 0)
        own = self.mean_margins[np.arange(len(codes)), codes]
        means = np.bincount(codes, weights * own, n_classes) / (
            np.bincount(codes, weights, n_classes) + 1e-300
        )
        return means - means.mean()

    def calibrate(self, codes: np.ndarray, weights: np.ndarray) -> float:
        """The sharpness with the least log loss. Margins, unlike vote shares, hardly change on refitting."""
        judged = self.n_voters > 0
        return calibrate(self.mean_margins[judged], codes[judged], weights[judged])[0]
