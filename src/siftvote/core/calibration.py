"""Turning held-out class scores into probabilities, and judging those."""

import numpy as np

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
    targets = np.where(codes == np.arange(n_classes)[:, None], 1 - doubt, doubt / (n_classes - 1))
    shares = weights / weights.sum()
    # Classes come first, since NumPy sums over a short last axis very slowly.
    terms = np.zeros((2, n_classes, n_rows))
    terms[0], terms[1].T[:] = scores.T, 0.0 if offsets is None else offsets
    terms[0] -= terms[0].mean(axis=0)
    unit = terms[0].std() or 1.0
    terms[0] /= unit
    flat = terms.reshape(2, -1)
    observed = flat @ (targets * shares).ravel()

    def judged(factors: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (factors @ flat).reshape(n_classes, n_rows)
        highest = logits.max(axis=0)
        odds = np.exp(logits - highest)
        totals = odds.sum(axis=0)
        return shares @ (np.log(totals) + highest) - factors @ observed, odds / totals

    factors, least = np.array([1.0, 0.0]), np.array([1e-3, -np.inf])
    loss, probabilities = judged(factors)
    for _ in range(30):  # Newton's method; it runs for every candidate in every round of a race.
        expected = terms * probabilities
        means = expected.sum(axis=1)
        curvature = (expected * shares).reshape(2, -1) @ flat.T - (means * shares) @ means.T
        step = np.linalg.solve(curvature + _RIDGE * np.eye(2), means @ shares - observed)
        for length in 0.5 ** np.arange(12):
            trial = np.maximum(factors - length * step, least)
            trial_loss, probabilities = judged(trial)
            if trial_loss <= loss:
                break
        gain, factors, loss = loss - trial_loss, trial, trial_loss
        if gain < 1e-5:
            break
    return float(factors[0] / unit), float(factors[1])
