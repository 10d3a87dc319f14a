"""Counts and shares as amounts that can be compared between samples."""

import numpy as np

from siftvote.preprocessing.depth import as_reads, common_depth, thinned

PSEUDO_COUNT = 0.5
_FEWEST_COMMON, _MOST_COMMON = 10, 5000


def _sizes(values: np.ndarray, unit: float, method: str | None) -> np.ndarray:
    """What each row is divided by. `unit` is about the least share that can be detected.

    By default it is the total times the row's median ratio to the common features' usual shares. Unlike the
    total alone, that does not make all the rest fall when a few features rise.
    """
    totals = values.sum(axis=1)
    shares = values[:, :: 1 + values.shape[1] // _MOST_COMMON] / np.where(totals > 0, totals, 1)[:, None]
    usual = np.median(shares, axis=0)
    is_common = (usual > 5 * unit) & ((shares > 0).mean(axis=0) >= 0.75)
    if method == "total" or is_common.sum() < _FEWEST_COMMON:
        return totals
    ratios = shares[:, is_common] / usual[is_common]
    typical = np.exp(np.log(ratios.clip(0.01)).mean(axis=1)) if method == "clr" else np.median(ratios, axis=1)
    return totals * typical.clip(0.05, 20)


def _expected_logs(reads: np.ndarray, chance: float) -> np.ndarray:
    """The mean of log(1 + kept / PSEUDO_COUNT), were each read kept by this chance.

    Its mean over samples does not depend on their depth, as that of thinned reads does not, but it has none
    of their noise. Frullani's integral writes the log as a sum of exponentials, whose means are known.
    """
    if chance >= 1:
        return np.log1p(reads * chance / PSEUDO_COUNT)
    grid = np.append(np.arange(16), np.geomspace(16, max(reads.max(), 17), 60))
    rates = np.exp(np.arange(-30, 5, 0.5))
    lost = -np.expm1(grid[:, None] * np.log1p(chance * np.expm1(-rates)))
    exact = lost @ np.exp(-PSEUDO_COUNT * rates) * 0.5
    plain = np.log1p(reads * chance / PSEUDO_COUNT)
    logs = plain + np.interp(np.log1p(reads), np.log1p(grid), exact - np.log1p(grid * chance / PSEUDO_COUNT))
    # Traces that no shallow sample could show would all be in the deep ones, so these are truly thinned.
    traces = np.flatnonzero((reads > 0) & (reads * chance < 1))
    logs[traces] = np.log1p(thinned(reads[traces], chance) / PSEUDO_COUNT)
    return logs


def comparable(values: np.ndarray, kind: str, method: str | None, strata: np.ndarray) -> np.ndarray:
    """The rows at one size, in a unit in which `PSEUDO_COUNT` suits their zeros. Empty rows become blank."""
    known = np.nan_to_num(values).clip(0)
    reads = as_reads(known, kind)
    known = known if reads is None else reads
    with np.errstate(divide="ignore", invalid="ignore"):
        least = known.min(axis=1, where=known > 0, initial=np.inf) if reads is None else 1
        unit = float(np.median(least / known.sum(axis=1)))
        sizes = _sizes(known, unit, method)
        if reads is None:
            limit = np.nanquantile(least / sizes, 0.75) * (2 if (known == 0).any() else 1e-3)
            evened = known / sizes[:, None] * (PSEUDO_COUNT / limit)
        else:
            chances = common_depth(sizes, strata) / sizes
            evened = PSEUDO_COUNT * np.expm1(list(map(_expected_logs, reads, chances)))
    return np.where(np.isnan(values), np.nan, evened)
