"""Pooling the categories of a column that has too many to merge."""

import numpy as np

from siftvote.learners.chaid.association import ANOVA, ROW_EFFECTS, Criteria
from siftvote.learners.chaid.effective import SUM, WEIGHT

# Merging takes time in the cube of the number of categories, so more than these are pooled first.
MOST_MERGED = 256


def pool_crowd(sums: np.ndarray, ordered: bool, criteria: Criteria) -> tuple[np.ndarray, int]:
    """Pool one column's categories, in place, into MOST_MERGED runs of neighbours. The blank stays apart.

    Returns the code that now holds each code's rows, and how many categories went into others.
    """
    host = np.arange(len(sums))
    codes = 1 + np.flatnonzero(sums[1:, : criteria.n_classes].any(axis=1))
    if len(codes) <= MOST_MERGED:
        return host, 0
    if not ordered:
        codes = codes[np.argsort(_target_order(sums[codes], criteria), kind="stable")]
    firsts = np.arange(MOST_MERGED) * len(codes) // MOST_MERGED
    pooled = np.add.reduceat(sums[codes], firsts)
    sums[codes] = 0
    sums[codes[firsts]] = pooled
    host[codes] = np.repeat(codes[firsts], np.diff(firsts, append=len(codes)))
    return host, len(codes) - MOST_MERGED


def _target_order(sums: np.ndarray, criteria: Criteria) -> np.ndarray:
    """A number for each category that is close for those with a similar target."""
    if criteria.test == ANOVA:
        return sums[:, SUM] / sums[:, WEIGHT]
    counts = np.hsplit(sums, 3)[1] if criteria.weighted else sums
    shares = counts / counts.sum(axis=1, keepdims=True)
    if criteria.test == ROW_EFFECTS or criteria.n_classes == 2:
        return shares @ criteria.ranks
    excess = shares - counts.sum(axis=0) / counts.sum()
    return excess.argmax(axis=1) + excess.max(axis=1)
