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
    """Votes and summed margins, each (rows, classes)."""

    votes: np.ndarray
    margins: np.ndarray

    @classmethod
    def empty(cls, n_rows: int, n_classes: int) -> "VoteCount":
        return cls(np.zeros((n_rows, n_classes)), np.zeros((n_rows, n_classes)))

    def add(self, rows: np.ndarray, predicted: np.ndarray, margins: np.ndarray) -> None:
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

    def calibrate(self, codes: np.ndarray, weights: np.ndarray) -> float:
        """The sharpness with the least log loss. Margins, unlike vote shares, hardly change on refitting."""
        judged = self.n_voters > 0
        return calibrate(self.mean_margins[judged], codes[judged], weights[judged])[0]
