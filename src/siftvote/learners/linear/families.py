"""What the linear solver needs to know of an outcome: its loss, and that loss's slope and curvature."""

import numpy as np


class Family:
    """A loss whose slope along each score is `means - targets`.

    `targets` are (outputs, rows), `scores` and `means` (fits, outputs, rows), and `shares` (fits, rows) are
    each fit's row weights, which sum to 1.
    """

    targets: np.ndarray

    def intercepts(self, shares: np.ndarray) -> np.ndarray:
        """(fits, outputs): the best scores without any column."""
        raise NotImplementedError

    def judge(self, scores: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, and the `means`."""
        raise NotImplementedError

    def curvature(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For one fit: each score's second derivative, and the factors whose products couple two outputs."""
        raise NotImplementedError

    def unit(self, scores: np.ndarray, shares: np.ndarray) -> float:
        """For one fit: the noise by whose square the loss is divided to give a log-likelihood."""
        return 1.0

    def soften(self, scores: np.ndarray) -> bool:
        """If these scores are so right that the best would be infinite, move the targets and say so."""
        return False


class LogisticFamily(Family):
    """The log loss of classes, given as codes. Two classes have one output, for the second."""

    def __init__(self, codes: np.ndarray, n_classes: int | None = None) -> None:
        self.codes = codes
        self._indicators = (codes == np.arange(n_classes or codes.max() + 1)[:, None]).astype(float)
        self._first = int(len(self._indicators) == 2)
        self.targets = self._indicators[self._first :]

    def intercepts(self, shares: np.ndarray) -> np.ndarray:
        priors = np.log((shares @ self._indicators.T).clip(min=1e-9))
        return np.diff(priors) if self._first else priors

    def judge(self, scores: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = scores.clip(max=500) if self._first else scores - scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        totals = odds.sum(axis=1, keepdims=True) + self._first
        odds /= totals
        return np.log(totals[:, 0]) - np.einsum("fki,ki->fi", scores, self.targets), odds

    def curvature(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return means - means * means, means

    def soften(self, scores: np.ndarray) -> bool:
        if ((scores[0] > 0 if self._first else scores.argmax(axis=0)) != self.codes).any():
            return False
        doubt = 1 / (np.bincount(self.codes)[self.codes] + 2)  # Platt's targets.
        softened = np.where(self._indicators, 1 - doubt, doubt / (len(self._indicators) - 1))
        self.targets = softened[self._first :]
        return True


class GaussianFamily(Family):
    """Half the squared error."""

    def __init__(self, numbers: np.ndarray) -> None:
        self.targets = np.asarray(numbers, dtype=float)[None]

    def intercepts(self, shares: np.ndarray) -> np.ndarray:
        return shares @ self.targets.T

    def judge(self, scores: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (scores - self.targets)[:, 0] ** 2 / 2, scores.copy()

    def curvature(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.ones_like(means), np.zeros_like(means)

    def unit(self, scores: np.ndarray, shares: np.ndarray) -> float:
        return float(np.sqrt((shares * (scores - self.targets) ** 2).sum())) or 1.0
