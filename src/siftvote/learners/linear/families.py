"""What the linear solver needs to know of an outcome: its loss, and that loss's slope and curvature."""

from typing import Self

import numpy as np


class Family:
    """A loss whose slope along each score is `means - targets`.

    `targets` are (outputs, rows), `scores` and `means` (fits, outputs, rows), and `shares` (fits, rows) are
    each fit's row weights, which sum to 1.
    """

    targets: np.ndarray
    #: A few codes from 0 that say much of the target. Inner folds spread them evenly.
    strata: np.ndarray
    #: Whether the `strata` are classes, each of which a fit must meet.
    has_classes = False
    #: The most that one held-out row's loss may count for.
    most_loss = np.inf

    def take(self, rows: np.ndarray | slice) -> Self:
        raise NotImplementedError

    def intercepts(self, shares: np.ndarray) -> np.ndarray:
        """(fits, outputs): the best scores without any column."""
        raise NotImplementedError

    def judge(self, scores: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, and the `means`."""
        raise NotImplementedError

    def curvature(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For one fit: each score's second derivative, and the factors whose products couple two outputs."""
        raise NotImplementedError

    def compared_sets(self, scores: np.ndarray, shares: np.ndarray) -> tuple | None:
        """For one fit of one output, if its curvature is a sum of variances of the scores in nested sets.

        They are each row's weight in a set, its part in how much its own set counts, the rows in order, where
        each set starts among those, and which sets are the last of their nest.
        """
        return None

    def counted(self) -> np.ndarray:
        """(kinds, rows): which rows have each class or event. Without some of each, a score is infinite."""
        return self.targets[:0]

    def unit(self, scores: np.ndarray, shares: np.ndarray) -> float:
        """For one fit: the noise by whose square the loss is divided to give a log-likelihood."""
        return 1.0

    def soften(self, scores: np.ndarray) -> bool:
        """If these scores are so right that the best would be infinite, move the targets and say so."""
        return False

    def held_out_loss(self, scores: np.ndarray, is_held_out: np.ndarray, weights: np.ndarray) -> float:
        """What inner folds tune by. `is_held_out` is (fits, rows), and each fit has scores for every row."""
        kept = weights * ~is_held_out
        losses = self.judge(scores, kept / kept.sum(axis=1, keepdims=True))[0]
        return float((losses.clip(max=self.most_loss) * is_held_out).sum(axis=0) @ weights)

    def surprises(self, shares: np.ndarray) -> tuple[np.ndarray, float]:
        """For one fit without any column: its standardised errors, and the share of rows that tell much."""
        scores = self.intercepts(shares[None])[..., None].repeat(len(shares), axis=2)
        errors = self.targets - self.judge(scores, shares[None])[1][0]
        return errors / (np.sqrt((errors**2 @ shares).sum()) or 1), 1.0


class LogisticFamily(Family):
    """The log loss of classes, given as codes. Two classes have one output, for the second."""

    has_classes, most_loss = True, -np.log(1e-5)

    def __init__(self, codes: np.ndarray, n_classes: int | None = None) -> None:
        self.codes = self.strata = codes
        self._indicators = (codes == np.arange(n_classes or codes.max() + 1)[:, None]).astype(float)
        self._first = int(len(self._indicators) == 2)
        self.targets = self._indicators[self._first :]

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(np.unique(self.codes[rows], return_inverse=True)[1])

    def surprises(self, shares: np.ndarray) -> tuple[np.ndarray, float]:
        priors = (self._indicators @ shares)[:, None]
        # Twice the Gini index counts two equal classes in full, and a rare class as few rows.
        return (self._indicators - priors) / np.sqrt(priors + 1e-12), 2 * (1 - (priors**2).sum())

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

    def counted(self) -> np.ndarray:
        return self._indicators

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
        self.strata = ((numbers > np.median(numbers)) | (numbers == numbers.max())) * np.intp(
            np.ptp(numbers) > 0
        )

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.targets[0, rows])

    def intercepts(self, shares: np.ndarray) -> np.ndarray:
        return shares @ self.targets.T

    def judge(self, scores: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (scores - self.targets)[:, 0] ** 2 / 2, scores.copy()

    def curvature(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.ones_like(means), np.zeros_like(means)

    def compared_sets(self, scores: np.ndarray, shares: np.ndarray) -> tuple:
        return shares, shares, np.arange(len(shares)), np.array([0, len(shares)]), np.array([True])

    def unit(self, scores: np.ndarray, shares: np.ndarray) -> float:
        return float(np.sqrt((shares * (scores - self.targets) ** 2).sum())) or 1.0
