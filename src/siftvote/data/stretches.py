"""Stretches of a run. Where the target goes with the run order, drift can pass for it, as a batch can."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from siftvote.core.resampling import Resampler
from siftvote.core.seeds import stream
from siftvote.core.tallies import centred_within
from siftvote.data.roles import Roles
from siftvote.data.splitting import LEAST_OVERLAP

# The levels of the tests for a slope, with a bend, and with two. One random order in ten passes for tied.
_LEVELS, _N_CUTS, _MOST_WORK = np.array([0.08, 0.02, 0.02]), 300, 10**7


def stretches(
    strata: np.ndarray, design: np.ndarray, roles: Roles, *, paired: bool = False
) -> np.ndarray | None:
    """Each row's stretch. None if the order is as good as random, or controls have corrected the drift.

    `design` is the target as numbers. A `paired` row is a difference from its subject's mean, and so is its
    drift: its stretch holds the rows that were run about as long after, or before, their partners.
    """
    if roles.order is None or roles.qc is not None:
        return None
    batch = 0 if roles.batch is None else pd.factorize(roles.batch)[0]
    # Rows of unknown place are a run of their own, and a specimen's replicates count once in each run.
    rows = pd.DataFrame({"run": 2 * batch + np.isnan(roles.order), "order": roles.order, "stratum": strata})
    keys = [rows["run"].to_numpy(), (resampler := Resampler(strata, roles.subject)).specimens]
    units = (by_unit := rows.assign(subject=resampler.subject_of_row).groupby(keys)).mean()
    units["gap"] = units["order"] - (units.groupby("subject")["order"].transform("mean") if paired else 0)
    units = units.fillna(0).reset_index(drop=True).sort_values(["run", "gap"])
    target = pd.DataFrame(design).rank(pct=True).groupby(keys).mean().to_numpy()[units.index]
    runs, sizes = units.groupby(run := pd.factorize(units["run"])[0]), np.bincount(run)[run]

    def places(values: pd.Series) -> np.ndarray:
        return (values.round(6).groupby(run).rank().to_numpy() - 0.5) / sizes

    if not _goes_with_place(excess := centred_within(target, run), _curves(places(units["order"]))):
        return None
    changes = runs["stratum"].diff().ne(0)
    n_strays = (changes.sum() - runs["stratum"].nunique().sum()) / 2  # Each makes two changes.
    if n_strays < LEAST_OVERLAP * (len(units) - units["stratum"].value_counts().max()):
        found = changes.cumsum().to_numpy()  # Each of these has one stratum, which the splitter refuses.
    else:
        gaps, counts = units["gap"], np.ceil(np.sqrt(sizes).round() / (1 + paired))
        along = counts * places(gaps.abs() if paired else gaps)
        found = _fairest_cut(excess, _curves(places(gaps)), along, run, paired & (gaps.to_numpy() > 0))
    return found[units.index.argsort()][by_unit.ngroup()]


def _curves(places: np.ndarray) -> np.ndarray:
    return np.polynomial.legendre.legvander(2 * places - 1, len(_LEVELS))[:, 1:].T


def _goes_with_place(excess: np.ndarray, curves: np.ndarray) -> bool:
    """Neyman's smooth test, within the runs."""
    df = max(np.linalg.matrix_rank(excess), 1)
    squares = (curves @ excess) ** 2 / (curves**2 @ excess**2 + 1e-18)
    return bool((chdtrc(df * np.arange(1, 4), df * squares.mean(axis=1).cumsum()) < _LEVELS).any())


def _fairest_cut(
    excess: np.ndarray, curves: np.ndarray, along: np.ndarray, run: np.ndarray, is_late: np.ndarray
) -> np.ndarray:
    """Of many cuts near each whole number `along` each run, the one that leaves least of the tie.

    An even cut leaves the higher targets late within their stretch, where drift still gives them away.
    The features have no say in the choice, so it favours no model.
    """
    rng, tie, best = stream(0), curves @ excess, (np.inf, run)
    ends = along.round().clip(1, pd.Series(along).groupby(run).transform("max").round().to_numpy() - 1)
    own_end = pd.factorize(starts := run * (len(run) + 2) + ends)[0]
    for _ in range(min(_N_CUTS, 1 + _MOST_WORK // excess.size)):
        is_past = (ends > 0) & (along > ends + rng.uniform(-0.5, 0.5, len(run))[own_end])
        within = centred_within(excess, cut := pd.factorize(2 * (starts + is_past) + is_late)[0])
        left = (np.linalg.norm(tie * (curves @ within)) + 1e-9) / ((within**2).sum() + 1e-18)
        best = min(best, (left, cut), key=lambda one: one[0])
    return best[1]
