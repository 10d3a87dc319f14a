"""Turning held-out class scores into probabilities, and judging those."""

import numpy as np
from scipy.special import log_softmax

_RIDGE = 1e-6


def squared_errors(probabilities: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each row's Brier score, summed over classes."""
    return ((probabilities - (codes[:, None] == np.arange(probabilities.shape[1]))) ** 2).sum(axis=1)


def calibrate(
    scores: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray | None = None,
    *,
    n_cases: float | None = None,
) -> tuple[float, float]:
    """The (sharpness, shift) at which softmax(sharpness * scores + shift * offsets) has the least log loss.

    Targets are softened as Platt does: a perfect record on n rows is worth about n to 1, not certainty.
    `n_cases` is that n where weights count as repeats.
    Scores that are worse than chance get next to no sharpness, and are never turned round.
    """
    n_rows, n_classes = scores.shape
    doubt = 1 / ((n_cases or n_rows) + 2)
    targets = np.where(codes[:, None] == np.arange(n_classes), 1 - doubt, doubt / (n_classes - 1))
    shares = (weights / weights.sum())[:, None]
    scores = scores - scores.mean(axis=1, keepdims=True)
    unit = scores.std() or 1.0
    terms = np.stack([scores / unit, np.broadcast_to(0.0 if offsets is None else offsets, scores.shape)])

    def judged(factors: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(factors[0] * terms[0] + factors[1] * terms[1], axis=1)
        return -float((shares * targets * logs).sum()), np.exp(logs)

    factors, least = np.array([1.0, 0.0]), np.array([1e-3, -np.inf])
    loss, probabilities = judged(factors)
    for _ in range(30):  # Newton's method; it runs for every candidate in every round of a race.
        centred = (terms - (terms * probabilities).sum(axis=2, keepdims=True)).reshape(2, -1)
        slope = centred @ (shares * (probabilities - targets)).ravel()
        step = np.linalg.solve(
            (centred * (shares * probabilities).ravel()) @ centred.T + _RIDGE * np.eye(2), slope
        )
        for length in 0.5 ** np.arange(12):
            trial = np.maximum(factors - length * step, least)
            trial_loss, probabilities = judged(trial)
            if trial_loss <= loss:
                break
        gain, factors, loss = loss - trial_loss, trial, trial_loss
        if gain < 1e-5:
            break
    return float(factors[0] / unit), float(factors[1])
