"""Choosing among candidates by their held-out losses, with a bias for the earlier ones."""

import numpy as np

from siftvote.core.resampling import mean_and_error


def first_as_good(
    losses: np.ndarray, weights: np.ndarray, subjects: np.ndarray, margin: tuple[float, float]
) -> int:
    """The first column of `losses` (rows, candidates) that is about as good as the best.

    It is unless it is worse by both parts of `margin`: an amount, and a number of standard errors of the
    difference, paired by subject.
    """
    excess = losses - losses[:, [(weights @ losses).argmin()]]
    mean, errors = np.transpose([mean_and_error(column, weights, subjects) for column in excess.T])
    return int(np.argmax(mean <= np.maximum(margin[0], margin[1] * errors)))
