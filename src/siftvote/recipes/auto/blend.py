"""Weights for a blend, and held-out predictions that owe nothing to the choice of those weights."""

import numpy as np

N_DRAWS = 200
N_PICKS = 12
# The default has these picks from the start. It races with few members, and few rows make scores noisy.
DEFAULT_PICKS = 2
MAX_BLOCKS = 200


def _greedy_weights(grams: np.ndarray, head_start: int) -> np.ndarray:
    """Caruana's forward selection with replacement, for each draw's Gram matrix of errors at once."""
    n_draws, n_candidates, _ = grams.shape
    picks, overlap = np.zeros((n_draws, n_candidates)), np.zeros((n_draws, n_candidates))
    own, draws = np.einsum("dcc->dc", grams), np.arange(n_draws)
    for pick in range(N_PICKS):
        best = (2 * overlap + own).argmin(axis=1) * (pick >= head_start)
        picks[draws, best] += 1
        overlap += grams[draws, best]
    return picks / N_PICKS


def bagged_blend(
    probabilities: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    subjects: np.ndarray,
    rng: np.random.Generator,
    head_start: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Blend `probabilities` (candidates, entries, classes) by Brier score, in bootstraps of `subjects`.

    The first `head_start` picks go to the first candidate. Returns the mean weights, and each entry's blend
    under the draws that left its subject out. That is Tsamardinos's bias correction: choosing and judging
    never share a subject.
    """
    subjects = np.unique(subjects, return_inverse=True)[1]
    blocks = (rng.permutation(subjects.max() + 1) % MAX_BLOCKS)[subjects]
    n_blocks = blocks.max() + 1
    errors = (probabilities - (truth[:, None] == np.arange(probabilities.shape[2]))) * np.sqrt(weights)[
        :, None
    ]
    parts = (errors[:, blocks == block].reshape(len(errors), -1) for block in range(n_blocks))
    grams = np.array([part @ part.T for part in parts])
    counts = rng.multinomial(n_blocks, np.full(n_blocks, 1 / n_blocks), N_DRAWS)
    by_draw = _greedy_weights(np.tensordot(counts, grams, 1), head_start)
    unseen = (counts == 0).T @ by_draw + 1e-9
    unseen /= unseen.sum(axis=1, keepdims=True)
    return by_draw.mean(axis=0), np.einsum("ec,cek->ek", unseen[blocks], probabilities)
