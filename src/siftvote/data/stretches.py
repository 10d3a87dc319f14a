"""Stretches of a run. Where the target goes with the run order, drift can pass for it, as a batch can."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from siftvote.core.resampling import Resampler
from siftvote.data.roles import Roles
from siftvote.data.splitting import LEAST_OVERLAP

# Together the tests of one, two and three waves take about one random order in twenty for a tied one.
_WAVES, _LEVEL = 3, 0.03


def stretches(strata: np.ndarray, roles: Roles, *, paired: bool = False) -> np.ndarray | None:
    """Each row's stretch. None if the order is as good as random, or controls have corrected the drift.

    A `paired` row is a difference from its subject's mean, and so is its drift.
    """
    if roles.order is None or roles.qc is not None:
        return None
    batch = 0 if roles.batch is None else pd.factorize(roles.batch)[0]
    # Rows of unknown place are a run of their own, and a specimen's replicates count once in each run.
    rows = pd.DataFrame({"run": 2 * batch + np.isnan(roles.order), "order": roles.order, "stratum": strata})
    rows["gap"] = rows["order"] - (rows["order"].groupby(roles.subject).transform("mean") if paired else 0)
    by_unit = rows.groupby([rows["run"].to_numpy(), Resampler(strata, roles.subject).specimens])
    units = by_unit.mean().fillna(0).reset_index(drop=True).sort_values(["run", "gap"])
    runs = units.groupby("run")
    sizes = runs["gap"].transform("size")
    places = (runs[["order", "gap"]].rank() - 0.5).div(sizes, axis=0)
    if not _goes_with_place(units, places["order"]):
        return None
    changes = runs["stratum"].diff().ne(0)
    n_strays = (changes.sum() - runs["stratum"].nunique().sum()) / 2  # Each makes two changes.
    if n_strays < LEAST_OVERLAP * (len(units) - units["stratum"].value_counts().max()):
        found = changes.cumsum()  # Each of these has one stratum, which the splitter refuses.
    else:
        found = units["run"] * len(units) + places["gap"] * np.sqrt(sizes).round() // 1
    return found.sort_index().to_numpy(np.intp)[by_unit.ngroup()]


def _goes_with_place(units: pd.DataFrame, places: pd.Series) -> bool:
    """Neyman's smooth test, within the runs."""
    own, orders = pd.get_dummies(units["stratum"], dtype=float), np.arange(1, _WAVES + 1)
    excess = (own - own.groupby(units["run"]).transform("mean")).to_numpy()
    waves, df = np.cos(np.pi * np.outer(orders, places)), own.shape[1] - 1
    squares = (waves @ excess) ** 2 / (waves**2 @ excess**2 + 1e-9)
    return bool((chdtrc(df * orders, df * squares.mean(axis=1).cumsum()) < _LEVEL).any())
