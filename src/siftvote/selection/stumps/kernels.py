"""Binning and the search for the best stump. Matrices are (features, rows), so a feature is contiguous."""

import numpy as np

from siftvote.core.jit import kernel

N_BINS = 64
MISSING = N_BINS
# Features whose histograms lie side by side, to be scanned together.
LANES = 32


@kernel
def assign_bins(values: np.ndarray, ordered: np.ndarray, bins: np.ndarray) -> None:
    """Fill `bins` with quantile bins. `ordered` is `values` with each feature sorted, NaN last."""
    n_features, n_rows = values.shape
    cuts = np.empty(N_BINS - 1)
    for j in range(n_features):
        n_known = n_rows
        while n_known > 1 and np.isnan(ordered[j, n_known - 1]):
            n_known -= 1
        for k in range(N_BINS - 1):
            cuts[k] = ordered[j, k * n_known // (N_BINS - 1)]
        for i in range(n_rows):
            value = values[j, i]
            below = np.uint64(0)
            for halving in range(6):
                step = np.uint64(32 >> halving)
                below += step * np.uint64(cuts[below + step - np.uint64(1)] < value)
            bins[j, i] = MISSING if np.isnan(value) else below


@kernel
def stump_edges(
    bins: np.ndarray, nominal: np.ndarray, signed: np.ndarray, features: np.ndarray
) -> np.ndarray:
    """For each of `features`, the weight that its best stump gets right minus the weight that it gets wrong.

    `signed` holds whole-number row weights, negative for one side. Missing values go to their better side.
    """
    edges = np.empty(len(features), dtype=np.int64)
    sums = np.empty((N_BINS + 1) * LANES, dtype=np.int32)
    scan = np.empty(4 * LANES, dtype=np.int32)
    last = len(features) - 1
    for first in range(0, len(features), LANES):
        for k in range(len(sums)):
            sums[k] = 0
        # Four features per pass over the rows: one read of a weight serves four independent additions.
        for lane in range(0, LANES, 4):
            a, b = features[min(first + lane, last)], features[min(first + lane + 1, last)]
            c, d = features[min(first + lane + 2, last)], features[min(first + lane + 3, last)]
            at = np.uint64(lane)
            for i in range(len(signed)):
                weight = signed[i]
                sums[np.uint64(bins[a, i] * LANES) + at] += weight
                sums[np.uint64(bins[b, i] * LANES + 1) + at] += weight
                sums[np.uint64(bins[c, i] * LANES + 2) + at] += weight
                sums[np.uint64(bins[d, i] * LANES + 3) + at] += weight
        # Every lane's running sum, its highest and lowest, and its sum of sizes, as vector operations.
        for k in range(len(scan)):
            scan[k] = 0
        for level in range(N_BINS):
            for lane in range(LANES):
                here = sums[level * LANES + lane]
                running = np.int32(scan[lane] + here)
                scan[lane] = running
                scan[LANES + lane] = max(scan[LANES + lane], running)
                scan[2 * LANES + lane] = min(scan[2 * LANES + lane], running)
                scan[3 * LANES + lane] += abs(here)
        for lane in range(min(LANES, len(features) - first)):
            total, highest, lowest = scan[lane], scan[LANES + lane], scan[2 * LANES + lane]
            if nominal[features[first + lane]]:
                edge = np.int64(scan[3 * LANES + lane])
            else:
                edge = max(2 * highest - total, total - 2 * lowest)
            edges[first + lane] = edge + abs(sums[MISSING * LANES + lane])
    return edges
