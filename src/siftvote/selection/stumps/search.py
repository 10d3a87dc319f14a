"""Boosting with stumps on binned features, for the sake of the features that the stumps use."""

import numpy as np
from joblib import effective_n_jobs

from siftvote.core.parallel import check_stop, parallel_map
from siftvote.selection.stumps.kernels import MISSING, N_BINS, assign_bins, stump_edges

# Weights are rounded to whole numbers with this sum, so that sums are exact and ties are true ties.
WEIGHT_SUM = 2**30
# Below this many values in a round, starting threads costs more than it saves.
THREADED_VALUES = 20_000_000


def quantile_bins(values: np.ndarray) -> np.ndarray:
    """Numbers of shape (features, rows) as bytes that keep their order."""
    values = np.ascontiguousarray(values, dtype=np.float64)
    bins = np.empty(values.shape, dtype=np.uint8)
    assign_bins(values, np.sort(values, axis=1), bins)
    return bins


def category_bins(codes: np.ndarray) -> np.ndarray:
    """One bin for each of the commonest categories. The rest share one, so an identifier tells nothing."""
    known = ~np.isnan(codes)
    levels = codes[known].astype(np.intp)
    counts = np.bincount(levels)
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    bins = np.full(len(codes), MISSING, dtype=np.uint8)
    bins[known] = np.where(counts > 1, np.minimum(rank, N_BINS - 1), N_BINS - 1)[levels]
    return bins


def _stump_says_yes(bins: np.ndarray, nominal: bool, signed: np.ndarray) -> np.ndarray:
    """What the best stump on one feature answers for each row."""
    sums = np.bincount(bins, signed, N_BINS + 1)
    answers = sums > 0
    if not nominal:
        below = sums[:N_BINS].cumsum()
        edges = 2 * below - below[-1]
        cut = np.abs(edges).argmax()
        answers[:N_BINS] = (np.arange(N_BINS) <= cut) == (edges[cut] > 0)
    return answers[bins]


def _edges(
    bins: np.ndarray, nominal: np.ndarray, signed: np.ndarray, candidates: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    if len(candidates) * len(signed) < THREADED_VALUES:
        return stump_edges(bins, nominal, signed, candidates)
    shares = np.array_split(candidates, effective_n_jobs(n_jobs))
    return np.concatenate(list(parallel_map(stump_edges, shares, bins, nominal, signed, n_jobs=n_jobs)))


def boost_stumps(
    bins: np.ndarray,
    nominal: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    *,
    n_rounds: int,
    n_candidates: int | None,
    rng: np.random.Generator,
    per_round: int = 1,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The features that AdaBoost picks, in order and without repeats, and their stumps' weighted errors.

    Classes take turns, each against the rest and with row weights of its own. Every weight must be above 0.
    With `per_round` above 1, a round also keeps its runners-up, which repeat its evidence with other noise.
    """
    classes = np.unique(codes)
    sides = [codes == code for code in classes[: 1 if len(classes) == 2 else n_rounds]]
    emphasis = [weights.copy() for _ in sides]
    unused = np.flatnonzero(bins.min(axis=1) < bins.max(axis=1))
    chosen, errors = [], []
    for turn in range(min(n_rounds, -(-len(unused) // per_round))):
        check_stop()
        side, weight = sides[turn % len(sides)], emphasis[turn % len(sides)]
        # With half the weight on each side, no feature can win by always naming the larger one.
        weight /= 2 * np.bincount(side, weight)[side.astype(np.intp)]
        signed = np.rint(np.where(side, weight, -weight) * WEIGHT_SUM).astype(np.int32)

        candidates = unused
        if n_candidates is not None and n_candidates < len(unused):
            candidates = rng.choice(unused, n_candidates, replace=False)
        edges = _edges(bins, nominal, signed, candidates, n_jobs)
        leaders = candidates[
            np.argsort(-edges, kind="stable")[:per_round] if per_round > 1 else [edges.argmax()]
        ]
        best = leaders[0]
        wrong = _stump_says_yes(bins[best], nominal[best], signed) != side
        error = weight[wrong].sum()
        # The smoothing keeps a nearly faultless stump from handing all the weight to one row.
        smoothing = 1 / len(weight)
        weight[wrong] *= (1 - error + smoothing) / (error + smoothing)

        unused = np.delete(unused, unused.searchsorted(leaders))
        chosen += leaders.tolist()
        errors.append(error)
    # Where nothing varies, one constant feature is kept, so that later steps have a table.
    return np.array(chosen or [0], dtype=np.intp), np.array(errors or [0.5])
