"""Studies whose markers are known. Each generator takes a random generator and gives a `Case`."""

from functools import partial
from typing import NamedTuple

import numpy as np

import siftvote as sv


class Case(NamedTuple):
    """`roles` are keywords of `find_markers`, and the first `n_markers` columns truly differ."""

    X: np.ndarray
    y: np.ndarray
    n_markers: int
    roles: dict = {}  # noqa: RUF012
    kind: str = "logs"


def classes_of(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def shifted(rng, noise, y, effect, n_markers=50):
    """Logs whose first columns are higher or lower in the last class."""
    noise[:, :n_markers] += effect * rng.choice([-1, 1], n_markers) * (y == y.max())[:, None]
    return noise + rng.uniform(6, 14, noise.shape[1])


def noise(rng, n_rows, width=1000):
    return rng.normal(size=(n_rows, width)) * np.sqrt(1.5 / rng.chisquare(6, width))


def even_spread(rng, sizes, effect):
    y = classes_of(sizes)
    return Case(shifted(rng, noise(rng, len(y)), y, effect), y, 50)


def unequal_spread(rng, sizes=(45, 15), spread=1.5, share=1.0, effect=0.9):
    """In this `share` of the columns, the last class has `spread` times the others' spread."""
    y = classes_of(sizes)
    wider = (y == y.max())[:, None] & (rng.random(1000) < share)
    return Case(shifted(rng, noise(rng, len(y)) * np.where(wider, spread, 1), y, effect), y, 50)


def unequal_replicates(rng, sizes=(24, 8), replicates=(4, 1), effect=1.4):
    y = classes_of(sizes)
    subjects = np.arange(len(y)).repeat(np.array(replicates)[y])
    values = noise(rng, len(y))[subjects] * 0.6 + noise(rng, len(subjects))
    return Case(shifted(rng, values, y[subjects], effect), y[subjects], 50, {"groups": subjects})


def pairs(rng, n_subjects=4, effect=1.8):
    y, subjects = np.tile([0, 1], n_subjects), np.arange(n_subjects).repeat(2)
    values = noise(rng, len(y)) + rng.normal(size=(n_subjects, 1000))[subjects]
    return Case(shifted(rng, values, y, effect), y, 50, {"groups": subjects})


def run_order(rng, n_rows=40, drift=1.0, cases_last=False, effect=0.7):
    """The drift is a line, a bend and a fall that levels off."""
    y = classes_of([n_rows // 2] * 2)
    order = np.arange(n_rows) if cases_last else rng.permutation(n_rows)
    place = order / n_rows
    curves = np.column_stack([place, np.sin(4 * place) / 2, np.exp(-4 * place)])
    values = noise(rng, n_rows) + drift * curves @ rng.normal(size=(3, 1000))
    return Case(shifted(rng, values, y, effect), y, 50, {"order": order})


def non_detects(rng, sizes=(10, 10), effect=1.2):
    """Logs that are blank below a limit, and now and then above it."""
    X, y, *_ = even_spread(rng, sizes, effect)
    return Case(
        np.where((X + rng.normal(0, 0.3, X.shape) < 7.5) | (rng.random(X.shape) < 0.01), np.nan, X), y, 50
    )


def mostly_zeros(rng, sizes=(50, 10)):
    """Amounts that are detected in a tenth of the samples, but markers in most of the small class."""
    y = classes_of(sizes)
    chances = np.where(np.outer(y, np.arange(1000) < 50), 0.8, 0.1)
    return Case(
        rng.lognormal(size=chances.shape) * (rng.random(chances.shape) < chances), y, 50, kind="amounts"
    )


def reads(
    rng, sizes=(30, 30), deeper=1.0, depth=3e4, effect=1.5, width=300, noise=0.6, range_=2.0, n_markers=20
):
    """Counts. The last class is sequenced `deeper`, and its markers rise or fall `effect` doublings."""
    y = classes_of(sizes)
    amounts = rng.lognormal(0, range_, width) * rng.lognormal(0, noise, (len(y), width))
    amounts[y == 1, :n_markers] *= 2 ** (effect * rng.choice([-1, 1], n_markers))
    depths = depth * rng.lognormal(0, 0.3, len(y)) * np.where(y, deeper, 1)
    counts = rng.poisson(amounts / amounts.sum(axis=1, keepdims=True) * depths[:, None])
    return Case(counts.astype(float), y, n_markers, kind="counts")


def three_taxa_rise(rng, depth=3e4, is_exact=True):
    """Shares. Three taxa rise to half of the total. Unless `is_exact`, the shares hide their counts."""
    y = classes_of((30, 30))
    amounts = rng.lognormal(0, 1.5, 300) * rng.lognormal(0, 0.5, (60, 300))
    amounts[:, :3] = (
        amounts.sum(axis=1, keepdims=True) * np.where(y, 0.3, 0.02)[:, None] * rng.lognormal(0, 0.3, (60, 3))
    )
    counts = rng.poisson(amounts / amounts.sum(axis=1, keepdims=True) * depth) * (
        is_exact or rng.uniform(0.7, 1.4, 300)
    )
    return Case(counts / counts.sum(axis=1, keepdims=True), y, 3, kind="shares")


genes = partial(reads, depth=1e6, width=2000, noise=0.25, n_markers=150)
DESIGNS = {
    "3 and 3": partial(even_spread, sizes=(3, 3), effect=2),
    "4 and 4": partial(even_spread, sizes=(4, 4), effect=1.5),
    "10 and 10": partial(even_spread, sizes=(10, 10), effect=0.9),
    "12 and 3": partial(even_spread, sizes=(12, 3), effect=1.3),
    "45 and 15": partial(even_spread, sizes=(45, 15), effect=0.6),
    "4, 4 and 4": partial(even_spread, sizes=(4, 4, 4), effect=1.5),
    "4 pairs": pairs,
    "45 and 15, the 15 wider": unequal_spread,
    "45 and 15, the 15 wider in a fifth": partial(unequal_spread, spread=2.5, share=0.2, effect=0.7),
    "45 and 15, the 15 narrower": partial(unequal_spread, spread=0.6, effect=0.5),
    "12 and 4, the 4 wider": partial(unequal_spread, sizes=(12, 4), spread=2, effect=2.5),
    "4 and 4, one wider": partial(unequal_spread, sizes=(4, 4), spread=2.5, effect=3),
    "30, 20 and 10, the 10 wider": partial(unequal_spread, sizes=(30, 20, 10), spread=2, effect=1.4),
    "4 replicates and 1": unequal_replicates,
    "random order, no drift": partial(run_order, drift=0),
    "random order of 8, no drift": partial(run_order, n_rows=8, drift=0, effect=1.5),
    "random order, drift": run_order,
    "cases run last": partial(run_order, cases_last=True, effect=2),
    "non-detects, 10 and 10": non_detects,
    "non-detects, 4 and 4": partial(non_detects, sizes=(4, 4), effect=2),
    "90% zeros, 50 and 10": mostly_zeros,
    "genes, 3 and 3": partial(genes, sizes=(3, 3)),
    "genes, 6 and 6": partial(genes, sizes=(6, 6), effect=0.8),
    "genes, 4 and 4, one twice as deep": partial(genes, sizes=(4, 4), deeper=2),
    "taxa, 30 and 30": partial(reads, effect=0.9),
    "taxa, one class twice as deep": partial(reads, deeper=2, effect=0.9),
    "rare taxa, one class 5 times as deep": partial(reads, deeper=5, depth=3000, range_=3, noise=1),
    "shares, three taxa rise": three_taxa_rise,
    "shares without counts, three rise": partial(three_taxa_rise, is_exact=False),
}


def scored(is_confirmed, n_markers):
    """The share of the confirmed that are false, and the share of the markers that are confirmed."""
    return is_confirmed[n_markers:].sum() / max(is_confirmed.sum(), 1), is_confirmed[:n_markers].sum() / max(
        n_markers, 1
    )


def confirmed_by_siftvote(case):
    confirmed = sv.find_markers(case.X, case.y, **case.roles, n_jobs=1).confirmed
    return np.isin([f"x{j}" for j in range(case.X.shape[1])], confirmed)
